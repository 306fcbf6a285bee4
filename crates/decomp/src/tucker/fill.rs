//! Filling the gaps of a tensor from its Tucker model: fill, sweep, and repeat.
//!
//! The model itself would be a poor fill, as its weak components are free to take any value where
//! nothing is observed. So the gaps get a shrunken model, in which each row of each factor is drawn
//! towards the mean row by the share of its variance that noise explains. Without noise nothing
//! shrinks, and exact data is completed exactly.

use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, Real, Stop, Tensor, TensorRef};

use super::hooi::Sweep;
use super::{TuckerFit, TuckerParams, TuckerStart, start};
use crate::convergence::Convergence;
use crate::data::Data;
use crate::empty::{give_mean_row, indices};
use crate::source::Source;
use crate::{EmptySlice, Result, Tucker};

/// Speed takes a few sweeps to build up, so it takes this many small changes in a row to stop.
const CALM_SWEEPS: usize = 5;

/// The data with the current guesses in its gaps.
#[derive(Clone)]
pub(super) struct Filled<'a, T: Real> {
    params: &'a TuckerParams,
    data: Data<'a, T>,
    observed: &'a [bool],
    /// The row-major positions of the gaps.
    gaps: Vec<usize>,
    empty_slices: Vec<EmptySlice>,
    x: Tensor<T>,
}

impl<'a, T: Real> Filled<'a, T> {
    /// With the mean of the readings in every gap.
    pub(super) fn new(
        params: &'a TuckerParams,
        data: Data<'a, T>,
        observed: &'a [bool],
    ) -> Result<Self> {
        let mut filled = Self {
            params,
            data,
            observed,
            gaps: (0..observed.len())
                .filter(|&position| !observed[position])
                .collect(),
            empty_slices: data.empty_slices()?,
            x: data.x.to_tensor()?,
        };
        let mean = data.x.iter().map(T::to_f64).sum::<f64>() / filled.readings();
        filled.fill(&vec![T::from_f64(mean); filled.gaps.len()]);
        Ok(filled)
    }

    pub(super) fn view(&self) -> TensorRef<'_, T> {
        self.x.view()
    }

    /// The direct fit of `ranks` to the tensor as it is filled now.
    pub(super) fn start(&self, ranks: &[usize]) -> Result<TuckerFit<T>> {
        let params = TuckerParams {
            ranks: Some(ranks.to_vec()),
            max_error: None,
            ..self.params.clone()
        };
        let params = if params.start == TuckerStart::Auto {
            params.start(TuckerStart::Sequential)
        } else {
            params
        };
        let fit = start::start(&params, &Source::Dense(Data::trusted(self.x.view())))?;
        Ok(TuckerFit {
            error: self.error(&fit.model)?,
            empty_slices: self.empty_slices.clone(),
            ..fit
        })
    }

    /// Sweeps until `fit` converges or has had `max_sweeps`, and leaves its guesses in the gaps.
    pub(super) fn iterate(
        &mut self,
        fit: &mut TuckerFit<T>,
        max_sweeps: usize,
        tolerance: f64,
    ) -> Result<()> {
        let convergence = Convergence::new::<T>(tolerance);
        let mut momentum = Momentum::default();
        let mut guesses = self.in_gaps(&self.x);
        let mut calm_sweeps = 0;
        fit.stop = if max_sweeps == 0 {
            Stop::Direct
        } else {
            Stop::Limit
        };
        while fit.stop == Stop::Limit && fit.sweeps < max_sweeps {
            let mut ahead = guesses.clone();
            momentum.extrapolate(&mut ahead);
            self.fill(&ahead);
            let sweep = fit.model.sweep(
                &Source::Dense(Data {
                    x: self.x.view(),
                    observed: None,
                    ..self.data
                }),
                self.params.seed,
            )?;
            let error = self.error(&sweep.model)?;
            let next =
                self.in_gaps(&shrunk(&sweep.model, self.noise(&sweep, error))?.reconstruct()?);

            // No objective falls here, but a step that turns against its momentum has overshot.
            let steps = next.iter().zip(&ahead).zip(&guesses);
            let along = steps
                .map(|((&next, &ahead), &last)| (next - ahead).to_f64() * (next - last).to_f64());
            if along.sum::<f64>() < 0.0 {
                momentum.restart();
            }
            let is_calm = convergence.is_calm(fit.error, error);
            calm_sweeps = if is_calm { calm_sweeps + 1 } else { 0 };
            if calm_sweeps == CALM_SWEEPS {
                fit.stop = Stop::Converged;
            }
            guesses = next;
            fit.model = sweep.model;
            fit.error = error;
            fit.sweeps += 1;
            let observer = &self.params.observer;
            observer.report("HOOI with gaps", fit.sweeps, max_sweeps, Some(error))?;
        }
        self.fill(&guesses);
        Ok(())
    }

    pub(super) fn readings(&self) -> f64 {
        (self.observed.len() - self.gaps.len()) as f64
    }

    fn in_gaps(&self, tensor: &Tensor<T>) -> Vec<T> {
        let entries = tensor.as_slice();
        self.gaps
            .iter()
            .map(|&position| entries[position])
            .collect()
    }

    /// Writes `guesses` into the gaps, but for empty slices, which get the mean of the others.
    fn fill(&mut self, guesses: &[T]) {
        let shape = self.data.x.shape();
        let entries = self.x.as_mut_slice();
        for (&position, &guess) in self.gaps.iter().zip(guesses) {
            entries[position] = guess;
        }
        for mode in 0..shape.len() {
            let empty = indices(&self.empty_slices, mode);
            let width: usize = shape[mode + 1..].iter().product();
            for block in entries
                .chunks_exact_mut(shape[mode] * width)
                .filter(|_| !empty.is_empty())
            {
                give_mean_row(block, width, &empty);
            }
        }
    }

    /// The relative error of `model` on the observed entries.
    fn error(&self, model: &Tucker<T>) -> Result<f64> {
        let mut dense = model.reconstruct()?;
        for &position in &self.gaps {
            dense.as_mut_slice()[position] = T::ZERO;
        }
        Ok(self
            .data
            .relative(polyad_tensor_core::distance(self.data.x, dense.view())?))
    }

    /// The variance of the noise in a reading, as it disturbs the factors. Residuals that are
    /// smooth in the other modes disturb them more than white ones of the same size.
    fn noise(&self, sweep: &Sweep<T>, error: f64) -> f64 {
        let white = (error * self.data.norm).powi(2) / self.readings();
        // Rounding aside, what a sweep discards is no more than the whole residual.
        let discarded = sweep.discarded_variance.min(white * self.readings());
        white.max(discarded * self.observed.len() as f64 / self.readings())
    }
}

/// `model` with each factor column drawn towards its mean, by the Wiener filter for entries with
/// the variance `noise`. The factors of the result are not orthonormal.
fn shrunk<T: Real>(model: &Tucker<T>, noise: f64) -> Result<Tucker<T>> {
    let mut shrunk = model.clone();
    for (factor, spectrum) in shrunk.factors.iter_mut().zip(model.spectra()) {
        let Some(factor) = factor else { continue };
        // A component has an unknown for each row of its factor and each entry of its core slice.
        let unknowns = factor.rows() + model.core.len() / factor.cols();
        let disturbance = noise * unknowns as f64;
        for (column, singular_value) in spectrum.into_iter().enumerate() {
            shrink_column(factor, column, singular_value, disturbance);
        }
    }
    Ok(shrunk)
}

fn shrink_column<T: Real>(factor: &mut Matrix<T>, column: usize, weight: f64, disturbance: f64) {
    let entries = || factor.iter_rows().map(|row| row[column].to_f64());
    let mean = entries().sum::<f64>() / factor.rows() as f64;
    let signal: f64 = entries()
        .map(|entry| (weight * (entry - mean)).powi(2))
        .sum();
    let pull = disturbance / (signal + disturbance).max(f64::MIN_POSITIVE);
    for row in factor.iter_rows_mut() {
        let entry = row[column].to_f64();
        row[column] = T::from_f64(entry - pull * (entry - mean));
    }
}
