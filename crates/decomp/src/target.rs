//! How far a Tucker or tensor-train decomposition compresses.

use polyad_tensor_core::Real;

use crate::basis::{Keep, resolution};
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
}

impl Budget {
    /// For `steps` truncations of a tensor of norm `norm`.
    pub(crate) fn new(max_error: Option<f64>, norm: f64, steps: usize) -> Self {
        Self {
            left: max_error.map(|max_error| (max_error * norm).powi(2)),
            steps,
        }
    }

    /// The truncations that are still to come.
    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    /// What the next truncation keeps, given the caller's `rank` for it and the `size` that it has.
    pub(crate) fn keep(&self, rank: Option<usize>, size: usize) -> Keep {
        let most = rank.map_or(size, |rank| rank.min(size));
        match (self.left, rank) {
            (Some(left), _) => Keep::Within {
                budget: left / self.steps as f64,
                most,
            },
            (None, Some(_)) => Keep::Rank(most),
            (None, None) => Keep::AboveNoise,
        }
    }

    /// Records a truncation that discarded `squares`. What it did not spend goes to the later ones.
    pub(crate) fn spend(&mut self, squares: f64) {
        self.left = self.left.map(|left| (left - squares).max(0.0));
        self.steps -= 1;
    }
}

/// Calls `attempt` with ever stricter bounds until its error, which it returns beside its result
/// and whether a rank was capped, is at most `max_error`. Only rounding makes a second call needed.
pub(crate) fn enforce<T: Real, R>(
    max_error: Option<f64>,
    attempt: impl Fn(Option<f64>) -> Result<(R, f64, bool)>,
) -> Result<R> {
    let Some(max_error) = max_error else {
        return Ok(attempt(None)?.0);
    };
    for share in [1.0, 0.98, 0.7, 0.1] {
        let (result, error, capped) = attempt(Some(share * max_error))?;
        if error <= max_error || capped {
            return Ok(result);
        }
    }
    Err(Error::Unreachable {
        max_error,
        precision: T::PRECISION,
    })
}

/// Whether a squared relative error that came from a difference of squares can be reported as it
/// is: well above rounding, and not so near `max_error` that rounding decides.
pub(crate) fn is_resolved<T: Real>(squared: f64, max_error: Option<f64>) -> bool {
    squared > resolution::<T>()
        && max_error.is_none_or(|bound| (bound * bound - squared).abs() > 50.0 * T::EPSILON)
}
