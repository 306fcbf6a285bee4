//! Simulated annealing of an order, by rotations `((A, B), C) → ((A, C), B)`, which change two
//! steps.

use std::mem;

use super::tree::{Node, Tree};
use crate::Random;

/// Proposes a rotation at each step, `sweeps` times over. One that makes its two steps `r` times
/// slower is taken with probability `r^−β`, where `β` rises from `first` to `last`.
pub(super) fn anneal(tree: &mut Tree, sweeps: usize, [first, last]: [f64; 2], random: &mut Random) {
    let nodes = &mut tree.nodes;
    let mut trial = Node::default();
    for sweep in 1..=sweeps {
        let beta = first * (last / first).powf(sweep as f64 / sweeps as f64);
        for top in nodes.len().div_ceil(2)..nodes.len() {
            let Some(children) = nodes[top].children else {
                continue;
            };
            let choice = random.below(4);
            let side = if nodes[children[choice / 2]].children.is_some() {
                choice / 2
            } else {
                1 - choice / 2
            };
            let inner = children[side];
            let c = children[1 - side];
            let Some(pair) = nodes[inner].children else {
                continue;
            };
            let a = pair[choice % 2];
            let b = pair[1 - choice % 2];

            trial.join(&nodes[a], &nodes[c]);
            let time = nodes[top].time_from(&trial, &nodes[b]);
            let ratio = (trial.time + time) / (nodes[inner].time + nodes[top].time);
            if ratio <= 1.0 || random.uniform() < ratio.powf(-beta) {
                trial.children = Some([a, c]);
                mem::swap(&mut nodes[inner], &mut trial);
                (nodes[top].children, nodes[top].time) = (Some([inner, b]), time);
            }
        }
    }
}
