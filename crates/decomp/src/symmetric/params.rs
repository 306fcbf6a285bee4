use polyad_tensor_core::{Matrix, Observer, Real, Stop, TensorRef, linalg};

use super::operator::{Dense, with_symmetric};
use super::{Components, SymmetricOperator, column_dots, gauss_newton, power, subspace};
use crate::error::{check_rank, check_tolerance};
use crate::{Cp, Error, Result, SymmetricCp};

/// How a symmetric tensor is decomposed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymmetricMethod {
    /// Least squares by Levenberg-Marquardt, for any vectors. It starts from each of the other
    /// methods that applies and from an unsymmetric CP fit, and keeps the best.
    #[default]
    LeastSquares,
    /// The robust power method with deflation, for orthonormal vectors such as those of a whitened
    /// moment. It is biased if they are not orthogonal.
    Power,
    /// The subspace power method, for order 4 and up to `d·(d − 1)/2` components in `d` dimensions.
    Subspace,
}

/// The parameters of a symmetric decomposition. Start from [`SymmetricCp::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SymmetricCpParams {
    pub(super) rank: usize,
    method: SymmetricMethod,
    pub(super) restarts: Option<usize>,
    pub(super) max_steps: usize,
    pub(super) tolerance: f64,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

/// A symmetric decomposition, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SymmetricCpFit<T: Real = f64> {
    /// The decomposition.
    pub model: SymmetricCp<T>,
    /// `‖T − T̂‖/‖T‖`. It is not known for an operator.
    pub error: Option<f64>,
    /// The steps that led to the model, over all components.
    pub steps: usize,
    /// Why they stopped: [`Stop::Limit`] if any component's did.
    pub stop: Stop,
}

impl SymmetricCp {
    /// The default parameters for `rank` components.
    pub fn params(rank: usize) -> SymmetricCpParams {
        SymmetricCpParams {
            rank,
            method: SymmetricMethod::LeastSquares,
            restarts: None,
            max_steps: 2000,
            tolerance: 1e-12,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl SymmetricCpParams {
    /// How to decompose a dense tensor.
    pub fn method(self, method: SymmetricMethod) -> Self {
        Self { method, ..self }
    }

    /// The further random starts for each component. Default: `9 + 2·rank` in the power method, and
    /// 4 in the subspace method.
    pub fn restarts(self, restarts: usize) -> Self {
        Self {
            restarts: Some(restarts),
            ..self
        }
    }

    /// The most steps for one component, or of least squares. Default: 2000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a vector moves, or the error falls, by less than this share. Default: 1e-12.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Decomposes a dense symmetric tensor of order 3 or more.
    ///
    /// # Errors
    /// A tensor that is not symmetric (see [`symmetrize`](crate::symmetrize)); a rank of 0, or
    /// beyond the method; an entry that is not finite.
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
                .map(|weight| weight * tensor.0.norm * tensor.0.scale)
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
        let (size, order) = (operator.size(), operator.order());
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
        let fit = params.fit(tensor.0.x)?;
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
