//! The trees of a treebank.

use std::fmt;
use std::ops::Range;

use crate::{Error, Result};

/// A word and its part of speech.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaggedWord {
    /// The part of speech, which is all that a grammar sees.
    pub tag: String,
    /// The word.
    pub word: String,
}

/// A node of a [`SyntaxTree`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SyntaxNode {
    /// A leaf.
    Word(TaggedWord),
    /// A phrase: its label, and how many of the subtrees before it are its children.
    Phrase(String, usize),
}

/// A labelled tree over a sentence, with any number of children to a node. It is stored flat, and
/// displays as brackets on one line.
///
/// ```
/// use polyad_automata::{SyntaxNode, SyntaxTree, TaggedWord};
///
/// let word = |tag: &str, word: &str| {
///     SyntaxNode::Word(TaggedWord {
///         tag: tag.into(),
///         word: word.into(),
///     })
/// };
/// let tree = SyntaxTree::new(vec![
///     word("DT", "a"),
///     word("NN", "cat"),
///     SyntaxNode::Phrase("NP".into(), 2),
/// ])?;
/// assert_eq!(tree.to_string(), "(NP (DT a) (NN cat))");
/// assert_eq!(tree.brackets(), [("NP", 0..2)]);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SyntaxTree {
    nodes: Vec<SyntaxNode>,
}

impl SyntaxTree {
    /// Takes the nodes in post-order.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless they form exactly one tree, in which every phrase has a
    /// child.
    pub fn new(nodes: Vec<SyntaxNode>) -> Result<Self> {
        let roots = nodes.iter().try_fold(0, |open: usize, node| match *node {
            SyntaxNode::Word(_) => Some(open + 1),
            SyntaxNode::Phrase(_, children) => {
                (1..=open).contains(&children).then(|| open + 1 - children)
            }
        });
        if roots == Some(1) {
            return Ok(Self { nodes });
        }
        Err(Error::InvalidModel {
            what: "a syntax tree",
            reason: "each phrase must follow its children, and there must be exactly one root",
        })
    }

    /// The nodes in post-order.
    pub fn nodes(&self) -> &[SyntaxNode] {
        &self.nodes
    }

    /// The sentence.
    pub fn words(&self) -> impl Iterator<Item = &TaggedWord> {
        self.nodes.iter().filter_map(|node| match node {
            SyntaxNode::Word(word) => Some(word),
            SyntaxNode::Phrase(..) => None,
        })
    }

    /// The label and the span of each phrase, in post-order.
    pub fn brackets(&self) -> Vec<(&str, Range<usize>)> {
        let mut starts = Vec::new();
        let mut end = 0;
        let mut brackets = Vec::new();
        for node in &self.nodes {
            if let SyntaxNode::Phrase(label, children) = node {
                starts.truncate(starts.len() + 1 - children);
                brackets.push((label.as_str(), starts[starts.len() - 1]..end));
            } else {
                starts.push(end);
                end += 1;
            }
        }
        brackets
    }
}

impl fmt::Display for SyntaxTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut around = vec![(Vec::new(), 0); self.words().count()];
        for (label, span) in self.brackets() {
            around[span.start].0.push(label);
            around[span.end - 1].1 += 1;
        }
        let escaped = |text: &str| text.replace('(', "-LRB-").replace(')', "-RRB-");
        for (i, (word, (opened, closed))) in self.words().zip(around).enumerate() {
            f.write_str(if i == 0 { "" } else { " " })?;
            opened
                .iter()
                .rev()
                .try_for_each(|label| write!(f, "({} ", escaped(label)))?;
            write!(
                f,
                "({} {}){}",
                escaped(&word.tag),
                escaped(&word.word),
                ")".repeat(closed)
            )?;
        }
        Ok(())
    }
}
