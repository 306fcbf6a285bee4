//! Least squares on all weights of a network, in whitened coordinates and for standardised labels.

use std::ops::Range;

use polyad_optim::{LeastSquares, Linearization};
use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::{Matrix, MatrixRef, Result, vector};

use crate::planted::LabelScale;
use crate::{Activation, Projection, samples};

/// A point lists each unit's `(b, w)`, or only `w` without biases, then the output weights and the
/// intercept.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub activation: Activation,
    pub units: usize,
    pub bias: bool,
    /// Without biases, it does not centre.
    pub whitening: &'a Projection,
    pub x: MatrixRef<'a>,
    pub y: &'a [f64],
    pub scale: LabelScale,
    /// The variance of the labels' noise, by which a prior on the weights counts; 0 for no prior.
    pub noise: f64,
}

impl Problem<'_> {
    /// The number of weights of a unit.
    pub(super) fn width(&self) -> usize {
        self.whitening.outputs() + usize::from(self.bias)
    }

    pub(super) fn len(&self) -> usize {
        self.units * (self.width() + 1) + 1
    }

    /// What the units' weights multiply.
    pub(super) fn design(&self, rows: Range<usize>) -> Result<Matrix> {
        let z = self.whitening.apply(self.x.row_range(rows))?;
        if self.bias {
            samples::with_ones(&z)
        } else {
            Ok(z)
        }
    }

    /// The precision of the prior on an entry of a point: a unit's weights have a length of about
    /// 1, as have its bias and its output weight. The intercept is free.
    fn precision(&self, entry: usize) -> f64 {
        let is_inner = entry < self.units * self.width();
        if is_inner && !(self.bias && entry.is_multiple_of(self.width())) {
            self.whitening.outputs() as f64
        } else {
            f64::from(entry + 1 < self.len())
        }
    }

    pub(super) fn label(&self, row: usize) -> f64 {
        self.scale.standardize(self.y[row])
    }
}

impl LeastSquares for Problem<'_> {
    type Local = Near;

    fn linearize(&self, point: &[f64]) -> Result<Near> {
        let (weights, outputs) = point.split_at(self.units * self.width());
        let len = self.len();
        let weights = MatrixRef::new(self.units, self.width(), weights)?;
        // The residuals are the last column, so one Gram matrix holds `JᵀJ`, `Jᵀr` and `rᵀr`.
        let [mut gram] = samples::sum(self.x.rows(), [[len + 1; 2]], |rows, [gram]| {
            let u = self.design(rows.clone())?;
            let t = u.view().matmul(weights.t())?;
            let mut jacobian = Matrix::zeros(u.rows(), len + 1)?;
            for (i, row) in jacobian.iter_rows_mut().enumerate() {
                let (inner, outer) = row.split_at_mut(self.units * self.width());
                for (j, block) in inner.chunks_exact_mut(self.width()).enumerate() {
                    let value = self.activation.apply(t[[i, j]]);
                    let slope = self.activation.slope(value);
                    // A saturated unit would breed slow subnormal numbers.
                    vector::add_scaled(
                        block,
                        if slope > 1e-30 {
                            outputs[j] * slope
                        } else {
                            0.0
                        },
                        u.row(i),
                    );
                    outer[j] = value;
                }
                outer[self.units] = 1.0;
                outer[self.units + 1] =
                    vector::dot(&outer[..=self.units], outputs) - self.label(rows.start + i);
            }
            gram.add_scaled(1.0, &jacobian.view().gram()?);
            Ok::<_, polyad_tensor_core::Error>(())
        })?;
        for (entry, value) in point.iter().enumerate() {
            let penalty = self.noise * self.precision(entry);
            gram[[entry, entry]] += penalty;
            gram[[len, entry]] += penalty * value;
            gram[[len, len]] += penalty * value * value;
        }
        Ok(Near {
            objective: gram[[len, len]] / 2.0,
            gradient: gram.row(len)[..len].to_vec(),
            curvature: gram.view().row_range(0..len).columns(0..len).to_matrix(),
            floor: 1e-24 * self.x.rows() as f64,
        })
    }
}

pub(super) struct Near {
    objective: f64,
    gradient: Vec<f64>,
    curvature: Matrix,
    floor: f64,
}

impl Linearization for Near {
    fn objective(&self) -> f64 {
        self.objective
    }

    fn noise(&self) -> f64 {
        self.floor.max(f64::EPSILON * self.objective)
    }

    fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    fn largest_curvature(&self) -> f64 {
        self.curvature.diagonal().into_iter().fold(0.0, f64::max)
    }

    fn curvature(&self, direction: &[f64]) -> Result<Vec<f64>> {
        self.curvature.view().matvec(direction)
    }

    fn preconditioner(&self, damping: f64) -> Result<impl Fn(&[f64]) -> Result<Vec<f64>>> {
        let mut damped = self.curvature.clone();
        damped.add_diagonal(damping.max(1e-11 * self.largest_curvature()));
        let factor = Cholesky::new(damped)?;
        Ok(move |v: &[f64]| {
            Ok(factor
                .solve(Matrix::from_vec(v.len(), 1, v.to_vec())?)
                .into_vec())
        })
    }
}

#[cfg(test)]
mod tests {
    use polyad_tensor_core::Random;

    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let mut random = Random::new(0);
        let x: Matrix = random.normal_matrix(20, 3).unwrap();
        let y = [(); 20].map(|()| random.normal());
        let whitening = Projection::new(vec![0.1; 3], random.normal_matrix(3, 2).unwrap()).unwrap();
        for (activation, bias) in [
            (Activation::Tanh, true),
            (Activation::Sigmoid, false),
            (Activation::Relu, true),
        ] {
            let problem = Problem {
                activation,
                units: 2,
                bias,
                whitening: &whitening,
                x: x.view(),
                y: &y,
                scale: LabelScale {
                    mean: 0.5,
                    deviation: 2.0,
                },
                noise: 0.3,
            };
            let point: Matrix = random.normal_matrix(1, problem.len()).unwrap();
            let near = |point: &Matrix| problem.linearize(point.as_slice()).unwrap();
            let gradient = Matrix::from_vec(1, problem.len(), near(&point).gradient).unwrap();
            assert!(
                polyad_optim::gradient_error(&point, &gradient, |moved| near(moved).objective)
                    < 1e-6
            );
        }
    }
}
