//! Alternating least squares in which each entry has a weight of its own.

use polyad_tensor_core::parallel::grain;
use polyad_tensor_core::{Matrix, TensorRef};
use rayon::prelude::*;

use super::contraction::mttkrp;
use super::rows::RowSolver;
use super::triangle;
use crate::Result;

/// Lowers `Σ w·(x − x̂)²` over each factor in turn, given the contiguous tensors of the `weights`
/// `w` and of the `weighted` entries `w·x`. It takes about `order·rank²` flops an entry.
pub(crate) fn weighted_sweep(
    weights: TensorRef<'_>,
    weighted: TensorRef<'_>,
    factors: &mut [Matrix],
) -> Result<()> {
    let rank = factors[0].cols();
    let solver = RowSolver {
        nonnegative: false,
        ridge: 0.0,
        epsilon: 1e-12,
        thorough: false,
    };
    let squares = factors.iter().map(triangle::squares);
    let mut squares = squares.collect::<Result<Vec<Matrix>>>()?;
    for mode in 0..factors.len() {
        let gammas = mttkrp(weights, &mut squares, mode)?;
        let products = mttkrp(weighted, factors, mode)?;
        let rows = factors[mode].as_mut_slice().par_chunks_exact_mut(rank);
        rows.with_min_len(grain((rank + 50) * (rank * rank + 50)))
            .enumerate()
            .try_for_each(|(index, row)| {
                let gamma = triangle::unpack(gammas.row(index), rank)?;
                solver.update(row, &gamma, products.row(index))
            })?;
        squares[mode] = triangle::squares(&factors[mode])?;
    }
    Ok(())
}
