//! Control variates: the least-squares polynomials of degree 0, 1 and 2 in the samples.
//!
//! With `z` a whitened sample and `u = (1, z)`, a quadratic is `uᵀQ·u`. Those of all outputs are
//! stacked, `outputs·D × D`.

use polyad_tensor_core::{Matrix, mode_product, vector};
use serde::{Deserialize, Serialize};

use crate::{CrossMoments, Projection, Result, samples};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Controls {
    whitening: Projection,
    /// For each output, its mean and then its slopes in `z`.
    linear: Matrix,
    /// Of what the linear part leaves.
    pub quadratic: Option<Matrix>,
}

impl Controls {
    pub(super) fn new(moments: &CrossMoments) -> Result<Self> {
        let whitening = Projection::whiten(moments.mean()?, &moments.central(2)?.into_matrix())?;
        let slopes =
            mode_product(moments.cross(1)?.view(), whitening.matrix().t(), 1)?.into_matrix();
        Ok(Self {
            linear: samples::beside(&[&moments.cross(0)?.into_matrix(), &slopes])?,
            whitening,
            quadratic: None,
        })
    }

    pub(super) fn outputs(&self) -> usize {
        self.linear.rows()
    }

    /// `D`.
    pub(super) fn size(&self) -> usize {
        self.linear.cols()
    }

    pub(super) fn inputs(&self) -> usize {
        self.whitening.inputs()
    }

    /// About the size of `S₁`. The squared norms of scores are summed in this unit, which keeps
    /// them in range.
    pub(super) fn unit(&self) -> f64 {
        self.whitening
            .matrix()
            .as_slice()
            .iter()
            .fold(0.0, |most, entry| entry.abs().max(most))
    }

    /// Whether the sizes agree, also with those of another stack of quadratics.
    pub(super) fn is_valid(&self, other: Option<&Matrix>) -> bool {
        let fits = |stack: &Matrix| {
            stack.shape() == [self.outputs() * self.size(), self.size()] && stack.is_finite()
        };
        self.outputs() > 0
            && self.size() == self.whitening.outputs() + 1
            && self.linear.is_finite()
            && self.quadratic.iter().chain(other).all(fits)
    }

    /// `u` for each sample of a panel.
    pub(super) fn design(&self, x: &Matrix) -> Result<Matrix> {
        Ok(samples::with_ones(&self.whitening.apply(x.view())?)?)
    }

    /// `y` less the polynomial of each output's degree.
    pub(super) fn residuals(
        &self,
        x: &Matrix,
        mut y: Matrix,
        degrees: &[Option<usize>],
    ) -> Result<Matrix> {
        let u = self.design(x)?;
        let linear = u.view().matmul(self.linear.t())?;
        let quadratic = self
            .quadratic
            .as_ref()
            .filter(|_| degrees.contains(&Some(2)))
            .map(|stack| evaluate(stack, &u))
            .transpose()?;
        for (i, row) in y.iter_rows_mut().enumerate() {
            for (c, (label, degree)) in row.iter_mut().zip(degrees).enumerate() {
                *label -= match (degree, &quadratic) {
                    (None, _) => 0.0,
                    (Some(0), _) => self.linear[[c, 0]],
                    (Some(2), Some(quadratic)) => linear[[i, c]] + quadratic[[i, c]],
                    _ => linear[[i, c]],
                };
            }
        }
        Ok(y)
    }
}

/// The value of each quadratic of `stack` at each row of `u`.
pub(super) fn evaluate(stack: &Matrix, u: &Matrix) -> Result<Matrix> {
    let halves = u.view().matmul(stack.t())?;
    let size = u.cols();
    Ok(Matrix::from_fn(u.rows(), stack.rows() / size, |i, c| {
        vector::dot(&halves.row(i)[c * size..][..size], u.row(i))
    })?)
}

/// Conjugate gradients on the normal equations of the quadratics, whose `D²/2` columns are never
/// formed. Each step needs the mean of `p(u)·u⊗u` for the [`direction`](Self::direction) `p`, which
/// is one pass.
#[derive(Debug, Clone)]
pub(super) struct Descent {
    pub solution: Matrix,
    pub direction: Matrix,
    pub steps: usize,
    /// The mean of `r·u⊗u`, for the residual `r` of the solution.
    residual: Matrix,
}

impl Descent {
    pub(super) fn new(residual: Matrix) -> Result<Self> {
        Ok(Self {
            solution: Matrix::zeros(residual.rows(), residual.cols())?,
            direction: hermite_fit(&residual),
            steps: 0,
            residual,
        })
    }

    pub(super) fn step(&mut self, image: &Matrix) {
        let block = image.cols().pow(2);
        let before = hermite_fit(&self.residual);
        let part = |c: usize| c * block..(c + 1) * block;
        let dot =
            |a: &Matrix, b: &Matrix, c| vector::dot(&a.as_slice()[part(c)], &b.as_slice()[part(c)]);
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { 0.0 };
        let sizes = Vec::from_iter(
            (0..image.rows() / image.cols()).map(|c| dot(&self.residual, &before, c)),
        );
        for (c, &size) in sizes.iter().enumerate() {
            let length = ratio(size, dot(&self.direction, image, c));
            vector::add_scaled(
                &mut self.solution.as_mut_slice()[part(c)],
                length,
                &self.direction.as_slice()[part(c)],
            );
            vector::add_scaled(
                &mut self.residual.as_mut_slice()[part(c)],
                -length,
                &image.as_slice()[part(c)],
            );
        }
        let mut next = hermite_fit(&self.residual);
        for (c, &size) in sizes.iter().enumerate() {
            let carried = ratio(dot(&self.residual, &next, c), size);
            vector::add_scaled(
                &mut next.as_mut_slice()[part(c)],
                carried,
                &self.direction.as_slice()[part(c)],
            );
        }
        (self.direction, self.steps) = (next, self.steps + 1);
    }
}

/// The preconditioner: the least-squares quadratics that these moments would give if `z` were
/// Gaussian.
fn hermite_fit(moments: &Matrix) -> Matrix {
    let mut fit = samples::mapped(moments.clone(), |moment| moment / 2.0);
    let size = moments.cols();
    for block in fit.as_mut_slice().chunks_exact_mut(size * size) {
        let half_mean = block[0];
        (1..size).for_each(|i| block[i * (size + 1)] -= half_mean);
        block[0] = 2.0 * half_mean - (1..size).map(|i| block[i * (size + 1)]).sum::<f64>();
    }
    fit
}
