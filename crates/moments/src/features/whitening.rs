//! The shrunken whitening of standardised columns.

use polyad_tensor_core::Matrix;
use polyad_tensor_core::linalg::symmetric_eigen;

use crate::linear::{Span, orient, principal, standard_scales};
use crate::score::Inputs;
use crate::{Moments, Projection, Result};

/// An eigenvalue of the correlation matrix below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-12;

/// The principal axes of the standardised columns, as far as the samples vary.
pub(super) struct Axes {
    mean: Vec<f64>,
    /// A column of weights on the raw inputs for each axis.
    weights: Matrix,
    variances: Vec<f64>,
}

/// A map to uncorrelated coordinates.
pub(super) struct Shrunken {
    pub map: Projection,
    /// The variance of each coordinate, falling. Without shrinkage they would all be 1.
    pub variances: Vec<f64>,
}

impl Axes {
    /// Fewer samples than columns are decomposed themselves, and no covariance matrix is formed.
    pub(super) fn of_samples(inputs: Inputs<'_>) -> Result<Self> {
        if principal::prefers_covariance(inputs.shape(), inputs.x.cols()) {
            return Self::of_moments(&inputs.moments()?);
        }
        inputs.together(Span::standardized).map(Self::new)
    }

    pub(super) fn of_moments(moments: &Moments) -> Result<Self> {
        let mean = moments.mean()?;
        let mut correlation = moments.covariance()?;
        let deviations = Vec::from_iter(correlation.diagonal().iter().map(|v| v.max(0.0).sqrt()));
        let scales = standard_scales(&mean, &deviations)?;
        correlation.scale_rows(&scales);
        correlation.scale_columns(&scales);
        let eigen = symmetric_eigen(correlation.view())?;
        let mut variances = eigen.values;
        let floor = NEGLIGIBLE * variances[0];
        variances.retain(|&variance| variance > floor);
        Ok(Self::new(Span {
            mean,
            scales,
            axes: eigen.vectors.view().columns(0..variances.len()).to_matrix(),
            variances,
        }))
    }

    fn new(span: Span) -> Self {
        let mut weights = span.axes;
        // The entries of an axis often tie in size, and rounding must not decide its sign.
        let tilt = |i: usize| 1.0 + 1e-6 / (1 + i) as f64;
        let tilts = Vec::from_iter((0..weights.rows()).map(tilt));
        weights.scale_rows(&tilts);
        orient(&mut weights);
        let untilted = span
            .scales
            .iter()
            .zip(tilts)
            .map(|(scale, tilt)| scale / tilt);
        weights.scale_rows(&Vec::from_iter(untilted));
        Self {
            mean: span.mean,
            weights,
            variances: span.variances,
        }
    }

    /// The map to the coordinates along the axes, and the axes of those coordinates.
    pub(super) fn into_coordinates(self) -> Result<(Projection, Self)> {
        let size = self.variances.len();
        let axes = Self {
            mean: vec![0.0; size],
            weights: Matrix::identity(size)?,
            variances: self.variances,
        };
        Ok((Projection::new(self.mean, self.weights)?, axes))
    }

    /// Whitens by `(1 − shrinkage)·C + shrinkage·I` for the correlation matrix `C`, and keeps at
    /// most so many `dimensions`.
    pub(super) fn shrunken(&self, shrinkage: f64, dimensions: usize) -> Result<Shrunken> {
        let variances = &self.variances[..dimensions.min(self.variances.len())];
        let assumed = |variance: f64| (1.0 - shrinkage) * variance + shrinkage;
        let mut matrix = self.weights.view().columns(0..variances.len()).to_matrix();
        matrix.scale_columns(&Vec::from_iter(
            variances.iter().map(|&v| assumed(v).sqrt().recip()),
        ));
        Ok(Shrunken {
            map: Projection::new(self.mean.clone(), matrix)?,
            variances: variances.iter().map(|&v| v / assumed(v)).collect(),
        })
    }
}

impl Shrunken {
    /// The map to the first `count` coordinates.
    pub(super) fn leading(&self, count: usize) -> Result<Projection> {
        let matrix = self.map.matrix().view().columns(0..count).to_matrix();
        Projection::new(self.map.mean().to_vec(), matrix)
    }
}
