//! A network from the Hankel matrix alone: an auto-encoder of its rows, then transitions
//! between their codes.

use polyad_optim::{Activation, Adam, Layer, Mlp, Weights, squared_error};
use polyad_tensor_core::{Matrix, Observer, Random};

use super::hankel::Hankel;
use super::network::{Network, Readout};
use crate::Result;

const RATE: f64 = 3e-3;
const BATCH: usize = 128;
/// A stage takes as many batches as it has positions, within these limits.
const MIN_BATCHES: usize = 200;
const MAX_ENCODER_BATCHES: usize = 2500;
const MAX_TRANSITION_BATCHES: usize = 3000;
/// The auto-encoder's layers up to the code.
const ENCODER_LAYERS: usize = 2;

/// The width of every hidden layer.
pub(super) fn hidden_width(states: usize) -> usize {
    states.saturating_mul(2).max(64)
}

/// `text` is the strings, each followed by `end`, the largest token.
pub(super) fn factorize(
    text: &[u32],
    end: u32,
    states: usize,
    random: &mut Random,
    observer: &Observer,
) -> Result<Network> {
    let hankel = Hankel::new(text, end)?;
    let columns = hankel.columns();
    let hidden = hidden_width(states);

    let sizes = [columns, hidden, states, hidden, columns];
    let mut coder = Mlp::random(&sizes, 1, Activation::Linear, random)?;
    let stage = Stage {
        name: "encoding prefixes",
        positions: (0..text.len()).collect(),
        max_batches: MAX_ENCODER_BATCHES,
    };
    stage.fit(&mut coder, random, observer, |positions| {
        Batch::reconstruction(&hankel, positions)
    })?;
    let (encoder, decoder) = coder.layers().split_at(ENCODER_LAYERS);
    let encoder = Mlp::new(encoder.to_vec())?;

    let sizes = [states, hidden, states];
    let mut transition = Mlp::random(&sizes, end as usize, Activation::Tanh, random)?;
    let stage = Stage {
        name: "fitting transitions",
        positions: (0..text.len()).filter(|&i| text[i] != end).collect(),
        max_batches: MAX_TRANSITION_BATCHES,
    };
    stage.fit(&mut transition, random, observer, |positions| {
        Batch::transition(&hankel, &encoder, text, positions)
    })?;

    let singles = |matrix: &Matrix| matrix.view().columns(0..end as usize + 1).to_matrix();
    let weights = singles(decoder[1].weights());
    let biases = singles(decoder[1].biases());
    let output = Layer::new(weights, biases, Activation::Linear)?;
    Ok(Network {
        start: codes(&hankel, &encoder, &[0])?,
        transition,
        decoder: Mlp::new(vec![decoder[0].clone(), output])?,
        readout: Readout::Clip,
    })
}

fn codes(hankel: &Hankel, encoder: &Mlp, positions: &[usize]) -> Result<Matrix> {
    let trace = encoder.forward(hankel.rows(positions)?, &[])?;
    Ok(trace.outputs().clone())
}

/// Examples for a fit by squared error.
struct Batch {
    inputs: Matrix,
    groups: Vec<u32>,
    targets: Matrix,
}

impl Batch {
    /// Each row is to give itself.
    fn reconstruction(hankel: &Hankel, positions: &[usize]) -> Result<Self> {
        let rows = hankel.rows(positions)?;
        Ok(Self {
            inputs: rows.clone(),
            groups: Vec::new(),
            targets: rows,
        })
    }

    /// The code before each symbol is to give the code after it.
    fn transition(hankel: &Hankel, encoder: &Mlp, text: &[u32], at: &[usize]) -> Result<Self> {
        let after: Vec<_> = at.iter().map(|position| position + 1).collect();
        Ok(Self {
            inputs: codes(hankel, encoder, at)?,
            groups: at.iter().map(|&position| text[position]).collect(),
            targets: codes(hankel, encoder, &after)?,
        })
    }

    /// Returns the loss of `mlp`.
    fn add_gradient(self, mlp: &Mlp, gradient: &mut Mlp) -> Result<f64> {
        let trace = mlp.forward(self.inputs, &self.groups)?;
        let mut slopes = trace.outputs().clone();
        let loss = squared_error(&mut slopes, &self.targets);
        mlp.add_gradient(&trace, slopes, gradient)?;
        Ok(loss)
    }
}

/// One fit by squared error, on batches drawn uniformly from some positions of the text.
struct Stage {
    name: &'static str,
    positions: Vec<usize>,
    max_batches: usize,
}

impl Stage {
    fn fit(
        self,
        mlp: &mut Mlp,
        random: &mut Random,
        observer: &Observer,
        batch: impl Fn(&[usize]) -> Result<Batch>,
    ) -> Result<()> {
        let count = self.positions.len();
        if count == 0 {
            return Ok(());
        }
        let size = count.min(BATCH);
        let batches = count.clamp(MIN_BATCHES, self.max_batches);
        let mut adam = Adam::new(RATE);
        let mut gradient = mlp.zeroed();
        for step in 1..=batches {
            let draw = |_| self.positions[(random.uniform() * count as f64) as usize];
            let drawn: Vec<_> = (0..size).map(draw).collect();
            let loss = batch(&drawn)?.add_gradient(mlp, &mut gradient)?;
            adam.step(mlp, &mut gradient);
            observer.report(self.name, step, batches, Some(loss / size as f64))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use polyad_optim::gradient_error;

    use super::*;

    const TEXT: [u32; 11] = [0, 1, 2, 1, 1, 0, 2, 2, 0, 0, 2];

    fn check_gradient(mlp: &Mlp, batch: impl Fn() -> Result<Batch>) {
        let mut gradient = mlp.zeroed();
        assert!(batch().unwrap().add_gradient(mlp, &mut gradient).unwrap() > 0.01);
        let loss = |mlp: &Mlp| {
            batch()
                .unwrap()
                .add_gradient(mlp, &mut mlp.zeroed())
                .unwrap()
        };
        assert!(gradient_error(mlp, &gradient, loss) < 1e-7);
    }

    #[test]
    fn the_auto_encoder_has_the_gradient_of_its_loss() {
        let hankel = Hankel::new(&TEXT, 2).unwrap();
        let sizes = [hankel.columns(), 4, 3, 4, hankel.columns()];
        let coder = Mlp::random(&sizes, 1, Activation::Linear, &mut Random::new(1)).unwrap();
        check_gradient(&coder, || Batch::reconstruction(&hankel, &[0, 1, 4, 6, 9]));
    }

    #[test]
    fn the_transitions_have_the_gradient_of_their_loss() {
        let hankel = Hankel::new(&TEXT, 2).unwrap();
        let random = &mut Random::new(2);
        let encoder = Mlp::random(&[hankel.columns(), 4, 3], 1, Activation::Tanh, random).unwrap();
        let transition = Mlp::random(&[3, 4, 3], 2, Activation::Tanh, random).unwrap();
        check_gradient(&transition, || {
            Batch::transition(&hankel, &encoder, &TEXT, &[0, 1, 4, 5, 9])
        });
    }
}
