//! Maximum likelihood by Adam, stopped on held-out strings.

use std::cmp::Reverse;

use polyad_optim::{Adam, Weights};
use polyad_tensor_core::{Observer, Random, Stop, memory};

use super::network::{Network, Readout};
use super::unroll::{Piece, unroll};
use crate::error::check_parameter;
use crate::strings::folds::{Fold, Folds, HeldOut, perplexity};
use crate::{Result, SequenceModel, Strings};

const RATE: f64 = 5e-3;
/// The longest gradient, for each token of a batch.
const CLIP: f64 = 5.0;
/// The most pieces in a batch. A small sample has fewer, to give an epoch `MIN_BATCHES` steps.
const BATCH: usize = 32;
const MIN_BATCHES: usize = 16;
const BATCHES_PER_REPORT: usize = 256;
/// The most tokens that a gradient passes through.
const WINDOW: usize = 64;
/// An epoch stalls unless it lowers the best held-out perplexity by this share.
const TOLERANCE: f64 = 1e-4;
/// The rate is halved after each run of this many stalled epochs.
const PATIENCE: usize = 2;
/// The fit ends after this many stalled epochs in a row.
const MAX_STALLS: usize = 6;
/// A bound on the numbers in memory, for each symbol or state and each unit of a hidden layer.
const COPIES: usize = 24;

/// A [`NonlinearWa`](crate::NonlinearWa) or an [`Rnn`](crate::Rnn), and how its fit went.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NeuralFit<M> {
    /// The model of the epoch that did best on the held-out strings.
    pub model: M,
    /// The number of passes over the strings that were made to raise their likelihood.
    pub epochs: usize,
    /// [`Stop::Converged`] if the held-out perplexity had stopped falling.
    pub stop: Stop,
    /// The perplexity of `model` on the held-out strings.
    pub held_out_perplexity: f64,
}

/// The parameters that both models have.
#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub states: usize,
    pub max_epochs: usize,
    pub seed: u64,
    pub observer: Observer,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            states: 32,
            max_epochs: 60,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

/// The strings of a fit.
pub(super) struct Corpus {
    /// The strings to learn from, each followed by `end`.
    pub text: Vec<u32>,
    pub end: u32,
    held_out: HeldOut,
}

impl Settings {
    /// Checks a fit whose widest hidden layer has `width` units, and splits its strings.
    pub(super) fn prepare(&self, strings: &Strings, width: usize) -> Result<Corpus> {
        check_parameter("states", self.states as f64, self.states > 0, "at least 1")?;
        let size = strings.alphabet_size().saturating_add(self.states);
        memory::checked_len::<f64>(&[COPIES, size, width])?;
        let Fold { train, held_out } = Folds::tenths(strings)?.round(0)?;
        let end = strings.alphabet_size() as u32;
        let ended = train
            .iter()
            .flat_map(|string| string.iter().copied().chain([end]));
        Ok(Corpus {
            text: ended.collect(),
            end,
            held_out,
        })
    }

    /// Trains all of `network` under a softmax, and wraps the best epoch as a `model`.
    pub(super) fn train<M>(
        &self,
        mut network: Network,
        corpus: &Corpus,
        random: &mut Random,
        model: fn(Network) -> M,
    ) -> Result<NeuralFit<M>> {
        start_at_frequencies(&mut network, corpus);
        let mut best = corpus.judge(network.clone(), model);
        let mut descent = Descent::new(&network, corpus);
        let mut rate = RATE;
        let mut stalls = 0;
        for epoch in 1..=self.max_epochs {
            let perplexity = Some(best.held_out_perplexity);
            let report = |step| {
                self.observer
                    .report("epochs", step, self.max_epochs, perplexity)
            };
            descent.epoch(&mut network, random, || Ok(report(epoch - 1)?))?;

            let fit = corpus.judge(network.clone(), model);
            let ratio = fit.held_out_perplexity / best.held_out_perplexity;
            if ratio < 1.0 {
                best = fit;
            }
            (best.epochs, best.stop) = (epoch, Stop::Limit);
            let perplexity = Some(best.held_out_perplexity);
            self.observer
                .report("epochs", epoch, self.max_epochs, perplexity)?;

            stalls = if ratio < 1.0 - TOLERANCE {
                0
            } else {
                stalls + 1
            };
            if stalls == MAX_STALLS {
                best.stop = Stop::Converged;
                break;
            }
            if stalls > 0 && stalls % PATIENCE == 0 {
                rate /= 2.0;
                descent.adam.set_rate(rate);
            }
        }
        Ok(best)
    }
}

impl Corpus {
    /// Wraps `network` as a `model` that has had no epochs.
    pub(super) fn judge<M>(&self, network: Network, model: fn(Network) -> M) -> NeuralFit<M> {
        NeuralFit {
            held_out_perplexity: perplexity(&self.held_out.probabilities(&network)),
            model: model(network),
            epochs: 0,
            stop: Stop::Direct,
        }
    }
}

/// Puts a softmax on the outputs, with each token's log-frequency as its bias. Adam would take
/// thousands of steps to move the bias of a rare token that far.
fn start_at_frequencies(network: &mut Network, corpus: &Corpus) {
    network.readout = Readout::Softmax;
    if let Some(biases) = network.decoder.matrices_mut().pop() {
        let counts = biases.as_mut_slice();
        counts.fill(0.5);
        corpus
            .text
            .iter()
            .for_each(|&token| counts[token as usize] += 1.0);
        for count in counts {
            *count = (*count / corpus.text.len() as f64).ln();
        }
    }
}

/// Gradient steps on shuffled pieces of the strings.
///
/// A piece in the middle of a string starts from the state that the one before it last ended in.
/// The pieces of a single long string can then share a batch.
struct Descent<'a> {
    pieces: Vec<Piece<'a>>,
    batch_size: usize,
    adam: Adam,
    gradient: Network,
}

impl<'a> Descent<'a> {
    fn new(network: &Network, corpus: &'a Corpus) -> Self {
        let mut pieces = Vec::new();
        for string in corpus.text.split_inclusive(|&token| token == corpus.end) {
            pieces.extend(string.chunks(WINDOW).enumerate().map(|(i, tokens)| Piece {
                tokens,
                entry: (i > 0).then(|| network.start()),
            }));
        }
        let batch_size = (pieces.len() / MIN_BATCHES).clamp(1, BATCH);
        let batch_tokens = batch_size as f64 * corpus.text.len() as f64 / pieces.len() as f64;
        Self {
            pieces,
            batch_size,
            adam: Adam::new(RATE).clip(CLIP * batch_tokens),
            gradient: network.zeroed(),
        }
    }

    /// Takes each piece once. `proceed` is asked now and then, as an epoch may be long.
    fn epoch(
        &mut self,
        network: &mut Network,
        random: &mut Random,
        proceed: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let mut order: Vec<usize> = (0..self.pieces.len()).collect();
        random.shuffle(&mut order);
        for (number, chosen) in (1..).zip(order.chunks_mut(self.batch_size)) {
            chosen.sort_by_key(|&i| Reverse(self.pieces[i].tokens.len()));
            let batch: Vec<_> = chosen.iter().map(|&i| &self.pieces[i]).collect();
            let (_, unrolled) = unroll(network, &batch, &mut self.gradient)?;
            for (row, &i) in chosen.iter().enumerate() {
                let tokens = self.pieces[i].tokens;
                if let Some(entry) = self.pieces.get_mut(i + 1).and_then(|p| p.entry.as_mut()) {
                    let last = tokens.len() - 1;
                    *entry = network
                        .transition
                        .apply(unrolled.state(row, last), tokens[last]);
                }
            }
            self.adam.step(network, &mut self.gradient);
            if number % BATCHES_PER_REPORT == 0 {
                proceed()?;
            }
        }
        Ok(())
    }
}
