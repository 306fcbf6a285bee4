use polyad_tensor_core::{Matrix, MatrixRef, record};

use super::{graded, orient, principal};
use crate::error::{check_model, check_parameter, check_positive, check_supported};
use crate::{Error, Moments, Projection, Result, samples};

/// Principal components: the orthonormal directions of greatest variance. Variances divide by
/// `N − 1`.
///
/// ```
/// use polyad_moments::{Pca, tensor_core::Matrix};
///
/// let x = Matrix::from_fn(9, 2, |i, j| i as f64 * [3.0, 4.0][j])?;
/// let pca = Pca::params().fit(x.view())?;
/// assert!(pca.rank() == 1 && (pca.components()[[1, 0]] - 0.8).abs() < 1e-12);
/// assert!((pca.reconstruct(pca.transform(x.view())?.view())?[[8, 0]] - 24.0).abs() < 1e-12);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Pca {
    axes: Projection,
    variances: Vec<f64>,
    total_variance: f64,
    whiten: bool,
}

record!(
    Pca { axes: Projection, variances: Vec<f64>, total_variance: f64, whiten: bool }
    => |axes: Projection, variances: Vec<f64>, total_variance: f64, whiten| {
        let valid = variances.len() == axes.outputs()
            && variances.iter().all(|&variance| variance > 0.0)
            && total_variance > 0.0;
        check_model(
            "principal components",
            valid,
            &[&variances, &[total_variance]],
        )
        .map(|()| Pca {
            axes,
            variances,
            total_variance,
            whiten,
        })
    }
);

/// The parameters of PCA. Start from [`Pca::params`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct PcaParams {
    rank: Option<usize>,
    variance_share: Option<f64>,
    whiten: bool,
}

impl PcaParams {
    /// The number of components. Default: every component whose variance exceeds the rounding error
    /// of the columns that it combines.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            variance_share: None,
            ..self
        }
    }

    /// In place of a rank, keeps the fewest components that hold more than this `share` of the
    /// variance. The share must be above 0, and 1 keeps all components.
    pub fn variance_share(self, share: f64) -> Self {
        Self {
            rank: None,
            variance_share: Some(share),
            ..self
        }
    }

    /// Whether `transform` scales each component to unit variance. Default: false.
    pub fn whiten(self, whiten: bool) -> Self {
        Self { whiten, ..self }
    }

    /// Fits the rows of `x`, in `N·d·min(N, d)` flops. With many rows and columns, a few components
    /// are found by iteration instead, in about `50·N·d·rank` flops. Components whose variance
    /// stands out are then still exact, and components within a flat spectrum have about 99.9% of
    /// the exact ones' variance.
    ///
    /// # Errors
    /// No samples, or equal ones; an entry that is not finite; a rank of 0, or above that of the
    /// data; a share of variance out of range.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<Pca> {
        self.conclude(self.leading(x)?)
    }

    /// Fits the moments of the samples, of order 2 or more. Rounding in the moments loses any
    /// component whose variance is below `1e-12` times the variance of the columns that it
    /// combines.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_moments(&self, moments: &Moments) -> Result<Pca> {
        self.conclude(self.leading_of(moments)?)
    }

    fn conclude(&self, pca: Pca) -> Result<Pca> {
        let advice = "the samples vary in no more directions, so lower the rank or leave it out";
        check_supported("components", self.rank.unwrap_or(0), pca.rank(), advice).map(|()| pca)
    }

    /// The components up to the rank, or fewer if the data has fewer.
    pub(crate) fn leading(&self, x: MatrixRef<'_>) -> Result<Pca> {
        let rank = self.rank.unwrap_or(usize::MAX);
        if principal::prefers_covariance(x.shape(), rank) {
            return self.of_covariance(&Moments::of(2, x)?, Some(x));
        }
        let mean = Moments::of(1, x)?.mean()?;
        let (axes, total) = graded::of_samples(x, &mean, rank)?;
        self.assemble(mean, &axes.vectors, &axes.values, total, x.rows() as u64)
    }

    pub(crate) fn leading_of(&self, moments: &Moments) -> Result<Pca> {
        self.of_covariance(moments, None)
    }

    /// `x` holds the samples behind `moments`, if they are at hand.
    fn of_covariance(&self, moments: &Moments, x: Option<MatrixRef<'_>>) -> Result<Pca> {
        let covariance = moments.covariance()?;
        let mean = moments.mean()?;
        let rank = self.rank.unwrap_or(usize::MAX).clamp(1, covariance.rows());
        let axes = graded::principal_axes(&covariance, rank, x.map(|x| (x, &mean[..])))?;
        let total = covariance.diagonal().iter().sum();
        self.assemble(mean, &axes.vectors, &axes.values, total, moments.count())
    }

    fn assemble(
        &self,
        mean: Vec<f64>,
        vectors: &Matrix,
        values: &[f64],
        total: f64,
        count: u64,
    ) -> Result<Pca> {
        check_positive("the rank", self.rank.unwrap_or(1))?;
        samples::check_range(&[total])?;
        let unbias = count as f64 / (count as f64 - 1.0);
        let kept = values
            .iter()
            .take(self.rank.unwrap_or(usize::MAX))
            .take_while(|&&value| value.is_normal() && value > 0.0);
        let mut variances = Vec::from_iter(kept.map(|value| unbias * value));
        if let Some(share) = self.variance_share {
            let is_share = share > 0.0 && share <= 1.0;
            check_parameter(
                "the share of variance",
                share,
                is_share,
                "above 0 and at most 1",
            )?;
            let mut sum = 0.0;
            let last = variances.iter().position(|variance| {
                sum += variance;
                share < 1.0 && sum > share * unbias * total
            });
            variances.truncate(last.map_or(usize::MAX, |last| last + 1));
        }
        if variances.is_empty() {
            return Err(Error::Constant { what: "samples" });
        }
        let mut components = vectors.view().columns(0..variances.len()).to_matrix();
        orient(&mut components);
        Ok(Pca {
            axes: Projection::new(mean, components)?,
            variances,
            total_variance: unbias * total,
            whiten: self.whiten,
        })
    }
}

impl Pca {
    /// The default parameters.
    pub fn params() -> PcaParams {
        PcaParams::default()
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.variances.len()
    }

    /// The mean sample.
    pub fn mean(&self) -> &[f64] {
        self.axes.mean()
    }

    /// The components, as columns, each with its largest entry positive.
    pub fn components(&self) -> &Matrix {
        self.axes.matrix()
    }

    /// The variance along each component, in descending order.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The sum of the variances of all columns.
    pub fn total_variance(&self) -> f64 {
        self.total_variance
    }

    /// Whether `transform` scales to unit variance.
    pub fn whitens(&self) -> bool {
        self.whiten
    }

    /// What `transform` does, as a map of its own.
    ///
    /// # Errors
    /// Variances too small to divide by.
    pub fn to_projection(&self) -> Result<Projection> {
        Projection::new(self.mean().to_vec(), self.scaled(-0.5))
    }

    fn scaled(&self, power: f64) -> Matrix {
        let mut components = self.components().clone();
        if self.whiten {
            components.scale_columns(&Vec::from_iter(
                self.variances.iter().map(|variance| variance.powf(power)),
            ));
        }
        components
    }

    /// The coordinates of each row of `x`.
    ///
    /// # Errors
    /// As [`Projection::transform`].
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.to_projection()?.transform(x)
    }

    /// Reconstructs samples from their `coordinates`.
    ///
    /// # Errors
    /// Not one finite column for each component.
    pub fn reconstruct(&self, coordinates: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(coordinates, self.rank())?;
        let mut x = coordinates.matmul(self.scaled(0.5).t())?;
        samples::add_to_rows(&mut x, 1.0, self.mean());
        Ok(samples::check_range(x.as_slice()).map(|()| x)?)
    }

    /// The share of `‖x − mean‖²` that the components keep.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn score(&self, x: MatrixRef<'_>) -> Result<f64> {
        let kept = self.axes.transform(x)?.view().as_tensor()?.norm();
        let [all] = samples::sum(x.rows(), [[1, 1]], |rows, [all]| {
            all[[0, 0]] += samples::shifted(x.row_range(rows), self.mean())?
                .view()
                .as_tensor()?
                .norm()
                .powi(2);
            Ok::<_, Error>(())
        })?;
        Ok(if all[[0, 0]] > 0.0 {
            kept * kept / all[[0, 0]]
        } else {
            1.0
        })
    }
}
