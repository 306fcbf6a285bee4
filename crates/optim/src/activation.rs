use serde::{Deserialize, Serialize};

/// The function that a network applies to each of its units.
// Model files hold the variants by their places.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Activation {
    /// `tanh t`.
    Tanh,
    /// `1 / (1 + e⁻ᵗ)`.
    Sigmoid,
    /// `max(t, 0)`.
    Relu,
    /// `t`.
    Linear,
}

impl Activation {
    /// The value at `t`, to an absolute error of rounding.
    #[inline]
    pub fn apply(self, t: f64) -> f64 {
        match self {
            Self::Tanh => 1.0 - 2.0 / ((2.0 * t).exp() + 1.0),
            Self::Sigmoid => 1.0 / (1.0 + (-t).exp()),
            Self::Relu => t.max(0.0),
            Self::Linear => t,
        }
    }

    /// The slope where the function has this `value`.
    #[inline]
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Tanh => 1.0 - value * value,
            Self::Sigmoid => value * (1.0 - value),
            Self::Relu => f64::from(value > 0.0),
            Self::Linear => 1.0,
        }
    }
}
