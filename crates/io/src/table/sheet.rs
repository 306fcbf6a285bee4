//! Text split into rows of cells, without its comments.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use super::cell;
use super::cell::{distinct, is_number};

pub(super) const WHITESPACE: u8 = b' ';

/// Lines that end in `\n`, or in `\r\n` if there are no quotes, and what parts their cells.
pub(super) struct Sheet {
    pub(super) text: String,
    /// `None` if there is one column.
    pub(super) delimiter: Option<u8>,
    /// The lines of the comments, and the text of the last one above all else.
    pub(super) comments: Vec<usize>,
    pub(super) heading: String,
}

impl Sheet {
    pub(super) fn new(mut text: String, delimiter: Option<u8>) -> Self {
        if delimiter == Some(WHITESPACE) {
            let words = |line: &str| line.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
            text = text.lines().map(|line| words(line) + "\n").collect();
        }
        Self {
            text,
            delimiter,
            comments: Vec::new(),
            heading: String::new(),
        }
    }

    /// The rows, without the blank lines.
    pub(super) fn rows(&self) -> Rows<'_> {
        // The text holds no zero byte, so that one parts nothing.
        let delimiter = self.delimiter.filter(u8::is_ascii).unwrap_or(0);
        Rows {
            rest: &self.text,
            line: 1,
            delimiter,
            unquoter: None,
            row: Row::default(),
        }
    }
}

pub(super) struct Rows<'a> {
    /// The text that is still to be read, and the number of its first line.
    rest: &'a str,
    line: usize,
    delimiter: u8,
    /// Made when the first quote is met.
    unquoter: Option<Reader>,
    row: Row,
}

impl Rows<'_> {
    /// The next row, in a buffer that is used again.
    #[inline]
    pub(super) fn next(&mut self) -> Option<&Row> {
        while !self.rest.is_empty() {
            self.row.line = self.line;
            let len = self.split_plain().unwrap_or_else(|| self.split_quoted());
            let (raw, rest) = self.rest.split_at(len);
            self.rest = rest;
            let raw = raw.trim_ascii();
            self.row.first_is_quoted = raw.starts_with('"');
            self.row.last_is_quoted = raw.ends_with('"');
            if !raw.is_empty() || self.row.len() > 1 {
                return Some(&self.row);
            }
        }
        None
    }

    /// Splits a whole line without quotes, as most are, and returns its length.
    #[inline]
    fn split_plain(&mut self) -> Option<usize> {
        self.row.spans.clear();
        let mut start = 0;
        for (at, byte) in self.rest.bytes().enumerate() {
            if byte == b'\n' {
                let line = &self.rest[..at];
                let line = line.strip_suffix('\r').unwrap_or(line);
                self.row.spans.push(start.min(line.len())..line.len());
                self.row.text.clear();
                self.row.text.push_str(line);
                self.line += 1;
                return Some(at + 1);
            } else if byte == self.delimiter {
                self.row.spans.push(start..at);
                start = at + 1;
            } else if byte == b'"' {
                break;
            }
        }
        None
    }

    /// Splits any row, which may run over several lines, and returns its length.
    fn split_quoted(&mut self) -> usize {
        let unquoter = self.unquoter.get_or_insert_with(|| {
            let mut builder = ReaderBuilder::new();
            builder.terminator(Terminator::Any(b'\n'));
            builder.delimiter(self.delimiter).build()
        });
        unquoter.set_line(self.line as u64);
        self.row.spans.clear();
        let mut cells = std::mem::take(&mut self.row.text).into_bytes();
        cells.clear();
        let mut piece = [0; 128];
        let mut start = 0;
        let mut len = 0;
        loop {
            let (result, read, written) =
                unquoter.read_field(&self.rest.as_bytes()[len..], &mut piece);
            len += read;
            cells.extend_from_slice(&piece[..written]);
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => {
                    self.row.spans.push(start..cells.len());
                    start = cells.len();
                    if record_end {
                        break;
                    }
                }
                ReadFieldResult::End => break,
            }
        }
        self.row.text = String::from_utf8(cells).expect("only whole characters were taken out");
        self.line = unquoter.line() as usize;
        len
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) line: usize,
    pub(super) first_is_quoted: bool,
    pub(super) last_is_quoted: bool,
    text: String,
    /// Where each cell is in `text`.
    spans: Vec<Range<usize>>,
}

impl Row {
    pub(super) fn split(line: &str, delimiter: Option<u8>) -> Option<Self> {
        let sheet = Sheet::new(line.to_owned(), delimiter);
        sheet.rows().next().cloned()
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.first_is_quoted && self.last_is_quoted
    }

    /// The number of cells, without the empty ones at the end.
    pub(super) fn filled(&self) -> usize {
        let last = (0..self.len()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |column| column + 1)
    }

    /// The text in `column` without spaces or quotes around it, and empty past the end.
    #[inline(always)]
    pub(super) fn cell(&self, column: usize) -> &str {
        let raw = self
            .spans
            .get(column)
            .map_or("", |span| &self.text[span.clone()]);
        let is_bare = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
        match is_bare(raw.as_bytes().first()) && is_bare(raw.as_bytes().last()) {
            true => raw,
            false => trim(raw),
        }
    }

    /// The filled cells from column `first` on.
    pub(super) fn cells(&self, first: usize) -> impl Iterator<Item = &str> + Clone {
        (first..self.filled()).map(|column| self.cell(column))
    }
}

fn trim(raw: &str) -> &str {
    let cell = raw.trim();
    // After a space, `csv_core` takes a quote for an ordinary character.
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'));
    unquoted.filter(|_| raw.starts_with(' ')).unwrap_or(cell)
}

/// The cells of `rows` in one column.
pub(super) fn column(rows: &[Row], column: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter().map(move |row| row.cell(column))
}

/// Whether a column has more different words or dates than it has numbers.
pub(super) fn holds_words(rows: &[Row], at: usize) -> bool {
    distinct(column(rows, at).filter(|cell| cell::is_word(cell)))
        > column(rows, at).filter(|cell| is_number(cell)).count()
}
