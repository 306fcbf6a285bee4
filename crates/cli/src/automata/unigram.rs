//! The baseline: each token by its frequency in training, whatever came before it.

use polyad_automata::{SequenceModel, Strings};
use polyad_io::Metadata;

/// The key of the counts in a model file's metadata.
const COUNTS: &str = "token_counts";

pub(super) struct Unigram {
    /// One for each symbol, then one for the end of a string.
    counts: Vec<u64>,
    /// With one added to each count, so that no token is impossible.
    probabilities: Vec<f64>,
}

impl Unigram {
    fn new(counts: Vec<u64>) -> Self {
        let smoothed = || counts.iter().map(|&count| count as f64 + 1.0);
        let total: f64 = smoothed().sum();
        Self {
            probabilities: smoothed().map(|count| count / total).collect(),
            counts,
        }
    }

    pub(super) fn fit(strings: &Strings) -> Self {
        let mut counts = vec![0; strings.alphabet_size()];
        for &symbol in strings.iter().flatten() {
            counts[symbol as usize] += 1;
        }
        counts.push(strings.len() as u64);
        Self::new(counts)
    }

    pub(super) fn record(&self, metadata: &mut Metadata) {
        metadata.insert(COUNTS.to_owned(), self.counts.as_slice().into());
    }

    /// A model that a program saved through the library has none.
    pub(super) fn recorded(metadata: &Metadata, alphabet_size: usize) -> Option<Self> {
        let counts: Vec<u64> = serde_json::from_value(metadata.get(COUNTS)?.clone()).ok()?;
        (counts.len() == alphabet_size + 1).then(|| Self::new(counts))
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
        probabilities.copy_from_slice(&self.probabilities);
    }

    fn unseen(&self, (): &()) -> f64 {
        self.probabilities[0] / (self.counts[0] as f64 + 1.0)
    }
}
