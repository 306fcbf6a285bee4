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
    let (mut empty, mut skipped) = (Vec::new(), Vec::new());
    while let Some(row) = rows.next() {
        if row.line < layout.first_line {
            continue;
        }
        if row.filled() == 0 {
            if row.line > layout.last_line {
                skipped.push(row.line);
                continue;
            }
            empty.push(row.line);
        }
        check_row(row, layout)?;
        for column in layout.labels..layout.width {
            if values.len() == values.capacity() {
                grow(&mut values, usize::MAX)?;
            }
            values.push(read_cell(row, column, layout, decimal)?);
        }
    }
    notes.add_lines("read a row of empty cells as missing values", &empty);
    notes.add_lines("skipped a row of empty cells", &skipped);

    values.shrink_to_fit();
    let columns = layout.width - layout.labels;
    Ok(Tensor::from_vec(
        &[values.len() / columns, columns],
        values,
    )?)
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
        for cell in row
            .cells(layout.labels)
            .filter(|cell| cell.contains([',', '.']))
        {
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
    match (0..layout.labels).find(swallows_rows) {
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
        None if cell::is_quantity(cell) => {
            "write plain numbers, without units or signs such as % and $"
        }
        None if column == layout.labels => {
            "write a missing value as NA, or leave out leading columns of labels with --index-columns"
        }
        None => {
            "write a missing value as NA, and move columns of labels to the left of the numbers"
        }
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
