//! Kernels, and the fits that work on a matrix of samples by samples.

mod explained;
mod features;
mod matrix;

pub(crate) use features::Features;
pub(crate) use matrix::KernelMatrix;

use crate::Result;
use crate::error::check_parameter;

/// The inner product `k(x, z)` between inputs in which the regression is linear. The parameters
/// mean what they do in scikit-learn.
///
/// ```
/// use polyad_regression::{Kernel, Ridge, tensor_core::Tensor};
///
/// let x = Tensor::from_fn(&[40], |i| (i[0] * 17 % 40) as f64 / 6.0)?;
/// let y = Tensor::from_fn(&[40], |i| x[i].sin())?;
/// let model = Ridge::params()
///     .kernel(Kernel::Rbf { gamma: None })
///     .fit(x.view(), y.view())?
///     .model;
/// assert!(
///     (model.predict(Tensor::from_vec(&[1], vec![1.1])?.view())?[[0]] - 1.1f64.sin()).abs()
///         < 1e-4
/// );
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Kernel {
    /// `x·z`. No kernel matrix is formed.
    Linear,
    /// `exp(−gamma·‖x − z‖²)`.
    Rbf {
        /// The inverse squared width of the kernel. `None` leaves it to cross-validation.
        gamma: Option<f64>,
    },
    /// `(gamma·x·z + coef0)^degree`.
    Polynomial {
        /// The power, at least 1.
        degree: u32,
        /// The scale of the inner product. `None` stands for one over the number of inputs.
        gamma: Option<f64>,
        /// The constant term, which must not be negative.
        coef0: f64,
    },
    /// The inputs are kernel values already: `N × N` to fit, and one row against the `N` training
    /// samples for each prediction.
    Precomputed,
}

impl Kernel {
    /// The `gamma` of an RBF or polynomial kernel, if it is set.
    pub fn gamma(self) -> Option<f64> {
        match self {
            Self::Rbf { gamma } | Self::Polynomial { gamma, .. } => gamma,
            Self::Linear | Self::Precomputed => None,
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        if let Self::Polynomial { degree, coef0, .. } = self {
            check_parameter(
                "the degree",
                degree.into(),
                (1..=100).contains(&degree),
                "from 1 to 100",
            )?;
            check_parameter(
                "coef0",
                coef0,
                coef0 >= 0.0,
                "finite and not negative, or the kernel is not positive semi-definite",
            )?;
        }
        self.gamma().map_or(Ok(()), |gamma| {
            check_parameter("gamma", gamma, gamma > 0.0, "finite and positive")
        })
    }
}
