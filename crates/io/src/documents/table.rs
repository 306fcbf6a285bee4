//! Telling a table of counts from prose.

use std::collections::HashSet;

use crate::table::names_counts;
use crate::text::filled_lines;

/// So many lines are looked at.
const SAMPLE: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Table {
    /// A row for each document, below a row of words if `has_header`.
    Wide { has_header: bool },
    /// Rows of a document, a word and a count.
    Long,
}

fn is_number(cell: &str) -> bool {
    cell.is_empty() || cell.replace(',', ".").parse::<f64>().is_ok()
}

/// The kind of table that `text` is, if three quarters of its first lines agree on one.
pub(super) fn detect(text: &str) -> Option<Table> {
    let lines = Vec::from_iter(filled_lines(text).take(SAMPLE));
    [',', ';', '\t', '|', ' ']
        .into_iter()
        .find_map(|delimiter| {
            let rows = Vec::from_iter(lines.iter().map(|line| cells(line.text, delimiter)));
            let (first, body) = rows.split_first()?;
            classify(first, body, delimiter == ' ')
        })
}

fn cells(line: &str, delimiter: char) -> Vec<&str> {
    let cells = line
        .split(delimiter)
        .filter(|cell| delimiter != ' ' || !cell.is_empty());
    Vec::from_iter(cells.map(|cell| cell.trim().trim_matches('"')))
}

/// Prose has spaces too, so rows that are parted `by_spaces` need more evidence.
fn classify(first: &[&str], body: &[Vec<&str>], by_spaces: bool) -> Option<Table> {
    let numbers = |row: &[&str]| row.iter().filter(|cell| is_number(cell)).count();
    let is_count = |cell: &&str| !cell.is_empty() && is_number(cell);
    let is_listed = |row: &Vec<&str>| row.len() >= 3 && numbers(row) > 0;
    if !by_spaces && names_counts(first) && body.iter().all(is_listed) {
        return Some(Table::Long);
    }
    let width = body.get(body.len() / 2)?.len();
    let most = |test: &dyn Fn(&[&str]) -> bool| {
        4 * body.iter().filter(|row| test(row)).count() >= 3 * body.len()
    };
    // Tabs at the ends of a line are trimmed away, and a quoted title may hold a delimiter.
    let is_even = most(&|row| row.len().abs_diff(width) <= width / 4);
    let is_counts = |row: &[&str]| {
        (!by_spaces || row.len() == width)
            && row.iter().any(is_count)
            && numbers(row) >= 2
            && 4 * numbers(row) >= 3 * (row.len() - 1)
    };
    let is_triple = |row: &[&str]| row.len() == 3 && !is_number(row[1]);
    if is_even && most(&is_counts) && !most(&is_triple) {
        let has_header = 2 * numbers(first) < first.len();
        return Some(Table::Wide { has_header });
    }
    let is_entry = |row: &[&str]| row.len() == 3 && !row[1].contains(' ') && is_count(&row[2]);
    let documents: HashSet<_> = body.iter().map(|row| row.first()).collect();
    let words: HashSet<_> = body.iter().map(|row| row.get(1)).collect();
    let recurs = 2 * documents.len().min(words.len()) <= body.len();
    (!by_spaces && recurs && most(&is_entry)).then_some(Table::Long)
}
