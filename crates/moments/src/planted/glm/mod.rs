//! Mixtures of generalised linear models.

mod em;
mod params;

pub use params::{GlmMixtureFit, GlmMixtureParams};
use polyad_optim::softmax;
use polyad_tensor_core::{Matrix, MatrixRef, record, vector};
use serde::{Deserialize, Serialize};

use crate::error::{check_model, is_distribution};
use crate::{Activation, Error, Labels, Result, Score, samples};

/// How a component's label depends on `t = w·x + b`.
// Model files hold the variants by their places.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Link {
    /// The label is `t` plus Gaussian noise.
    #[default]
    Linear,
    /// The label is 1 with probability `1 / (1 + e⁻ᵗ)`, and otherwise 0.
    Logistic,
}

impl Link {
    /// The mean label at `t`, and its slope.
    fn mean(self, t: f64) -> (f64, f64) {
        let function = if self == Self::Linear {
            Activation::Linear
        } else {
            Activation::Sigmoid
        };
        let mean = function.apply(t);
        (mean, function.slope(mean))
    }

    /// Turns each row of `t` into the posteriors of the components given its label, and returns the
    /// sum of the log-likelihoods.
    fn posteriors(
        self,
        t: &mut Matrix,
        y: impl Iterator<Item = f64>,
        weights: &[f64],
        deviations: &[f64],
    ) -> f64 {
        let peak = |c: usize| {
            if self == Self::Linear {
                deviations[c] * std::f64::consts::TAU.sqrt()
            } else {
                1.0
            }
        };
        let priors = Vec::from_iter(
            weights
                .iter()
                .enumerate()
                .map(|(c, weight)| (weight / peak(c)).ln()),
        );
        let posterior = |(row, y): (&mut [f64], f64)| {
            for (c, t) in row.iter_mut().enumerate() {
                *t = priors[c]
                    - match self {
                        Self::Linear => ((y - *t) / deviations[c]).powi(2) / 2.0,
                        Self::Logistic => t.max(0.0) + (-t.abs()).exp().ln_1p() - y * *t,
                    };
            }
            softmax(row)
        };
        t.iter_rows_mut().zip(y).map(posterior).sum()
    }

    fn check(self, y: &[f64]) -> Result<()> {
        match y
            .iter()
            .find(|&&y| self == Self::Logistic && y != 0.0 && y != 1.0)
        {
            Some(&value) => Err(Error::InvalidParameter {
                name: "a label",
                value,
                allowed: "0 or 1 for logistic components",
            }),
            None => Ok(()),
        }
    }
}

/// A mixture of linear regressions or of logistic classifiers. Each sample's label comes from one
/// component, which is drawn at random, independently of the input. The mixture is learnt from
/// cross-moments, and then by EM.
///
/// ```
/// use polyad_moments::{
///     GlmMixture,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x: Matrix = random.normal_matrix(6000, 4)?;
/// let line = |(i, x): (usize, &[f64])| {
///     0.1 * random.normal() + if i % 3 == 0 { x[0] + 1.0 } else { -2.0 * x[2] }
/// };
/// let model = GlmMixture::params(2)
///     .fit(
///         x.view(),
///         &Vec::from_iter(x.iter_rows().enumerate().map(line)),
///     )?
///     .model;
/// assert!(
///     (model.coefficients()[[0, 2]] + 2.0).abs() < 0.01
///         && (model.biases()[1] - 1.0).abs() < 0.01
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct GlmMixture {
    link: Link,
    weights: Vec<f64>,
    coefficients: Matrix,
    biases: Vec<f64>,
    deviations: Vec<f64>,
    /// The baseline's prediction.
    mean: f64,
}

record!(
    GlmMixture {
        link: Link,
        weights: Vec<f64>,
        coefficients: Matrix,
        biases: Vec<f64>,
        deviations: Vec<f64>,
        mean: f64,
    }
    => |link, weights, coefficients, biases, deviations, mean| {
        GlmMixture {
            link,
            weights,
            coefficients,
            biases,
            deviations,
            mean,
        }
        .checked()
    }
);

impl GlmMixture {
    fn checked(self) -> Result<Self> {
        let count = self.weights.len();
        let sizes = [
            self.coefficients.rows(),
            self.biases.len(),
            self.deviations.len(),
        ] == [
            count,
            count,
            if self.link == Link::Linear { count } else { 0 },
        ];
        let valid = sizes
            && self.coefficients.cols() > 0
            && is_distribution(&self.weights)
            && self.deviations.iter().all(|&deviation| deviation > 0.0);
        check_model(
            "a mixture",
            valid,
            &[
                self.coefficients.as_slice(),
                &self.biases,
                &self.deviations,
                &[self.mean],
            ],
        )
        .map(|()| self)
    }

    /// The kind of the components.
    pub fn link(&self) -> Link {
        self.link
    }

    /// The share of each component, the largest first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The coefficients `w` in `t = w·x + b`, with a row for each component.
    pub fn coefficients(&self) -> &Matrix {
        &self.coefficients
    }

    /// The bias `b` of each component.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }

    /// The standard deviation of each linear component's noise. Empty for logistic components.
    pub fn deviations(&self) -> &[f64] {
        &self.deviations
    }

    fn arguments(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.coefficients.cols())?;
        let mut t = x.matmul(self.coefficients.t())?;
        samples::add_to_rows(&mut t, 1.0, &self.biases);
        Ok(samples::check_range(t.as_slice()).map(|()| t)?)
    }

    /// The mean label under each component, for each row of `x`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        Ok(samples::mapped(self.arguments(x)?, |t| self.link.mean(t).0))
    }

    /// The mean label under the mixture: for logistic components, the probability of 1.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn predict(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        Ok(self
            .transform(x)?
            .iter_rows()
            .map(|means| vector::dot(means, &self.weights))
            .collect())
    }

    /// The error of [`predict`](Self::predict). A prediction cannot know its sample's component, so
    /// judge the model by [`log_likelihood`](Self::log_likelihood) too.
    ///
    /// # Errors
    /// As [`transform`](Self::transform); not one finite label for each row.
    pub fn score(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<Score> {
        Score::new(&self.predict(x)?, self.mean, y)
    }

    fn expect(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<(Matrix, f64)> {
        let mut t = self.arguments(x)?;
        Labels::from(y)
            .check(x.rows())
            .and_then(|()| self.link.check(y))?;
        let total =
            self.link
                .posteriors(&mut t, y.iter().copied(), &self.weights, &self.deviations);
        Ok(samples::check_range(&[total]).map(|()| (t, total / y.len() as f64))?)
    }

    /// The probability that each labelled sample came from each component.
    ///
    /// # Errors
    /// As [`score`](Self::score); for logistic components, a label that is not 0 or 1.
    pub fn posteriors(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<Matrix> {
        Ok(self.expect(x, y)?.0)
    }

    /// The mean of `log p(y | x)`.
    ///
    /// # Errors
    /// As [`posteriors`](Self::posteriors).
    pub fn log_likelihood(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<f64> {
        Ok(self.expect(x, y)?.1)
    }
}
