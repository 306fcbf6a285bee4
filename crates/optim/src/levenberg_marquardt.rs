use polyad_tensor_core::vector::{add_scaled, dot};
use polyad_tensor_core::{Observer, Result, Stop};

use crate::{Patience, conjugate_gradients};

/// The first damping, as a share of the largest curvature.
const FIRST_DAMPING: f64 = 1e-2;
/// Less damping than this share is lost in rounding.
const LEAST_DAMPING: f64 = 1e-14;
/// The limits of conjugate gradients for one step. The step need not be exact, because the
/// quadratic model that it minimises is not.
const INNER_STEPS: usize = 25;
const INNER_TOLERANCE: f64 = 1e-4;

/// A problem of minimising `f(p) = ½‖r(p)‖²`.
pub trait LeastSquares {
    /// What is known near one point.
    type Local: Linearization;

    /// The residuals `r` and their Jacobian `J` at `point`.
    ///
    /// # Errors
    /// Any, which ends the minimisation.
    fn linearize(&self, point: &[f64]) -> Result<Self::Local>;

    /// May move `point` to a better-conditioned one at which `f` is no larger.
    fn normalize(&self, _point: &mut [f64]) {}
}

/// A [`LeastSquares`] problem near one point.
pub trait Linearization {
    /// `f`.
    fn objective(&self) -> f64;

    /// The size of the rounding error in `f`. Smaller gains are not pursued.
    fn noise(&self) -> f64 {
        f64::EPSILON * self.objective()
    }

    /// `Jᵀr`.
    fn gradient(&self) -> &[f64];

    /// About the largest diagonal entry of `JᵀJ`.
    fn largest_curvature(&self) -> f64;

    /// `JᵀJ · direction`.
    ///
    /// # Errors
    /// Any, which ends the minimisation.
    fn curvature(&self, direction: &[f64]) -> Result<Vec<f64>>;

    /// A cheap positive definite approximation of `v ↦ (JᵀJ + damping·I)⁻¹ v`.
    ///
    /// # Errors
    /// Any, which ends the minimisation.
    fn preconditioner(&self, _damping: f64) -> Result<impl Fn(&[f64]) -> Result<Vec<f64>>> {
        Ok(|v: &[f64]| Ok(v.to_vec()))
    }
}

/// Where a minimisation ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Minimum {
    /// The best point.
    pub point: Vec<f64>,
    /// `f` there.
    pub objective: f64,
    /// The steps tried, including those that were rejected.
    pub steps: usize,
    /// Why it stopped.
    pub stop: Stop,
}

/// Damped Gauss-Newton steps `(JᵀJ + μI)·p = −Jᵀr`, solved by conjugate gradients. The damping
/// `μ` follows how well the last step's gain was predicted, and `f` never rises.
///
/// ```
/// use polyad_optim::{LeastSquares, LevenbergMarquardt, Linearization};
/// use polyad_tensor_core::Result;
///
/// /// One residual, `p² − 2`.
/// struct Root;
/// struct Near {
///     residual: f64,
///     slope: f64,
///     gradient: [f64; 1],
/// }
///
/// impl LeastSquares for Root {
///     type Local = Near;
///     fn linearize(&self, p: &[f64]) -> Result<Near> {
///         let residual = p[0] * p[0] - 2.0;
///         let slope = 2.0 * p[0];
///         Ok(Near {
///             residual,
///             slope,
///             gradient: [slope * residual],
///         })
///     }
/// }
/// impl Linearization for Near {
///     fn objective(&self) -> f64 {
///         self.residual.powi(2) / 2.0
///     }
///     fn gradient(&self) -> &[f64] {
///         &self.gradient
///     }
///     fn largest_curvature(&self) -> f64 {
///         self.slope.powi(2)
///     }
///     fn curvature(&self, v: &[f64]) -> Result<Vec<f64>> {
///         Ok(vec![self.slope.powi(2) * v[0]])
///     }
/// }
///
/// let minimum = LevenbergMarquardt::default().minimize(&Root, vec![1.0])?;
/// assert!((minimum.point[0] - 2f64.sqrt()).abs() < 1e-12);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct LevenbergMarquardt {
    max_steps: usize,
    tolerance: f64,
    patience: Option<Patience>,
    observer: Observer,
}

impl Default for LevenbergMarquardt {
    fn default() -> Self {
        Self {
            max_steps: 200,
            tolerance: 1e-10,
            patience: None,
            observer: Observer::default(),
        }
    }
}

impl LevenbergMarquardt {
    /// The most steps to try. Default: 200.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a step lowers `‖r‖`, and promised to lower it, by less than this share. Default:
    /// 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Also stop once `‖r‖` creeps. Steps that are taken back do not count. Default: none.
    pub fn patience(self, patience: Option<Patience>) -> Self {
        Self { patience, ..self }
    }

    /// Sees `‖r‖` before each step.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Descends from `start`.
    ///
    /// # Errors
    /// Those of `problem`; cancellation by the observer.
    pub fn minimize(&self, problem: &impl LeastSquares, start: Vec<f64>) -> Result<Minimum> {
        let mut here = problem.linearize(&start)?;
        let mut point = start;
        let mut damping = FIRST_DAMPING * here.largest_curvature();
        // A rejected step multiplies the damping by `growth`, which exceeds 2 only while the
        // last step was rejected.
        let mut growth = 2.0;
        let mut steps = 0;
        let mut stop = Stop::Limit;
        let mut norms = Vec::new();
        while steps < self.max_steps && stop == Stop::Limit {
            self.observer.report(
                "Levenberg-Marquardt",
                steps,
                self.max_steps,
                Some((2.0 * here.objective()).sqrt()),
            )?;
            damping = damping
                .max(LEAST_DAMPING * here.largest_curvature())
                .max(f64::MIN_POSITIVE);
            let (step, promised) = propose(&here, damping)?;
            // Heavy damping alone makes a step small. So a small gain shows convergence only if the
            // damping is light, or if a step with less damping has just been rejected.
            let trusted =
                damping <= 1e-3 * FIRST_DAMPING * here.largest_curvature() || growth > 2.0;
            if promised.is_nan() {
                // No step can be found. That is a minimum only if nothing is left to descend.
                if here.objective() <= here.noise() || here.gradient().iter().all(|&g| g == 0.0) {
                    stop = Stop::Converged;
                }
                break;
            }
            if promised <= here.noise() {
                if trusted || damping == f64::MIN_POSITIVE {
                    stop = Stop::Converged;
                }
                // Unless that ends the descent, try less damping, which does not count as a step.
                damping /= 100.0;
                continue;
            }
            steps += 1;
            let mut trial = step;
            add_scaled(&mut trial, 1.0, &point);
            problem.normalize(&mut trial);
            let there = problem.linearize(&trial)?;
            let gain = here.objective() - there.objective();
            if gain > 0.0 {
                norms.push((2.0 * there.objective()).sqrt());
                let creeps = self
                    .patience
                    .is_some_and(|patience| patience.is_spent(&norms));
                // The tolerance is a share of `‖r‖`, and `f` changes by twice that share.
                let is_small = gain.max(promised) <= 2.0 * self.tolerance * here.objective();
                if creeps || (trusted && is_small) {
                    stop = Stop::Converged;
                }
                // Nielsen's rule: the damping falls to a third if the promised gain is met, stays
                // if half of it is, and doubles as the gain nears zero.
                damping *= (1.0 - (2.0 * gain / promised - 1.0).powi(3)).max(1.0 / 3.0);
                (here, point, growth) = (there, trial, 2.0);
            } else {
                damping *= growth;
                growth *= 2.0;
            }
        }
        Ok(Minimum {
            point,
            objective: here.objective(),
            steps,
            stop,
        })
    }
}

/// The damped step, and the gain that the linear model promises for it.
fn propose(here: &impl Linearization, damping: f64) -> Result<(Vec<f64>, f64)> {
    let damped = |direction: &[f64]| {
        let mut image = here.curvature(direction)?;
        add_scaled(&mut image, damping, direction);
        Ok(image)
    };
    let downhill = here.gradient().iter().map(|g| -g).collect();
    let step = conjugate_gradients::solve(
        damped,
        here.preconditioner(damping)?,
        downhill,
        INNER_STEPS,
        INNER_TOLERANCE,
    )?;
    let promised = -dot(here.gradient(), &step) - 0.5 * dot(&step, &here.curvature(&step)?);
    Ok((step, promised))
}
