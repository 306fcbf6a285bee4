use polyad_optim::{Adam, Weights};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, vector};

use super::energy::{LOG_COSH, derivative};
use crate::error::{check_parameter, check_positive};
use crate::{Energy, Error, Gaussian, Moments, Reported, Result, samples};

/// Half a batch: each sample is seen with some noise and with its negative, which cancels most of
/// the gradient's variance.
const PAIRS: usize = 128;
/// Adam's first rate, which falls linearly to 0.
const RATE: f64 = 0.01;

/// A denoising auto-encoder with tied weights (Vincent, 2011).
///
/// It learns to predict the noise `ε` in `x̃ = x + σ·ε` as `σ·S₁(x̃)`, with
/// `S₁ = Wᵀ·(a ∘ tanh(W·x̃ + b)) + A·x̃ + c`. Tied weights make `S₁` the gradient of an [`Energy`],
/// so the higher scores are exactly symmetric. All are the scores of `x̃`, not of `x`.
///
/// ```
/// use polyad_moments::{AutoEncoder, ScoreFunction, tensor_core::Matrix};
///
/// // Samples at ±1, smoothed to unit width, have the score x − tanh(x).
/// let x = Matrix::from_vec(2, 1, vec![-1.0, 1.0])?;
/// let model = AutoEncoder::params()
///     .noise(1.0)
///     .units(8)
///     .max_steps(800)
///     .fit(x.view())?;
/// assert!((model.at(1, &[1.0])?[[0]] - (1.0 - f64::tanh(1.0))).abs() < 0.03);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct AutoEncoder {
    noise: Option<f64>,
    units: usize,
    max_steps: usize,
    seed: u64,
    observer: Observer,
}

impl AutoEncoder {
    /// The default parameters.
    pub fn params() -> Self {
        Self {
            noise: None,
            units: 128,
            max_steps: 3000,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The standard deviation `σ` of the added noise. Default: half the root of the columns' mean
    /// variance.
    pub fn noise(self, noise: f64) -> Self {
        Self {
            noise: Some(noise),
            ..self
        }
    }

    /// The number of hidden units. Default: 128.
    pub fn units(self, units: usize) -> Self {
        Self { units, ..self }
    }

    /// The number of steps of Adam, each on a batch of 256 samples. Default: 3000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the weights, the batches and the noise. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x` by Adam, starting from the score of their Gaussian.
    ///
    /// # Errors
    /// Equal samples; an entry that is not finite; a parameter out of range.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<Energy> {
        Ok(self.fit_reported(x)?.model)
    }

    /// Like [`fit`](Self::fit), but also reports the steps of Adam. The learning rate falls to 0 at
    /// `max_steps`, so the fit always takes that many.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_reported(&self, x: MatrixRef<'_>) -> Result<Reported<Energy>> {
        check_positive("the number of units", self.units)?;
        let moments = Moments::of(2, x)?;
        let size = x.cols();
        let scale = (moments.covariance()?.diagonal().iter().sum::<f64>() / size as f64).sqrt();
        if !scale.is_normal() {
            return Err(Error::Constant { what: "samples" });
        }
        let noise = self.noise.unwrap_or(scale / 2.0);
        check_parameter("the noise", noise, noise > 0.0, "positive")?;
        let gaussian = Gaussian::params()
            .ridge(noise * noise)
            .fit_moments(&moments)?;
        let mut random = Random::new(self.seed);
        // Training is in units of `scale`.
        let mut weights = [
            samples::mapped(random.normal_matrix(self.units, size)?, |w| {
                w / (size as f64).sqrt()
            }),
            random.normal_matrix(1, self.units)?,
            Matrix::zeros(1, self.units)?,
            samples::mapped(gaussian.precision().clone(), |entry| entry * scale * scale),
            Matrix::zeros(1, size)?,
        ];
        let mut adam = Adam::new(RATE);
        let mut gradient = weights.zeroed();
        for step in 0..self.max_steps {
            let rows = [(); PAIRS].map(|()| random.below(x.rows()));
            let drawn = random.normal_matrix::<f64>(PAIRS, size)?;
            let targets = Matrix::from_fn(2 * PAIRS, size, |i, j| {
                [1.0, -1.0][i % 2] * drawn[[i / 2, j]]
            })?;
            let noisy = Matrix::from_fn(2 * PAIRS, size, |i, j| {
                (x[[rows[i / 2], j]] - gaussian.mean()[j] + noise * targets[[i, j]]) / scale
            })?;
            let loss = add_gradient(&weights, &noisy, &targets, noise / scale, &mut gradient)?;
            self.observer.report(
                "auto-encoder",
                step,
                self.max_steps,
                Some(loss / (PAIRS * size) as f64),
            )?;
            adam.set_rate(RATE * (1.0 - step as f64 / self.max_steps as f64));
            adam.step(&mut weights, &mut gradient);
        }
        let [w, b, a, quadratic, c] = weights;
        let energy = Energy {
            center: gaussian.mean().to_vec(),
            quadratic: Matrix::from_fn(size, size, |i, j| {
                (quadratic[[i, j]] + quadratic[[j, i]]) / (2.0 * scale * scale)
            })?,
            linear: samples::mapped(c, |c| c / scale).into_vec(),
            directions: samples::mapped(w, |w| w / scale),
            offsets: b.into_vec(),
            weights: a.into_vec(),
            powers: vec![LOG_COSH; self.units],
            noise,
        };
        Ok(Reported {
            model: energy.checked()?,
            steps: self.max_steps,
            stop: if self.max_steps == 0 {
                Stop::Direct
            } else {
                Stop::Limit
            },
        })
    }
}

/// Adds the gradient of `½‖σ·S₁(x) − targets‖²` in `[W, b, a, A, c]`, and returns that loss. Only
/// the symmetric part of `A` counts.
fn add_gradient(
    [w, b, a, quadratic, c]: &[Matrix; 5],
    x: &Matrix,
    targets: &Matrix,
    sigma: f64,
    gradient: &mut [Matrix; 5],
) -> Result<f64> {
    let mut t = x.view().matmul(w.t())?;
    samples::add_to_rows(&mut t, 1.0, b.as_slice());
    let hidden = samples::mapped(t, |t| derivative(LOG_COSH, 1, t));
    let mut scaled = hidden.clone();
    scaled.scale_columns(a.as_slice());
    let mut errors = scaled.view().matmul(w.view())?;
    [quadratic.view(), quadratic.t()]
        .into_iter()
        .for_each(|half| errors.view_mut().add_product(0.5, x.view(), half));
    samples::add_to_rows(&mut errors, 1.0, c.as_slice());
    vector::scale(errors.as_mut_slice(), sigma);
    let loss = polyad_optim::squared_error(&mut errors, targets);
    vector::scale(errors.as_mut_slice(), sigma);

    let [dw, db, da, d_quadratic, dc] = gradient;
    let mut back = errors.view().matmul(w.t())?;
    for (back, hidden) in back.iter_rows_mut().zip(hidden.iter_rows()) {
        for (((back, h), a), da) in back
            .iter_mut()
            .zip(hidden)
            .zip(a.as_slice())
            .zip(da.as_mut_slice())
        {
            *da += *back * h;
            *back *= a * (1.0 - h * h);
        }
    }
    dw.view_mut().add_product(1.0, scaled.t(), errors.view());
    dw.view_mut().add_product(1.0, back.t(), x.view());
    d_quadratic
        .view_mut()
        .add_product(0.5, x.t(), errors.view());
    d_quadratic
        .view_mut()
        .add_product(0.5, errors.t(), x.view());
    samples::add_to_rows(db, 1.0, &samples::column_sums(&back));
    samples::add_to_rows(dc, 1.0, &samples::column_sums(&errors));
    Ok(loss)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let mut draw = |[rows, cols]: [usize; 2]| random.normal_matrix(rows, cols).unwrap();
        let weights = [[4, 3], [1, 4], [1, 4], [3, 3], [1, 3]].map(&mut draw);
        let [x, targets] = [[5, 3]; 2].map(&mut draw);
        let loss = |weights: &_, gradient: &mut _| {
            add_gradient(weights, &x, &targets, 0.7, gradient).unwrap()
        };
        let mut gradient = weights.zeroed();
        loss(&weights, &mut gradient);
        assert!(
            polyad_optim::gradient_error(&weights, &gradient, |moved| loss(
                moved,
                &mut weights.zeroed()
            )) < 1e-6
        );
    }
}
