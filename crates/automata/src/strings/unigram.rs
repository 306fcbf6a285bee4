//! The baseline of sequence models: each token by its frequency, whatever came before it.

use polyad_tensor_core::record;

use crate::{Error, Result, SequenceModel, Strings};

/// Independent tokens, with one added to each count so that none is impossible.
///
/// ```
/// use polyad_automata::{SequenceModel, Strings, Unigram};
///
/// let strings = Strings::from_iter(2, [vec![0, 0, 0], vec![0]])?;
/// let unigram = Unigram::fit(&strings);
/// assert_eq!(unigram.counts(), [4, 0, 2]);
/// assert_eq!(unigram.distribution(&[1])?, [5.0 / 9.0, 1.0 / 9.0, 3.0 / 9.0]);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Unigram {
    counts: Vec<u64>,
    /// The sum of the counts, with one added to each.
    total: f64,
}

record!(Unigram { counts: Vec<u64> } => Unigram::from_counts);

impl Unigram {
    /// Counts the tokens of `strings`.
    pub fn fit(strings: &Strings) -> Self {
        let mut counts = vec![0; strings.alphabet_size()];
        for &symbol in strings.iter().flatten() {
            counts[symbol as usize] += 1;
        }
        counts.push(strings.len() as u64);
        Self::new(counts)
    }

    /// The model with these [`counts`](Self::counts).
    ///
    /// # Errors
    /// No counts.
    pub fn from_counts(counts: Vec<u64>) -> Result<Self> {
        if counts.is_empty() {
            return Err(Error::InvalidModel {
                what: "a unigram",
                reason: "it needs a count for the end of a string",
            });
        }
        Ok(Self::new(counts))
    }

    fn new(counts: Vec<u64>) -> Self {
        let total = counts.iter().map(|&count| count as f64 + 1.0).sum();
        Self { counts, total }
    }

    /// How often each symbol occurred, and then how many strings ended.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }
}

impl SequenceModel for Unigram {
    type State = ();

    fn alphabet_size(&self) -> usize {
        self.counts.len() - 1
    }

    fn start(&self) {}

    fn advance(&self, (): &mut (), _: u32) {}

    fn next(&self, (): &(), probabilities: &mut [f64]) {
        for (probability, &count) in probabilities.iter_mut().zip(&self.counts) {
            *probability = (count as f64 + 1.0) / self.total;
        }
    }

    fn unseen(&self, (): &()) -> f64 {
        self.total.recip()
    }
}
