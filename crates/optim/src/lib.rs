//! The optimisers that Polyad's methods share.
//!
//! - [`LevenbergMarquardt`] minimises a sum of squares without forming its Jacobian.
//! - [`Momentum`] speeds up a slowly converging fixed-point iteration, such as filling in gaps.
//! - [`Adam`] follows noisy gradients, such as those of an [`Mlp`] on a batch under
//!   [`squared_error`] or [`softmax_cross_entropy`]. [`gradient_error`] checks a gradient.

mod adam;
mod conjugate_gradients;
mod layer;
mod levenberg_marquardt;
mod loss;
mod mlp;
mod momentum;
mod weights;

pub use adam::Adam;
pub use layer::{Activation, Layer};
pub use levenberg_marquardt::{LeastSquares, LevenbergMarquardt, Linearization, Minimum};
pub use loss::{softmax, softmax_cross_entropy, squared_error};
pub use mlp::{Mlp, Trace};
pub use momentum::Momentum;
pub use weights::{Weights, gradient_error};
