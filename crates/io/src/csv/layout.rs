//! Where the numbers lie, below any titles and header and right of any labels.

use super::cell::{self, Content};
use super::header::{self, Top};
use super::rows::{Row, Sheet};
use super::{Notes, ReadOptions, excerpt};
use crate::{ErrorKind, Result};

/// The layout is judged on the first rows: this many, or enough to hold this many cells.
const HEAD_ROWS: usize = 2000;
const HEAD_CELLS: usize = 200_000;

pub(super) struct Layout {
    /// The lines on which the first and the last row of numbers begin.
    pub(super) first_line: usize,
    pub(super) last_line: usize,
    /// The number of leading columns that are left out.
    pub(super) labels: usize,
    /// The number of columns, with those.
    pub(super) width: usize,
    pub(super) columns: Option<Vec<String>>,
}

/// What a typical row of data looks like.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// The number of cells before the first number.
    pub(super) labels: usize,
    /// The number of cells, without the empty ones at the end, and with them.
    pub(super) filled: usize,
    pub(super) len: usize,
}

impl Layout {
    pub(super) fn find(sheet: &Sheet, options: &ReadOptions, notes: &mut Notes) -> Result<Self> {
        let head = read_head(sheet);
        let pattern = Pattern::of(&head, options).ok_or(ErrorKind::NoData)?;
        let Top { header, body } = header::find(&head, pattern, sheet, options, notes)?;
        let first_line = body.first().ok_or(ErrorKind::NoData)?.line;

        let (filled, last_line) = extent(sheet, first_line);
        let width = filled.min(pattern.len);
        let names = header.map(|header| header.names(width)).unwrap_or_default();
        let width = width.max(names.len());
        let labels = options.index_columns.unwrap_or_else(|| {
            let is_index = |column: usize| {
                let unnamed = matches!(names.first().map(String::as_str), Some("" | "Unnamed: 0"));
                (column == 0 && unnamed) || holds_labels(body, column, names.get(column))
            };
            // The last column is kept, so that a table of text is refused at its first cell.
            (0..width.saturating_sub(1))
                .take_while(|&column| is_index(column))
                .count()
        });
        if labels >= width {
            return Err(ErrorKind::NoData.into());
        }
        if options.index_columns.is_none() {
            for column in 0..labels {
                let name = names.get(column).filter(|name| !name.is_empty());
                let name = name
                    .map(|name| format!(" ({:?})", excerpt(name)))
                    .unwrap_or_default();
                notes.add(format!("skipped the labels in column {}{name}", column + 1));
            }
        }
        Ok(Self {
            first_line,
            last_line,
            labels,
            width,
            columns: header.map(|_| names[labels..].to_vec()),
        })
    }
}

impl Pattern {
    /// Judged on the later rows of `head`, which are least likely to be titles.
    fn of(head: &[Row], options: &ReadOptions) -> Option<Self> {
        let mut rows: Vec<&Row> = head
            .iter()
            .filter(|row| row.has(Content::Number, 0))
            .collect();
        if rows.is_empty() {
            rows.extend(head.last());
        }
        let later = &rows[rows.len() / 2..];
        let first_number = |row: &&Row| {
            row.cells(0)
                .position(|cell| Content::of(cell) == Content::Number)
        };
        let labels = options
            .index_columns
            .or(later.iter().filter_map(first_number).min());

        // The median of at least three, so that one ragged row is outvoted.
        let voters = rows.iter().rev().take(later.len().max(3));
        let mut lens: Vec<usize> = voters.map(|row| row.len()).collect();
        lens.sort_unstable();
        let len = *lens.get(lens.len() / 2)?;
        let filled = later.iter().map(|row| row.filled().min(len)).max()?;
        Some(Self {
            labels: labels.unwrap_or(0),
            filled,
            len,
        })
    }
}

fn read_head(sheet: &Sheet) -> Vec<Row> {
    let (mut rows, mut head, mut cells) = (sheet.rows(), Vec::new(), 0);
    while head.len() < HEAD_ROWS
        && (cells < HEAD_CELLS || head.len() < 20)
        && let Some(row) = rows.next()
    {
        // Spreadsheets pad a sheet with rows of empty cells.
        if row.filled() > 0 || !head.is_empty() {
            cells += row.len();
            head.push(row.clone());
        }
    }
    head
}

/// The most filled cells in any row from `first_line` on, and the last line that has some.
fn extent(sheet: &Sheet, first_line: usize) -> (usize, usize) {
    let (mut rows, mut widest, mut last_line) = (sheet.rows(), 0, first_line);
    while let Some(row) = rows.next() {
        if row.line >= first_line && (row.filled() > 0 || row.len() == 1) {
            (widest, last_line) = (widest.max(row.filled()), row.line);
        }
    }
    (widest, last_line)
}

/// Whether `column` holds words or dates and no number, or is an unnamed empty margin.
fn holds_labels(body: &[Row], column: usize, name: Option<&String>) -> bool {
    let cells = body.iter().map(|row| row.cell(column));
    let mut present = cells
        .clone()
        .filter(|cell| Content::of(cell) != Content::Missing)
        .peekable();
    if present.peek().is_none() {
        return name.is_none_or(String::is_empty) && cells.clone().all(str::is_empty);
    }
    !cells
        .clone()
        .any(|cell| Content::of(cell) == Content::Number)
        && present.any(|cell| cell.contains(char::is_alphanumeric) && !cell::is_quantity(cell))
}
