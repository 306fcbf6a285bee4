//! How far a Tucker or tensor-train decomposition compresses.

use polyad_tensor_core::{Precision, Real, TensorRef};

use crate::basis::{Keep, noise_variance, resolution};
use crate::error::check_parameter;
use crate::{Error, Result};

/// Checks that `max_error` is above what rounding in `T` leaves.
pub(crate) fn check_max_error<T: Real>(max_error: Option<f64>) -> Result<()> {
    let Some(max_error) = max_error else {
        return Ok(());
    };
    check_parameter("max_error", max_error, max_error > 0.0, "positive")?;
    let least = 8.0 * T::EPSILON;
    if max_error < least {
        Err(Error::Unreachable {
            max_error,
            precision: T::PRECISION,
        })
    } else {
        Ok(())
    }
}

/// The squared error that is left to spend on a sequence of truncations.
pub(crate) struct Budget {
    left: Option<f64>,
    steps: usize,
    norm: f64,
    /// The variance of the noise, which decides where nothing else does.
    noise: f64,
}

impl Budget {
    /// For `steps` truncations of a tensor of norm `norm`.
    pub(crate) fn new(max_error: Option<f64>, norm: f64, steps: usize) -> Self {
        Self {
            left: max_error.map(|max_error| (max_error * norm).powi(2)),
            steps,
            norm,
            noise: 0.0,
        }
    }

    /// Measures the noise of `x` if there are neither ranks nor a bound on the error.
    pub(crate) fn or_noise<T: Real>(self, x: TensorRef<'_, T>, has_ranks: bool) -> Result<Self> {
        Ok(if has_ranks || self.left.is_some() {
            self
        } else {
            Self {
                noise: noise_variance(x)?,
                ..self
            }
        })
    }

    /// The truncations that are still to come.
    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    /// What the next truncation keeps of a matrix of `shape`, given the caller's `rank` for it and
    /// the `most` that it can.
    pub(crate) fn keep<T: Real>(
        &self,
        rank: Option<usize>,
        most: usize,
        shape: [usize; 2],
    ) -> Keep {
        let most = rank.map_or(most, |rank| rank.min(most));
        match (self.left, rank) {
            (Some(left), _) => Keep::Within {
                budget: left / self.steps as f64,
                most,
            },
            (None, Some(_)) => Keep::Rank(most),
            (None, None) => Keep::above_noise::<T>(self.noise, shape, self.norm),
        }
    }

    /// Records a truncation that discarded `squares`. What it did not spend goes to the later ones.
    pub(crate) fn spend(&mut self, squares: f64) {
        self.left = self.left.map(|left| (left - squares).max(0.0));
        self.steps -= 1;
    }
}

/// Calls `attempt` with ever stricter bounds until its error, which it returns beside its result
/// and whether a rank was capped, is at most `max_error`. More calls are needed after rounding, or
/// where early modes spent what a capped one then lacks; `None` asks for the caps themselves.
pub(crate) fn enforce<T: Real, R>(
    max_error: Option<f64>,
    attempt: impl Fn(Option<f64>) -> Result<(R, f64, bool)>,
) -> Result<R> {
    let Some(max_error) = max_error else {
        return Ok(attempt(None)?.0);
    };
    let mut at_limits = None;
    for share in [1.0, 0.98, 0.9, 0.7, 0.1] {
        let (result, error, capped) = attempt(Some(share * max_error))?;
        if error <= max_error {
            return Ok(result);
        }
        if capped && at_limits.is_none() {
            let (result, error, _) = attempt(None)?;
            if error > max_error {
                return Ok(result);
            }
            at_limits = Some(result);
        }
    }
    at_limits.ok_or(Error::Unreachable {
        max_error,
        precision: T::PRECISION,
    })
}

/// Whether a squared relative error that came from a difference of squares can be reported as it
/// is: well above rounding, and not so near `max_error` that rounding decides.
pub(crate) fn is_resolved<T: Real>(squared: f64, max_error: Option<f64>) -> bool {
    let is_clear = |bound: f64| {
        T::PRECISION == Precision::Double && (bound * bound - squared).abs() > 1e4 * T::EPSILON
    };
    squared > resolution::<T>() && max_error.is_none_or(is_clear)
}
