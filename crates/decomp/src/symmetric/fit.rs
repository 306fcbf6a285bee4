//! Fitting a symmetric CP model, by the method that its parameters name.

use polyad_tensor_core::{Matrix, Real, TensorRef, linalg};

use super::operator::{Dense, with_symmetric};
use super::params::{SymmetricCpFit, SymmetricCpParams, SymmetricMethod};
use super::{Components, SymmetricOperator, column_dots, gauss_newton, power, subspace};
use crate::error::{check_rank, check_tolerance};
use crate::{Cp, Error, Result, SymmetricCp};

impl SymmetricCpParams {
    /// Decomposes a dense symmetric tensor of order 3 or more.
    ///
    /// # Errors
    /// A tensor that is not symmetric (see [`symmetrize`](crate::symmetrize)); a rank of 0, or a
    /// rank or order that the [method](SymmetricMethod) cannot handle; an entry that is not finite.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<SymmetricCpFit<T>> {
        with_symmetric(x, |tensor| {
            self.check(self.method, tensor)?;
            let found = match self.method {
                SymmetricMethod::Power => power::decompose(self, tensor, T::EPSILON)?,
                SymmetricMethod::Subspace => subspace::decompose(self, tensor)?,
                SymmetricMethod::LeastSquares => self.least_squares(tensor)?,
            };
            let error = gauss_newton::error(tensor, &found.weights, &found.vectors)?;
            let weights = found
                .weights
                .iter()
                .map(|weight| weight * tensor.data.norm * tensor.data.scale)
                .collect();
            Ok(SymmetricCpFit {
                model: SymmetricCp::from_columns(x.order(), weights, found.vectors)?,
                error: Some(error),
                steps: found.steps,
                stop: found.stop,
            })
        })
    }

    /// Decomposes an operator by the [power method](SymmetricMethod::Power), whatever method is
    /// set.
    ///
    /// # Errors
    /// An order below 3; a rank of 0 or above the size; an operator that fails or returns a number
    /// that is not finite.
    pub fn fit_operator(&self, operator: &impl SymmetricOperator) -> Result<SymmetricCpFit> {
        self.check(SymmetricMethod::Power, operator)?;
        let Components {
            weights,
            vectors,
            steps,
            stop,
        } = power::decompose(self, operator, f64::EPSILON)?;
        Ok(SymmetricCpFit {
            model: SymmetricCp::new(operator.order(), weights, vectors)?,
            error: None,
            steps,
            stop,
        })
    }

    fn check(&self, method: SymmetricMethod, operator: &dyn SymmetricOperator) -> Result<()> {
        let size = operator.size();
        let order = operator.order();
        check_tolerance(self.tolerance)?;
        match method {
            _ if order < 3 => Err(Error::OrderTooSmall { order, least: 3 }),
            _ if self.rank == 0 => Err(Error::ZeroRank),
            SymmetricMethod::Power => check_rank(0, self.rank, size),
            SymmetricMethod::Subspace
                if order != 4 || self.rank > (size * (size - 1) / 2).max(1) =>
            {
                Err(Error::Unsupported(
                    "the subspace power method needs order 4, and at most d(d-1)/2 components in d dimensions",
                ))
            }
            _ => Ok(()),
        }
    }

    fn least_squares<T: Real>(&self, tensor: &Dense<'_, T>) -> Result<Components> {
        let mut best: Option<(f64, Components)> = None;
        for method in [
            SymmetricMethod::Subspace,
            SymmetricMethod::LeastSquares,
            SymmetricMethod::Power,
        ] {
            let is_exact = best
                .as_ref()
                .is_some_and(|(error, _)| *error < 1e3 * T::EPSILON);
            if is_exact || self.check(method, tensor).is_err() {
                continue;
            }
            let rough = Self {
                max_steps: self.max_steps.min(200),
                tolerance: 1e-6,
                ..self.clone()
            };
            let start = match method {
                SymmetricMethod::Subspace => subspace::decompose(&rough, tensor)?,
                SymmetricMethod::Power => power::decompose(&rough, tensor, T::EPSILON)?,
                SymmetricMethod::LeastSquares => self.unsymmetric_start(tensor)?,
            };
            let found = gauss_newton::polish(self, tensor, start)?;
            let error = gauss_newton::error(tensor, &found.weights, &found.vectors)?;
            if best.as_ref().is_none_or(|(least, _)| error < *least) {
                best = Some((error, found));
            }
        }
        Ok(best.expect("the unsymmetric start always applies").1)
    }

    /// Where CP is unique, the factors of a symmetric tensor agree up to signs. Their first serves
    /// as the vectors, with the weights that fit best.
    fn unsymmetric_start<T: Real>(&self, tensor: &Dense<'_, T>) -> Result<Components> {
        let params = Cp::params(self.rank)
            .max_sweeps(self.max_steps.min(600))
            .tolerance(1e-6)
            .seed(self.seed)
            .observer(self.observer.clone());
        let fit = params.fit(tensor.data.x)?;
        let vectors = fit.model.factors()[0].cast::<f64>();
        let gram = vectors.view().gram()?;
        let powers = Matrix::from_fn(self.rank, self.rank, |r, s| {
            gram[[r, s]].powi(tensor.order() as i32)
        })?;
        let weights = linalg::pseudo_inverse(powers.view())?
            .view()
            .matvec(&column_dots(&tensor.apply(vectors.view())?, &vectors))?;
        Ok(Components {
            weights,
            vectors,
            steps: fit.sweeps,
            stop: fit.stop,
        })
    }
}
