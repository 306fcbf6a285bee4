//! From bytes to lines that hold nothing but the table and its titles.

use super::cell::is_spreadsheet_error;
use super::{Notes, ReadOptions};
use crate::binary::ByteOrder;
use crate::{ErrorKind, Result};

/// Whether a file that begins with `start` could be text.
pub(crate) fn recognises(start: &[u8]) -> bool {
    utf16_order(start).is_some() || !start.iter().any(|&byte| byte < b'\t')
}

/// The byte order of UTF-16, by its mark or else by the zeros in its first two characters.
fn utf16_order(start: &[u8]) -> Option<ByteOrder> {
    match start {
        [0xff, 0xfe, 0, 0, ..] => None,
        [0xff, 0xfe, ..] | [b'\t'..=0xff, 0, b'\t'..=0xff, 0, ..] => Some(ByteOrder::Little),
        [0xfe, 0xff, ..] | [0, b'\t'..=0xff, 0, b'\t'..=0xff, ..] => Some(ByteOrder::Big),
        _ => None,
    }
}

/// Reads UTF-16, UTF-8, or failing those Latin-1.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match utf16_order(&bytes) {
        Some(order) => {
            let (pairs, []) = bytes.as_chunks() else {
                let part = "a UTF-16 character";
                return Err(ErrorKind::Truncated { part }.into());
            };
            let units = pairs
                .iter()
                .map(|&pair| u16::from_le_bytes(order.to_little(pair)));
            let chars = char::decode_utf16(units);
            chars
                .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect()
        }
        None => String::from_utf8(bytes).unwrap_or_else(|error| {
            let bytes = error.as_bytes();
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            bytes.iter().copied().map(char::from).collect()
        }),
    };
    if text.contains('\0') {
        let found = "a file with zero bytes in it, and so not text";
        return Err(ErrorKind::UnknownFormat { found }.into());
    }
    Ok(text)
}

/// The lines, whichever of LF, CRLF and CR ends them, without a byte-order mark.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    // DOS ends a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    text.lines()
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Ends every line with `\n`, and empties those that are skipped or comments, so that the rest
/// keep their numbers. Also returns the delimiter that a `sep=` line declares.
pub(super) fn clean(text: &str, options: &ReadOptions, notes: &mut Notes) -> (String, Option<u8>) {
    let mut kept = String::with_capacity(text.len() + 1);
    let (mut declared, mut comments) = (None, Vec::new());
    for (number, line) in (1..).zip(lines(text)) {
        if number == 1
            && let Some(delimiter) = declared_delimiter(line)
        {
            declared = Some(delimiter);
        } else if number > options.skip_rows.unwrap_or(0) {
            if is_comment(line) {
                comments.push(number);
            } else {
                kept.push_str(line);
            }
        }
        kept.push('\n');
    }
    notes.add_lines("skipped a comment", &comments);
    (kept, declared)
}

fn declared_delimiter(line: &str) -> Option<u8> {
    match line.trim_matches('"').as_bytes() {
        [
            b's' | b'S',
            b'e' | b'E',
            b'p' | b'P',
            b'=',
            delimiter,
            rest @ ..,
        ] if rest.iter().all(|other| other == delimiter) => Some(*delimiter),
        _ => None,
    }
}

/// A row may also begin with `#N/A`, or a header with a column named `#`.
fn is_comment(line: &str) -> bool {
    let line = line.trim_start_matches(' ');
    if !line.starts_with('#') {
        return false;
    }
    match line.split_once([',', ';', '\t', '|']) {
        Some((first, _)) => !is_spreadsheet_error(first) && first.contains(|c| c != '#'),
        None => !is_spreadsheet_error(line.trim_end()),
    }
}
