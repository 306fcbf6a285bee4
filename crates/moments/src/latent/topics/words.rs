//! What the first pass tells of each word, and how far the later ones may trust it.
//!
//! A few documents that repeat one word are, to the moments, a perfect topic, and would take the
//! place of a real one. So a word that stands out in far fewer documents than a topic would have is
//! given little weight in the second moment. Any weights leave exact moments exact.

use crate::samples;

/// A word is fully trusted if it stands out in this share of the documents that a topic has on
/// average. Below it, the eigenvalue that the word alone can raise falls as the cube, to the least.
const TRUSTED_SHARE: f64 = 0.3;
const LEAST_EIGENVALUE: f64 = 0.002;
/// A word is junk if it keeps less than this share of its squared scale, and makes up this much of
/// the documents where it stands out.
const JUNK_TRUST: f64 = 0.05;
const JUNK_SHARE: f64 = 0.2;
/// A junk word counts at most this many times in one document.
pub(super) const MOST_REPEATS: f64 = 3.0;
/// What the background is taken to have seen of each word.
const BACKGROUND_COUNT: f64 = 0.5;

/// Means over the documents, for one word whose share of a document is `p`.
#[derive(Debug, Clone, Copy)]
pub(super) struct WordSums {
    /// The mean of `p`, which is the first moment.
    pub share: f64,
    pub share_squared: f64,
    pub share_to_the_fourth: f64,
    /// What pairing each token with itself adds to the diagonal of the second moment.
    pub self_pairs: f64,
    pub count: f64,
    /// The count, with no more than [`MOST_REPEATS`] from one document.
    pub capped_count: f64,
}

impl WordSums {
    pub(super) const LEN: usize = 6;

    pub(super) fn to_row(self) -> [f64; Self::LEN] {
        [
            self.share,
            self.share_squared,
            self.share_to_the_fourth,
            self.self_pairs,
            self.count,
            self.capped_count,
        ]
    }

    pub(super) fn from_row(row: &[f64]) -> Self {
        let [
            share,
            share_squared,
            share_to_the_fourth,
            self_pairs,
            count,
            capped_count,
        ] = row.try_into().expect("a row holds the sums of one word");
        Self {
            share,
            share_squared,
            share_to_the_fourth,
            self_pairs,
            count,
            capped_count,
        }
    }

    /// The largest squared scale under which the word raises no eigenvalue beyond its due.
    fn trusted_scale(&self, topics: usize) -> f64 {
        if self.share_to_the_fourth <= 0.0 {
            return f64::INFINITY;
        }
        // The share of the documents in which the word stands out.
        let support = self.share_squared.powi(2) / self.share_to_the_fourth;
        let eigenvalue = (support * topics as f64 / TRUSTED_SHARE).powi(3);
        eigenvalue.max(LEAST_EIGENVALUE) / self.share_squared
    }

    fn fills_its_documents(&self) -> bool {
        self.share_to_the_fourth > JUNK_SHARE.powi(2) * self.share_squared
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Words {
    /// The first moment.
    pub mean: Vec<f64>,
    /// What pairing each token with itself adds to the diagonal of the second.
    pub self_pairs: Vec<f64>,
    /// They even out the noise of frequent and rare words, and quieten untrusted ones.
    pub scales: Vec<f64>,
    /// How often EM counts each word in one document at most: junk a few times, and no word more
    /// often than an average document has tokens.
    pub most_repeats: Vec<f64>,
    pub background: Vec<f64>,
}

impl Words {
    /// From the means over documents of the total weight `documents`, for a fit of so many `topics`.
    pub(super) fn new(sums: &[WordSums], documents: f64, topics: usize) -> Self {
        let used = sums.iter().filter(|word| word.share > 0.0).count();
        let mean_length: f64 = sums.iter().map(|word| word.count).sum();
        let most_repeats = mean_length.max(MOST_REPEATS);
        let mut words = Self::default();
        for word in sums {
            let even = (word.share + 1.0 / used as f64).recip();
            let trusted = word.trusted_scale(topics);
            let is_junk = trusted < JUNK_TRUST * even && word.fills_its_documents();
            let count = if is_junk {
                word.capped_count
            } else {
                word.count
            };
            words.mean.push(word.share);
            words.self_pairs.push(word.self_pairs);
            words.scales.push(even.min(trusted).sqrt());
            words
                .most_repeats
                .push(if is_junk { MOST_REPEATS } else { most_repeats });
            words.background.push(count * documents + BACKGROUND_COUNT);
        }
        words.background = samples::normalized(words.background);
        words
    }
}
