//! The serialised form. A released variant never changes; a new format is a new variant.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::basis::Basis;
use super::counts::{CUT, Pass};
use super::trie::{Node, Trie};
use crate::{Error, HankelCounts};

/// `(parent, token, count)` for each node.
type TrieV1 = Vec<(u32, u32, u64)>;

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    ContextsV1 {
        alphabet_size: usize,
        strings: u64,
        length: usize,
        ngrams: TrieV1,
    },
    PairsV1 {
        alphabet_size: usize,
        strings: u64,
        left: TrieV1,
        right: TrieV1,
        pairs: Vec<((u32, u32, u32), u64)>,
    },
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
                .any(|(i, node)| node.0 as usize >= i)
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
