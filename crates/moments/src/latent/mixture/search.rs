//! The search of a sample for the start from which EM on all rows goes furthest.

use polyad_optim::{k_means, nearest};
use polyad_tensor_core::{Matrix, Observer, Random, vector};

use super::Model;
use super::climb::Climb;
use super::em::{Maximizer, Tally};
use super::kinds::Shape;
use super::sample::Sample;
use crate::linear::inverse_root;
use crate::{Result, samples};

/// The steps of Lloyd's method and of EM by which a start is judged.
const TRIAL_STEPS: usize = 10;
/// The best few starts go on, for at most so many steps and to this tolerance.
const FINALISTS: usize = 3;
const FINAL_STEPS: usize = 150;
const TOLERANCE: f64 = 1e-5;
/// The starts are as many as take about this many operations a step, within these limits.
const BUDGET: f64 = 5e7;
const FEWEST_STARTS: usize = 3;
const MOST_STARTS: usize = 18;
/// The most columns that are whitened for a start.
const WHITENED_COLUMNS: usize = 256;

pub(super) struct Search<'a> {
    pub sample: &'a Sample,
    pub em: &'a Maximizer,
    pub max_steps: usize,
    pub observer: &'a Observer,
}

/// A mixture, and its [merit](Search::merit).
#[derive(Clone)]
pub(super) struct Candidate {
    pub model: Model,
    pub merit: f64,
}

impl Search<'_> {
    /// How many starts of `count` components the budget allows.
    pub(super) fn affordable(&self, count: usize) -> usize {
        let size = self.sample.x.cols();
        let matrix = if self.em.shape == Shape::Full {
            size * size / 2
        } else {
            0
        };
        let step = self.sample.x.rows() as f64 * count as f64 * (20 + size + matrix) as f64;
        ((BUDGET / step) as usize).clamp(FEWEST_STARTS, MOST_STARTS)
    }

    /// The rows in each of the forms that k-means starts from: as they are and, where the mixture
    /// does not depend on the units of the columns, in [common units](Self::units) and whitened.
    pub(super) fn spaces(&self, most: usize) -> Result<Vec<Matrix>> {
        let x = &self.sample.x;
        let mut spaces = vec![samples::shifted(x.view(), &self.sample.mean()?)?];
        if self.em.shape != Shape::Spherical && most > 1 {
            let mut standard = spaces[0].clone();
            standard.scale_columns(&self.units(&standard));
            spaces.push(standard);
        }
        if spaces.len() == 2 && most > 2 && x.cols() <= WHITENED_COLUMNS.min(x.rows() / 2) {
            let root = inverse_root(&spaces[1].view().gram()?)?;
            spaces.push(spaces[1].view().matmul(root.view())?);
        }
        Ok(spaces)
    }

    /// For each of the `centered` columns, 1 over its deviation within the two sides of its mean.
    /// The whole deviation would shrink just those columns in which clusters lie apart.
    fn units(&self, centered: &Matrix) -> Vec<f64> {
        let mut upper_shares = vec![0.0; centered.cols()];
        let mut upper_sums = vec![0.0; centered.cols()];
        for (row, weight) in centered.iter_rows().zip(&self.sample.weights) {
            for ((entry, share), sum) in row.iter().zip(&mut upper_shares).zip(&mut upper_sums) {
                *share += weight * f64::from(*entry > 0.0);
                *sum += weight * entry.max(0.0);
            }
        }
        let squares = samples::mapped(centered.clone(), |entry| entry * entry);
        let unit = |j: usize| {
            let variance = vector::dot(&squares.view().column(j), &self.sample.weights);
            let balance = (upper_shares[j] * (1.0 - upper_shares[j])).max(1e-12);
            let within = variance - upper_sums[j].powi(2) / balance;
            within.max(self.em.floors[j]).sqrt().recip()
        };
        (0..centered.cols()).map(unit).collect()
    }

    /// The mixture of the clusters that `steps` of k-means find among `points`, which are the rows
    /// in one of their [forms](Self::spaces).
    pub(super) fn by_k_means(
        &self,
        points: &Matrix,
        count: usize,
        steps: usize,
        random: &mut Random,
    ) -> Result<Model> {
        let drawn = samples::take_rows(points, &self.sample.resampled())?;
        let centers = k_means(&drawn, count, steps, random)?;
        self.em
            .labelled(self.sample, &nearest(points.view(), &centers)?, count)
    }

    /// The mixture of the rows that are nearest to each of `count` random ones.
    pub(super) fn at_random(
        &self,
        points: &Matrix,
        count: usize,
        random: &mut Random,
    ) -> Result<Model> {
        let mut rows = Vec::from_iter(0..points.rows());
        random.shuffle(&mut rows);
        rows.truncate(count);
        let centers = samples::take(points.view(), &rows)?;
        self.em
            .labelled(self.sample, &nearest(points.view(), &centers)?, count)
    }

    /// So many `starts` from k-means, each after its trial.
    pub(super) fn trials(
        &self,
        count: usize,
        starts: usize,
        random: &mut Random,
    ) -> Result<Vec<Candidate>> {
        let spaces = self.spaces(starts)?;
        let forms = spaces.iter().cycle().take(starts);
        forms
            .map(|points| self.trial(self.by_k_means(points, count, TRIAL_STEPS, random)?))
            .collect()
    }

    pub(super) fn trial(&self, start: Model) -> Result<Candidate> {
        self.climb(start, TRIAL_STEPS)
    }

    pub(super) fn finish(&self, start: Model) -> Result<Candidate> {
        self.climb(start, FINAL_STEPS)
    }

    /// Finishes the best of the `trials`, of which there is at least one, and returns the winner.
    pub(super) fn best_of(&self, mut trials: Vec<Candidate>) -> Result<Candidate> {
        let finalists = FINALISTS.min(trials.len().div_ceil(2));
        trials.sort_by(|a, b| b.merit.total_cmp(&a.merit));
        trials.dedup_by(|a, b| b.merit - a.merit < TOLERANCE);
        let mut best = self.finish(trials.remove(0).model)?;
        for trial in trials.into_iter().take(finalists - 1) {
            let finished = self.finish(trial.model)?;
            if finished.merit > best.merit + TOLERANCE {
                best = finished;
            }
        }
        Ok(best)
    }

    fn climb(&self, start: Model, steps: usize) -> Result<Candidate> {
        let steps = steps.min(self.max_steps);
        let mut climb = Climb::new(start, steps, TOLERANCE);
        let mut step = 0;
        let model = loop {
            self.observer.report("starts", step, steps, None)?;
            let tally = Tally::of_sample(&climb.model, self.sample)?;
            if let Some(summit) = climb.advance(tally, self.em)? {
                break summit.model;
            }
            step += 1;
        };
        Ok(Candidate {
            merit: self.merit(&model)?,
            model,
        })
    }
}
