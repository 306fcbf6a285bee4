//! Bags of words: counts in any array file or in LDA-C, and text with one document a line.

mod counts;
mod prose;
mod table;
mod vocabulary;

use std::io::Cursor;
use std::path::Path;

use polyad_moments::Counts;

use crate::array::{Format, split_member};
use crate::coordinates::Values;
use crate::limits::read_text;
use crate::source::Source;
use crate::text::{self, lines};
use crate::{ArrayFile, ErrorKind, Mode, ReadOptions, Result};
use table::Table;

/// Documents, and the words that their counts stand for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Corpus {
    /// The documents, in the order of the file.
    pub counts: Counts,
    /// The vocabulary, if it was given, the file is text, or its columns have names.
    pub words: Option<Vec<String>>,
    /// The name and the labels of the documents, if a table of counts has them.
    pub documents: Mode,
    /// The tokens that the vocabulary lacks.
    pub skipped: u64,
    /// The words of a text that were left out for being nearly everywhere, the commonest first.
    pub too_common: Vec<String>,
    /// The number of words that were left out for being in too few documents.
    pub too_rare: usize,
    /// Whether the file is text, and not counts.
    pub is_text: bool,
    /// The number by which the file knows its first word: 1 in UCI, Matrix Market and MATLAB files,
    /// and 0 in LDA-C and NumPy's.
    pub first_word: usize,
    /// What was skipped or assumed in a file of counts, in words for the user.
    pub notes: Vec<String>,
}

impl Corpus {
    fn new(counts: Counts, words: Option<Vec<String>>) -> Self {
        Self {
            counts,
            words,
            documents: Mode::default(),
            skipped: 0,
            too_common: Vec::new(),
            too_rare: 0,
            is_text: false,
            first_word: 0,
            notes: Vec::new(),
        }
    }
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
    vocabulary_size: Option<usize>,
    options: ReadOptions,
    min_documents: Option<usize>,
    max_share: Option<f64>,
}

impl Reader {
    /// The words. Text and named columns are read by them, and other counts must have as many.
    /// Default: those of the text, sorted, or the names of the columns.
    pub fn vocabulary(self, vocabulary: Vec<String>) -> Self {
        Self {
            vocabulary: Some(vocabulary),
            ..self
        }
    }

    /// The number of words, where they have no names. LDA-C does not declare it, so a later file
    /// needs that of the first.
    pub fn vocabulary_size(self, size: usize) -> Self {
        Self {
            vocabulary_size: Some(size),
            ..self
        }
    }

    /// How a table of counts is read.
    pub fn options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    fn size(&self) -> Option<usize> {
        self.vocabulary
            .as_ref()
            .map(Vec::len)
            .or(self.vocabulary_size)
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

    /// Reads text, LDA-C, or whatever [`ArrayFile`] opens, with a row for each document. The content
    /// tells which.
    ///
    /// # Errors
    /// A malformed line, which is named; a count that is negative; a vocabulary of
    /// another size; no words.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Corpus> {
        let path = path.as_ref();
        self.read_any(path).map_err(|error| error.in_file(path))
    }

    fn read_any(&self, path: &Path) -> Result<Corpus> {
        let mut options = self.options.clone().absent_as_gaps(false);
        options.documents = true;
        let options = &options;
        let (file, member) = split_member(path);
        let mut source = Source::open(file)?.decompress()?;
        if source.peek(1)?.is_empty() {
            return Err(ErrorKind::NoWords.into());
        }
        let array = match (Format::detect(&mut source, file)?, member) {
            (format @ Format::Listing(listing), None) => {
                let loaded =
                    listing.read(&text::decode(read_text(source)?)?, Values::Counts, false)?;
                ArrayFile::from_loaded(loaded, format, file, options)?
            }
            (Format::Csv, None) => {
                let text = text::decode(read_text(source)?)?;
                if counts::is_lda_c(&text) {
                    return counts::read_lda_c(&text, self);
                }
                let Some(table) = table::detect(&text) else {
                    return prose::read(&text, self);
                };
                let open = |options: &ReadOptions| {
                    let source = Source::stream(Cursor::new(text.clone()), text.len() as u64);
                    ArrayFile::from_source(source, Format::Csv, file, None, options)
                };
                match table {
                    Table::Long => open(&options.clone().long(true))?,
                    // Some words of a vocabulary are numbers, which would put a header in doubt.
                    Table::Wide { has_header } => {
                        open(options).or_else(|error| match error.kind() {
                            ErrorKind::Ambiguous { .. } if has_header => {
                                open(&options.clone().header(true))
                            }
                            _ => Err(error),
                        })?
                    }
                }
            }
            (format, _) => ArrayFile::from_source(source, format, file, member, options)?,
        };
        let documents = array.modes().first().cloned().unwrap_or_default();
        let corpus = counts::read_array(array, self)?;
        Ok(Corpus {
            documents,
            ..corpus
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
