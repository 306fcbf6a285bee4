//! Some of the data, set aside to be fitted alone.

use polyad_tensor_core::{Real, SparseTensor, Tensor};

use crate::Result;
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
        weights: Option<SparseTensor<f32>>,
        whole: Sparse<'a, T>,
    },
}

impl<'a, T: Real> Part<'a, T> {
    /// The stored entries of `whole` at whose positions `is_kept` is true.
    pub(super) fn of_entries(whole: Sparse<'a, T>, is_kept: &[bool]) -> Result<Self> {
        let weights = whole
            .weights
            .map(|weights| weights.filter(|entry| is_kept[entry.position]));
        Ok(Self::Sparse {
            x: whole.x.filter(|entry| is_kept[entry.position])?,
            weights: weights.transpose()?,
            whole,
        })
    }

    pub(super) fn source(&self) -> Source<'_, T> {
        match self {
            Self::Dense { x, observed, scale } => Source::Dense(Data {
                x: x.view(),
                observed: observed.as_deref(),
                norm: x.view().norm(),
                scale: *scale,
            }),
            Self::Sparse { x, weights, whole } => {
                Source::Sparse(whole.with_entries(x, weights.as_ref()))
            }
        }
    }
}
