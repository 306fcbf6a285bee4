//! Spectral learning of a distribution over strings.

mod basis;
mod counts;
mod hankel;
mod joint;
mod plan;
mod record;
mod trie;

use polyad_tensor_core::Observer;

pub use counts::HankelCounts;
pub(crate) use joint::Joint;
pub use plan::SpectralPlan;

use super::em;
use crate::error::check_parameter;
use crate::{Error, Repair, Result, SequenceModel, StochasticWa, Strings};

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
    seed: u64,
    observer: Observer,
}

/// A learnt automaton, and what its fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WaFit {
    /// The model, which also tells the singular values.
    pub model: StochasticWa,
    /// The rank of the spectral automaton. A refined model has more states.
    pub rank: usize,
    /// Each rank that was tried, with its perplexity on the held-out strings. Empty if the rank was
    /// given.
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
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl SpectralParams {
    /// The number of states. Default: the one that gives every tenth string, held out, the highest
    /// likelihood.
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

    /// The most tokens in a context, from 1 to 32. The start and the end count. Default: 5.
    pub fn context_length(self, context_length: usize) -> Self {
        Self {
            context_length,
            ..self
        }
    }

    /// How many of the most frequent contexts give rows, and how many columns. Default: 2000.
    pub fn contexts(self, contexts: usize) -> Self {
        Self { contexts, ..self }
    }

    /// Each row and column is divided by the root of its context's count plus this. Default: 100.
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
        let (rank, repair, candidates) = match self.rank {
            Some(rank) => (rank, Repair::Absolute, Vec::new()),
            None => self.choose(strings)?,
        };
        let nested = self.solve(&self.count(strings)?, rank)?;
        let (rank, mut model) = self.conclude(&nested, rank, repair)?;
        drop(nested);
        if self.refine {
            let refit = |part: &Strings| {
                let nested = self.solve(&self.count(part)?, rank)?;
                nested.at(rank.min(nested.values.len()), repair)
            };
            model = em::refine(&model, refit, strings, self.seed, &self.observer)?;
        }
        Ok(WaFit {
            model,
            rank,
            candidates,
        })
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

    /// The rank and the repair under which held-out strings are likeliest, and the perplexity of
    /// each rank.
    #[allow(clippy::type_complexity, reason = "the doc names the three")]
    fn choose(&self, strings: &Strings) -> Result<(usize, Repair, Vec<(usize, f64)>)> {
        let (train, held_out) = strings.hold_out();
        let (counts, most) = (
            self.count(&train)?,
            (MAX_WEIGHTS / strings.alphabet_size()).isqrt(),
        );
        let (mut candidates, mut best) = (Vec::<(usize, f64)>::new(), None::<(f64, StochasticWa)>);
        for stage in RANKS {
            let wanted = stage[stage.len() - 1].min(most);
            let nested = self.solve(&counts, wanted)?;
            let mut ranks: Vec<usize> = stage
                .iter()
                .map(|&rank| rank.min(nested.values.len()))
                .collect();
            ranks.dedup();
            for &rank in ranks.iter().filter(|&&rank| rank > 0) {
                let model = nested.at(rank, Repair::Absolute)?;
                let perplexity = model.score(&held_out)?.perplexity;
                candidates.push((rank, perplexity));
                self.observer
                    .report("choosing the rank", rank, wanted, Some(perplexity))?;
                if best.as_ref().is_none_or(|(least, _)| perplexity < *least) {
                    best = Some((perplexity, model));
                }
            }
            let is_near_end = best
                .as_ref()
                .is_some_and(|(_, model)| 6 * model.states() > 5 * wanted);
            if !is_near_end || nested.values.len() < wanted || wanted == most {
                break;
            }
        }
        let (perplexity, model) = best.ok_or(Error::RankTooLarge {
            rank: 1,
            hankel_rank: 0,
        })?;
        let rank = model.states();
        let clipped = model.with_repair(Repair::Clip).score(&held_out)?.perplexity;
        Ok((
            rank,
            if clipped < perplexity {
                Repair::Clip
            } else {
                Repair::Absolute
            },
            candidates,
        ))
    }
}
