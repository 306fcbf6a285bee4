//! The shrunken whitening of standardised columns.

use polyad_tensor_core::linalg::symmetric_eigen;
use polyad_tensor_core::{Matrix, MatrixRef, vector};

use crate::linear::orient;
use crate::score::Inputs;
use crate::{Error, Moments, Pca, Projection, Result, samples};

/// An eigenvalue of the correlation matrix below this share of the largest is rounding error.
const NEGLIGIBLE: f64 = 1e-12;
/// A column whose deviation is below this share of its mean is constant but for rounding.
const FLAT: f64 = 1e-14;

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
        let parts = Vec::from_iter([inputs.x].into_iter().chain(inputs.unlabeled));
        let count: usize = parts.iter().map(|part| part.rows()).sum();
        let size = inputs.x.cols();
        if count >= size {
            return Self::of_moments(&inputs.moments()?);
        }
        let mut entries = Vec::new();
        for part in parts {
            samples::check_columns("unlabelled samples", size, part.cols())?;
            entries.extend(part.try_to_matrix()?.into_vec());
        }
        let x = MatrixRef::new(count, size, &entries)?;
        let mean = Moments::of(1, x)?.mean()?;
        let mut standardized = samples::shifted(x, &mean)?;
        let mut deviations = standardized.column_norms();
        vector::scale(&mut deviations, (count as f64).sqrt().recip());
        let scales = scales(&mean, &deviations)?;
        standardized.scale_columns(&scales);
        let pca = Pca::params().fit(standardized.view())?;
        let mut variances = pca.variances().to_vec();
        vector::scale(&mut variances, 1.0 - 1.0 / count as f64);
        Ok(Self::new(mean, &scales, pca.components(), variances))
    }

    pub(super) fn of_moments(moments: &Moments) -> Result<Self> {
        let mean = moments.mean()?;
        let mut correlation = moments.covariance()?;
        let deviations = Vec::from_iter(correlation.diagonal().iter().map(|v| v.max(0.0).sqrt()));
        let scales = scales(&mean, &deviations)?;
        correlation.scale_rows(&scales);
        correlation.scale_columns(&scales);
        let eigen = symmetric_eigen(correlation.view())?;
        Ok(Self::new(mean, &scales, &eigen.vectors, eigen.values))
    }

    fn new(mean: Vec<f64>, scales: &[f64], axes: &Matrix, mut variances: Vec<f64>) -> Self {
        let floor = NEGLIGIBLE * variances[0];
        variances.retain(|&variance| variance > floor);
        let mut weights = axes.view().columns(0..variances.len()).to_matrix();
        // The entries of an axis often tie in size, and rounding must not decide its sign.
        let mut tilted = weights.clone();
        tilted.scale_rows(&Vec::from_iter(
            (0..scales.len()).map(|i| 1.0 + 1e-6 / (1 + i) as f64),
        ));
        weights.scale_columns(&orient(&mut tilted));
        weights.scale_rows(scales);
        Self {
            mean,
            weights,
            variances,
        }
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

/// The factor that standardises each column, or 0 for a constant one.
fn scales(mean: &[f64], deviations: &[f64]) -> Result<Vec<f64>> {
    let scale = |(mean, &deviation): (&f64, &f64)| {
        if (deviation * deviation).is_normal() && deviation > FLAT * mean.abs() {
            deviation.recip()
        } else {
            0.0
        }
    };
    samples::check_range(deviations)?;
    let scales = Vec::from_iter(mean.iter().zip(deviations).map(scale));
    if scales.iter().all(|&scale| scale == 0.0) {
        return Err(Error::Constant { what: "samples" });
    }
    Ok(scales)
}
