//! Text split into rows of cells.

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::cell::Content;

pub(super) const WHITESPACE: u8 = b' ';

/// Lines that end in `\n`, and what parts their cells.
pub(super) struct Sheet {
    text: String,
    /// `None` if there is one column.
    pub(super) delimiter: Option<u8>,
}

impl Sheet {
    pub(super) fn new(mut text: String, delimiter: Option<u8>) -> Self {
        if delimiter == Some(WHITESPACE) {
            let words = |line: &str| line.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
            text = text.lines().map(|line| words(line) + "\n").collect();
        }
        Self { text, delimiter }
    }

    /// The rows, without the blank lines.
    pub(super) fn rows(&self) -> Rows<'_> {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            // The text holds no zero byte, so that one parts nothing.
            .delimiter(self.delimiter.filter(u8::is_ascii).unwrap_or(0))
            .from_reader(self.text.as_bytes());
        Rows {
            reader,
            text: self.text.as_bytes(),
            counted: 0,
            row: Row {
                line: 1,
                quoted: false,
                record: ByteRecord::new(),
            },
        }
    }
}

pub(super) struct Rows<'a> {
    reader: Reader<&'a [u8]>,
    text: &'a [u8],
    /// Where `row` begins; the lines before that have been counted.
    counted: usize,
    row: Row,
}

impl Rows<'_> {
    /// The next row, in a buffer that is used again.
    pub(super) fn next(&mut self) -> Option<&Row> {
        loop {
            let from = self.reader.position().byte() as usize;
            // Bytes from memory, in rows of any length, cannot fail.
            if !self.reader.read_byte_record(&mut self.row.record).ok()? {
                return None;
            }
            let raw = &self.text[from..self.reader.position().byte() as usize];
            let start = from + raw.iter().take_while(|&&byte| byte == b'\n').count();
            let passed = &self.text[self.counted..start];
            self.row.line += passed.iter().filter(|&&byte| byte == b'\n').count();
            self.counted = start;

            let raw = raw.trim_ascii();
            self.row.quoted = raw.starts_with(b"\"") && raw.ends_with(b"\"");
            if !raw.is_empty() || self.row.len() > 1 {
                return Some(&self.row);
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Row {
    pub(super) line: usize,
    /// Whether the first and the last cell are in quotes.
    pub(super) quoted: bool,
    record: ByteRecord,
}

impl Row {
    pub(super) fn len(&self) -> usize {
        self.record.len()
    }

    /// The number of cells, without the empty ones at the end.
    pub(super) fn filled(&self) -> usize {
        let last = (0..self.len()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |column| column + 1)
    }

    /// The text in `column` without spaces or quotes around it, and empty past the end.
    pub(super) fn cell(&self, column: usize) -> &str {
        let bytes = self.record.get(column).unwrap_or_default();
        let cell = str::from_utf8(bytes).unwrap_or("\u{fffd}").trim();
        // After a space, `csv` takes a quote for an ordinary character.
        let unquoted = cell
            .strip_prefix('"')
            .and_then(|cell| cell.strip_suffix('"'));
        unquoted.filter(|_| bytes.starts_with(b" ")).unwrap_or(cell)
    }

    /// The filled cells from column `first` on.
    pub(super) fn cells(&self, first: usize) -> impl Iterator<Item = &str> + Clone {
        (first..self.filled()).map(|column| self.cell(column))
    }

    /// Whether any cell from column `first` on has this `content`.
    pub(super) fn has(&self, content: Content, first: usize) -> bool {
        self.cells(first).any(|cell| Content::of(cell) == content)
    }
}
