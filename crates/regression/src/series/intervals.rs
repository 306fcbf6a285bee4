//! How sure a forecast is, from the errors on held-out windows.
//!
//! Each response and step ahead has a scale of its own, and each phase of the season a multiplier.
//! The errors divided by both are pooled, and one quantile of their sizes serves all.

use polyad_tensor_core::{Real, Tensor};
use serde::{Deserialize, Serialize};

use super::persistence::Persistence;
use super::tied::coprime_from;

/// The sizes are kept at this many quantiles at most, and taken from at most this many errors.
const QUANTILES: usize = 2000;
const MOST_ERRORS: usize = 200_000;
/// A phase's multiplier is shrunk as if it had been 1 in this many more cycles.
const PRIOR_CYCLES: f64 = 3.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Intervals {
    /// The root mean square of the errors, for each step ahead and each entry.
    scales: Vec<f64>,
    /// One for each phase of the step that is forecast.
    multipliers: Vec<f64>,
    /// Rising. A further scaled error is as likely to fall between any two neighbours.
    sizes: Vec<f64>,
}

impl Intervals {
    /// From the `residuals` of the forecasts from each step, beginning with step `origin`. NaN is a
    /// gap, and a response that has only gaps gets the `spreads` of its entry.
    pub(super) fn of<T: Real>(
        residuals: &Tensor<T>,
        origin: usize,
        period: usize,
        spreads: &[f64],
    ) -> Self {
        let width = spreads.len();
        let len = residuals.len() / residuals.shape()[0];
        let mut squares = vec![0.0; len];
        let mut counts = vec![0.0; len];
        for window in residuals.as_slice().chunks_exact(len) {
            for (response, residual) in window
                .iter()
                .enumerate()
                .filter(|(_, residual)| !residual.is_nan())
            {
                squares[response] += residual.to_f64().powi(2);
                counts[response] += 1.0;
            }
        }
        let scale = |response: usize| match counts[response] {
            0.0 => spreads[response % width],
            count => f64::sqrt(squares[response] / count),
        };
        let scales = Vec::from_iter((0..len).map(scale));

        let stride = coprime_from(residuals.len() / MOST_ERRORS, len);
        let scaled = (0..residuals.len()).step_by(stride).map(|position| {
            let phase = (origin + position / len + position % len / width) % period;
            (
                phase,
                (residuals.as_slice()[position].to_f64() / scales[position % len]).abs(),
            )
        });
        let scaled = Vec::from_iter(scaled.filter(|(_, size)| size.is_finite()));
        let mut squares = vec![0.0; period];
        let mut counts = vec![0.0; period];
        for &(phase, size) in &scaled {
            squares[phase] += size * size;
            counts[phase] += 1.0;
        }
        let cycles = residuals.shape()[0] as f64 / period as f64;
        let multiplier = |(squares, &count): (&f64, &f64)| {
            let own = if count > 0.0 { squares / count } else { 1.0 };
            ((cycles * own + PRIOR_CYCLES) / (cycles + PRIOR_CYCLES)).sqrt()
        };
        let multipliers = Vec::from_iter(squares.iter().zip(&counts).map(multiplier));

        let mut sizes = Vec::from_iter(
            scaled
                .iter()
                .map(|&(phase, size)| size / multipliers[phase]),
        );
        sizes.sort_unstable_by(f64::total_cmp);
        if sizes.len() > QUANTILES {
            let quantile = |number: usize| sizes[number * sizes.len() / (QUANTILES + 1)];
            sizes = (1..=QUANTILES).map(quantile).collect();
        }
        Self {
            scales,
            multipliers,
            sizes,
        }
    }

    /// The scaled error that the share `coverage` of all stay within.
    fn quantile(&self, coverage: f64) -> f64 {
        let count = self.sizes.len();
        let place = coverage * (count + 1) as f64;
        let size = |place: usize| place.checked_sub(1).map_or(0.0, |place| self.sizes[place]);
        if place < count as f64 {
            let below = size(place as usize);
            return below + place.fract() * (size(place as usize + 1) - below);
        }
        // Beyond the largest error that was seen, the tail is taken to fall exponentially.
        size(count) * (1.0 - coverage).ln() / -((count + 1).max(2) as f64).ln()
    }

    /// The half-width of the interval of each response, for a forecast whose first step is at `phase`.
    ///
    /// An entry whose last `stale` steps were gaps is less sure, up to its whole spread.
    pub(super) fn half_widths(
        &self,
        coverage: f64,
        phase: usize,
        stale: &[usize],
        persistence: &Persistence,
    ) -> Vec<f64> {
        let quantile = self.quantile(coverage);
        let half_width = |(response, scale): (usize, &f64)| {
            let entry = response % stale.len();
            let mut variance = scale * scale;
            if stale[entry] > 0 {
                let forgotten = 1.0 - persistence.carries[entry].powi(2).powf(stale[entry] as f64);
                variance +=
                    forgotten.max(0.0) * (persistence.spreads[entry].powi(2) - variance).max(0.0);
            }
            let phase = (phase + response / stale.len()) % self.multipliers.len();
            quantile * self.multipliers[phase] * variance.sqrt()
        };
        self.scales.iter().enumerate().map(half_width).collect()
    }

    pub(super) fn is_valid(&self, responses: usize, period: usize) -> bool {
        let mut numbers = self
            .scales
            .iter()
            .chain(&self.multipliers)
            .chain(&self.sizes);
        self.scales.len() == responses
            && self.multipliers.len() == period
            && self.sizes.is_sorted()
            && numbers.all(|number| (0.0..f64::INFINITY).contains(number))
    }
}
