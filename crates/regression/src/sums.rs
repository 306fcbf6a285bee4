//! The sums over a set of samples from which a linear model follows.

use polyad_tensor_core::{
    Matrix, MatrixMut, MatrixRef, Real, Tensor, TensorRef, mode_product, vector,
};

use crate::responses::{Responses, mean_and_sums};
use crate::{Error, Result, samples};

/// The means of a set of samples, and the sums of products about them.
///
/// Products about zero, less the product of the means, would lose all digits to a large offset.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sums {
    /// The total weight of the samples.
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
        weights: &[f64],
        grams: &[bool],
        norm: f64,
    ) -> Result<Self> {
        let input_mean = samples::center(&mut x, weights)?;
        let roots = samples::roots(weights);
        samples::scale_rows(&mut x, &roots);
        let input_gram = x.view().gram()?;
        // Whichever of the two arrays is narrower is copied for their product.
        let (mean, cross) = if y.len() < x.as_slice().len() {
            let mut rows = samples::rows(y, 0..x.rows())?;
            let mean = Tensor::from_vec(&y.shape()[1..], samples::center(&mut rows, weights)?)?;
            samples::scale_rows(&mut rows, &roots);
            (mean, x.t().matmul(rows.view())?.into_vec())
        } else {
            samples::scale_rows(&mut x, &roots);
            // The inputs sum to zero, so the mean of the responses drops out by itself.
            mean_and_sums(y, weights, &x)?
        };
        Ok(Self {
            weight: weights.iter().sum(),
            input_mean,
            input_gram,
            cross: Tensor::from_vec(&[&[x.cols()], mean.shape()].concat(), cross)?,
            responses: Responses::new(y, mean, weights, grams, norm)?,
        })
    }

    /// The sums of all samples in `parts`.
    pub(crate) fn total<'a>(mut parts: impl Iterator<Item = &'a Self>) -> Result<Self> {
        let mut total = parts.next().ok_or(Error::NoSamples)?.clone();
        parts.try_for_each(|part| total.merge(part))?;
        Ok(total)
    }

    /// The sums of the inputs `directionsᵀ (x − center)`, without Gram matrices of the responses.
    pub(crate) fn in_coordinates(&self, directions: &Matrix, center: &[f64]) -> Result<Self> {
        let mut offset = self.input_mean.clone();
        vector::add_scaled(&mut offset, -1.0, center);
        Ok(Self {
            weight: self.weight,
            input_mean: directions.t().matvec(&offset)?,
            input_gram: directions
                .t()
                .matmul(self.input_gram.view().matmul(directions.view())?.view())?,
            cross: mode_product(self.cross.view(), directions.t(), 0)?,
            responses: Responses {
                grams: Vec::new(),
                mean: self.responses.mean.clone(),
                ..self.responses
            },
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
        self.responses.add_spread(1.0, &other.responses);
        self.add_deviation(&dx, &dy, self.weight * share)?;

        vector::add_scaled(&mut self.input_mean, share, &dx);
        vector::add_scaled(self.responses.mean.as_mut_slice(), share, &dy);
        self.weight += other.weight;
        Ok(())
    }

    /// Moves groups of these samples, each as a whole. `old` and `new` are the sums of the groups'
    /// means before and after; the scatter within each group stays as it is.
    pub(crate) fn move_groups(&mut self, old: &Self, new: Self) {
        let before = self.input_gram.diagonal();
        for (sign, groups) in [(-1.0, old), (1.0, &new)] {
            self.input_gram.add_scaled(sign, &groups.input_gram);
            vector::add_scaled(self.cross.as_mut_slice(), sign, groups.cross.as_slice());
            self.responses.add_spread(sign, &groups.responses);
        }
        // An input that has become constant keeps only the rounding of the difference.
        let varies = |(after, before): (f64, f64)| f64::from(after > 1e-12 * before);
        let kept = Vec::from_iter(
            self.input_gram
                .diagonal()
                .into_iter()
                .zip(before)
                .map(varies),
        );
        self.input_gram.scale_rows(&kept);
        self.input_gram.scale_columns(&kept);
        self.input_mean = new.input_mean;
        self.responses.mean = new.responses.mean;
    }

    /// Adds `weight` times the products of one pair of deviations.
    fn add_deviation(&mut self, dx: &[f64], dy: &[f64], weight: f64) -> Result<()> {
        let x = MatrixRef::from_row(dx);
        let y = MatrixRef::from_row(dy);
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
