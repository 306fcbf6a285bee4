//! The baseline of a mixture, as sums that merge across a cluster.

use std::f64::consts::TAU;

use polyad_moments::IndependentGaussian;
use serde::{Deserialize, Serialize};

use crate::estimator::Fit;
use crate::estimators::samples::Samples;

/// The weighted mean of each column, and the weighted squares about it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    samples: u64,
    weight: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Spread {
    pub(super) fn update(&mut self, x: &Samples<'_>, weights: &[f64]) {
        let zeros = vec![0.0; x.rows().cols()];
        for (row, &weight) in x.iter_rows().zip(weights) {
            self.samples += u64::from(weight > 0.0);
            self.pool(weight, row, &zeros);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.samples += other.samples;
        self.pool(other.weight, &other.means, &other.squares);
    }

    /// Chan's update, under which a constant column has squares of exactly 0.
    fn pool(&mut self, weight: f64, means: &[f64], squares: &[f64]) {
        if weight == 0.0 {
            return;
        }
        self.means.resize(means.len(), 0.0);
        self.squares.resize(means.len(), 0.0);
        let share = weight / (self.weight + weight);
        let own = self.means.iter_mut().zip(&mut self.squares);
        for ((mean, sum), (other, more)) in own.zip(means.iter().zip(squares)) {
            let gap = other - *mean;
            *mean += share * gap;
            *sum += more + self.weight * share * gap * gap;
        }
        self.weight += weight;
    }

    /// `fit` with this baseline, and with its mean log-likelihood on the training samples.
    pub(super) fn remember(self, mut fit: Fit) -> Fit {
        let variances = Vec::from_iter(self.squares.iter().map(|sum| sum / self.weight));
        fit.schema.report = fit.schema.report.put("samples", self.samples);
        let Ok(baseline) = IndependentGaussian::new(self.means, variances.clone()) else {
            return fit;
        };
        let columns = variances.iter().zip(baseline.variances());
        let sum: f64 = columns
            .map(|(own, floored)| own / floored + (TAU * floored).ln())
            .sum();
        fit.schema.report = fit.schema.report.put("baseline_log_likelihood", -0.5 * sum);
        fit.with_baseline(&baseline)
    }
}
