//! The few slices of `Z = Y ×₀ Fᵀ` that a low rank keeps, without the product for all the others.
//!
//! A sample of the responses shows the leading directions of `ZZᵀ` roughly. If it also shows a wide
//! gap after them, a step or two of block Lanczos iteration on all responses finish them.

use polyad_decomp::{Lanczos, leading_eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Precision, Random, Real, Tensor, TensorRef, vector};

use crate::Result;
use crate::responses::{mean_and_sums, weighted_sums};

/// The sample has one in so many responses, in runs that fill a line of the cache.
const SPACING: usize = 32;
const RUN: usize = 8;
/// The random directions that find what the sample has missed.
const PROBES: usize = 3;
/// They have found it once the others have shrunk to this share.
const SURFACED: f64 = 0.01;
const MOST_BLOCKS: usize = 8;
/// The bound on the angle of each direction. Its square is what the objective can lose.
const TOLERANCE: f64 = 3e-6;

/// A projection of `Z` that keeps its leading directions.
pub(crate) struct Leading {
    /// Orthonormal columns, among the whitened features.
    pub basis: Matrix,
    /// The entries of `Z ×₀ basisᵀ`.
    pub z: Vec<f64>,
    pub mean: Tensor,
}

impl Leading {
    /// For the `whitened` features of each sample, times its weight. `None` if all of `Z` costs no
    /// more, or if `y` lacks the precision for iterating.
    pub(crate) fn find<T: Real>(
        y: TensorRef<'_, T>,
        weights: &[f64],
        whitened: &Matrix,
        rank: usize,
    ) -> Result<Option<Self>> {
        let size = whitened.cols();
        let width = rank.saturating_add(PROBES);
        // Each block but the first takes two products. All of them stay below two thirds of `Z`.
        let most_blocks = (size / width).div_ceil(3).min(MOST_BLOCKS);
        let Ok(rows) = y.as_matrix(1) else {
            return Ok(None);
        };
        if T::PRECISION != Precision::Double || most_blocks < 3 || rows.cols() < SPACING * size {
            return Ok(None);
        }
        let mut random = Random::new(0);
        let sample = weighted_sums(sample(rows, &mut random)?.view().as_tensor()?, whitened)?;
        let rough = leading_eigen(sample.into_matrix().t().gram()?.view(), rank + 1)?;
        let gap = rough.values[rank].abs() / rough.values[rank - 1].abs();
        if gap.is_nan() || gap.powi(most_blocks as i32) > TOLERANCE {
            return Ok(None);
        }

        let mut start = rough.vectors.t().row_range(0..rank).to_matrix().into_vec();
        start.extend(random.normal_matrix::<f64>(PROBES, size)?.as_slice());
        let mut lanczos = Lanczos::new(MatrixRef::new(width, size, &start)?, random)?;
        let features = |lanczos: &Lanczos| whitened.view().matmul(lanczos.block().view());
        let (mean, mut z) = mean_and_sums(y, weights, &features(&lanczos)?)?;
        let outputs = rows.cols();
        for blocks in 2..=most_blocks {
            let known = (blocks - 1) * width;
            let last = MatrixRef::new(width, outputs, &z[(known - width) * outputs..])?;
            let along: Matrix = rows.matmul(last.to_matrix().into_cast().t())?.into_cast();
            lanczos.extend(along.t().matmul(whitened.view())?.view())?;
            z.extend(weighted_sums(y, &features(&lanczos)?)?.as_slice());

            let gram = MatrixRef::new(known + width, outputs, &z)?.t().gram()?;
            let ritz = leading_eigen(gram.view(), rank + 1)?;
            let rest = ritz.values[rank].abs();
            // Only the last block has an image outside the basis, of about `rest` at most.
            let is_settled = |i: usize| {
                let residual = rest * vector::norm(&ritz.vectors.view().column(i)[known..]);
                residual < TOLERANCE * (ritz.values[i] - rest)
            };
            let shrinkage = (rest / ritz.values[rank - 1]).powi(blocks as i32 - 1);
            if shrinkage < SURFACED && (0..rank).all(is_settled) {
                let basis = lanczos.basis()?.t().to_matrix();
                return Ok(Some(Self { basis, z, mean }));
            }
        }
        Ok(None)
    }
}

/// A run of columns from a random place in each stretch of `rows`.
fn sample<T: Real>(rows: MatrixRef<'_, T>, random: &mut Random) -> Result<Matrix<T>> {
    let stretches = rows.cols() / (SPACING * RUN);
    let start = |stretch: usize| (stretch * SPACING + random.below(SPACING)) * RUN;
    let starts = Vec::from_iter((0..stretches).map(start));
    let entry = |i: usize, j: usize| rows[[i, starts[j / RUN] + j % RUN]];
    Ok(Matrix::from_fn(rows.rows(), stretches * RUN, entry)?)
}
