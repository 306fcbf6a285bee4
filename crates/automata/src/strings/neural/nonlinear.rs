//! The non-linear weighted automaton, and its fit.

use polyad_tensor_core::{Observer, Random};
use serde::{Deserialize, Serialize};

use super::factorize::{factorize, hidden_width};
use super::network::{Network, Readout, network_model};
use super::record::Parts;
use super::train::{NeuralFit, Settings};
use crate::{Error, Result, Strings};

/// A non-linear weighted automaton. Symbol `a` takes the state `h` to
/// `tanh(tanh(h·W₀ + bₐ)·W₁ + cₐ)`, and a decoder with one hidden layer gives the next token.
///
/// It is learnt in three stages.
/// 1. An auto-encoder factorises the Hankel matrix. The row of a prefix holds the frequencies, given
///    the prefix, of each token and of the 200 commonest runs of two or three. Its code is a state.
/// 2. The transitions are fitted to take the code of each prefix `u` to that of `ua`.
/// 3. All weights are fine-tuned for likelihood, by back-propagation through at most 64 tokens.
///
/// Every token has a positive probability after every prefix. Time is proportional to the size of
/// the alphabet, and memory to that size plus the length of the sample.
///
/// ```
/// use polyad_automata::{NonlinearWa, SequenceModel, Strings};
///
/// let strings = Strings::from_iter(2, (0..60).map(|i| [0, 1].repeat(i % 3)))?;
/// let fit = NonlinearWa::params()
///     .states(4)
///     .max_epochs(10)
///     .fit(&strings)?;
/// assert!(fit.model.distribution(&[0, 1, 0])?[1] > 0.9);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "NonlinearRecord", try_from = "NonlinearRecord")]
pub struct NonlinearWa(pub(super) Network);

impl NonlinearWa {
    /// The default parameters of a fit.
    pub fn params() -> NonlinearWaParams {
        NonlinearWaParams {
            settings: Settings::default(),
            fine_tune: true,
        }
    }
}

network_model!(NonlinearWa);

/// How to learn a [`NonlinearWa`].
#[derive(Debug, Clone)]
pub struct NonlinearWaParams {
    settings: Settings,
    fine_tune: bool,
}

impl NonlinearWaParams {
    /// The length of the code, which is the state. The default is 32. Hidden layers are twice as
    /// wide, and at least 64.
    #[must_use]
    pub fn states(mut self, states: usize) -> Self {
        self.settings.states = states;
        self
    }

    /// Whether to run the third stage, as by default. Without it the decoder's outputs are clipped
    /// from below and normalised, which predicts poorly when most prefixes occur only once.
    #[must_use]
    pub fn fine_tune(mut self, fine_tune: bool) -> Self {
        self.fine_tune = fine_tune;
        self
    }

    /// The maximum number of passes over the strings in fine-tuning; 0 turns fine-tuning off. The
    /// default is 60.
    #[must_use]
    pub fn max_epochs(mut self, max_epochs: usize) -> Self {
        self.settings.max_epochs = max_epochs;
        self
    }

    /// The seed of the first weights and of the batches. The default is 0.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sees the progress of the fit, and can cancel it. An epoch's error is the best held-out
    /// perplexity so far.
    #[must_use]
    pub fn observer(mut self, observer: Observer) -> Self {
        self.settings.observer = observer;
        self
    }

    /// Learns from nine tenths of `strings`, and chooses the epoch on the remaining tenth. That is
    /// every tenth string, or the last tenth of each string if the strings are few and long.
    ///
    /// # Errors
    /// No strings; no states; a model too large for memory; cancellation.
    pub fn fit(&self, strings: &Strings) -> Result<NeuralFit<NonlinearWa>> {
        let settings = &self.settings;
        let states = settings.states;
        let random = &mut Random::new(settings.seed);
        let corpus = settings.prepare(strings, hidden_width(states))?;
        let network = factorize(&corpus.text, corpus.end, states, random, &settings.observer)?;
        if self.fine_tune && settings.max_epochs > 0 {
            settings.train(network, &corpus, random, NonlinearWa)
        } else {
            Ok(corpus.judge(network, NonlinearWa))
        }
    }
}

/// The serialised form. A released variant never changes; a new format is a new variant.
#[derive(Serialize, Deserialize)]
enum NonlinearRecord {
    V1 { parts: Parts, fine_tuned: bool },
}

impl From<NonlinearWa> for NonlinearRecord {
    fn from(NonlinearWa(network): NonlinearWa) -> Self {
        Self::V1 {
            fine_tuned: network.readout == Readout::Softmax,
            parts: Parts::new(network),
        }
    }
}

impl TryFrom<NonlinearRecord> for NonlinearWa {
    type Error = Error;

    fn try_from(NonlinearRecord::V1 { parts, fine_tuned }: NonlinearRecord) -> Result<Self> {
        let readout = if fine_tuned {
            Readout::Softmax
        } else {
            Readout::Clip
        };
        parts
            .assemble("a non-linear automaton", 2, readout)
            .map(Self)
    }
}
