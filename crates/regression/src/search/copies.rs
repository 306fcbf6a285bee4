//! Samples that repeat earlier ones. In different folds they would predict each other.

use std::collections::HashMap;

use super::Survey;

/// The samples that are distinct, and for each sample the one of them that it equals.
pub(crate) struct Copies {
    /// The number of distinct samples.
    pub kinds: usize,
    /// For each sample its kind. Kinds are numbered in the order of their first samples.
    pub kind_of: Vec<usize>,
}

impl Copies {
    /// The most samples among which a linear model of this many `inputs` looks for copies. A copy
    /// in another fold lowers the RMSE by a share of about `inputs / distinct samples`.
    pub(crate) fn limit(inputs: usize) -> usize {
        inputs.saturating_mul(1024).max(1 << 14)
    }

    /// The copies among samples with these `fingerprints`, unless there are none, or repeats are to
    /// be expected by chance.
    pub(crate) fn find(fingerprints: &[u64], survey: &Survey) -> Option<Self> {
        let kinds = count_distinct(fingerprints);
        if kinds == fingerprints.len() || survey.repeats_by_chance(kinds, fingerprints.len()) {
            return None;
        }
        let mut known = HashMap::with_capacity(kinds);
        let kind = |fingerprint| {
            let next = known.len();
            *known.entry(fingerprint).or_insert(next)
        };
        Some(Self {
            kinds,
            kind_of: fingerprints.iter().map(kind).collect(),
        })
    }
}

pub(crate) fn count_distinct(fingerprints: &[u64]) -> usize {
    let mut sorted = fingerprints.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    sorted.len()
}
