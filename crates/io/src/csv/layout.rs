//! Which lines and columns hold the numbers.

use super::header::{self, Top};
use super::pattern::{Pattern, holds_labels};
use super::rows::{Row, Sheet};
use super::{Notes, ReadOptions, excerpt};
use crate::{ErrorKind, Result};

/// The layout is judged on the first rows: this many, or enough to hold this many cells.
const HEAD_ROWS: usize = 2000;
const HEAD_CELLS: usize = 200_000;
/// The labels of a last row that sums up the others.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// Names that suggest a column of labels, even if those are numbers.
const INDEX_NAMES: [&str; 7] = ["#", "id", "index", "date", "time", "timestamp", "year"];

#[derive(Clone)]
pub(super) struct Layout {
    /// The lines on which the first and the last row of numbers begin.
    pub(super) first_line: usize,
    pub(super) last_line: usize,
    /// The number of columns in the file.
    pub(super) width: usize,
    /// Those that are read, at least one, and those that are not.
    pub(super) kept: Vec<usize>,
    pub(super) labels: Vec<usize>,
    /// The leading ones that mean nothing: a margin, row numbers without a name, or as the options
    /// say.
    pub(super) unnamed: usize,
    /// The names of all, or none.
    pub(super) names: Vec<String>,
}

impl Layout {
    pub(super) fn find(sheet: &Sheet, options: &ReadOptions, notes: &mut Notes) -> Result<Self> {
        let head = read_head(sheet);
        let pattern = Pattern::of(&head, options).ok_or(ErrorKind::NoData)?;
        let Top { header, body } = header::find(&head, &pattern, sheet, options, notes)?;
        let first_line = body.first().ok_or(ErrorKind::NoData)?.line;

        let (filled, last_line) = extent(sheet, first_line, &pattern, notes);
        let width = filled.min(pattern.len);
        let names = header.map(|header| header.names(width)).unwrap_or_default();
        let width = width.max(names.len());
        if header.is_none() && width < pattern.len {
            notes.add(format!("skipped the empty cells after column {width}"));
        }

        let leading = options
            .index_columns
            .unwrap_or_else(|| count_leading_labels(body, &names, width));
        // One row is too few to tell a column of text from a mistake.
        let (labels, kept): (Vec<usize>, Vec<usize>) = (0..width).partition(|&column| {
            column < leading
                || (column > leading && body.len() > 1 && holds_labels(body.iter(), column))
        });
        if kept.is_empty() {
            return Err(ErrorKind::NoData.into());
        }

        let unnamed = (0..leading).take_while(|&column| {
            options.index_columns.is_some() || is_unnamed(body, &names, column)
        });
        Ok(Self {
            first_line,
            last_line,
            width,
            kept,
            labels,
            unnamed: unnamed.count(),
            names,
        })
    }

    /// The names of the kept columns.
    pub(super) fn columns(&self) -> Option<Vec<String>> {
        self.kept
            .iter()
            .map(|&column| self.names.get(column).cloned())
            .collect()
    }

    pub(super) fn note_labels(&self, options: &ReadOptions, notes: &mut Notes) {
        let described = self
            .labels
            .iter()
            .map(|&column| match self.names.get(column) {
                Some(name) if !name.is_empty() => format!("{} ({:?})", column + 1, excerpt(name)),
                _ => (column + 1).to_string(),
            });
        notes.add_list("skipped the labels in column", described);
        if let (None, 0, [name, _, ..]) = (options.index_columns, self.kept[0], &self.names[..])
            && is_among(name, &INDEX_NAMES)
        {
            notes.add(format!(
                "read column 1 ({name:?}) as data; --index-columns 1 leaves it out"
            ));
        }
    }
}

fn read_head(sheet: &Sheet) -> Vec<Row> {
    let (mut rows, mut head, mut cells) = (sheet.rows(), Vec::new(), 0);
    while head.len() < HEAD_ROWS
        && (cells < HEAD_CELLS || head.len() < 20)
        && let Some(row) = rows.next()
    {
        cells += row.len();
        head.push(row.clone());
    }
    head
}

/// The most filled cells in any row from `first_line` on, and the line of the last row of data.
fn extent(
    sheet: &Sheet,
    first_line: usize,
    pattern: &Pattern,
    notes: &mut Notes,
) -> (usize, usize) {
    let (mut rows, mut widest, mut totals) = (sheet.rows(), 0, Vec::new());
    let (mut before_last, mut last) = (first_line, first_line);
    while let Some(row) = rows.next() {
        // Spreadsheets pad a sheet with rows of empty cells.
        if row.line >= first_line && (row.filled() > 0 || row.len() == 1) {
            (widest, before_last, last) = (widest.max(row.filled()), last, row.line);
            if pattern.labels > 0 && is_among(row.cell(0), &TOTALS) {
                totals.push(row.line);
            }
        }
    }
    if totals == [last] && last > first_line {
        notes.add_lines("skipped the totals", &totals);
        return (widest, before_last);
    }
    notes.add_lines("read a row of totals as data", &totals);
    (widest, last)
}

/// Counts an unnamed index, an empty margin, and columns of words or dates.
fn count_leading_labels(body: &[Row], names: &[String], width: usize) -> usize {
    let is_label =
        |&column: &usize| is_unnamed(body, names, column) || holds_labels(body.iter(), column);
    // The last column is kept, so that a table of text is refused at its first cell.
    (0..width.saturating_sub(1)).take_while(is_label).count()
}

fn is_unnamed(body: &[Row], names: &[String], column: usize) -> bool {
    let name = names.get(column).map(String::as_str);
    let is_index = column == 0 && matches!(name, Some("" | "Unnamed: 0"));
    is_index
        || (name.is_none_or(str::is_empty) && body.iter().all(|row| row.cell(column).is_empty()))
}

fn is_among(cell: &str, words: &[&str]) -> bool {
    let cell = cell.trim_end_matches(':');
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}
