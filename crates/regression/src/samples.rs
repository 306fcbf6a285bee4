//! Checks on the caller's arrays, and their rows as the solvers want them.

use std::ops::Range;

use polyad_tensor_core::parallel::{for_rows, grain, reduce, steps, vectorize};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Real, Tensor, TensorRef, vector};
use rayon::prelude::*;

use crate::{Error, Result};

/// The entries that a batch of converted inputs or predictions may hold.
const BATCH_ENTRIES: usize = 1 << 21;
/// Products of two such numbers, summed over the samples, are still within `f64`.
const EXTREME: f64 = 1e135;

/// The rows in a batch, if each has `width` entries.
pub(crate) fn batch_rows(width: usize) -> usize {
    (BATCH_ENTRIES / width.max(1)).max(1)
}

/// The number of samples in `array`.
pub(crate) fn count<T: Real>(what: &'static str, array: TensorRef<'_, T>) -> Result<usize> {
    array
        .shape()
        .first()
        .copied()
        .ok_or(Error::NoSampleMode { what })
}

/// The number of samples, which inputs and responses must agree on.
pub(crate) fn paired_count<T: Real>(x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<usize> {
    match (count("inputs", x)?, count("responses", y)?) {
        (inputs, found) if inputs != found => Err(Error::SampleCount {
            what: "responses",
            inputs,
            found,
        }),
        (inputs, _) => Ok(inputs),
    }
}

/// Checks that the samples of `array` have the shape `expected`. Flat rows stand for any shape of
/// their length, as a table has no other.
pub(crate) fn check_shape<T: Real>(
    what: &'static str,
    array: TensorRef<'_, T>,
    expected: &[usize],
) -> Result<()> {
    count(what, array)?;
    let found = &array.shape()[1..];
    let same_length = found.iter().product::<usize>() == expected.iter().product();
    if found == expected || (same_length && found.len().min(expected.len()) <= 1) {
        return Ok(());
    }
    check_same_shape(what, expected, found)
}

pub(crate) fn check_same_shape(
    what: &'static str,
    expected: &[usize],
    found: &[usize],
) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::SampleShape {
            what,
            expected: expected.to_vec(),
            found: found.to_vec(),
        })
    }
}

pub(crate) fn check_weights(weights: &[f64], count: usize) -> Result<()> {
    if weights.len() != count {
        return Err(Error::SampleCount {
            what: "weights",
            inputs: count,
            found: weights.len(),
        });
    }
    match weights
        .iter()
        .position(|&weight| weight != 0.0 && !(1e-30..=1e30).contains(&weight))
    {
        Some(index) => Err(Error::InvalidWeight {
            index,
            value: weights[index],
        }),
        None => Ok(()),
    }
}

pub(crate) fn check_finite<T: Real>(what: &'static str, array: TensorRef<'_, T>) -> Result<()> {
    array.check_finite().map_err(|error| match error {
        tensor_core::Error::NonFinite { index, value } => Error::NonFinite { what, index, value },
        error => error.into(),
    })
}

/// Checks that `array` is finite and can be squared, and returns its norm.
pub(crate) fn check_magnitude<T: Real>(what: &'static str, array: TensorRef<'_, T>) -> Result<f64> {
    let size = array.norm();
    if size == 0.0 || (1.0 / EXTREME..EXTREME).contains(&size) {
        return Ok(size);
    }
    check_finite(what, array)?;
    Err(Error::ExtremeScale { what, size })
}

/// The samples `range` of `array`, flattened, in `f64`.
pub(crate) fn rows<T: Real>(array: TensorRef<'_, T>, range: Range<usize>) -> Result<Matrix> {
    Ok(array
        .slice(0, range)?
        .to_tensor()?
        .into_matrix()
        .into_cast())
}

/// The square root of each of `values`.
pub(crate) fn roots(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.sqrt()).collect()
}

/// Visits each row with its number, on all threads.
pub(crate) fn for_each_row(rows: &mut Matrix, visit: impl Fn(usize, &mut [f64]) + Sync) {
    let width = rows.cols();
    for_rows(rows.as_mut_slice(), width, grain(width), |range, rows| {
        for (index, row) in range.zip(rows.chunks_exact_mut(width)) {
            visit(index, row);
        }
    });
}

/// Subtracts `center` from every row.
pub(crate) fn subtract(rows: &mut Matrix, center: &[f64]) {
    for_each_row(rows, |_, row| vector::add_scaled(row, -1.0, center));
}

/// Multiplies each row by its scale. Those of unweighted samples cost nothing.
pub(crate) fn scale_rows(rows: &mut Matrix, scales: &[f64]) {
    if scales.iter().any(|&scale| scale != 1.0) {
        for_each_row(rows, |i, row| vector::scale(row, scales[i]));
    }
}

/// Multiplies entry `(i, j)` by `scales[i]` and `scales[j]`.
pub(crate) fn scale_both_sides(matrix: &mut Matrix, scales: &[f64]) {
    if scales.iter().any(|&scale| scale != 1.0) {
        for_each_row(matrix, |i, row| {
            for (entry, scale) in row.iter_mut().zip(scales) {
                *entry = *entry * scales[i] * scale;
            }
        });
    }
}

/// The samples of `y` in `f64`, less their `mean` if there is an `intercept`, times their `scales`.
pub(crate) fn deviations<T: Real>(
    y: TensorRef<'_, T>,
    mean: &Tensor,
    intercept: bool,
    scales: &[f64],
) -> Result<Matrix> {
    let mut y = rows(y, 0..scales.len())?;
    if intercept {
        subtract(&mut y, mean.as_slice());
    }
    scale_rows(&mut y, scales);
    Ok(y)
}

/// Centres the rows and returns their mean. Going by way of the first row makes a constant column
/// exactly zero, and keeps the digits of columns with a large offset.
pub(crate) fn center(rows: &mut Matrix, weights: &[f64]) -> Result<Vec<f64>> {
    let (mut mean, rest) = mean_in_two_parts(rows, weights);
    for_each_row(rows, |_, row| {
        for ((value, origin), rest) in row.iter_mut().zip(&mean).zip(&rest) {
            *value = (*value - origin) - rest;
        }
    });
    vector::add_scaled(&mut mean, 1.0, &rest);
    Ok(mean)
}

/// The first row of any weight, and the weighted mean of the rows' differences from it.
pub(crate) fn mean_in_two_parts(rows: &Matrix, weights: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let first = weights.iter().position(|&weight| weight > 0.0);
    let origin = rows.row(first.unwrap_or(0));
    let part = |range: Range<usize>| {
        let mut sums = vec![0.0; origin.len()];
        vectorize(
            #[inline(always)]
            || {
                for i in range {
                    let weight = weights[i];
                    for ((sum, value), origin) in sums.iter_mut().zip(rows.row(i)).zip(origin) {
                        *sum += weight * (value - origin);
                    }
                }
            },
        );
        sums
    };
    let mut rest = reduce(rows.rows(), grain(rows.cols()), part, |mut sums, more| {
        vector::add_scaled(&mut sums, 1.0, &more);
        sums
    });
    vector::scale(&mut rest, weights.iter().sum::<f64>().recip());
    (origin.to_vec(), rest)
}

/// Zeroes the variances that are only the rounding of their means.
pub(crate) fn drop_rounding(variances: &mut [f64], means: &[f64], epsilon: f64) {
    variances
        .iter_mut()
        .zip(means)
        .filter(|(variance, mean)| variance.sqrt() <= epsilon * mean.abs())
        .for_each(|(variance, _)| *variance = 0.0);
}

/// What brings each input to unit variance. A constant one is left as it is.
pub(crate) fn unit_scales(variances: &[f64]) -> Vec<f64> {
    variances
        .iter()
        .map(|&variance| {
            if variance > 0.0 {
                variance.sqrt().recip()
            } else {
                1.0
            }
        })
        .collect()
}

/// Multiplies slice `i` of mode 0 by `scales[i]`.
pub(crate) fn scale_slices(tensor: &mut Tensor, scales: &[f64]) {
    let width = tensor.len() / scales.len();
    for_rows(
        tensor.as_mut_slice(),
        width,
        grain(width),
        |range, slices| {
            for (slice, &scale) in slices.chunks_exact_mut(width).zip(&scales[range]) {
                vector::scale(slice, scale);
            }
        },
    );
}

/// `cross ×₀ mapᵀ` in the memory of `cross`, the largest array of a fit. `map` is not wide.
pub(crate) fn transform_slices(cross: Tensor, map: &Matrix) -> Result<Tensor> {
    const BAND: usize = 128;
    let shape = [&[map.cols()], &cross.shape()[1..]].concat();
    let mut rows = cross.into_matrix();
    let width = rows.cols();
    let left = map.t().to_matrix();
    let mut bands = Vec::from_iter(steps(0..width, BAND).map(|_| Vec::new()));
    for row in rows.iter_rows_mut() {
        row.chunks_mut(BAND)
            .zip(&mut bands)
            .for_each(|(piece, band)| band.push(piece));
    }
    bands
        .into_par_iter()
        .try_for_each(|mut band: Vec<&mut [f64]>| {
            let old = Vec::from_iter(band.iter().map(|piece| &**piece)).concat();
            let new = left
                .view()
                .matmul(MatrixRef::new(band.len(), band[0].len(), &old)?)?;
            band.iter_mut()
                .zip(new.iter_rows())
                .for_each(|(piece, new)| piece.copy_from_slice(new));
            Ok::<_, Error>(())
        })?;
    let mut entries = rows.into_vec();
    entries.truncate(map.cols() * width);
    Ok(Tensor::from_vec(&shape, entries)?)
}
