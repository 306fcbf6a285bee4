//! The three kinds of covariances, and what only one of them has.

use std::fmt::Debug;

use polyad_tensor_core::{Matrix, record};
pub(super) use sealed::Shape;

use crate::error::{check_model, is_distribution};
use crate::{Gaussian, Mixture, MixtureFit, MixtureParams, MixturePlan, Result};

mod sealed {
    #[derive(Debug, Clone, Copy, PartialEq)]
    pub enum Shape {
        Spherical,
        Diagonal,
        Full,
    }

    pub trait Shaped {
        const SHAPE: Shape;
    }
}

/// The covariances of a [`Mixture`]: [`Spherical`], [`Diagonal`] or [`Full`].
pub trait CovarianceKind: sealed::Shaped + Debug + Clone + Send + Sync + 'static {
    /// The kind as scikit-learn spells it: `spherical`, `diag` or `full`.
    const NAME: &'static str;
}

macro_rules! kind {
    ($(#[$doc:meta])* $kind:ident, $name:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $kind {}

        impl sealed::Shaped for $kind {
            const SHAPE: Shape = Shape::$kind;
        }

        impl CovarianceKind for $kind {
            const NAME: &'static str = $name;
        }
    };
}
kind!(
    /// Each component has one variance, or one for each view. For columns in the same units.
    Spherical,
    "spherical"
);
kind!(
    /// Each component has a variance for each column.
    Diagonal,
    "diag"
);
kind!(
    /// Each component has a covariance matrix.
    Full,
    "full"
);

/// A [`Mixture`] of round clusters. Only this kind can have three views, or negative weights.
///
/// ```
/// use polyad_moments::{
///     SphericalMixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x = Matrix::from_fn(6000, 5, |i, j| {
///     random.normal() + 6.0 * f64::from(j == [0, 0, 0, 1, 1, 2][i % 6])
/// })?;
/// let model = SphericalMixture::params(3).fit(x.view())?.model;
/// assert!((model.weights()[0] - 0.5).abs() < 0.01);
/// assert_eq!(model.predict(x.view())?[..6], [0, 0, 0, 1, 1, 2]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
pub type SphericalMixture = Mixture<Spherical>;
/// The parameters of a [`SphericalMixture`].
pub type SphericalMixtureParams = MixtureParams<Spherical>;
/// A fit of a [`SphericalMixture`] in passes over batches of samples.
pub type SphericalMixturePlan = MixturePlan<Spherical>;
/// A [`SphericalMixture`], and how its fit went.
pub type SphericalMixtureFit = MixtureFit<Spherical>;

/// A [`Mixture`] with diagonal covariances, whose clusters lie along the axes.
pub type DiagonalMixture = Mixture<Diagonal>;

/// A [`Mixture`] with full covariances. As a [`ScoreFunction`](crate::ScoreFunction), its scores
/// are those of the components, weighted by their posteriors.
///
/// ```
/// use polyad_moments::{
///     GaussianMixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x = Matrix::from_fn(2000, 1, |i, _| random.normal() + 8.0 * f64::from(i % 4 == 0))?;
/// let model = GaussianMixture::params(2).fit(x.view())?.model;
/// assert!((model.weights()[1] - 0.25).abs() < 0.01);
/// assert!((model.components()[1].mean()[0] - 8.0).abs() < 0.2);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
pub type GaussianMixture = Mixture<Full>;
/// The parameters of a [`GaussianMixture`].
pub type GaussianMixtureParams = MixtureParams<Full>;
/// A [`GaussianMixture`], and how its fit went.
pub type GaussianMixtureFit = MixtureFit<Full>;

record!(
    SphericalMixture { weights: Vec<f64>, means: Matrix, variances: Matrix, views: Vec<usize> }
    => SphericalMixture::with_views
);
record!(
    DiagonalMixture { weights: Vec<f64>, means: Matrix, variances: Matrix } => DiagonalMixture::new
);
record!(GaussianMixture { weights: Vec<f64>, components: Vec<Gaussian> } => GaussianMixture::new);

impl SphericalMixture {
    /// The mixture with a weight, a row of `means` and a variance for each component. Weights may
    /// be negative.
    ///
    /// # Errors
    /// Sizes that disagree; weights that do not sum to 1; a variance that is not positive.
    pub fn new(weights: Vec<f64>, means: Matrix, variances: Vec<f64>) -> Result<Self> {
        let views = vec![means.cols()];
        let variances = Matrix::from_vec(variances.len(), 1, variances)?;
        Self::with_views(weights, means, variances, views)
    }

    /// Like [`new`](Self::new), but the columns fall into consecutive `views` of these widths, and
    /// `variances` has a column for each view.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_views(
        weights: Vec<f64>,
        means: Matrix,
        variances: Matrix,
        views: Vec<usize>,
    ) -> Result<Self> {
        Self::along_axes(weights, means, variances, views)
    }
}

impl DiagonalMixture {
    /// The mixture with a weight, a row of `means` and a row of `variances` for each component.
    ///
    /// # Errors
    /// Sizes that disagree; weights that are negative, or do not sum to 1; a variance that is not
    /// positive.
    pub fn new(weights: Vec<f64>, means: Matrix, variances: Matrix) -> Result<Self> {
        let valid = is_distribution(&weights) && means.rows() == weights.len();
        check_model("a mixture", valid, &[])?;
        let views = vec![1; means.cols()];
        Self::along_axes(weights, means, variances, views)
    }
}

impl GaussianMixture {
    /// The mixture of `components` with these `weights`.
    ///
    /// # Errors
    /// Sizes that disagree; weights that are negative, or do not sum to 1.
    pub fn new(weights: Vec<f64>, components: Vec<Gaussian>) -> Result<Self> {
        Self::of_gaussians(weights, components)
    }

    /// The components.
    pub fn components(&self) -> &[Gaussian] {
        &self.components
    }
}
