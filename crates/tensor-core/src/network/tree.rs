//! An order of contraction as a binary tree over the operands, and what it costs.

use super::TensorNetwork;

/// Writing an entry and reading it again takes as long as this many multiplications.
const TRAFFIC: f64 = 8.0;
/// Sizes stop growing here, so that their sums stay finite.
pub(super) const HUGE: f64 = 1e280;

/// An index that a subtree leaves open.
#[derive(Debug, Clone, Copy)]
pub(super) struct Leg {
    pub index: usize,
    pub size: f64,
    /// How many operands of the subtree carry it, and how many of the network, the result included.
    inside: u32,
    total: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Node {
    /// By rising index.
    pub legs: Vec<Leg>,
    pub children: Option<[usize; 2]>,
    /// The number of entries.
    pub size: f64,
    /// The time of the step that makes it, in multiplications.
    pub time: f64,
}

impl Node {
    /// Becomes the product of `a` and `b`.
    pub(super) fn join(&mut self, a: &Self, b: &Self) {
        let mut i = 0;
        let mut j = 0;
        let mut shared = 1.0;
        let mut summed = 1.0;
        self.legs.clear();
        while let (Some(&x), Some(&y)) = (a.legs.get(i), b.legs.get(j)) {
            if x.index == y.index {
                let inside = x.inside + y.inside;
                shared *= x.size;
                if inside < x.total {
                    self.legs.push(Leg { inside, ..x });
                } else {
                    summed *= x.size;
                }
            } else {
                self.legs.push(if x.index < y.index { x } else { y });
            }
            i += usize::from(x.index <= y.index);
            j += usize::from(y.index <= x.index);
        }
        self.legs.extend_from_slice(&a.legs[i..]);
        self.legs.extend_from_slice(&b.legs[j..]);
        self.size = if a.size.max(b.size) < HUGE {
            (a.size / shared * (b.size / summed)).min(HUGE)
        } else {
            entries(&self.legs)
        };
        self.time = (self.size * (summed + TRAFFIC)).min(HUGE);
    }

    /// The time that it would take to make this node from `a` and `b`.
    pub(super) fn time_from(&self, a: &Self, b: &Self) -> f64 {
        let mut i = 0;
        let mut j = 0;
        let mut summed = 1.0;
        while let (Some(x), Some(y)) = (a.legs.get(i), b.legs.get(j)) {
            if x.index == y.index && x.inside + y.inside == x.total {
                summed *= x.size;
            }
            i += usize::from(x.index <= y.index);
            j += usize::from(y.index <= x.index);
        }
        (self.size * (summed + TRAFFIC)).min(HUGE)
    }
}

fn entries(legs: &[Leg]) -> f64 {
    legs.iter().map(|leg| leg.size).product::<f64>().min(HUGE)
}

/// The operands, then the steps. Once all are joined, the last node is the root.
#[derive(Debug, Clone)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Whether no step makes more entries than the largest operand has, as along a chain or a ring.
    pub(super) fn never_grows(&self) -> bool {
        let largest = |is_operand: bool| {
            let nodes = self
                .nodes
                .iter()
                .filter(|node| node.children.is_none() == is_operand);
            nodes.map(|node| node.size).fold(0.0, f64::max)
        };
        largest(false) <= largest(true)
    }

    /// The operands alone. An index that only one carries is summed before any step.
    pub(super) fn leaves(network: &TensorNetwork) -> Self {
        let operands = Vec::from_iter(
            network
                .operands
                .iter()
                .map(|indices| network.distinct(indices)),
        );
        let mut totals = vec![0; network.sizes.len()];
        operands
            .iter()
            .flatten()
            .chain(&network.output)
            .for_each(|&index| totals[index] += 1);
        let leaf = |mut indices: Vec<usize>| {
            indices.sort_unstable();
            let leg = |index: usize| Leg {
                index,
                size: network.sizes[index] as f64,
                inside: 1,
                total: totals[index],
            };
            let legs = Vec::from_iter(indices.into_iter().map(leg).filter(|leg| leg.total > 1));
            Node {
                size: entries(&legs),
                legs,
                ..Node::default()
            }
        };
        Self {
            nodes: operands.into_iter().map(leaf).collect(),
        }
    }

    /// Adds the step that joins two nodes, and gives its number.
    pub(super) fn join(&mut self, a: usize, b: usize) -> usize {
        let mut node = Node {
            children: Some([a, b]),
            ..Node::default()
        };
        node.join(&self.nodes[a], &self.nodes[b]);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Joins the leaves from first to last, unless that takes `limit` or longer.
    pub(super) fn in_rows(mut self, limit: f64) -> Option<Self> {
        let mut last = 0;
        let mut time = 0.0;
        for next in 1..self.nodes.len() {
            last = self.join(last, next);
            time += self.nodes[last].time;
            if time >= limit {
                return None;
            }
        }
        Some(self)
    }

    pub(super) fn time(&self) -> f64 {
        self.nodes.iter().map(|node| node.time).sum()
    }

    /// Each step as its node and its children, after the steps that make those. The branch that
    /// needs more memory goes first, while less is held.
    pub(super) fn steps(&self) -> Vec<[usize; 3]> {
        let mut needs = Vec::from_iter(self.nodes.iter().map(|node| node.size));
        for [node, a, b] in self.post_order(&needs) {
            needs[node] = needs[node].max(needs[a]).max(needs[b]);
        }
        self.post_order(&needs)
    }

    fn post_order(&self, needs: &[f64]) -> Vec<[usize; 3]> {
        let mut steps = Vec::new();
        let mut pending = vec![self.nodes.len() - 1];
        while let Some(node) = pending.pop() {
            if let Some([a, b]) = self.nodes[node].children {
                steps.push([node, a, b]);
                pending.extend(if needs[a] >= needs[b] { [a, b] } else { [b, a] });
            }
        }
        steps.reverse();
        steps
    }
}
