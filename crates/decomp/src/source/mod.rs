//! The one seam between the solvers of CP and Tucker and the way that their data is stored.

mod compress;
pub(crate) mod projected;
mod slabs;
mod sparse;

use polyad_tensor_core::{Matrix, Real, Tensor};

pub(crate) use self::slabs::{NEEDS_ENTRIES, Slabbed};
pub(crate) use self::sparse::{Absent, Sparse, spread_rows, take_rows};
use crate::data::Data;
use crate::{EmptySlice, ModeBasis, Result};

/// A finite tensor of order 2 or more, at a scale where squaring is safe. The caller's tensor is
/// [`scale`](Self::scale) times this one. In every product, a gap counts as zero.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a view is passed on, not kept")]
pub(crate) enum Source<'a, T: Real> {
    Dense(Data<'a, T>),
    Sparse(Sparse<'a, T>),
    Slabs(Slabbed<'a, T>),
}

impl<T: Real> Source<'_, T> {
    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Dense(data) => data.x.shape(),
            Self::Sparse(data) => data.x.shape(),
            Self::Slabs(data) => data.reader.shape(),
        }
    }

    pub(crate) fn order(&self) -> usize {
        self.shape().len()
    }

    /// The Frobenius norm over the observed entries.
    pub(crate) fn norm(&self) -> f64 {
        match self {
            Self::Dense(data) => data.norm,
            Self::Sparse(data) => data.norm,
            Self::Slabs(data) => f64::from(data.scale > 0.0),
        }
    }

    pub(crate) fn scale(&self) -> f64 {
        match self {
            Self::Dense(data) => data.scale,
            Self::Sparse(data) => data.scale,
            Self::Slabs(data) => data.scale,
        }
    }

    /// The product of the sizes, which may be beyond any integer type.
    pub(crate) fn volume(&self) -> f64 {
        self.shape().iter().map(|&size| size as f64).product()
    }

    /// The number of entries that a pass reads.
    pub(crate) fn stored(&self) -> usize {
        match self {
            Self::Dense(data) => data.x.len(),
            Self::Sparse(data) => data.x.entry_count(),
            Self::Slabs(_) => self.volume() as usize,
        }
    }

    /// The number of observed entries.
    pub(crate) fn readings(&self) -> f64 {
        match self {
            Self::Dense(data) => data.readings() as f64,
            Self::Sparse(data) if data.absent == Absent::Unknown => data.x.entry_count() as f64,
            Self::Sparse(_) | Self::Slabs(_) => self.volume(),
        }
    }

    pub(crate) fn is_weighted(&self) -> bool {
        matches!(self, Self::Sparse(data) if data.weights.is_some())
    }

    /// Whether the entries do not all count alike.
    pub(crate) fn has_gaps(&self) -> bool {
        match self {
            Self::Dense(data) => data.observed.is_some(),
            Self::Sparse(_) | Self::Slabs(_) => {
                self.readings() < self.volume() || self.is_weighted()
            }
        }
    }

    /// The slices without an observed entry, which is an error if they all are.
    pub(crate) fn empty_slices(&self) -> Result<Vec<EmptySlice>> {
        match self {
            Self::Dense(data) => data.empty_slices(),
            Self::Sparse(data) => data.empty_slices(),
            Self::Slabs(_) => Ok(Vec::new()),
        }
    }

    /// The norm of slice `index` of `mode`.
    pub(crate) fn slice_norm(&self, mode: usize, index: usize) -> Result<f64> {
        match self {
            Self::Dense(data) => Ok(data.x.select(mode, index)?.norm()),
            Self::Sparse(data) => data.slice_norm(mode, index),
            Self::Slabs(_) => Err(NEEDS_ENTRIES),
        }
    }

    /// The `rank` leading left singular vectors of the unfolding along `mode`. Those of a large
    /// or sparse tensor are approximate, and those of a sparse one fewer if it has fewer fibres.
    pub(crate) fn basis(&self, mode: usize, rank: usize, seed: u64) -> Result<ModeBasis<T>> {
        match self {
            Self::Dense(data) => ModeBasis::rough(data.x, mode, rank, data.norm),
            Self::Sparse(data) => data.basis(mode, rank, seed),
            Self::Slabs(data) => data.basis(mode, rank),
        }
    }

    /// The tensor times the transpose of an `Iₙ × Rₙ` factor in every mode.
    pub(crate) fn project(&self, factors: &[Matrix<T>]) -> Result<Tensor<T>> {
        self.compress(&Vec::from_iter(factors.iter().map(|u| Some(u.view()))))
    }

    /// Whether a [projection](Self::project) on `rank` directions in every mode costs no more than
    /// some tens of passes over the data.
    pub(crate) fn projects_cheaply(&self, rank: usize) -> bool {
        match self {
            Self::Dense(_) | Self::Slabs(_) => true,
            Self::Sparse(data) => data.projects_cheaply(rank),
        }
    }
}
