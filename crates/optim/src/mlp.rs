use polyad_tensor_core::{Error, Matrix, Random, Result};

use crate::{Activation, Layer, Weights};

/// A multilayer perceptron: [`Layer`]s in a row, run on a batch with one input in each row.
///
/// ```
/// use polyad_optim::{Activation, Adam, Mlp, Weights, squared_error};
/// use polyad_tensor_core::{Matrix, Random};
///
/// let inputs = Matrix::from_vec(4, 2, vec![0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0])?;
/// let xor = Matrix::from_vec(4, 1, vec![0.0, 1.0, 1.0, 0.0])?;
/// let mut mlp = Mlp::random(&[2, 8, 1], 1, Activation::Linear, &mut Random::new(0))?;
/// let mut adam = Adam::new(0.03);
/// let mut gradient = mlp.zeroed();
/// for _ in 0..500 {
///     let trace = mlp.forward(inputs.clone(), &[])?;
///     let mut slopes = trace.outputs().clone();
///     squared_error(&mut slopes, &xor);
///     mlp.add_gradient(&trace, slopes, &mut gradient)?;
///     adam.step(&mut mlp, &mut gradient);
/// }
/// assert!(f64::abs(mlp.apply(&[1.0, 0.0], 0)[0] - 1.0) < 0.01);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Mlp {
    /// Never empty.
    layers: Vec<Layer>,
}

/// What [`Mlp::forward`] found, and [`Mlp::backward`] needs.
#[derive(Debug, Clone)]
pub struct Trace {
    /// The inputs, then the outputs of each layer.
    values: Vec<Matrix>,
    groups: Vec<u32>,
}

impl Trace {
    /// The outputs of the last layer, one row for each input.
    pub fn outputs(&self) -> &Matrix {
        &self.values[self.values.len() - 1]
    }
}

impl Mlp {
    /// Joins `layers`, first to last.
    ///
    /// # Errors
    /// No layers; neighbours whose sizes or numbers of groups differ.
    pub fn new(layers: Vec<Layer>) -> Result<Self> {
        let operation = "a chain of layers";
        if layers.is_empty() {
            return Err(Error::NoOperands { operation });
        }
        for (first, second) in layers.iter().zip(&layers[1..]) {
            let given = first.biases.shape();
            let taken = [second.biases.rows(), second.weights.rows()];
            if given != taken {
                return Err(Error::ShapeMismatch {
                    operation,
                    left: given.to_vec(),
                    right: taken.to_vec(),
                });
            }
        }
        Ok(Self { layers })
    }

    /// [`Layer::random`] between each two of `sizes`. All but the `last` activation are `tanh`.
    ///
    /// # Errors
    /// Fewer than two sizes; a size of zero; [`Error::TooLarge`].
    pub fn random(
        sizes: &[usize],
        groups: usize,
        last: Activation,
        random: &mut Random,
    ) -> Result<Self> {
        let layers = (1..sizes.len()).map(|i| {
            let is_last = i + 1 == sizes.len();
            let activation = if is_last { last } else { Activation::Tanh };
            Layer::random([sizes[i - 1], sizes[i]], groups, activation, random)
        });
        Self::new(layers.collect::<Result<_>>()?)
    }

    /// The layers, first to last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The length of an input.
    pub fn inputs(&self) -> usize {
        self.layers[0].weights.rows()
    }

    /// The length of an output.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].weights.cols()
    }

    /// The number of biases that each layer chooses from.
    pub fn groups(&self) -> usize {
        self.layers[0].biases.rows()
    }

    /// The output for one input. Panics on a wrong length or group.
    pub fn apply(&self, input: &[f64], group: u32) -> Vec<f64> {
        let first = self.layers[0].apply(input, group);
        let rest = self.layers[1..].iter();
        rest.fold(first, |values, layer| layer.apply(&values, group))
    }

    /// Runs a batch. `groups` has the group of each row, or is empty if all are in group 0.
    ///
    /// # Errors
    /// Inputs of a wrong width; a wrong number of groups, or one with no bias; [`Error::TooLarge`].
    pub fn forward(&self, inputs: Matrix, groups: &[u32]) -> Result<Trace> {
        if !groups.is_empty() && groups.len() != inputs.rows() {
            return Err(Error::ShapeMismatch {
                operation: "a batch and its groups",
                left: inputs.shape().to_vec(),
                right: vec![groups.len()],
            });
        }
        let size = self.groups();
        if let Some(start) = groups.iter().map(|&g| g as usize).find(|&g| g >= size) {
            return Err(Error::OutOfRange {
                mode: 0,
                start,
                end: start.saturating_add(1),
                size,
            });
        }
        let mut values = vec![inputs];
        for (i, layer) in self.layers.iter().enumerate() {
            values.push(layer.forward(values[i].view(), groups)?);
        }
        let groups = groups.to_vec();
        Ok(Trace { values, groups })
    }

    /// Given the `slopes` of a loss in the outputs of `trace`, adds its gradient in the weights to
    /// `gradient`, and returns its slopes in the inputs. Panics if the shapes do not fit.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn backward(&self, trace: &Trace, slopes: Matrix, gradient: &mut Self) -> Result<Matrix> {
        let slopes = self.propagate(trace, slopes, gradient)?;
        slopes.view().matmul(self.layers[0].weights.t())
    }

    /// As [`backward`](Self::backward), but saves the product that gives the slopes in the inputs.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn add_gradient(&self, trace: &Trace, slopes: Matrix, gradient: &mut Self) -> Result<()> {
        self.propagate(trace, slopes, gradient).map(drop)
    }

    /// Returns the slopes in the first layer's outputs before their activation.
    fn propagate(&self, trace: &Trace, mut slopes: Matrix, gradient: &mut Self) -> Result<Matrix> {
        for (i, layer) in self.layers.iter().enumerate().rev() {
            let values = [&trace.values[i], &trace.values[i + 1]];
            layer.backward(values, &trace.groups, &mut slopes, &mut gradient.layers[i]);
            if i > 0 {
                slopes = slopes.view().matmul(layer.weights.t())?;
            }
        }
        Ok(slopes)
    }
}

/// The weights and then the biases of each layer.
impl Weights for Mlp {
    fn matrices(&self) -> Vec<&Matrix> {
        let layers = self.layers.iter();
        layers.flat_map(|l| [&l.weights, &l.biases]).collect()
    }

    fn matrices_mut(&mut self) -> Vec<&mut Matrix> {
        let layers = self.layers.iter_mut();
        layers
            .flat_map(|l| [&mut l.weights, &mut l.biases])
            .collect()
    }
}
