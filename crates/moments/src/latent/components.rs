use polyad_tensor_core::{Matrix, MatrixRef, Observer, Stop, TensorRef, linalg, mode_products};

use super::whitening::Whitening;
use crate::error::check_positive;
use crate::{Result, samples};

/// The weights and the vectors of `M₂ = Σ w·a⊗a` and `M₃ = Σ w·a⊗a⊗a`, for moments of a model of
/// your own.
///
/// The vectors must be linearly independent. The weights may be negative, and all arithmetic is
/// real.
///
/// ```
/// use polyad_moments::{
///     Components,
///     tensor_core::{Matrix, Tensor},
/// };
///
/// let moment = |index: &[usize]| {
///     1.5 * index.iter().map(|&i| [1.0, 0.0][i]).product::<f64>()
///         - 0.5 * index.iter().map(|&i| [1.0, 2.0][i]).product::<f64>()
/// };
/// let (second, third) = (
///     Matrix::from_fn(2, 2, |i, j| moment(&[i, j]))?,
///     Tensor::from_fn(&[2; 3], moment)?,
/// );
/// let found = Components::from_moments(second.view(), third.view(), 2)?;
/// assert!(
///     (found.weights[1] + 0.5).abs() < 1e-9 && (found.vectors[[1, 1]] - 2.0).abs() < 1e-9
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Components {
    /// The weights `w`, in descending order.
    pub weights: Vec<f64>,
    /// The vectors, with a row `a` for each weight.
    pub vectors: Matrix,
    /// The steps of the third moment's decomposition.
    pub steps: usize,
    /// Why the steps stopped. Two components of positive weight are found in closed form.
    pub stop: Stop,
}

impl Components {
    /// Whitens by the `rank` eigenpairs of `second` that have the largest magnitude, and decomposes
    /// `third` in the whitened coordinates.
    ///
    /// # Errors
    /// Sizes that disagree; a number that is not finite; a rank of 0, or above that of either
    /// moment.
    pub fn from_moments(second: MatrixRef<'_>, third: TensorRef<'_>, rank: usize) -> Result<Self> {
        check_positive("the rank", rank)?;
        let whitening = Whitening::new(&linalg::symmetric_eigen(second)?, rank, true)?;
        samples::check_columns("modes of the third moment", 3, third.order())?;
        let cube = mode_products(third, &[0, 1, 2].map(|mode| (mode, whitening.map.t())))?;
        let found = whitening.decompose(&cube, 0, &Observer::default())?;
        let order = samples::falling(&found.weights);
        Ok(Self {
            weights: order.iter().map(|&c| found.weights[c]).collect(),
            vectors: samples::take(found.vectors.view(), &order)?,
            ..found
        })
    }
}
