//! The reduction that serves every estimator.
//!
//! Whiten the inputs into features `f(x)` with `Σ f fᵀ` plus the ridge's share equal to the identity,
//! and let `Z = Σ f(x) ⊗ y`. A model `A ×₀ f(x)` then has the objective `‖Y‖² − ‖Z‖² + ‖Z − A‖²`, so
//! low-rank regression is exactly a Tucker approximation of `Z`.

use polyad_decomp::{ModeBasis, Tucker};
use polyad_tensor_core::linalg::{self, Cholesky};
use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, Real, Tensor, TensorRef};

use crate::model::Coefficients;
use crate::spectrum::{self, Axes};
use crate::statistics::{Responses, Sums, weighted_sums};
use crate::{Result, samples};

/// A Cholesky factor with a weaker pivot than this leaves too few digits; the spectrum decides then.
const WEAK_PIVOT: f64 = 1e-7;

pub(crate) struct Problem {
    /// `f(x) = mapᵀ (x − center)`.
    pub map: Matrix,
    pub center: Vec<f64>,
    pub z: Tensor,
    pub responses: Responses,
}

impl Problem {
    /// From sums that are centred, or not, as the model is.
    pub(crate) fn of_sums(sums: Sums, ridge: f64, cutoff: f64) -> Result<Self> {
        let mut damped = sums.input_gram.clone();
        damped.add_diagonal(ridge);
        let map = match Cholesky::new(damped) {
            Ok(factor) if factor.weakest_pivot() > WEAK_PIVOT => {
                factor.solve_upper(Matrix::identity(sums.input_mean.len())?)
            }
            _ => {
                let mut axes = Axes::of_gram(&sums.input_gram, cutoff)?;
                let damping = axes.damping(ridge);
                axes.directions.scale_columns(&damping);
                axes.directions
            }
        };
        let z = transform_rows(sums.cross, &map)?;
        Ok(Self {
            map,
            center: sums.input_mean,
            z,
            responses: sums.responses,
        })
    }

    /// From fewer samples than inputs, without a matrix of inputs by inputs.
    pub(crate) fn of_few_samples<T: Real>(
        mut x: Matrix,
        y: TensorRef<'_, T>,
        responses: Responses,
        intercept: bool,
        ridge: f64,
    ) -> Result<Self> {
        let center = if intercept {
            samples::center(&mut x)?
        } else {
            vec![0.0; x.cols()]
        };
        let axes = Axes::of_samples(&x, spectrum::cutoff::<T>(x.cols()))?;
        let damping = axes.damping(ridge);
        let mut map = axes.directions;
        map.scale_columns(&damping);
        let z = weighted_sums(y, &x.view().matmul(map.view())?)?;
        Ok(Self {
            map,
            center,
            z,
            responses,
        })
    }

    /// The coefficients whose first modes have at most `ranks`, and the value of the objective.
    pub(crate) fn solve(&self, ranks: &[usize]) -> Result<(Coefficients, f64)> {
        let (features, outputs) = (self.z.shape()[0], self.z.len() / self.z.shape()[0]);
        let mut factors = vec![None; self.z.order()];
        if let Some(&rank) = ranks.first() {
            factors[0] =
                Some(ModeBasis::new(self.z.view(), 0, rank.min(features).min(outputs))?.vectors);
        }
        for ((factor, &rank), gram) in factors
            .iter_mut()
            .zip(ranks)
            .skip(1)
            .zip(&self.responses.grams)
        {
            if let Some(gram) = gram.as_ref().filter(|gram| rank < gram.rows()) {
                *factor = Some(
                    linalg::symmetric_eigen(gram.view())?
                        .vectors
                        .view()
                        .columns(0..rank)
                        .to_matrix(),
                );
            }
        }
        let tucker = Tucker::project(self.z.view(), factors)?;
        let objective = (self.responses.squares - tucker.norm().powi(2)).max(0.0);
        Ok((Coefficients::new(&self.map, tucker)?, objective))
    }
}

/// `cross ×₀ mapᵀ` in the memory of `cross`, the largest array of a fit. `map` is not wide.
fn transform_rows(cross: Tensor, map: &Matrix) -> Result<Tensor> {
    let (shape, mut rows) = (
        [&[map.cols()], &cross.shape()[1..]].concat(),
        cross.into_matrix(),
    );
    let (width, left) = (rows.cols(), map.t().to_matrix());
    for band in steps(0..width, 2048) {
        let product = left.view().matmul(rows.view().columns(band.clone()))?;
        rows.iter_rows_mut()
            .zip(product.iter_rows())
            .for_each(|(row, new)| row[band.clone()].copy_from_slice(new));
    }
    let mut entries = rows.into_vec();
    entries.truncate(map.cols() * width);
    Ok(Tensor::from_vec(&shape, entries)?)
}
