//! Bags of words: UCI and Matrix Market files, and text with one document a line.

mod prose;
mod triples;
mod vocabulary;

use std::path::Path;

use polyad_moments::Counts;

use crate::text::lines;
use crate::{ErrorKind, Result, text};

/// Documents, and the words that their counts stand for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Corpus {
    /// The documents, in the order of the file.
    pub counts: Counts,
    /// The vocabulary, if it was given or the file is text.
    pub words: Option<Vec<String>>,
    /// The tokens of a text that the vocabulary lacks.
    pub skipped: u64,
    /// The words of a text that were left out for being nearly everywhere, the commonest first.
    pub too_common: Vec<String>,
    /// The number of words that were left out for being in too few documents.
    pub too_rare: usize,
}

/// How documents are read.
///
/// ```
/// use polyad_io::documents::Reader;
///
/// let path = tempfile::tempdir()?.keep().join("news.txt");
/// std::fs::write(&path, "The cat, the hat.\nThe dog\n")?;
/// let corpus = Reader::default().max_share(0.5).read(&path)?;
/// assert_eq!(
///     (corpus.words.unwrap(), corpus.counts.get(1)),
///     (
///         ["cat", "dog", "hat"].map(String::from).to_vec(),
///         &[(1, 1)][..]
///     )
/// );
/// # std::fs::remove_dir_all(path.parent().unwrap())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reader {
    vocabulary: Option<Vec<String>>,
    min_documents: Option<usize>,
    max_share: Option<f64>,
}

impl Reader {
    /// The words. Text is read by them, and a file of counts must have as many. Default: those of
    /// the text, sorted.
    pub fn vocabulary(self, vocabulary: Vec<String>) -> Self {
        Self {
            vocabulary: Some(vocabulary),
            ..self
        }
    }

    /// Without a vocabulary, a word of a text must be in so many documents. Default: the
    /// decimal logarithm of their number, rounded, so 3 of a thousand.
    pub fn min_documents(self, min_documents: usize) -> Self {
        Self {
            min_documents: Some(min_documents),
            ..self
        }
    }

    /// It must also be in at most this share of those with any words. By default a word is left out
    /// if it is in more than half of them, or is frequent and spread as evenly as "of" is.
    pub fn max_share(self, max_share: f64) -> Self {
        Self {
            max_share: Some(max_share),
            ..self
        }
    }

    /// Reads a file, gzipped or not, whose content tells its format.
    ///
    /// # Errors
    /// A malformed line, which is named; a count that is negative; a vocabulary of
    /// another size; no words.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Corpus> {
        text::parse(path.as_ref(), |text| match triples::read(text)? {
            Some(counts) => match &self.vocabulary {
                Some(words) if words.len() != counts.vocabulary_size() => {
                    Err(polyad_moments::Error::VocabularyMismatch {
                        expected: words.len(),
                        found: counts.vocabulary_size(),
                    }
                    .into())
                }
                words => Ok(Corpus {
                    counts,
                    words: words.clone(),
                    skipped: 0,
                    too_common: Vec::new(),
                    too_rare: 0,
                }),
            },
            None => prose::read(text, self),
        })
    }
}

/// Reads a vocabulary of one word a line.
///
/// # Errors
/// A file that cannot be read, or has no words.
pub fn read_vocabulary(path: impl AsRef<Path>) -> Result<Vec<String>> {
    text::parse(path.as_ref(), |text| match text.trim_end() {
        "" => Err(ErrorKind::NoWords.into()),
        text => Ok(lines(text).map(|word| word.trim().to_owned()).collect()),
    })
}
