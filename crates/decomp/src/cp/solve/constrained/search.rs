//! From the runs of a free fit to the best one under the constraints.

use std::ops::ControlFlow;
use std::sync::Arc;

use polyad_tensor_core::{Matrix, Real};

use super::bound;
use super::rules::Rules;
use super::system::System;
use crate::cp::solve::descent::descend;
use crate::cp::solve::factors::{grams, hadamard};
use crate::cp::solve::problem::Problem;
use crate::cp::solve::role::Role;
use crate::cp::solve::rows::RowSolver;
use crate::cp::solve::run::Run;
use crate::cp::solve::{contraction, restrain, trials, true_error};
use crate::sign::fix_signs;
use crate::{Constraint, CpParams, Result};

/// Each relaxed fit gets this many sweeps under the constraints before the best is chosen.
const TRIAL_SWEEPS: usize = 40;
const TRIAL_TOLERANCE: f64 = 1e-6;

/// From the `relaxed` fits, which keep only non-negativity, to the fits under all constraints, from
/// the best down.
pub(in crate::cp::solve) fn impose<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    mut relaxed: Vec<Run>,
) -> Result<Vec<Run>> {
    let mut rules = Rules::new(params, problem.source.shape(), problem.roles);
    let under = |rules: &Rules| Problem {
        rules: Some(Arc::new(rules.clone())),
        ..problem.clone()
    };
    let proceed = |problem: &Problem<'_, T>, run: &Run, sweeps: usize, tolerance: f64| {
        descend(
            params,
            problem,
            run.resumed(),
            run.sweeps.saturating_add(sweeps),
            tolerance,
        )
    };
    let mut bounded = under(&rules);
    if rules.has_shape() {
        relaxed = trials::ranked(&bounded, relaxed.len(), |index| {
            let mut run = relaxed[index].clone();
            enter(params, &bounded, &mut run.factors)?;
            rules.project(&mut run.factors)?;
            let sweeps = TRIAL_SWEEPS.min(params.max_sweeps);
            proceed(
                &bounded,
                &run,
                sweeps,
                params.tolerance.max(TRIAL_TOLERANCE),
            )
        })?;
    }
    let best = &mut relaxed[0];
    if rules.has_penalty() {
        set_strengths(&mut rules, problem, &mut best.factors)?;
        bounded = under(&rules);
    }
    *best = proceed(&bounded, best, params.max_sweeps, params.tolerance)?;
    if params.is_guarded() && params.max_sweeps > 0 {
        *best = restrain::restrain(params, &bounded, best.clone())?;
    }
    if rules.has_penalty() {
        refit_sizes(&bounded.with_penalty(best.penalty), &mut best.factors)?;
    }
    Ok(relaxed)
}

/// Moves signs and lengths between the modes, which leaves the tensor as it is, so that the factors
/// come near what is allowed.
fn enter<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    factors: &mut [Matrix],
) -> Result<()> {
    let scalable = problem.scalable();
    let is_free = |&mode: &usize| problem.roles[mode] == Role::Free;
    let (peaked, signless): (Vec<usize>, Vec<usize>) = (0..factors.len())
        .filter(is_free)
        .partition(|&mode| params.has(mode, Constraint::Unimodal));
    if let Some(&taker) = signless.last().or(peaked.last()) {
        for &mode in peaked.iter().filter(|&&mode| mode != taker) {
            let signs = fix_signs(&mut factors[mode]);
            factors[taker].scale_columns(&signs);
        }
    }
    for mode in (0..factors.len()).filter(|&mode| params.has(mode, Constraint::Simplex)) {
        let scales = bound::scales_towards_simplex(&factors[mode])?;
        factors[mode].scale_columns(&scales);
        factors[scalable[0]]
            .scale_columns(&Vec::from_iter(scales.iter().map(|scale| scale.recip())));
    }
    problem.balance(factors);
    Ok(())
}

/// Visits the system of each of `modes`.
fn with_systems<T: Real>(
    problem: &Problem<'_, T>,
    modes: &[usize],
    factors: &mut [Matrix],
    mut visit: impl FnMut(usize, System, &mut [Matrix]) -> Result<()>,
) -> Result<()> {
    let grams = grams(factors)?;
    let mut visit = |mode, products, factors: &mut [Matrix]| {
        let system = problem.system(mode, products, factors, &hadamard(&grams, &[mode]))?;
        visit(mode, system, factors).map(ControlFlow::Continue)
    };
    contraction::pass(problem.source, modes, factors, &mut visit).map(drop)
}

/// Sets the penalties from the noise that the fit without them leaves.
fn set_strengths<T: Real>(
    rules: &mut Rules,
    problem: &Problem<'_, T>,
    factors: &mut [Matrix],
) -> Result<()> {
    let readings = problem.source.readings();
    let parameters: usize = factors
        .iter()
        .map(|factor| (factor.rows() - 1) * factor.cols())
        .sum();
    let freedom = (readings - parameters as f64).max(0.1 * readings);
    let noise = true_error(problem.source, factors)?.max(T::EPSILON).powi(2) / freedom;
    with_systems(
        problem,
        &problem.moving(),
        factors,
        |mode, system, factors| {
            rules.set_strengths(mode, &system, factors, noise);
            Ok(())
        },
    )
}

/// Undoes the shrinkage of the components as wholes that a penalty brings.
fn refit_sizes<T: Real>(problem: &Problem<'_, T>, factors: &mut [Matrix]) -> Result<()> {
    let solver = RowSolver {
        nonnegative: true,
        ridge: 0.0,
        epsilon: T::EPSILON,
        thorough: true,
    };
    with_systems(
        problem,
        &problem.scalable()[..1],
        factors,
        |mode, system, factors| {
            let (gamma, products) = system.of_scales(&factors[mode])?;
            let mut scales = vec![1.0; products.len()];
            solver.update(&mut scales, &gamma, &products)?;
            // A column that became zero would lose its shape.
            scales
                .iter_mut()
                .for_each(|scale| *scale = scale.max(1e-20));
            factors[mode].scale_columns(&scales);
            Ok(())
        },
    )
}
