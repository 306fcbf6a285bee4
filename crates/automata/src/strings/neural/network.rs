//! What both models are made of: a start, a transition for each symbol, and a decoder.

use polyad_optim::{Mlp, Weights, softmax};
use polyad_tensor_core::{Matrix, vector};

use crate::{Result, SequenceModel, Strings};

/// The least probability of a token under a softmax, which may otherwise underflow.
const SOFTMAX_FLOOR: f64 = 1e-15;
/// The least weight of a token among clipped outputs.
const CLIP_FLOOR: f64 = 1e-3;
/// The most weight that clipping gives to all tokens together, which matters in a large alphabet.
const CLIP_MASS: f64 = 0.05;

/// How the decoder's outputs become probabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Readout {
    /// They estimate the probabilities, and are raised to a floor.
    Clip,
    /// They are logarithms, up to a constant.
    Softmax,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Network {
    /// One row.
    pub start: Matrix,
    /// From a state to the next, with one group for each symbol.
    pub transition: Mlp,
    /// From a state to one output for each symbol, and one for the end.
    pub decoder: Mlp,
    pub readout: Readout,
}

impl Network {
    pub(super) fn states(&self) -> usize {
        self.start.cols()
    }

    pub(super) fn transform(&self, strings: &Strings) -> Result<Matrix> {
        let mut states = Matrix::zeros(strings.len(), self.states())?;
        for (row, string) in states.iter_rows_mut().zip(strings.iter()) {
            row.copy_from_slice(&self.state(string)?);
        }
        Ok(states)
    }

    pub(super) fn arrays(&self) -> Vec<(String, Matrix)> {
        let mut arrays = vec![("start".to_owned(), self.start.clone())];
        for (part, mlp) in [("transition", &self.transition), ("decoder", &self.decoder)] {
            for (i, layer) in mlp.layers().iter().enumerate() {
                arrays.push((format!("{part}_weights_{i}"), layer.weights().clone()));
                arrays.push((format!("{part}_biases_{i}"), layer.biases().clone()));
            }
        }
        arrays
    }
}

impl Weights for Network {
    fn matrices(&self) -> Vec<&Matrix> {
        let mut matrices = vec![&self.start];
        matrices.extend(self.transition.matrices());
        matrices.extend(self.decoder.matrices());
        matrices
    }

    fn matrices_mut(&mut self) -> Vec<&mut Matrix> {
        let mut matrices = vec![&mut self.start];
        matrices.extend(self.transition.matrices_mut());
        matrices.extend(self.decoder.matrices_mut());
        matrices
    }
}

impl SequenceModel for Network {
    type State = Vec<f64>;

    fn alphabet_size(&self) -> usize {
        self.transition.groups()
    }

    fn start(&self) -> Vec<f64> {
        self.start.as_slice().to_vec()
    }

    fn advance(&self, state: &mut Vec<f64>, symbol: u32) {
        *state = self.transition.apply(state, symbol);
    }

    fn next(&self, state: &Vec<f64>, probabilities: &mut [f64]) {
        probabilities.copy_from_slice(&self.decoder.apply(state, 0));
        let floor = match self.readout {
            Readout::Clip => CLIP_FLOOR.min(CLIP_MASS / probabilities.len() as f64),
            Readout::Softmax => {
                softmax(probabilities);
                SOFTMAX_FLOOR
            }
        };
        let mut total = 0.0;
        for probability in probabilities.iter_mut() {
            *probability = probability.max(floor);
            total += *probability;
        }
        vector::scale(probabilities, 1.0 / total);
    }
}

/// Gives the public methods of a model to a type that wraps a [`Network`].
macro_rules! network_model {
    ($model:ty) => {
        impl $model {
            /// The length of a state.
            pub fn states(&self) -> usize {
                self.0.states()
            }

            /// The number of weights.
            pub fn parameter_count(&self) -> usize {
                polyad_optim::Weights::parameter_count(&self.0)
            }

            /// The state after each string, one in each row.
            ///
            /// # Errors
            /// A symbol outside the alphabet.
            pub fn transform(
                &self,
                strings: &$crate::Strings,
            ) -> $crate::Result<polyad_tensor_core::Matrix> {
                self.0.transform(strings)
            }

            /// Copies of all weights: `start`, then `transition_weights_i` and
            /// `transition_biases_i` for each layer `i` from 0, then the same of the `decoder`.
            ///
            /// Weights multiply a row from the right. A transition's biases have a row for each
            /// symbol, and the decoder's last column is the end of the string.
            pub fn arrays(&self) -> Vec<(String, polyad_tensor_core::Matrix)> {
                self.0.arrays()
            }
        }

        impl $crate::SequenceModel for $model {
            type State = Vec<f64>;

            fn alphabet_size(&self) -> usize {
                self.0.alphabet_size()
            }

            fn start(&self) -> Vec<f64> {
                self.0.start()
            }

            fn advance(&self, state: &mut Vec<f64>, symbol: u32) {
                self.0.advance(state, symbol);
            }

            fn next(&self, state: &Vec<f64>, probabilities: &mut [f64]) {
                self.0.next(state, probabilities);
            }
        }
    };
}

pub(super) use network_model;
