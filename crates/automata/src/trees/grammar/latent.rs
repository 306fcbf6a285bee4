//! Spectral estimation of latent states (Cohen, Stratos, Collins, Foster and Ungar, 2013).

use polyad_tensor_core::{Matrix, Observer, TensorRef, memory, vector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::corpus::Corpus;
use crate::Result;
use crate::trees::features::{Cooccurrence, Numbering, add_outer};
use crate::trees::{BinaryRule, Wta};

/// A label gets no more than one state for so many of its nodes.
const NODES_PER_STATE: usize = 20;
/// A rule that is used so often gets half of its weights from simpler estimates.
const SMOOTHING: f64 = 20.0;
/// Wider spans share one feature.
const MAX_WIDTH: usize = 10;
const NONE: usize = usize::MAX;

/// A tree automaton with a block of states for each label. Model files hold it as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Latent {
    pub sizes: Vec<usize>,
    pub root: Vec<f64>,
    pub leaves: Vec<f64>,
    /// For each rule of the PCFG in turn: parent × left × right.
    pub blocks: Vec<f64>,
}

/// The kind of a feature, and its values.
type Feature = (u8, [usize; 4]);

impl Latent {
    /// Gives each label at most `states` states.
    pub(super) fn fit(
        corpus: &Corpus,
        states: usize,
        seed: u64,
        observer: &Observer,
    ) -> Result<Self> {
        let embed = |(label, members): (usize, &Vec<usize>)| -> Result<[Matrix; 2]> {
            observer.report("decomposing", label, corpus.members.len(), None)?;
            let mut inner = Numbering::new();
            let mut outer = Numbering::new();
            let mut moments = Cooccurrence::default();
            for &node in members {
                moments.push(
                    subtree(corpus, node)
                        .into_iter()
                        .map(|feature| inner.add(feature)),
                    context(corpus, node).map(|feature| outer.add(feature)),
                    1.0,
                );
            }
            moments
                .embed(&moments.project(states.min(members.len() / NODES_PER_STATE).max(1), seed)?)
        };
        let mut embedded: Vec<[Matrix; 2]> = corpus
            .members
            .par_iter()
            .enumerate()
            .map(embed)
            .collect::<Result<_>>()?;
        let mut rows = vec![0; corpus.nodes.len()];
        for (members, [_, outside]) in corpus.members.iter().zip(&mut embedded) {
            members
                .iter()
                .enumerate()
                .for_each(|(row, &node)| rows[node] = row);
            // The decomposition was of a sum, and the weights are means.
            vector::scale(outside.as_mut_slice(), members.len() as f64);
        }
        let sizes = Vec::from_iter(embedded.iter().map(|[inside, _]| inside.cols()));
        let vector_of =
            |node: usize, side: usize| embedded[corpus.nodes[node].label][side].row(rows[node]);
        let means = Vec::from_iter(
            embedded
                .iter()
                .map(|sides| sides.each_ref().map(|side| mean(side.iter_rows()))),
        );

        let mut root = Vec::new();
        for (members, &size) in corpus.members.iter().zip(&sizes) {
            let mut sum = vec![0.0; size];
            for &node in members
                .iter()
                .filter(|&&node| corpus.nodes[node].parent.is_none())
            {
                vector::add_scaled(&mut sum, 1.0 / corpus.trees as f64, vector_of(node, 0));
            }
            root.extend(sum);
        }
        let leaves = corpus
            .labels
            .iter()
            .zip(&means)
            .flat_map(|(label, [_, outside])| {
                outside
                    .iter()
                    .map(|&weight| if label.tag().is_some() { weight } else { 0.0 })
            });
        let block =
            |(&[left, right, parent], uses): (&[usize; 3], &Vec<usize>)| -> Result<Vec<f64>> {
                let count = uses.len() as f64;
                let share = count / corpus.members[parent].len() as f64;
                let trust = count / (count + SMOOTHING);
                let triples = Vec::from_iter(uses.iter().filter_map(|&node| {
                    corpus.nodes[node].children.map(|[left, right]| {
                        [vector_of(node, 1), vector_of(left, 0), vector_of(right, 0)]
                    })
                }));
                let mut block = memory::zeros(&[sizes[parent], sizes[left], sizes[right]])?;
                triples
                    .iter()
                    .for_each(|&triple| add_outer(&mut block, share * trust / count, triple));
                let [x, y, z] =
                    [0, 1, 2].map(|mode| mean(triples.iter().map(|triple| triple[mode])));
                add_outer(&mut block, share * (1.0 - trust) * trust, [&x, &y, &z]);
                add_outer(
                    &mut block,
                    share * (1.0 - trust).powi(2),
                    [&means[parent][1], &means[left][0], &means[right][0]],
                );
                Ok(block)
            };
        let lengths = corpus.uses.keys().map(|rule| {
            rule.iter()
                .map(|&label| sizes[label])
                .fold(1, usize::saturating_mul)
        });
        memory::checked_len::<f64>(&[2, lengths.fold(0, usize::saturating_add)])?;
        observer.report("estimating rules", 0, 1, None)?;
        let blocks: Vec<Vec<f64>> = Vec::from_iter(&corpus.uses)
            .into_par_iter()
            .map(block)
            .collect::<Result<_>>()?;
        Ok(Self {
            root,
            leaves: leaves.collect(),
            blocks: blocks.concat(),
            sizes,
        })
    }

    pub(super) fn shape(&self, rule: BinaryRule) -> [usize; 3] {
        [rule.parent, rule.left, rule.right].map(|label| self.sizes[label])
    }

    /// Each rule of the PCFG with its block.
    pub(super) fn rules<'a>(
        &'a self,
        pcfg: &'a Wta,
    ) -> impl Iterator<Item = (BinaryRule, &'a [f64])> {
        let mut rest = &self.blocks[..];
        pcfg.rules().map_while(move |rule| {
            Some((
                rule,
                rest.split_off(..self.shape(rule).iter().product::<usize>())?,
            ))
        })
    }

    /// What [`fit`](Self::fit) gives with fewer states.
    pub(super) fn leading(&self, pcfg: &Wta, states: usize) -> Result<Self> {
        let cut = |values: &[f64]| {
            let places = self.sizes.iter().flat_map(|&size| 0..size);
            Vec::from_iter(
                places
                    .zip(values)
                    .filter(|&(state, _)| state < states)
                    .map(|(_, &value)| value),
            )
        };
        let mut blocks = Vec::new();
        for (rule, block) in self.rules(pcfg) {
            let shape = self.shape(rule);
            blocks.extend(
                TensorRef::new(&shape, block)?
                    .corner(&shape.map(|size| size.min(states)))?
                    .iter(),
            );
        }
        Ok(Self {
            sizes: self.sizes.iter().map(|&size| size.min(states)).collect(),
            root: cut(&self.root),
            leaves: cut(&self.leaves),
            blocks,
        })
    }

    pub(super) fn fits(&self, pcfg: &Wta) -> bool {
        let lengths = pcfg
            .rules()
            .map(|rule| self.shape(rule).into_iter().fold(1, usize::saturating_mul));
        self.sizes.len() == pcfg.states()
            && !self.sizes.contains(&0)
            && [self.root.len(), self.leaves.len()]
                == [self.sizes.iter().copied().fold(0, usize::saturating_add); 2]
            && lengths.fold(0, usize::saturating_add) == self.blocks.len()
            && self
                .root
                .iter()
                .chain(&self.leaves)
                .chain(&self.blocks)
                .all(|weight| weight.is_finite())
    }
}

fn mean<'a>(rows: impl ExactSizeIterator<Item = &'a [f64]>) -> Vec<f64> {
    let share = 1.0 / rows.len() as f64;
    let mut sum = Vec::new();
    for row in rows {
        sum.resize(row.len(), 0.0);
        vector::add_scaled(&mut sum, share, row);
    }
    sum
}

fn feature<const N: usize>(kind: u8, values: [usize; N]) -> Feature {
    (
        kind,
        std::array::from_fn(|i| values.get(i).copied().unwrap_or(NONE)),
    )
}

/// The labels of the children, which with the node's own make its rule.
fn children(corpus: &Corpus, node: usize) -> [usize; 2] {
    corpus.nodes[node].children.map_or([NONE; 2], |children| {
        children.map(|child| corpus.nodes[child].label)
    })
}

fn subtree(corpus: &Corpus, node: usize) -> Vec<Feature> {
    let [left, right] = children(corpus, node);
    let [first, last] = corpus.nodes[node].ends;
    let mut features = vec![feature(0, [left, right])];
    if let Some(below) = corpus.nodes[node].children {
        let [[a, b], [c, d]] = below.map(|child| children(corpus, child));
        features.extend([
            feature(1, [left]),
            feature(2, [right]),
            feature(3, [left, right, a, b]),
            feature(4, [left, right, c, d]),
            feature(5, [corpus.text[first]]),
            feature(6, [corpus.text[last]]),
            feature(7, [MAX_WIDTH.min(last + 1 - first)]),
        ]);
    }
    features
}

fn context(corpus: &Corpus, node: usize) -> [Feature; 6] {
    // The parent's label, and the side and the sibling's label as one number.
    let step = |node: usize| {
        corpus.nodes[node]
            .parent
            .map_or([NONE; 2], |(parent, side)| {
                [
                    corpus.nodes[parent].label,
                    2 * children(corpus, parent)[1 - side] + side,
                ]
            })
    };
    let [parent, sibling] = step(node);
    let [first, last] = corpus.nodes[node].ends;
    let [grandparent, aunt] = corpus.nodes[node]
        .parent
        .map_or([NONE; 2], |(parent, _)| step(parent));
    [
        feature(0, [parent, sibling]),
        feature(1, [parent, sibling, grandparent, aunt]),
        feature(2, [parent, sibling % 2]),
        feature(3, [parent, grandparent]),
        feature(4, [corpus.text[first - 1]]),
        feature(5, [corpus.text[last + 1]]),
    ]
}
