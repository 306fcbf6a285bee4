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
        let average = |term: &dyn Fn(usize, f64) -> f64| {
            let mut sums = vec![0.0; x.cols()];
            for row in x.iter_rows() {
                sums.iter_mut()
                    .zip(row)
                    .enumerate()
                    .for_each(|(j, (sum, &value))| *sum += term(j, value));
            }
            Vec::from_iter(sums.into_iter().map(|sum| sum / x.rows() as f64))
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
        self.average(x, |gap, variance| {
            -0.5 * (gap * gap / variance + (TAU * variance).ln())
        })
    }

    /// The mean of `½‖S₁‖² − div S₁`.
    pub(super) fn matching_loss(&self, x: &Matrix) -> f64 {
        self.average(x, |gap, variance| {
            0.5 * (gap / variance).powi(2) - variance.recip()
        })
    }

    /// The mean over rows of the sum of `term(x − mean, variance)` over columns.
    fn average(&self, x: &Matrix, term: impl Fn(f64, f64) -> f64) -> f64 {
        let entries = x
            .iter_rows()
            .flat_map(|row| row.iter().zip(&self.means).zip(&self.variances));
        entries
            .map(|((value, mean), &variance)| term(value - mean, variance))
            .sum::<f64>()
            / x.rows() as f64
    }
}
