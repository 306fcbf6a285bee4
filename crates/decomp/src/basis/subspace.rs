//! The leading left singular vectors of a matrix `Y` that is too large to hold, by subspace
//! iteration on `Y·Yᵀ`.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Real};

use super::{Keep, ModeBasis, orthonormalize, resolution};
use crate::sign::fix_signs;
use crate::{Error, Result};

/// The directions that are carried beyond the rank.
const OVERSAMPLING: usize = 6;
/// The most products from a random block, and from vectors that are nearly right.
const COLD_STEPS: usize = 12;
const WARM_STEPS: usize = 2;
/// The iteration ends once a step gains less than this share of what is kept, and of what is not.
const TOLERANCE: f64 = 1e-3;
/// A rank that is not given is sought by doubling, from the first of these up to the second.
const FIRST_RANK: usize = 8;
const LARGEST_RANK: usize = 1024;

/// A matrix `Y` that is known by its products with `Y·Yᵀ`.
pub(crate) trait Gram<T: Real> {
    /// The number of rows of `Y`.
    fn size(&self) -> usize;

    /// `‖Y‖²`.
    fn trace(&self) -> f64;

    /// `Y·Yᵀ·z`.
    fn apply(&self, z: &Matrix<T>) -> Result<Matrix<T>>;
}

impl<T: Real> ModeBasis<T> {
    /// The vectors that `keep` asks for. They hold at least as much of `Y` as those of `guess`. The
    /// values are never too large, so what is discarded is never too small.
    pub(crate) fn by_iteration(
        y: &impl Gram<T>,
        keep: Keep,
        guess: Option<MatrixRef<'_, T>>,
        mut random: Random,
    ) -> Result<Self> {
        let (mut sought, most) = match keep {
            Keep::Rank(rank) => (rank, rank),
            Keep::Within { most, .. } => (FIRST_RANK.min(most), most),
            Keep::Above(_) => (FIRST_RANK.min(y.size()), y.size()),
        };
        let steps = guess.map_or(COLD_STEPS, |_| WARM_STEPS);
        let mut eigen = iterate(y, sought, guess, steps, &mut random)?;
        let rank = loop {
            let least = least_rank::<T>(keep, &eigen.values[..sought], y.trace()).min(most);
            if least <= sought {
                break least;
            }
            if least > LARGEST_RANK {
                return Err(Error::Unsupported(
                    "so small an error needs a rank above 1024, as the tensor is far from one of low rank; allow more error, or give the ranks",
                ));
            }
            sought = least.max((2 * sought).min(LARGEST_RANK)).min(most);
            let found = eigen.vectors.into_cast();
            eigen = iterate(y, sought, Some(found.view()), COLD_STEPS, &mut random)?;
        };
        let kept = &eigen.values[..rank];
        let mut vectors = eigen.vectors.view().columns(0..rank).to_matrix();
        fix_signs(&mut vectors);
        Ok(Self {
            vectors: vectors.into_cast(),
            values: kept.iter().map(|square| square.sqrt()).collect(),
            discarded: (y.trace() - kept.iter().sum::<f64>()).max(0.0),
        })
    }
}

/// The rank that `keep` asks for, if that is among the leading `squares` of a spectrum whose sum is
/// `trace`; otherwise a lower bound on it.
fn least_rank<T: Real>(keep: Keep, squares: &[f64], trace: f64) -> usize {
    let count = squares.len();
    let rounding = 16.0 * T::EPSILON * trace;
    let last = squares[count - 1];
    let rest = trace - squares.iter().sum::<f64>();
    // Once the squares have fallen to rounding, that is all that the difference holds.
    let is_complete = last <= rounding || rest <= rounding;
    match keep {
        Keep::Rank(rank) => rank,
        Keep::Within { budget, .. } if rest > budget && !is_complete => {
            count.saturating_add(((rest - budget) / last).ceil() as usize)
        }
        Keep::Within { budget, most } => {
            let rest = if is_complete && rest < resolution::<T>() * trace {
                0.0
            } else {
                rest
            };
            let budget = (budget - rest).max(rounding);
            Keep::Within { budget, most }.rank(squares)
        }
        Keep::Above(floor) if last > floor && !is_complete => count + 1,
        Keep::Above(floor) => Keep::Above(floor.max(rounding)).rank(squares),
    }
}

/// At least `rank` leading eigenpairs of `Y·Yᵀ`, from the columns of `guess` and random ones.
fn iterate<T: Real>(
    y: &impl Gram<T>,
    rank: usize,
    guess: Option<MatrixRef<'_, T>>,
    steps: usize,
    random: &mut Random,
) -> Result<Eigen> {
    let width = (rank + OVERSAMPLING).min(y.size());
    let start = Matrix::from_fn(y.size(), width, |i, j| match guess {
        Some(guess) if j < guess.cols() => guess[[i, j]].to_f64(),
        _ => random.uniform() - 0.5,
    })?;
    let mut eigen = Eigen::new(vec![0.0; width], orthonormalize(&start)?);
    drop(start);
    for step in 0..steps {
        let before: f64 = eigen.values[..rank].iter().sum();
        let images: Matrix = y.apply(&eigen.vectors.cast())?.into_cast();
        let ritz = linalg::symmetric_eigen(eigen.vectors.t().matmul(images.view())?.view())?;
        // The images of the Ritz vectors are a step further than the vectors themselves.
        eigen.vectors = orthonormalize(&images.view().matmul(ritz.vectors.view())?)?;
        eigen.values = ritz.values.iter().map(|value| value.max(0.0)).collect();
        let kept: f64 = eigen.values[..rank].iter().sum();
        let least_gain = TOLERANCE * kept.min(y.trace() - kept) + 16.0 * T::EPSILON * kept;
        if step > 0 && (kept - before <= least_gain || width == y.size()) {
            break;
        }
    }
    Ok(eigen)
}
