//! Labelled-bracket scores.

use polyad_tensor_core::Observer;
use rustc_hash::FxHashMap;

use super::Grammar;
use super::latent::Latent;
use crate::trees::SyntaxTree;
use crate::{Error, Result};

/// Counts of labelled brackets over a corpus. Tags are not brackets, and punctuation is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BracketScore {
    /// The number of sentences.
    pub sentences: usize,
    /// The number of sentences without a parse, which count as having no brackets.
    pub unparsed: usize,
    /// The number of brackets in the true trees.
    pub expected: usize,
    /// The number of brackets in the parses.
    pub found: usize,
    /// The number of brackets that are in both a parse and its true tree.
    pub matched: usize,
}

impl BracketScore {
    /// Counts one more sentence.
    pub fn update(&mut self, truth: &SyntaxTree, parse: Option<&SyntaxTree>) {
        let mut missing = FxHashMap::<_, usize>::default();
        for bracket in truth.brackets() {
            *missing.entry(bracket).or_default() += 1;
            self.expected += 1;
        }
        for bracket in parse.map(SyntaxTree::brackets).unwrap_or_default() {
            self.found += 1;
            if let Some(count @ 1..) = missing.get_mut(&bracket) {
                *count -= 1;
                self.matched += 1;
            }
        }
        self.sentences += 1;
        self.unparsed += usize::from(parse.is_none());
    }

    /// The percentage of the found brackets that are true, or 0 if none were found.
    pub fn precision(&self) -> f64 {
        percentage(self.matched, self.found)
    }

    /// The percentage of the true brackets that were found, or 0 if there are none.
    pub fn recall(&self) -> f64 {
        percentage(self.matched, self.expected)
    }

    /// The harmonic mean of precision and recall, in per cent.
    pub fn f1(&self) -> f64 {
        percentage(2 * self.matched, self.found + self.expected)
    }
}

fn percentage(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Grammar {
    /// Parses the sentences of `trees`, and compares the parses with those trees. Returns the score
    /// of this grammar, and then the score of its PCFG without latent states.
    ///
    /// # Errors
    /// No trees; as [`parse_all`](Self::parse_all).
    pub fn score(&self, trees: &[SyntaxTree], observer: &Observer) -> Result<[BracketScore; 2]> {
        let scores = self.score_under(
            &[self.latent.as_ref(), None],
            &Vec::from_iter(trees),
            observer,
        )?;
        Ok([scores[0], scores[1]])
    }

    pub(super) fn score_under(
        &self,
        refinements: &[Option<&Latent>],
        trees: &[&SyntaxTree],
        observer: &Observer,
    ) -> Result<Vec<BracketScore>> {
        if trees.is_empty() {
            return Err(Error::NoTrees);
        }
        let sentences = Vec::from_iter(
            trees
                .iter()
                .map(|tree| Vec::from_iter(tree.words().cloned())),
        );
        let mut scores = vec![BracketScore::default(); refinements.len()];
        for (truth, parses) in
            trees
                .iter()
                .zip(self.parse_under(refinements, &sentences, observer)?)
        {
            scores
                .iter_mut()
                .zip(parses)
                .for_each(|(score, parse)| score.update(truth, parse.as_ref()));
        }
        Ok(scores)
    }
}
