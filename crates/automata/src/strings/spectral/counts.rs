//! The two passes over the strings.

use std::sync::Arc;

use polyad_tensor_core::memory;
use polyad_tensor_core::parallel::reduce;
use polyad_tensor_core::passes::{Statistics, Update};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::basis::{Basis, END, START};
use super::record::{Record, TrieV1};
use super::trie::{Node, ROOT, Trie};
use crate::{Error, Result, Strings};

/// In place of a symbol, marks a pair of contexts that meet at a cut.
pub(super) const CUT: u32 = START;

/// `(symbol, left, right)`: the longest contexts in the basis on each side of a symbol or a cut.
/// Every shorter one is implied, so one entry stands for up to `(length + 1)²` of the Hankel
/// matrix.
pub(super) type Pairs = FxHashMap<(u32, u32, u32), u64>;

/// Mergeable sparse counts of one pass of a [`SpectralPlan`](crate::SpectralPlan): first of all
/// contexts, and then of the pairs of those that were chosen. Counts are exact, so no grouping
/// changes a bit of the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Record", into = "Record")]
pub struct HankelCounts {
    pub(super) alphabet_size: usize,
    pub(super) strings: u64,
    pub(super) pass: Pass,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Pass {
    Contexts { length: usize, ngrams: Trie },
    Pairs { basis: Arc<Basis>, pairs: Pairs },
}

impl HankelCounts {
    /// Adds `strings`.
    ///
    /// # Errors
    /// Another alphabet; too little memory.
    pub fn update(&mut self, strings: &Strings) -> Result<()> {
        self.check_alphabet(strings.alphabet_size())?;
        // Samples of a distribution repeat their short strings very often.
        let mut repeats: FxHashMap<&[u32], u64> = FxHashMap::default();
        for string in strings.iter() {
            memory::grow_map(&mut repeats, 1)?;
            *repeats.entry(string).or_default() += 1;
        }
        let distinct: Vec<(&[u32], u64)> = repeats.into_iter().collect();
        let part = |range: std::ops::Range<usize>| {
            let mut pass = self.pass.emptied();
            let mut marked = Vec::new();
            for &(string, times) in &distinct[range] {
                marked.clear();
                marked.extend([START].iter().chain(string).chain(&[END]));
                pass.count(&marked, times)?;
            }
            Ok(pass)
        };
        // Merging costs nearly as much as counting, so one piece a thread is enough.
        let grain = (distinct.len() / rayon::current_num_threads()).max(1000);
        let counted = reduce(
            distinct.len(),
            grain,
            part,
            |first: Result<Pass>, second| {
                let mut first = first?;
                first.merge(&second?)?;
                Ok(first)
            },
        )?;
        if self.strings == 0 {
            self.pass = counted;
        } else {
            self.pass.merge(&counted)?;
        }
        self.strings += strings.len() as u64;
        Ok(())
    }

    /// Adds the strings of `other`.
    ///
    /// # Errors
    /// Counts that another plan started.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_same_plan(other)?;
        self.pass.merge(&other.pass)?;
        self.strings = self.strings.saturating_add(other.strings);
        Ok(())
    }

    /// The number of strings so far.
    pub fn strings(&self) -> u64 {
        self.strings
    }

    pub(super) fn check_same_plan(&self, other: &Self) -> Result<()> {
        self.check_alphabet(other.alphabet_size)?;
        if self.pass.emptied() == other.pass.emptied() {
            Ok(())
        } else {
            Err(Error::Unsupported(
                "the counts are of different passes or contexts",
            ))
        }
    }

    fn check_alphabet(&self, right: usize) -> Result<()> {
        if right == self.alphabet_size {
            Ok(())
        } else {
            Err(Error::AlphabetMismatch {
                left: self.alphabet_size,
                right,
            })
        }
    }
}

impl Pass {
    fn emptied(&self) -> Self {
        match self {
            Self::Contexts { length, .. } => Self::Contexts {
                length: *length,
                ngrams: Trie::new(),
            },
            Self::Pairs { basis, .. } => Self::Pairs {
                basis: basis.clone(),
                pairs: Pairs::default(),
            },
        }
    }

    fn count(&mut self, marked: &[u32], times: u64) -> Result<()> {
        match self {
            Self::Contexts { length, ngrams } => {
                ngrams.nodes[ROOT as usize].count += times * (marked.len() as u64 - 1);
                for start in 0..marked.len() {
                    ngrams.grow(marked.len().min(*length))?;
                    let mut node = ROOT;
                    for &token in marked[start..].iter().take(*length) {
                        node = ngrams.child(node, token);
                        ngrams.nodes[node as usize].count += times;
                    }
                }
            }
            Self::Pairs { basis, pairs } => {
                let mut before = None;
                for cut in 1..marked.len() {
                    memory::grow_map(pairs, 2)?;
                    let left = basis.left.longest(marked[..cut].iter().rev().copied());
                    let right = basis.right.longest(marked[cut..].iter().copied());
                    *pairs.entry((CUT, left, right)).or_default() += times;
                    if let Some(before) = before.replace(left) {
                        *pairs.entry((marked[cut - 1], before, right)).or_default() += times;
                    }
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Contexts { ngrams, .. }, Self::Contexts { ngrams: more, .. }) => {
                ngrams.grow(more.nodes.len())?;
                ngrams.merge(&more.nodes);
            }
            (Self::Pairs { pairs, .. }, Self::Pairs { pairs: more, .. }) => {
                memory::grow_map(pairs, more.len())?;
                for (&key, &count) in more {
                    let total = pairs.entry(key).or_default();
                    *total = total.saturating_add(count);
                }
            }
            _ => unreachable!("only counts of one plan are merged"),
        }
        Ok(())
    }
}

impl Statistics for HankelCounts {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

impl Update<&Strings> for HankelCounts {
    fn update(&mut self, strings: &Strings) -> Result<()> {
        Self::update(self, strings)
    }
}

impl From<HankelCounts> for Record {
    fn from(
        HankelCounts {
            alphabet_size,
            strings,
            pass,
        }: HankelCounts,
    ) -> Self {
        let nodes = |trie: &Trie| {
            trie.nodes
                .iter()
                .map(|node| (node.parent, node.token, node.count))
                .collect()
        };
        match pass {
            Pass::Contexts { length, ngrams } => Self::ContextsV1 {
                alphabet_size,
                strings,
                length,
                ngrams: nodes(&ngrams),
            },
            Pass::Pairs { basis, pairs } => {
                let mut pairs = Vec::from_iter(pairs);
                pairs.sort_unstable();
                Self::PairsV1 {
                    alphabet_size,
                    strings,
                    left: nodes(&basis.left),
                    right: nodes(&basis.right),
                    pairs,
                }
            }
        }
    }
}

impl TryFrom<Record> for HankelCounts {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self, Error> {
        let invalid = || Error::InvalidModel {
            what: "Hankel counts",
            reason: "they name a context or a symbol that does not exist",
        };
        let trie = |nodes: TrieV1| {
            if nodes
                .iter()
                .enumerate()
                .skip(1)
                .any(|(i, &(parent, ..))| parent as usize >= i)
            {
                return Err(invalid());
            }
            let mut trie = Trie::new();
            trie.merge(
                &nodes
                    .iter()
                    .map(|&(parent, token, count)| Node {
                        parent,
                        token,
                        count,
                    })
                    .collect::<Vec<_>>(),
            );
            if trie.nodes.len() == nodes.len() {
                Ok(trie)
            } else {
                Err(invalid())
            }
        };
        match record {
            Record::ContextsV1 {
                alphabet_size,
                strings,
                length,
                ngrams,
            } => Ok(Self {
                alphabet_size,
                strings,
                pass: Pass::Contexts {
                    length,
                    ngrams: trie(ngrams)?,
                },
            }),
            Record::PairsV1 {
                alphabet_size,
                strings,
                left,
                right,
                pairs,
            } => {
                let exists = |&(symbol, u, v): &(u32, u32, u32)| {
                    (symbol == CUT || (symbol as usize) < alphabet_size)
                        && (u as usize) < left.len()
                        && (v as usize) < right.len()
                };
                if !pairs.iter().all(|(key, _)| exists(key)) {
                    return Err(invalid());
                }
                let basis = Arc::new(Basis {
                    left: trie(left)?,
                    right: trie(right)?,
                });
                Ok(Self {
                    alphabet_size,
                    strings,
                    pass: Pass::Pairs {
                        basis,
                        pairs: pairs.into_iter().collect(),
                    },
                })
            }
        }
    }
}
