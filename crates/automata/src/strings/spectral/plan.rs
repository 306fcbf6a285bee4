//! Spectral learning as passes over the strings: choose the contexts, then count their pairs.

use std::sync::Arc;

use polyad_tensor_core::memory;
use polyad_tensor_core::passes::{Plan, Step};

use super::basis::Basis;
use super::counts::{Pairs, Pass};
use super::hankel::{Hankel, Nested};
use super::trie::Trie;
use crate::{Error, HankelCounts, Repair, Result, SpectralParams, Strings, WaFit};

/// Spectral learning at a given rank from strings that come in batches or lie in several places.
///
/// ```
/// use polyad_automata::{StochasticWa, Strings, tensor_core::passes};
///
/// let all = Strings::from_iter(2, (0..90).map(|n| vec![n % 2; n as usize % 5]))?;
/// let even = all.filter(|i| i % 2 == 0);
/// let odd = all.filter(|i| i % 2 == 1);
/// let params = StochasticWa::params().rank(3);
/// assert_eq!(
///     passes::run(params.plan(2)?, || [&even, &odd])?.model,
///     params.fit(&all)?.model
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct SpectralPlan {
    params: SpectralParams,
    rank: usize,
    empty: HankelCounts,
}

impl SpectralParams {
    /// The first of the two passes of a fit.
    ///
    /// # Errors
    /// A parameter out of range; no rank, or refining, both of which need the strings themselves.
    pub fn plan(&self, alphabet_size: usize) -> Result<SpectralPlan> {
        self.check()?;
        Strings::new(alphabet_size)?;
        match self.rank {
            Some(rank) if !self.refine => Ok(SpectralPlan {
                params: self.clone(),
                rank,
                empty: self.first_pass(alphabet_size),
            }),
            _ => Err(Error::Unsupported(
                "a fit from counts needs a rank, and cannot refine",
            )),
        }
    }

    pub(super) fn first_pass(&self, alphabet_size: usize) -> HankelCounts {
        HankelCounts {
            alphabet_size,
            strings: 0,
            pass: Pass::Contexts {
                length: self.context_length,
                ngrams: Trie::new(),
            },
        }
    }

    /// The empty counts of the second pass, if `counts` are of the first.
    pub(super) fn second_pass(&self, counts: &HankelCounts) -> Option<HankelCounts> {
        let Pass::Contexts { ngrams, .. } = &counts.pass else {
            return None;
        };
        let basis = Arc::new(Basis::choose(ngrams, self.statistic, self.contexts));
        Some(HankelCounts {
            alphabet_size: counts.alphabet_size,
            strings: 0,
            pass: Pass::Pairs {
                basis,
                pairs: Pairs::default(),
            },
        })
    }

    /// Both passes.
    pub(super) fn count(&self, strings: &Strings) -> Result<HankelCounts> {
        let mut counts = self.first_pass(strings.alphabet_size());
        loop {
            self.observer.report(
                "counting",
                usize::from(matches!(counts.pass, Pass::Pairs { .. })),
                2,
                None,
            )?;
            counts.update(strings)?;
            let Some(next) = self.second_pass(&counts) else {
                return Ok(counts);
            };
            counts = next;
        }
    }

    /// The automata up to `rank`, from the counts of the second pass.
    pub(super) fn solve(&self, counts: &HankelCounts, rank: usize) -> Result<Nested> {
        let (Pass::Pairs { basis, pairs }, 1..) = (&counts.pass, counts.strings) else {
            return Err(Error::NoStrings);
        };
        let most = rank.min(basis.left.nodes.len());
        memory::checked_len::<[f64; 3]>(&[counts.alphabet_size, most, most])?;
        Hankel::new(
            basis,
            pairs,
            counts.alphabet_size,
            counts.strings,
            self.smoothing,
        )?
        .solve(rank, self.seed, &self.observer)
    }

    /// The automaton of `rank`. A rank that was chosen, and not given, may be lowered.
    pub(super) fn conclude(&self, nested: &Nested, rank: usize, repair: Repair) -> Result<WaFit> {
        let hankel_rank = nested.values.len();
        if hankel_rank < self.rank.unwrap_or(1) {
            return Err(Error::RankTooLarge { rank, hankel_rank });
        }
        Ok(WaFit {
            model: nested.at_most(rank, repair)?,
            rank: rank.min(hankel_rank),
            candidates: Vec::new(),
        })
    }
}

impl Plan for SpectralPlan {
    type Statistics = HankelCounts;
    type Output = WaFit;

    fn start(&self) -> HankelCounts {
        self.empty.clone()
    }

    fn step(self, counts: HankelCounts) -> Result<Step<Self, WaFit>> {
        self.empty.check_same_plan(&counts)?;
        if let Some(empty) = self.params.second_pass(&counts) {
            return Ok(Step::Again(Self { empty, ..self }));
        }
        let nested = self.params.solve(&counts, self.rank)?;
        let fit = self.params.conclude(&nested, self.rank, Repair::Absolute)?;
        Ok(Step::Done(fit))
    }
}
