//! The seasonal mean of a series.

use polyad_tensor_core::{Real, Tensor, TensorRef, vector};

use crate::{Result, samples};

/// The mean at each phase over the steps that are `known`. A phase that has none gets the mean of
/// them all.
pub(super) fn mean<T: Real>(
    series: TensorRef<'_, T>,
    period: usize,
    known: impl Fn(usize) -> bool,
) -> Result<Tensor> {
    let steps = series.shape()[0];
    let width = series.len() / steps;
    let mut season = Tensor::zeros(&[&[period], &series.shape()[1..]].concat())?.into_matrix();
    let mut counts = vec![0.0; period];
    for batch in polyad_tensor_core::parallel::steps(0..steps, samples::batch_rows(width)) {
        let rows = samples::rows(series, batch.clone())?;
        for (step, row) in batch.zip(rows.iter_rows()).filter(|&(step, _)| known(step)) {
            vector::add_scaled(season.row_mut(step % period), 1.0, row);
            counts[step % period] += 1.0;
        }
    }
    let total = counts.iter().sum::<f64>().max(1.0);
    let level = season.t().matvec(&vec![total.recip(); period])?;
    for (sums, count) in season.iter_rows_mut().zip(counts) {
        if count > 0.0 {
            sums.iter_mut().for_each(|sum| *sum /= count);
        } else {
            sums.copy_from_slice(&level);
        }
    }
    Ok(season.into_tensor(&[&[period], &series.shape()[1..]].concat())?)
}

/// Adds `sign` times the season to `series`, whose first step is at `phase`.
pub(super) fn shift<T: Real>(
    series: &mut Tensor<T>,
    season: Option<&Tensor>,
    phase: usize,
    sign: f64,
) {
    let Some(season) = season else { return };
    let skipped = phase % season.shape()[0] * (season.len() / season.shape()[0]);
    let means = season.as_slice().iter().cycle().skip(skipped);
    series
        .as_mut_slice()
        .iter_mut()
        .zip(means)
        .for_each(|(value, mean)| *value = T::from_f64(value.to_f64() + sign * mean));
}
