use polyad_tensor_core::{Real, TensorRef};

use crate::{Error, Regressor, Result, samples};

/// How well a model predicts, over all samples and responses.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// `1 − SSE/SST`, where SST is taken about the mean of each scored response: scikit-learn's
    /// variance-weighted R². For constant responses it is 1 if they are met exactly, and 0 if not.
    pub r2: f64,
    /// The plain mean of each response's own R², as in scikit-learn's `score`. Responses that are
    /// observed less than twice are left out, and the mean is NaN if no response remains.
    pub mean_r2: f64,
    /// The RMSE of always predicting the mean training response.
    pub baseline_rmse: f64,
}

impl Regressor {
    /// Compares the predictions for `x` with `y`, a batch at a time.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), for both arrays; sample counts that differ.
    pub fn score<T: Real>(&self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<Score> {
        samples::check_magnitude("responses", y)?;
        self.score_observed(x, y)
    }

    /// As [`score`](Self::score), over the entries of `y` that are not NaN.
    ///
    /// # Errors
    /// As [`score`](Self::score), except that NaN in `y` is an error only if every entry is NaN.
    pub fn score_observed<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
    ) -> Result<Score> {
        self.score_weighted(x, y, &vec![1.0; samples::paired_count(x, y)?])
    }

    /// As [`score_observed`](Self::score_observed), with a weight for each sample.
    ///
    /// # Errors
    /// As [`score_observed`](Self::score_observed); weights that are negative, not finite, all
    /// zero, or not one for each sample.
    pub fn score_weighted<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: &[f64],
    ) -> Result<Score> {
        let count = samples::paired_count(x, y)?;
        samples::check_weights(weights, count)?;
        self.check_inputs(x)?;
        samples::check_shape("responses", y, self.response_shape())?;

        let mut tally = Tally::new(self.mean.as_slice());
        for batch in self.batches(count) {
            let predicted = self
                .predict_rows::<T>(samples::rows(x, batch.clone())?)?
                .into_matrix();
            let actual = y.slice(0, batch.clone())?.to_tensor()?.into_matrix();
            let pairs = predicted.iter_rows().zip(actual.iter_rows());
            for ((predicted, actual), &weight) in pairs.zip(&weights[batch]) {
                tally.add(predicted, actual, weight);
            }
        }
        tally.score()
    }
}

/// The sums over samples from which a [`Score`] follows.
pub(crate) struct Tally<'a> {
    /// What the baseline predicts for each response.
    means: &'a [f64],
    squared: f64,
    absolute: f64,
    baseline: f64,
    spreads: Vec<Spread>,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(means: &'a [f64]) -> Self {
        Self {
            means,
            squared: 0.0,
            absolute: 0.0,
            baseline: 0.0,
            spreads: vec![Spread::default(); means.len()],
        }
    }

    /// Adds one sample, without its responses that are NaN.
    pub(crate) fn add<T: Real>(&mut self, predicted: &[T], actual: &[T], weight: f64) {
        let responses = predicted
            .iter()
            .zip(actual)
            .zip(self.means)
            .zip(&mut self.spreads);
        for (((predicted, actual), mean), spread) in responses {
            if actual.is_nan() || weight == 0.0 {
                continue;
            }
            let actual = actual.to_f64();
            let error = predicted.to_f64() - actual;
            self.squared += weight * error * error;
            self.absolute += weight * error.abs();
            self.baseline += weight * (actual - mean).powi(2);
            spread.add(actual, error, weight);
        }
    }

    pub(crate) fn score(self) -> Result<Score> {
        let Self {
            squared,
            absolute,
            baseline,
            spreads,
            ..
        } = self;
        let entries: f64 = spreads.iter().map(|spread| spread.count).sum();
        let total: f64 = spreads.iter().map(|spread| spread.squares).sum();
        if entries == 0.0 || !(squared + baseline + total).is_finite() {
            return Err(Error::Unsupported(
                "no response is observed, or one is infinite or too large to be squared",
            ));
        }
        let scored = || spreads.iter().filter(|spread| spread.samples >= 2);
        Ok(Score {
            rmse: (squared / entries).sqrt(),
            mae: absolute / entries,
            r2: r2(squared, total),
            mean_r2: scored()
                .map(|spread| r2(spread.residual, spread.squares))
                .sum::<f64>()
                / scored().count() as f64,
            baseline_rmse: (baseline / entries).sqrt(),
        })
    }
}

fn r2(residual: f64, total: f64) -> f64 {
    if total > 0.0 {
        1.0 - residual / total
    } else {
        f64::from(residual == 0.0)
    }
}

/// A running mean, the sum of squares about it, and that of the errors.
#[derive(Clone, Default)]
struct Spread {
    samples: usize,
    count: f64,
    mean: f64,
    squares: f64,
    residual: f64,
}

impl Spread {
    fn add(&mut self, value: f64, error: f64, weight: f64) {
        self.samples += 1;
        self.residual += weight * error * error;
        let deviation = value - self.mean;
        self.count += weight;
        self.mean += deviation * (weight / self.count);
        self.squares += weight * deviation * (value - self.mean);
    }
}
