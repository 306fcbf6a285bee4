//! The affine map that both models are made of.

use polyad_decomp::Cp;
use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, Real, TensorRef, khatri_rao, record, vector};

use crate::{Error, Result, samples};

/// The map from a tensor `X` to the outputs `⟨Wₖ, X⟩ + bₖ`, where `W` has low CP rank.
#[derive(Debug, Clone, PartialEq)]
pub struct CpWeights {
    cp: Cp,
    /// The mean input. Subtracting it first keeps the digits of inputs that are far from zero.
    center: Vec<f64>,
    /// The outputs for that input.
    offsets: Vec<f64>,
    ridge: f64,
}

record!(CpWeights { cp: Cp, center: Vec<f64>, offsets: Vec<f64>, ridge: f64 } => CpWeights::new);

impl CpWeights {
    pub(super) fn new(cp: Cp, center: Vec<f64>, offsets: Vec<f64>, ridge: f64) -> Result<Self> {
        let mut shape = cp.shape();
        let outputs = shape.pop();
        let inputs = shape.into_iter().try_fold(1, usize::checked_mul);
        let reason = if inputs != Some(center.len()) || outputs != Some(offsets.len()) {
            "the factors must match the mean input and the offsets"
        } else if !center.iter().chain(&offsets).all(|entry| entry.is_finite()) {
            "the mean input and the offsets must be finite"
        } else if !(ridge.is_finite() && ridge >= 0.0) {
            "the ridge must be finite and not negative"
        } else {
            return Ok(Self {
                cp,
                center,
                offsets,
                ridge,
            });
        };
        let what = "a CP regression";
        Err(Error::InvalidModel { what, reason })
    }

    /// `W`, in the units of the data. It has the modes of an input, and then one for the outputs.
    pub fn cp(&self) -> &Cp {
        &self.cp
    }

    /// The ridge that was given or chosen.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    /// The shape of one input.
    pub fn input_shape(&self) -> Vec<usize> {
        let mut shape = self.cp.shape();
        shape.pop();
        shape
    }

    /// The number of outputs.
    pub fn output_count(&self) -> usize {
        self.offsets.len()
    }

    /// `b`, the outputs for an input of zeros.
    ///
    /// # Errors
    /// If they overflow.
    pub fn intercepts(&self) -> Result<Vec<f64>> {
        let zeros = vec![0.0; self.center.len()];
        let zeros = TensorRef::<f64>::new(&[1, zeros.len()], &zeros)?;
        Ok(self.outputs(zeros)?.into_vec())
    }

    /// A row of outputs for each sample of `x`.
    ///
    /// # Errors
    /// Samples of another shape; numbers that are not finite, or so large that the outputs are not.
    pub fn outputs<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Matrix> {
        samples::check_shape("inputs", x, &self.input_shape())?;
        samples::check_finite("inputs", x)?;
        let mut factors = Vec::from_iter(self.cp.factors().iter().map(Matrix::view));
        let mut loadings = factors.remove(factors.len() - 1).to_matrix();
        loadings.scale_columns(self.cp.weights());
        let patterns = khatri_rao(&factors)?;
        let mut outputs = Matrix::zeros(x.shape()[0], self.output_count())?;
        for batch in steps(0..outputs.rows(), samples::batch_rows(self.center.len())) {
            let mut rows = samples::rows(x, batch.clone())?;
            samples::subtract(&mut rows, &self.center);
            let scores = rows.view().matmul(patterns.view())?;
            let changes = scores.view().matmul(loadings.t())?;
            for (sample, change) in batch.zip(changes.iter_rows()) {
                outputs.row_mut(sample).copy_from_slice(&self.offsets);
                vector::add_scaled(outputs.row_mut(sample), 1.0, change);
            }
        }
        if !outputs.is_finite() {
            let size = x.norm();
            return Err(Error::ExtremeScale {
                what: "inputs",
                size,
            });
        }
        Ok(outputs)
    }
}
