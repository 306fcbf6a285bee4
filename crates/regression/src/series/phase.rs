//! Finding where in the season a series without dates begins.

use std::collections::HashSet;

use polyad_tensor_core::{Real, Tensor, TensorRef};

use super::persistence::Persistence;
use super::{Forecaster, check_readings};
use crate::{Error, Result};

/// A series repeats the training series if they share at least this many different steps.
const TELLING_STEPS: usize = 3;
/// The latest steps that are compared with the season, unless two periods are more.
const COMPARED_STEPS: usize = 200;

/// A hash of each step, which does not depend on its precision.
pub(super) fn fingerprints<T: Real>(series: &Tensor<T>) -> Vec<u64> {
    let mix = |hash: u64, value: &T| {
        let bits = if value.is_nan() {
            u32::MAX
        } else {
            (value.to_f64() as f32 + 0.0).to_bits()
        };
        (hash.rotate_left(23) ^ u64::from(bits)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let steps = series
        .as_slice()
        .chunks_exact(series.len() / series.shape()[0]);
    steps.map(|step| step.iter().fold(1, mix)).collect()
}

impl Forecaster {
    /// Infers the `start` to pass to [`predict`](Self::predict), for a series whose place in time
    /// is not known.
    ///
    /// The result is 0 unless the fit found the period by itself. In that case the series is
    /// aligned by the steps that it shares with the training series, or else by its likeness to the
    /// season, if that rules out every other phase.
    ///
    /// # Errors
    /// [`Error::UnknownPhase`] if neither alignment settles the phase; steps of another shape than
    /// in training.
    pub fn find_start<T: Real>(&self, series: TensorRef<'_, T>) -> Result<usize> {
        let (Some(known), Some(season)) = (&self.fingerprints, &self.season) else {
            return Ok(0);
        };
        let series = self.in_training_shape(series)?;
        check_readings(&series)?;
        let period = season.shape()[0];
        by_shared_steps(&fingerprints(&series), known, period)
            .or_else(|| by_likeness(&series, season, &self.persistence))
            .ok_or(Error::UnknownPhase { period })
    }
}

/// The phase at which `steps` begin, if they overlap the `known` ones at only one.
fn by_shared_steps(steps: &[u64], known: &[u64], period: usize) -> Option<usize> {
    let overlaps = |own: &[u64], known: &[u64]| {
        let shared = &own[..own.len().min(known.len())];
        known.starts_with(shared) && HashSet::<&u64>::from_iter(shared).len() >= TELLING_STEPS
    };
    let later = (0..known.len()).filter(|&start| overlaps(steps, &known[start..]));
    let earlier = (1..steps.len()).filter(|&skipped| overlaps(&steps[skipped..], known));
    let mut phases = later
        .chain(earlier.map(|skipped| period - skipped % period))
        .map(|start| start % period);
    // A few steps tell too, if they end the training series and occur nowhere else in it.
    let is_end = known.ends_with(steps)
        && known
            .windows(steps.len())
            .filter(|&run| run == steps)
            .count()
            == 1;
    let first = phases
        .next()
        .or(is_end.then(|| (known.len() - steps.len()) % period))?;
    phases.all(|phase| phase == first).then_some(first)
}

/// The phase at which the season fits `series` best, if it fits significantly worse at all others.
fn by_likeness<T: Real>(
    series: &Tensor<T>,
    season: &Tensor,
    persistence: &Persistence,
) -> Option<usize> {
    let period = season.shape()[0];
    let width = persistence.levels.len();
    let count = series.shape()[0];
    let first = count.saturating_sub(COMPARED_STEPS.max(2 * period));
    let size = season.view().norm() / (season.len() as f64).sqrt();
    // What each step has that the one before did not foretell, in units of its usual size, and less
    // the mean of its entry, whose level may have moved.
    let innovations = |start: usize| {
        let anomaly = |step: usize, entry: usize| {
            series.as_slice()[step * width + entry].to_f64()
                - season.as_slice()[(start + step) % period * width + entry]
        };
        let mut innovations = Vec::with_capacity((count - first) * width);
        for entry in 0..width {
            let carry = persistence.carries[entry];
            let usual = persistence.spreads[entry] * (1.0 - carry * carry).max(1e-4).sqrt();
            let unit = usual.max(1e-9 * size).max(f64::MIN_POSITIVE);
            let own = (first + 1..count)
                .map(|step| (anomaly(step, entry) - carry * anomaly(step - 1, entry)) / unit);
            let seen = own.clone().filter(|innovation| !innovation.is_nan());
            let mean = seen.clone().sum::<f64>() / seen.count() as f64;
            innovations.extend(own.map(|innovation| {
                if innovation.is_nan() {
                    0.0
                } else {
                    innovation - mean
                }
            }));
        }
        innovations
    };
    let misfits = Vec::from_iter((0..period).map(|start| {
        innovations(start)
            .iter()
            .map(|value| value * value)
            .sum::<f64>()
    }));
    let best = (0..period).min_by(|&a, &b| misfits[a].total_cmp(&misfits[b]))?;
    let residuals = innovations(best);
    let steps = count - first - 1;
    let is_ruled_out = |other: usize| {
        // The variance of the difference in misfit is taken from the training noise, or from the
        // steps themselves if that is more, as when the entries move together.
        let mut distance = 0.0;
        let mut by_step = vec![0.0; steps];
        for (position, (other, residual)) in innovations(other).iter().zip(&residuals).enumerate() {
            distance += (other - residual).powi(2);
            by_step[position % steps] += (other - residual) * residual;
        }
        let deviation = 2.0
            * distance
                .max(by_step.iter().map(|sum| sum * sum).sum())
                .sqrt();
        misfits[other] - misfits[best] > (3.0 + 6.0 / steps as f64) * deviation
    };
    (steps > 1 && (0..period).filter(|&other| other != best).all(is_ruled_out)).then_some(best)
}
