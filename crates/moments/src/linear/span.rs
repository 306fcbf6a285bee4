//! The span of fewer samples than columns, in which a method can work without a covariance matrix.

use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::principal::{self, Accuracy};
use super::projection::NEGLIGIBLE;
use crate::{Error, Moments, Pca, Projection, Result, samples};

/// A column whose deviation is below this share of its mean is constant but for rounding.
const FLAT: f64 = 1e-14;

/// The principal axes of samples whose columns were scaled, as far as they vary.
pub(crate) struct Span {
    pub mean: Vec<f64>,
    /// What each column was multiplied by.
    pub scales: Vec<f64>,
    /// Orthonormal columns.
    pub axes: Matrix,
    /// The variance along each, falling. It divides by the number of samples.
    pub variances: Vec<f64>,
}

/// A map to mean 0 and covariance `I`, and the way back.
#[derive(Debug, Clone)]
pub(crate) struct Whitened {
    pub map: Projection,
    /// A row for each output: what a unit of it adds to a sample.
    pub inverse: Matrix,
}

impl Span {
    /// Of the columns of `x` in units of their deviations.
    pub(crate) fn standardized(x: MatrixRef<'_>) -> Result<Self> {
        let mean = Moments::of(1, x)?.mean()?;
        let mut rows = samples::shifted(x, &mean)?;
        let share = (x.rows() as f64).recip();
        let mut deviations = rows.column_norms();
        vector::scale(&mut deviations, share.sqrt());
        let scales = standard_scales(&mean, &deviations)?;
        rows.scale_columns(&scales);
        // Centring costs one rank.
        let mut eigen = principal::axes(rows, x.rows() - 1, NEGLIGIBLE, Accuracy::Full)?;
        vector::scale(&mut eigen.values, share);
        Ok(Self {
            mean,
            scales,
            axes: eigen.vectors,
            variances: eigen.values,
        })
    }

    /// Of the first `rank` components of so many `samples`, in the columns' own units.
    pub(crate) fn of_components(pca: &Pca, rank: usize, samples: u64) -> Self {
        let mut variances = pca.variances()[..rank].to_vec();
        vector::scale(&mut variances, 1.0 - (samples as f64).recip());
        Self {
            mean: pca.mean().to_vec(),
            scales: vec![1.0; pca.mean().len()],
            axes: pca.components().view().columns(0..rank).to_matrix(),
            variances,
        }
    }

    /// The map to the coordinates along the axes.
    pub(crate) fn into_projection(mut self) -> Result<Projection> {
        self.axes.scale_rows(&self.scales);
        Projection::new(self.mean, self.axes)
    }

    pub(crate) fn whitened(mut self) -> Result<Whitened> {
        let powers = |values: &[f64], power: f64| {
            let raised = |&value: &f64| if value > 0.0 { value.powf(power) } else { 0.0 };
            Vec::from_iter(values.iter().map(raised))
        };
        let mut inverse = self.axes.t().try_to_matrix()?;
        inverse.scale_rows(&powers(&self.variances, 0.5));
        inverse.scale_columns(&powers(&self.scales, -1.0));
        self.axes.scale_columns(&powers(&self.variances, -0.5));
        Ok(Whitened {
            map: self.into_projection()?,
            inverse,
        })
    }
}

impl Whitened {
    /// In each direction in which the rows of `x` vary, whatever the scales of the columns.
    pub(crate) fn of_samples(x: MatrixRef<'_>) -> Result<Self> {
        if principal::prefers_covariance(x.shape(), x.cols()) {
            Self::of_moments(&Moments::of(2, x)?)
        } else {
            Span::standardized(x)?.whitened()
        }
    }

    /// The same for samples that were summed up.
    pub(crate) fn of_moments(moments: &Moments) -> Result<Self> {
        let covariance = moments.covariance()?;
        let map = Projection::whiten(moments.mean()?, &covariance)?;
        let inverse = map.matrix().t().matmul(covariance.view())?;
        Ok(Self { map, inverse })
    }
}

/// The factor that standardises each column, or 0 for a constant one.
pub(crate) fn standard_scales(mean: &[f64], deviations: &[f64]) -> Result<Vec<f64>> {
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
