//! A point that a solver has reached, and how it got there.

use polyad_tensor_core::{Matrix, Stop};

/// A point on the way down.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) factors: Vec<Matrix>,
    /// What the last solver lowered, on the scale of the relative error.
    pub(super) loss: f64,
    /// The penalty on the weights that it had.
    pub(super) penalty: f64,
    pub(super) sweeps: usize,
    pub(super) stop: Stop,
}

impl Run {
    pub(super) fn new(factors: Vec<Matrix>) -> Self {
        Self {
            factors,
            loss: f64::INFINITY,
            penalty: 0.0,
            sweeps: 0,
            stop: Stop::Direct,
        }
    }

    /// The same point, for a descent on another objective.
    pub(super) fn resumed(&self) -> Self {
        Self {
            sweeps: self.sweeps,
            ..Self::new(self.factors.clone())
        }
    }
}
