//! Binary trees without inner labels: `((a b) c)`.

use std::collections::BTreeSet;
use std::path::Path;

use polyad_automata::{Tree, TreeNode};

use super::tokens::{Token, tokenize};
use crate::Result;
use crate::sequences::{Alphabet, Format};
use crate::text::parse;

/// Reads binary trees to learn from, and their alphabet. A tree is a token, or two trees in
/// brackets.
///
/// # Errors
/// [`ErrorKind::BadTree`](crate::ErrorKind::BadTree) for unbalanced brackets or a node without
/// exactly two children; no trees.
pub fn read_trees(path: impl AsRef<Path>) -> Result<(Vec<Tree>, Alphabet)> {
    parse(path.as_ref(), |text| {
        let tokens = tokenize(text, is_comment)?;
        let seen = BTreeSet::from_iter(
            tokens
                .iter()
                .filter(|token| !token.is_bracket())
                .map(|token| token.text),
        );
        let alphabet = Alphabet::named(Format::Words, seen);
        Ok((build(&tokens, &alphabet)?, alphabet))
    })
}

/// Reads more binary trees. A token that `alphabet` lacks becomes its last symbol.
///
/// # Errors
/// As [`read_trees`].
pub fn read_trees_with(path: impl AsRef<Path>, alphabet: &Alphabet) -> Result<Vec<Tree>> {
    parse(path.as_ref(), |text| {
        build(&tokenize(text, is_comment)?, alphabet)
    })
}

/// `#` alone is a tree of one leaf.
fn is_comment(line: &str) -> bool {
    line.trim().starts_with("# ")
}

fn build(tokens: &[Token<'_>], alphabet: &Alphabet) -> Result<Vec<Tree>> {
    let symbols = alphabet.symbols();
    let last = alphabet.size().saturating_sub(1) as u32;
    let symbol = |text: &str| {
        symbols
            .get(text)
            .copied()
            .or_else(|| text.parse().ok().filter(|_| !alphabet.has_names()))
            .unwrap_or(last)
    };
    let mut trees = Vec::new();
    let mut steps = Vec::new();
    let mut open = Vec::new();
    for (place, &token) in tokens.iter().enumerate() {
        match token.text {
            "(" => {
                open.push((token, 0));
                continue;
            }
            ")" if let Some((bracket, children)) = open.pop() => {
                if children != 2 {
                    return Err(bracket.error(format!(
                        "a node has exactly 2 children, but this one has {children}; only leaves \
                         have labels, and a treebank is for a grammar"
                    )));
                }
                steps.push(None);
            }
            text => {
                let neighbours = [place.wrapping_sub(1), place + 1].map(|place| tokens.get(place));
                if open.is_empty()
                    && neighbours
                        .into_iter()
                        .flatten()
                        .any(|other| other.line == token.line)
                {
                    return Err(token.error(format!(
                        "{} is outside all brackets; a tree of one leaf needs a line of its own",
                        token.quoted()
                    )));
                }
                steps.push(Some(symbol(text)));
            }
        }
        match open.last_mut() {
            Some((_, children)) => *children += 1,
            None => trees.push(Tree::from_postfix(steps.drain(..))?),
        }
    }
    Ok(trees)
}

/// `tree` on one line, as [`read_trees`] reads it.
pub fn format_tree(tree: &Tree, alphabet: &Alphabet) -> String {
    // What is left to write: some text, and perhaps a node after it.
    let mut text = String::new();
    let mut open = vec![("", tree.nodes().last())];
    while let Some((before, node)) = open.pop() {
        text += before;
        match node {
            Some(&TreeNode::Leaf(symbol)) => text += &alphabet.token(symbol as usize),
            Some(&TreeNode::Inner(left, right)) => open.extend([
                (")", None),
                (" ", tree.nodes().get(right)),
                ("(", tree.nodes().get(left)),
            ]),
            None => {}
        }
    }
    text
}
