//! The number of components, by the Bayesian information criterion.

use std::collections::BTreeMap;

use polyad_tensor_core::Random;

use super::kinds::Shape;
use super::search::{Candidate, Search};
use crate::Result;
use crate::linear::principal::Accuracy;

/// The most components that are tried.
const MOST: usize = 100;
/// The criterion can rise before it falls again, so counts are tried up to twice the best, and so
/// many more.
const BEYOND: usize = 4;
/// The moves in a row that may fail.
const PATIENCE: usize = 2;

/// A number of components that a fit tried.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct CountTrial {
    /// The number of components.
    pub components: usize,
    /// The Bayesian information criterion, `−2·log-likelihood + parameters·log(rows)`, on the rows
    /// that were searched; lower is better. Narrow components of few distinct rows are widened
    /// first, and constant columns are left out.
    pub bic: f64,
}

/// The count of the least criterion among `trials`.
pub(super) fn best(trials: &[CountTrial]) -> usize {
    let best = trials.iter().min_by(|a, b| a.bic.total_cmp(&b.bic));
    best.map_or(1, |trial| trial.components)
}

impl Search<'_> {
    /// Tries counts in steps that grow, and then the neighbours of the best. The result ascends.
    pub(super) fn counts(&self, random: &mut Random) -> Result<Vec<CountTrial>> {
        let most = MOST
            .min(self.sample.x.rows())
            .min((self.sample.evidence / 2.0) as usize)
            .max(1);
        let mut found = BTreeMap::new();
        let mut rung = 1;
        loop {
            let trials = Vec::from_iter(found.values().map(|fit| self.criterion(fit)));
            let best = best(&trials);
            let count = if rung <= most.min(2 * best + BEYOND) {
                let next = rung + (rung / 3).max(1);
                std::mem::replace(&mut rung, next)
            } else {
                let is_new =
                    |count: &usize| (1..=most).contains(count) && !found.contains_key(count);
                match [best - 1, best + 1].into_iter().find(is_new) {
                    Some(count) => count,
                    None => return Ok(trials),
                }
            };
            let smaller = found.range(..count).next_back().map(|(_, fit)| fit);
            let fit = self.with_count(count, smaller, random)?;
            found.insert(count, fit);
        }
    }

    /// A short search, which also starts from a `smaller` mixture.
    fn with_count(
        &self,
        count: usize,
        smaller: Option<&Candidate>,
        random: &mut Random,
    ) -> Result<Candidate> {
        let starts = if count == 1 {
            1
        } else {
            self.affordable(count).div_ceil(6)
        };
        let mut trials = Vec::new();
        if self.sample.is_wide(count) {
            let start = if count == 1 {
                self.whole()?
            } else {
                let sketch = self.sample.sketch(count, Accuracy::Rough)?;
                self.within(sketch, count, self.affordable(count), PATIENCE, random)?
            };
            if self.em.shape == Shape::Spherical {
                return self.finish(start);
            }
            trials.push(self.trial(start)?);
        }
        trials.extend(self.trials(count, starts, random)?);
        if let Some(smaller) = smaller {
            let more = count - smaller.model.weights.len();
            if let Some(grown) = self.grown(&smaller.model, more, random)? {
                trials.push(self.trial(grown)?);
            }
        }
        self.improve(self.best_of(trials)?, PATIENCE, random)
    }

    fn criterion(&self, fit: &Candidate) -> CountTrial {
        let rows = self.sample.evidence;
        CountTrial {
            components: fit.model.weights.len(),
            bic: fit.model.free_parameters() as f64 * rows.ln() - 2.0 * rows * fit.merit,
        }
    }
}
