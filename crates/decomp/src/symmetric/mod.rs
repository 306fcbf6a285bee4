//! Symmetric tensors, such as moments: their eigenpairs, and their decomposition into powers of
//! vectors.

mod eigenpair;
mod fit;
mod gauss_newton;
mod operator;
mod params;
mod power;
mod record;
mod subspace;

use polyad_tensor_core::{MAX_ORDER, Matrix, Real, Stop, Tensor, vector};
use serde::{Deserialize, Serialize};

pub use eigenpair::{Eigenpair, EigenpairParams};
pub use operator::{SymmetricOperator, symmetrize};
pub use params::{SymmetricCpFit, SymmetricCpParams, SymmetricMethod};

use crate::cp::normalize_columns;
use crate::sign::fix_signs;
use crate::{Cp, Error, Result};

/// A symmetric tensor as a sum of powers of unit vectors: `T̂ = Σᵣ λᵣ · vᵣ ⊗ ⋯ ⊗ vᵣ`.
///
/// The weights fall in magnitude. In odd orders they are not negative, as a vector can take the
/// sign. In even orders a weight may be negative, and each vector has its largest entry positive.
///
/// ```
/// use polyad_decomp::{SymmetricCp, SymmetricMethod, tensor_core::Random};
///
/// let planted =
///     SymmetricCp::<f64>::new(3, vec![3.0, 2.0, 1.0], Random::new(0).orthonormal(8, 3)?)?;
/// let fit = SymmetricCp::params(3)
///     .method(SymmetricMethod::Power)
///     .fit(planted.reconstruct()?.view())?;
/// assert!((fit.model.weights()[1] - 2.0).abs() < 1e-12);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    bound = "T: Real",
    try_from = "record::Record<T>",
    into = "record::Record<T>"
)]
pub struct SymmetricCp<T: Real = f64> {
    order: usize,
    weights: Vec<T>,
    vectors: Matrix<T>,
}

impl<T: Real> SymmetricCp<T> {
    /// Joins weights and one column of `vectors` for each, in a tensor of `order` modes, and brings
    /// them to the normal form that [`SymmetricCp`] describes.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if the order is below 3, the sizes do not agree, or a number is not
    /// finite.
    pub fn new(order: usize, weights: Vec<T>, vectors: Matrix<T>) -> Result<Self> {
        let model = Self {
            order,
            weights,
            vectors,
        }
        .with_valid_parts()?;
        Self::from_columns(
            order,
            vector::cast(&model.weights),
            model.vectors.into_cast(),
        )
    }

    fn from_columns(order: usize, mut weights: Vec<f64>, mut vectors: Matrix) -> Result<Self> {
        let lengths = normalize_columns(&mut vectors);
        weights
            .iter_mut()
            .zip(lengths)
            .for_each(|(weight, length)| *weight *= length.powi(order as i32));
        if order.is_multiple_of(2) {
            fix_signs(&mut vectors);
        } else {
            vectors.scale_columns(
                &weights
                    .iter()
                    .map(|weight| weight.signum())
                    .collect::<Vec<_>>(),
            );
            weights.iter_mut().for_each(|weight| *weight = weight.abs());
        }
        let mut ranking: Vec<usize> = (0..weights.len()).collect();
        ranking.sort_by(|&r, &s| weights[s].abs().total_cmp(&weights[r].abs()));
        let weights = Tensor::from_fn(&[ranking.len()], |r| T::from_f64(weights[ranking[r[0]]]))?
            .into_finite()?
            .into_vec();
        let vectors = Matrix::from_fn(vectors.rows(), ranking.len(), |i, r| {
            T::from_f64(vectors[[i, ranking[r]]])
        })?;
        Ok(Self {
            order,
            weights,
            vectors,
        })
    }

    fn with_valid_parts(self) -> Result<Self> {
        let reason = if !(3..=MAX_ORDER).contains(&self.order) {
            "the order must be from 3 to 32"
        } else if self.rank() == 0 || self.vectors.cols() != self.rank() || self.vectors.rows() == 0
        {
            "it needs one vector for each of at least one weight"
        } else if !(self.vectors.is_finite()
            && self.weights.iter().all(|weight| weight.is_finite()))
        {
            "a number is not finite"
        } else {
            return Ok(self);
        };
        Err(Error::InvalidModel {
            model: "symmetric decomposition",
            reason: reason.to_owned(),
        })
    }

    /// The number of modes.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.weights.len()
    }

    /// The weight `λ` of each component.
    pub fn weights(&self) -> &[T] {
        &self.weights
    }

    /// The unit vectors, as columns.
    pub fn vectors(&self) -> &Matrix<T> {
        &self.vectors
    }

    /// The same tensor as a CP decomposition, with the vectors as every factor.
    ///
    /// # Errors
    /// If a weight leaves the range of `T` by rounding.
    pub fn to_cp(&self) -> Result<Cp<T>> {
        Cp::new(self.weights.clone(), vec![self.vectors.clone(); self.order])
    }

    /// The dense tensor.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn reconstruct(&self) -> Result<Tensor<T>> {
        self.to_cp()?.reconstruct()
    }
}

/// Weights and vectors on their way to a model, with how their iteration went.
struct Components {
    weights: Vec<f64>,
    vectors: Matrix,
    steps: usize,
    stop: Stop,
}

impl Components {
    /// From the weights and the vectors, one after another.
    fn from_rows(weights: Vec<f64>, rows: Vec<f64>, steps: usize, converged: bool) -> Result<Self> {
        let vectors = Matrix::from_vec(weights.len(), rows.len() / weights.len(), rows)?
            .t()
            .to_matrix();
        Ok(Self {
            weights,
            vectors,
            steps,
            stop: if converged {
                Stop::Converged
            } else {
                Stop::Limit
            },
        })
    }
}

/// `Σᵢ a[i, j] · b[i, j]` for each column `j`.
fn column_dots(a: &Matrix, b: &Matrix) -> Vec<f64> {
    let mut dots = vec![0.0; a.cols()];
    for (a, b) in a.iter_rows().zip(b.iter_rows()) {
        dots.iter_mut()
            .zip(a.iter().zip(b))
            .for_each(|(dot, (a, b))| *dot += a * b);
    }
    dots
}
