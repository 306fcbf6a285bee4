//! CP and Tucker on data that is given entry by entry.

use anyhow::{Result, ensure};
use polyad_decomp::{Cp, Tucker};
use polyad_tensor_core::{Real, SparseTensor, Tensor};

use super::baseline;
use crate::data::{SparseArray, cells};
use crate::report::Report;

/// What a decomposition computes from the stored entries of a tensor. `absent_are_gaps` tells
/// whether the others are unknown, or zeros.
pub(super) trait OnEntries: Sized {
    fn values(&self, x: &SparseTensor) -> Result<Vec<f64>>;

    /// The relative error over all entries, of which the absent ones are zeros.
    fn error_with_zeros(&self, x: &SparseTensor) -> Result<f64>;

    /// The coordinates of the slices of `x` along `mode`.
    fn project(&self, x: &SparseArray, mode: usize) -> Result<Tensor>;

    /// The model of the slices along mode 0 that have these `coordinates`.
    fn of_samples(&self, coordinates: Tensor) -> Result<Self>;

    /// The errors of the model on `x`.
    fn measure(&self, x: &SparseArray) -> Result<Report> {
        let tensor = x.tensor::<f64>()?;
        let norm = tensor.norm();
        ensure!(
            norm > 0.0,
            "{} holds only zeros and gaps, so an error relative to it is not defined",
            x.name
        );
        let (error, observed) = if x.absent_are_gaps {
            let pairs = self.values(&tensor)?.into_iter().zip(tensor.values());
            let residual = tensor.with_values(pairs.map(|(a, b)| a - b).collect())?;
            (residual.norm() / norm, tensor.entry_count() as f64)
        } else {
            (self.error_with_zeros(&tensor)?, cells(x.shape()))
        };
        let report = errors(error, &tensor, x.absent_are_gaps);
        let report = baseline::with_rmse(report, norm, observed);
        Ok(match observed < u64::MAX as f64 {
            true => report.put("observed", observed as u64),
            false => report.put("observed", observed),
        })
    }
}

/// The relative `error` of a model of `x`, beside that of the constant that fits it best.
pub(super) fn errors<T: Real>(error: f64, x: &SparseTensor<T>, absent_are_gaps: bool) -> Report {
    let zeros = cells(x.shape()) - x.entry_count() as f64;
    baseline::errors_among_zeros(error, x.values(), if absent_are_gaps { 0.0 } else { zeros })
}

impl OnEntries for Cp {
    fn values(&self, x: &SparseTensor) -> Result<Vec<f64>> {
        Ok(self.values_at(x)?)
    }

    fn error_with_zeros(&self, x: &SparseTensor) -> Result<f64> {
        Ok(self.error_sparse(x)?)
    }

    fn project(&self, x: &SparseArray, mode: usize) -> Result<Tensor> {
        let scores = match x.absent_are_gaps {
            true => self.transform_readings(&x.tensor()?, mode)?,
            false => self.transform_sparse(&x.tensor()?, mode)?,
        };
        let shape = scores.shape();
        Ok(scores.into_tensor(&shape)?)
    }

    fn of_samples(&self, coordinates: Tensor) -> Result<Self> {
        let mut factors = self.factors().to_vec();
        factors[0] = coordinates.into_matrix();
        Ok(Self::new(self.weights().to_vec(), factors)?)
    }
}

impl OnEntries for Tucker {
    fn values(&self, x: &SparseTensor) -> Result<Vec<f64>> {
        Ok(self.values_at(x)?)
    }

    fn error_with_zeros(&self, x: &SparseTensor) -> Result<f64> {
        Ok(self.error_sparse(x)?)
    }

    fn project(&self, x: &SparseArray, mode: usize) -> Result<Tensor> {
        if !x.absent_are_gaps {
            return Ok(self.transform_sparse(&x.tensor()?, mode)?);
        }
        let dense = x.to_dense()?.read::<f64>()?;
        let observed = Vec::from_iter(dense.as_slice().iter().map(|value| !value.is_nan()));
        Ok(self.transform_masked(dense.view(), &observed, mode)?)
    }

    fn of_samples(&self, coordinates: Tensor) -> Result<Self> {
        let mut factors = self.factors().to_vec();
        factors[0] = None;
        Ok(match self.is_nonnegative() {
            true => Self::new_nonnegative(coordinates, factors)?,
            false => Self::new(coordinates, factors)?,
        })
    }
}
