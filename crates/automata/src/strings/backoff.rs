//! The n-gram that shares an automaton's predictions, and the choice of its order and weight.

use polyad_tensor_core::Observer;

use super::blend::Blend;
use super::folds::{Fold, loss};
use crate::{Ngram, Result, Strings};

const MAX_ORDER: usize = 12;
/// The search goes this far beyond the best order.
const PATIENCE: usize = 3;
/// The held-out tokens that it takes to tell that an automaton needs no n-gram.
const FEWEST_TO_DISMISS: usize = 1000;

/// An n-gram, and its share of each prediction of a [`StochasticWa`](crate::StochasticWa).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Backoff {
    /// The n-gram.
    pub ngram: Ngram,
    /// The n-gram's share of each prediction, strictly between 0 and 1. The automaton has the rest.
    pub weight: f64,
}

impl Backoff {
    /// The n-gram of `strings` that best completes an automaton, if that needs one. `automaton` is
    /// what it gave the held-out tokens of `folds` when it had not learnt from them.
    pub(crate) fn choose(
        strings: &Strings,
        folds: &[Fold],
        automaton: &[f64],
        observer: &Observer,
    ) -> Result<Option<Self>> {
        let try_order = |order: usize| -> Result<Blend> {
            observer.report("choosing the n-gram", order, MAX_ORDER, None)?;
            let mut ngram = Vec::with_capacity(automaton.len());
            for Fold { train, held_out } in folds {
                ngram.extend(held_out.probabilities(&Ngram::fit(order, train)?));
            }
            Ok(Blend::likeliest(automaton, &ngram))
        };
        let mut best = try_order(1)?;
        let mut best_order = 1;
        for order in 2..=MAX_ORDER {
            if order > best_order + PATIENCE {
                break;
            }
            let blend = try_order(order)?;
            // A longer context must earn its memory: it has to gain a nat.
            if loss(&blend.probabilities) < loss(&best.probabilities) - 1.0 {
                best = blend;
                best_order = order;
            }
        }
        let is_needless = automaton.len() >= FEWEST_TO_DISMISS
            && best.share < 0.5
            && !best.clearly_beats(automaton);
        if is_needless {
            return Ok(None);
        }
        Ok(Some(Self {
            ngram: Ngram::fit(best_order, strings)?,
            weight: best.share,
        }))
    }
}
