//! A network's weights as both models serialise them. They were released, and so never change.

use polyad_optim::{Activation, Layer, Mlp, Weights};
use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

use super::network::{Network, Readout};
use crate::{Error, Result};

/// With weights up to this size, no layer overflows.
const MAX_WEIGHT: f64 = 1e100;

#[derive(Serialize, Deserialize)]
pub(super) struct Parts {
    start: Matrix,
    transition: Vec<LayerParts>,
    decoder: Vec<LayerParts>,
}

#[derive(Serialize, Deserialize)]
struct LayerParts {
    weights: Matrix,
    biases: Matrix,
}

impl Parts {
    pub(super) fn new(network: Network) -> Self {
        let parts = |layer: &Layer| LayerParts {
            weights: layer.weights().clone(),
            biases: layer.biases().clone(),
        };
        Self {
            start: network.start,
            transition: network.transition.layers().iter().map(parts).collect(),
            decoder: network.decoder.layers().iter().map(parts).collect(),
        }
    }

    /// The network of `what`, whose transition and decoder have `depth` layers each.
    pub(super) fn assemble(
        self,
        what: &'static str,
        depth: usize,
        readout: Readout,
    ) -> Result<Network> {
        let invalid = |reason| Error::InvalidModel { what, reason };
        let misfit = || invalid("the shapes of its layers do not fit together");
        if self.transition.len() != depth || self.decoder.len() != depth {
            return Err(invalid("it has the wrong number of layers"));
        }
        let transition = chain(self.transition, Activation::Tanh).ok_or_else(misfit)?;
        let decoder = chain(self.decoder, Activation::Linear).ok_or_else(misfit)?;
        let states = transition.inputs();
        if self.start.shape() != [1, states]
            || [transition.outputs(), decoder.inputs()] != [states; 2]
            || [decoder.groups(), decoder.outputs()] != [1, transition.groups() + 1]
        {
            return Err(misfit());
        }
        let network = Network {
            start: self.start,
            transition,
            decoder,
            readout,
        };
        let is_bounded = |m: &Matrix| m.as_slice().iter().all(|w| w.abs() <= MAX_WEIGHT);
        if !network.matrices().into_iter().all(is_bounded) {
            return Err(invalid("a weight is not finite, or is beyond 1e100"));
        }
        Ok(network)
    }
}

fn chain(layers: Vec<LayerParts>, last: Activation) -> Option<Mlp> {
    let depth = layers.len();
    let layers = (1..).zip(layers).map(|(number, parts)| {
        let activation = if number == depth {
            last
        } else {
            Activation::Tanh
        };
        Layer::new(parts.weights, parts.biases, activation).ok()
    });
    Mlp::new(layers.collect::<Option<_>>()?).ok()
}
