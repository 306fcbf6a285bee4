//! Some of the data, set aside to be fitted alone.

use polyad_tensor_core::{Real, SparseTensor, Tensor};

use crate::data::Data;
use crate::source::{Source, Sparse};

/// Entries at the scale of the whole that they were taken from.
pub(super) enum Part<'a, T: Real> {
    Dense {
        x: Tensor<T>,
        observed: Option<Vec<bool>>,
        scale: f64,
    },
    Sparse {
        x: SparseTensor<T>,
        whole: Sparse<'a, T>,
    },
}

impl<T: Real> Part<'_, T> {
    pub(super) fn source(&self) -> Source<'_, T> {
        match self {
            Self::Dense { x, observed, scale } => Source::Dense(Data {
                x: x.view(),
                observed: observed.as_deref(),
                norm: x.view().norm(),
                scale: *scale,
            }),
            Self::Sparse { x, whole } => Source::Sparse(whole.with_entries(x)),
        }
    }
}
