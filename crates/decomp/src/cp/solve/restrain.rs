//! Keeping components from growing without bound.
//!
//! A best fit of a given rank need not exist: the error may creep down for ever while components
//! grow and cancel. A penalty on the squared weights stops that at almost no cost in error. It is
//! applied only to a fit that shows the symptom, so that all others stay exact least squares.

use polyad_tensor_core::Real;

use super::descent::descend;
use super::factors::weights;
use super::problem::Problem;
use super::run::Run;
use crate::{Cp, CpParams, Result};

/// A component with more than this many times the norm of the tensor must be mostly cancelled.
const HUGE: f64 = 3.0;
/// The share of the error that is given up to shrink a cancelling pair that is not huge.
const AFFORDABLE: f64 = 5e-4;
/// Each round raises the penalty by this factor, up to the largest.
const RAISE: f64 = 5.0;
const LARGEST_PENALTY: f64 = 0.1;
/// Along a diverging path the error falls as a power of the weights, and at most as the square. A
/// fit whose error rises faster than this power as they shrink is a true optimum.
const STEEPEST_POWER: f64 = 3.0;
/// A rough descent tells whether a penalty is large enough.
const ROUND_TOLERANCE: f64 = 1e-7;

/// What tells whether a fit has diverged.
struct Symptoms {
    error: f64,
    /// The largest weight, over the norm of the whole tensor.
    size: f64,
    has_cancelling_pair: bool,
}

impl Symptoms {
    fn of<T: Real>(problem: &Problem<'_, T>, run: &Run) -> Result<Self> {
        let weights = weights(&run.factors);
        let model = Cp::<f64>::from_columns(vec![1.0; weights.len()], run.factors.clone())?;
        let share = problem.source.readings() / problem.source.volume();
        Ok(Self {
            error: problem.error(&run.factors)?,
            size: weights.into_iter().fold(0.0, f64::max) * share.sqrt(),
            has_cancelling_pair: model.divergence().is_some(),
        })
    }

    fn is_tame(&self) -> bool {
        self.size <= HUGE && !self.has_cancelling_pair
    }
}

/// The penalty of a prior under which a weight is about as large as the tensor, given the `error`
/// that is left.
pub(super) fn least_penalty<T: Real>(problem: &Problem<'_, T>, error: f64) -> f64 {
    error * error / problem.source.volume()
}

/// `plain` if it is tame or a true optimum, and otherwise the fit under the least penalty that
/// tames it.
pub(super) fn restrain<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    plain: Run,
) -> Result<Run> {
    // No component is large, which needs no pass over the tensor to see.
    if weights(&plain.factors).iter().all(|&weight| weight <= 0.9) {
        return Ok(plain);
    }
    let first = Symptoms::of(problem, &plain)?;
    if first.is_tame() || problem.convergence(1.0).is_exact(first.error / first.size) {
        return Ok(plain);
    }
    let mut penalty = least_penalty(problem, first.error);
    let mut best = plain.clone();
    let mut size = first.size;
    while penalty <= LARGEST_PENALTY {
        let run = continued(params, problem, &best, penalty)?;
        let now = Symptoms::of(problem, &run)?;
        let cost = now.error / first.error;
        if size <= HUGE && cost > 1.0 + AFFORDABLE {
            break;
        }
        if cost > 2.0 * (first.size / now.size).max(1.0).powf(STEEPEST_POWER) {
            return Ok(plain);
        }
        best = run;
        size = now.size;
        if now.is_tame() {
            break;
        }
        penalty *= RAISE;
    }
    Ok(best)
}

/// The descent from `run` under `penalty`, with sweeps of its own.
fn continued<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    run: &Run,
    penalty: f64,
) -> Result<Run> {
    let start = Run {
        penalty,
        ..run.resumed()
    };
    descend(
        params,
        &problem.with_penalty(penalty),
        start,
        run.sweeps + params.max_sweeps.div_ceil(8),
        params.tolerance.max(ROUND_TOLERANCE),
    )
}
