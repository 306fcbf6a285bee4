//! An input as bags of words. The words are the labels of mode 1.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::documents::{Corpus, Reader, read_vocabulary};
use polyad_io::{Labels, Mode};
use polyad_moments::Counts;

use super::dataset::Dataset;
use super::documents::Documents;
use super::input::{Input, Source};

/// Counted documents.
pub(crate) struct Bags {
    pub counts: Counts,
    /// The modes of the documents and of the words.
    pub modes: Vec<Mode>,
    /// What a text that chose its own words left out.
    pub left_out: Option<LeftOut>,
    /// The number by which its file knows the first word.
    pub first_word: usize,
}

pub(crate) struct LeftOut {
    pub common: Vec<String>,
    pub rare: usize,
}

impl Bags {
    fn new(counts: Counts, mut modes: Vec<Mode>, words: Option<Vec<String>>) -> Result<Self> {
        modes.resize(2, Mode::default());
        if let Some(words) = words {
            let expected = words.len();
            let found = counts.vocabulary_size();
            ensure!(
                expected == found,
                polyad_moments::Error::VocabularyMismatch { expected, found }
            );
            modes[1].labels = Some(Labels::Text(words));
        }
        Ok(Self {
            counts,
            modes,
            left_out: None,
            first_word: 0,
        })
    }

    /// Each word, or else its number in the file.
    pub(crate) fn words(&self) -> Vec<String> {
        let numbers = (self.first_word..).take(self.counts.vocabulary_size());
        let named = self.modes[1].labels.as_ref().map(Labels::to_strings);
        named.unwrap_or_else(|| numbers.map(|number| number.to_string()).collect())
    }
}

impl Input<'_> {
    /// The input as a vocabulary.
    pub(crate) fn words(&self) -> Result<Vec<String>> {
        match &self.source {
            Source::File(path, _) => Ok(read_vocabulary(path)?),
            Source::Memory(Dataset::Documents(Documents::Texts(words))) => Ok(words.clone()),
            Source::Memory(_) => bail!(self.is_not("a list of words")),
        }
    }

    /// The input as documents, counted by these `words` if there are any.
    pub(crate) fn documents(&self, mut reader: Reader, words: Option<Vec<String>>) -> Result<Bags> {
        if let Some(words) = &words {
            reader = reader.vocabulary(words.clone());
        }
        match &self.source {
            Source::File(path, reading) => {
                let corpus = reader.options(reading.options.clone()).read(path)?;
                self.bags_of(corpus, words.is_some())
            }
            Source::Memory(Dataset::Documents(Documents::Texts(texts))) => {
                self.bags_of(reader.read_texts(texts)?, words.is_some())
            }
            Source::Memory(Dataset::Documents(Documents::Counted(rows))) => {
                let counts = rows.by(words.as_deref()).context(self.name())?;
                Bags::new(counts, rows.modes.clone(), words)
            }
            Source::Memory(_) => bail!(self.is_not("documents")),
        }
    }

    fn bags_of(&self, corpus: Corpus, has_vocabulary: bool) -> Result<Bags> {
        corpus.notes.iter().for_each(|note| self.note(note));
        if has_vocabulary && corpus.skipped > 0 {
            let skipped = corpus.skipped;
            self.note(&format!(
                "{skipped} tokens are not in the vocabulary, and are skipped"
            ));
        }
        let left_out = (corpus.is_text && !has_vocabulary).then_some(LeftOut {
            common: corpus.too_common,
            rare: corpus.too_rare,
        });
        let bags = Bags::new(corpus.counts, vec![corpus.documents], corpus.words)?;
        Ok(Bags {
            left_out,
            first_word: corpus.first_word,
            ..bags
        })
    }
}
