//! Binary trees of tokens, labelled trees, and sentences to parse.

use anyhow::{Result, bail};
use polyad_automata::{SyntaxTree, TaggedWord, Tree};
use polyad_io::sequences::Alphabet;
use polyad_io::treebank::{read_sentences, read_treebank, read_trees, read_trees_with};

use super::dataset::Dataset;
use super::input::{Input, Source};

impl Input<'_> {
    /// The input as binary trees over the `known` alphabet, or else over their own. Trees in memory
    /// are already spelt so.
    pub(crate) fn trees(&self, known: Option<Alphabet>) -> Result<(Vec<Tree>, Alphabet)> {
        match (&self.source, known) {
            (Source::File(path, _), Some(known)) => Ok((read_trees_with(path, &known)?, known)),
            (Source::File(path, _), None) => Ok(read_trees(path)?),
            (Source::Memory(Dataset::Trees(trees, own)), _) => Ok((trees.clone(), own.clone())),
            (Source::Memory(_), _) => bail!(self.is_not("binary trees")),
        }
    }

    /// The input as labelled trees.
    pub(crate) fn treebank(&self) -> Result<Vec<SyntaxTree>> {
        match &self.source {
            Source::File(path, _) => Ok(read_treebank(path)?),
            Source::Memory(Dataset::Treebank(trees)) => Ok(trees.clone()),
            Source::Memory(_) => bail!(self.is_not("a treebank")),
        }
    }

    /// The input as sentences of tagged words.
    pub(crate) fn sentences(&self) -> Result<Vec<Vec<TaggedWord>>> {
        match &self.source {
            Source::File(path, _) => Ok(read_sentences(path)?),
            Source::Memory(Dataset::Sentences { words, .. }) => Ok(words.clone()),
            Source::Memory(_) => bail!(self.is_not("sentences")),
        }
    }
}
