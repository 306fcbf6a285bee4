//! Back-propagation through time, on a batch whose pieces advance together.

use polyad_optim::softmax_cross_entropy;
use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, vector};

use super::network::Network;
use crate::Result;

/// The states that are decoded at once. Each has an output for every token of the alphabet.
const DECODED_ROWS: usize = 256;

/// Some consecutive tokens of one string, the end included. Gradients stop at its borders.
pub(super) struct Piece<'a> {
    /// Never empty.
    pub tokens: &'a [u32],
    /// The state before the first token, unless the string starts there.
    pub entry: Option<Vec<f64>>,
}

/// The states of a batch, step after step. The pieces that reach a step are the first ones.
pub(super) struct Unrolled {
    states: Matrix,
    /// The row at which each step starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Unrolled {
    /// The state of a piece before its token number `step`.
    pub(super) fn state(&self, piece: usize, step: usize) -> &[f64] {
        self.states.row(self.bounds[step] + piece)
    }
}

/// Reads `batch`, whose longest pieces come first. Returns minus the log-likelihood of its tokens,
/// and adds the gradient of that to `gradient`.
pub(super) fn unroll(
    network: &Network,
    batch: &[&Piece<'_>],
    gradient: &mut Network,
) -> Result<(f64, Unrolled)> {
    let width = network.states();
    let length = batch[0].tokens.len();
    let mut tokens = Vec::new();
    let mut bounds = vec![0];
    for step in 0..length {
        tokens.extend(batch.iter().map_while(|piece| piece.tokens.get(step)));
        bounds.push(tokens.len());
    }
    // The rows of the step before, of the pieces that reach `step`.
    let sources =
        |step: usize| bounds[step - 1]..bounds[step - 1] + bounds[step + 1] - bounds[step];

    let mut states = Matrix::zeros(tokens.len(), width)?;
    for (row, piece) in states.iter_rows_mut().zip(batch) {
        row.copy_from_slice(piece.entry.as_deref().unwrap_or(network.start.as_slice()));
    }
    let mut traces = Vec::with_capacity(length);
    for step in 1..length {
        let before = states.view().row_range(sources(step)).to_matrix();
        let trace = network.transition.forward(before, &tokens[sources(step)])?;
        add_rows(&mut states, bounds[step], trace.outputs());
        traces.push(trace);
    }

    let mut loss = 0.0;
    let mut slopes = Matrix::zeros(tokens.len(), width)?;
    for rows in steps(0..tokens.len(), DECODED_ROWS) {
        let inputs = states.view().row_range(rows.clone()).to_matrix();
        let trace = network.decoder.forward(inputs, &[])?;
        let mut outputs = trace.outputs().clone();
        loss += softmax_cross_entropy(&mut outputs, &tokens[rows.clone()]);
        let own = network
            .decoder
            .backward(&trace, outputs, &mut gradient.decoder)?;
        add_rows(&mut slopes, rows.start, &own);
    }

    for (step, trace) in (1..length).zip(&traces).rev() {
        let after = slopes
            .view()
            .row_range(bounds[step]..bounds[step + 1])
            .to_matrix();
        let before = network
            .transition
            .backward(trace, after, &mut gradient.transition)?;
        add_rows(&mut slopes, bounds[step - 1], &before);
    }
    for (row, piece) in slopes.iter_rows().zip(batch) {
        if piece.entry.is_none() {
            vector::add_scaled(gradient.start.as_mut_slice(), 1.0, row);
        }
    }
    Ok((loss, Unrolled { states, bounds }))
}

fn add_rows(matrix: &mut Matrix, first_row: usize, rows: &Matrix) {
    let part = &mut matrix.as_mut_slice()[first_row * rows.cols()..][..rows.as_slice().len()];
    vector::add_scaled(part, 1.0, rows.as_slice());
}

#[cfg(test)]
mod tests {
    use polyad_optim::{Activation, Mlp, Weights, gradient_error};
    use polyad_tensor_core::Random;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::SequenceModel;
    use crate::strings::neural::network::Readout;

    /// Checks the loss against reading token by token, and the gradient against differences.
    /// Every third piece starts in the middle of a string.
    fn check(hidden: &[usize], mut lengths: Vec<usize>, seed: u64) {
        let random = &mut Random::new(seed);
        let sizes = |outputs| [&[2], hidden, &[outputs]].concat();
        let mut network = Network {
            start: Matrix::zeros(1, 2).unwrap(),
            transition: Mlp::random(&sizes(2), 3, Activation::Tanh, random).unwrap(),
            decoder: Mlp::random(&sizes(4), 1, Activation::Linear, random).unwrap(),
            readout: Readout::Softmax,
        };
        for matrix in network.matrices_mut() {
            matrix.as_mut_slice().fill_with(|| 0.5 * random.normal());
        }
        lengths.sort_by(|a, b| b.cmp(a));
        let mut symbol = || (3.0 * random.uniform()) as u32;
        let texts: Vec<Vec<u32>> = lengths
            .iter()
            .map(|&length| (0..length).map(|_| symbol()).chain([3]).collect())
            .collect();
        let piece = |i: usize| Piece {
            tokens: &texts[i],
            entry: (i % 3 == 1).then(|| vec![0.3, -0.6]),
        };
        let pieces: Vec<_> = (0..texts.len()).map(piece).collect();
        let batch: Vec<_> = pieces.iter().collect();

        let naive = |network: &Network| {
            let mut loss = 0.0;
            let mut probabilities = [0.0; 4];
            for piece in &pieces {
                let mut state = piece.entry.clone().unwrap_or_else(|| network.start());
                for &token in piece.tokens {
                    network.next(&state, &mut probabilities);
                    loss -= probabilities[token as usize].ln();
                    if token < 3 {
                        network.advance(&mut state, token);
                    }
                }
            }
            loss
        };
        let mut gradient = network.zeroed();
        let loss = unroll(&network, &batch, &mut gradient).unwrap().0;
        assert!((loss - naive(&network)).abs() < 1e-12 * loss);
        assert!(gradient_error(&network, &gradient, naive) < 1e-7 * (1.0 + loss));
    }

    #[test]
    fn a_batch_may_be_decoded_in_parts() {
        check(&[3], vec![DECODED_ROWS / 4; 5], 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]


        #[test]
        fn the_gradient_through_time_is_that_of_the_likelihood(
            hidden in prop::collection::vec(1..4usize, 0..2),
            lengths in prop::collection::vec(0..7usize, 1..6),
            seed: u64,
        ) {
            check(&hidden, lengths, seed);
        }
    }
}
