//! Spectral learning of a distribution over strings.

mod basis;
mod counts;
mod hankel;
mod joint;
mod plan;
mod record;
mod search;
mod trie;

use polyad_tensor_core::Observer;

pub use counts::HankelCounts;
pub(crate) use joint::Joint;
pub use plan::SpectralPlan;
pub(crate) use search::best_rank;

use super::em;
use super::folds::{Fold, Folds};
use crate::error::check_parameter;
use crate::{Backoff, Repair, Result, StochasticWa, Strings};

/// The ranks that are tried, in stages. A stage is entered while the best rank is near the end of
/// the last.
const RANKS: [&[usize]; 3] = [
    &[
        1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20, 23, 26, 30, 35, 40, 45, 50, 60, 70, 80,
    ],
    &[100, 120, 140, 170, 200],
    &[250, 300],
];
/// The most weights that a chosen rank may give the transitions.
const MAX_WEIGHTS: usize = 1 << 24;

/// What the entries of the Hankel matrix count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// Substrings with the start and the end as tokens, which joins the other three in one matrix.
    #[default]
    Marked,
    /// Whole strings.
    String,
    /// Prefixes.
    Prefix,
    /// Substrings.
    Substring,
}

/// The parameters of spectral learning. Start from [`StochasticWa::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SpectralParams {
    rank: Option<usize>,
    statistic: Statistic,
    context_length: usize,
    contexts: usize,
    smoothing: f64,
    refine: bool,
    backoff: bool,
    seed: u64,
    observer: Observer,
}

/// A learnt automaton, and what its fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WaFit {
    /// The model, which also holds the singular values and the [backoff](StochasticWa::backoff).
    pub model: StochasticWa,
    /// The rank of the spectral automaton. A refined model has more states.
    pub rank: usize,
    /// Each rank that was tried, with the perplexity of its automaton alone on the held-out tokens.
    /// Empty if the rank was given.
    pub candidates: Vec<(usize, f64)>,
}

impl StochasticWa {
    /// The default parameters of spectral learning.
    pub fn params() -> SpectralParams {
        SpectralParams {
            rank: None,
            statistic: Statistic::Marked,
            context_length: 5,
            contexts: 2000,
            smoothing: 100.0,
            refine: false,
            backoff: true,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl SpectralParams {
    /// The number of states. Default: the one under which held-out tokens are likeliest. A given
    /// rank gives the automaton alone, with no [backoff](Self::backoff).
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// What the Hankel matrix counts.
    pub fn statistic(self, statistic: Statistic) -> Self {
        Self { statistic, ..self }
    }

    /// The maximum number of tokens in a context, from 1 to 32. The markers of the start and the
    /// end count as tokens. Default: 5.
    pub fn context_length(self, context_length: usize) -> Self {
        Self {
            context_length,
            ..self
        }
    }

    /// The maximum number of rows, and of columns, of the Hankel matrix. The most frequent contexts
    /// are kept. Default: 2000.
    pub fn contexts(self, contexts: usize) -> Self {
        Self { contexts, ..self }
    }

    /// Each row and column of the Hankel matrix is divided by `√(count + smoothing)`, where `count`
    /// is how often its context occurs. Default: 100.
    pub fn smoothing(self, smoothing: f64) -> Self {
        Self { smoothing, ..self }
    }

    /// Whether to raise the likelihood by EM from the spectral automaton. The result is an equal
    /// mixture of three probabilistic automata, or their [average](StochasticWa::is_average) with
    /// the spectral one if held-out strings prefer that. It takes seconds to a minute. Default:
    /// false.
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }

    /// Whether an automaton whose rank is chosen shares its predictions with an
    /// [`Ngram`](crate::Ngram), as far as that helps held-out tokens. Default: true.
    pub fn backoff(self, backoff: bool) -> Self {
        Self { backoff, ..self }
    }

    /// The seed of the randomized SVD and of refining. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns the distribution that `strings` were drawn from.
    ///
    /// Counting is linear in the number of symbols. The model has `alphabet_size · rank²` weights.
    ///
    /// # Errors
    /// No strings; a parameter out of range; a rank above that of the Hankel matrix.
    pub fn fit(&self, strings: &Strings) -> Result<WaFit> {
        self.check()?;
        if let (Some(rank), false) = (self.rank, self.refine) {
            return self.fit_rank(strings, rank, Repair::Absolute);
        }
        let sample = Folds::new(strings)?;
        if let Some(rank) = self.rank {
            let fit = self.fit_rank(strings, rank, Repair::Absolute)?;
            let model = self.refined(&fit.model, &sample)?.model;
            return Ok(WaFit { model, ..fit });
        }
        let folds = (0..sample.rounds()).map(|round| sample.round(round));
        let folds = folds.collect::<Result<Vec<_>>>()?;
        let choice = self.choose(&folds)?;
        let fit = self.fit_rank(sample.strings(), choice.rank, choice.repair)?;
        let (model, folds, probabilities) = if self.refine {
            let refined = self.refined(&fit.model, &sample)?;
            (refined.model, refined.folds, refined.probabilities)
        } else {
            (fit.model, folds, choice.probabilities)
        };
        let backoff = self.choose_backoff(sample.strings(), &folds, &probabilities)?;
        Ok(WaFit {
            model: model.with_backoff(backoff)?,
            rank: fit.rank,
            candidates: choice.candidates,
        })
    }

    fn fit_rank(&self, strings: &Strings, rank: usize, repair: Repair) -> Result<WaFit> {
        self.conclude(&self.solve(&self.count(strings)?, rank)?, rank, repair)
    }

    fn refined(&self, model: &StochasticWa, sample: &Folds<'_>) -> Result<em::Refined> {
        let refit = |part: &Strings| {
            let nested = self.solve(&self.count(part)?, model.states())?;
            nested.at_most(model.states(), model.repair())
        };
        em::refine(model, refit, sample, self.seed, &self.observer)
    }

    /// As [`Backoff::choose`], unless backing off is turned off.
    pub(crate) fn choose_backoff(
        &self,
        strings: &Strings,
        folds: &[Fold],
        automaton: &[f64],
    ) -> Result<Option<Backoff>> {
        if !self.backoff {
            return Ok(None);
        }
        Backoff::choose(strings, folds, automaton, &self.observer)
    }

    fn check(&self) -> Result<()> {
        check_parameter("the rank", 0.0, self.rank != Some(0), "at least 1")?;
        check_parameter(
            "the context length",
            self.context_length as f64,
            (1..=32).contains(&self.context_length),
            "from 1 to 32",
        )?;
        check_parameter(
            "the number of contexts",
            self.contexts as f64,
            self.contexts > 0,
            "at least 1",
        )?;
        check_parameter(
            "the smoothing",
            self.smoothing,
            self.smoothing >= 0.0,
            "finite and not negative",
        )
    }
}
