//! Independent component analysis.

mod plan;

use polyad_tensor_core::{Matrix, MatrixRef, Observer, Stop, record};

pub use self::plan::IcaPlan;
pub(super) use self::plan::terms;
use crate::error::check_model;
use crate::{Moments, Projection, Result, samples};

/// Independent sources `s` with `x = mean + s·mixing`, each of unit variance. At most one may be
/// Gaussian.
///
/// After whitening, the fit takes power steps on the fourth cumulant for all sources together, and
/// keeps them orthogonal. It then polishes the sources by the same steps on `log cosh`, which is
/// less sensitive to outliers.
///
/// ```
/// use polyad_moments::{
///     Ica,
///     tensor_core::{Matrix, Random},
/// };
///
/// let sources = Random::new(0)
///     .uniform_tensor::<f64>(&[5000, 2])?
///     .into_matrix();
/// let x = sources
///     .view()
///     .matmul(Matrix::from_vec(2, 2, vec![3.0, 3.0, 0.0, 1.0])?.view())?;
/// let mixing = Ica::params().fit(x.view())?.model.mixing().clone();
/// assert!(
///     (mixing[[0, 0]] / mixing[[0, 1]] - 1.0).abs() < 0.02
///         && (mixing[[1, 0]] / mixing[[1, 1]]).abs() < 0.1
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Ica {
    unmixing: Projection,
    mixing: Matrix,
}

record!(
    Ica { unmixing: Projection, mixing: Matrix }
    => |unmixing: Projection, mixing: Matrix| {
        check_model(
            "independent components",
            mixing.shape() == [unmixing.outputs(), unmixing.inputs()],
            &[mixing.as_slice()],
        )
        .map(|()| Ica { unmixing, mixing })
    }
);

/// The parameters of ICA. Start from [`Ica::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct IcaParams {
    rank: Option<usize>,
    refine: bool,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// Independent components, and how their fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct IcaFit {
    /// The components.
    pub model: Ica,
    /// The eigenvalues of the covariance, in descending order. With over 200 columns, or more
    /// columns than samples, only ten eigenvalues beyond a given rank are computed, and zeros are
    /// left out.
    pub spectrum: Vec<f64>,
    /// The steps taken.
    pub steps: usize,
    /// Why the steps stopped. The fit never converges if two sources are nearly Gaussian.
    pub stop: Stop,
}

impl Ica {
    /// The default parameters.
    pub fn params() -> IcaParams {
        IcaParams {
            rank: None,
            refine: true,
            max_steps: 200,
            tolerance: 1e-10,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The map from samples to sources.
    pub fn unmixing(&self) -> &Projection {
        &self.unmixing
    }

    /// The mixing matrix, with a row for each source. The longest row comes first, and the largest
    /// entry of each row is positive.
    pub fn mixing(&self) -> &Matrix {
        &self.mixing
    }

    /// The sources of each row of `x`.
    ///
    /// # Errors
    /// As [`Projection::transform`].
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.unmixing.transform(x)
    }

    /// Reconstructs samples from their `sources`.
    ///
    /// # Errors
    /// Not one finite column for each source.
    pub fn reconstruct(&self, sources: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(sources, self.mixing.rows())?;
        let mut x = sources.matmul(self.mixing.view())?;
        samples::add_to_rows(&mut x, 1.0, self.unmixing.mean());
        Ok(samples::check_range(x.as_slice()).map(|()| x)?)
    }

    /// The excess kurtosis of each source on `x`. Sources that are still mixed have a value nearer
    /// to 0, the excess kurtosis of a Gaussian.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn score(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        let sources = self.transform(x)?;
        let kurtosis = |j: usize| {
            let moments = Moments::of(4, sources.view().columns(j..j + 1))?;
            let second = moments.central(2)?.as_slice()[0];
            let fourth = moments.central(4)?.as_slice()[0];
            Ok(if second > 0.0 {
                fourth / second / second - 3.0
            } else {
                0.0
            })
        };
        (0..sources.cols()).map(kurtosis).collect()
    }
}

impl IcaParams {
    /// The number of sources, which are sought among the same number of principal components.
    /// Default: one for each direction in which the samples vary, or half as many if there is only
    /// one more sample than such directions.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// Whether to polish on `log cosh`. Default: true.
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }

    /// The most steps on the fourth cumulant, and again on `log cosh`. Default: 200.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once `1 − |cos|` of the angle by which a step turns each source is below this
    /// tolerance. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x`, which are whitened once. A step then takes `4·N·rank²` flops.
    ///
    /// # Errors
    /// A rank of 0, or above that of the samples; too few samples; an entry that is not finite.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<IcaFit> {
        self.plan()?.run(x)
    }
}
