//! Which way the basis of an unfolding is computed.

use polyad_tensor_core::linalg::Eigen;
use polyad_tensor_core::{Matrix, Random, Real, Scaled, TensorRef, mode_gram};

use super::krylov::Unfolded;
use super::{Keep, ModeBasis, accurate, gram_spectrum, krylov, orthonormalize, resolution};
use crate::Result;
use crate::error::check_rank;
use crate::sign::fix_signs;

impl<T: Real> ModeBasis<T> {
    /// The `rank` leading vectors of the unfolding of `x` along `mode`.
    ///
    /// The vectors come from the Gram matrix of the unfolding's shorter side, or by block Lanczos
    /// iteration if that side is far longer than the rank. Where a kept singular value is too small
    /// to survive squaring, a slower route that does not square is taken instead.
    ///
    /// # Errors
    /// A rank of 0 or above the size of the mode; an entry that is not finite.
    pub fn new(x: TensorRef<'_, T>, mode: usize, rank: usize) -> Result<Self> {
        check_rank(mode, rank, x.size(mode)?)?;
        let x = Scaled::new(x)?;
        let mut basis = Self::of(x.view(), mode, Keep::Rank(rank), x.norm())?;
        basis
            .values
            .iter_mut()
            .for_each(|value| *value *= x.scale());
        Ok(basis)
    }

    /// As [`of`](Self::of), for the start of an iteration. Of a large unfolding, the vectors are
    /// approximate: those within its noise would take long to tell apart.
    pub(crate) fn rough(x: TensorRef<'_, T>, mode: usize, rank: usize, norm: f64) -> Result<Self> {
        let unfolded = Unfolded { x, mode };
        if unfolded.is_large_for(rank) {
            return Self::by_iteration(&unfolded, Keep::Rank(rank), None, Random::new(0));
        }
        Self::of(x, mode, Keep::Rank(rank), norm)
    }

    /// As [`new`](Self::new), for a checked tensor whose norm is about `norm`.
    pub(crate) fn of(x: TensorRef<'_, T>, mode: usize, keep: Keep, norm: f64) -> Result<Self> {
        let unfolding = x.unfolding(mode)?;
        let is_wide = unfolding.rows() <= unfolding.cols();
        let mut buffer = Vec::new();
        let tall = (!is_wide).then(|| unfolding.panel(0..unfolding.cols(), &mut buffer));
        let (
            Eigen {
                mut values,
                vectors,
                ..
            },
            rest,
        ) = match tall {
            None => spectrum(x, mode, keep, norm)?,
            Some(tall) => spectrum(tall.as_tensor()?, 1, keep, norm)?,
        };
        let rank = keep.less(rest).rank(&values);
        let discarded = values.iter().skip(rank).rev().sum::<f64>() + rest;
        values.resize(rank, 0.0);
        let kept = Matrix::from_fn(vectors.rows(), rank, |i, j| {
            T::from_f64(if j < vectors.cols() {
                vectors[[i, j]]
            } else {
                0.0
            })
        })?;
        let mut vectors = match tall {
            None => kept,
            // From the right vectors. Beyond their number the images are zero, and QR completes the
            // basis.
            Some(tall) => orthonormalize(&tall.matmul(kept.view())?)?,
        };
        fix_signs(&mut vectors);
        Ok(Self {
            vectors,
            values: values.into_iter().map(f64::sqrt).collect(),
            discarded,
        })
    }
}

/// The left singular vectors and squared singular values of a wide unfolding, at least as many as
/// `keep` needs, and the sum of the remaining squares.
fn spectrum<T: Real>(
    x: TensorRef<'_, T>,
    mode: usize,
    keep: Keep,
    norm: f64,
) -> Result<(Eigen, f64)> {
    let size = x.size(mode)?;
    if matches!(keep, Keep::Within { budget, .. } | Keep::Above(budget) if budget < resolution::<T>() * norm * norm)
    {
        return Ok((accurate::spectrum(x, mode)?, 0.0));
    }
    let (eigen, rest) = match krylov::spectrum(&Unfolded { x, mode }, keep)? {
        Some(found) => found,
        None => {
            let gram: Matrix = mode_gram(x, mode)?.into_cast();
            let count = if let Keep::Rank(rank) = keep {
                rank.min(size)
            } else {
                size
            };
            let eigen = gram_spectrum(&gram, count)?;
            let rest = gram.diagonal().iter().sum::<f64>() - eigen.values.iter().sum::<f64>();
            (eigen, if count < size { rest.max(0.0) } else { 0.0 })
        }
    };
    let rank = keep.less(rest).rank(&eigen.values);
    if rank < size && eigen.values[rank - 1] < resolution::<T>() * eigen.values[0] {
        return Ok((accurate::spectrum(x, mode)?, 0.0));
    }
    Ok((eigen, rest))
}
