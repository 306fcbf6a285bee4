//! The contexts that index the rows and columns of the Hankel matrix.
//!
//! A string is read as `^ x $`, and a cut lies before each symbol and before `$`. Its left contexts
//! are the tokens just before it, and its right contexts those just after.

use std::cmp::Reverse;

use super::trie::{ROOT, Trie};
use crate::Statistic;

/// The tokens `^` and `$`, which no alphabet reaches.
pub(super) const START: u32 = u32::MAX - 1;
pub(super) const END: u32 = u32::MAX;

/// Both tries are read outwards from the cut. A context's count is its number of cuts, or 0 if it
/// is there only to lead to others or to give `α`, `ω` and `τ`.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Basis {
    pub left: Trie,
    pub right: Trie,
}

impl Basis {
    /// The `size` most frequent contexts of each side that `statistic` allows.
    pub(super) fn choose(ngrams: &Trie, statistic: Statistic, size: usize) -> Self {
        // The first token of each n-gram; its last is in its node.
        let mut firsts = vec![0; ngrams.nodes.len()];
        for (i, node) in ngrams.nodes.iter().enumerate().skip(1) {
            firsts[i] = if node.parent == ROOT {
                node.token
            } else {
                firsts[node.parent as usize]
            };
        }
        let starts = |i: usize| firsts[i] == START;
        let ends = |i: usize| ngrams.nodes[i].token == END;
        let is_row = |i| {
            !ends(i)
                && (statistic == Statistic::Marked
                    || starts(i) == (statistic != Statistic::Substring))
        };
        let is_column = |i| {
            !starts(i)
                && (statistic == Statistic::Marked || ends(i) == (statistic == Statistic::String))
        };
        Self {
            left: side(ngrams, size, is_row, START),
            right: side(ngrams, size, is_column, END),
        }
    }
}

fn side(ngrams: &Trie, size: usize, is_allowed: impl Fn(usize) -> bool, marker: u32) -> Trie {
    let count = |node: usize| ngrams.nodes[node].count;
    let mut nodes: Vec<usize> = (0..ngrams.nodes.len())
        .filter(|&node| is_allowed(node))
        .collect();
    if nodes.len() > size {
        let least = count(
            *nodes
                .select_nth_unstable_by_key(size - 1, |&node| Reverse(count(node)))
                .1,
        );
        nodes.retain(|&node| count(node) >= least);
    }
    // Ties go to the shorter and then by the tokens, whatever order the strings were counted in.
    let entry = |node| {
        let mut tokens: Vec<u32> = ngrams.backwards(node).collect();
        if marker == END {
            tokens.reverse();
        }
        (Reverse(count(node)), tokens.len(), tokens)
    };
    let mut contexts: Vec<_> = nodes.into_iter().map(entry).collect();
    contexts.sort_unstable();
    let mut trie = Trie::new();
    trie.child(ROOT, marker);
    for (Reverse(count), _, tokens) in contexts.into_iter().take(size) {
        let node = tokens
            .into_iter()
            .fold(ROOT, |node, token| trie.child(node, token));
        trie.nodes[node as usize].count = count;
    }
    trie
}
