//! Sweeps with momentum, from one start.

use polyad_tensor_core::{Matrix, Stop};

use super::coupling::Coupling;
use super::direct;
use super::point::{Point, solve_rows, sum_signs};
use super::problem::Problem;
use crate::Result;
use crate::convergence::Convergence;

/// Sweeps in a row that must gain too little. Momentum takes a few to build up.
const CALM_SWEEPS: usize = 3;
/// The most sweeps between two updates of a coupling, and the gain below which there are fewer.
const ROUND_SWEEPS: usize = 30;
const ROUND_TOLERANCE: f64 = 1e-6;
/// The fewest sweeps between two revisions of the scores' signs.
const SIGN_SWEEPS: usize = 4;

/// When a run ends.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// Counted from the run's start.
    pub max_sweeps: usize,
    pub tolerance: f64,
}

/// A point on the way down.
#[derive(Clone)]
pub(super) struct Run {
    pub point: Point,
    pub nonnegative: [bool; 3],
    coupling: Option<Coupling>,
    /// The relative error, with any penalty.
    pub loss: f64,
    pub sweeps: usize,
    pub stop: Stop,
}

impl Problem<'_> {
    pub(super) fn start(self, point: Point) -> Result<Run> {
        let coupling = self.nonnegative[1].then(|| Coupling::new(&point));
        Ok(Run {
            coupling: coupling.transpose()?,
            point,
            nonnegative: self.nonnegative,
            loss: f64::INFINITY,
            sweeps: 0,
            stop: Stop::Limit,
        })
    }

    /// Takes `run` over from another form of the same slices, whose columns are in another basis.
    pub(super) fn adopt(self, run: &mut Run) -> Result<()> {
        let (gamma, mut products) = run.point.loading_equations(self.data)?;
        if self.nonnegative[2] && !self.nonnegative[1] {
            let signs = sum_signs([&products]);
            run.point.turn(&signs);
            products.scale_columns(&signs);
        }
        run.point.loadings = Matrix::zeros(self.data.width(), run.point.rank())?;
        solve_rows(
            run.point.loadings.as_mut_slice(),
            &gamma,
            products.as_slice(),
            false,
        )?;
        self.update_loadings(&mut run.point, &gamma, &products)?;
        run.nonnegative = self.nonnegative;
        run.loss = f64::INFINITY;
        Ok(())
    }

    /// Takes `run` further, until it meets the `goal`.
    pub(super) fn advance(self, run: &mut Run, goal: Goal) -> Result<()> {
        if self.nonnegative[1] {
            return self.couple(run, goal);
        }
        if self.nonnegative[0] {
            return self.descend(run, goal);
        }
        // Signs are revised often at first, before the other unknowns have adapted to wrong ones.
        while run.sweeps < goal.max_sweeps {
            let round = Goal {
                max_sweeps: goal
                    .max_sweeps
                    .min(run.sweeps + run.sweeps / 2 + SIGN_SWEEPS),
                ..goal
            };
            self.descend(run, round)?;
            if run.sweeps < goal.max_sweeps && direct::turn_scores(&mut run.point, self.data)? {
                run.stop = Stop::Limit;
            } else if run.stop == Stop::Converged {
                break;
            }
        }
        Ok(())
    }

    /// Descends in rounds, and tightens the coupling between them.
    fn couple(self, run: &mut Run, goal: Goal) -> Result<()> {
        // The error moves with each update of the coupling, so it settles no closer than that.
        let convergence = Convergence::new::<f64>(goal.tolerance * 1e3);
        while run.sweeps < goal.max_sweeps {
            if let Some(coupling) = run.coupling.as_mut().filter(|_| run.sweeps > 0) {
                coupling.tighten(&run.point)?;
            }
            let before = run.loss;
            let round = Goal {
                max_sweeps: goal.max_sweeps.min(run.sweeps + ROUND_SWEEPS),
                tolerance: ROUND_TOLERANCE,
            };
            self.descend(run, round)?;
            let is_exact = run.loss < goal.tolerance;
            let is_calm = is_exact || before.is_finite() && convergence.is_calm(before, run.loss);
            if is_calm
                && let Some(coupling) = &run.coupling
                && coupling.holds(&run.point)?
            {
                run.stop = Stop::Converged;
                return Ok(());
            }
        }
        run.stop = Stop::Limit;
        Ok(())
    }

    /// Sweeps from points that are extrapolated as in Nesterov's method. A sweep that ends higher
    /// is dropped, and the momentum with it.
    fn descend(self, run: &mut Run, goal: Goal) -> Result<()> {
        let convergence = Convergence::new::<f64>(goal.tolerance);
        let mut before = run.point.clone();
        let mut streak = 0.0;
        let mut calm_sweeps = 0;
        while run.sweeps < goal.max_sweeps {
            let mut next = run.point.beyond(&before, streak / (streak + 3.0));
            let squares = match &run.coupling {
                Some(coupling) => coupling.sweep(self, &mut next)?,
                None => direct::sweep(self, &mut next)?,
            };
            let loss = squares.sqrt();
            run.sweeps += 1;
            let is_calm = run.loss.is_finite() && convergence.is_reached(run.loss, loss);
            if loss <= run.loss || streak == 0.0 {
                calm_sweeps = if is_calm { calm_sweeps + 1 } else { 0 };
                before = std::mem::replace(&mut run.point, next);
                run.loss = loss;
                streak += 1.0;
            } else {
                streak = 0.0;
            }
            self.observer
                .report("sweeps", run.sweeps, goal.max_sweeps, Some(run.loss))?;
            if calm_sweeps >= CALM_SWEEPS {
                run.stop = Stop::Converged;
                return Ok(());
            }
        }
        run.stop = Stop::Limit;
        Ok(())
    }
}
