//! What a typical row of data looks like, against which titles and headers stand out.

use super::ReadOptions;
use super::cell::{self, Content};
use super::rows::Row;

pub(super) struct Pattern {
    /// The number of cells before the first number.
    pub(super) labels: usize,
    /// The later columns that hold text, in order.
    remarks: Vec<usize>,
    /// The number of cells, without the empty ones at the end.
    pub(super) filled: usize,
    /// The number of cells, with them.
    pub(super) len: usize,
}

impl Pattern {
    /// Judged on the later rows of `head`, which are least likely to be titles.
    pub(super) fn of(head: &[Row], options: &ReadOptions) -> Option<Self> {
        let mut rows: Vec<&Row> = head
            .iter()
            .filter(|row| row.has(Content::Number, 0))
            .collect();
        if rows.is_empty() {
            rows.extend(head.last());
        }
        let later = &rows[rows.len() / 2..];
        let is_number = |cell: &str| Content::of(cell) == Content::Number;
        let first_number = later
            .iter()
            .filter_map(|row| row.cells(0).position(is_number))
            .min();
        let labels = options.index_columns.or(first_number).unwrap_or(0);

        // The median of at least three, so that one ragged row is outvoted.
        let voters = rows.iter().rev().take(later.len().max(3));
        let mut lens: Vec<usize> = voters.map(|row| row.len()).collect();
        lens.sort_unstable();
        let len = *lens.get(lens.len() / 2)?;
        let filled = later.iter().map(|row| row.filled().min(len)).max()?;

        let remarks = (labels..filled)
            .filter(|&column| first_number.is_some() && holds_labels(later.iter().copied(), column))
            .collect();
        Some(Self {
            labels,
            remarks,
            filled,
            len,
        })
    }

    /// Whether `row` has text where the data has numbers.
    pub(super) fn is_broken_by(&self, row: &Row) -> bool {
        (self.labels..row.filled()).any(|column| {
            Content::of(row.cell(column)) == Content::Text
                && self.remarks.binary_search(&column).is_err()
        })
    }
}

/// Whether `column` holds words or dates, and no number.
pub(super) fn holds_labels<'a>(rows: impl Iterator<Item = &'a Row> + Clone, column: usize) -> bool {
    let mut cells = rows.map(|row| row.cell(column));
    let is_label = |cell: &str| {
        Content::of(cell) == Content::Text
            && cell.contains(char::is_alphanumeric)
            && !cell::is_quantity(cell)
    };
    !cells
        .clone()
        .any(|cell| Content::of(cell) == Content::Number)
        && cells.any(is_label)
}
