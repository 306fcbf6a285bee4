//! From the trees of a treebank to binary ones and back, and the rules that they use.

use std::collections::BTreeMap;

use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::trees::features::Numbering;
use crate::trees::{BinaryRule, SyntaxNode, SyntaxTree, TaggedWord, Wta};

/// The label of a node of a binary tree. Model files hold it as it is.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Label {
    /// A unary chain, from the bottom up.
    pub phrases: Vec<String>,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Kind {
    Leaf(usize),
    Whole,
    /// Some of the children of a phrase.
    Part,
}

impl Label {
    pub(super) fn tag(&self) -> Option<usize> {
        match self.kind {
            Kind::Leaf(tag) => Some(tag),
            _ => None,
        }
    }
}

/// The labels of the binary form of `tree`, in post-order.
pub(super) fn binarize<'a>(
    tree: &'a SyntaxTree,
    mut number: impl FnMut(&'a str) -> usize,
) -> Vec<Label> {
    // Each node with the unary chain above it, and the parts that end with it.
    let mut chains: Vec<(Label, Option<Label>)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for chain in tree
        .nodes()
        .chunk_by(|_, above| matches!(above, SyntaxNode::Phrase(_, 1)))
    {
        let phrases = Vec::from_iter(chain.iter().filter_map(|node| match node {
            SyntaxNode::Phrase(label, _) => Some(label.clone()),
            SyntaxNode::Word(_) => None,
        }));
        let kind = match &chain[0] {
            SyntaxNode::Word(word) => Kind::Leaf(number(&word.tag)),
            SyntaxNode::Phrase(_, count) => {
                for &child in &open.split_off(open.len() - count)[1..count - 1] {
                    chains[child].1 = Some(Label {
                        phrases: phrases[..1].to_vec(),
                        kind: Kind::Part,
                    });
                }
                Kind::Whole
            }
        };
        open.push(chains.len());
        chains.push((Label { phrases, kind }, None));
    }
    chains
        .into_iter()
        .flat_map(|(label, part)| [Some(label), part])
        .flatten()
        .collect()
}

/// A binary tree that is given from the root down, right child first.
#[derive(Default)]
pub(super) struct Derivation<'a>(Vec<(Option<&'a Label>, Option<TaggedWord>)>);

impl<'a> Derivation<'a> {
    /// Adds a leaf if there is a word, and otherwise an inner node. Without a label it makes no
    /// phrase.
    pub(super) fn push(&mut self, label: Option<&'a Label>, word: Option<TaggedWord>) {
        self.0.push((label, word));
    }

    /// Undoes [`binarize`].
    pub(super) fn finish(self) -> Result<SyntaxTree> {
        let mut nodes = Vec::new();
        let mut widths = Vec::new();
        for (label, word) in self.0.into_iter().rev() {
            let mut width = if word.is_some() {
                1
            } else {
                widths.drain(widths.len() - 2..).sum()
            };
            nodes.extend(word.map(SyntaxNode::Word));
            for phrase in label
                .iter()
                .filter(|label| label.kind != Kind::Part)
                .flat_map(|label| &label.phrases)
            {
                nodes.push(SyntaxNode::Phrase(
                    phrase.clone(),
                    std::mem::replace(&mut width, 1),
                ));
            }
            widths.push(width);
        }
        SyntaxTree::new(nodes)
    }
}

pub(super) struct Node {
    pub label: usize,
    pub children: Option<[usize; 2]>,
    /// With the side that this node is on.
    pub parent: Option<(usize, usize)>,
    /// Its first and last place in [`Corpus::text`].
    pub ends: [usize; 2],
}

/// Binary trees, as one list of nodes.
pub(super) struct Corpus {
    pub tags: Vec<String>,
    pub labels: Vec<Label>,
    pub nodes: Vec<Node>,
    /// The tags of all sentences, with `usize::MAX` around each.
    pub text: Vec<usize>,
    /// The nodes of each label.
    pub members: Vec<Vec<usize>>,
    /// The nodes that use each rule, by left child, right child and parent: the order of the PCFG.
    pub uses: BTreeMap<[usize; 3], Vec<usize>>,
    pub trees: usize,
}

impl Corpus {
    pub(super) fn new(trees: &[&SyntaxTree]) -> Self {
        let mut tags = Numbering::new();
        let mut labels = Numbering::new();
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        let mut nodes = Vec::<Node>::new();
        let mut text = vec![usize::MAX];
        for tree in trees {
            let mut open = Vec::new();
            for label in binarize(tree, |tag| tags.add(tag)) {
                let tag = label.tag();
                let place = nodes.len();
                let mut node = Node {
                    label: labels.add(label),
                    children: None,
                    parent: None,
                    ends: [text.len(); 2],
                };
                text.extend(tag);
                if tag.is_none()
                    && let Some((right, left)) = open.pop().zip(open.pop())
                {
                    let [left, right]: [usize; 2] = [left, right];
                    (nodes[left].parent, nodes[right].parent) =
                        (Some((place, 0)), Some((place, 1)));
                    (node.children, node.ends) = (
                        Some([left, right]),
                        [nodes[left].ends[0], nodes[right].ends[1]],
                    );
                    uses.entry([nodes[left].label, nodes[right].label, node.label])
                        .or_default()
                        .push(place);
                }
                open.push(place);
                nodes.push(node);
            }
            text.push(usize::MAX);
        }
        let mut members = vec![Vec::new(); labels.keys.len()];
        nodes
            .iter()
            .enumerate()
            .for_each(|(place, node)| members[node.label].push(place));
        Self {
            tags: tags.keys.into_iter().map(str::to_owned).collect(),
            labels: labels.keys,
            nodes,
            text,
            members,
            uses,
            trees: trees.len(),
        }
    }

    /// The relative frequencies.
    pub(super) fn pcfg(&self) -> Result<Wta> {
        let mut root = vec![0.0; self.labels.len()];
        let mut leaves = Matrix::zeros(self.tags.len(), self.labels.len())?;
        self.nodes
            .iter()
            .filter(|node| node.parent.is_none())
            .for_each(|node| root[node.label] += 1.0 / self.trees as f64);
        for (state, label) in self.labels.iter().enumerate() {
            if let Some(tag) = label.tag() {
                leaves[[tag, state]] = 1.0;
            }
        }
        let rules = self
            .uses
            .iter()
            .map(|(&[left, right, parent], uses)| BinaryRule {
                parent,
                left,
                right,
                weight: uses.len() as f64 / self.members[parent].len() as f64,
            });
        Wta::from_rules(root, rules.collect(), leaves)
    }
}
