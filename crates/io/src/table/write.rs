//! Writing arrays and records as delimited text.

use std::io::{self, BufWriter, Write};

use polyad_tensor_core::{Real, TensorRef};

use crate::{Labels, Mode};

/// One cell of a record.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Text, which is quoted, and guarded like the names of [`write_csv`].
    Text(String),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
}

/// Writes `x` as CSV: a row for each index of mode 0, with the other modes flattened.
///
/// Each number has the fewest digits that read back to the same bits, and an exponent if it is
/// below `1e-4` or from `1e16` up. The names in `columns` are quoted, and one that a spreadsheet
/// would run as a formula gets an apostrophe in front.
///
/// # Errors
/// Those of `writer`, or `InvalidInput` unless `columns` has one name for each column.
pub fn write_csv<T: Real>(
    writer: impl Write,
    x: TensorRef<'_, T>,
    columns: Option<&[String]>,
) -> io::Result<()> {
    array(writer, x, &named_columns(columns), b',')
}

/// Writes `x` like [`write_csv`], with the names and labels of its `modes`, as pandas would.
///
/// The labels of mode 0 are the first column. If any mode has labels, each later mode has a row of
/// the header. With several such rows, the first column holds their modes' names, and one more row
/// the name of mode 0. Indices stand in for the labels that such a table lacks.
///
/// # Errors
/// Those of `writer`, or `InvalidInput` if the labels do not fit the shape of `x`.
pub fn write_labelled_csv<T: Real>(
    writer: impl Write,
    x: TensorRef<'_, T>,
    modes: &[Mode],
) -> io::Result<()> {
    array(writer, x, modes, b',')
}

/// Writes records as CSV, below their `header` unless that is empty.
///
/// # Errors
/// Those of `writer`.
pub fn write_table(
    writer: impl Write,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>,
) -> io::Result<()> {
    records(writer, header, rows, b',')
}

pub(crate) fn named_columns(columns: Option<&[String]>) -> [Mode; 2] {
    let labels = columns.map(|names| Labels::Text(names.to_vec()));
    [Mode::default(), Mode { name: None, labels }]
}

pub(crate) fn records(
    writer: impl Write,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>,
    delimiter: u8,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    if !header.is_empty() {
        let names = header.iter().map(|name| quoted(name.as_ref()));
        line(&mut writer, names, delimiter)?;
    }
    for row in rows {
        let cells = row.into_iter().map(|cell| match cell {
            Cell::Text(text) => quoted(&text),
            Cell::Integer(number) => number.to_string(),
            Cell::Number(number) => format!("{number:?}"),
        });
        line(&mut writer, cells, delimiter)?;
    }
    writer.flush()
}

pub(crate) fn array<T: Real>(
    writer: impl Write,
    x: TensorRef<'_, T>,
    modes: &[Mode],
    delimiter: u8,
) -> io::Result<()> {
    let width: usize = x.shape().iter().skip(1).product();
    let mut shape = x.shape().to_vec();
    if modes.len() <= 2 {
        shape = vec![shape.first().copied().unwrap_or(1), width];
    }
    let labels = |mode: usize| modes.get(mode).and_then(|mode| mode.labels.as_ref());
    let name = |mode: usize| {
        let name = modes.get(mode).and_then(|mode| mode.name.as_deref());
        quoted(name.unwrap_or(""))
    };
    if let Some(mode) = (0..modes.len())
        .find(|&mode| labels(mode).is_some_and(|labels| shape.get(mode) != Some(&labels.len())))
    {
        let message = format!("the labels of mode {mode} do not fit the shape {shape:?}");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let label = |mode: usize, index: usize| match labels(mode) {
        Some(Labels::Text(labels) | Labels::Dates(labels)) => quoted(&labels[index]),
        Some(Labels::Integers(labels)) => format!("\"{}\"", labels[index]),
        Some(Labels::Numbers(labels)) => format!("\"{:?}\"", labels[index]),
        None => format!("\"{index}\""),
    };

    let mut writer = BufWriter::with_capacity(1 << 16, writer);
    let has_header = modes.iter().any(|mode| mode.labels.is_some());
    let has_levels = has_header && shape.len() > 2;
    let has_margin = has_levels || labels(0).is_some();
    for mode in (1..shape.len()).filter(|_| has_header) {
        let run: usize = shape[mode + 1..].iter().product();
        let corner = has_margin.then(|| name(if has_levels { mode } else { 0 }));
        let cells = (0..width).map(|column| label(mode, column / run % shape[mode]));
        line(&mut writer, corner.into_iter().chain(cells), delimiter)?;
    }
    if has_levels {
        let cells = [name(0)].into_iter().chain(vec![String::new(); width]);
        line(&mut writer, cells, delimiter)?;
    }
    let mut values = x.iter();
    for row in 0..shape[0] {
        // `Debug` keeps the point in `1.0`, so a row is never taken for a header or a decimal comma.
        let numbers = values
            .by_ref()
            .take(width)
            .map(|value| format!("{value:?}"));
        let margin = has_margin.then(|| label(0, row));
        line(&mut writer, margin.into_iter().chain(numbers), delimiter)?;
    }
    writer.flush()
}

fn line(
    writer: &mut impl Write,
    cells: impl Iterator<Item = String>,
    delimiter: u8,
) -> io::Result<()> {
    for (column, cell) in cells.enumerate() {
        if column > 0 {
            writer.write_all(&[delimiter])?;
        }
        writer.write_all(cell.as_bytes())?;
    }
    writer.write_all(b"\n")
}

/// A cell that holds `name` as text.
pub(crate) fn quoted(name: &str) -> String {
    let guard = if is_formula(name) { "'" } else { "" };
    format!("\"{guard}{}\"", name.replace('"', "\"\""))
}

/// A name that only looks guarded is guarded too, so that the reader can always take one off.
pub(super) fn is_formula(name: &str) -> bool {
    let name = name.trim_start_matches('\'');
    name.starts_with(['\t', '\r']) || name.trim_start().starts_with(['=', '+', '-', '@'])
}
