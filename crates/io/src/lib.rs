//! Polyad's files: arrays, fitted models and charts.

mod atomic;
mod error;
mod npy;
#[cfg(feature = "plot")]
pub mod plot;

pub use atomic::write_atomically;
pub use error::{Error, ErrorKind, Result};
pub use npy::write_npy;
