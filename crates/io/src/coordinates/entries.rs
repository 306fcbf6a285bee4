//! Lines of indices and values.

use polyad_tensor_core::{MAX_ORDER, Precision, Tensor, memory};

use crate::array::{Content, Loaded};
use crate::binary::count_entries;
use crate::text::{Line, filled_lines};
use crate::{ErrorKind, Result, Sparse};

/// The lines that are neither blank nor comments, which may also begin with `%`.
pub(super) fn filled(text: &str) -> impl Iterator<Item = Line<'_>> {
    filled_lines(text).filter(|line| !line.text.starts_with('%') && fields(*line).next().is_some())
}

/// The next line, which holds `part` of the file.
pub(super) fn next<'a>(
    lines: &mut impl Iterator<Item = Line<'a>>,
    part: &'static str,
) -> Result<Line<'a>> {
    Ok(lines.next().ok_or(ErrorKind::Truncated { part })?)
}

/// The fields between white space, semicolons or commas. A comma parts fields only where nothing
/// else does, so that `1 2 0,5` is an error and not four numbers.
pub(super) fn fields(line: Line<'_>) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || c == ';';
    let has_commas = line.text.contains(',')
        && !line
            .text
            .split(',')
            .any(|piece| piece.trim().contains(is_gap));
    line.text
        .split(move |c| is_gap(c) || c == '"' || (has_commas && c == ','))
        .filter(|field| !field.is_empty())
}

/// A whole number, also as `numpy.savetxt` writes it: `3.000e+00`.
pub(super) fn whole(field: &str) -> Option<u32> {
    field.parse().ok().or_else(|| {
        let number = field.parse::<f64>().ok()?;
        (f64::from(number as u32) == number).then_some(number as u32)
    })
}

/// The fields of `line`, if all are whole numbers.
pub(super) fn wholes(line: Line<'_>) -> Option<Vec<usize>> {
    let size = |field| Some(whole(field)? as usize);
    fields(line).map(size).collect()
}

/// The `count` sizes on `line`.
pub(super) fn sizes(line: Line<'_>, count: usize, what: &str) -> Result<Vec<usize>> {
    let sizes = wholes(line).filter(|sizes| sizes.len() == count);
    sizes.ok_or_else(|| line.unexpected(line.text, what))
}

/// What the values of a file may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Values {
    Any,
    /// The counts of words.
    #[cfg_attr(not(feature = "moments"), allow(dead_code))]
    Counts,
    /// None are written, and each is 1.
    Ones,
}

impl Values {
    pub(crate) fn parse(self, line: Line<'_>, field: &str) -> Result<f64> {
        let value = match field.parse::<f64>() {
            Ok(value) if value.is_infinite() && !field.contains(['i', 'I']) => None,
            Ok(value) => Some(value),
            Err(_) if field == "NA" => Some(f64::NAN),
            // Fortran's doubles.
            Err(_) => field.replace(['D', 'd'], "e").parse().ok(),
        };
        match self {
            Self::Counts => value
                .filter(|count| (0.0..=f64::from(u32::MAX)).contains(count))
                .ok_or_else(|| line.unexpected(field, "a count from 0 to 4294967295")),
            _ => value.ok_or_else(|| line.unexpected(field, "a number")),
        }
    }
}

/// All the numbers on `lines`, however many each has.
pub(crate) fn numbers<'a>(
    lines: impl Iterator<Item = Line<'a>>,
    values: Values,
) -> Result<Vec<f64>> {
    let mut numbers = Vec::new();
    for line in lines {
        for field in fields(line) {
            memory::grow(&mut numbers, 1)?;
            numbers.push(values.parse(line, field)?);
        }
    }
    Ok(numbers)
}

/// The array of the `shape` that `header` declares, whose entries are `numbers`, first index fastest.
pub(super) fn dense(header: Line<'_>, shape: &[usize], numbers: Vec<f64>) -> Result<Loaded> {
    header.check_count(count_entries(shape)?, numbers.len(), "entries")?;
    let x: Tensor = crate::binary::from_column_major(shape, &numbers)?;
    Ok(Loaded::new(Content::Dense(x), Precision::Double))
}

/// Entries with their indices as the file writes them.
pub(crate) struct Entries {
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    pub lines: Vec<u32>,
    /// Whether the indices count from 0, as they do if one of them is 0.
    pub from_zero: bool,
}

impl Entries {
    /// Reads one entry a line, whose indices lie from `lowest` to `sizes`.
    pub(crate) fn read<'a>(
        lines: impl Iterator<Item = Line<'a>>,
        lowest: u32,
        sizes: &[usize],
        kind: Values,
    ) -> Result<Self> {
        let order = sizes.len();
        if order > MAX_ORDER {
            return Err(polyad_tensor_core::Error::OrderTooLarge { order }.into());
        }
        let mut indices = Vec::new();
        let mut values = Vec::new();
        let mut numbers = Vec::new();
        let mut found = Vec::new();
        for line in lines {
            found.clear();
            found.extend(fields(line));
            if kind == Values::Ones {
                found.push("1");
            }
            if found.len() != order + 1 {
                let value = if kind == Values::Ones {
                    ""
                } else {
                    " and a value"
                };
                return Err(line.unexpected(line.text, &format!("{order} indices{value}")));
            }
            memory::grow(&mut indices, order)?;
            memory::grow(&mut values, 1)?;
            for (field, &size) in found.iter().zip(sizes) {
                let index = whole(field).filter(|&index| index >= lowest && index as usize <= size);
                let expected = || format!("an index from 1 to {size}");
                indices.push(index.ok_or_else(|| line.unexpected(field, &expected()))?);
            }
            values.push(kind.parse(line, found[order])?);
            numbers.push(line.number as u32);
        }
        Ok(Self {
            from_zero: indices.contains(&0),
            indices,
            values,
            lines: numbers,
        })
    }

    /// The index of the first slice: 1, unless the file uses 0.
    pub(super) fn first_index(&self) -> u32 {
        u32::from(!self.from_zero)
    }

    pub(crate) fn into_sparse(mut self, shape: Vec<usize>) -> Result<Sparse> {
        let first = self.first_index();
        self.indices.iter_mut().for_each(|index| *index -= first);
        let mut sparse = Sparse::new(shape, self.indices, self.values)?;
        sparse.number_lines(&self.lines);
        sparse.from_zero = self.from_zero;
        Ok(sparse)
    }

    pub(super) fn into_loaded(self, shape: Vec<usize>) -> Result<Loaded> {
        let has_zero = self.indices.contains(&0);
        let sparse = self.into_sparse(shape)?;
        let mut loaded = Loaded::new(Content::Sparse(sparse), Precision::Double);
        if has_zero {
            loaded
                .notes
                .push("an index is 0, so all are taken to count from 0".into());
        }
        Ok(loaded)
    }
}
