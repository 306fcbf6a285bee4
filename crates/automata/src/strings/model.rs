use polyad_tensor_core::Random;
use polyad_tensor_core::parallel::reduce;

use super::metrics::{Score, Tally};
use crate::error::check_symbols;
use crate::{Error, Result, Strings};

/// The least probability that a learnt automaton gives a token.
pub(super) const FLOOR: f64 = 1e-6;

/// A distribution over strings that is read one symbol at a time.
///
/// A distribution over the next token has `alphabet_size + 1` entries, of which the last is the end
/// of the string. The four required methods filter step by step; the rest follows from them.
pub trait SequenceModel: Sync {
    /// All that the model remembers of a prefix.
    type State: Clone;

    /// The number of symbols.
    fn alphabet_size(&self) -> usize;

    /// The state of the empty prefix.
    fn start(&self) -> Self::State;

    /// Reads one more symbol. May panic if it is outside the alphabet.
    fn advance(&self, state: &mut Self::State, symbol: u32);

    /// Writes the distribution of the next token, which sums to 1, to `probabilities`.
    fn next(&self, state: &Self::State, probabilities: &mut [f64]);

    /// The probability of a symbol beyond the alphabet, for [`OpenAlphabet`](crate::OpenAlphabet).
    /// By default it is a millionth.
    fn unseen(&self, _state: &Self::State) -> f64 {
        FLOOR
    }

    /// Reads a symbol beyond the alphabet. By default the model starts again.
    fn advance_unseen(&self, state: &mut Self::State) {
        *state = self.start();
    }

    /// The state after `prefix`.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    fn state(&self, prefix: &[u32]) -> Result<Self::State> {
        check_symbols(prefix, self.alphabet_size())?;
        let mut state = self.start();
        prefix
            .iter()
            .for_each(|&symbol| self.advance(&mut state, symbol));
        Ok(state)
    }

    /// The distribution of the token after `prefix`.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    fn distribution(&self, prefix: &[u32]) -> Result<Vec<f64>> {
        let mut probabilities = vec![0.0; self.alphabet_size() + 1];
        self.next(&self.state(prefix)?, &mut probabilities);
        Ok(probabilities)
    }

    /// The natural log of each string's probability.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    fn predict(&self, strings: &Strings) -> Result<Vec<f64>> {
        Ok(tallies(self, strings)?
            .iter()
            .map(|tally| tally.log_probability)
            .collect())
    }

    /// The perplexity and the word error rate on `strings`.
    ///
    /// # Errors
    /// No strings; a symbol outside the alphabet.
    fn score(&self, strings: &Strings) -> Result<Score> {
        if strings.is_empty() {
            return Err(Error::NoStrings);
        }
        Ok(Score::new(&tallies(self, strings)?, strings.token_count()))
    }

    /// Draws `count` strings. One that reaches `max_length` is cut there.
    ///
    /// # Errors
    /// An alphabet that [`Strings::new`] refuses.
    fn sample(&self, count: usize, max_length: usize, seed: u64) -> Result<Strings> {
        let mut strings = Strings::new(self.alphabet_size())?;
        let mut random = Random::new(seed);
        let mut probabilities = vec![0.0; self.alphabet_size() + 1];
        for _ in 0..count {
            let mut state = self.start();
            let mut string = Vec::new();
            while string.len() < max_length {
                self.next(&state, &mut probabilities);
                let mut rest = random.uniform();
                let drawn = probabilities[..self.alphabet_size()]
                    .iter()
                    .position(|probability| {
                        rest -= probability;
                        rest < 0.0
                    });
                let Some(symbol) = drawn else { break };
                string.push(symbol as u32);
                self.advance(&mut state, symbol as u32);
            }
            strings.push(&string)?;
        }
        Ok(strings)
    }
}

fn tallies<M: SequenceModel + ?Sized>(model: &M, strings: &Strings) -> Result<Vec<Tally>> {
    let end = model.alphabet_size();
    strings
        .iter()
        .try_for_each(|string| check_symbols(string, end))?;
    let part = |range: std::ops::Range<usize>| {
        let mut probabilities = vec![0.0; end + 1];
        let mut tally_of = |string: &[u32]| {
            let mut state = model.start();
            let mut tally = Tally::default();
            for token in string.iter().map(|&symbol| symbol as usize).chain([end]) {
                model.next(&state, &mut probabilities);
                tally.add(&probabilities, token);
                if token < end {
                    model.advance(&mut state, token as u32);
                }
            }
            tally
        };
        range
            .map(|index| tally_of(strings.get(index)))
            .collect::<Vec<_>>()
    };
    Ok(reduce(strings.len(), 32, part, |first, second| {
        [first, second].concat()
    }))
}
