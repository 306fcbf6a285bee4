//! Telling titles and the header from the first rows of data.

use super::cell::{self, Content};
use super::numeric_header::{is_numeric_header, is_sequence};
use super::pattern::Pattern;
use super::rows::{Row, Sheet, WHITESPACE};
use super::{Notes, ReadOptions, ambiguous, excerpt};
use crate::Result;

/// The first rows of a file, without its titles.
pub(super) struct Top<'a> {
    pub(super) header: Option<Header<'a>>,
    pub(super) body: &'a [Row],
}

#[derive(Clone, Copy)]
pub(super) struct Header<'a> {
    row: &'a Row,
    /// Whether the row has no cell for the first column, as R writes it.
    short: bool,
}

impl Header<'_> {
    /// The names, padded with empty ones to at least `width`.
    pub(super) fn names(self, width: usize) -> Vec<String> {
        let index = self.short.then_some("");
        let names = index.into_iter().chain(self.row.cells(0));
        let mut names: Vec<String> = names.map(str::to_owned).collect();
        names.resize(width.max(names.len()), String::new());
        names
    }
}

pub(super) fn find<'a>(
    head: &'a [Row],
    pattern: &Pattern,
    sheet: &Sheet,
    options: &ReadOptions,
    notes: &mut Notes,
) -> Result<Top<'a>> {
    let judge = Judge {
        head,
        pattern,
        options,
        spaced: sheet.delimiter == Some(WHITESPACE),
    };
    let start = match options.skip_rows {
        Some(_) => head.iter().position(|row| row.filled() > 0).unwrap_or(0),
        None => judge.table_start(),
    };
    let header = judge.header_at(start)?;
    let mut body = &head[start + usize::from(header.is_some())..];

    let (empty, titles): (Vec<_>, Vec<_>) = head[..start].iter().partition(|row| row.filled() == 0);
    notes.add_lines("skipped a title", &lines(titles));
    notes.add_lines("skipped a row of empty cells", &lines(empty));
    if let Some(Header { row, .. }) = header {
        if options.header.is_none() && !row.has(Content::Text, pattern.labels) {
            notes.add_lines("took the numbers for column names", &[row.line]);
        }
        // Units and the like.
        let below = body.iter().take_while(|row| judge.is_words(row)).count();

        if below < body.len() && pattern.filled > 1 {
            notes.add_lines("skipped a further header", &lines(&body[..below]));
            body = &body[below..];
        }
    }
    Ok(Top { header, body })
}

fn lines<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<usize> {
    rows.into_iter().map(|row| row.line).collect()
}

struct Judge<'a, 'o> {
    head: &'a [Row],
    pattern: &'o Pattern,
    options: &'o ReadOptions,
    /// Whether cells are parted by whitespace, so that a title has as many cells as words.
    spaced: bool,
}

impl<'a> Judge<'a, '_> {
    /// The first row that is not a title.
    fn table_start(&self) -> usize {
        let Pattern { labels, filled, .. } = *self.pattern;
        let is_data = |row: &Row| {
            row.len() >= filled
                && row.has(Content::Number, labels)
                && !self.pattern.is_broken_by(row)
        };
        let data = self.head.iter().position(is_data).unwrap_or(0);
        let above = &self.head[..data];

        // Whatever stands above a header is a title, numbers and all.
        let is_header = |row: &Row| self.is_words(row) && self.spans(row);
        if let Some(last) = above.iter().rposition(is_header) {
            let further = above[..last].iter().rev().take_while(|row| is_header(row));
            return last
                - if filled > 1 && !self.spaced {
                    further.count()
                } else {
                    0
                };
        }
        above
            .iter()
            .position(|row| !self.is_title(row))
            .unwrap_or(data)
    }

    /// Whether `row` has text, and nothing like a number, where the data has numbers.
    fn is_words(&self, row: &Row) -> bool {
        let labels = self.pattern.labels;
        self.pattern.is_broken_by(row)
            && !row.has(Content::Number, labels)
            && !row.cells(labels).any(cell::is_quantity)
    }

    /// Whether `row` has a cell for each column, and is not a title padded with delimiters.
    fn spans(&self, row: &Row) -> bool {
        let Pattern { filled, len, .. } = *self.pattern;
        row.len() >= filled && (filled.min(2)..=len).contains(&row.filled())
    }

    /// Whether `row` has a cell for each column but the first.
    fn is_short(&self, row: &Row) -> bool {
        row.len() + 1 == self.pattern.len && row.filled() + 1 >= self.pattern.filled
    }

    /// Whether the first column may be the row names that a short header leaves out.
    fn has_row_names(&self) -> bool {
        let later = &self.head[self.head.len() / 2..];
        let counts = || later.len() > 1 && is_sequence(later.iter().map(|row| row.cell(0)), None);
        let quoted = || self.head.first().is_some_and(|row| row.quoted);
        match self.options.index_columns {
            Some(count) => count > 0,
            None => self.pattern.labels > 0 || counts() || (quoted() && self.pattern.len > 2),
        }
    }

    fn is_title(&self, row: &Row) -> bool {
        let may_be_header =
            self.is_short(row) && self.has_row_names() && !row.has(Content::Number, 0);
        let is_prose = row.has(Content::Text, 0) && (self.spaced || row.filled() == 1);
        let is_label_and_numbers = !self.pattern.is_broken_by(row) && row.filled() > 1;
        row.filled() == 0
            || (is_prose && !is_label_and_numbers && !self.spans(row) && !may_be_header)
    }

    /// The header, if row `start` is one.
    fn header_at(&self, start: usize) -> Result<Option<Header<'a>>> {
        let (row, below) = (&self.head[start], &self.head[start + 1..]);
        let short = !self.spans(row) && self.is_short(row);
        let labels = self.pattern.labels.saturating_sub(usize::from(short));
        let is_header = match self.options.header {
            Some(is_header) => is_header,
            None if self.pattern.is_broken_by(row) || (short && row.has(Content::Text, labels)) => {
                is_text_header(row, labels)?
            }
            None => is_numeric_header(row, below, self.pattern.labels)?,
        };
        if !is_header {
            return Ok(None);
        }
        // One word above counted rows may as well be a title.
        let plain =
            row.len() > 1 || row.quoted || self.pattern.labels > 0 || self.options.header.is_some();
        if self.spans(row) || (short && plain && self.has_row_names()) {
            return Ok(Some(Header { row, short }));
        }
        let (names, width) = (row.filled(), self.pattern.filled);
        let doubt = format!(
            "the row has {names} cells and those below have {width}, so it may be a title or a header"
        );
        let flags = if short {
            "--skip-rows if it is a title, or --index-columns 1 if the first column has no name"
        } else {
            "--skip-rows if it is a title, or give every column one name"
        };
        Err(ambiguous(row.line, doubt, flags))
    }
}

/// A row with both text and numbers may be a header, or data with a mistake in it.
fn is_text_header(row: &Row, labels: usize) -> Result<bool> {
    if !row.has(Content::Number, labels) || (row.quoted && row.len() > 1) {
        return Ok(true);
    }
    let text = row
        .cells(labels)
        .position(|cell| Content::of(cell) == Content::Text);
    let column = labels + text.unwrap_or(0);
    let doubt = format!(
        "column {} holds {:?} among numbers, so the row may be a header, a title or a mistake",
        column + 1,
        excerpt(row.cell(column)),
    );
    Err(ambiguous(
        row.line,
        doubt,
        "--header yes or --skip-rows, or correct the cell",
    ))
}
