//! The fitted model.

mod coefficients;
mod record;
mod score;

use std::fmt;
use std::ops::Range;

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, TensorRef, vector};
use serde::{Deserialize, Serialize};

pub(crate) use coefficients::Coefficients;
pub use score::Score;
pub(crate) use score::Tally;

use crate::kernel::Features;
use crate::{Error, Kernel, Result, samples};

/// The estimator that fitted a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// [`Ridge`](crate::Ridge).
    Ridge,
    /// [`Rrr`](crate::Rrr).
    Rrr,
    /// [`Holrr`](crate::Holrr).
    Holrr,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ridge => "ridge",
            Self::Rrr => "rrr",
            Self::Holrr => "holrr",
        })
    }
}

/// A fitted model: `y = intercept + W ×₀ φ(x)`, with `W = core ×₀ input_factor ×₁ U₁ ⋯ ×ₚ Uₚ`.
///
/// `φ(x)` is `x` itself or, with a kernel, its values against the training inputs or landmarks.
/// `W` stays factored, so a model is small and predicts without forming it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct Regressor {
    pub(crate) method: Method,
    pub(crate) ridge: f64,
    pub(crate) intercept: bool,
    pub(crate) input_shape: Vec<usize>,
    pub(crate) features: Features,
    /// Subtracted from the features, which keeps the digits that a folded intercept would lose.
    pub(crate) center: Vec<f64>,
    pub(crate) coefficients: Coefficients,
    /// The mean training response: the prediction at `center` if there is an intercept.
    pub(crate) mean: Tensor,
}

impl Regressor {
    /// The responses for the inputs `x`, whose samples lie along mode 0.
    ///
    /// # Errors
    /// Samples of another shape than in training; an entry that is not finite; predictions beyond
    /// the range of `T`.
    pub fn predict<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor<T>> {
        let count = self.check_inputs(x)?;
        let mut y = Tensor::zeros(&[&[count], self.response_shape()].concat())?;
        let width = self.mean.len();
        for batch in self.batches(count) {
            let out = &mut y.as_mut_slice()[batch.start * width..batch.end * width];
            out.copy_from_slice(self.predict_rows(samples::rows(x, batch)?)?.as_slice());
        }
        Ok(y)
    }

    fn check_inputs<T: Real>(&self, x: TensorRef<'_, T>) -> Result<usize> {
        samples::check_shape("inputs", x, &self.input_shape)?;
        samples::check_finite("inputs", x)?;
        samples::count("inputs", x)
    }

    fn batches(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        steps(
            0..count,
            samples::batch_rows(
                self.mean
                    .len()
                    .max(self.center.len())
                    .max(self.input_shape.iter().product()),
            ),
        )
    }

    /// The responses for checked and flattened inputs.
    pub(crate) fn predict_rows<T: Real>(&self, inputs: Matrix) -> Result<Tensor<T>> {
        let mut rows = self.features.apply(inputs)?;
        samples::subtract(&mut rows, &self.center);
        let mut y = self.coefficients.apply::<T>(rows.view())?;
        if self.intercept {
            let mean = self.mean.cast();
            y.as_mut_slice()
                .chunks_exact_mut(mean.len())
                .for_each(|y| vector::add_scaled(y, T::ONE, mean.as_slice()));
        }
        Ok(y.into_finite()?)
    }

    /// The estimator that fitted this model.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The kernel that was used, with its `gamma`.
    pub fn kernel(&self) -> Kernel {
        self.features.kernel()
    }

    /// For an RBF or polynomial kernel, the inputs `z` that it is evaluated against, one a row, and
    /// a `shift` and `scale` for each entry: `φ(x)` holds `k((x − shift)·scale, z)`.
    pub fn landmarks(&self) -> Option<(&Matrix, &[f64], &[f64])> {
        match &self.features {
            Features::Kernel {
                landmarks,
                shift,
                scale,
                ..
            } => Some((landmarks, shift, scale)),
            Features::Inputs | Features::Columns(_) => None,
        }
    }

    /// The ridge that was used.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    /// The ranks that were used: of the inputs, then of each response mode.
    pub fn ranks(&self) -> &[usize] {
        self.coefficients.tucker.ranks()
    }

    /// The shape of one input.
    pub fn input_shape(&self) -> &[usize] {
        &self.input_shape
    }

    /// The shape of one response.
    pub fn response_shape(&self) -> &[usize] {
        self.mean.shape()
    }

    /// The core of `W`, of shape [`ranks`](Self::ranks).
    pub fn core(&self) -> &Tensor {
        self.coefficients.tucker.core()
    }

    /// The `d₀ × R₀` factor of the inputs, or `None` where the core has a row for each input.
    pub fn input_factor(&self) -> Option<&Matrix> {
        self.coefficients.input_factor.as_ref()
    }

    /// The orthonormal `dₖ × Rₖ` factor of each response mode, or `None` where the rank is full.
    pub fn response_factors(&self) -> &[Option<Matrix>] {
        &self.coefficients.tucker.factors()[1..]
    }

    /// The dense coefficients `W`, of shape `d₀ × d₁ × ⋯ × dₚ` with the inputs flattened. With a
    /// kernel these are the dual coefficients, and mode 0 runs over `φ(x)`.
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn coefficients(&self) -> Result<Tensor> {
        self.coefficients.to_dense()
    }

    /// Whether a constant term was fitted.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// The constant term: the response at `φ(x) = 0`. It is zero if none was fitted.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn intercept(&self) -> Result<Tensor> {
        let mut intercept = if self.intercept {
            self.mean.clone()
        } else {
            Tensor::zeros(self.mean.shape())?
        };
        let at_center = self.coefficients.apply(MatrixRef::from_row(&self.center))?;
        vector::add_scaled(intercept.as_mut_slice(), -1.0, at_center.as_slice());
        Ok(intercept)
    }

    /// The number of entries in the core, the factors and the constant term. Landmarks are data,
    /// and do not count.
    pub fn parameter_count(&self) -> usize {
        let input_factor = self
            .input_factor()
            .map_or(0, |factor| factor.as_slice().len());
        self.coefficients.tucker.parameter_count()
            + input_factor
            + if self.intercept { self.mean.len() } else { 0 }
    }

    /// Checks what `predict` relies on. Every model passes through here, fitted or loaded.
    pub(crate) fn checked(self) -> Result<Self> {
        let require = |holds: bool, reason| {
            if holds {
                Ok(())
            } else {
                Err(Error::InvalidModel {
                    what: "a regression model",
                    reason,
                })
            }
        };
        let Coefficients {
            input_factor,
            tucker,
        } = &self.coefficients;
        require(
            matches!(tucker.factors().first(), Some(None)),
            "the core has no input mode",
        )?;
        require(
            tucker.shape()[1..] == *self.mean.shape(),
            "the factors do not have the shape of the responses",
        )?;
        require(
            input_factor
                .as_ref()
                .is_none_or(|factor| factor.cols() == tucker.ranks()[0]),
            "the input factor does not fit the core",
        )?;
        let inputs = self
            .input_shape
            .iter()
            .try_fold(1usize, |len, &size| len.checked_mul(size));
        require(
            inputs.and_then(|inputs| self.features.len(inputs)) == Some(self.center.len())
                && self.coefficients.inputs() == self.center.len(),
            "the numbers of inputs differ, or the kernel is not valid",
        )?;
        require(
            !self.center.is_empty() && self.ridge >= 0.0,
            "it has no inputs, or a negative ridge",
        )?;
        let mut numbers = self
            .center
            .iter()
            .chain(self.mean.as_slice())
            .chain(input_factor.iter().flat_map(Matrix::as_slice));
        require(
            self.ridge.is_finite() && numbers.all(|value| value.is_finite()),
            "a number is not finite",
        )?;
        Ok(self)
    }
}
