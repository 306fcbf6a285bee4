//! From bytes to lines that hold nothing but the table and its titles.

use super::cell::is_spreadsheet_error;
use super::{Notes, ReadOptions};
use crate::text::lines;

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
