//! Two-layer networks.

mod descent;
mod params;
mod start;

pub use params::{NetworkFit, NetworkParams};
pub use polyad_optim::Activation;
use polyad_tensor_core::{Matrix, MatrixRef, record, vector};

use crate::error::check_model;
use crate::{Result, Score, samples};

/// `y = intercept + Σⱼ aⱼ·σ(wⱼ·x + bⱼ)`, learnt by decomposing a cross-moment and then by
/// Levenberg-Marquardt.
///
/// By Stein's identity `E[y·S₃(x)] = Σⱼ λⱼ·wⱼ^⊗3`, whose CP decomposition gives the directions.
///
/// ```
/// use polyad_moments::{
///     Activation, Network,
///     tensor_core::{Matrix, Random},
/// };
///
/// let x: Matrix = Random::new(0).normal_matrix(10_000, 6)?;
/// let y = Vec::from_iter(
///     x.iter_rows()
///         .map(|x| 2.0 * (x[0] - 1.0).max(0.0) - (x[3] + 0.5).max(0.0)),
/// );
/// let network = Network::params(2)
///     .activation(Activation::Relu)
///     .fit(x.view(), &y)?
///     .model;
/// assert!(
///     (network.output_weights()[0] - 2.0).abs() < 1e-3
///         && (network.biases()[1] - 0.5).abs() < 1e-3
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    activation: Activation,
    weights: Matrix,
    biases: Vec<f64>,
    output_weights: Vec<f64>,
    intercept: f64,
    /// The baseline's prediction.
    mean: f64,
}

record!(
    Network {
        activation: Activation,
        weights: Matrix,
        biases: Vec<f64>,
        output_weights: Vec<f64>,
        intercept: f64,
        mean: f64,
    }
    => |activation, weights, biases, output_weights, intercept, mean| {
        Network {
            activation,
            weights,
            biases,
            output_weights,
            intercept,
            mean,
        }
        .checked()
    }
);

impl Network {
    /// The network with a row of `weights`, a bias and an output weight for each unit. The baseline
    /// in its [`score`](Self::score) always predicts the intercept.
    ///
    /// # Errors
    /// Sizes that disagree or are 0; a number that is not finite.
    pub fn new(
        activation: Activation,
        weights: Matrix,
        biases: Vec<f64>,
        output_weights: Vec<f64>,
        intercept: f64,
    ) -> Result<Self> {
        Self {
            activation,
            weights,
            biases,
            output_weights,
            intercept,
            mean: intercept,
        }
        .checked()
    }

    fn checked(self) -> Result<Self> {
        let valid = !self.weights.as_slice().is_empty()
            && [self.biases.len(), self.output_weights.len()] == [self.weights.rows(); 2];
        check_model(
            "a network",
            valid,
            &[
                self.weights.as_slice(),
                &self.biases,
                &self.output_weights,
                &[self.intercept, self.mean],
            ],
        )
        .map(|()| self)
    }

    /// The same function in the form that a fit gives: the largest output weight first, each
    /// positive for tanh and the sigmoid, and unit `w` for ReLU.
    fn canonical(mut self) -> Result<Self> {
        for ((w, b), a) in self
            .weights
            .iter_rows_mut()
            .zip(&mut self.biases)
            .zip(&mut self.output_weights)
        {
            let length = MatrixRef::from_row(w).as_tensor()?.norm();
            let scale = match self.activation {
                Activation::Relu => {
                    if length.is_normal() {
                        length
                    } else {
                        1.0
                    }
                }
                _ => a.signum(),
            };
            if self.activation == Activation::Sigmoid && scale < 0.0 {
                self.intercept += *a;
            }
            vector::scale(w, scale.recip());
            (*b, *a) = (*b / scale, *a * scale);
        }
        let mut order = Vec::from_iter(0..self.biases.len());
        order.sort_by(|&i, &j| {
            self.output_weights[j]
                .abs()
                .total_cmp(&self.output_weights[i].abs())
        });
        let sorted = |values: &[f64]| order.iter().map(|&unit| values[unit]).collect();
        Self {
            weights: samples::take(self.weights.view(), &order)?,
            biases: sorted(&self.biases),
            output_weights: sorted(&self.output_weights),
            ..self
        }
        .checked()
    }

    /// The activation function `σ`.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// The weights of the hidden layer, with a row `w` for each unit.
    pub fn weights(&self) -> &Matrix {
        &self.weights
    }

    /// The bias `b` of each unit.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }

    /// The output weight `a` of each unit. A fit puts the largest first. It makes the output
    /// weights positive, except with ReLU units, where it gives each `w` unit length instead.
    pub fn output_weights(&self) -> &[f64] {
        &self.output_weights
    }

    /// The constant that is added to the output.
    pub fn intercept(&self) -> f64 {
        self.intercept
    }

    fn hidden(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        let mut t = x.matmul(self.weights.t())?;
        samples::add_to_rows(&mut t, 1.0, &self.biases);
        Ok(samples::mapped(t, |t| self.activation.apply(t)))
    }

    /// The value of each hidden unit, for each row of `x`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.weights.cols())?;
        samples::map(x.rows(), self.biases.len(), |rows| {
            self.hidden(x.row_range(rows))
        })
    }

    /// The output for each row.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn predict(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_width(x, self.weights.cols())?;
        let outputs = |rows| {
            Ok(samples::mapped(
                self.hidden(x.row_range(rows))?
                    .view()
                    .matmul(MatrixRef::from_row(&self.output_weights).t())?,
                |sum| sum + self.intercept,
            ))
        };
        Ok(samples::map(x.rows(), 1, outputs)?.into_vec())
    }

    /// The error on labelled samples.
    ///
    /// # Errors
    /// As [`transform`](Self::transform); not one finite label for each row.
    pub fn score(&self, x: MatrixRef<'_>, y: &[f64]) -> Result<Score> {
        Score::new(&self.predict(x)?, self.mean, y)
    }
}
