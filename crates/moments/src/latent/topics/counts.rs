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
    entries: Vec<(u32, u32)>,
    /// Where each document starts, and where the last ends.
    bounds: Vec<usize>,
    weights: Vec<f64>,
}

impl Counts {
    /// No documents yet.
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
            entries: Vec::new(),
            bounds: vec![0],
            weights: Vec::new(),
        })
    }

    /// The documents that are the rows of a dense matrix.
    ///
    /// # Errors
    /// An entry that is negative, or not a whole number.
    pub fn from_dense(x: polyad_tensor_core::MatrixRef<'_>) -> Result<Self> {
        let mut counts = Self::new(x.cols())?;
        for document in 0..x.rows() {
            let entry = |word: usize| {
                Ok((
                    word as u32,
                    Self::count(x[[document, word]], document, word)?,
                ))
            };
            counts.push((0..x.cols()).map(entry).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(counts)
    }

    /// `value` as the count of a `word` in a `document`, which only name it in the error.
    ///
    /// # Errors
    /// A value that is negative, not whole, or above 2³² − 1.
    #[doc(hidden)]
    pub fn count(value: f64, document: usize, word: usize) -> Result<u32> {
        if f64::from(value as u32) == value {
            Ok(value as u32)
        } else {
            Err(Error::NotACount {
                value,
                document,
                word,
            })
        }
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
    /// Also a weight that is negative or not finite.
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
            .filter(|entry| entry.0 as usize >= self.vocabulary_size)
        {
            return Err(Error::UnknownWord {
                word,
                vocabulary_size: self.vocabulary_size,
            });
        }
        let merged = entries.chunk_by(|a, b| a.0 == b.0).map(|run| {
            (
                run[0].0,
                run.iter()
                    .fold(0u32, |sum, entry| sum.saturating_add(entry.1)),
            )
        });
        self.entries.extend(merged.filter(|entry| entry.1 > 0));
        self.bounds.push(self.entries.len());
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

    /// The `(word, count)` pairs of document number `index`, by word. Panics if there is none.
    pub fn get(&self, index: usize) -> &[(u32, u32)] {
        &self.entries[self.bounds[index]..self.bounds[index + 1]]
    }

    /// The number of tokens in that document.
    pub fn length(&self, index: usize) -> u64 {
        self.get(index).iter().map(|entry| u64::from(entry.1)).sum()
    }

    pub(super) fn weight(&self, index: usize) -> f64 {
        self.weights[index]
    }

    pub(super) fn entries(&self) -> usize {
        self.entries.len()
    }

    /// A copy of the documents whose number is to be kept.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut kept = Self {
            vocabulary_size: self.vocabulary_size,
            entries: Vec::new(),
            bounds: vec![0],
            weights: Vec::new(),
        };
        for index in (0..self.len()).filter(|&index| keep(index)) {
            kept.entries.extend(self.get(index));
            kept.bounds.push(kept.entries.len());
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
