//! Binary trees with labelled leaves.

use crate::{Error, Result};

/// A node of a [`Tree`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TreeNode {
    /// A leaf, with its symbol.
    Leaf(u32),
    /// An inner node, with the places of its left and right child in [`Tree::nodes`].
    Inner(usize, usize),
}

/// A binary tree with a symbol on each leaf. It is stored flat, so its depth is not limited.
///
/// ```
/// use polyad_automata::{Tree, TreeNode};
///
/// let tree = Tree::leaf(0).join(&Tree::leaf(1)).join(&Tree::leaf(2));
/// assert_eq!(
///     tree,
///     Tree::from_postfix([Some(0), Some(1), None, Some(2), None])?
/// );
/// assert_eq!(tree.nodes()[4], TreeNode::Inner(2, 3));
/// assert_eq!(Vec::from_iter(tree.leaves()), [0, 1, 2]);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Tree {
    nodes: Vec<TreeNode>,
}

impl Tree {
    /// The tree of one node.
    pub fn leaf(symbol: u32) -> Self {
        Self {
            nodes: vec![TreeNode::Leaf(symbol)],
        }
    }

    /// The tree whose left child is `self`. Takes time in the size of `right` only.
    #[must_use]
    pub fn join(mut self, right: &Self) -> Self {
        let shift = self.nodes.len();
        self.nodes
            .extend(right.nodes.iter().map(|&node| match node {
                TreeNode::Inner(left, right) => TreeNode::Inner(left + shift, right + shift),
                leaf => leaf,
            }));
        self.nodes
            .push(TreeNode::Inner(shift - 1, self.nodes.len() - 1));
        self
    }

    /// Builds a tree in post-order: a symbol adds a leaf, and `None` joins the last two subtrees.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless the steps leave exactly one tree.
    pub fn from_postfix(steps: impl IntoIterator<Item = Option<u32>>) -> Result<Self> {
        let invalid = |reason| Error::InvalidModel {
            what: "a binary tree",
            reason,
        };
        let mut nodes = Vec::new();
        let mut open = Vec::new();
        for step in steps {
            nodes.push(match step {
                Some(symbol) => TreeNode::Leaf(symbol),
                None => {
                    let (right, left) = open
                        .pop()
                        .zip(open.pop())
                        .ok_or_else(|| invalid("an inner node has fewer than two children"))?;
                    TreeNode::Inner(left, right)
                }
            });
            open.push(nodes.len() - 1);
        }
        if open.len() == 1 {
            Ok(Self { nodes })
        } else {
            Err(invalid("there must be exactly one root"))
        }
    }

    /// The nodes in post-order: children come before their parent, and the root is last.
    pub fn nodes(&self) -> &[TreeNode] {
        &self.nodes
    }

    /// The symbols of the leaves, from left to right.
    pub fn leaves(&self) -> impl Iterator<Item = u32> {
        self.nodes.iter().filter_map(|node| match *node {
            TreeNode::Leaf(symbol) => Some(symbol),
            TreeNode::Inner(..) => None,
        })
    }
}
