//! A column of names, such as the class of each sample, which no array can hold.

use std::path::Path;

use super::cell;
use super::cell::distinct;
use super::sheet::Sheet;
use crate::{ErrorKind, Labels, Mode, ReadOptions, Result, text};

/// One name for each sample.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TextColumn {
    /// The name in each row.
    pub cells: Vec<String>,
    /// The mode of the samples and that of the one column, with the labels that the file has.
    pub modes: Vec<Mode>,
}

/// Reads a file of one column of names, perhaps after a column that labels the samples. `None` if
/// the file is anything else, such as numbers or no file at all: [`ArrayFile`](crate::ArrayFile)
/// then reads it, or says what is wrong.
///
/// Unless `options` say, the first row is a header if no later row has its name.
///
/// # Errors
/// [`ErrorKind::BadLabels`] for a row without a name.
pub fn read_text_column(path: &Path, options: &ReadOptions) -> Result<Option<TextColumn>> {
    let Ok(Some(mut rows)) = text::parse(path, |text| Ok(rows(text, options))) else {
        return Ok(None);
    };
    let mut cells = Vec::from_iter(rows.iter_mut().filter_map(Vec::pop));
    let is_alone = !cells[1..].contains(&cells[0]);
    let has_header = options.header.unwrap_or(is_alone && !are_codes(&cells));
    let header = has_header.then(|| cells.remove(0));
    let mut samples = Vec::from_iter(rows.into_iter().flatten());
    let name = (has_header && !samples.is_empty()).then(|| samples.remove(0));
    if !are_names(&cells) && !are_codes(&cells) {
        return Ok(None);
    }
    if let Some(row) = cells.iter().position(String::is_empty) {
        let cause = format!("sample {row} has an empty cell");
        return Err(crate::Error::from(ErrorKind::BadLabels { cause }).in_file(path));
    }
    let samples = Mode {
        name: name.filter(|name| !name.is_empty()),
        labels: (!samples.is_empty()).then(|| Labels::parse(samples)),
    };
    let column = Mode {
        name: None,
        labels: header.map(|header| Labels::Text(vec![header])),
    };
    let modes = vec![samples, column];
    Ok(Some(TextColumn { cells, modes }))
}

/// The rows of `text`, if all have two cells or all have one.
fn rows(text: &str, options: &ReadOptions) -> Option<Vec<Vec<String>>> {
    // Without numbers to go by, each delimiter is tried.
    let trials = match options.delimiter {
        Some(given) => vec![(given, 2), (given, 1)],
        None => vec![(b'\t', 2), (b';', 2), (b',', 2), (b',', 1)],
    };
    let mut sheet = Sheet::parse(text.into(), &options.clone().delimiter(trials[0].0)).ok()?;
    trials.into_iter().find_map(|(delimiter, width)| {
        sheet.delimiter = Some(delimiter);
        let mut rows = sheet.rows();
        let mut names = Vec::new();
        while let Some(row) = rows.next() {
            let cells = (0..width).map(|at| cell::label(row.cell(at)));
            names.push((row.len() == width).then(|| cells.collect())?);
        }
        (!names.is_empty()).then_some(names)
    })
}

/// Whether leading zeros tell some cells apart, as in `01` and `1`, which as numbers would merge.
fn are_codes(cells: &[String]) -> bool {
    let texts = || cells.iter().map(String::as_str);
    texts().all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()) && !cell.is_empty())
        && distinct(texts().map(|cell| cell.trim_start_matches('0'))) < distinct(texts())
}

/// Among numbers, a word that occurs once is more likely a slip than a name.
fn are_names(cells: &[String]) -> bool {
    let is_number = |cell: &str| {
        let mut parts = cell
            .split([',', ';', ' ', '\t'])
            .filter(|part| !part.is_empty());
        (parts.all(|part| !cell::is_text(part)) || ["?", "-", "."].contains(&cell))
            && !cell::is_among(cell, &["true", "false"])
    };
    let words = Vec::from_iter(cells.iter().filter(|cell| !is_number(cell)));
    let distinct = distinct(words.iter().map(|word| word.as_str()));
    distinct > 0 && (words.len() == cells.len() || distinct < words.len())
}
