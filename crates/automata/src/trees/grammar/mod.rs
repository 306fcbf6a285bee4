//! Grammars that are read off a treebank, with or without latent states.

mod corpus;
mod fit;
mod latent;
mod parse;
mod score;

use polyad_tensor_core::{Random, record};

use self::corpus::{Derivation, Kind, Label};
pub use self::fit::{GrammarFit, GrammarParams};
use self::latent::Latent;
pub use self::score::BracketScore;
use super::wta::draw_many;
use super::{SyntaxTree, TaggedWord, Tree, Wta};
use crate::{Error, Result};

/// A probabilistic grammar over tags, whose labels may be refined by latent states, and its parser.
///
/// Unary chains are merged into one label (`S+VP`), and the leftmost children of a wide phrase `X`
/// are joined under `@X`. Parses come back without either.
///
/// ```
/// use polyad_automata::{Grammar, SyntaxNode, SyntaxTree, TaggedWord};
///
/// let word = |tag: &str| {
///     SyntaxNode::Word(TaggedWord {
///         tag: tag.into(),
///         word: "_".into(),
///     })
/// };
/// let tree = SyntaxTree::new(vec![
///     word("DT"),
///     word("JJ"),
///     word("NN"),
///     SyntaxNode::Phrase("NP".into(), 3),
/// ])?;
/// let grammar = Grammar::params().fit(&[tree.clone()])?.model;
/// assert_eq!(
///     grammar.parse(&Vec::from_iter(tree.words().cloned()))?,
///     Some(tree)
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Grammar {
    tags: Vec<String>,
    labels: Vec<Label>,
    pcfg: Wta,
    latent: Option<Latent>,
}

record!(
    Grammar { tags: Vec<String>, labels: Vec<Label>, pcfg: Wta, latent: Option<Latent> }
    => Grammar::checked
);

impl Grammar {
    fn checked(
        tags: Vec<String>,
        labels: Vec<Label>,
        pcfg: Wta,
        latent: Option<Latent>,
    ) -> Result<Self> {
        let weights = pcfg
            .root()
            .iter()
            .chain(pcfg.leaves().as_slice())
            .copied()
            .chain(pcfg.rules().map(|rule| rule.weight));
        let valid = { weights }.all(|weight| weight >= 0.0)
            && tags.len() == pcfg.alphabet_size()
            && labels.len() == pcfg.states()
            && labels
                .iter()
                .all(|label| label.tag().is_none_or(|tag| tag < tags.len()))
            && latent.as_ref().is_none_or(|latent| latent.fits(&pcfg));
        if valid {
            return Ok(Self {
                tags,
                labels,
                pcfg,
                latent,
            });
        }
        Err(Error::InvalidModel {
            what: "a grammar",
            reason: "its tags, labels and weights do not match",
        })
    }

    /// The tags, in the order of their symbols.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The labels, in the order of the states of the [PCFG](Self::pcfg).
    pub fn labels(&self) -> Vec<String> {
        let name = |label: &Label| {
            let parts = label
                .phrases
                .iter()
                .rev()
                .chain(label.tag().map(|tag| &self.tags[tag]));
            let name = Vec::from_iter(parts.map(String::as_str)).join("+");
            if label.kind == Kind::Part {
                format!("@{name}")
            } else {
                name
            }
        };
        self.labels.iter().map(name).collect()
    }

    /// The relative frequencies of the rules, as a sparse automaton with a state for each label.
    pub fn pcfg(&self) -> &Wta {
        &self.pcfg
    }

    /// The number of latent states of each label, which is 1 in a plain PCFG.
    pub fn states(&self) -> Vec<usize> {
        self.latent
            .as_ref()
            .map_or_else(|| vec![1; self.labels.len()], |latent| latent.sizes.clone())
    }

    /// The latent weights, if there are any: the root vector and the leaf vector, which run through
    /// the states of each label in turn, and a row-major block for each [rule](Wta::rules) of the
    /// PCFG.
    pub fn latent_weights(&self) -> Option<[&[f64]; 3]> {
        self.latent
            .as_ref()
            .map(|latent| [&latent.root[..], &latent.leaves, &latent.blocks])
    }

    /// The same grammar without its latent states.
    #[must_use]
    pub fn without_states(&self) -> Self {
        Self {
            latent: None,
            ..self.clone()
        }
    }

    /// The binary tree of tags that the PCFG sees in `tree`, unless it has an unknown tag.
    pub fn binarize(&self, tree: &SyntaxTree) -> Option<Tree> {
        let mut symbols = self.symbols(tree.words())?.into_iter();
        Tree::from_postfix(
            corpus::binarize(tree, |_| 0)
                .iter()
                .map(|label| label.tag().and_then(|_| symbols.next())),
        )
        .ok()
    }

    fn symbols<'a>(&self, words: impl IntoIterator<Item = &'a TaggedWord>) -> Option<Vec<u32>> {
        words
            .into_iter()
            .map(|word| Some(self.tags.iter().position(|tag| *tag == word.tag)? as u32))
            .collect()
    }

    /// Draws `count` trees of at most `max_leaves` words from the PCFG. Each word is its tag.
    ///
    /// # Errors
    /// Hardly any probability on trees of that size.
    pub fn sample(&self, count: usize, max_leaves: usize, seed: u64) -> Result<Vec<SyntaxTree>> {
        let mut rules = vec![(Vec::new(), Vec::new()); self.labels.len()];
        for rule in self.pcfg.rules() {
            rules[rule.parent].0.push([rule.left, rule.right]);
            rules[rule.parent].1.push(rule.weight);
        }
        let mut random = Random::new(seed);
        draw_many(count, || {
            let mut open = vec![random.choose(self.pcfg.root())];
            let mut derivation = Derivation::default();
            let mut leaves = 1;
            while let Some(place) = open.pop() {
                let label = &self.labels[place];
                let (children, weights) = &rules[place];
                let word = label.tag().map(|tag| TaggedWord {
                    tag: self.tags[tag].clone(),
                    word: self.tags[tag].clone(),
                });
                if word.is_none() {
                    let Some(children) = children.get(random.choose(weights)) else {
                        return Ok(None);
                    };
                    open.extend(children);
                    leaves += 1;
                }
                if leaves > max_leaves {
                    return Ok(None);
                }
                derivation.push(Some(label), word);
            }
            derivation.finish().map(Some)
        })
    }
}
