//! The leading left singular vectors of an unfolding, which every orthogonal decomposition is made
//! of.

mod accurate;
mod krylov;
mod leading;
mod noise;
mod subspace;

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, Random, Real, Scaled, TensorRef, mode_gram};

use self::krylov::Unfolded;
pub use self::leading::leading_eigen;
pub(crate) use self::noise::{threshold as noise_threshold, variance as noise_variance};
pub(crate) use self::subspace::Gram;
use crate::Result;
use crate::error::check_rank;
use crate::sign::fix_signs;

/// The share of a squared norm below which the rounding of squares in `T` matters: `(100·√u)²`.
pub(crate) fn resolution<T: Real>() -> f64 {
    5e3 * T::EPSILON
}

/// How many vectors to keep.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Keep {
    /// Exactly this many, at most the size of the mode.
    Rank(usize),
    /// The fewest whose discarded `σ²` sum to at most `budget`, but from 1 to `most`.
    Within { budget: f64, most: usize },
    /// Those whose `σ²` is above this.
    Above(f64),
}

impl Keep {
    /// Those that stand above white noise of `variance`, and above rounding, in a matrix of `shape`
    /// that is part of a tensor of norm `norm`.
    pub(crate) fn above_noise<T: Real>(variance: f64, [rows, cols]: [usize; 2], norm: f64) -> Self {
        Self::Above(
            noise::threshold(variance, rows.min(cols), rows * cols)
                .max((20.0 * T::EPSILON * norm).powi(2)),
        )
    }

    /// The same, once squares that sum to `spent` have been discarded.
    fn less(self, spent: f64) -> Self {
        match self {
            Self::Within { budget, most } => Self::Within {
                budget: budget - spent,
                most,
            },
            _ => self,
        }
    }

    fn rank(self, squares: &[f64]) -> usize {
        match self {
            Self::Rank(rank) => rank,
            Self::Within { budget, most } => {
                let mut tail = 0.0;
                let dropped = squares.iter().rev().take_while(|&square| {
                    tail += square;
                    tail <= budget
                });
                (squares.len() - dropped.count()).clamp(1, most)
            }
            Self::Above(floor) => squares
                .iter()
                .take_while(|&&square| square > floor)
                .count()
                .max(1),
        }
    }
}

/// The leading left singular vectors of one unfolding of a tensor.
///
/// ```
/// use polyad_decomp::ModeBasis;
/// use polyad_tensor_core::Tensor;
///
/// let x = Tensor::from_fn(&[5, 4, 3], |i| (i[0] + i[1] + i[2]) as f64)?;
/// let basis = ModeBasis::new(x.view(), 0, 3)?;
/// assert_eq!(basis.vectors.shape(), [5, 3]);
/// assert!(basis.values[2] < 1e-6 * basis.values[0]);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModeBasis<T = f64> {
    /// Orthonormal columns, each with its largest entry positive.
    pub vectors: Matrix<T>,
    /// The singular value of each, from the largest down.
    pub values: Vec<f64>,
    /// The sum of the squares of the other singular values.
    pub(crate) discarded: f64,
}

impl<T: Real> ModeBasis<T> {
    /// The `rank` leading vectors of the unfolding of `x` along `mode`.
    ///
    /// They come from the Gram matrix of the shorter side, or by block Lanczos iteration if that is
    /// far longer than the rank. Where a kept singular value is too small to survive squaring, a
    /// slower route that does not square is taken instead.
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

fn gram_spectrum(gram: &Matrix, rank: usize) -> Result<Eigen> {
    let mut eigen = leading_eigen(gram.view(), rank)?;
    eigen
        .values
        .iter_mut()
        .for_each(|value| *value = value.max(0.0));
    Ok(eigen)
}

/// Orthonormal columns whose first `j` span the first `j` columns of `a`, for every `j`.
pub(crate) fn orthonormalize<T: Real>(a: &Matrix<T>) -> Result<Matrix<T>> {
    Ok(linalg::qr(a.cast().view())?.q.cast())
}
