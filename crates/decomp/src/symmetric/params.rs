//! The parameters of a symmetric CP fit, and its result.

use polyad_tensor_core::{Observer, Real, Stop};

use crate::SymmetricCp;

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
    pub(super) method: SymmetricMethod,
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
    /// `‖T − T̂‖/‖T‖`, or `None` after a fit to an operator, for which it is not known.
    pub error: Option<f64>,
    /// The number of steps that led to the model, over all components.
    pub steps: usize,
    /// Why the fit stopped: [`Stop::Limit`] if any component reached the limit of steps.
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

    /// How many further random starts to try for each component. Default: `9 + 2·rank` in the power
    /// method, and 4 in the subspace method.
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

    /// An observer that sees the progress, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }
}
