//! N-grams with interpolated Kneser-Ney smoothing.

mod grams;
mod record;
mod tree;

use polyad_tensor_core::memory;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use self::grams::{Grams, MAX_ORDER, sort_key};
use self::tree::Tree;
use crate::error::check_parameter;
use crate::{Error, Result, SequenceModel, Strings};

/// An n-gram model with interpolated Kneser-Ney smoothing, down to the uniform distribution.
///
/// After the context `u`, a token with the count `c` has the probability
/// `(c − D(c)) / Σc + (ΣD / Σc) · p(token | u without its oldest symbol)`. A context of `order − 1`
/// symbols, or one that reaches the start, counts occurrences. A shorter one counts the distinct
/// tokens that came before it. Each length has three discounts `D`, for the counts 1, 2 and more,
/// which are estimated from how many counts are that low.
///
/// ```
/// use polyad_automata::{Ngram, SequenceModel, Strings};
///
/// let strings = Strings::from_iter(3, (0..90).map(|n| [0, 1].repeat(n % 4)))?;
/// let next = Ngram::fit(2, &strings)?.distribution(&[0, 1, 0])?;
/// assert!(next[1] > 0.95 && next[2] > 0.0);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct Ngram {
    grams: Grams,
    /// For each length of context.
    discounts: Vec<[f64; 3]>,
    tree: Tree,
}

impl Ngram {
    /// Counts `strings`, with contexts of up to `order − 1` tokens.
    ///
    /// # Errors
    /// No strings; an order outside 1 to 32; too little memory.
    pub fn fit(order: usize, strings: &Strings) -> Result<Self> {
        let is_valid = (1..=MAX_ORDER).contains(&order);
        check_parameter("the order", order as f64, is_valid, "from 1 to 32")?;
        if strings.is_empty() {
            return Err(Error::NoStrings);
        }
        let boundary = strings.alphabet_size() as u32;
        let mut text = Vec::new();
        memory::grow(&mut text, strings.symbol_count() + strings.len() * order)?;
        for string in strings.iter() {
            text.extend(std::iter::repeat_n(boundary, order - 1));
            text.extend(string);
            text.push(boundary);
        }
        let mut counts = FxHashMap::<&[u32], u64>::default();
        let mut rest = &text[..];
        for string in strings.iter() {
            let (padded, later) = rest.split_at(string.len() + order);
            for gram in padded.windows(order) {
                memory::grow_map(&mut counts, 1)?;
                *counts.entry(gram).or_default() += 1;
            }
            rest = later;
        }
        let mut sorted = Vec::from_iter(counts);
        sorted.sort_unstable_by(|a, b| sort_key(a.0).cmp(sort_key(b.0)));
        let mut tokens = Vec::new();
        memory::grow(&mut tokens, sorted.len() * order)?;
        tokens.extend(sorted.iter().flat_map(|&(gram, _)| gram));
        let grams = Grams {
            order,
            alphabet_size: strings.alphabet_size(),
            tokens,
            counts: sorted.iter().map(|&(_, count)| count).collect(),
        };
        Self::new(grams, None)
    }

    fn new(grams: Grams, discounts: Option<Vec<[f64; 3]>>) -> Result<Self> {
        let mut tree = Tree::count(&grams)?;
        let discounts = discounts.unwrap_or_else(|| tree.estimate_discounts());
        tree.discount(&discounts);
        Ok(Self {
            grams,
            discounts,
            tree,
        })
    }

    /// The same counts, with a single `discount` in place of the estimated ones. The textbook value
    /// is 0.75.
    ///
    /// # Errors
    /// A discount that is not strictly between 0 and 1.
    pub fn with_discount(self, discount: f64) -> Result<Self> {
        let is_valid = discount > 0.0 && discount < 1.0;
        check_parameter("the discount", discount, is_valid, "between 0 and 1")?;
        let discounts = vec![[discount; 3]; self.order()];
        Self::new(self.grams, Some(discounts))
    }

    /// The order `n`: the length of the longest context, plus one for the predicted token.
    pub fn order(&self) -> usize {
        self.grams.order
    }

    /// Each distinct run of `order` tokens, and its count. The number `alphabet_size` is the end of
    /// a string in the last place, and stands for what lies before its start in the others.
    pub fn counts(&self) -> impl ExactSizeIterator<Item = (&[u32], u64)> {
        let grams = self.grams.tokens.chunks_exact(self.order());
        grams.zip(self.grams.counts.iter().copied())
    }

    /// For each length of context from 0, the discounts of the counts 1, 2 and more.
    pub fn discounts(&self) -> &[[f64; 3]] {
        &self.discounts
    }

    /// Adds `weight` times the distribution after `context`, whose latest token comes first.
    pub(super) fn add_next(
        &self,
        context: impl Iterator<Item = u32>,
        weight: f64,
        probabilities: &mut [f64],
    ) {
        let rest = self.tree.spend(context, weight, |followers, weight| {
            for follower in followers {
                probabilities[follower.token as usize] += weight * follower.mass;
            }
        });
        let even = rest / probabilities.len() as f64;
        probabilities.iter_mut().for_each(|p| *p += even);
    }

    /// What one more symbol, which never occurred, would get after `context`.
    pub(super) fn unseen_after(&self, context: impl Iterator<Item = u32>) -> f64 {
        self.tree.spend(context, 1.0, |_, _| {}) / (self.alphabet_size() + 2) as f64
    }
}

/// Puts `latest` at the front of a context, and drops its oldest token.
pub(super) fn shift<T: Copy>(context: &mut [T], latest: T) {
    if let Some(last) = context.len().checked_sub(1) {
        context.copy_within(..last, 1);
        context[0] = latest;
    }
}

impl SequenceModel for Ngram {
    /// The last `order − 1` tokens, the latest first.
    type State = Vec<u32>;

    fn alphabet_size(&self) -> usize {
        self.grams.alphabet_size
    }

    fn start(&self) -> Vec<u32> {
        vec![self.alphabet_size() as u32; self.order() - 1]
    }

    fn advance(&self, context: &mut Vec<u32>, symbol: u32) {
        shift(context, symbol);
    }

    fn next(&self, context: &Vec<u32>, probabilities: &mut [f64]) {
        probabilities.fill(0.0);
        self.add_next(context.iter().copied(), 1.0, probabilities);
    }

    fn unseen(&self, context: &Vec<u32>) -> f64 {
        self.unseen_after(context.iter().copied())
    }

    fn advance_unseen(&self, context: &mut Vec<u32>) {
        shift(context, u32::MAX);
    }
}
