//! The directions of the responses that kernel ridge regression explains best.

use polyad_decomp::{LinearOperator, TruncatedEigen, leading_eigen};
use polyad_tensor_core::linalg::{Cholesky, Eigen};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Stop};

use crate::Result;

/// Iteration is tried if the matrix would cost as much as this many of its steps.
const LEAST_STEPS: usize = 16;
/// The residual, relative to the largest eigenvalue, at which iterating is as good as the matrix.
const TOLERANCE: f64 = 1e-13;

/// `Yᵀ·K·(K + ridge·I)⁻¹·Y`, which is `YᵀY − ridge·HᵀH` for `H = C⁻¹Y`.
pub(super) struct Explained<'a> {
    pub y: Matrix,
    /// `C`, with `CCᵀ = K + ridge·I`.
    pub cholesky: &'a Cholesky,
    pub ridge: f64,
}

impl Explained<'_> {
    /// The `rank` leading eigenpairs, and the dual coefficients of the responses along each.
    pub(super) fn leading(self, rank: usize) -> Result<(Eigen, Matrix)> {
        // A step costs twice as much for each of its columns as the matrix does.
        let steps = self.y.cols() / (2 * (rank + 4));
        if steps >= LEAST_STEPS {
            let params = TruncatedEigen::params(rank).tolerance(TOLERANCE);
            let fit = params.max_steps(steps).fit(&self);
            if let Some(fit) = fit.ok().filter(|fit| fit.stop == Stop::Converged) {
                let along = self.y.view().matmul(fit.eigen.vectors.view())?;
                return Ok((fit.eigen, self.cholesky.solve(along)));
            }
        }
        let mut matrix = self.y.view().gram()?;
        let h = self.cholesky.solve_lower(self.y);
        matrix.add_scaled(-self.ridge, &h.view().gram()?);
        let eigen = leading_eigen(matrix.view(), rank)?;
        let dual = self
            .cholesky
            .solve_upper(h.view().matmul(eigen.vectors.view())?);
        Ok((eigen, dual))
    }
}

impl LinearOperator for Explained<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.y.cols(); 2]
    }

    fn apply(&self, block: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let mut fitted = self.y.view().matmul(block)?;
        let dual = self.cholesky.solve(fitted.clone());
        fitted.add_scaled(-self.ridge, &dual);
        self.y.t().matmul(fitted.view())
    }

    fn apply_transpose(&self, block: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        self.apply(block)
    }
}
