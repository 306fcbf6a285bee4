//! The rows on which starts are compared, and what they show of each column.

use polyad_tensor_core::Matrix;

use super::pass::Rows;
use crate::{Result, samples};

/// Distinct rows that stand for all.
#[derive(Debug, Clone)]
pub(super) struct Sample {
    pub x: Matrix,
    /// The share of all rows that each stands for.
    pub weights: Vec<f64>,
    /// How many rows there are in all, with each weight counted as so many copies.
    pub population: f64,
    /// How many independent rows the sample is worth.
    pub evidence: f64,
}

/// The distinct values of a column in ascending order, and the share of each.
pub(super) struct Column {
    values: Vec<f64>,
    shares: Vec<f64>,
}

impl Sample {
    pub(super) fn rows(&self) -> Rows<'_> {
        Rows {
            x: self.x.view(),
            weights: Some(&self.weights),
            fence: None,
        }
    }

    /// These `rows` alone.
    pub(super) fn select(&self, rows: &[usize]) -> Result<Self> {
        let weights = Vec::from_iter(rows.iter().map(|&row| self.weights[row]));
        let share: f64 = weights.iter().sum();
        Ok(Self {
            x: samples::take(self.x.view(), rows)?,
            weights: samples::normalized(weights),
            population: share * self.population,
            evidence: share * self.evidence,
        })
    }

    /// The same without its constant columns.
    pub(super) fn varying(&self) -> Result<Self> {
        let varies = |&j: &usize| self.x.iter_rows().any(|row| row[j] != self.x[[0, j]]);
        let columns = Vec::from_iter((0..self.x.cols()).filter(varies));
        Ok(Self {
            x: samples::take(self.x.t(), &columns)?.t().to_matrix(),
            weights: self.weights.clone(),
            ..*self
        })
    }

    /// As many row numbers as there are rows, in which each comes about as often as its weight
    /// asks.
    pub(super) fn resampled(&self) -> Vec<usize> {
        let count = self.weights.len() as f64;
        let mut rows = Vec::new();
        let mut reached = 0.0;
        for (row, weight) in self.weights.iter().enumerate() {
            reached += weight * count;
            rows.resize(reached.round() as usize, row);
        }
        rows
    }

    pub(super) fn column(&self, j: usize) -> Column {
        let values = self.x.iter_rows().map(|row| row[j]);
        let mut entries = Vec::from_iter(values.zip(self.weights.iter().copied()));
        entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (values, shares) = entries
            .chunk_by(|a, b| a.0 == b.0)
            .map(|ties| (ties[0].0, ties.iter().map(|(_, share)| share).sum::<f64>()))
            .unzip();
        Column { values, shares }
    }
}

impl Column {
    pub(super) fn quantile(&self, level: f64) -> f64 {
        let mut below = 0.0;
        // The margin keeps a level that falls between two values from following rounding errors.
        let place = self.shares.iter().position(|share| {
            below += share;
            below > level + 1e-9
        });
        self.values[place.unwrap_or(self.values.len() - 1)]
    }

    pub(super) fn variance(&self) -> f64 {
        let moment = |about: f64, power| {
            let entries = self.values.iter().zip(&self.shares);
            entries
                .map(|(value, share)| share * (value - about).powi(power))
                .sum::<f64>()
        };
        moment(self.values[0] + moment(self.values[0], 1), 2)
    }

    /// The least gap between two values, which is the step of a rounded column. It is 0 for a
    /// constant one.
    pub(super) fn resolution(&self) -> f64 {
        let gaps = self.values.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.reduce(f64::min).unwrap_or(0.0)
    }

    /// The share of the commonest value.
    pub(super) fn tied_share(&self) -> f64 {
        self.shares[samples::arg_max(&self.shares)]
    }
}
