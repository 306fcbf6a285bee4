//! Choosing the rank of a model of counts, on events that are held out.

use polyad_tensor_core::{Random, Real, SparseTensor};

use super::events::count_events;
use super::{PoissonFit, PoissonParams};
use crate::Result;

/// The share of the events that judge the ranks.
const HELD_OUT: f64 = 0.2;
/// The search ends after so many ranks in a row that predict no better.
const PATIENCE: usize = 2;
/// Ranks are compared by brief fits.
const BRIEF_RESTARTS: usize = 3;
const BRIEF_TOLERANCE: f64 = 1e-4;

/// The evidence for one rank of a model of counts.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PoissonRankCandidate {
    /// The number of components.
    pub rank: usize,
    /// The log-likelihood per held-out event, under a brief fit to the other events. Higher is
    /// better.
    pub held_out_log_likelihood: f64,
}

/// The evidence for each of several ranks of a model of counts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PoissonRankReport<T: Real = f64> {
    /// The ranks that were tried, rising. There are none if the events are too few to split.
    pub candidates: Vec<PoissonRankCandidate>,
    /// The rank that predicts the held-out events best.
    pub rank: usize,
    /// The fit of that rank to all events.
    pub fit: PoissonFit<T>,
}

impl PoissonParams {
    /// Chooses the number of components, up to the rank of these parameters, and fits them.
    ///
    /// A random fifth of the events is held out. The ranks 1 to 8 are tried, and then each a quarter
    /// above the last, until two in a row predict those events no better.
    ///
    /// # Errors
    /// As [`fit_sparse`](Self::fit_sparse).
    pub fn choose_rank<T: Real>(&self, x: &SparseTensor<T>) -> Result<PoissonRankReport<T>> {
        self.check(x)?;
        count_events(x)?;
        let candidates = self.try_ranks(x)?;
        let rank = best(&candidates).map_or(1, |place| candidates[place].rank);
        let params = Self {
            rank,
            ..self.clone()
        };
        Ok(PoissonRankReport {
            candidates,
            rank,
            fit: params.fit_sparse(x)?,
        })
    }

    fn try_ranks<T: Real>(&self, x: &SparseTensor<T>) -> Result<Vec<PoissonRankCandidate>> {
        let mut random = Random::stream(self.seed, u64::MAX);
        let counts = x.values().iter().map(|count| count.to_f64());
        let draw = |count: f64| random.binomial(count as u64, HELD_OUT) as f64;
        let held_out = Vec::from_iter(counts.clone().map(draw));
        let rest = counts
            .zip(&held_out)
            .map(|(count, held)| count - held)
            .collect();
        let compact = x.compact();
        let events = |counts: Vec<f64>| {
            compact
                .with_values(counts)?
                .filter(|entry| entry.value > 0.0)
        };
        let rest = events(rest)?;
        let held_out = events(held_out)?;

        let mut candidates = Vec::new();
        if rest.entry_count() == 0 || held_out.entry_count() == 0 {
            return Ok(candidates);
        }
        let next =
            |&rank: &usize| (rank < self.rank).then(|| self.rank.min(rank + (rank / 4).max(1)));
        for rank in std::iter::successors(Some(1), next) {
            let brief = Self {
                rank,
                restarts: self.restarts.min(BRIEF_RESTARTS),
                tolerance: self.tolerance.max(BRIEF_TOLERANCE),
                ..self.clone()
            };
            candidates.push(PoissonRankCandidate {
                rank,
                held_out_log_likelihood: brief
                    .fit_sparse(&rest)?
                    .model
                    .log_likelihood(&held_out)?,
            });
            if best(&candidates).is_some_and(|place| place + PATIENCE < candidates.len()) {
                break;
            }
        }
        Ok(candidates)
    }
}

/// The place of the first candidate that no other predicts better than.
fn best(candidates: &[PoissonRankCandidate]) -> Option<usize> {
    let loss = |place: usize| -candidates[place].held_out_log_likelihood;
    (0..candidates.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b)))
}
