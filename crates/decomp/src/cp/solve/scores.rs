//! New slices under a fitted model.

use std::ops::ControlFlow;
use std::sync::Arc;

use polyad_tensor_core::{Matrix, Observer, Real, vector};
use rayon::prelude::*;

use super::constrained::Rules;
use super::factors::{grams, hadamard};
use super::gaps::Gaps;
use super::prior::{Prior, Readings};
use super::problem::Problem;
use super::role::Role;
use super::rows::{RowSolver, excess};
use super::{als, contraction};
use crate::cp::Form;
use crate::source::Source;
use crate::{Constraint, Cp, Result};

/// The steps of EM that learn the noise of one slice.
const NOISE_STEPS: usize = 20;

/// The rows of the factor of `mode` that best explain `source`, given the rest of `model`.
pub(in crate::cp) fn scores<T: Real>(
    model: &Cp<T>,
    source: Source<'_, T>,
    mode: usize,
) -> Result<Matrix<T>> {
    let scores = solve(&model.cast()?, source, mode)?;
    let shape = scores.shape();
    let scores = scores.into_cast().into_tensor(&shape)?;
    Ok(scores.into_finite()?.into_matrix())
}

fn solve<T: Real>(model: &Cp, source: Source<'_, T>, mode: usize) -> Result<Matrix> {
    let mut roles = vec![Role::Fixed; source.order()];
    roles[mode] = if model.forms[mode].is_nonnegative() {
        Role::Nonnegative
    } else {
        Role::Free
    };
    let observer = Observer::default();
    let mut problem = Problem::new(source, &roles, 0.0, &observer)?;
    if model.forms[mode] == Form::Simplex {
        return shares(model, &mut problem, mode);
    }

    // A component of weight 0 is absent, and must not take part.
    let per_weight = |value: &dyn Fn(f64) -> f64| {
        let weights = model.weights.iter();
        Vec::from_iter(weights.map(|&weight| if weight > 0.0 { value(weight) } else { 0.0 }))
    };
    let mut factors = model.factors.clone();
    factors[usize::from(mode == 0)].scale_columns(&per_weight(&|_| 1.0));
    let new_rows = Matrix::zeros(source.shape()[mode], model.rank())?;
    let mut known_rows = std::mem::replace(&mut factors[mode], new_rows);
    als::solve_mode(&problem, &mut factors, mode)?;

    let unit = source.norm() * source.scale();
    if let Some(gaps) = &problem.gaps {
        known_rows.scale_columns(&per_weight(&|weight| (weight / unit).min(1e100)));
        shrink(&problem, gaps, &known_rows, &mut factors, mode)?;
    }
    let mut scores = factors.swap_remove(mode);
    scores.scale_columns(&per_weight(&|weight| unit / weight));
    Ok(scores)
}

/// The best rows that sum to one. A slice without readings gets the mean row.
fn shares<T: Real>(model: &Cp, problem: &mut Problem<'_, T>, mode: usize) -> Result<Matrix> {
    let source = problem.source;
    let params = Cp::params(model.rank()).constrain(mode, Constraint::Simplex);
    problem.rules = Some(Arc::new(Rules::new(&params, source.shape(), problem.roles)));
    let mut factors = model.factors.clone();
    let sizes = model
        .weights
        .iter()
        .map(|weight| weight / source.scale() / source.norm());
    factors[usize::from(mode == 0)]
        .scale_columns(&Vec::from_iter(sizes.map(|size| size.min(1e100))));
    let known = &model.factors[mode];
    let mean = known
        .t()
        .matvec(&vec![(known.rows() as f64).recip(); known.rows()])?;
    factors[mode] = Matrix::from_fn(source.shape()[mode], model.rank(), |_, r| mean[r])?;
    als::solve_mode(problem, &mut factors, mode)?;
    Ok(factors.swap_remove(mode))
}

/// Moves the least-squares rows of the slices with gaps to their likeliest values, as rows of the
/// kind of `known_rows`. Each slice has its own noise, so that its scores depend on no other.
fn shrink<T: Real>(
    problem: &Problem<'_, T>,
    gaps: &Gaps,
    known_rows: &Matrix,
    factors: &mut [Matrix],
    mode: usize,
) -> Result<()> {
    let source = problem.source;
    let rank = known_rows.cols();
    let known_rows: Vec<&[f64]> = known_rows.iter_rows().collect();
    let prior = Prior::of(&known_rows, Matrix::zeros(rank, rank)?, true)?;
    let dense = hadamard(&grams(factors)?, &[mode]);
    let solver = problem.row_solver(mode, true);
    let slice_len = source.volume() / source.shape()[mode] as f64;
    let mut visit = |_, products: Matrix, factors: &mut [Matrix]| {
        let (before, rest) = factors.split_at_mut(mode);
        let (own, after) = rest.split_first_mut().expect("the mode has a factor");
        let others: Vec<&Matrix> = before.iter().chain(&*after).collect();
        let rows = own.as_mut_slice().par_chunks_exact_mut(rank).enumerate();
        rows.filter(|&(index, _)| (gaps.observed(mode, index) as f64) < slice_len)
            .try_for_each(|(index, row)| {
                let readings = Readings {
                    gamma: &gaps.gamma(mode, index, &dense, &others)?,
                    products: products.row(index),
                    count: gaps.observed(mode, index),
                };
                let squares = (source.slice_norm(mode, index)? / source.norm()).powi(2);
                infer(row, &prior, &readings, squares, solver)
            })?;
        Ok(ControlFlow::Break(()))
    };
    contraction::pass(source, &[mode], factors, &mut visit).map(drop)
}

/// Learns the noise of `readings`, whose sum of squares is `squares`, and `row` with it.
fn infer(
    row: &mut [f64],
    prior: &Prior,
    readings: &Readings<'_>,
    squares: f64,
    solver: RowSolver,
) -> Result<()> {
    // Without readings to spare, least squares leaves no residual to measure the noise by.
    if readings.count <= row.len() {
        row.copy_from_slice(prior.mean());
    }
    if readings.count == 0 {
        return Ok(());
    }
    let mut doubt = 0.0;
    let mut last_noise = 0.0;
    for _ in 0..NOISE_STEPS {
        let misfit = squares + excess(row, readings.gamma, readings.products)?;
        let noise = (misfit.max(0.0) + doubt).max(1e-60) / readings.count as f64;
        if (noise - last_noise).abs() < 0.01 * noise {
            break;
        }
        let posterior = prior.posterior(row, readings, noise, Some(solver))?;
        doubt = vector::dot(readings.gamma.as_slice(), posterior.covariance.as_slice());
        last_noise = noise;
    }
    Ok(())
}
