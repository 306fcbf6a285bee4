//! The optimisers that Polyad's methods share.
//!
//! - [`LevenbergMarquardt`] minimises a sum of squares without forming its Jacobian.
//! - [`Lbfgs`] minimises any smooth function, and [`k_means`] the distance of points from a few centres.
//! - [`Momentum`] speeds up a slowly converging fixed-point iteration, such as filling in gaps.
//! - [`Adam`] follows noisy gradients, such as those of an [`Mlp`] on a batch under
//!   [`squared_error`] or [`softmax_cross_entropy`]. [`gradient_error`] checks a gradient.

mod activation;
mod adam;
mod conjugate_gradients;
mod k_means;
mod layer;
mod lbfgs;
mod levenberg_marquardt;
mod loss;
mod mlp;
mod momentum;
mod patience;
mod weights;

pub use activation::Activation;
pub use adam::Adam;
pub use k_means::{k_means, nearest};
pub use layer::Layer;
pub use lbfgs::Lbfgs;
pub use levenberg_marquardt::{LeastSquares, LevenbergMarquardt, Linearization, Minimum};
pub use loss::{softmax, softmax_cross_entropy, squared_error};
pub use mlp::{Mlp, Trace};
pub use momentum::Momentum;
pub use patience::Patience;
pub use weights::{Weights, gradient_error};
