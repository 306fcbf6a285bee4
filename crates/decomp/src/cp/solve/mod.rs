//! Fitting: which starts are tried, on what tensor, and with which solver.
//!
//! Inside this module the tensor counts as having norm 1, and the weights are spread over `f64`
//! factors. Only the passes over the tensor run in its own precision.

mod als;
mod anchor;
mod compressed;
mod constrained;
mod contraction;
mod descent;
mod factors;
mod gaps;
mod gauss_newton;
mod gevd;
mod prior;
mod problem;
mod relay;
mod residual;
mod restrain;
mod role;
pub(crate) mod rows;
mod run;
mod scores;
mod shrink;
mod start;
mod tree;
mod trials;
mod triangle;
mod weighted;

use polyad_optim::Patience;
use polyad_tensor_core::{Matrix, Real, Stop};

pub(super) use self::compressed::CHEAP_PASS;
use self::compressed::{Core, SEARCHING};
use self::constrained::Rules;
pub(crate) use self::contraction::{mttkrp, true_error};
use self::descent::descend;
use self::problem::Problem;
pub(super) use self::residual::squares;
use self::role::Role;
pub(crate) use self::rows::{RowSolver, damped_inverse};
use self::run::Run;
pub(super) use self::scores::scores;
pub(crate) use self::tree::contract_fast;
use self::trials::SMALL;
pub(crate) use self::weighted::weighted_sweep;
use super::{Constraint, CpFit, CpParams, CpSolver, Form};
use crate::data::Data;
use crate::empty::{give_mean_row, indices};
use crate::slabs::compress::at_stake;
use crate::source::Source;
use crate::{Cp, EmptySlice, Error, Result};

/// The swamps were crossed on the core, and each sweep is now a pass over the data.
const POLISHING: Patience = Patience {
    steps: 10,
    share: 5e-5,
};

pub(super) fn fit<T: Real>(params: &CpParams, source: Source<'_, T>) -> Result<CpFit<T>> {
    params.check_size(source.shape())?;
    let roles = roles(params, source.order());
    let empty_slices = source.empty_slices()?;
    let (best, rivals) = match source {
        _ if source.norm() == 0.0 => {
            let mut factors = start::zero(params, source.shape())?;
            Rules::new(params, source.shape(), &roles).project(&mut factors)?;
            (Run::new(factors), Vec::new())
        }
        Source::Dense(data) if data.x.len() <= SMALL => {
            let copy = data.x.to_tensor()?.into_cast::<f64>();
            let data = Data {
                x: copy.view(),
                observed: data.observed,
                norm: copy.view().norm(),
                scale: data.scale,
            };
            search(params, Source::Dense(data), &roles)?
        }
        Source::Dense(data) => {
            let entries = data.x.to_contiguous()?;
            let data = Data {
                x: entries.view(),
                ..data
            };
            search(params, Source::Dense(data), &roles)?
        }
        Source::Sparse(_) | Source::Slabs(_) => search(params, source, &roles)?,
    };
    let error = true_error(source, &best.factors)?;
    conclude(params, source, best, rivals, error, empty_slices)
}

/// Goes on from a `rough` fit by ALS alone, for a `source` whose passes are costly.
pub(super) fn polish<T: Real>(
    params: &CpParams,
    source: Source<'_, T>,
    rough: CpFit<T>,
) -> Result<CpFit<T>> {
    let roles = roles(params, source.order());
    let problem = Problem::new(source, &roles, params.ridge, &params.observer)?;
    let problem = problem.with_penalty(rough.penalty);
    let mut factors = Vec::from_iter(rough.model.factors.into_iter().map(Matrix::into_cast));
    let shares = rough
        .model
        .weights
        .iter()
        .map(|weight| weight.to_f64() / source.scale());
    factors[problem.moving()[0]].scale_columns(&Vec::from_iter(shares));
    problem.balance(&mut factors);
    let is_plain = params.ridge == 0.0 && rough.penalty == 0.0;
    let run = Run {
        loss: if is_plain { rough.error } else { f64::INFINITY },
        penalty: rough.penalty,
        ..Run::new(factors)
    };
    let tolerance = at_stake(params.tolerance.cbrt(), rough.error);
    let extrapolate = params.solver != CpSolver::Als;
    let mut run = als::descend(&problem, run, extrapolate, params.max_sweeps, tolerance)?;
    let error = match is_plain && run.sweeps > 0 {
        true => run.loss,
        false => true_error(source, &run.factors)?,
    };
    run.sweeps += rough.sweeps;
    if rough.stop == Stop::Limit {
        run.stop = Stop::Limit;
    }
    Ok(CpFit {
        agreement: rough.agreement,
        ..conclude(params, source, run, Vec::new(), error, Vec::new())?
    })
}

/// The model of the `best` run, in the caller's units.
fn conclude<T: Real>(
    params: &CpParams,
    source: Source<'_, T>,
    mut best: Run,
    rivals: Vec<Vec<Matrix>>,
    error: f64,
    empty_slices: Vec<EmptySlice>,
) -> Result<CpFit<T>> {
    let roles = roles(params, source.order());
    let rank = params.rank;
    for (mode, factor) in best.factors.iter_mut().enumerate() {
        if roles[mode] != Role::Fixed && !params.is_shaped(mode) {
            give_mean_row(factor.as_mut_slice(), rank, &indices(&empty_slices, mode));
        }
    }
    let unit = Cp::<f64>::from_columns(vec![1.0; rank], best.factors.clone())?;
    let matches = rivals
        .into_iter()
        .map(|rival| unit.factor_match(&Cp::from_columns(vec![1.0; rank], rival)?));
    let matches = matches.collect::<Result<Vec<f64>>>()?;

    let form = |mode: usize| match roles[mode] {
        Role::Nonnegative if params.has(mode, Constraint::Simplex) => Form::Simplex,
        Role::Nonnegative => Form::Nonnegative,
        _ if params.has(mode, Constraint::Unimodal) => Form::Peaked,
        _ => Form::Free,
    };
    let forms = Vec::from_iter((0..roles.len()).map(form));
    let mut model = Cp::<T>::with_forms(source.norm() * source.scale(), best.factors, forms)?;
    if params.fixed.is_empty() {
        model = model.canonical();
    } else {
        model.fix_signs(
            &(0..roles.len())
                .filter(|&mode| roles[mode] == Role::Free && form(mode) == Form::Free)
                .collect::<Vec<_>>(),
        );
    }
    let agreement =
        (!matches.is_empty()).then(|| matches.iter().sum::<f64>() / matches.len() as f64);
    Ok(CpFit {
        divergence: model.divergence(),
        model,
        error,
        sweeps: best.sweeps,
        stop: best.stop,
        agreement,
        penalty: best.penalty,
        empty_slices,
    })
}

fn roles(params: &CpParams, order: usize) -> Vec<Role> {
    let role = |mode| match params.fixed_factor(mode) {
        Some(_) => Role::Fixed,
        None if params.is_nonnegative(mode) => Role::Nonnegative,
        None => Role::Free,
    };
    (0..order).map(role).collect()
}

/// The best run, and the factors at which the other starts ended.
fn search<T: Real>(
    params: &CpParams,
    source: Source<'_, T>,
    roles: &[Role],
) -> Result<(Run, Vec<Vec<Matrix>>)> {
    let mut problem = Problem::new(source, roles, params.ridge, &params.observer)?;
    if params.solver == CpSolver::LevenbergMarquardt && !problem.is_smooth() {
        return Err(Error::Unsupported(
            "Levenberg-Marquardt needs a tensor without gaps and no non-negative mode; use ALS",
        ));
    }
    let mut max_sweeps = params.max_sweeps;
    let mut runs = if let Some(core) = Core::of(params, &problem)? {
        let runs = core.trials(params, &problem)?;
        // A run that used up its sweeps on the core may still be in a swamp.
        let patience = match runs[0].stop {
            Stop::Limit => SEARCHING,
            _ => POLISHING,
        };
        problem.patience = params.may_stop_early().then_some(patience);
        if runs[0].penalty > 0.0 {
            // Holding back components has sweeps of its own.
            max_sweeps = max_sweeps.max(runs[0].sweeps + max_sweeps.div_ceil(8));
        }
        runs
    } else if problem.gaps.is_some() && params.is_guarded() {
        trials::shrunk(params, &mut problem)?
    } else {
        let is_large = compressed::large_tensor(params, &problem).is_some();
        problem.patience = (is_large && params.may_stop_early()).then_some(SEARCHING);
        trials::least_squares(params, &problem)?
    };
    let best = runs.remove(0);
    let penalized = problem.with_penalty(best.penalty);
    let mut best = descend(params, &penalized, best, max_sweeps, params.tolerance)?;
    if params.is_guarded() && params.max_sweeps > 0 && best.penalty == 0.0 {
        best = restrain::restrain(params, &problem, best)?;
    }
    if params.has_shaped_mode() {
        // Constraints move the fit far from where the core left it.
        problem.patience = problem.patience.and(Some(SEARCHING));
        runs.insert(0, best);
        runs = constrained::impose(params, &problem, runs)?;
        best = runs.remove(0);
    }
    Ok((best, runs.into_iter().map(|run| run.factors).collect()))
}
