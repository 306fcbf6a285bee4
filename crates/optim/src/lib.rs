//! The optimisers that Polyad's methods share.
//!
//! - [`LevenbergMarquardt`] minimises a sum of squares without forming its Jacobian.
//! - [`Momentum`] speeds up a slowly converging fixed-point iteration, such as filling in gaps.

mod conjugate_gradients;
mod levenberg_marquardt;
mod momentum;

pub use levenberg_marquardt::{LeastSquares, LevenbergMarquardt, Linearization, Minimum};
pub use momentum::Momentum;
