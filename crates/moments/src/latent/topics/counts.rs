//! Documents as counts of their words.

use polyad_tensor_core::CompressedRows;

use crate::error::{check_not_negative, check_parameter};
use crate::{Error, Result};

/// Documents as sparse counts of the words `0..vocabulary_size`.
///
/// ```
/// use polyad_moments::Counts;
///
/// let mut counts = Counts::new(10)?;
/// counts.push([(7, 1), (2, 3), (7, 1)])?;
/// assert_eq!(counts.get(0), [(2, 3), (7, 2)]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Counts {
    vocabulary_size: usize,
    documents: CompressedRows<(u32, u32)>,
    /// The [size](Term::size) of each entry, up to the last that is not 1.
    sizes: Vec<f64>,
    weights: Vec<f64>,
}

/// One word of a document. A fractional count is the fewest equal tokens of a size of at most 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub word: usize,
    pub tokens: u32,
    pub size: f64,
}

impl Term {
    pub(super) fn amount(self) -> f64 {
        f64::from(self.tokens) * self.size
    }
}

impl Counts {
    /// An empty collection of documents over a vocabulary of this size.
    ///
    /// # Errors
    /// A vocabulary of no words, or of more than 2³² − 1.
    pub fn new(vocabulary_size: usize) -> Result<Self> {
        check_parameter(
            "the size of the vocabulary",
            vocabulary_size as f64,
            (1..=u32::MAX as usize).contains(&vocabulary_size),
            "from 1 to 4294967295",
        )?;
        Ok(Self {
            vocabulary_size,
            documents: CompressedRows::default(),
            sizes: Vec::new(),
            weights: Vec::new(),
        })
    }

    /// The documents that are the rows of a dense matrix.
    ///
    /// # Errors
    /// As [`push_fractional`](Self::push_fractional).
    pub fn from_dense(x: polyad_tensor_core::MatrixRef<'_>) -> Result<Self> {
        let mut counts = Self::new(x.cols())?;
        for document in 0..x.rows() {
            counts.push_fractional((0..x.cols()).map(|word| (word as u32, x[[document, word]])))?;
        }
        Ok(counts)
    }

    /// Appends a document whose counts need not be whole, such as TF-IDF weights or frequencies.
    ///
    /// A word that occurs is evidence of at least one token. So if the mean of the document's
    /// non-zero counts is below 1, they are scaled up to a mean of 1, and their unit does not
    /// matter.
    ///
    /// # Errors
    /// A word outside the vocabulary; a count that is negative, not finite, or above 2³² − 1.
    pub fn push_fractional(
        &mut self,
        document: impl IntoIterator<Item = (u32, f64)>,
    ) -> Result<()> {
        let mut amounts = Vec::from_iter(document.into_iter().filter(|&(_, amount)| amount != 0.0));
        let is_count = |amount: f64| (0.0..=f64::from(u32::MAX)).contains(&amount);
        if let Some(&(word, value)) = amounts.iter().find(|&&(_, amount)| !is_count(amount)) {
            return Err(Error::NotACount {
                value,
                document: self.len(),
                word: word as usize,
            });
        }
        amounts.sort_by_key(|&(word, _)| word);
        amounts.dedup_by(|(word, amount), (earlier, total)| {
            *total += f64::from(word == earlier) * *amount;
            word == earlier
        });
        let mean = amounts.iter().map(|(_, amount)| amount).sum::<f64>() / amounts.len() as f64;
        if mean < 1.0 {
            // Rounding must not split a token in two.
            let in_means = |amount: f64| f64::from((amount / mean) as f32).max(f64::MIN_POSITIVE);
            amounts
                .iter_mut()
                .for_each(|(_, amount)| *amount = in_means(*amount));
        }
        let start = self.entries();
        self.push(
            amounts
                .iter()
                .map(|&(word, amount)| (word, amount.ceil() as u32)),
        )?;
        if amounts.iter().any(|(_, amount)| amount.fract() > 0.0) {
            self.sizes.resize(start, 1.0);
            self.sizes
                .extend(amounts.iter().map(|(_, amount)| amount / amount.ceil()));
        }
        Ok(())
    }

    /// Appends a document of `(word, count)` pairs, in any order. It may be empty, and may repeat a
    /// word.
    ///
    /// # Errors
    /// A word outside the vocabulary.
    pub fn push(&mut self, document: impl IntoIterator<Item = (u32, u32)>) -> Result<()> {
        self.push_weighted(document, 1.0)
    }

    /// Appends a document that counts `weight` times.
    ///
    /// # Errors
    /// A word outside the vocabulary; a weight that is negative or not finite.
    pub fn push_weighted(
        &mut self,
        document: impl IntoIterator<Item = (u32, u32)>,
        weight: f64,
    ) -> Result<()> {
        check_not_negative("the weight of a document", weight)?;
        let mut entries = Vec::from_iter(document);
        entries.sort_unstable();
        if let Some(&(word, _)) = entries
            .last()
            .filter(|&&(word, _)| word as usize >= self.vocabulary_size)
        {
            return Err(Error::UnknownWord {
                word,
                vocabulary_size: self.vocabulary_size,
            });
        }
        let merged = entries.chunk_by(|(a, _), (b, _)| a == b).map(|run| {
            let (word, _) = run[0];
            let counts = run.iter().map(|&(_, count)| count);
            (word, counts.fold(0, u32::saturating_add))
        });
        self.documents.push(merged.filter(|&(_, count)| count > 0));
        self.weights.push(weight);
        Ok(())
    }

    /// The number of words in the vocabulary.
    pub fn vocabulary_size(&self) -> usize {
        self.vocabulary_size
    }

    /// The number of documents.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Whether there are no documents.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// The `(word, count)` pairs of document number `index`, sorted by word, with fractional counts
    /// rounded up. Panics if there is no such document.
    pub fn get(&self, index: usize) -> &[(u32, u32)] {
        self.documents.row(index)
    }

    /// The number of tokens in document number `index`.
    pub fn length(&self, index: usize) -> u64 {
        self.get(index)
            .iter()
            .map(|&(_, count)| u64::from(count))
            .sum()
    }

    pub(super) fn terms(&self, index: usize) -> impl ExactSizeIterator<Item = Term> {
        let sizes = self
            .sizes
            .get(self.documents.range(index).start..)
            .unwrap_or_default();
        self.get(index)
            .iter()
            .enumerate()
            .map(|(place, &(word, tokens))| Term {
                word: word as usize,
                tokens,
                size: sizes.get(place).copied().unwrap_or(1.0),
            })
    }

    pub(super) fn weight(&self, index: usize) -> f64 {
        self.weights[index]
    }

    pub(super) fn entries(&self) -> usize {
        self.documents.entries().len()
    }

    /// A copy of the documents for whose index `keep` returns true.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self {
            vocabulary_size: self.vocabulary_size,
            documents: CompressedRows::default(),
            sizes: Vec::new(),
            weights: Vec::new(),
        };
        for index in (0..self.len()).filter(|&index| keep(index)) {
            if self.terms(index).any(|term| term.size != 1.0) {
                kept.sizes.resize(kept.entries(), 1.0);
                kept.sizes.extend(self.terms(index).map(|term| term.size));
            }
            kept.documents.push(self.get(index).iter().copied());
            kept.weights.push(self.weights[index]);
        }
        kept
    }

    pub(super) fn check_vocabulary(&self, expected: usize) -> Result<()> {
        if expected == self.vocabulary_size {
            Ok(())
        } else {
            Err(Error::VocabularyMismatch {
                expected,
                found: self.vocabulary_size,
            })
        }
    }
}
