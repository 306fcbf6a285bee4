//! Sequences of tokens with a count each, stored by their prefixes.

use polyad_tensor_core::{Result, memory};
use rustc_hash::FxHashMap;

/// The node of the empty sequence.
pub(super) const ROOT: u32 = 0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Node {
    /// Always an earlier node; the root is its own.
    pub parent: u32,
    pub token: u32,
    pub count: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Trie {
    pub nodes: Vec<Node>,
    children: FxHashMap<(u32, u32), u32>,
}

impl Trie {
    pub(super) fn new() -> Self {
        Self {
            nodes: vec![Node {
                parent: ROOT,
                token: 0,
                count: 0,
            }],
            children: FxHashMap::default(),
        }
    }

    /// Makes room for `more` nodes.
    pub(super) fn grow(&mut self, more: usize) -> Result<()> {
        memory::grow(&mut self.nodes, more)?;
        memory::grow_map(&mut self.children, more)
    }

    /// The node that extends `parent` by `token`, which is made if there is none.
    pub(super) fn child(&mut self, parent: u32, token: u32) -> u32 {
        *self.children.entry((parent, token)).or_insert_with(|| {
            self.nodes.push(Node {
                parent,
                token,
                count: 0,
            });
            self.nodes.len() as u32 - 1
        })
    }

    /// The node of the longest known prefix of `tokens`.
    pub(super) fn longest(&self, tokens: impl IntoIterator<Item = u32>) -> u32 {
        let mut node = ROOT;
        for token in tokens {
            let Some(&child) = self.children.get(&(node, token)) else {
                break;
            };
            node = child;
        }
        node
    }

    /// The tokens of `node`, from the last to the first.
    pub(super) fn backwards(&self, node: usize) -> impl Iterator<Item = u32> {
        let path =
            std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent as usize));
        path.take_while(|&node| node != ROOT as usize)
            .map(|node| self.nodes[node].token)
    }

    /// Adds the counts of `nodes`, which are those of another trie.
    pub(super) fn merge(&mut self, nodes: &[Node]) {
        let mut places = Vec::with_capacity(nodes.len());
        for node in nodes {
            let place = if places.is_empty() {
                ROOT
            } else {
                self.child(places[node.parent as usize], node.token)
            };
            let count = &mut self.nodes[place as usize].count;
            *count = count.saturating_add(node.count);
            places.push(place);
        }
    }
}
