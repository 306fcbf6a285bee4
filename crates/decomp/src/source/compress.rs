//! What a Tucker decomposition needs of its data.

use std::ops::Range;

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{MatrixRef, Random, Real, SparseTensor, Tensor, TensorCow, mode_products};

use super::projected::{self, Factors, Unfolding, compressed_shape};
use super::{NEEDS_ENTRIES, Source};
use crate::basis::Keep;
use crate::{ModeBasis, Result};

/// A partly compressed sparse tensor is held densely up to this many entries, if at least about
/// this share of them is not zero, and if no Gram matrix of its unfoldings is larger than this.
const LARGEST_PARTIAL: f64 = (1 << 23) as f64;
const LEAST_FILL: f64 = 1.0 / 8.0;
const LARGEST_GRAM: f64 = 512.0;
/// Every cell of a sparse tensor is visited only if there are at most this many, in all or for each
/// stored entry, and no more than the first in one slice.
const FEW_CELLS: f64 = (1 << 24) as f64;
const CELLS_PER_ENTRY: f64 = 64.0;

impl<'a, T: Real> Source<'a, T> {
    /// `X ×ₖ Uₖᵀ` over the modes `k` that have a factor.
    pub(crate) fn compress(&self, factors: &Factors<'_, T>) -> Result<Tensor<T>> {
        match self {
            Self::Dense(data) => {
                let transposed = factors.iter().enumerate();
                let transposed = transposed.filter_map(|(mode, &u)| Some((mode, u?.t())));
                Ok(mode_products(data.x, &Vec::from_iter(transposed))?)
            }
            Self::Sparse(sparse) => projected::compress(sparse.x, factors),
            Self::Slabs(data) => data.compress(factors),
        }
    }

    /// The same, unless it is better not held in memory. Dense data are always held.
    pub(crate) fn partial(&self, factors: &Factors<'_, T>) -> Result<Option<TensorCow<'a, T>>> {
        Ok(match self {
            Self::Dense(data) if factors.iter().all(Option::is_none) => {
                Some(TensorCow::Borrowed(data.x))
            }
            Self::Sparse(sparse) if !is_worth_holding(sparse.x, factors) => None,
            _ => Some(TensorCow::Owned(self.compress(factors)?)),
        })
    }

    /// The basis along `mode`, which has no factor, of a [`partial`](Self::partial) that is not
    /// held. It is at least as good as `guess`.
    pub(crate) fn partial_basis(
        &self,
        factors: &Factors<'_, T>,
        mode: usize,
        keep: Keep,
        guess: Option<MatrixRef<'_, T>>,
        random: Random,
    ) -> Result<ModeBasis<T>> {
        match self {
            Self::Dense(_) | Self::Slabs(_) => {
                ModeBasis::of(self.compress(factors)?.view(), mode, keep, self.norm())
            }
            Self::Sparse(sparse) => {
                let unfolding = Unfolding::new(sparse.x, factors, mode)?;
                ModeBasis::by_iteration(&unfolding, keep, guess, random)
            }
        }
    }

    /// The number of fibres along `mode`, but for those of a sparse tensor that have no entry.
    pub(crate) fn fibres(&self, mode: usize) -> Result<usize> {
        match self {
            Self::Dense(_) | Self::Slabs(_) => Ok(self.stored() / self.shape()[mode]),
            Self::Sparse(sparse) => Ok(sparse.x.unfold(mode)?.cols()),
        }
    }

    /// The relative error from the differences themselves, unless there are too many.
    ///
    /// `part(mode, range)` reconstructs those slices of the model, which is never held whole.
    pub(crate) fn error_by_parts(
        &self,
        part: impl Fn(usize, Range<usize>) -> Result<Tensor<T>>,
    ) -> Result<Option<f64>> {
        match self {
            Self::Dense(data) => data.error_of(part).map(Some),
            Self::Slabs(_) => Err(NEEDS_ENTRIES),
            Self::Sparse(_) if self.norm() == 0.0 => Ok(Some(0.0)),
            Self::Sparse(sparse) => {
                Ok(distance_by_parts(sparse.x, part)?.map(|distance| distance / self.norm()))
            }
        }
    }
}

fn product(sizes: impl IntoIterator<Item = usize>) -> f64 {
    sizes.into_iter().map(|size| size as f64).product()
}

fn is_worth_holding<T: Real>(x: &SparseTensor<T>, factors: &Factors<'_, T>) -> bool {
    let shape = compressed_shape(x.shape(), factors);
    let len = product(shape.iter().copied());
    let width = product(factors.iter().flatten().map(|factor| factor.cols()));
    let has_small_gram = |&size: &usize| (size as f64).min(len / size as f64) <= LARGEST_GRAM;
    len <= LARGEST_PARTIAL
        && LEAST_FILL * len <= x.entry_count() as f64 * width
        && shape.iter().all(has_small_gram)
}

fn distance_by_parts<T: Real>(
    x: &SparseTensor<T>,
    part: impl Fn(usize, Range<usize>) -> Result<Tensor<T>>,
) -> Result<Option<f64>> {
    let size = x.shape()[0];
    let slice = product(x.shape()[1..].iter().copied());
    let affordable = FEW_CELLS.max(CELLS_PER_ENTRY * x.entry_count() as f64);
    if slice > FEW_CELLS || size as f64 * slice > affordable {
        return Ok(None);
    }
    let mut entries = x.entries().peekable();
    let mut squares = 0.0;
    for range in steps(0..size, (1 << 18) / slice as usize) {
        let mut residuals = part(0, range.clone())?;
        while let Some(entry) = entries.next_if(|entry| entry.index(0) < range.end) {
            let indices = entry.indices().zip(x.shape());
            let offset = indices.fold(0, |offset, (index, size)| offset * size + index);
            residuals.as_mut_slice()[offset - range.start * slice as usize] -= entry.value;
        }
        squares += residuals.view().norm().powi(2);
    }
    Ok(Some(squares.sqrt()))
}
