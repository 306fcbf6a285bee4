//! Which starts are tried, and on what form of the slices.

use std::ops::RangeInclusive;

use polyad_tensor_core::{Matrix, Random};
use rayon::prelude::*;

use super::descent::{Goal, Problem, Run};
use super::direct;
use super::point::{Point, normalize, sum_signs};
use super::slices::Slices;
use crate::{Parafac2Params, Result};

/// The sweeps after which the starts are compared, and how many go on from there.
const HEATS: [(usize, usize); 2] = [(30, 3), (150, 1)];
/// A start rests in a heat once a sweep gains less than this share.
const HEAT_TOLERANCE: f64 = 1e-6;
/// Scores may have signs if that leaves no more than this share of the error. Each sign is a free
/// choice, so noise alone gains a little.
const WITH_SIGNS: f64 = 0.97;
/// The sweeps after which fits with and without signs are compared.
const SETTLING_SWEEPS: usize = 400;
/// Scores with signs get this many times the starts.
const SIGNED_STARTS: usize = 5;
/// No signs are tried below this error.
const EXACT: f64 = 1e-6;

/// The best run on `data`.
pub(super) fn search(params: &Parafac2Params, data: &Slices) -> Result<Run> {
    let nonnegative = params.checked_modes()?;
    let short = match nonnegative[1] {
        true => None,
        false => data.shortened(params.rank)?,
    };
    let wide = short.as_ref().unwrap_or(data);
    let narrow = match nonnegative[2] {
        true => None,
        false => wide.narrowed(params.rank)?,
    };
    let problem = Problem {
        data: narrow.as_ref().unwrap_or(wide),
        nonnegative,
        learns_shared: true,
        observer: &params.observer,
    };
    let mut run = match problem.data.sketched(params.rank, params.seed)? {
        None => best_run(params, problem)?,
        Some(sketch) => {
            // In another basis, the sign of a loading means nothing.
            let rough = Problem {
                data: &sketch,
                nonnegative: [nonnegative[0], nonnegative[1], false],
                ..problem
            };
            let mut run = best_run(params, rough)?;
            let exact = Problem {
                nonnegative: [run.nonnegative[0], nonnegative[1], nonnegative[2]],
                ..problem
            };
            exact.adopt(&mut run)?;
            run
        }
    };
    let problem = Problem {
        nonnegative: run.nonnegative,
        ..problem
    };
    problem.advance(&mut run, final_goal(params))?;
    if narrow.is_some() {
        Problem {
            data: wide,
            ..problem
        }
        .adopt(&mut run)?;
    }
    if !nonnegative[1] {
        run.point.profiles = direct::profiles(&run.point, data)?;
    }
    Ok(run)
}

/// The most promising run, with some way still to go.
fn best_run(params: &Parafac2Params, problem: Problem<'_>) -> Result<Run> {
    match problem.nonnegative[1] {
        true => with_nonnegative_profiles(params, problem),
        false => with_free_profiles(params, problem),
    }
}

/// Most local optima have a score of the wrong sign, so the scores are first kept non-negative.
fn with_free_profiles(params: &Parafac2Params, problem: Problem<'_>) -> Result<Run> {
    let unsigned = Problem {
        nonnegative: [true, false, problem.nonnegative[2]],
        ..problem
    };
    let settle = |problem: Problem<'_>, starts| -> Result<Run> {
        let mut run = race(params, problem, starts)?;
        let goal = Goal {
            tolerance: params.tolerance,
            ..heat_goal(params, SETTLING_SWEEPS)
        };
        problem.advance(&mut run, goal)?;
        Ok(run)
    };
    let best = settle(
        unsigned,
        random_starts(params, unsigned, 0..=params.restarts)?,
    )?;
    if problem.nonnegative[0] || best.loss < EXACT {
        return Ok(best);
    }
    let few = params.restarts / 3;
    let mut starts = random_starts(params, problem, 0..=few)?;
    starts.push(problem.start(best.point.clone())?);
    let signed = settle(problem, starts)?;
    if signed.loss > WITH_SIGNS * best.loss {
        return Ok(best);
    }
    // Signs bring many more local optima, and so get more starts.
    let starts = random_starts(
        params,
        problem,
        few + 1..=params.restarts.saturating_mul(SIGNED_STARTS).max(1),
    )?;
    let other = settle(problem, starts)?;
    Ok(if other.loss < signed.loss {
        other
    } else {
        signed
    })
}

/// One start is the fit with free profiles, cut off at zero.
fn with_nonnegative_profiles(params: &Parafac2Params, problem: Problem<'_>) -> Result<Run> {
    let relaxed = Problem {
        nonnegative: [true, false, problem.nonnegative[2]],
        ..problem
    };
    let mut point = race(
        params,
        relaxed,
        random_starts(params, relaxed, 0..=params.restarts / 3)?,
    )?
    .point;
    if !problem.nonnegative[2] {
        point.turn(&sum_signs(&point.profiles));
    }
    point.profiles.iter_mut().for_each(cut_off);
    let mut starts = random_starts(params, problem, 0..=params.restarts / 2)?;
    starts.push(problem.start(point)?);
    race(params, problem, starts)
}

/// Makes a `profile` non-negative, with columns of unit length.
pub(super) fn cut_off(profile: &mut Matrix) {
    let entries = profile.as_mut_slice().iter_mut();
    entries.for_each(|entry| *entry = entry.max(0.0));
    normalize(profile);
}

fn random_starts(
    params: &Parafac2Params,
    problem: Problem<'_>,
    indices: RangeInclusive<usize>,
) -> Result<Vec<Run>> {
    let start = |index: usize| {
        let mut random = Random::stream(params.seed, index as u64);
        problem.start(Point::random(
            problem.data,
            params.rank,
            problem.nonnegative,
            &mut random,
        )?)
    };
    indices.map(start).collect()
}

/// The run that leads after the last heat.
fn race(params: &Parafac2Params, problem: Problem<'_>, mut runs: Vec<Run>) -> Result<Run> {
    for (sweeps, survivors) in HEATS {
        let goal = heat_goal(params, sweeps);
        runs.par_iter_mut()
            .try_for_each(|run| problem.advance(run, goal))?;
        runs.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        runs.truncate(survivors);
    }
    Ok(runs.swap_remove(0))
}

fn heat_goal(params: &Parafac2Params, sweeps: usize) -> Goal {
    Goal {
        // The winner must have sweeps left, with which to tell whether it has converged.
        max_sweeps: sweeps.min(params.max_sweeps / 2),
        tolerance: params.tolerance.max(HEAT_TOLERANCE),
    }
}

pub(super) fn final_goal(params: &Parafac2Params) -> Goal {
    Goal {
        max_sweeps: params.max_sweeps,
        tolerance: params.tolerance,
    }
}
