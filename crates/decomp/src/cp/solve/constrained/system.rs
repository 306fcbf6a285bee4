//! The misfit of one factor, with the others held.

use polyad_tensor_core::Matrix;
use rayon::prelude::*;

use crate::Result;
use crate::cp::solve::rows::{RowSolver, quadratic, short_dot};

/// `Σᵢ aᵢᵀ·Γᵢ·aᵢ − 2·mᵢᵀ·aᵢ`, over the rows `aᵢ` of a factor.
#[derive(Clone)]
pub(in crate::cp::solve) struct System {
    /// One `Γ` for all rows, or one for each.
    pub gammas: Vec<Matrix>,
    /// The rows `mᵢ`.
    pub products: Matrix,
}

/// The same for one column `a`, with the others held: `Σᵢ curvatures[i]·a[i]² − 2·pulls[i]·a[i]`.
pub(super) struct Column {
    pub curvatures: Vec<f64>,
    pub pulls: Vec<f64>,
}

impl System {
    /// The squared distance from `target`, less a constant.
    pub(super) fn distance_from(target: &Matrix) -> Result<Self> {
        Ok(Self {
            gammas: vec![Matrix::identity(target.cols())?],
            products: target.clone(),
        })
    }

    /// Adds `Σᵣ ridges[r]·‖column r‖²`.
    pub(in crate::cp::solve) fn with_ridges(mut self, ridges: &[f64]) -> Self {
        for gamma in &mut self.gammas {
            for (r, ridge) in ridges.iter().enumerate() {
                gamma[[r, r]] += ridge;
            }
        }
        self
    }

    pub(super) fn gamma(&self, index: usize) -> &Matrix {
        &self.gammas[index.min(self.gammas.len() - 1)]
    }

    pub(in crate::cp::solve) fn value(&self, factor: &Matrix) -> f64 {
        let rows = factor
            .iter_rows()
            .zip(self.products.iter_rows())
            .enumerate();
        rows.map(|(index, (row, products))| {
            quadratic(self.gamma(index), row) - 2.0 * short_dot(products, row)
        })
        .sum()
    }

    /// Lowers the value over a factor that no rule binds.
    pub(in crate::cp::solve) fn solve(&self, factor: &mut Matrix, solver: RowSolver) -> Result<()> {
        let run = factor.as_slice().len() / self.gammas.len();
        let rows = factor.as_mut_slice().par_chunks_exact_mut(run);
        let products = self.products.as_slice().par_chunks_exact(run);
        rows.zip(products)
            .zip(&self.gammas)
            .try_for_each(|((rows, products), gamma)| solver.update(rows, gamma, products))
    }

    /// The problem of column `r`, with its entries in `order`.
    pub(super) fn column(&self, factor: &Matrix, r: usize, order: &[usize]) -> Column {
        // An entry of which the data says nothing is held near where it is, as weakly as can be.
        let largest = self
            .gammas
            .iter()
            .map(|gamma| gamma[[r, r]])
            .fold(1e-100, f64::max);
        let curvatures = Vec::from_iter(
            order
                .iter()
                .map(|&index| self.gamma(index)[[r, r]].max(1e-12 * largest)),
        );
        let pull = |(&index, curvature): (&usize, &f64)| {
            let slope =
                self.products[[index, r]] - short_dot(self.gamma(index).row(r), factor.row(index));
            slope + curvature * factor[[index, r]]
        };
        Column {
            pulls: order.iter().zip(&curvatures).map(pull).collect(),
            curvatures,
        }
    }

    /// `Γ` and `m` of the problem of multiplying each column of `factor` by a number.
    pub(super) fn of_scales(&self, factor: &Matrix) -> Result<(Matrix, Vec<f64>)> {
        let rank = factor.cols();
        let mut gamma = Matrix::zeros(rank, rank)?;
        let mut products = vec![0.0; rank];
        for (index, row) in factor.iter_rows().enumerate() {
            for r in 0..rank {
                products[r] += row[r] * self.products[[index, r]];
                for s in 0..rank {
                    gamma[[r, s]] += row[r] * row[s] * self.gamma(index)[[r, s]];
                }
            }
        }
        Ok((gamma, products))
    }
}
