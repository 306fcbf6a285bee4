//! Tables, and which of their cells are the best.

use super::Cell;

/// Which end of a scale is the good one.
#[derive(Debug, Clone, Copy)]
pub enum Best {
    /// For errors and times.
    Lowest,
    /// For scores.
    Highest,
}

/// A captioned table. Columns that hold numbers are aligned to the right.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) caption: String,
    pub(crate) headings: Vec<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
    contests: Vec<Contest>,
}

/// Cells that are compared with each other: down each of `columns`, or across them in each row.
#[derive(Debug, Clone)]
struct Contest {
    best: Best,
    columns: Vec<usize>,
    across: bool,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(
        caption: impl Into<String>,
        headings: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            caption: caption.into(),
            headings: headings.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            contests: Vec::new(),
        }
    }

    /// Marks the best number of each of `columns`, which count from 0.
    pub fn best_in_columns(self, best: Best, columns: impl IntoIterator<Item = usize>) -> Self {
        self.contest(best, columns.into_iter().collect(), false)
    }

    /// Marks in each row the best number among `columns`.
    pub fn best_in_rows(self, best: Best, columns: impl IntoIterator<Item = usize>) -> Self {
        self.contest(best, columns.into_iter().collect(), true)
    }

    /// Adds a row. Where it is shorter or longer than the headings, blanks make up the difference.
    pub fn push(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
        let width = self
            .rows
            .iter()
            .map(Vec::len)
            .fold(self.headings.len(), usize::max);
        self.headings.resize(width, String::new());
        for row in &mut self.rows {
            row.resize(width, Cell::default());
        }
    }

    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].value.is_some())
    }

    /// Whether a cell wins a contest. Cells that read the same share the mark.
    pub(crate) fn is_best(&self, row: usize, column: usize) -> bool {
        let mut entered = self
            .contests
            .iter()
            .filter(|contest| contest.columns.contains(&column));
        entered.any(|contest| {
            let winner = if contest.across {
                contest.best.of(contest
                    .columns
                    .iter()
                    .filter_map(|&j| self.rows[row].get(j)))
            } else {
                contest
                    .best
                    .of(self.rows.iter().map(|cells| &cells[column]))
            };
            winner.is_some_and(|winner| winner.text == self.rows[row][column].text)
        })
    }

    fn contest(mut self, best: Best, columns: Vec<usize>, across: bool) -> Self {
        self.contests.push(Contest {
            best,
            columns,
            across,
        });
        self
    }
}

impl Best {
    fn of<'a>(self, cells: impl Iterator<Item = &'a Cell>) -> Option<&'a Cell> {
        let numbers = cells.filter_map(|cell| Some((cell.value.filter(|v| !v.is_nan())?, cell)));
        let winner = match self {
            Self::Lowest => numbers.min_by(|a, b| a.0.total_cmp(&b.0)),
            Self::Highest => numbers.max_by(|a, b| a.0.total_cmp(&b.0)),
        };
        winner.map(|(_, cell)| cell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::{fixed, row};

    fn marked(mut table: Table) -> Vec<(usize, usize)> {
        table.push(row!["a", fixed(1.0, 1), fixed(f64::NAN, 1)]);
        table.push(row!["b", fixed(1.01, 1), fixed(3.0, 1)]);
        table.push(row!["c", fixed(2.0, 1)]);
        let cells = (0..3).flat_map(|i| (0..3).map(move |j| (i, j)));
        cells.filter(|&(i, j)| table.is_best(i, j)).collect()
    }

    #[test]
    fn the_best_is_shared_by_ties_and_never_nan_or_blank() {
        let table = || Table::new("", ["name", "x", "y"]);
        assert_eq!(marked(table()), []);
        assert_eq!(
            marked(table().best_in_columns(Best::Lowest, 1..3)),
            [(0, 1), (1, 1), (1, 2)]
        );
        assert_eq!(
            marked(table().best_in_rows(Best::Highest, 1..3)),
            [(0, 1), (1, 2), (2, 1)]
        );
    }
}
