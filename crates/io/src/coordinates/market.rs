//! Matrix Market, and UCI's bags of words, which differ from it only in their header.

use super::entries::{self, Entries, Values, dense, fields, next, numbers, wholes};
use crate::array::Loaded;
use crate::text::{Line, filled_lines};
use crate::{ErrorKind, Result};

const HEADER: &str = "the Matrix Market header";

/// The line that names the format, which something may have put a title above.
pub(super) fn banner(text: &str) -> Option<Line<'_>> {
    let is_banner = |line: &Line<'_>| line.text.to_ascii_lowercase().contains("%matrixmarket");
    filled_lines(text).take(3).find(is_banner)
}

/// Whether `head` is three numbers on lines of their own, and then an entry.
pub(super) fn is_uci(head: &[Line<'_>]) -> bool {
    // A size that is too large must lead to an error, and not to another format.
    let is_size = |line: &Line<'_>| {
        wholes(*line).is_some_and(|sizes| sizes.len() == 1) || line.text.parse::<u128>().is_ok()
    };
    head.len() == 4 && head[..3].iter().all(is_size) && fields(head[3]).count() > 2
}

pub(super) fn read_uci<'a>(
    mut lines: impl Iterator<Item = Line<'a>>,
    values: Values,
) -> Result<Loaded> {
    let mut shape = Vec::new();
    for what in ["the number of documents", "the number of words"] {
        shape.extend(entries::sizes(next(&mut lines, what)?, 1, what)?);
    }
    let what = "the number of entries";
    let header = next(&mut lines, what)?;
    let declared = entries::sizes(header, 1, what)?[0];
    let entries = Entries::read(lines, 1, &shape, values)?;
    header.check_count(declared, entries.values.len(), "entries")?;
    entries.into_loaded(shape)
}

pub(super) fn read<'a>(
    banner: Option<Line<'_>>,
    lines: impl Iterator<Item = Line<'a>>,
    values: Values,
) -> Result<Loaded> {
    let banner = banner.ok_or(ErrorKind::Truncated { part: HEADER })?;
    let words = Vec::from_iter(fields(banner).skip(1).map(str::to_lowercase));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let unknown = || {
        banner.unexpected(
            &words.join(" "),
            "a kind like `matrix coordinate real general`",
        )
    };
    let [object @ ("matrix" | "tensor"), layout, field, symmetry] = words[..] else {
        return Err(unknown());
    };
    let values = match field {
        "real" | "double" | "integer" | "unsigned-integer" => values,
        "pattern" => Values::Ones,
        "complex" => {
            let found = "a Matrix Market file of complex numbers".into();
            let remedy = "save their real parts, imaginary parts or sizes";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
        _ => return Err(unknown()),
    };
    // The factor from an entry to its mirror image, which is not listed.
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        _ => return Err(unknown()),
    };
    let is_sparse = match layout {
        "coordinate" => true,
        "array" => false,
        _ => return Err(unknown()),
    };

    let mut lines = lines.filter(|line| line.number > banner.number);
    let header = next(&mut lines, HEADER)?;
    let (count, what) = match (object, is_sparse) {
        ("tensor", _) => (fields(header).count().max(2), "the size of each mode"),
        (_, true) => (3, "the numbers of rows, of columns and of entries"),
        (_, false) => (2, "the numbers of rows and of columns"),
    };
    let mut shape = entries::sizes(header, count, what)?;
    let declared = shape.pop_if(|_| is_sparse);
    if mirror.is_some() && !matches!(shape[..], [rows, columns] if rows == columns) {
        return Err(header.error(format!("a {symmetry} matrix must be square")));
    }
    let Some(declared) = declared else {
        let listed = numbers(lines, values)?;
        return match mirror {
            Some(mirror) => dense(header, &shape, square(header, shape[0], &listed, mirror)?),
            None => dense(header, &shape, listed),
        };
    };
    let mut entries = Entries::read(lines, 1, &shape, values)?;
    header.check_count(declared, entries.values.len(), "entries")?;
    if let Some(mirror) = mirror {
        for place in 0..declared {
            let row = entries.indices[2 * place];
            let column = entries.indices[2 * place + 1];
            if row != column {
                entries.indices.extend([column, row]);
                entries.values.push(mirror * entries.values[place]);
                entries.lines.push(entries.lines[place]);
            }
        }
    }
    entries.into_loaded(shape)
}

/// The columns of the matrix whose lower `triangle` is listed, without its diagonal if it is skew.
fn square(header: Line<'_>, size: usize, triangle: &[f64], mirror: f64) -> Result<Vec<f64>> {
    let skipped = usize::from(mirror < 0.0);
    let side = size.saturating_sub(skipped);
    header.check_count(side.saturating_mul(side + 1) / 2, triangle.len(), "entries")?;
    let mut columns = polyad_tensor_core::memory::zeros(&[size, size])?;
    let places =
        (0..size).flat_map(|column| (column + skipped..size).map(move |row| (row, column)));
    for ((row, column), &value) in places.zip(triangle) {
        columns[row * size + column] = mirror * value;
        columns[column * size + row] = value;
    }
    Ok(columns)
}
