//! The leading patterns of a wide series, whose scores stand in for its steps as inputs.

use polyad_decomp::TruncatedSvd;
use polyad_tensor_core::{Matrix, Real, Tensor, vector};

use crate::{Regressor, Result, samples};

/// Entries are brought to one scale if the largest spread is this many times the median.
const UNEVEN: f64 = 30.0;

#[derive(Clone)]
pub(super) struct Patterns {
    levels: Vec<f64>,
    /// The scores of a step are its difference from the levels times these.
    loadings: Matrix,
    /// A step with given scores is the levels plus these times them.
    shapes: Matrix,
}

impl Patterns {
    /// The `count` leading principal components of `steps` about `levels`.
    pub(super) fn of<T: Real>(
        steps: &Tensor<T>,
        levels: &[f64],
        count: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut rows = samples::rows(steps.view(), 0..steps.shape()[0])?;
        samples::subtract(&mut rows, levels);
        let mut spreads = rows.column_norms();
        let mut varying = Vec::from_iter(spreads.iter().copied().filter(|&spread| spread > 0.0));
        varying.sort_by(f64::total_cmp);
        let is_uneven = varying
            .last()
            .is_some_and(|&largest| largest > UNEVEN * varying[varying.len() / 2]);
        for spread in spreads
            .iter_mut()
            .filter(|spread| !is_uneven || **spread == 0.0)
        {
            *spread = 1.0;
        }
        let scales = Vec::from_iter(spreads.iter().map(|spread| spread.recip()));
        rows.scale_columns(&scales);
        let svd = TruncatedSvd::params(count.min(rows.rows()).min(rows.cols()));
        let mut loadings = svd
            .oversampling(8)
            .power_iterations(1)
            .seed(seed)
            .fit(&rows.view())?
            .v;
        let mut shapes = loadings.clone();
        loadings.scale_rows(&scales);
        shapes.scale_rows(&spreads);
        Ok(Self {
            levels: levels.to_vec(),
            loadings,
            shapes,
        })
    }

    /// The first `count` of them, or all.
    pub(super) fn leading(&self, count: usize) -> Self {
        let kept = 0..count.min(self.loadings.cols());
        Self {
            levels: self.levels.clone(),
            loadings: self.loadings.view().columns(kept.clone()).to_matrix(),
            shapes: self.shapes.view().columns(kept).to_matrix(),
        }
    }

    /// A row of scores for each of `steps`.
    pub(super) fn scores<T: Real>(&self, steps: &Tensor<T>) -> Result<Tensor<T>> {
        let mut rows = samples::rows(steps.view(), 0..steps.shape()[0])?;
        samples::subtract(&mut rows, &self.levels);
        let scores = rows.view().matmul(self.loadings.view())?;
        let shape = scores.shape();
        Ok(scores.into_cast().into_tensor(&shape)?)
    }

    /// From a linear `model` of windows of scores to the same model of windows of steps.
    pub(super) fn lift(&self, mut model: Regressor) -> Result<Regressor> {
        let lags = model.input_shape[0];
        let count = self.loadings.cols();
        let factor = model.coefficients.input_factor.take();
        let factor = factor.map_or_else(|| Matrix::identity(lags * count), Ok)?;
        let mut lifted = Vec::new();
        let mut center = Vec::new();
        for (lag, scores) in model.center.chunks_exact(count).enumerate() {
            let rows = factor.view().row_range(lag * count..(lag + 1) * count);
            lifted.extend(self.loadings.view().matmul(rows)?.into_vec());
            let mut step = self.shapes.view().matvec(scores)?;
            vector::add_scaled(&mut step, 1.0, &self.levels);
            center.extend(step);
        }
        model.coefficients.input_factor =
            Some(Matrix::from_vec(center.len(), factor.cols(), lifted)?);
        model.center = center;
        model.input_shape = [&[lags], &model.response_shape()[1..]].concat();
        model.checked()
    }
}
