//! The serialised form. A released variant never changes; a new format is a new variant.

use serde::{Deserialize, Serialize};

/// `(parent, token, count)` for each node.
pub(super) type TrieV1 = Vec<(u32, u32, u64)>;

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
