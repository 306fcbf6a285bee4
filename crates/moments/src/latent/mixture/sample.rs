//! The rows on which starts are compared, and what they show of each column.

use std::borrow::Cow;

use polyad_tensor_core::parallel::{for_rows, grain};
use polyad_tensor_core::{Matrix, vector};

use super::rows::Rows;
use crate::{Result, samples};

/// Among this many distinct rows, the pattern of their weights is no accident.
const MANY_ROWS: usize = 30;
/// Equal rows can be a coincidence if the columns allow at most this many rows for each that occurs.
const CELLS_PER_ROW: f64 = 100.0;
/// The heaviest rows, up to this share of them, count no more than the next in the evidence.
const HEAVY_SHARE: f64 = 0.05;

/// Keeps a quantile whose level falls between two values from following rounding errors.
const MARGIN: f64 = 1e-9;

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
    /// The distinct rows `x`, which with their `weights` were drawn as so many `copies`.
    pub(super) fn new(x: Matrix, weights: Vec<f64>, population: f64, copies: f64) -> Self {
        let mut sample = Self {
            x,
            weights: samples::normalized(weights),
            population,
            evidence: copies,
        };
        if sample.x.rows() >= MANY_ROWS {
            sample.evidence = copies.min(sample.independent_rows());
        }
        sample
    }

    /// On a coarse grid, equal rows are evidence like any others, unless the table was repeated
    /// whole. Elsewhere a copy or a weight says nothing new, and the rows are worth Kish's
    /// effective number.
    fn independent_rows(&self) -> f64 {
        let mut weights = self.weights.clone();
        weights.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut cells = 1.0;
        let is_coarse = (0..self.x.cols()).all(|j| {
            cells *= self.column(j).cells();
            cells <= CELLS_PER_ROW * weights.len() as f64
        });
        if is_coarse {
            return weights[weights.len() - 1].recip();
        }
        let cap = weights[(HEAVY_SHARE * weights.len() as f64) as usize];
        let capped = || weights.iter().map(|weight| (weight / cap).min(1.0));
        capped().sum::<f64>().powi(2) / capped().map(|weight| weight * weight).sum::<f64>()
    }

    pub(super) fn rows(&self) -> Rows<'_> {
        Rows {
            x: self.x.view(),
            weights: Some(&self.weights),
            fence: None,
        }
    }

    /// Whether it stands for many more rows than it has.
    pub(super) fn stands_for_more(&self) -> bool {
        self.population > 2.0 * self.evidence
    }

    pub(super) fn mean(&self) -> Result<Vec<f64>> {
        Ok(self.x.t().matvec(&self.weights)?)
    }

    /// The variance of each column, which is exactly 0 for a constant one.
    pub(super) fn variances(&self) -> Vec<f64> {
        let mut mean = self.average(self.x.row(0), |gap| gap);
        vector::add_scaled(&mut mean, 1.0, self.x.row(0));
        self.average(&mean, |gap| gap * gap)
    }

    /// For each column, the mean `term` of its distance from the `origin`.
    fn average(&self, origin: &[f64], term: impl Fn(f64) -> f64 + Sync) -> Vec<f64> {
        let mut sums = vec![0.0; origin.len()];
        for_rows(&mut sums, 1, grain(8 * self.x.rows()), |columns, sums| {
            let origin = &origin[columns.clone()];
            for (row, weight) in self.x.iter_rows().zip(&self.weights) {
                for ((sum, entry), origin) in sums.iter_mut().zip(&row[columns.clone()]).zip(origin)
                {
                    *sum += weight * term(entry - origin);
                }
            }
        });
        sums
    }

    /// Whether all rows have the same weight.
    pub(super) fn is_even(&self) -> bool {
        self.weights.iter().all(|&weight| weight == self.weights[0])
    }

    /// A function that gives the quantiles of column `j`.
    pub(super) fn quantiles(&self, j: usize) -> impl FnMut(f64) -> f64 {
        // Rows of equal weight need no sorting.
        let column = (!self.is_even()).then(|| self.column(j));
        let mut values = self.x.view().column(j);
        move |level| match &column {
            Some(column) => column.quantile(level),
            None => {
                let place = ((level + MARGIN) * values.len() as f64) as usize;
                *values.select_nth_unstable_by(place, f64::total_cmp).1
            }
        }
    }

    /// These `rows` alone.
    pub(super) fn select(&self, rows: &[usize]) -> Result<Self> {
        let weights = Vec::from_iter(rows.iter().map(|&row| self.weights[row]));
        let share: f64 = weights.iter().sum();
        Ok(Self {
            x: samples::take_rows(&self.x, rows)?,
            weights: samples::normalized(weights),
            population: share * self.population,
            evidence: share * self.evidence,
        })
    }

    /// The same without its constant columns.
    pub(super) fn varying(&self) -> Result<Cow<'_, Self>> {
        let varies = |&j: &usize| self.x.iter_rows().any(|row| row[j] != self.x[[0, j]]);
        let columns = Vec::from_iter((0..self.x.cols()).filter(varies));
        if columns.len() == self.x.cols() {
            return Ok(Cow::Borrowed(self));
        }
        Ok(Cow::Owned(Self {
            x: Matrix::from_fn(self.x.rows(), columns.len(), |i, j| self.x[[i, columns[j]]])?,
            weights: self.weights.clone(),
            ..*self
        }))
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
    fn quantile(&self, level: f64) -> f64 {
        let mut below = 0.0;
        let place = self.shares.iter().position(|share| {
            below += share;
            below > level + MARGIN
        });
        self.values[place.unwrap_or(self.values.len() - 1)]
    }

    /// The least gap between two values, which is the step of a rounded column. It is 0 for a
    /// constant one.
    pub(super) fn resolution(&self) -> f64 {
        let gaps = self.values.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.reduce(f64::min).unwrap_or(0.0)
    }

    /// How many values of its resolution its range holds.
    fn cells(&self) -> f64 {
        let range = self.values[self.values.len() - 1] - self.values[0];
        1.0 + range / self.resolution().max(f64::MIN_POSITIVE)
    }

    /// The share of the commonest value.
    pub(super) fn tied_share(&self) -> f64 {
        self.shares[samples::arg_max(&self.shares)]
    }
}
