use polyad_tensor_core::{Error, Matrix, MatrixRef, Random, Result, vector};

use crate::Activation;

/// A dense layer `y = σ(x·W + b)` on row vectors, a part of an [`Mlp`](crate::Mlp).
///
/// There is one bias `b` for each *group*, and each input names its group. That is the same as a
/// second, one-hot input, at the cost of a look-up. An ordinary layer has one group.
///
/// ```
/// use polyad_optim::{Activation, Layer};
/// use polyad_tensor_core::Matrix;
///
/// let weights = Matrix::from_vec(2, 1, vec![1.0, 2.0])?;
/// let biases = Matrix::from_vec(2, 1, vec![0.0, 10.0])?;
/// let layer = Layer::new(weights, biases, Activation::Linear)?;
/// assert_eq!(layer.apply(&[3.0, 1.0], 1), [15.0]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Layer {
    pub(crate) weights: Matrix,
    pub(crate) biases: Matrix,
    activation: Activation,
}

impl Layer {
    /// The layer of `weights`, `inputs × outputs`, and `biases`, `groups × outputs`.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] if the numbers of columns differ, or a matrix is empty.
    pub fn new(weights: Matrix, biases: Matrix, activation: Activation) -> Result<Self> {
        if weights.cols() != biases.cols() || weights.shape().contains(&0) || biases.rows() == 0 {
            return Err(Error::ShapeMismatch {
                operation: "the weights and biases of a layer",
                left: weights.shape().to_vec(),
                right: biases.shape().to_vec(),
            });
        }
        Ok(Self {
            weights,
            biases,
            activation,
        })
    }

    /// A layer with zero biases, and normal weights of variance `2 / (inputs + outputs)`.
    ///
    /// # Errors
    /// A size of zero; [`Error::TooLarge`].
    pub fn random(
        [inputs, outputs]: [usize; 2],
        groups: usize,
        activation: Activation,
        random: &mut Random,
    ) -> Result<Self> {
        let deviation = (2.0 / (inputs as f64 + outputs as f64)).sqrt();
        let weights = Matrix::from_fn(inputs, outputs, |_, _| deviation * random.normal())?;
        Self::new(weights, Matrix::zeros(groups, outputs)?, activation)
    }

    /// `W`, which is `inputs × outputs`.
    pub fn weights(&self) -> &Matrix {
        &self.weights
    }

    /// One bias in each row, `groups × outputs`.
    pub fn biases(&self) -> &Matrix {
        &self.biases
    }

    /// The output for one input. Panics on a wrong length or group.
    pub fn apply(&self, input: &[f64], group: u32) -> Vec<f64> {
        assert_eq!(
            input.len(),
            self.weights.rows(),
            "one weight for each input"
        );
        let mut output = self.biases.row(group as usize).to_vec();
        for (&value, weights) in input.iter().zip(self.weights.iter_rows()) {
            vector::add_scaled(&mut output, value, weights);
        }
        self.activate(&mut output);
        output
    }

    pub(crate) fn forward(&self, inputs: MatrixRef<'_>, groups: &[u32]) -> Result<Matrix> {
        let mut outputs = inputs.matmul(self.weights.view())?;
        for (i, row) in outputs.iter_rows_mut().enumerate() {
            vector::add_scaled(row, 1.0, self.biases.row(group_of(groups, i)));
        }
        self.activate(outputs.as_mut_slice());
        Ok(outputs)
    }

    /// Takes `slopes` from the outputs back through the activation, and adds to `gradient`.
    pub(crate) fn backward(
        &self,
        [inputs, outputs]: [&Matrix; 2],
        groups: &[u32],
        slopes: &mut Matrix,
        gradient: &mut Self,
    ) {
        assert_eq!(slopes.shape(), outputs.shape(), "one slope for each output");
        slopes
            .as_mut_slice()
            .iter_mut()
            .zip(outputs.as_slice())
            .for_each(|(slope, &y)| *slope *= self.activation.slope(y));
        let weights = gradient.weights.view_mut();
        weights.add_product(1.0, inputs.t(), slopes.view());
        for (i, row) in slopes.iter_rows().enumerate() {
            vector::add_scaled(gradient.biases.row_mut(group_of(groups, i)), 1.0, row);
        }
    }

    fn activate(&self, values: &mut [f64]) {
        values
            .iter_mut()
            .for_each(|value| *value = self.activation.apply(*value));
    }
}

fn group_of(groups: &[u32], row: usize) -> usize {
    if groups.is_empty() {
        0
    } else {
        groups[row] as usize
    }
}
