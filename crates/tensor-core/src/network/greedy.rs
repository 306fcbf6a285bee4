//! The order that always takes the step which frees the most entries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::tree::{HUGE, Node, Tree};

/// A node is paired with this many others on each index, so that an index on many operands does
/// not make the search quadratic.
const PARTNERS: usize = 8;

/// The growth in entries, the time, the number of legs, and the pair.
type Candidate = (i64, i64, usize, [usize; 2]);

struct Frontier {
    tree: Tree,
    used: Vec<bool>,
    /// The nodes that carry each index, among them used ones that have not been dropped yet.
    holders: Vec<Vec<usize>>,
    candidates: BinaryHeap<Reverse<Candidate>>,
    trial: Node,
}

/// Joins the leaves of `tree`, whose indices are below `indices`.
pub(super) fn join_all(tree: Tree, indices: usize) -> Tree {
    let leaves = tree.nodes.len();
    let mut frontier = Frontier {
        tree,
        used: vec![false; 2 * leaves],
        holders: vec![Vec::new(); indices],
        candidates: BinaryHeap::new(),
        trial: Node::default(),
    };
    (0..leaves).for_each(|leaf| frontier.offer(leaf));
    while let Some(Reverse((.., [a, b]))) = frontier.candidates.pop() {
        if !(frontier.used[a] || frontier.used[b]) {
            (frontier.used[a], frontier.used[b]) = (true, true);
            let node = frontier.tree.join(a, b);
            frontier.offer(node);
        }
    }
    // What is left shares no index.
    let Frontier { mut tree, used, .. } = frontier;
    let mut parts = Vec::from_iter((0..tree.nodes.len()).filter(|&node| !used[node]));
    parts.sort_by(|&a, &b| tree.nodes[a].size.total_cmp(&tree.nodes[b].size));
    parts.into_iter().reduce(|a, b| tree.join(a, b));
    tree
}

impl Frontier {
    fn offer(&mut self, node: usize) {
        let nodes = &self.tree.nodes;
        let mut partners = Vec::new();
        for leg in &nodes[node].legs {
            let holders = &mut self.holders[leg.index];
            let first = partners.len();
            while partners.len() < first + PARTNERS
                && let Some(holder) = holders.pop()
            {
                if !self.used[holder] {
                    partners.push(holder);
                }
            }
            holders.extend(partners[first..].iter().rev().chain([&node]));
        }
        partners.sort_unstable();
        partners.dedup();
        for other in partners {
            self.trial.join(&nodes[other], &nodes[node]);
            let Node { size, time, .. } = self.trial;
            let growth = if size < HUGE {
                size - nodes[other].size - nodes[node].size
            } else {
                HUGE
            };
            self.candidates.push(Reverse((
                ordered(growth),
                ordered(time),
                self.trial.legs.len(),
                [other, node],
            )));
        }
    }
}

/// An integer that sorts as `value` does.
fn ordered(value: f64) -> i64 {
    let magnitude = value.abs().to_bits().cast_signed();
    if value < 0.0 { -magnitude } else { magnitude }
}
