//! The baseline of densities: an independent Gaussian for each column.

use std::f64::consts::TAU;

use polyad_io::Metadata;
use polyad_tensor_core::Matrix;

/// The variance of a constant column, as a share of the mean of all.
const FLOOR: f64 = 1e-6;
/// The keys in a model file's metadata.
const MEANS: &str = "baseline_means";
const VARIANCES: &str = "baseline_variances";

pub(super) struct Spread {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Spread {
    pub(super) fn of(x: &Matrix) -> Self {
        Self::weighted(x, &vec![1.0; x.rows()])
    }

    pub(super) fn weighted(x: &Matrix, weights: &[f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let average = |term: &dyn Fn(usize, f64) -> f64| {
            let mut sums = vec![0.0; x.cols()];
            for (row, weight) in x
                .iter_rows()
                .zip(weights)
                .filter(|(_, weight)| **weight > 0.0)
            {
                sums.iter_mut()
                    .zip(row)
                    .enumerate()
                    .for_each(|(j, (sum, &value))| *sum += weight * term(j, value));
            }
            Vec::from_iter(sums.into_iter().map(|sum| sum / total))
        };
        let shifts = average(&|j, value| value - x[[0, j]]);
        let means = Vec::from_iter(
            shifts
                .iter()
                .zip(x.row(0))
                .map(|(shift, first)| first + shift),
        );
        let mut variances = average(&|j, value| (value - means[j]).powi(2));
        let floor = FLOOR * variances.iter().sum::<f64>() / x.cols() as f64;
        variances
            .iter_mut()
            .filter(|variance| **variance == 0.0)
            .for_each(|variance| *variance = floor);
        Self { means, variances }
    }

    pub(super) fn record(&self, metadata: &mut Metadata) {
        metadata.insert(MEANS.to_owned(), self.means.clone().into());
        metadata.insert(VARIANCES.to_owned(), self.variances.clone().into());
    }

    /// That of the training samples, or of `x` itself for a model that was saved without it.
    pub(super) fn recorded_or(metadata: &Metadata, x: &Matrix) -> Self {
        let list = |key: &str| {
            serde_json::from_value::<Vec<f64>>(metadata.get(key)?.clone())
                .ok()
                .filter(|list| list.len() == x.cols())
        };
        list(MEANS).zip(list(VARIANCES)).map_or_else(
            || Self::of(x),
            |(means, variances)| Self { means, variances },
        )
    }

    pub(super) fn log_likelihood(&self, x: &Matrix) -> f64 {
        self.weighted_log_likelihood(x, &vec![1.0; x.rows()])
    }

    pub(super) fn weighted_log_likelihood(&self, x: &Matrix, weights: &[f64]) -> f64 {
        self.average(x, weights, |gap, variance| {
            -0.5 * (gap * gap / variance + (TAU * variance).ln())
        })
    }

    /// The mean of `½‖S₁‖² − div S₁`.
    pub(super) fn matching_loss(&self, x: &Matrix) -> f64 {
        self.average(x, &vec![1.0; x.rows()], |gap, variance| {
            0.5 * (gap / variance).powi(2) - variance.recip()
        })
    }

    /// The weighted mean over rows of the sum of `term(x − mean, variance)` over columns.
    fn average(&self, x: &Matrix, weights: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
        let of_row = |(row, weight): (&[f64], &f64)| {
            let entries = row.iter().zip(&self.means).zip(&self.variances);
            let terms = entries.map(|((value, mean), &variance)| term(value - mean, variance));
            weight * terms.sum::<f64>()
        };
        let rows = x
            .iter_rows()
            .zip(weights)
            .filter(|(_, weight)| **weight > 0.0);
        rows.map(of_row).sum::<f64>() / weights.iter().sum::<f64>()
    }
}
