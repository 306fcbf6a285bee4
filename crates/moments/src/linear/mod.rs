//! Linear maps from second moments.

mod cca;
mod graded;
mod pca;
mod projection;

pub use cca::{Cca, CcaParams};
pub use pca::{Pca, PcaParams};
pub use projection::Projection;
pub(crate) use projection::inverse_root;
pub(crate) use projection::{orient, solve};
