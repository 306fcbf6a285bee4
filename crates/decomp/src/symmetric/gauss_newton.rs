//! The symmetric objective `½‖T − Σᵣ sᵣ·aᵣ^⊗m‖²` as a least-squares problem, with the signs `s`
//! held.

use polyad_optim::{LeastSquares, LevenbergMarquardt, Linearization};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Real, vector};

use super::operator::Dense;
use super::{Components, SymmetricCpParams, SymmetricOperator, column_dots};
use crate::basis::resolution;
use crate::convergence::Convergence;
use crate::cp::{damped_inverse, true_error};
use crate::source::Source;
use crate::{Error, Result};

/// Descends from `start`, whose vectors have unit length.
pub(super) fn polish<T: Real>(
    params: &SymmetricCpParams,
    tensor: &Dense<'_, T>,
    start: Components,
) -> Result<Components> {
    let Components {
        weights,
        mut vectors,
        steps,
        ..
    } = start;
    let order = tensor.order();
    vectors.scale_columns(
        &weights
            .iter()
            .map(|weight| weight.abs().powf(1.0 / order as f64))
            .collect::<Vec<_>>(),
    );
    let objective = Objective {
        tensor,
        signs: weights.iter().map(|weight| weight.signum()).collect(),
    };
    let solver = LevenbergMarquardt::default()
        .max_steps(params.max_steps)
        .tolerance(params.tolerance)
        .observer(params.observer.clone());
    let minimum = solver.minimize(&objective, vectors.into_vec())?;
    let vectors = Matrix::from_vec(tensor.size(), params.rank, minimum.point)?;
    Ok(Components {
        weights: objective.signs,
        vectors,
        steps: steps + minimum.steps,
        stop: minimum.stop,
    })
}

/// The relative error of `Σᵣ weights[r] · vectors[:, r]^⊗m`, from the differences themselves.
pub(super) fn error<T: Real>(
    tensor: &Dense<'_, T>,
    weights: &[f64],
    vectors: &Matrix,
) -> Result<f64> {
    let mut factors = vec![vectors.clone(); tensor.order()];
    factors[0].scale_columns(weights);
    true_error(Source::Dense(tensor.data), &factors)
}

struct Objective<'a, T: Real> {
    tensor: &'a Dense<'a, T>,
    signs: Vec<f64>,
}

impl<T: Real> LeastSquares for Objective<'_, T> {
    type Local = Local;

    fn linearize(&self, point: &[f64]) -> tensor_core::Result<Local> {
        let order = self.tensor.order();
        let rank = self.signs.len();
        let signs = &self.signs;
        let vectors = Matrix::from_vec(self.tensor.size(), rank, point.to_vec())?;
        let gram = vectors.view().gram()?;
        let power = |exponent: usize, scale: usize| {
            Matrix::from_fn(rank, rank, |r, s| {
                scale as f64 * signs[r] * signs[s] * gram[[r, s]].powi(exponent as i32)
            })
        };
        let gamma = power(order - 1, order)?;
        let coupling = power(order - 2, order * (order - 1))?;

        let mut gradient = self.tensor.apply(vectors.view())?;
        let overlap = vector::dot(&column_dots(&gradient, &vectors), signs);
        gradient.scale_columns(
            &signs
                .iter()
                .map(|sign| -sign * order as f64)
                .collect::<Vec<_>>(),
        );
        gradient
            .view_mut()
            .add_product(1.0, vectors.view(), gamma.view());

        let powers = power(order, 1)?;
        let total_weight = powers.diagonal().iter().sum::<f64>().max(1.0);
        let squared = match 1.0 - 2.0 * overlap + powers.as_slice().iter().sum::<f64>() {
            squared if squared > resolution::<T>() * total_weight => squared,
            _ => error(self.tensor, signs, &vectors)
                .map_err(Error::into_tensor_error)?
                .powi(2),
        };
        let noise = Convergence::new::<T>(0.0).noise(squared.sqrt()) * total_weight.sqrt() / 2.0;
        Ok(Local {
            objective: squared / 2.0,
            noise,
            gradient,
            vectors,
            gamma,
            coupling,
        })
    }
}

struct Local {
    objective: f64,
    noise: f64,
    gradient: Matrix,
    vectors: Matrix,
    /// `m · ssᵀ ∗ (AᵀA)^(m−1)`, entry by entry.
    gamma: Matrix,
    /// `m·(m−1) · ssᵀ ∗ (AᵀA)^(m−2)`.
    coupling: Matrix,
}

impl Local {
    fn shaped<'a>(&self, point: &'a [f64]) -> tensor_core::Result<MatrixRef<'a>> {
        MatrixRef::new(self.vectors.rows(), self.vectors.cols(), point)
    }
}

impl Linearization for Local {
    fn objective(&self) -> f64 {
        self.objective
    }

    fn noise(&self) -> f64 {
        self.noise
    }

    fn gradient(&self) -> &[f64] {
        self.gradient.as_slice()
    }

    fn largest_curvature(&self) -> f64 {
        self.gamma.diagonal().into_iter().fold(0.0, f64::max)
    }

    /// `JᵀJ·Z = Z·gamma + A·(coupling ∗ ZᵀA)`.
    fn curvature(&self, direction: &[f64]) -> tensor_core::Result<Vec<f64>> {
        let z = self.shaped(direction)?;
        let mut image = z.matmul(self.gamma.view())?;
        let mut mixed = z.t().matmul(self.vectors.view())?;
        mixed
            .as_mut_slice()
            .iter_mut()
            .zip(self.coupling.as_slice())
            .for_each(|(entry, coupling)| *entry *= coupling);
        image
            .view_mut()
            .add_product(1.0, self.vectors.view(), mixed.view());
        Ok(image.into_vec())
    }

    fn preconditioner(
        &self,
        damping: f64,
    ) -> tensor_core::Result<impl Fn(&[f64]) -> tensor_core::Result<Vec<f64>>> {
        let inverse = damped_inverse(&self.gamma, damping)?;
        Ok(move |residual: &[f64]| Ok(self.shaped(residual)?.matmul(inverse.view())?.into_vec()))
    }
}
