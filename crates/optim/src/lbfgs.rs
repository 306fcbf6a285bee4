use std::collections::VecDeque;

use polyad_tensor_core::vector::{add_scaled, dot, norm, scale};
use polyad_tensor_core::{Error, Observer, Precision, Result, Stop};

use crate::Minimum;

/// The pairs of steps and gradient changes that are remembered.
const MEMORY: usize = 20;
/// A step must gain this share of what its slope promises.
const ARMIJO: f64 = 1e-4;
const MAX_BACKTRACKS: usize = 30;

/// Limited-memory BFGS with backtracking, for a smooth function with exact gradients. The function
/// never rises, and may be NaN or infinite away from the start.
///
/// ```
/// use polyad_optim::Lbfgs;
///
/// let valley = |p: &[f64]| {
///     let along = p[0] - 1.0;
///     let across = p[1] - p[0] * p[0];
///     Ok((
///         along * along + 10.0 * across * across,
///         vec![2.0 * along - 40.0 * across * p[0], 20.0 * across],
///     ))
/// };
/// let minimum = Lbfgs::default().minimize(valley, vec![-1.0, 2.0])?;
/// assert!((minimum.point[1] - 1.0).abs() < 1e-6);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Lbfgs {
    max_steps: usize,
    tolerance: f64,
    observer: Observer,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self {
            max_steps: 300,
            tolerance: 1e-10,
            observer: Observer::default(),
        }
    }
}

impl Lbfgs {
    /// The most steps. Default: 300.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once two steps in a row lower the function by less than this share. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sees the function before each step.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Descends from `start`. `function` gives its value and its gradient.
    ///
    /// # Errors
    /// Those of `function`; a value or gradient at `start` that is not finite; cancellation by the
    /// observer.
    pub fn minimize(
        &self,
        function: impl FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
        start: Vec<f64>,
    ) -> Result<Minimum> {
        self.descend(function, None, start)
    }

    /// As [`minimize`](Self::minimize), given a positive definite guess at the inverse Hessian.
    ///
    /// # Errors
    /// Also those of `inverse_hessian`.
    pub fn minimize_preconditioned(
        &self,
        function: impl FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
        inverse_hessian: impl Fn(&[f64]) -> Result<Vec<f64>>,
        start: Vec<f64>,
    ) -> Result<Minimum> {
        self.descend(function, Some(&inverse_hessian), start)
    }

    fn descend(
        &self,
        mut function: impl FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
        guess: Guess<'_>,
        mut point: Vec<f64>,
    ) -> Result<Minimum> {
        let (mut objective, mut gradient) = function(&point)?;
        if !(objective.is_finite() && norm(&gradient).is_finite()) {
            return Err(Error::Overflow {
                precision: Precision::Double,
            });
        }
        let mut pairs = VecDeque::new();
        let mut steps = 0;
        let mut idle = 0;
        while steps < self.max_steps && idle < 2 {
            self.observer
                .report("L-BFGS", steps, self.max_steps, Some(objective))?;
            let uphill = newton_step(&pairs, guess, &gradient)?;
            let slope = dot(&gradient, &uphill);
            let mut length = 1.0;
            let mut found = None;
            for _ in (0..MAX_BACKTRACKS).take_while(|_| slope > 0.0) {
                let mut trial = point.clone();
                add_scaled(&mut trial, -length, &uphill);
                let (value, slopes) = function(&trial)?;
                if value <= objective - ARMIJO * length * slope
                    && (value + norm(&slopes)).is_finite()
                {
                    found = Some((trial, value, slopes));
                    break;
                }
                // The least point of the parabola through what is known.
                let shrink = 0.5 * length * slope / (value - objective + length * slope);
                length *= if shrink.is_nan() {
                    0.1
                } else {
                    shrink.clamp(0.1, 0.5)
                };
            }
            let Some((trial, value, slopes)) = found else {
                idle += if pairs.is_empty() { 2 } else { 1 };
                pairs.clear();
                continue;
            };
            let minus = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
            let step = minus(&trial, &point);
            let change = minus(&slopes, &gradient);
            // Both sides are changes of the objective, so the units of the unknowns do not matter.
            if dot(&step, &change) > 1e-10 * length * slope {
                pairs.truncate(MEMORY - 1);
                pairs.push_front((step, change));
            } else {
                // Where the function bends down, what was learnt would only keep the steps short.
                pairs.clear();
            }
            idle = if objective - value <= self.tolerance * objective.abs() {
                idle + 1
            } else {
                0
            };
            (point, objective, gradient, steps) = (trial, value, slopes, steps + 1);
        }
        Ok(Minimum {
            point,
            objective,
            steps,
            stop: if idle < 2 {
                Stop::Limit
            } else {
                Stop::Converged
            },
        })
    }
}

type Guess<'a> = Option<&'a dyn Fn(&[f64]) -> Result<Vec<f64>>>;

/// The two-loop recursion over `(step, change of gradient)`, the newest first.
fn newton_step(
    pairs: &VecDeque<(Vec<f64>, Vec<f64>)>,
    guess: Guess<'_>,
    gradient: &[f64],
) -> Result<Vec<f64>> {
    let precondition = |v: &[f64]| guess.map_or(Ok(v.to_vec()), |guess| guess(v));
    let mut rest = gradient.to_vec();
    let mut shares = Vec::new();
    for (step, change) in pairs {
        let share = dot(step, &rest) / dot(step, change);
        add_scaled(&mut rest, -share, change);
        shares.push(share);
    }
    let mut result = precondition(&rest)?;
    let size = match pairs.front() {
        Some((step, change)) => dot(step, change) / dot(change, &precondition(change)?),
        None if guess.is_some() => 1.0,
        None => norm(gradient).recip(),
    };
    scale(&mut result, size);
    for ((step, change), share) in pairs.iter().zip(shares).rev() {
        let back = dot(change, &result) / dot(step, change);
        add_scaled(&mut result, share - back, step);
    }
    Ok(result)
}
