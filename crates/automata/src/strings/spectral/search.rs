//! Choosing the rank and the repair on held-out tokens.

use super::{HankelCounts, MAX_WEIGHTS, RANKS};
use crate::strings::folds::{Fold, loss};
use crate::{Error, Repair, Result, SpectralParams};

/// The automaton under which held-out tokens were likeliest.
pub(super) struct Choice {
    pub rank: usize,
    pub repair: Repair,
    /// Each rank that was tried, and its perplexity.
    pub candidates: Vec<(usize, f64)>,
    /// What the chosen automaton gave each held-out token.
    pub probabilities: Vec<f64>,
}

impl SpectralParams {
    pub(super) fn choose(&self, folds: &[Fold]) -> Result<Choice> {
        let counts = folds.iter().map(|fold| self.count(&fold.train));
        let counts = counts.collect::<Result<Vec<_>>>()?;
        let most = (MAX_WEIGHTS / folds[0].train.alphabet_size()).isqrt();
        let mut candidates = Vec::new();
        let mut rank = 0;
        for stage in RANKS {
            let wanted = stage[stage.len() - 1].min(most);
            let ranks = Vec::from_iter(stage.iter().map(|&rank| rank.min(wanted)));
            candidates.extend(self.try_ranks(&ranks, folds, &counts)?);
            candidates.dedup_by_key(|&mut (rank, _)| rank);
            rank = best_rank(&candidates);
            let is_exhausted = candidates[candidates.len() - 1].0 < wanted || wanted == most;
            if is_exhausted || 6 * rank <= 5 * wanted {
                break;
            }
        }

        let mut absolute = Vec::new();
        let mut clipped = Vec::new();
        for (Fold { held_out, .. }, counts) in folds.iter().zip(&counts) {
            let model = self.solve(counts, rank)?.at_most(rank, Repair::Absolute)?;
            absolute.extend(held_out.probabilities(&model));
            clipped.extend(held_out.probabilities(&model.with_repair(Repair::Clip)));
        }
        let (repair, probabilities) = if loss(&clipped) < loss(&absolute) {
            (Repair::Clip, clipped)
        } else {
            (Repair::Absolute, absolute)
        };
        Ok(Choice {
            rank,
            repair,
            candidates,
            probabilities,
        })
    }

    /// Each of the rising `ranks`, lowered to the highest Hankel rank of a fold, and its perplexity.
    fn try_ranks(
        &self,
        ranks: &[usize],
        folds: &[Fold],
        counts: &[HankelCounts],
    ) -> Result<Vec<(usize, f64)>> {
        let wanted = ranks[ranks.len() - 1];
        let mut losses = vec![0.0; ranks.len()];
        let mut highest = 0;
        for (Fold { held_out, .. }, counts) in folds.iter().zip(counts) {
            let nested = self.solve(counts, wanted)?;
            let hankel_rank = nested.values.len();
            if hankel_rank == 0 {
                let rank = 1;
                return Err(Error::RankTooLarge { rank, hankel_rank });
            }
            highest = highest.max(hankel_rank);
            let mut reached = 0;
            let mut own = 0.0;
            for (&rank, total) in ranks.iter().zip(&mut losses) {
                if reached < hankel_rank {
                    own = loss(&held_out.probabilities(&nested.at_most(rank, Repair::Absolute)?));
                    let perplexity = (own / held_out.len() as f64).exp();
                    self.observer
                        .report("choosing the rank", rank, wanted, Some(perplexity))?;
                    reached = rank;
                }
                *total += own;
            }
        }
        let tokens: usize = folds.iter().map(|fold| fold.held_out.len()).sum();
        let candidate =
            |(&rank, loss): (&usize, f64)| (rank.min(highest), (loss / tokens as f64).exp());
        Ok(ranks.iter().zip(losses).map(candidate).collect())
    }
}

/// The first rank of the least perplexity.
pub(crate) fn best_rank(candidates: &[(usize, f64)]) -> usize {
    let best = candidates.iter().min_by(|a, b| a.1.total_cmp(&b.1));
    best.map_or(1, |&(rank, _)| rank)
}
