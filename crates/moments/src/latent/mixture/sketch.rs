//! The search among a few principal coordinates of a sample that has too many columns.
//!
//! The leading axes hold the means (Vempala and Wang, 2004) and little of the noise. So k-means
//! finds clusters there that the distances between whole rows hide, and each step is cheap.

use polyad_decomp::leading_eigen;
use polyad_tensor_core::linalg::Eigen;
use polyad_tensor_core::{Matrix, Random, vector};

use super::Model;
use super::em::Maximizer;
use super::kinds::Shape;
use super::sample::Sample;
use super::search::Search;
use crate::linear::principal::{self, Accuracy};
use crate::{Projection, Result, samples};

/// A sample of no more columns is never wide.
const FEWEST_COLUMNS: usize = 100;
/// Rows beyond the sample are worth a covariance matrix of up to so many columns.
const MOST_COLUMNS: usize = 2000;
/// The axes that are kept for each component.
const AXES_PER_COMPONENT: usize = 2;

/// The leading principal axes of a sample.
pub(super) struct Sketch {
    pub mean: Vec<f64>,
    pub eigen: Eigen,
    /// The sum of the variances of all columns.
    pub total: f64,
}

impl Sample {
    /// Whether `count` components are better sought without a covariance matrix.
    pub(super) fn is_wide(&self, count: usize) -> bool {
        let [rows, columns] = self.x.view().shape();
        let is_worth_summing = self.stands_for_more() && columns <= rows.min(MOST_COLUMNS);
        columns > FEWEST_COLUMNS
            && !is_worth_summing
            && !principal::prefers_covariance([rows, columns], AXES_PER_COMPONENT * count)
    }

    /// Enough axes for `count` components.
    pub(super) fn sketch(&self, count: usize, accuracy: Accuracy) -> Result<Sketch> {
        let mean = self.mean()?;
        let mut rows = samples::shifted(self.x.view(), &mean)?;
        let roots = self.weights.iter().map(|weight| weight.sqrt());
        rows.scale_rows(&Vec::from_iter(roots));
        let total = vector::dot(rows.as_slice(), rows.as_slice());
        let rank = (AXES_PER_COMPONENT * count).min(rows.rows() - 1);
        let eigen = principal::axes(rows, rank, principal::RANGE, accuracy)?;
        Ok(Sketch { mean, eigen, total })
    }
}

impl Sketch {
    /// Enough axes of a `covariance` matrix for `count` components.
    pub(super) fn of_covariance(mean: Vec<f64>, covariance: &Matrix, count: usize) -> Result<Self> {
        let rank = (AXES_PER_COMPONENT * count).min(mean.len());
        Ok(Self {
            mean,
            eigen: leading_eigen(covariance.view(), rank)?,
            total: covariance.diagonal().iter().sum(),
        })
    }

    /// The mean variance beyond the directions of `count` means.
    pub(super) fn noise(&self, count: usize) -> f64 {
        let within: f64 = self.eigen.values.iter().take(count - 1).sum();
        (self.total - within) / (self.mean.len() + 1).saturating_sub(count).max(1) as f64
    }

    /// The variances along the axes, less that noise.
    pub(super) fn spectrum(&self, count: usize) -> Vec<f64> {
        let noise = self.noise(count);
        Vec::from_iter(self.eigen.values.iter().map(|value| value - noise))
    }
}

impl Search<'_> {
    /// The mixture of the `count` clusters that so many `starts`, and moves of this `patience`,
    /// find along the axes of `sketch`.
    pub(super) fn within(
        &self,
        sketch: Sketch,
        count: usize,
        starts: usize,
        patience: usize,
        random: &mut Random,
    ) -> Result<Model> {
        let projection = Projection::new(sketch.mean, sketch.eigen.vectors)?;
        let sample = Sample {
            x: projection.transform(self.sample.x.view())?,
            weights: self.sample.weights.clone(),
            ..*self.sample
        };
        let search = Search {
            em: &Maximizer::new(&sample, Shape::Spherical, None, 0.0)?,
            sample: &sample,
            ..*self
        };
        let best = search.best_of(search.trials(count, starts, random)?)?;
        let best = search.improve(best, patience, random)?.model;
        let posteriors = best.transform(sample.x.view())?;
        self.em.maximize(self.em.given(self.sample, posteriors)?)
    }
}
