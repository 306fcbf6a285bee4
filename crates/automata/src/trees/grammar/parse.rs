//! Parsing by the marginals of labelled spans: the PCFG prunes, and the latent states decide.

use std::ops::Range;

use polyad_tensor_core::{Matrix, Observer, vector};
use rayon::prelude::*;

use super::Grammar;
use super::corpus::Derivation;
use super::latent::Latent;
use crate::Result;
use crate::trees::chart::{ChartRules, Split, TreeChart, cell, spans};
use crate::trees::{BinaryRule, SyntaxTree, TaggedWord};

/// A labelled span whose marginal under the PCFG is lower gets no latent states.
const PRUNING: f64 = 1e-4;

impl Grammar {
    /// The tree whose labelled spans have the largest sum of absolute marginals, or `None` if the
    /// sentence is empty, has an unknown tag, or cannot be derived. Time is cubic in its length.
    ///
    /// # Errors
    /// A sentence whose chart is too large for memory.
    pub fn parse(&self, sentence: &[TaggedWord]) -> Result<Option<SyntaxTree>> {
        Ok(self
            .parse_all(&[sentence.to_vec()], &Observer::default())?
            .pop()
            .flatten())
    }

    /// [Parses](Self::parse) sentences in parallel.
    ///
    /// # Errors
    /// As [`parse`](Self::parse); cancellation.
    pub fn parse_all(
        &self,
        sentences: &[Vec<TaggedWord>],
        observer: &Observer,
    ) -> Result<Vec<Option<SyntaxTree>>> {
        Ok(self
            .parse_under(&[self.latent.as_ref()], sentences, observer)?
            .into_iter()
            .flatten()
            .collect())
    }

    /// For each sentence, its parse under each of `refinements`, which share the pass of the PCFG.
    pub(super) fn parse_under(
        &self,
        refinements: &[Option<&Latent>],
        sentences: &[Vec<TaggedWord>],
        observer: &Observer,
    ) -> Result<Vec<Vec<Option<SyntaxTree>>>> {
        let indexed = Vec::from_iter(
            refinements
                .iter()
                .map(|latent| latent.map(|latent| Blocks::new(self, latent))),
        );
        let parse = |sentence: &Vec<TaggedWord>| -> Result<Vec<Option<SyntaxTree>>> {
            let Some(symbols) = self.symbols(sentence).filter(|symbols| !symbols.is_empty()) else {
                return Ok(vec![None; indexed.len()]);
            };
            let chart = self.pcfg.chart(&symbols)?;
            if chart.log_total().0 == 0.0 {
                return Ok(vec![None; indexed.len()]);
            }
            let coarse = self.marginals(&chart, symbols.len(), &vec![1; self.labels.len()])?;
            let decode = |blocks: &Option<Blocks<'_>>| {
                if let Some(blocks) = blocks {
                    let chart = TreeChart::new(
                        &Pruned {
                            blocks,
                            coarse: &coarse,
                        },
                        &symbols,
                    )?;
                    if chart.log_total().0 != 0.0 {
                        return self.decode(
                            sentence,
                            &self.marginals(&chart, symbols.len(), &blocks.latent.sizes)?,
                        );
                    }
                }
                self.decode(sentence, &coarse)
            };
            indexed
                .iter()
                .map(|blocks| decode(blocks).map(Some))
                .collect()
        };
        let mut parses = Vec::new();
        for batch in sentences.chunks(32 * rayon::current_num_threads()) {
            observer.report("parsing", parses.len(), sentences.len(), None)?;
            parses.extend(
                batch
                    .par_iter()
                    .with_max_len(1)
                    .map(parse)
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(parses)
    }

    /// The absolute marginal of each label, in a row for each cell.
    fn marginals(&self, chart: &TreeChart, len: usize, sizes: &[usize]) -> Result<Matrix> {
        let mut marginals = Matrix::zeros(len * (len + 1) / 2, self.labels.len())?;
        for span in spans(len) {
            let mut states = chart.state_marginals(span.clone());
            for (marginal, &size) in marginals.row_mut(cell(span)).iter_mut().zip(sizes) {
                *marginal = states.by_ref().take(size).sum::<f64>().abs();
            }
        }
        Ok(marginals)
    }

    fn decode(&self, sentence: &[TaggedWord], marginals: &Matrix) -> Result<SyntaxTree> {
        let higher = |a: (usize, f64), b: (usize, f64)| if b.1 > a.1 { b } else { a };
        // For each cell: the best sum within it, its label and its cut.
        let mut best = vec![(0.0, None, 0); marginals.rows()];
        for span in spans(sentence.len()) {
            let (label, own) = marginals
                .row(cell(span.clone()))
                .iter()
                .copied()
                .enumerate()
                .fold((0, 0.0), higher);
            let cuts = (span.start + 1..span.end).map(|cut| {
                (
                    cut,
                    best[cell(span.start..cut)].0 + best[cell(cut..span.end)].0,
                )
            });
            let (cut, below) = cuts.reduce(higher).unwrap_or((0, 0.0));
            best[cell(span)] = (own + below, (own > 0.0).then(|| &self.labels[label]), cut);
        }
        let mut open = vec![(0, sentence.len())];
        let mut derivation = Derivation::default();
        while let Some((start, end)) = open.pop() {
            let (_, label, cut) = best[cell(start..end)];
            derivation.push(label, (end - start == 1).then(|| sentence[start].clone()));
            if end - start > 1 {
                open.extend([(start, cut), (cut, end)]);
            }
        }
        derivation.finish()
    }
}

/// Latent weights, indexed by label.
struct Blocks<'a> {
    latent: &'a Latent,
    tags: &'a Matrix,
    states: Vec<Range<usize>>,
    by_parent: Vec<Vec<(BinaryRule, &'a [f64])>>,
}

impl<'a> Blocks<'a> {
    fn new(grammar: &'a Grammar, latent: &'a Latent) -> Self {
        let mut by_parent = vec![Vec::new(); latent.sizes.len()];
        latent
            .rules(&grammar.pcfg)
            .for_each(|(rule, block)| by_parent[rule.parent].push((rule, block)));
        let states = latent.sizes.iter().scan(0, |end, size| {
            *end += size;
            Some(*end - size..*end)
        });
        Self {
            latent,
            tags: grammar.pcfg.leaves(),
            states: states.collect(),
            by_parent,
        }
    }
}

/// The rules whose three labelled spans are likely enough under the PCFG.
struct Pruned<'a> {
    blocks: &'a Blocks<'a>,
    coarse: &'a Matrix,
}

impl Pruned<'_> {
    fn kept(&self, cell: usize, label: usize) -> bool {
        self.coarse[[cell, label]] >= PRUNING
    }

    /// Visits each rule that applies to `cell`: the states of its parent, left and right label, its
    /// block, and its splits.
    fn visit(
        &self,
        cell: usize,
        splits: &[Split],
        mut visit: impl FnMut([Range<usize>; 3], &[f64], &[&Split]),
    ) {
        let mut live = Vec::new();
        for (_, rules) in self
            .blocks
            .by_parent
            .iter()
            .enumerate()
            .filter(|&(parent, _)| self.kept(cell, parent))
        {
            for (rule, block) in rules {
                live.clear();
                live.extend(splits.iter().filter(|split| {
                    self.kept(split.left, rule.left) && self.kept(split.right, rule.right)
                }));
                if !live.is_empty() {
                    visit(
                        [rule.parent, rule.left, rule.right]
                            .map(|label| self.blocks.states[label].clone()),
                        block,
                        &live,
                    );
                }
            }
        }
    }
}

impl ChartRules for Pruned<'_> {
    fn root(&self) -> &[f64] {
        &self.blocks.latent.root
    }

    fn leaf(&self, cell: usize, symbol: u32, out: &mut [f64]) {
        for (label, states) in self.blocks.states.iter().enumerate() {
            if self.kept(cell, label) && self.blocks.tags[[symbol as usize, label]] > 0.0 {
                out[states.clone()].copy_from_slice(&self.blocks.latent.leaves[states.clone()]);
            }
        }
    }

    fn up(&self, cell: usize, splits: &[Split], inside: &Matrix, out: &mut [f64]) {
        self.visit(cell, splits, |[parent, left, right], block, splits| {
            let mut pairs = vec![0.0; left.len() * right.len()];
            for split in splits {
                for (row, j) in pairs.chunks_mut(right.len()).zip(left.clone()) {
                    vector::add_scaled(
                        row,
                        split.weight * inside[[split.left, j]],
                        &inside.row(split.right)[right.clone()],
                    );
                }
            }
            out[parent]
                .iter_mut()
                .zip(block.chunks(pairs.len()))
                .for_each(|(out, slice)| *out += vector::dot(slice, &pairs));
        });
    }

    fn down(
        &self,
        cell: usize,
        splits: &[Split],
        inside: &Matrix,
        above: &[f64],
        outside: &mut Matrix,
    ) {
        self.visit(cell, splits, |[parent, left, right], block, splits| {
            let mut pairs = vec![0.0; left.len() * right.len()];
            above[parent]
                .iter()
                .zip(block.chunks(pairs.len()))
                .for_each(|(&above, slice)| vector::add_scaled(&mut pairs, above, slice));
            for split in splits {
                for (row, j) in pairs.chunks(right.len()).zip(left.clone()) {
                    outside[[split.left, j]] +=
                        split.weight * vector::dot(row, &inside.row(split.right)[right.clone()]);
                    vector::add_scaled(
                        &mut outside.row_mut(split.right)[right.clone()],
                        split.weight * inside[[split.left, j]],
                        row,
                    );
                }
            }
        });
    }
}
