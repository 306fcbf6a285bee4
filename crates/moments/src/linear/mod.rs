//! Linear maps from second moments.

mod cca;
mod graded;
mod pca;
pub(crate) mod principal;
mod projection;
mod span;

pub use cca::{Cca, CcaParams};
pub use pca::{Pca, PcaParams};
pub use projection::Projection;
pub(crate) use projection::inverse_root;
pub(crate) use projection::{orient, solve};
pub(crate) use span::{Span, Whitened, standard_scales};
