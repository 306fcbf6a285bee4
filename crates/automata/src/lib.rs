//! Weighted automata, and their spectral learning.

mod error;
mod strings;

pub use error::{Error, Result};
pub use polyad_tensor_core as tensor_core;
pub use strings::*;
