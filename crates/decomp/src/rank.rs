//! Reading a rank off the errors of fits with ever more components.
//!
//! The gain of component `r` is `ln(e²[r − 1] / e²[r])`. Held-out entries would be the usual guide,
//! but they cannot tell a source from a smooth misfit, which more components always predict better.

use std::fmt;

/// An elbow is a gain this many times those of the next components.
const ELBOW: f64 = 2.0;
/// It is also at least this share as sharp as the sharpest, since a misfit falls in small steps too.
const BESIDE_SHARPEST: f64 = 0.5;
/// The components beyond a rank that must be fitted to judge it.
const LOOK_AHEAD: usize = 2;
/// Beyond this rank the search goes on only while the gains keep up and show no elbow.
const USUAL_RANKS: usize = 10;
/// Gains keep up if they are at least this share of those at half the rank. Those of a smooth
/// misfit fall as `1/r` or faster, and those of real sources hold or rise.
const KEEPING_UP: f64 = 0.7;

/// The highest rank that the command and the Python package choose unless told otherwise.
pub const DEFAULT_MAX_RANK: usize = 30;

/// The evidence on which a rank was chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RankReason {
    /// This is the lowest rank that fits the data to rounding.
    Exact,
    /// The next two components gain no more than they would on white noise.
    WhiteNoise,
    /// This is the last component that gains far more than the next two.
    Elbow,
    /// No rank stands out. At the chosen rank, two halves of the data give the same components.
    HalvesAgree,
    /// No rank stands out, and the data has gaps or is sparse. The chosen rank predicts held-out
    /// entries best.
    HiddenEntries,
    /// The data has more components than the highest rank allowed.
    Limit,
}

impl fmt::Display for RankReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "the fit is exact",
            Self::WhiteNoise => "what is left is white noise",
            Self::Elbow => "further components gain far less",
            Self::HalvesAgree => "no rank is clear; two halves of the data agree on this one",
            Self::HiddenEntries => "no rank is clear; this one predicts hidden entries best",
            Self::Limit => "the highest rank allowed",
        })
    }
}

/// A rank and the evidence for it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Choice {
    pub rank: usize,
    pub reason: RankReason,
}

/// The errors of CP fits of ranks 1, 2 and so on to one tensor.
pub(crate) struct Gains {
    shape: Vec<usize>,
    observed: f64,
    max_rank: usize,
    /// How far above its expectation the gain of a component of noise may lie.
    margin: f64,
    /// The relative error at and below which a fit counts as exact.
    exact: f64,
    /// The relative error at each rank, from rank 0.
    errors: Vec<f64>,
}

impl Gains {
    pub(crate) fn new(
        shape: &[usize],
        observed: f64,
        max_rank: usize,
        margin: f64,
        exact: f64,
    ) -> Self {
        Self {
            shape: shape.iter().copied().filter(|&size| size > 1).collect(),
            observed,
            max_rank,
            margin,
            exact,
            errors: vec![1.0],
        }
    }

    /// Records the relative error at the next rank, and returns the gain.
    pub(crate) fn push(&mut self, error: f64) -> f64 {
        let last = self.errors[self.fitted()];
        self.errors.push(error.max(f64::EPSILON).min(last));
        self.gain(self.fitted())
    }

    /// The rank to fit next, unless the errors so far are all the evidence to be had.
    pub(crate) fn next_rank(&self) -> Option<usize> {
        let fitted = self.fitted();
        if fitted == 0 {
            return Some(1);
        }
        let pair = |rank: usize| self.gain(rank) + self.gain(rank - 1);
        let has_faded = fitted >= USUAL_RANKS + LOOK_AHEAD
            && (self.elbow().is_some() || pair(fitted) < KEEPING_UP * pair(fitted / 2));
        let is_done = self.conclusive().is_some()
            || fitted >= self.max_rank.saturating_add(LOOK_AHEAD)
            || self.freedom(fitted + 1) < 1.0
            || has_faded;
        (!is_done).then_some(fitted + 1)
    }

    /// The rank that the errors single out, if they do.
    pub(crate) fn choice(&self) -> Option<Choice> {
        let choice = self.conclusive().or_else(|| self.elbow());
        Some(self.within_limit(choice.or_else(|| self.beyond_limit())?))
    }

    /// The highest rank whose component gains more than noise would, and at least 1.
    pub(crate) fn last_real(&self) -> usize {
        let last = (1..=self.fitted()).rev().find(|&rank| !self.is_noise(rank));
        last.unwrap_or(1)
    }

    /// Whether component `rank` gains no more than the best one of white noise, which holds about
    /// `(Σ √Iₙ)²` of the residual's degrees of freedom.
    fn is_noise(&self, rank: usize) -> bool {
        let roots: f64 = self.shape.iter().map(|&size| (size as f64).sqrt()).sum();
        self.gain(rank) < self.margin * roots * roots / self.freedom(rank - 1)
    }

    pub(crate) fn within_limit(&self, choice: Choice) -> Choice {
        if choice.rank <= self.max_rank {
            return choice;
        }
        Choice {
            rank: self.max_rank,
            reason: RankReason::Limit,
        }
    }

    fn conclusive(&self) -> Option<Choice> {
        let fitted = self.fitted();
        if self.errors[fitted] <= self.exact {
            return Some(Choice {
                rank: fitted,
                reason: RankReason::Exact,
            });
        }
        // A small tensor may have room for only one component more.
        let needed = if self.freedom(fitted + 1) < 1.0 {
            1
        } else {
            LOOK_AHEAD
        };
        let rank = self.last_real();
        (fitted >= rank + needed).then_some(Choice {
            rank,
            reason: RankReason::WhiteNoise,
        })
    }

    fn elbow(&self) -> Option<Choice> {
        let real = || (2..=self.judged()).filter(|&rank| !self.is_noise(rank));
        let sharpest = real().map(|rank| self.fall(rank)).fold(0.0, f64::max);
        let least_fall = ELBOW.max(BESIDE_SHARPEST * sharpest);
        Some(Choice {
            rank: real().rev().find(|&rank| self.fall(rank) >= least_fall)?,
            reason: RankReason::Elbow,
        })
    }

    /// The first rank that is not allowed, if the gains are still rising there.
    fn beyond_limit(&self) -> Option<Choice> {
        let rank = self.max_rank.saturating_add(1);
        let is_rising = rank <= self.fitted() && self.gain(rank) >= self.gain((rank / 2).max(2));
        is_rising.then_some(Choice {
            rank,
            reason: RankReason::Limit,
        })
    }

    fn fitted(&self) -> usize {
        self.errors.len() - 1
    }

    /// The highest rank beyond which enough components were fitted.
    fn judged(&self) -> usize {
        self.fitted().saturating_sub(LOOK_AHEAD)
    }

    fn gain(&self, rank: usize) -> f64 {
        2.0 * (self.errors[rank - 1] / self.errors[rank]).ln()
    }

    /// The gain at `rank` over the largest of those just after it.
    fn fall(&self, rank: usize) -> f64 {
        let later = (1..=LOOK_AHEAD).map(|ahead| self.gain(rank + ahead));
        self.gain(rank) / later.fold(f64::MIN_POSITIVE, f64::max)
    }

    /// The observed entries less the free parameters at `rank`. A model has no more parameters than
    /// a matrix of its rank with the shape of any unfolding.
    fn freedom(&self, rank: usize) -> f64 {
        let rank = rank as f64;
        let sizes = || self.shape.iter().map(|&size| size as f64);
        let entries: f64 = sizes().product();
        let as_matrix = |rows: f64| {
            let cols = entries / rows;
            let rank = rank.min(rows).min(cols);
            rank * (rows + cols - rank)
        };
        let as_tensor = rank * (1.0 + sizes().map(|size| size - 1.0).sum::<f64>());
        self.observed - sizes().map(as_matrix).fold(as_tensor, f64::min)
    }
}
