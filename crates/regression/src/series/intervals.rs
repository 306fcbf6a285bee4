//! How sure a forecast is, from the errors on held-out windows.
//!
//! Each response and step ahead has a scale of its own, and each phase of the season a multiplier.
//! The errors divided by both are pooled, and one quantile of their sizes serves all.

use std::ops::Range;

use polyad_tensor_core::{Real, Tensor};
use serde::{Deserialize, Serialize};

use super::blocks::Frame;
use super::persistence::Persistence;
use super::tied::coprime_from;

/// The sizes are kept at this many quantiles at most, and taken from at most this many errors.
const QUANTILES: usize = 2000;
const MOST_ERRORS: usize = 200_000;
/// A phase's multiplier is shrunk as if it had been 1 in this many more cycles.
const PRIOR_CYCLES: f64 = 3.0;

/// A response that erred in one block alone is measured there by this share of its whole scale.
const LEAST_SHARE: f64 = 0.05;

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
    /// From the `residuals` of the windows of `frame`, in which NaN is a gap. A response that has only
    /// gaps gets the `spreads` of its entry.
    ///
    /// Later errors will be measured by scales that have not seen them. So are those of each block.
    /// The sizes are then raised to the level of the first and the last block, if that is higher: in
    /// a series that drifts, only those two were extrapolated, as a forecast is.
    pub(super) fn of<T: Real>(
        residuals: &Tensor<T>,
        frame: Frame,
        period: usize,
        spreads: &[f64],
    ) -> Self {
        let errors = Errors {
            residuals: residuals.as_slice(),
            responses: frame.horizon * spreads.len(),
            frame,
            period,
            spreads,
        };
        let (scales, multipliers) = errors.scales_without(0..0);
        let sizes_of = |block: Range<usize>| {
            let (other_scales, other_multipliers) = errors.scales_without(block.clone());
            let is_counted =
                |error: &Sampled| block.contains(&error.window) && scales[error.response] > 0.0;
            Vec::from_iter(errors.sample().filter(is_counted).map(|error| {
                let scale = other_scales[error.response].max(LEAST_SHARE * scales[error.response]);
                error.size / scale / other_multipliers[error.phase]
            }))
        };
        let blocks = Vec::from_iter(frame.blocks().into_iter().map(sizes_of));
        let outer = [&blocks[0][..], &blocks[blocks.len() - 1]].concat();
        let mut sizes = blocks.concat();
        let mean = |sizes: &[f64]| sizes.iter().sum::<f64>() / sizes.len() as f64;
        // Without errors the ratio is NaN, which `max` passes over.
        let drift = (mean(&outer) / mean(&sizes)).max(1.0);
        sizes.iter_mut().for_each(|size| *size *= drift);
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

/// The held-out errors of all windows.
struct Errors<'a, T> {
    residuals: &'a [T],
    responses: usize,
    frame: Frame,
    period: usize,
    spreads: &'a [f64],
}

struct Sampled {
    window: usize,
    response: usize,
    /// That of the step that was forecast.
    phase: usize,
    size: f64,
}

impl<T: Real> Errors<'_, T> {
    /// Those of the observed responses, thinned evenly if they are very many.
    fn sample(&self) -> impl Iterator<Item = Sampled> {
        let stride = coprime_from(self.residuals.len() / MOST_ERRORS, self.responses);
        let errors = (0..self.residuals.len()).step_by(stride).map(|position| {
            let window = position / self.responses;
            let response = position % self.responses;
            Sampled {
                window,
                response,
                phase: (self.frame.lags + window + response / self.spreads.len()) % self.period,
                size: self.residuals[position].to_f64().abs(),
            }
        });
        errors.filter(|error| !error.size.is_nan())
    }

    /// The scales and the multipliers of the windows outside `skipped`.
    fn scales_without(&self, skipped: Range<usize>) -> (Vec<f64>, Vec<f64>) {
        let mut squares = vec![MeanSquare::default(); self.responses];
        let windows = self.residuals.chunks_exact(self.responses).enumerate();
        for (_, errors) in windows.filter(|(window, _)| !skipped.contains(window)) {
            let observed = squares
                .iter_mut()
                .zip(errors)
                .filter(|(_, error)| !error.is_nan());
            observed.for_each(|(squares, error)| squares.add(error.to_f64()));
        }
        let pairs = squares.iter().zip(self.spreads.iter().cycle());
        let scales =
            Vec::from_iter(pairs.map(|(squares, &spread)| squares.get().map_or(spread, f64::sqrt)));

        let mut squares = vec![MeanSquare::default(); self.period];
        for error in self
            .sample()
            .filter(|error| !skipped.contains(&error.window) && scales[error.response] > 0.0)
        {
            squares[error.phase].add(error.size / scales[error.response]);
        }
        let cycles = (self.frame.windows() - skipped.len()) as f64 / self.period as f64;
        let multiplier = |squares: &MeanSquare| {
            ((cycles * squares.get().unwrap_or(1.0) + PRIOR_CYCLES) / (cycles + PRIOR_CYCLES))
                .sqrt()
        };
        (scales, squares.iter().map(multiplier).collect())
    }
}

#[derive(Clone, Copy, Default)]
struct MeanSquare {
    sum: f64,
    count: f64,
}

impl MeanSquare {
    fn add(&mut self, value: f64) {
        self.sum += value * value;
        self.count += 1.0;
    }

    fn get(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}
