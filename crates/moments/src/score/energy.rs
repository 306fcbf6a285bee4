use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor, record, vector};

use super::{check_contraction, check_sum, from_derivatives};
use crate::error::check_model;
use crate::sums::powers;
use crate::{Error, Result, ScoreFunction, samples};

/// In place of a power, marks a term `log cosh t`.
pub(super) const LOG_COSH: u32 = 0;
pub(super) const MAX_POWER: u32 = 12;

/// A density `p ∝ exp(−E)` whose normaliser is not known, as
/// [`ScoreMatching`](crate::ScoreMatching) and [`AutoEncoder`](crate::AutoEncoder) learn it.
///
/// With `u = x − center`, `E = ½·uᵀA·u + c·u + Σₕ aₕ·φₕ(wₕ·u + bₕ)`, where each `φ` is a power or
/// `log cosh`.
#[derive(Debug, Clone, PartialEq)]
pub struct Energy {
    pub(super) center: Vec<f64>,
    pub(super) quadratic: Matrix,
    pub(super) linear: Vec<f64>,
    /// A row `w` for each term.
    pub(super) directions: Matrix,
    pub(super) offsets: Vec<f64>,
    pub(super) weights: Vec<f64>,
    pub(super) powers: Vec<u32>,
    pub(super) noise: f64,
}

record!(
    Energy {
        center: Vec<f64>,
        quadratic: Matrix,
        linear: Vec<f64>,
        directions: Matrix,
        offsets: Vec<f64>,
        weights: Vec<f64>,
        powers: Vec<u32>,
        noise: f64,
    }
    => |center, quadratic, linear, directions, offsets, weights, powers, noise| {
        Energy {
            center,
            quadratic,
            linear,
            directions,
            offsets,
            weights,
            powers,
            noise,
        }
        .checked()
    }
);

/// Derivative number `order` of the term of `power`, at `t`.
pub(super) fn derivative(power: u32, order: u32, t: f64) -> f64 {
    match (power, order) {
        (LOG_COSH, 0) => t.abs() + (-2.0 * t.abs()).exp().ln_1p() - std::f64::consts::LN_2,
        (LOG_COSH, _) => {
            let h = polyad_optim::Activation::Tanh.apply(t);
            [h, 1.0 - h * h, -2.0 * h * (1.0 - h * h)][order as usize - 1]
        }
        _ => {
            f64::from((power + 1 - order..=power).product::<u32>()) * t.powi((power - order) as i32)
        }
    }
}

impl Energy {
    pub(super) fn checked(self) -> Result<Self> {
        let size = self.center.len();
        let terms = self.powers.len();
        let sizes = self.quadratic.shape() == [size; 2]
            && self.directions.shape() == [terms, size]
            && [self.linear.len(), self.offsets.len(), self.weights.len()] == [size, terms, terms];
        let valid = sizes
            && size > 0
            && self.noise >= 0.0
            && self
                .powers
                .iter()
                .all(|power| matches!(*power, LOG_COSH | 3..=MAX_POWER));
        check_model(
            "an energy",
            valid,
            &[
                &self.center,
                self.quadratic.as_slice(),
                &self.linear,
                self.directions.as_slice(),
                &self.offsets,
                &self.weights,
                &[self.noise],
            ],
        )
        .map(|()| self)
    }

    /// The point that the terms are measured from.
    pub fn center(&self) -> &[f64] {
        &self.center
    }

    /// The matrix `A` of the quadratic term.
    pub fn quadratic(&self) -> &Matrix {
        &self.quadratic
    }

    /// The vector `c` of the linear term.
    pub fn linear(&self) -> &[f64] {
        &self.linear
    }

    /// The directions, with a row `w` for each term of the sum.
    pub fn directions(&self) -> &Matrix {
        &self.directions
    }

    /// The offset `b` of each term.
    pub fn offsets(&self) -> &[f64] {
        &self.offsets
    }

    /// The weight `a` of each term.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The power of each term, or 0 for `log cosh`.
    pub fn powers(&self) -> &[u32] {
        &self.powers
    }

    /// The standard deviation of the white noise by which the samples were smoothed. It is 0 unless
    /// an auto-encoder learnt the density.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// `log p` at each row of `x`, up to a constant.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn log_density(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_width(x, self.dimension())?;
        let logs = samples::map(x.rows(), 1, |rows| {
            let (u, t) = self.arguments(x.row_range(rows))?;
            let bent = u.view().matmul(self.quadratic.view())?;
            let terms = self.terms(&t, 0).view().matvec(&self.weights)?;
            Ok(Matrix::from_fn(u.rows(), 1, |i, _| {
                -vector::dot(u.row(i), bent.row(i)) / 2.0
                    - vector::dot(u.row(i), &self.linear)
                    - terms[i]
            })?)
        })?;
        Ok(logs.into_vec())
    }

    /// `u`, and the argument of each term.
    pub(super) fn arguments(&self, x: MatrixRef<'_>) -> Result<(Matrix, Matrix)> {
        let u = samples::shifted(x, &self.center)?;
        let mut t = u.view().matmul(self.directions.t())?;
        samples::add_to_rows(&mut t, 1.0, &self.offsets);
        Ok((u, t))
    }

    /// A derivative of each `φ` at its arguments.
    pub(super) fn terms(&self, t: &Matrix, order: u32) -> Matrix {
        let mut values = t.clone();
        values.iter_rows_mut().for_each(|row| {
            row.iter_mut()
                .zip(&self.powers)
                .for_each(|(t, &power)| *t = derivative(power, order, *t))
        });
        values
    }

    /// Derivative number `order − 1` of `S₁` along a vector, as far as it comes from the terms.
    /// `along` is each `w` times that vector.
    fn change(&self, t: &Matrix, order: u32, along: &[f64]) -> Result<Matrix> {
        let mut directions = self.directions.clone();
        directions.scale_rows(&Vec::from_iter(
            self.weights
                .iter()
                .zip(along)
                .map(|(a, along)| a * along.powi(order as i32 - 1)),
        ));
        Ok(self.terms(t, order).view().matmul(directions.view())?)
    }

    fn scores(&self, u: &Matrix, t: &Matrix) -> Result<Matrix> {
        let mut s = self.change(t, 1, &self.weights)?;
        s.view_mut()
            .add_product(1.0, u.view(), self.quadratic.view());
        samples::add_to_rows(&mut s, 1.0, &self.linear);
        Ok(s)
    }
}

impl ScoreFunction for Energy {
    fn dimension(&self) -> usize {
        self.center.len()
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.contracted(1, x, &self.center)
    }

    fn contracted(&self, order: usize, x: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        check_contraction(self.dimension(), order, x, v.len())?;
        let along = self.directions.view().matvec(v)?;
        let steady = self.quadratic.view().matvec(v)?;
        samples::map(x.rows(), x.cols(), |rows| {
            let (u, t) = self.arguments(x.row_range(rows))?;
            let s = self.scores(&u, &t)?;
            if order == 1 {
                return Ok(s);
            }
            let mut slope = self.change(&t, 2, &along)?;
            samples::add_to_rows(&mut slope, 1.0, &steady);
            Ok(from_derivatives(
                order,
                s,
                v,
                &slope,
                (order == 3)
                    .then(|| self.change(&t, 3, &along))
                    .transpose()?
                    .as_ref(),
            ))
        })
    }

    /// With `H = ∇S₁ = A + Σ aₕ·φₕ″·wₕ⊗wₕ`: `S₂ = s⊗s − H`, and `S₃ = s⊗s⊗s + ∇H` less the
    /// placements of `H⊗s`.
    fn dense(&self, order: usize, x: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        check_sum(self.dimension(), order, x, weights)?;
        let size = x.cols();
        let outputs = weights.cols();
        let terms = self.powers.len();
        // What multiplies `H`: 1 at order 2, and `s` at order 3.
        let width = if order == 3 { size } else { 1 };
        let shapes = [
            powers::packed_shape(size, order, outputs),
            [terms + 1, outputs * width],
            [terms, outputs],
        ];
        let [packed, seconds, thirds] =
            samples::sum(x.rows(), shapes, |rows, [packed, seconds, thirds]| {
                let (u, t) = self.arguments(x.row_range(rows.clone()))?;
                let weights = weights.row_range(rows).to_matrix();
                let s = self.scores(&u, &t)?;
                powers::add(packed, &s, &weights, order)?;
                let factors = Matrix::from_fn(s.rows(), outputs * width, |i, j| {
                    weights[[i, j / width]] * if order == 3 { s[[i, j % width]] } else { 1.0 }
                })?;
                seconds.view_mut().add_product(
                    1.0,
                    samples::with_ones(&self.terms(&t, 2))?.t(),
                    factors.view(),
                );
                if order == 3 {
                    thirds
                        .view_mut()
                        .add_product(1.0, self.terms(&t, 3).t(), weights.view());
                }
                Ok::<_, Error>(())
            })?;
        let mut sums = powers::unpack(&packed, size, order)?;
        for h in (0..=terms).filter(|_| order > 1) {
            let term = h.checked_sub(1).map(|h| (h, self.directions.row(h)));
            let part = term.map_or(Ok(self.quadratic.clone()), |(h, w)| {
                Matrix::from_fn(size, size, |i, j| self.weights[h] * w[i] * w[j])
            })?;
            for (c, sum) in sums
                .as_mut_slice()
                .chunks_exact_mut(size.pow(order as u32))
                .enumerate()
            {
                let mut factor = seconds.row(h)[c * width..][..width].to_vec();
                if order == 2 {
                    vector::add_scaled(sum, -factor[0], part.as_slice());
                } else {
                    term.into_iter().for_each(|(h, w)| {
                        vector::add_scaled(&mut factor, -thirds[[h, c]] / 3.0, w)
                    });
                    powers::add_placements(sum, -1.0, &part, &factor);
                }
            }
        }
        Ok(sums.into_finite()?)
    }

    fn draw_noise(&self, random: &mut Random) -> Option<Vec<f64>> {
        (self.noise > 0.0).then(|| {
            self.center
                .iter()
                .map(|_| self.noise * random.normal())
                .collect()
        })
    }
}
