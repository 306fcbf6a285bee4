//! Which lines and columns hold the numbers, and what they are called.

use super::cell::{self, distinct, is_among, is_number};
use super::header::Pattern;
use super::identifier::identifies;
use super::levels::{levels, spread};
use super::sheet::{Row, Sheet, column, holds_words};
use super::{ReadOptions, note};
use crate::{ErrorKind, Mode, Result};

/// The layout is judged on the first rows: this many, or enough to hold this many cells.
const HEAD_ROWS: usize = 2000;
const HEAD_CELLS: usize = 200_000;

pub(super) struct Layout {
    /// The first rows of data, at least one.
    pub(super) head: Vec<Row>,
    /// The number of columns in the file.
    pub(super) width: usize,
    /// The columns of data, at least one, and those of words, dates and identifiers.
    pub(super) kept: Vec<usize>,
    pub(super) labels: Vec<usize>,
    /// How many leading columns are a margin or row numbers without a name, or as the options say.
    pub(super) unnamed: usize,
    /// The names of all columns, or none.
    pub(super) names: Vec<String>,
    /// The modes into which a header of several levels folds the kept columns.
    pub(super) levels: Option<Vec<Mode>>,
}

impl Layout {
    pub(super) fn find(
        sheet: &Sheet,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut rows = read_head(sheet);
        let pattern = Pattern::of(&rows, sheet, options)?;
        let top = pattern.top()?;
        let len = pattern.len;
        let mut head = rows.split_off(top.header.end + usize::from(top.has_name_row));
        let last = head.iter().rposition(|row| row.filled() > 0);
        head.truncate(last.ok_or(ErrorKind::NoData)? + 1);
        let header = &rows[top.header.clone()];
        let filled = head.iter().map(Row::filled).max().unwrap_or(0).min(len);

        // `numpy.savetxt` writes its header as a comment.
        let heading = Row::split(&sheet.heading, sheet.delimiter).filter(|row| {
            let is_names = row.filled() == filled
                && row.cells(0).all(cell::is_word)
                && (filled > 1 || !row.cell(0).contains(' '));
            rows.is_empty() && is_names && options.header != Some(false)
        });
        let is_taken = |line: usize| {
            heading.is_some()
                && sheet.comments.iter().rfind(|&&at| at < head[0].line) == Some(&line)
        };
        let comments = sheet.comments.iter().filter(|&&line| !is_taken(line));
        note(notes, "skipped a comment on line", comments);
        let titles = rows[..top.header.start]
            .iter()
            .filter(|row| row.filled() > 0);
        note(notes, "skipped a title on line", titles.map(|row| row.line));

        // Of several rows, the one that tells the columns apart names them; others are groups or units.
        let tells_apart =
            |row: &&Row| row.filled() >= filled && distinct(row.cells(0)) == row.filled();
        let best = header.iter().find(tells_apart);
        let naming = best.or(header.last()).or(heading.as_ref());
        let corner = top.is_short.then_some("");
        let cells = naming.map(|row| corner.into_iter().chain(row.cells(0)));
        let mut names = Vec::from_iter(cells.into_iter().flatten().map(cell::label));
        let width = filled.max(names.len());
        names.resize(if naming.is_some() { width } else { 0 }, String::new());
        if top.has_name_row {
            let name_row = &rows[top.header.end];
            (0..name_row.filled().clamp(1, width))
                .for_each(|at| names[at] = cell::label(name_row.cell(at)));
        }

        let is_unnamed = |at: usize| match names.get(at).map(String::as_str) {
            Some("" | "Unnamed: 0") if at == 0 => true,
            name => name.is_none_or(str::is_empty) && column(&head, at).all(str::is_empty),
        };
        let unnamed = options
            .index_columns
            .unwrap_or_else(|| (0..width - 1).take_while(|&at| is_unnamed(at)).count());
        let is_label = |&at: &usize| {
            let is_detected = || {
                (at == 0 && (top.has_corner || top.has_name_row))
                    || identifies(&head, &names, at, unnamed, options.series)
            };
            // One row is too few to tell a later column of text from a mistake.
            let is_words = || {
                holds_words(&head, at)
                    && (head.len() > 1 || (0..at).all(|before| !is_number(head[0].cell(before))))
            };
            at < unnamed
                || (options.index_columns.is_none() && is_detected())
                || (options.index_columns != Some(at) && is_words())
        };
        let (mut labels, mut kept): (Vec<usize>, Vec<usize>) = (0..width).partition(is_label);
        if kept.is_empty() {
            // So a table of text is refused at its first cell, and a lone column is data.
            let last = labels.pop().filter(|&last| last >= unnamed);
            kept.push(last.ok_or(ErrorKind::NoData)?);
        }

        let least = if top.has_name_row { 1 } else { 2 };
        let levels = levels(header, kept.iter().copied(), least).filter(|_| header.len() > 1);
        let kept_names = kept.iter().filter_map(|&at| names.get(at));
        let is_distinct = distinct(kept_names.map(String::as_str)) == kept.len();
        if header.len() > 1 && !is_distinct {
            let spread = Vec::from_iter(header.iter().map(|row| spread(row, kept.iter().copied())));
            for (place, &at) in kept.iter().enumerate() {
                names[at] = Vec::from_iter(spread.iter().map(|row| row[place].as_str())).join(" ");
            }
        } else if levels.is_none() {
            let lines = header.iter().map(|row| row.line);
            let others = lines.filter(|&line| naming.is_some_and(|naming| naming.line != line));
            note(notes, "skipped a further header on line", others);
        }
        Ok(Self {
            head,
            width,
            kept,
            labels,
            unnamed,
            names,
            levels,
        })
    }

    /// The name of a column, unless it has none.
    pub(super) fn name(&self, column: usize) -> Option<&str> {
        let name = self.names.get(column)?.as_str();
        (!matches!(name, "" | "Unnamed: 0")).then_some(name)
    }

    /// Whether a column has one of these `names`, in any case.
    pub(super) fn is_named(&self, column: usize, names: &[&str]) -> bool {
        self.name(column).is_some_and(|name| is_among(name, names))
    }
}

fn read_head(sheet: &Sheet) -> Vec<Row> {
    let mut rows = sheet.rows();
    let mut head = Vec::new();
    let mut cells = 0;
    while head.len() < HEAD_ROWS
        && (cells < HEAD_CELLS || head.len() < 40)
        && let Some(row) = rows.next()
    {
        cells += row.len();
        head.push(row.clone());
    }
    head
}
