//! Samples as rows, and their traversal in panels, which keeps memory from growing with their
//! number.

use std::ops::Range;

use polyad_tensor_core::parallel::{for_rows, grain, reduce, steps};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Precision, memory, vector};
use rayon::prelude::*;

use crate::{Error, Result};

/// The rows that are worked on at once.
pub(crate) const PANEL: usize = 256;

/// The rows of a panel that stays in the cache, for work that is linear in its `columns`.
pub(crate) fn cached_rows(columns: usize) -> usize {
    ((1 << 16) / columns.max(1)).clamp(16, PANEL)
}

/// Checks that there are samples, and that they are finite.
pub(crate) fn check(x: MatrixRef<'_>) -> Result<()> {
    if x.rows() == 0 || x.cols() == 0 {
        return Err(Error::NoSamples);
    }
    Ok(x.as_tensor()?.check_finite()?)
}

/// Checks a `part` of `x` as it comes into the cache, which saves a pass. An error gives a place in
/// `x`.
pub(crate) fn check_part(part: MatrixRef<'_>, x: MatrixRef<'_>) -> Result<()> {
    check(part).or_else(|_| check(x))
}

/// Checks all of `x`, and that the samples have `expected` columns.
pub(crate) fn check_width(x: MatrixRef<'_>, expected: usize) -> Result<()> {
    check(x)?;
    check_columns("samples", expected, x.cols())
}

pub(crate) fn check_columns(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::DimensionMismatch {
            what,
            expected,
            found,
        })
    }
}

pub(crate) fn check_count(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::CountMismatch {
            what,
            expected,
            found,
        })
    }
}

/// Checks that a result of finite data has not overflowed.
pub(crate) fn check_range(values: &[f64]) -> tensor_core::Result<()> {
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err(tensor_core::Error::Overflow {
            precision: Precision::Double,
        })
    }
}

/// Adds every panel of `count` rows to sums of these `shapes`, on all threads.
pub(crate) fn sum<const N: usize, E: From<tensor_core::Error> + Send>(
    count: usize,
    shapes: [[usize; 2]; N],
    add: impl Fn(Range<usize>, &mut [Matrix; N]) -> Result<(), E> + Sync,
) -> Result<[Matrix; N], E> {
    let part = |range: Range<usize>| {
        let mut sums = zeros(shapes)?;
        steps(range, PANEL).try_for_each(|panel| add(panel, &mut sums))?;
        Ok(sums)
    };
    reduce(count, 2 * PANEL, part, |first: Result<_, E>, second| {
        Ok(added(first?, &second?))
    })
}

pub(crate) fn zeros<const N: usize>(shapes: [[usize; 2]; N]) -> tensor_core::Result<[Matrix; N]> {
    let zeros = shapes
        .iter()
        .map(|&[rows, cols]| Matrix::zeros(rows, cols))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(zeros.try_into().expect("there is a matrix for each shape"))
}

pub(crate) fn added<const N: usize>(mut sums: [Matrix; N], more: &[Matrix; N]) -> [Matrix; N] {
    sums.iter_mut()
        .zip(more)
        .for_each(|(sum, more)| sum.add_scaled(1.0, more));
    sums
}

/// The rows, of `width` entries, that `map` gives for each panel of `count` rows.
pub(crate) fn map(
    count: usize,
    width: usize,
    map: impl Fn(Range<usize>) -> Result<Matrix> + Sync,
) -> Result<Matrix> {
    let mut result = Matrix::zeros(count, width)?;
    result
        .as_mut_slice()
        .par_chunks_mut(PANEL * width.max(1))
        .enumerate()
        .try_for_each(|(index, out)| {
            out.copy_from_slice(map(index * PANEL..count.min((index + 1) * PANEL))?.as_slice());
            Ok::<_, Error>(check_range(out)?)
        })?;
    Ok(result)
}

/// A copy of `x` with `shift` taken from each row.
pub(crate) fn shifted(x: MatrixRef<'_>, shift: &[f64]) -> tensor_core::Result<Matrix> {
    let mut rows = Matrix::zeros(x.rows(), x.cols())?;
    for_rows(
        rows.as_mut_slice(),
        x.cols(),
        grain(x.cols()),
        |range, out| {
            let tensor = x.row_range(range).as_tensor();
            tensor.expect("a piece has entries").copy_to(out);
            for row in out.chunks_exact_mut(x.cols()) {
                vector::add_scaled(row, -1.0, shift);
            }
        },
    );
    Ok(rows)
}

pub(crate) fn add_to_rows(rows: &mut Matrix, scale: f64, offset: &[f64]) {
    rows.iter_rows_mut()
        .for_each(|row| vector::add_scaled(row, scale, offset));
}

pub(crate) fn column_sums(rows: &Matrix) -> Vec<f64> {
    let mut sums = vec![0.0; rows.cols()];
    rows.iter_rows()
        .for_each(|row| vector::add_scaled(&mut sums, 1.0, row));
    sums
}

/// `f` of each entry.
pub(crate) fn mapped(mut matrix: Matrix, f: impl Fn(f64) -> f64) -> Matrix {
    matrix
        .as_mut_slice()
        .iter_mut()
        .for_each(|entry| *entry = f(*entry));
    matrix
}

/// The columns of `parts`, which have equally many rows, side by side.
pub(crate) fn beside(parts: &[&Matrix]) -> tensor_core::Result<Matrix> {
    let rows = parts[0].rows();
    let cols = parts.iter().map(|part| part.cols()).sum();
    let pieces = (0..rows).flat_map(|row| parts.iter().map(move |part| part.row(row)));
    stacked(rows, cols, pieces)
}

/// `z` after a first column of ones.
pub(crate) fn with_ones(z: &Matrix) -> tensor_core::Result<Matrix> {
    beside(&[&Matrix::from_fn(z.rows(), 1, |_, _| 1.0)?, z])
}

/// At most `most` row numbers of `count`, evenly spread.
pub(crate) fn spread(count: usize, most: usize) -> Vec<usize> {
    let taken = count.min(most);
    Vec::from_iter((0..taken).map(|i| (i as u128 * count as u128 / taken as u128) as usize))
}

pub(crate) fn take(x: MatrixRef<'_>, rows: &[usize]) -> tensor_core::Result<Matrix> {
    Matrix::from_fn(rows.len(), x.cols(), |i, j| x[[rows[i], j]])
}

/// The same for a matrix, whose rows can be copied whole.
pub(crate) fn take_rows(x: &Matrix, rows: &[usize]) -> tensor_core::Result<Matrix> {
    stacked(rows.len(), x.cols(), rows.iter().map(|&row| x.row(row)))
}

/// The matrix of this shape whose entries are those of `parts`, one after another.
pub(crate) fn stacked(
    rows: usize,
    cols: usize,
    parts: impl IntoIterator<Item = impl AsRef<[f64]>>,
) -> tensor_core::Result<Matrix> {
    // Unlike a reserved buffer, a zeroed one gets huge pages.
    let mut entries = memory::zeros(&[rows, cols])?;
    entries.clear();
    for part in parts {
        entries.extend_from_slice(part.as_ref());
    }
    Matrix::from_vec(rows, cols, entries)
}

/// The place of the first largest value.
pub(crate) fn arg_max(values: &[f64]) -> usize {
    (0..values.len())
        .rev()
        .max_by(|&a, &b| values[a].total_cmp(&values[b]))
        .unwrap_or(0)
}

/// The places of `values`, from the largest to the smallest.
pub(crate) fn falling(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// `values` over their sum.
pub(crate) fn normalized(mut values: Vec<f64>) -> Vec<f64> {
    let total: f64 = values.iter().sum();
    vector::scale(&mut values, total.recip());
    values
}

/// The entries of `parts`, one after another.
pub(crate) fn flatten<const N: usize>(parts: [Matrix; N]) -> Vec<f64> {
    parts.map(Matrix::into_vec).concat()
}
