//! The scores of a mixture: those of its components, weighted by their posteriors.

use polyad_tensor_core::{Matrix, MatrixRef, Tensor, vector};

use super::check_contraction;
use super::gaussian::{ROUNDING, claimed, mixed_dense};
use crate::{GaussianMixture, Result, ScoreFunction, samples};

impl ScoreFunction for GaussianMixture {
    fn dimension(&self) -> usize {
        self.components()[0].dimension()
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.contracted(1, x, self.components()[0].mean())
    }

    fn contracted(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, v.len())?;
        let density = self.density()?;
        samples::map(x.rows(), x.cols(), |rows| {
            let x = x.row_range(rows);
            let posteriors = density.at(x)?.posteriors;
            let mut sums = Matrix::zeros(x.rows(), x.cols())?;
            for (c, component) in self.components().iter().enumerate() {
                let (own, shares) = claimed(&posteriors, c, ROUNDING);
                let images = component.contract(order, samples::take(x, &own)?.view(), v)?;
                own.iter().zip(shares).zip(images.iter_rows()).for_each(
                    |((&row, share), image)| vector::add_scaled(sums.row_mut(row), share, image),
                );
            }
            Ok(sums)
        })
    }

    fn dense(&self, order: usize, x: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        let density = self.density()?;
        mixed_dense(
            self.components(),
            |x| Ok(density.at(x)?.posteriors),
            order,
            x,
            weights,
        )
    }
}
