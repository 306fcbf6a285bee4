use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Real, Tensor, TensorRef, vector};

use super::{Responses, weighted_sums};
use crate::{Result, samples};

/// The means of a set of samples, and the sums of products about them.
///
/// Products about zero, less the product of the means, would lose all digits to a large offset.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sums {
    /// The number of samples.
    pub weight: f64,
    pub input_mean: Vec<f64>,
    /// `XᵀX`.
    pub input_gram: Matrix,
    /// `Y ×₀ Xᵀ`.
    pub cross: Tensor,
    pub responses: Responses,
}

impl Sums {
    /// The sums of one batch. See [`Responses::new`] for the last two arguments.
    pub(crate) fn new<T: Real>(
        mut x: Matrix,
        y: TensorRef<'_, T>,
        grams: &[bool],
        norm: f64,
    ) -> Result<Self> {
        let input_mean = samples::center(&mut x)?;
        Ok(Self {
            weight: x.rows() as f64,
            input_mean,
            input_gram: x.view().gram()?,
            // The inputs sum to zero, so the mean of the responses drops out by itself.
            cross: weighted_sums(y, &x)?,
            responses: Responses::new(y, grams, norm)?,
        })
    }

    /// Adds samples of the same shapes.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        let difference =
            |a: &[f64], b: &[f64]| -> Vec<f64> { a.iter().zip(b).map(|(a, b)| a - b).collect() };
        let dx = difference(&other.input_mean, &self.input_mean);
        let dy = difference(
            other.responses.mean.as_slice(),
            self.responses.mean.as_slice(),
        );
        let share = other.weight / (self.weight + other.weight);

        self.input_gram.add_scaled(1.0, &other.input_gram);
        vector::add_scaled(self.cross.as_mut_slice(), 1.0, other.cross.as_slice());
        self.responses.add_spread(&other.responses);
        self.add_deviation(&dx, &dy, self.weight * share)?;

        vector::add_scaled(&mut self.input_mean, share, &dx);
        vector::add_scaled(self.responses.mean.as_mut_slice(), share, &dy);
        self.weight += other.weight;
        Ok(())
    }

    /// Adds `weight` times the products of one pair of deviations.
    pub(crate) fn add_deviation(&mut self, dx: &[f64], dy: &[f64], weight: f64) -> Result<()> {
        let (x, y) = (MatrixRef::from_row(dx), MatrixRef::from_row(dy));
        self.input_gram.view_mut().add_product(weight, x.t(), x);
        MatrixMut::new(dx.len(), dy.len(), self.cross.as_mut_slice())?.add_product(
            weight,
            x.t(),
            y,
        );
        self.responses.add_deviation(dy, weight)
    }

    /// Takes the products about zero, for a model without an intercept. `input_mean` becomes zero.
    pub(crate) fn uncenter(&mut self) -> Result<()> {
        let zero = vec![0.0; self.input_mean.len()];
        let mean = std::mem::replace(&mut self.input_mean, zero);
        self.add_deviation(&mean, self.responses.mean.clone().as_slice(), self.weight)
    }
}
