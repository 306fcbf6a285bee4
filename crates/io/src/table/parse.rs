//! From text to a sheet: its line ends, its comments and its delimiter.

use memchr::{memchr_iter, memchr2};

use super::sheet::Sheet;
use super::{ReadOptions, cell, delimiter};
use crate::Result;
use crate::text::lines;

impl Sheet {
    /// Empties the lines that are skipped or comments, so that the rest keep their numbers.
    pub(super) fn parse(mut text: String, options: &ReadOptions) -> Result<Self> {
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        let first = lines(&text).next().unwrap_or_default();
        let declared = match first.trim_matches('"').as_bytes().split_at_checked(4) {
            Some((key, rest)) if key.eq_ignore_ascii_case(b"sep=") => rest.first().copied(),
            _ => None,
        };
        let skipped = usize::from(declared.is_some()).max(options.skip_rows.unwrap_or(0));
        if skipped == 0 && is_tidy(text.as_bytes()) {
            return Self::delimited(text, None, options);
        }
        // Where rows begin with numbers or dates, one that begins with `#` was commented out.
        let is_figure = |c: char| c.is_ascii_digit() || "+-.".contains(c);
        let is_labelled = !lines(&text)
            .skip(skipped)
            .take(2000)
            .any(|line| line.trim_start().starts_with(is_figure));
        let mut kept = String::with_capacity(text.len() + 1);
        let mut comments = Vec::new();
        let mut heading = String::new();
        for (number, line) in (1..).zip(lines(&text)) {
            if number > skipped && is_comment(line, is_labelled) {
                comments.push(number);
                if kept.len() < number {
                    heading = line.trim_start_matches([' ', '#']).to_owned();
                }
            } else if number > skipped {
                kept.push_str(line);
            }
            kept.push('\n');
        }
        drop(text);
        Ok(Self {
            comments,
            heading,
            ..Self::delimited(kept, declared, options)?
        })
    }
}

/// Whether `text` has no comments, and its lines end as those of a [`Sheet`] do.
fn is_tidy(text: &[u8]) -> bool {
    let lacks = |byte| memchr2(b'#', byte, text).is_none();
    let is_crlf = || memchr_iter(b'\r', text).all(|at| text[at + 1] == b'\n');
    text.ends_with(b"\n") && (lacks(b'\r') || (lacks(b'"') && is_crlf()))
}

/// A row may also begin with `#N/A` or a label like `#ff0001`, and a header with a column `#`.
fn is_comment(line: &str, is_labelled: bool) -> bool {
    let line = line.trim_start_matches(' ');
    if !line.starts_with('#') {
        return false;
    }
    let mut cells = line.split([',', ';', '\t', '|']);
    let first = cells.next().unwrap_or(line);
    let mut words = line.split_whitespace().skip(1).peekable();
    let has_numbers = cells.any(|cell| cell::is_number(cell.trim().trim_matches('"')))
        || (words.peek().is_some() && words.all(cell::is_number));
    let is_label = is_labelled && has_numbers && line[1..].starts_with(char::is_alphanumeric);
    let is_name = first != line && first.bytes().all(|byte| byte == b'#');
    !(is_label || is_name || cell::is_spreadsheet_error(first.trim_end()))
}

impl Sheet {
    pub(super) fn delimited(
        text: String,
        declared: Option<u8>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let delimiter = match options.delimiter.or(declared) {
            None => delimiter::detect(&text, options)?,
            given => given,
        };
        Ok(Self::new(text, delimiter))
    }
}
