//! Which starts are tried, and on what form of the slices.

use std::ops::RangeInclusive;

use polyad_tensor_core::{Matrix, Random, Stop};
use rayon::prelude::*;

use super::descent::{Goal, Run};
use super::direct;
use super::point::{Point, normalize, sum_signs};
use super::problem::Problem;
use super::slices::Slices;
use crate::{Parafac2Params, Result};

/// All starts take these sweeps, after which a third go on, but at most `FINALISTS`.
const FIRST_HEAT: usize = 30;
const FINALISTS: usize = 3;
/// The sweeps after which the finalists are compared, with free and with non-negative profiles.
const FREE_FINAL: usize = 300;
const COUPLED_FINAL: usize = 90;
/// A start rests in a heat once a sweep gains less than this share.
const HEAT_TOLERANCE: f64 = 1e-7;
/// Scores may have signs if that leaves no more than this share of the error. Each sign is a free
/// choice, so noise alone gains a little.
const WITH_SIGNS: f64 = 0.97;
/// The sweeps after which fits with and without signs are compared.
const SETTLING_SWEEPS: usize = 400;
/// Scores with signs get this many times the starts.
const SIGNED_STARTS: usize = 5;
/// No signs are tried below this error.
const EXACT: f64 = 1e-6;
/// The most sweeps on the first sketch around a run. Each later one gets half as many again.
const FIRST_SKETCH_SWEEPS: usize = 20;
/// A run returns to the slices once it has converged on so many sketches.
const SETTLED_SKETCHES: usize = 2;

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
    let mut run = match problem.data.leading_directions(params.rank, params.seed)? {
        None => best_run(params, problem)?,
        Some(leading) => on_sketches(params, problem, &leading)?,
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

/// The best run, brought nearly to its end in a few passes over the slices.
fn on_sketches(params: &Parafac2Params, problem: Problem<'_>, leading: &Matrix) -> Result<Run> {
    let [_, are_profiles_bound, are_loadings_bound] = problem.nonnegative;
    let sketch = problem.data.in_basis(leading)?;
    let short = match are_profiles_bound {
        true => None,
        false => sketch.shortened(params.rank)?,
    };
    // In another basis, the sign of a loading means nothing.
    let mut rough = Problem {
        data: short.as_ref().unwrap_or(&sketch),
        nonnegative: [problem.nonnegative[0], are_profiles_bound, false],
        ..problem
    };
    let mut run = best_run(params, rough)?;
    rough.nonnegative = run.nonnegative;
    // The slices themselves have the last word.
    let goal = Goal {
        max_sweeps: params.max_sweeps - params.max_sweeps.div_ceil(4),
        ..final_goal(params)
    };
    if !are_profiles_bound {
        rough.advance(&mut run, goal)?;
        run.point.profiles = direct::profiles(&run.point, &sketch)?;
    }
    let exact = Problem {
        nonnegative: [run.nonnegative[0], are_profiles_bound, are_loadings_bound],
        ..problem
    };
    exact.adopt(&mut run)?;
    // A sketch holds only near the point at which it was made. That moves less and less.
    let mut sweeps = FIRST_SKETCH_SWEEPS;
    let mut settled = 0;
    while settled < SETTLED_SKETCHES && run.sweeps < goal.max_sweeps {
        let data = &exact.data.around(&run.point, leading)?;
        let max_sweeps = goal.max_sweeps.min(run.sweeps + sweeps);
        Problem { data, ..exact }.advance(&mut run, Goal { max_sweeps, ..goal })?;
        settled += usize::from(run.stop == Stop::Converged);
        sweeps += sweeps / 2;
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
    let short = problem.data.shortened(params.rank)?;
    let relaxed = Problem {
        data: short.as_ref().unwrap_or(problem.data),
        nonnegative: [true, false, problem.nonnegative[2]],
        ..problem
    };
    let starts = random_starts(params, relaxed, 0..=params.restarts / 3)?;
    let mut point = race(params, relaxed, starts)?.point;
    if short.is_some() {
        // The rows with gaps keep their order, and so do their fills.
        point.profiles = direct::profiles(&point, problem.data)?;
    }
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
    let finalists = FINALISTS.min(runs.len().div_ceil(3));
    let last_heat = match problem.nonnegative[1] {
        true => COUPLED_FINAL,
        false => FREE_FINAL,
    };
    for (sweeps, survivors) in [(FIRST_HEAT, finalists), (last_heat, 1)] {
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
