//! An input as bags of words. The words are the labels of mode 1.

use std::path::Path;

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
        })
    }

    pub(crate) fn words(&self) -> Option<Vec<String>> {
        self.modes[1].labels.as_ref().map(Labels::to_strings)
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
            Source::File(path, _) => self.read_documents(path, &reader, words),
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

    fn read_documents(
        &self,
        path: &Path,
        reader: &Reader,
        words: Option<Vec<String>>,
    ) -> Result<Bags> {
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if [".npy", ".npz", ".mat"]
            .iter()
            .any(|ending| name.contains(ending))
        {
            let x = self.array()?.read::<f64>()?;
            let counts = Counts::from_dense(x.rows()?).context(self.name())?;
            return Bags::new(counts, Vec::new(), words);
        }
        self.bags_of(reader.read(path)?, words.is_some())
    }

    fn bags_of(&self, corpus: Corpus, has_vocabulary: bool) -> Result<Bags> {
        if has_vocabulary && corpus.skipped > 0 {
            let skipped = corpus.skipped;
            self.note(&format!(
                "{skipped} tokens are not in the vocabulary, and are skipped"
            ));
        }
        let left_out = (corpus.words.is_some() && !has_vocabulary).then_some(LeftOut {
            common: corpus.too_common,
            rare: corpus.too_rare,
        });
        let bags = Bags::new(corpus.counts, Vec::new(), corpus.words)?;
        Ok(Bags { left_out, ..bags })
    }
}
