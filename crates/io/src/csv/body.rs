//! The numbers of a table whose layout is known.

use polyad_tensor_core::Tensor;

use super::cell::{self, Decimal};
use super::layout::Layout;
use super::rows::{Row, Sheet};
use super::{Notes, ReadOptions, ambiguous, excerpt};
use crate::source::grow;
use crate::{Error, ErrorKind, Result};

pub(super) fn read(
    sheet: &Sheet,
    layout: &Layout,
    options: &ReadOptions,
    notes: &mut Notes,
) -> Result<Tensor<f64>> {
    let decimal = match options.decimal_comma {
        Some(true) => Decimal::Comma,
        Some(false) => Decimal::Point,
        None => detect_decimal(sheet, layout)?,
    };
    let (mut rows, mut values) = (sheet.rows(), Vec::new());
    let (mut empty, mut skipped, mut blank) = (Vec::new(), Vec::new(), Vec::new());
    let mut next_line = layout.first_line;
    while let Some(row) = rows.next() {
        if !(layout.first_line..=layout.last_line).contains(&row.line) {
            if row.line > layout.last_line && row.filled() == 0 {
                skipped.push(row.line);
            }
            continue;
        }
        if row.filled() == 0 {
            empty.push(row.line);
        }
        // With one column, a blank line may have been meant as a missing value.
        if layout.width == 1 {
            blank.extend(next_line..row.line);
            next_line = row.line + 1;
        }
        check_row(row, layout)?;
        for &column in &layout.kept {
            if values.len() == values.capacity() {
                grow(&mut values, usize::MAX)?;
            }
            values.push(read_cell(row, column, layout, decimal)?);
        }
    }
    notes.add_lines("read a row of empty cells as missing values", &empty);
    notes.add_lines("skipped a row of empty cells", &skipped);
    notes.add_lines("found no value, and counted no row,", &blank);

    values.shrink_to_fit();
    let shape = [values.len() / layout.kept.len(), layout.kept.len()];
    Ok(Tensor::from_vec(&shape, values)?)
}

/// Decided by the first cell that is a number under one mark only.
fn detect_decimal(sheet: &Sheet, layout: &Layout) -> Result<Decimal> {
    // `1.234` is taken at face value, except between semicolons: the countries that use those also
    // part thousands with points.
    let doubtful: &[char] = if sheet.delimiter == Some(b';') {
        &[',', '.']
    } else {
        &[',']
    };
    let (mut rows, mut doubt) = (sheet.rows(), None);
    while let Some(row) = rows.next() {
        if row.line < layout.first_line {
            continue;
        }
        check_row(row, layout)?;
        let cells = layout.kept.iter().map(|&column| row.cell(column));
        for cell in cells.filter(|cell| cell.contains([',', '.'])) {
            match (
                cell::parse(cell, Decimal::Point),
                cell::parse(cell, Decimal::Comma),
            ) {
                (Some(_), None) => return Ok(Decimal::Point),
                (None, Some(_)) => return Ok(Decimal::Comma),
                (Some(point), Some(comma)) if doubt.is_none() && cell.contains(doubtful) => {
                    let text = format!("{:?} may be {point} or {comma}", excerpt(cell));
                    doubt = Some(ambiguous(
                        row.line,
                        text,
                        "--decimal point or --decimal comma",
                    ));
                }
                _ => {}
            }
        }
    }
    doubt.map_or(Ok(Decimal::Point), Err)
}

fn check_row(row: &Row, layout: &Layout) -> Result<()> {
    let (line, expected) = (row.line, layout.width);
    let found = row.filled().max(row.len().min(expected));
    if found != expected {
        return Err(ErrorKind::RaggedRow {
            line,
            found,
            expected,
        }
        .into());
    }
    // A stray quote in a label would swallow the rows up to the next one.
    let swallows_rows = |&column: &usize| {
        let lines = row.cell(column).split_once('\n');
        lines.is_some_and(|(first, _)| {
            first.matches([',', ';', '\t', '|', ' ']).count() + 1 >= expected
                && first.ends_with(|c: char| c.is_ascii_digit())
        })
    };
    match layout.labels.iter().copied().find(swallows_rows) {
        Some(column) => Err(bad_cell(
            row,
            column,
            "close the quote on the line that opens it",
        )),
        None => Ok(()),
    }
}

fn read_cell(row: &Row, column: usize, layout: &Layout, decimal: Decimal) -> Result<f64> {
    let cell = row.cell(column);
    let remedy = match cell::parse(cell, decimal) {
        Some(value) if value.is_infinite() && cell.contains(|c: char| c.is_ascii_digit()) => {
            "it is beyond the range of f64, so rescale the data"
        }
        Some(value) => return Ok(value),
        None if cell::Content::of(cell) == cell::Content::Number => match decimal {
            Decimal::Point => {
                "the file is read with decimal points; use one mark throughout, and check --decimal"
            }
            Decimal::Comma => {
                "the file is read with decimal commas; use one mark throughout, and check --decimal"
            }
        },
        None if cell::is_spreadsheet_error(cell) => {
            "correct the formula, or write a missing value as NA"
        }
        None if cell::is_quantity(cell) => {
            "write plain numbers such as -3.75, without units, brackets, % or $"
        }
        None if column == layout.kept[0] => {
            "write a missing value as NA, or leave out leading columns of labels with --index-columns"
        }
        None => "correct it, or write a missing value as NA",
    };
    Err(bad_cell(row, column, remedy))
}

fn bad_cell(row: &Row, column: usize, remedy: &'static str) -> Error {
    let bad = ErrorKind::BadCell {
        line: row.line,
        column: column + 1,
        text: excerpt(row.cell(column)),
        remedy,
    };
    bad.into()
}
