//! Fitting a grammar, and choosing its number of states.

use polyad_tensor_core::{HoldOut, Observer, Random};

use super::Grammar;
use super::corpus::Corpus;
use super::latent::Latent;
use crate::error::check_parameter;
use crate::trees::SyntaxTree;
use crate::{Error, Result};

/// The numbers of states that are tried when none is given.
const STATES: [usize; 5] = [1, 2, 4, 8, 16];
const MAX_STATES: usize = STATES[STATES.len() - 1];
/// Limits on the sentences that are held out, which keep parsing them quick.
const HELD_OUT: usize = 500;
const HELD_OUT_LENGTH: usize = 30;

/// The parameters of a [`Grammar`]. Start from [`Grammar::params`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GrammarParams {
    states: Option<usize>,
    seed: u64,
    observer: Observer,
}

/// A grammar, and how its number of states was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GrammarFit {
    /// The grammar.
    pub model: Grammar,
    /// The maximum number of latent states for each label, as given or chosen.
    pub states: usize,
    /// Each maximum that was tried, with its F1 on the held-out trees.
    pub candidates: Vec<(usize, f64)>,
}

impl Grammar {
    /// The default parameters.
    pub fn params() -> GrammarParams {
        GrammarParams::default()
    }
}

impl GrammarParams {
    /// The maximum number of latent states for each label; 1 gives the plain PCFG. Default: the
    /// best of 1, 2, 4, 8 and 16.
    pub fn states(self, states: usize) -> Self {
        Self {
            states: Some(states),
            ..self
        }
    }

    /// The seed of the held-out trees and of the decompositions. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each stage, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns a grammar from all of `trees`. To choose the number of states, it first holds out a
    /// tenth of the trees of up to 30 words, but at most 500. With fewer than ten such trees it
    /// gives the PCFG.
    ///
    /// # Errors
    /// No trees; no states; weights too large for memory.
    pub fn fit(&self, trees: &[SyntaxTree]) -> Result<GrammarFit> {
        let all = Vec::from_iter(trees);
        let (short, long): (Vec<&SyntaxTree>, Vec<_>) = all
            .iter()
            .partition(|tree| tree.words().count() <= HELD_OUT_LENGTH);
        let count = HELD_OUT.min(short.len() / 10);
        let HoldOut { held_out, rest } = HoldOut::random(short, count, &mut Random::new(self.seed));
        let (states, candidates) = if self.states.is_some() || held_out.is_empty() {
            (self.states.unwrap_or(1), Vec::new())
        } else {
            let fit = self.choose(&[rest, long].concat(), &held_out)?;
            (fit.states, fit.candidates)
        };
        Ok(GrammarFit {
            model: self.estimate(&all, states)?,
            states,
            candidates,
        })
    }

    /// Learns a grammar from `trees`, and chooses the number of states by parsing `dev`. If that
    /// number was given, `dev` only scores it.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), and no trees in `dev`.
    pub fn fit_with_dev(&self, trees: &[SyntaxTree], dev: &[SyntaxTree]) -> Result<GrammarFit> {
        self.choose(&Vec::from_iter(trees), &Vec::from_iter(dev))
    }

    fn choose(&self, trees: &[&SyntaxTree], dev: &[&SyntaxTree]) -> Result<GrammarFit> {
        let limits = self.states.map_or(STATES.to_vec(), |states| vec![states]);
        let widest = self.estimate(trees, self.states.unwrap_or(MAX_STATES))?;
        let cut = |&states: &usize| {
            widest
                .latent
                .as_ref()
                .filter(|_| states > 1)
                .map(|latent| latent.leading(&widest.pcfg, states))
                .transpose()
        };
        let mut refinements: Vec<Option<Latent>> = limits.iter().map(cut).collect::<Result<_>>()?;
        let scores = widest.score_under(
            &Vec::from_iter(refinements.iter().map(Option::as_ref)),
            dev,
            &self.observer,
        )?;
        let best = (0..limits.len()).fold(0, |best, i| {
            if scores[i].f1() > scores[best].f1() {
                i
            } else {
                best
            }
        });
        let candidates = limits
            .iter()
            .zip(&scores)
            .map(|(&states, score)| (states, score.f1()))
            .collect();
        Ok(GrammarFit {
            model: Grammar {
                latent: refinements.swap_remove(best),
                ..widest
            },
            states: limits[best],
            candidates,
        })
    }

    fn estimate(&self, trees: &[&SyntaxTree], states: usize) -> Result<Grammar> {
        check_parameter(
            "the number of states",
            states as f64,
            states > 0,
            "at least 1",
        )?;
        if trees.is_empty() {
            return Err(Error::NoTrees);
        }
        self.observer.report("counting rules", 0, 1, None)?;
        let corpus = Corpus::new(trees);
        let latent = (states > 1)
            .then(|| Latent::fit(&corpus, states, self.seed, &self.observer))
            .transpose()?;
        let pcfg = corpus.pcfg()?;
        Grammar::checked(corpus.tags, corpus.labels, pcfg, latent)
    }
}
