//! The density and the posteriors of a panel of rows.

use std::f64::consts::TAU;

use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::ranges;
use crate::{Gaussian, Mixture, Result, samples};

/// A component whose logarithm is this far below the likeliest adds less than rounding.
const NEGLIGIBLE: f64 = -40.0;

/// A mixture, made ready for many rows. Negative weights count by their magnitudes.
pub(crate) struct Density<'a> {
    /// A point among the means, from which distances keep their digits.
    pub(super) center: &'a [f64],
    weights: &'a [f64],
    views: &'a [usize],
    components: &'a [Gaussian],
    /// For each component, the terms of its logarithm: the constant one, and without full
    /// covariances the factors of the centred row and of its squared length in each view.
    constants: Vec<f64>,
    linear: Matrix,
    quadratic: Matrix,
}

/// Rows in the form that the density and the sums of EM take.
pub(super) struct Panel {
    pub centered: Matrix,
    /// The squared length of each centred row in each view.
    pub squares: Matrix,
}

pub(crate) struct Expectation {
    pub posteriors: Matrix,
    /// `log p` of each row.
    pub logs: Vec<f64>,
}

impl Panel {
    pub(super) fn new(mut rows: Matrix, center: &[f64], views: &[usize]) -> Result<Self> {
        samples::add_to_rows(&mut rows, -1.0, center);
        let mut squares = Matrix::zeros(rows.rows(), views.len())?;
        for (squares, row) in squares.iter_rows_mut().zip(rows.iter_rows()) {
            if views.len() == row.len() {
                for (square, entry) in squares.iter_mut().zip(row) {
                    *square = entry * entry;
                }
            } else {
                for (square, range) in squares.iter_mut().zip(ranges(views)) {
                    *square = vector::dot(&row[range.clone()], &row[range]);
                }
            }
        }
        Ok(Self {
            centered: rows,
            squares,
        })
    }
}

impl<Kind> Mixture<Kind> {
    pub(super) fn center(&self) -> &[f64] {
        self.means.row(samples::arg_max(&self.weights))
    }

    pub(crate) fn density(&self) -> Result<Density<'_>> {
        let center = self.center();
        let priors = self.weights.iter();
        let mut constants = Vec::from_iter(priors.map(|weight| weight.abs().max(1e-300).ln()));
        let mut linear = samples::shifted(self.means.view(), center)?;
        if !self.is_full() {
            for (c, row) in linear.iter_rows_mut().enumerate() {
                for (range, variance) in ranges(&self.views).zip(self.variances.row(c)) {
                    let mean = &mut row[range];
                    constants[c] -= vector::dot(mean, mean) / variance / 2.0;
                    constants[c] -= mean.len() as f64 * (TAU * variance).ln() / 2.0;
                    vector::scale(mean, variance.recip());
                }
            }
        }
        Ok(Density {
            center,
            weights: &self.weights,
            views: &self.views,
            components: &self.components,
            constants,
            linear,
            quadratic: samples::mapped(self.variances.clone(), |variance| -0.5 / variance),
        })
    }
}

impl Density<'_> {
    pub(super) fn panel(&self, rows: Matrix) -> Result<Panel> {
        Panel::new(rows, self.center, self.views)
    }

    /// `log(weight · density)` of each component at each row.
    pub(super) fn joint(&self, panel: &Panel) -> Result<Matrix> {
        let mut joint = Matrix::zeros(panel.centered.rows(), self.weights.len())?;
        if self.components.is_empty() {
            let centered = panel.centered.view();
            joint.view_mut().assign_product(centered, self.linear.t());
            joint
                .view_mut()
                .add_product(1.0, panel.squares.view(), self.quadratic.t());
        }
        for (c, component) in self.components.iter().enumerate() {
            let logs = component.logs_about(panel.centered.view(), self.linear.row(c))?;
            for (row, log) in joint.iter_rows_mut().zip(logs) {
                row[c] = log;
            }
        }
        samples::add_to_rows(&mut joint, 1.0, &self.constants);
        Ok(joint)
    }

    pub(super) fn expect(&self, panel: &Panel) -> Result<Expectation> {
        let mut posteriors = self.joint(panel)?;
        let logs = Vec::from_iter(posteriors.iter_rows_mut().map(to_posteriors));
        samples::check_range(&logs)?;
        Ok(Expectation { posteriors, logs })
    }

    pub(crate) fn at(&self, x: MatrixRef<'_>) -> Result<Expectation> {
        self.expect(&self.panel(x.try_to_matrix()?)?)
    }

    /// The share of the density at each row that the signs of the weights leave.
    pub(super) fn signed_shares(&self, posteriors: &Matrix) -> Vec<f64> {
        let share = |row: &[f64]| {
            let parts = row.iter().zip(self.weights);
            let negative = parts.filter(|(_, weight)| **weight < 0.0);
            (1.0 - 2.0 * negative.map(|(posterior, _)| posterior).sum::<f64>()).max(0.0)
        };
        posteriors.iter_rows().map(share).collect()
    }
}

/// Turns joint logarithms into posteriors, and returns the logarithm of their sum. Unlike a plain
/// softmax it skips negligible components, which are most of them, and would leave slow subnormal
/// numbers.
pub(super) fn to_posteriors(joint: &mut [f64]) -> f64 {
    let largest = joint.iter().copied().fold(f64::MIN, f64::max);
    let mut total = 0.0;
    for entry in joint.iter_mut() {
        let gap = *entry - largest;
        *entry = if gap < NEGLIGIBLE { 0.0 } else { gap.exp() };
        total += *entry;
    }
    vector::scale(joint, total.recip());
    largest + total.ln()
}
