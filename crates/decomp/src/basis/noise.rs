//! The level of white noise in a tensor, and the singular values that it can produce.

use polyad_tensor_core::{Real, TensorRef};

use super::{Keep, spectrum};
use crate::Result;

/// A cut with a longer short side than this costs more than its estimate is worth.
const LARGEST_CUT: usize = 512;

/// The variance of an entry's noise, from the median singular value of an unfolding.
///
/// Signal can only raise a median, and a short mode may be all signal, so this is the least
/// estimate among the modes and the most even affordable cut.
pub(crate) fn variance<T: Real>(x: TensorRef<'_, T>, norm: f64) -> Result<f64> {
    let short = |rows: usize| rows.min(x.len() / rows);
    let cuts = (2..x.order() - 1)
        .filter_map(|split| x.as_matrix(split).ok())
        .filter(|matrix| short(matrix.rows()) <= LARGEST_CUT);
    let cut = cuts
        .max_by_key(|matrix| short(matrix.rows()))
        .map(|matrix| matrix.as_tensor())
        .transpose()?;
    let mut least = f64::INFINITY;
    for (x, mode) in (0..x.order())
        .map(|mode| (x, mode))
        .chain(cut.map(|matrix| (matrix, 0)))
    {
        let (unfolding, mut buffer) = (x.unfolding(mode)?, Vec::new());
        let keep = Keep::Rank(short(unfolding.rows()) / 2 + 1);
        let squares = if unfolding.rows() <= unfolding.cols() {
            spectrum(x, mode, keep, norm)?.0.values
        } else {
            spectrum(
                unfolding
                    .panel(0..unfolding.cols(), &mut buffer)
                    .as_tensor()?,
                1,
                keep,
                norm,
            )?
            .0
            .values
        };
        let (short, long) = (
            short(unfolding.rows()),
            unfolding.rows().max(unfolding.cols()) as f64,
        );
        // The median of the Marchenko-Pastur law is close to `1 − aspect/3`.
        least = least.min(squares[short / 2] / (long - short as f64 / 3.0));
    }
    Ok(least)
}

/// The squared singular value below which a component of a matrix of `entries` entries and `short`
/// rows or columns does more harm than good (Gavish and Donoho, 2014).
pub(super) fn threshold(variance: f64, short: usize, entries: usize) -> f64 {
    let long = (entries / short) as f64;
    let aspect = short as f64 / long;
    let factor = 2.0 * (aspect + 1.0)
        + 8.0 * aspect / (aspect + 1.0 + (aspect * aspect + 14.0 * aspect + 1.0).sqrt());
    factor * long * variance
}
