//! From parameters and samples to a fitted model.

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Real, TensorRef};

use crate::problem::Problem;
use crate::statistics::{Responses, Sums};
use crate::{Params, Regressor, Result, samples, spectrum};

/// A fitted model, and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub model: Regressor,
    /// `‖W ×₀ X − Y‖² + ridge·‖W‖²` at the solution, accurate to the rounding of `‖Y‖²`.
    pub objective: f64,
}

impl<E> Params<E> {
    /// Fits responses `y` to inputs `x`. Samples lie along mode 0 of both, and the other modes of
    /// `x` are flattened.
    ///
    /// With `d₀` inputs and `D` responses, this takes about `2·N·d₀·D` flops and `2·d₀·D` numbers
    /// of memory; `y` is not copied.
    ///
    /// # Errors
    /// Sample counts that differ; an entry that is not finite, with its index; a negative ridge;
    /// ranks that are 0, too large, or too many or few.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<Fit> {
        let settings = &self.settings;
        let count = samples::paired_count(x, y)?;
        settings.check(&y.shape()[1..])?;
        samples::check_magnitude("inputs", x)?;
        let norm = samples::check_magnitude("responses", y)?;
        let (inputs, ridge) = (x.len() / count, settings.ridge.unwrap_or(1.0));
        let grams = settings.needed_grams(&y.shape()[1..]);

        let problem = if inputs > count {
            let mut responses = Responses::new(y, &grams, norm)?;
            if !settings.intercept {
                responses.uncenter(count as f64)?;
            }
            Problem::of_few_samples(
                samples::rows(x, 0..count)?,
                y,
                responses,
                settings.intercept,
                ridge,
            )?
        } else {
            let mut batches =
                steps(0..count, samples::batch_rows(inputs).max(4 * inputs)).map(|batch| {
                    Sums::new(
                        samples::rows(x, batch.clone())?,
                        y.slice(0, batch)?,
                        &grams,
                        norm,
                    )
                });
            let mut sums = batches.next().expect("a tensor has a sample")?;
            batches.try_for_each(|batch| sums.merge(&batch?))?;
            if !settings.intercept {
                sums.uncenter()?;
            }
            Problem::of_sums(sums, ridge, spectrum::cutoff::<T>(count))?
        };
        let (coefficients, objective) =
            problem.solve(settings.ranks.as_deref().unwrap_or_default())?;
        let model = Regressor {
            method: settings.method,
            ridge,
            intercept: settings.intercept,
            input_shape: x.shape()[1..].to_vec(),
            center: problem.center,
            coefficients,
            mean: problem.responses.mean,
        };
        Ok(Fit {
            model: model.checked()?,
            objective,
        })
    }
}
