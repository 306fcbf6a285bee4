//! Alternating least squares, with extrapolation.

use std::ops::ControlFlow;

use polyad_tensor_core::parallel::grain;
use polyad_tensor_core::{Matrix, Random, Real, Stop, vector};
use rayon::prelude::*;

use super::factors::{grams, hadamard};
use super::problem::Problem;
use super::relay::Relay;
use super::role::Role;
use super::rows::{RowSolver, excess};
use super::run::Run;
use crate::Result;

/// The first sweeps change direction too much to be extrapolated.
const PLAIN_SWEEPS: usize = 3;

/// Sweeps until `run` converges or has had `max_sweeps`. The loss never rises beyond rounding.
///
/// With `extrapolate`, a sweep starts from a point beyond the last one. The sweep's first product
/// tells whether that point is any good, so a success costs nothing, and a failure half a sweep.
pub(super) fn descend<T: Real>(
    problem: &Problem<'_, T>,
    mut run: Run,
    extrapolate: bool,
    max_sweeps: usize,
    tolerance: f64,
) -> Result<Run> {
    let convergence = problem.convergence(tolerance);
    let first = run.sweeps;
    let mut previous = Vec::new();
    let mut losses = Vec::new();
    let mut streak = 0;
    // Extrapolation moves every factor at once, which leaves nothing to reuse.
    let is_plain =
        !extrapolate && !problem.roles.contains(&Role::Fixed) && problem.compression.is_none();
    let mut relay = Relay::new(problem.source, run.factors[0].cols())?.filter(|_| is_plain);
    if run.sweeps < max_sweeps {
        run.stop = Stop::Limit;
    }
    while run.stop == Stop::Limit && run.sweeps < max_sweeps {
        reseed(problem, &mut run.factors, run.sweeps);
        let mut next = None;
        if extrapolate && run.sweeps >= first + PLAIN_SWEEPS {
            streak += 1;
            let ahead = beyond(
                problem,
                &previous,
                &run.factors,
                streak as f64 / (streak as f64 + 2.0),
            )?;
            next = sweep(problem, ahead, Some(run.loss), None)?;
        }
        let (factors, loss) = match next {
            Some(next) => next,
            None => {
                streak = 0;
                let factors = if extrapolate {
                    run.factors.clone()
                } else {
                    std::mem::take(&mut run.factors)
                };
                sweep(problem, factors, None, relay.as_mut())?
                    .expect("only a sweep with a bound gives up")
            }
        };
        losses.push(loss);
        let creeps = problem
            .patience
            .is_some_and(|patience| patience.is_spent(&losses));
        if creeps || (run.loss.is_finite() && convergence.is_reached(run.loss, loss)) {
            run.stop = Stop::Converged;
        }
        previous = std::mem::replace(&mut run.factors, factors);
        (run.loss, run.sweeps) = (loss, run.sweeps + 1);
        problem
            .observer
            .report("ALS", run.sweeps, max_sweeps, Some(loss))?;
    }
    Ok(run)
}

/// `current + step · (current − previous)`, brought back within the constraints.
pub(super) fn beyond<T: Real>(
    problem: &Problem<'_, T>,
    previous: &[Matrix],
    current: &[Matrix],
    step: f64,
) -> Result<Vec<Matrix>> {
    let mut ahead = current.to_vec();
    for mode in problem.moving() {
        let floor = if problem.roles[mode] == Role::Nonnegative {
            0.0
        } else {
            f64::NEG_INFINITY
        };
        let entries = ahead[mode]
            .as_mut_slice()
            .iter_mut()
            .zip(previous[mode].as_slice());
        entries.for_each(|(entry, previous)| {
            *entry = (*entry + step * (*entry - previous)).max(floor)
        });
    }
    if let Some(rules) = &problem.rules {
        rules.project(&mut ahead)?;
    }
    Ok(ahead)
}

/// Updates each moving factor in turn, and returns them with their loss. Gives up if the loss after
/// the first update is above `bound`.
fn sweep<T: Real>(
    problem: &Problem<'_, T>,
    mut factors: Vec<Matrix>,
    bound: Option<f64>,
    relay: Option<&mut Relay<'_, T>>,
) -> Result<Option<(Vec<Matrix>, f64)>> {
    let modes = problem.moving();
    let mut grams = grams(&factors)?;
    let mut loss = 0.0;
    let visit = &mut |mode: usize, products: Matrix, factors: &mut [Matrix]| {
        let is_first = mode == modes[0];
        let is_last = Some(&mode) == modes.last();
        let gamma = hadamard(&grams, &[mode]);
        let with_gaps = update(problem, mode, &products, factors, &gamma, false)?;
        grams[mode] = factors[mode].view().gram()?;
        if is_last || (is_first && bound.is_some()) {
            let excess = with_gaps.unwrap_or_else(|| {
                let gamma = problem.penalized(gamma.clone(), &gamma);
                vector::dot(gamma.as_slice(), grams[mode].as_slice())
                    - 2.0 * vector::dot(products.as_slice(), factors[mode].as_slice())
            });
            if is_last {
                let lengths = |&mode: &usize| grams[mode].diagonal().into_iter().map(f64::sqrt);
                let lengths = Vec::from_iter(
                    problem
                        .scalable()
                        .iter()
                        .map(|mode| lengths(mode).collect()),
                );
                problem.balance_lengths(factors, &lengths);
            }
            loss = problem.loss(factors, excess)?;
        }
        Ok(if is_first && bound.is_some_and(|bound| loss > bound) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    };
    let flow = match relay {
        Some(relay) => relay.pass(&mut factors, visit)?,
        None => problem.pass(&modes, &mut factors, visit)?,
    };
    Ok(flow.is_continue().then_some((factors, loss)))
}

/// Solves for the factor of `mode` in full.
pub(super) fn solve_mode<T: Real>(
    problem: &Problem<'_, T>,
    factors: &mut [Matrix],
    mode: usize,
) -> Result<()> {
    let gamma = hadamard(&grams(factors)?, &[mode]);
    let mut solve = |mode, products, factors: &mut [Matrix]| {
        update(problem, mode, &products, factors, &gamma, true).map(|_| ControlFlow::Break(()))
    };
    problem.pass(&[mode], factors, &mut solve).map(drop)
}

/// Updates the factor of `mode`, and returns `‖X̂‖² − 2⟨X, X̂⟩` over the observed entries, plus the
/// penalty on the weights, if there are gaps or rules. Otherwise the Gram matrices give it for less.
fn update<T: Real>(
    problem: &Problem<'_, T>,
    mode: usize,
    products: &Matrix,
    factors: &mut [Matrix],
    gamma: &Matrix,
    thorough: bool,
) -> Result<Option<f64>> {
    let solver = problem.row_solver(mode, thorough);
    if let Some(rules) = &problem.rules {
        let system = problem.system(mode, products.clone(), factors, gamma)?;
        let mut ridges = rules.ridges(factors, mode);
        ridges.iter_mut().for_each(|ridge| *ridge += problem.ridge);
        let ridged = system.clone().with_ridges(&ridges);
        if rules.binds(mode) {
            rules.improve(mode, factors, &ridged, thorough)?;
        } else {
            ridged.solve(
                &mut factors[mode],
                RowSolver {
                    ridge: 0.0,
                    ..solver
                },
            )?;
        }
        return Ok(Some(system.value(&factors[mode])));
    }
    let (before, rest) = factors.split_at_mut(mode);
    let (factor, after) = rest.split_first_mut().expect("the mode has a factor");
    let Some(gaps) = &problem.gaps else {
        let gamma = problem.penalized(gamma.clone(), gamma);
        solver.update(factor.as_mut_slice(), &gamma, products.as_slice())?;
        return Ok(None);
    };
    let rank: usize = gamma.rows();
    let others: Vec<&Matrix> = before.iter().chain(&*after).collect();
    let rows = factor
        .as_mut_slice()
        .par_chunks_exact_mut(rank)
        .with_min_len(grain((gaps.work(mode) + rank + 50) * (rank * rank + 50)));
    let update_row = |(i, row): (usize, &mut [f64])| {
        // Too few entries leave the row undetermined; from zero, the step gives the shortest.
        if gaps.observed(mode, i) < rank && !solver.nonnegative {
            row.fill(0.0);
        }
        let gamma = problem.penalized(gaps.gamma(mode, i, gamma, &others)?, gamma);
        solver.update(row, &gamma, products.row(i))?;
        excess(row, &gamma, products.row(i))
    };
    let excesses: Vec<f64> = rows.enumerate().map(update_row).collect::<Result<_>>()?;
    Ok(Some(excesses.iter().sum()))
}

/// A component that is zero in one mode is absent, so its other columns can be drawn anew at no
/// cost. The next update then has a fresh direction to bring it back in. Random columns would
/// break the rules, if there are any.
fn reseed<T: Real>(problem: &Problem<'_, T>, factors: &mut [Matrix], sweep: usize) {
    if problem.rules.is_some() {
        return;
    }
    let modes = problem.moving();
    for r in 0..factors[0].cols() {
        let is_zero = |&mode: &usize| factors[mode].iter_rows().all(|row| row[r] * row[r] == 0.0);
        if problem.ridge != 0.0 || !modes.iter().any(is_zero) {
            continue;
        }
        let mut random = Random::stream(sweep as u64, r as u64);
        for &mode in &modes {
            // High powers favour a few entries, where a flat vector would only meet the mean
            // residual.
            factors[mode].iter_rows_mut().for_each(|row| {
                row[r] = if mode == modes[0] {
                    0.0
                } else {
                    random.uniform().powi(6)
                }
            });
        }
    }
}
