//! Whether two halves of the samples, fitted apart, give the same components.

use polyad_tensor_core::Real;

use crate::cp::part::{Part, halves};
use crate::cp::solve;
use crate::source::Source;
use crate::{Cp, CpParams, CpSolver, CpStart, Result};

const BRIEF_SWEEPS: usize = 40;
const BRIEF_TOLERANCE: f64 = 1e-4;

/// How the halves of a [split-half analysis](crate::CpEvidence::split_half) are fitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SplitHalf {
    /// Does not fit the halves, so there is no split-half score.
    Skip,
    /// As [`Brief`](Self::Brief) where that adds little to the time of the whole fit, and otherwise
    /// as [`Skip`](Self::Skip).
    IfCheap,
    /// Fits each half from one start and to a loose tolerance. A half may then miss its best fit,
    /// which tends to lower the agreement.
    Brief,
    /// Fits each half as thoroughly as the whole tensor, which takes about as long as the whole
    /// fit.
    Full,
}

impl CpParams {
    /// Whether the fit runs all its starts, at length, on all of `source`. Brief fits to the halves
    /// are then a small part of its time.
    fn has_costly_fit<T: Real>(&self, rank: usize, source: Source<'_, T>) -> bool {
        let has_all_starts =
            self.start == CpStart::Auto && self.restarts.is_none() && self.warm_start.is_none();
        let is_large = source.stored().saturating_mul(rank) >= solve::CHEAP_PASS;
        let is_compressed = is_large && !source.has_gaps();
        let is_listed = matches!(source, Source::Sparse(_)) && !source.is_weighted();
        has_all_starts && !is_compressed && !is_listed
    }

    /// See [`CpEvidence::split_half`](crate::CpEvidence::split_half).
    pub(super) fn split_half<T: Real>(
        &self,
        rank: usize,
        source: Source<'_, T>,
        effort: SplitHalf,
    ) -> Result<Option<f64>> {
        let is_constrained = |mode| self.is_nonnegative(mode) || self.is_shaped(mode);
        let is_unique = source.order() > 2 || (0..2).any(is_constrained);
        let effort = match effort {
            SplitHalf::IfCheap if self.has_costly_fit(rank, source) => SplitHalf::Brief,
            SplitHalf::IfCheap => SplitHalf::Skip,
            effort => effort,
        };
        if effort == SplitHalf::Skip || !is_unique || !self.fixed.is_empty() {
            return Ok(None);
        }
        let mut params = self.at_rank(rank);
        if params.warm_start.take().is_some() {
            params.start = CpStart::Auto;
        }
        if effort == SplitHalf::Brief {
            params = Self {
                start: CpStart::Gevd,
                solver: CpSolver::Auto,
                restarts: Some(0),
                // Plain least squares would run away in the gaps.
                is_brief: !source.has_gaps(),
                max_sweeps: BRIEF_SWEEPS,
                tolerance: BRIEF_TOLERANCE,
                ..params
            };
        }
        match_of_halves(source.shape()[0], rank, self.seed, |samples, seed| {
            let half = Part::of_slices(source, 0, samples)?;
            let half = half.source();
            if half.norm() == 0.0 {
                return Ok(None);
            }
            let mut params = params.clone().seed(seed);
            for (_, positions) in params.positions.iter_mut().filter(|(mode, _)| *mode == 0) {
                *positions = samples.iter().map(|&sample| positions[sample]).collect();
            }
            Ok(Some(solve::fit(&params, half)?.model))
        })
    }
}

/// The factor match, in the other modes, of what `fit` gives for two halves of so many `samples`.
///
/// It gets the indices of a half, and a seed that the other half does not share: two fits from one
/// random start could agree for that reason alone.
pub(in crate::cp) fn match_of_halves<T: Real>(
    samples: usize,
    rank: usize,
    seed: u64,
    fit: impl Fn(&[usize], u64) -> Result<Option<Cp<T>>>,
) -> Result<Option<f64>> {
    if samples / 2 < rank.max(2) {
        return Ok(None);
    }
    // One after the other, so that only half of the tensor is copied at a time.
    let [first, second] = halves(samples, seed);
    let first = fit(&first, seed.wrapping_add(1))?;
    let second = fit(&second, seed.wrapping_add(2))?;
    let pair = first.zip(second);
    Ok(pair.map(|(first, second)| first.match_without(&second, Some(0))))
}
