//! Tensor decompositions in `f32` and `f64`.

mod basis;
mod convergence;
mod data;
mod error;
mod sign;
mod target;
mod tucker;

pub use basis::ModeBasis;
pub use error::{Error, Result};
pub use polyad_tensor_core as tensor_core;
pub use tucker::{Tucker, TuckerFit, TuckerParams, TuckerStart};
