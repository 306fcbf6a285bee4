//! When an iteration on a relative error has nothing more to gain.

use polyad_tensor_core::Real;

use crate::basis::resolution;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Convergence {
    tolerance: f64,
    epsilon: f64,
    resolution: f64,
}

impl Convergence {
    /// For errors computed in `T`. A `tolerance` of 0 is never reached.
    pub(crate) fn new<T: Real>(tolerance: f64) -> Self {
        Self {
            tolerance,
            epsilon: T::EPSILON,
            resolution: resolution::<T>(),
        }
    }

    /// Whether `error` is only the rounding of the entries.
    pub(crate) fn is_exact(self, error: f64) -> bool {
        self.tolerance > 0.0 && error <= 10.0 * self.epsilon
    }

    /// The rounding error in `error²`. Large errors come from a difference of squares, and small
    /// ones from the differences themselves.
    pub(crate) fn noise(self, error: f64) -> f64 {
        if error * error > self.resolution {
            self.epsilon
        } else {
            self.epsilon * (error + self.epsilon)
        }
    }

    /// As [`is_reached`](Self::is_reached), for an iteration whose error may also rise.
    pub(crate) fn is_calm(self, before: f64, after: f64) -> bool {
        self.is_reached(before.max(after), before.min(after))
    }

    /// Whether a step from the error `before` to `after` gained too little to go on.
    pub(crate) fn is_reached(self, before: f64, after: f64) -> bool {
        let stalled = before - after <= self.tolerance * before
            || before * before - after * after <= self.noise(after);
        self.tolerance > 0.0 && (stalled || self.is_exact(after))
    }
}
