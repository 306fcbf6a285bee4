//! The simplest model of what the season leaves: each entry returns to its level at a rate of its
//! own. It gives gaps their first values.

use polyad_tensor_core::{Real, Tensor};
use serde::{Deserialize, Serialize};

/// One number of each kind for each entry of a step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Persistence {
    pub levels: Vec<f64>,
    /// The standard deviations about the levels.
    pub spreads: Vec<f64>,
    /// The correlations between neighbouring steps.
    pub carries: Vec<f64>,
}

impl Persistence {
    /// From `anomalies`, in which NaN is a gap.
    pub(super) fn of<T: Real>(anomalies: &Tensor<T>) -> Self {
        let width = anomalies.len() / anomalies.shape()[0];
        let rows = || anomalies.as_slice().chunks_exact(width);
        let mut counts = vec![0.0; width];
        let mut levels = vec![0.0; width];
        for row in rows() {
            for (entry, value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                counts[entry] += 1.0;
                levels[entry] += value.to_f64();
            }
        }
        levels
            .iter_mut()
            .zip(&counts)
            .for_each(|(level, count)| *level /= f64::max(*count, 1.0));

        let mut squares = vec![0.0; width];
        let mut paired_products = vec![0.0; width];
        let mut paired_squares = vec![0.0; width];
        let mut before = vec![f64::NAN; width];
        for row in rows() {
            for (entry, value) in row.iter().enumerate() {
                let now = value.to_f64() - levels[entry];
                let last = std::mem::replace(&mut before[entry], now);
                if !now.is_nan() {
                    squares[entry] += now * now;
                }
                if !(now + last).is_nan() {
                    paired_products[entry] += now * last;
                    paired_squares[entry] += (now * now + last * last) / 2.0;
                }
            }
        }
        let ratio = |(top, &bottom): (&f64, &f64)| if bottom > 0.0 { top / bottom } else { 0.0 };
        Self {
            spreads: squares
                .iter()
                .zip(&counts)
                .map(ratio)
                .map(f64::sqrt)
                .collect(),
            carries: paired_products
                .iter()
                .zip(&paired_squares)
                .map(ratio)
                .collect(),
            levels,
        }
    }

    /// Entries that do not depend on their past, and whose spread is not known.
    pub(super) fn at_levels(levels: &[f64]) -> Self {
        Self {
            levels: levels.to_vec(),
            spreads: vec![0.0; levels.len()],
            carries: vec![0.0; levels.len()],
        }
    }

    /// Fills each gap of the `steps` from the step before it, and so from the past alone.
    pub(super) fn fill<T: Real>(&self, steps: &mut [T]) {
        let width = self.levels.len();
        for position in 0..steps.len() {
            if steps[position].is_nan() {
                let level = self.levels[position % width];
                let last = position
                    .checked_sub(width)
                    .map_or(level, |last| steps[last].to_f64());
                steps[position] =
                    T::from_f64(level + self.carries[position % width] * (last - level));
            }
        }
    }

    pub(super) fn is_valid(&self, width: usize) -> bool {
        let is_valid = |numbers: &Vec<f64>| {
            numbers.len() == width && numbers.iter().all(|number| number.is_finite())
        };
        [&self.levels, &self.spreads, &self.carries]
            .into_iter()
            .all(is_valid)
    }
}
