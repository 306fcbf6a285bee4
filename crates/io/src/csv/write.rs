use std::io::{self, BufWriter, Write};

use polyad_tensor_core::{Real, TensorRef};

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
    write_delimited(writer, x, columns, b',')
}

pub(crate) fn write_delimited<T: Real>(
    writer: impl Write,
    x: TensorRef<'_, T>,
    columns: Option<&[String]>,
    delimiter: u8,
) -> io::Result<()> {
    let width: usize = x.shape().iter().skip(1).product();
    let after = |i: usize| {
        if (i + 1).is_multiple_of(width) {
            '\n'
        } else {
            char::from(delimiter)
        }
    };
    if let Some(count) = columns.map(<[_]>::len).filter(|&count| count != width) {
        let message = format!("{count} names were given for {width} columns");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }

    let mut writer = BufWriter::with_capacity(1 << 16, writer);
    for (i, name) in columns.unwrap_or_default().iter().enumerate() {
        write!(writer, "{}{}", quoted(name), after(i))?;
    }
    // `Debug` keeps the point in `1.0`, so a row is never taken for a header or a decimal comma.
    for (i, value) in x.iter().enumerate() {
        write!(writer, "{value:?}{}", after(i))?;
    }
    writer.flush()
}

/// A cell that holds `name` as text.
pub(crate) fn quoted(name: &str) -> String {
    let guard = if is_formula(name) { "'" } else { "" };
    format!("\"{guard}{}\"", name.replace('"', "\"\""))
}

fn is_formula(name: &str) -> bool {
    name.starts_with(['\t', '\r']) || name.trim_start().starts_with(['=', '+', '-', '@'])
}
