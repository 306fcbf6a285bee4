//! Rough descents from several starts, of which only the best goes on.

use std::sync::Arc;

use polyad_tensor_core::Real;
use rayon::prelude::*;

use super::als;
use super::anchor::Anchor;
use super::descent::descend;
use super::factors::total_weight;
use super::problem::Problem;
use super::restrain::least_penalty;
use super::role::Role;
use super::run::Run;
use super::start::Starts;
use crate::{Cp, CpParams, CpStart, Result};

/// Starts are only to be ranked, so they descend to no finer tolerance than this.
const TOLERANCE: f64 = 1e-6;
/// The most sweeps that a start gets before the starts are ranked.
const SWEEPS: usize = 300;
/// The limit for a fit that only estimates its error, or whose sweeps are costly.
const BRIEF_SWEEPS: usize = 25;
/// With gaps, a start gets this many sweeps of least squares at most, and then as many of EM.
const SWEEPS_WITH_GAPS: usize = 40;

/// Every start gets this many sweeps before a race, which are enough to finish an easy fit.
const SWEEPS_BEFORE_RACE: usize = 50;
/// A round of a race ends when a start's sweeps so far reach this share of `max_sweeps`, or of
/// [`RACE_SWEEPS`] if that is less.
const ROUNDS: [f64; 3] = [0.25, 0.5, 0.75];
const RACE_SWEEPS: usize = 2000;
const RACE_TOLERANCE: f64 = 1e-9;

/// The limits of the low-rank fit that an [`Anchor`] pulls the gaps towards.
const ANCHOR_SWEEPS: usize = 45;
const ANCHOR_TOLERANCE: f64 = 1e-3;

/// Up to this many entries, a tensor is copied to `f64` and its starts run side by side.
pub(super) const SMALL: usize = 1 << 17;

/// A rough descent from every start, with the lowest loss first. A lone start needs no ranking,
/// and is returned without a sweep.
pub(super) fn least_squares<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
) -> Result<Vec<Run>> {
    let is_brief = params.is_brief || problem.is_costly();
    with_sweeps(
        params,
        problem,
        if is_brief { BRIEF_SWEEPS } else { SWEEPS },
    )
}

/// Every start on a small core, with the best first. The starts go on in rounds, and the worse half
/// drops out after each.
///
/// Real data has many local optima, and which is the best shows only after hundreds of sweeps. The
/// least penalty on the weights meanwhile keeps a start off the paths on which components cancel,
/// where it would crawl.
pub(super) fn raced<T: Real>(params: &CpParams, problem: &Problem<'_, T>) -> Result<Vec<Run>> {
    if !params.is_guarded() {
        return least_squares(params, problem);
    }
    let mut runs = with_sweeps(params, problem, SWEEPS_BEFORE_RACE)?;
    let mut racing = runs.len();
    for share in ROUNDS {
        let error = runs[0].loss;
        if racing == 1 || problem.convergence(1.0).is_exact(error / 3.0) {
            break;
        }
        let penalized = problem.with_penalty(least_penalty(problem, error));
        let limit = (share * params.max_sweeps.min(RACE_SWEEPS) as f64) as usize;
        let tolerance = params.tolerance.max(RACE_TOLERANCE);
        let ahead = ranked(problem, racing, |index| {
            als::descend(&penalized, runs[index].resumed(), true, limit, tolerance)
        })?;
        runs.splice(..racing, ahead);
        racing = racing.div_ceil(2);
    }
    Ok(runs)
}

/// The run of every start after up to `most` sweeps, with the lowest loss first. About half of
/// `max_sweeps` or more is left for the winner.
fn with_sweeps<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    most: usize,
) -> Result<Vec<Run>> {
    let starts = Starts::new(params, problem)?;
    if starts.len() == 1 {
        return Ok(vec![Run::new(starts.factors(0)?)]);
    }
    let sweeps = most.min(params.max_sweeps.div_ceil(2));
    ranked(problem, starts.len(), |index| {
        let start = Run::new(starts.factors(index)?);
        descend(
            params,
            problem,
            start,
            sweeps,
            params.tolerance.max(TOLERANCE),
        )
    })
}

/// Every start under shrinkage, from the best down. It also gives the problem its anchor.
///
/// EM would take for noise whatever a raw start does not explain, and never fit it. So least
/// squares goes first: plain, which finds weak components, or from every other random start with a
/// penalty, under which none runs away in a gap.
pub(super) fn shrunk<T: Real>(params: &CpParams, problem: &mut Problem<'_, T>) -> Result<Vec<Run>> {
    let tolerance = params.tolerance.max(TOLERANCE);
    let most = if problem.is_costly() {
        SWEEPS_WITH_GAPS / 3
    } else {
        SWEEPS_WITH_GAPS
    };
    let sweeps = most.min(params.max_sweeps.div_ceil(3));
    problem.anchor = anchor(params, problem)?.map(Arc::new);
    let problem = &*problem;
    let starts = Starts::new(params, problem)?;
    if starts.len() == 1
        && params
            .warm_start
            .as_ref()
            .is_some_and(|model| model.rank() == params.rank)
    {
        return Ok(vec![Run::new(starts.factors(0)?)]);
    }
    let rows: usize = problem.source.shape().iter().sum();
    let penalized = problem.with_penalty(rows as f64 / problem.source.volume());
    ranked(problem, starts.len(), |index| {
        // The starts alternate from the end, so the last one is always plain.
        let is_penalized = starts.is_random(index) && (starts.len() - index).is_multiple_of(2);
        let first = if is_penalized { &penalized } else { problem };
        let run = als::descend(
            first,
            Run::new(starts.factors(index)?),
            true,
            sweeps,
            tolerance,
        )?;
        let limit = params.max_sweeps.min(run.sweeps + sweeps);
        descend(params, problem, run, limit, tolerance)
    })
}

/// The pull of the gaps towards a rough fit of far lower rank, without constraints. A tensor with
/// weighted entries gets no anchor, because it has no sharp line between readings and gaps.
fn anchor<T: Real>(params: &CpParams, problem: &Problem<'_, T>) -> Result<Option<Anchor>> {
    let gaps = problem
        .gaps
        .as_ref()
        .filter(|_| !problem.source.is_weighted());
    let (Some(gaps), Some(rank)) = (gaps, Anchor::rank_for(params.rank)) else {
        return Ok(None);
    };
    let roles = vec![Role::Free; problem.roles.len()];
    let mut coarse = Problem {
        roles: &roles,
        ..problem.clone()
    };
    let coarse_params = Cp::params(rank)
        .start(CpStart::Random)
        .restarts(1)
        .seed(params.seed);
    let coarse_params = coarse_params
        .max_sweeps(ANCHOR_SWEEPS)
        .tolerance(ANCHOR_TOLERANCE);
    let factors = shrunk(&coarse_params, &mut coarse)?.swap_remove(0).factors;
    Anchor::new(problem.source, gaps, factors, params.rank).map(Some)
}

/// The runs of `count` trials, from the best down.
pub(super) fn ranked<T: Real>(
    problem: &Problem<'_, T>,
    count: usize,
    trial: impl Fn(usize) -> Result<Run> + Sync,
) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = if problem.source.stored() <= SMALL {
        (0..count)
            .into_par_iter()
            .map(&trial)
            .collect::<Result<_>>()?
    } else {
        (0..count).map(trial).collect::<Result<_>>()?
    };
    runs.sort_by(|a, b| a.loss.total_cmp(&b.loss));
    // Among exact fits the loss is rounding error, and the least cancellation is the better guide.
    // A loss counts as exact up to three times the usual bound. `is_exact` asks only that the
    // tolerance be positive, so the 1.0 is arbitrary.
    let exact = runs
        .iter()
        .take_while(|run| problem.convergence(1.0).is_exact(run.loss / 3.0))
        .count();
    runs[..exact].sort_by(|a, b| total_weight(&a.factors).total_cmp(&total_weight(&b.factors)));
    Ok(runs)
}
