//! The leading left singular vectors of an unfolding, which every orthogonal decomposition is made
//! of.

mod accurate;
mod krylov;
mod leading;
mod noise;
mod route;
mod subspace;

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, Real};

pub use self::leading::leading_eigen;
pub(crate) use self::noise::{threshold as noise_threshold, variance as noise_variance};
pub(crate) use self::subspace::Gram;
use crate::Result;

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
    /// The singular value of each vector, from the largest down.
    pub values: Vec<f64>,
    /// The sum of the squares of the other singular values.
    pub(crate) discarded: f64,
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
