//! Reading symbols that lie beyond a model's alphabet.

use crate::{Result, SequenceModel, Strings};

/// A model that reads one more symbol, the number `alphabet_size`, which stands for all that its
/// alphabet lacks.
///
/// That symbol gets what the model would give a symbol of its alphabet that training never saw.
/// The others keep their probabilities, so the little that it gets comes on top of their sum of 1.
///
/// ```
/// use polyad_automata::{OpenAlphabet, SequenceModel, StochasticWa, Strings};
///
/// let strings = Strings::from_iter(2, (0..90).map(|n| [0, 1].repeat(n % 4)))?;
/// let model = StochasticWa::params().fit(&strings)?.model;
/// let logs = OpenAlphabet(&model).predict(&Strings::from_iter(3, [[0, 1], [0, 2]])?)?;
/// assert!(logs[1].is_finite() && logs[1] < logs[0] - 5.0);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug)]
pub struct OpenAlphabet<'a, M>(pub &'a M);

impl<M: SequenceModel> OpenAlphabet<'_, M> {
    /// The distribution after `prefix`, over the model's own symbols and the end.
    ///
    /// # Errors
    /// A symbol beyond the added one.
    pub fn known_distribution(&self, prefix: &[u32]) -> Result<Vec<f64>> {
        let mut probabilities = self.distribution(prefix)?;
        probabilities.remove(self.0.alphabet_size());
        Ok(probabilities)
    }

    /// The part of each string after its last unseen symbol. An automaton or a network returns to
    /// its initial state at such a symbol, so its `transform` of these suffixes gives the states
    /// after the whole strings.
    ///
    /// # Errors
    /// Too little memory.
    pub fn known_suffixes(&self, strings: &Strings) -> Result<Strings> {
        let size = self.0.alphabet_size();
        let suffixes = strings.iter().filter_map(|string| {
            let mut runs = string.split(|&symbol| symbol as usize >= size);
            runs.next_back()
        });
        Strings::from_iter(size, suffixes)
    }
}

impl<M: SequenceModel> SequenceModel for OpenAlphabet<'_, M> {
    type State = M::State;

    fn alphabet_size(&self) -> usize {
        self.0.alphabet_size() + 1
    }

    fn start(&self) -> M::State {
        self.0.start()
    }

    fn advance(&self, state: &mut M::State, symbol: u32) {
        if (symbol as usize) < self.0.alphabet_size() {
            self.0.advance(state, symbol);
        } else {
            self.0.advance_unseen(state);
        }
    }

    fn next(&self, state: &M::State, probabilities: &mut [f64]) {
        let unseen = self.0.alphabet_size();
        self.0.next(state, &mut probabilities[..=unseen]);
        probabilities[unseen + 1] = probabilities[unseen];
        probabilities[unseen] = self.0.unseen(state);
    }
}
