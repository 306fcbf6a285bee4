//! The labelled samples from which a head is solved.

use std::ops::Range;

use polyad_tensor_core::Matrix;

use crate::{Labels, Result};

/// The features of any rows of the samples, and the labels of all.
pub(crate) struct Training<'a> {
    pub features: &'a (dyn Fn(Range<usize>) -> Result<Matrix> + Sync),
    /// Numbers serve a search only, and always get the ridge head.
    pub labels: Labels<'a>,
}
