//! The recurrent network, and its fit.

use polyad_optim::{Activation, Mlp};
use polyad_tensor_core::{Matrix, Observer, Random};
use serde::{Deserialize, Serialize};

use super::network::{Network, Readout, network_model};
use super::record::Parts;
use super::train::{NeuralFit, Settings};
use crate::{Error, Result, Strings};

/// A simple recurrent network. Symbol `a` takes the state `h` to `tanh(h·W + bₐ)`, and the next
/// token has the distribution `softmax(h·V + c)`.
///
/// It is the baseline of [`NonlinearWa`](crate::NonlinearWa), and is trained as that is fine-tuned,
/// but from random weights.
///
/// ```
/// use polyad_automata::{Rnn, SequenceModel, Strings};
///
/// let strings = Strings::from_iter(2, (0..60).map(|i| [0, 1].repeat(i % 3)))?;
/// let fit = Rnn::params().states(8).fit(&strings)?;
/// assert!(fit.model.distribution(&[0, 1, 0])?[1] > 0.9);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "RnnRecord", try_from = "RnnRecord")]
pub struct Rnn(pub(super) Network);

impl Rnn {
    /// The default parameters of a fit.
    pub fn params() -> RnnParams {
        RnnParams {
            settings: Settings::default(),
        }
    }
}

network_model!(Rnn);

/// How to learn an [`Rnn`].
#[derive(Debug, Clone)]
pub struct RnnParams {
    settings: Settings,
}

impl RnnParams {
    /// The length of the state. The default is 32.
    #[must_use]
    pub fn states(mut self, states: usize) -> Self {
        self.settings.states = states;
        self
    }

    /// The maximum number of passes over the strings. The default is 60.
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
    pub fn fit(&self, strings: &Strings) -> Result<NeuralFit<Rnn>> {
        let settings = &self.settings;
        let states = settings.states;
        let random = &mut Random::new(settings.seed);
        let corpus = settings.prepare(strings, states)?;
        let symbols = strings.alphabet_size();
        let network = Network {
            start: Matrix::zeros(1, states)?,
            transition: Mlp::random(&[states, states], symbols, Activation::Tanh, random)?,
            decoder: Mlp::random(&[states, symbols + 1], 1, Activation::Linear, random)?,
            readout: Readout::Softmax,
        };
        settings.train(network, &corpus, random, Rnn)
    }
}

/// The serialised form. A released variant never changes; a new format is a new variant.
#[derive(Serialize, Deserialize)]
enum RnnRecord {
    V1 { parts: Parts },
}

impl From<Rnn> for RnnRecord {
    fn from(Rnn(network): Rnn) -> Self {
        Self::V1 {
            parts: Parts::new(network),
        }
    }
}

impl TryFrom<RnnRecord> for Rnn {
    type Error = Error;

    fn try_from(RnnRecord::V1 { parts }: RnnRecord) -> Result<Self> {
        parts
            .assemble("a recurrent network", 1, Readout::Softmax)
            .map(Self)
    }
}
