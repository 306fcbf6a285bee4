//! The leading eigenpairs of a dense Gram matrix, by the cheapest route that reaches full accuracy.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Stop};

use crate::error::check_rank;
use crate::{Result, TruncatedEigen};

/// The residual, relative to the largest eigenvalue, at which iterating is as good as a full
/// decomposition.
const TOLERANCE: f64 = 1e-14;
const OVERSAMPLING: usize = 4;
/// Beyond these steps, subspace iteration is no bargain.
const STEPS: i32 = 12;

/// The `rank` leading eigenpairs of a positive semi-definite matrix.
///
/// It tries subspace iteration, which takes a few products if the spectrum has a gap; then Lanczos
/// iteration, if the matrix is large; and otherwise decomposes it in full.
///
/// # Errors
/// A rank of 0 or above the size; a matrix that is not square or not finite.
pub fn leading_eigen(gram: MatrixRef<'_>, rank: usize) -> Result<Eigen> {
    check_rank(0, rank, gram.rows())?;
    let blocks = gram.rows() / (rank + OVERSAMPLING);
    if gram.rows() >= 64
        && blocks >= 4
        && let Some(eigen) = across_a_gap(gram, rank)?
    {
        return Ok(eigen);
    }
    if gram.rows() >= 400 && blocks >= 16 {
        let fit = TruncatedEigen::params(rank)
            .tolerance(10.0 * TOLERANCE)
            .max_steps(blocks)
            .fit(&gram);
        if let Some(fit) = fit.ok().filter(|fit| fit.stop == Stop::Converged) {
            return Ok(fit.eigen);
        }
    }
    Ok(first(linalg::symmetric_eigen(gram)?, rank))
}

/// Gives up as soon as the Ritz values show that it would be slow.
fn across_a_gap(gram: MatrixRef<'_>, rank: usize) -> Result<Option<Eigen>> {
    let start: Matrix = Random::new(0).normal_matrix(gram.cols(), rank + OVERSAMPLING)?;
    let mut images = gram.matmul(start.view())?;
    for _ in 0..STEPS {
        let basis = linalg::qr(images.view())?.q;
        images = gram.matmul(basis.view())?;
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(basis.t().matmul(images.view())?.view())?;
        let rate = values[values.len() - 1].abs() / values[rank - 1];
        if !(rate.powi(STEPS) < TOLERANCE && rate >= 0.0) {
            break;
        }
        let ritz = basis.view().matmul(vectors.view())?;
        let mut residuals = images.view().matmul(vectors.view())?;
        let mut scaled = ritz.clone();
        scaled.scale_columns(&values);
        residuals.add_scaled(-1.0, &scaled);
        if residuals.view().columns(0..rank).as_tensor()?.norm() <= TOLERANCE * values[0] {
            return Ok(Some(first(Eigen::new(values, ritz), rank)));
        }
    }
    Ok(None)
}

fn first(eigen: Eigen, rank: usize) -> Eigen {
    Eigen::new(
        eigen.values[..rank].to_vec(),
        eigen.vectors.view().columns(0..rank).to_matrix(),
    )
}
