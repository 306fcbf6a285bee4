//! The counted runs of tokens from which an n-gram model is built.

pub(super) const MAX_ORDER: usize = 32;

/// The distinct runs of `order` tokens, and how often each occurs.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Grams {
    pub(super) order: usize,
    /// Also the token that pads the start of a string, and the one that ends it.
    pub(super) alphabet_size: usize,
    /// Run after run, sorted by their contexts read backwards, and then by their last tokens.
    pub(super) tokens: Vec<u32>,
    pub(super) counts: Vec<u64>,
}

impl Grams {
    pub(super) fn get(&self, index: usize) -> &[u32] {
        &self.tokens[index * self.order..][..self.order]
    }
}

/// The tokens of a run, in the order that runs are sorted by.
pub(super) fn sort_key(gram: &[u32]) -> impl Iterator<Item = &u32> {
    let (context, token) = gram.split_at(gram.len() - 1);
    context.iter().rev().chain(token)
}
