//! Which solver continues a run.

use polyad_tensor_core::Real;

use super::problem::Problem;
use super::run::Run;
use super::{als, gauss_newton, shrink};
use crate::Result;
use crate::cp::{CpParams, CpSolver};

/// The sweeps that ALS gets before Levenberg-Marquardt takes over.
const FIRST_SWEEPS: usize = 30;

/// Continues `run` until it converges or has had `max_sweeps`.
pub(super) fn descend<T: Real>(
    params: &CpParams,
    problem: &Problem<'_, T>,
    run: Run,
    max_sweeps: usize,
    tolerance: f64,
) -> Result<Run> {
    if let Some(gaps) = problem.gaps.as_deref().filter(|_| params.is_guarded()) {
        return shrink::descend(problem, gaps, run, max_sweeps, tolerance);
    }
    let first_sweeps = match params.solver {
        CpSolver::Auto if problem.is_smooth() && tolerance > 0.0 => FIRST_SWEEPS,
        // One sweep brings an arbitrary start to the scale of the data.
        CpSolver::LevenbergMarquardt => 1,
        solver => {
            return als::descend(problem, run, solver != CpSolver::Als, max_sweeps, tolerance);
        }
    };
    let limit = max_sweeps.min(run.sweeps + first_sweeps);
    let run = als::descend(problem, run, true, limit, tolerance)?;
    // In a swamp ALS can look converged; a few cheap Gauss-Newton steps tell.
    if run.sweeps >= max_sweeps || problem.convergence(tolerance).is_exact(run.loss) {
        return Ok(run);
    }
    gauss_newton::descend(problem, run, max_sweeps, tolerance)
}
