//! The training data, with the strings that are rotations of each other merged.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::CircularWa;
use super::magnitude::peak;
use super::targets::check_targets;
use crate::{Error, Result, Strings};

/// All rotations of one string.
pub(super) struct Necklace {
    /// The least rotation.
    pub word: Vec<u32>,
    /// The mean of the values given.
    pub value: f64,
    /// What multiplies the residual: the root of their number, over the largest of all values.
    pub weight: f64,
}

pub(super) struct Necklaces {
    /// The symbols that occur, rising. Words use positions in this list.
    pub symbols: Vec<u32>,
    /// By length, then by word.
    pub list: Vec<Necklace>,
}

impl Necklaces {
    pub(super) fn new(strings: &Strings, values: &[f64]) -> Result<Self> {
        check_targets(values, strings.len(), "strings")?;
        if let Some(index) = strings.iter().position(<[u32]>::is_empty) {
            return Err(Error::EmptyCircle { index });
        }
        let mut symbols = Vec::from_iter(strings.iter().flatten().copied());
        symbols.sort_unstable();
        symbols.dedup();
        let mut means = BTreeMap::<_, (f64, f64)>::new();
        for (string, &value) in strings.iter().zip(values) {
            let word = Vec::from_iter(
                string
                    .iter()
                    .map(|symbol| symbols.partition_point(|seen| seen < symbol) as u32),
            );
            let (mean, count) = means
                .entry((word.len(), least_rotation(&word)))
                .or_default();
            *count += 1.0;
            *mean += value / *count - *mean / *count;
        }
        let scale = Some(peak(values))
            .filter(|peak| peak.is_normal())
            .unwrap_or(1.0);
        let list = means
            .into_iter()
            .map(|((_, word), (value, count))| Necklace {
                word,
                value,
                weight: count.sqrt() / scale,
            })
            .collect();
        Ok(Self { symbols, list })
    }

    /// The value of any rotation of `word`.
    pub(super) fn value(&self, word: &[u32]) -> Option<f64> {
        let least = least_rotation(word);
        let found = self.list.binary_search_by(|necklace| {
            (necklace.word.len(), &necklace.word).cmp(&(least.len(), &least))
        });
        found.ok().map(|index| self.list[index].value)
    }

    /// The length up to which every word has a value.
    pub(super) fn complete_length(&self) -> usize {
        let rotations = |Necklace { word, .. }: &Necklace| {
            let is_period =
                |&p: &usize| word.len().is_multiple_of(p) && word[p..] == word[..word.len() - p];
            (1..word.len()).find(is_period).unwrap_or(word.len())
        };
        let is_complete = |(level, length): &(&[Necklace], u32)| {
            level[0].word.len() == *length as usize
                && self.symbols.len().checked_pow(*length)
                    == Some(level.iter().map(rotations).sum())
        };
        self.levels().zip(1..).take_while(is_complete).count()
    }

    /// The `g` for which `gᵐ` best follows the size of the values of length `m`.
    pub(super) fn growth(&self) -> f64 {
        let mut cross = 0.0;
        let mut square = 0.0;
        for level in self.levels() {
            let length = level[0].word.len() as f64;
            let size = level
                .iter()
                .fold(0.0, |sum, necklace| necklace.value.hypot(sum))
                / (level.len() as f64).sqrt();
            if size.is_normal() {
                cross += length * size.ln();
                square += length * length;
            }
        }
        if square > 0.0 {
            (cross / square).exp()
        } else {
            1.0
        }
    }

    /// The growth of a random start, whose values at no length are to dwarf the largest given.
    pub(super) fn start_growth(&self) -> f64 {
        let largest = self
            .list
            .iter()
            .map(|necklace| necklace.value.abs())
            .fold(0.0, f64::max);
        self.levels()
            .map(|level| largest.powf((level[0].word.len() as f64).recip()))
            .fold(self.growth(), f64::min)
    }

    /// How many numbers determine a function of so many states: the weights, less the changes of
    /// basis.
    pub(super) fn freedom(&self, states: usize) -> usize {
        match self.symbols.len() {
            1 => states,
            symbols => (symbols - 1) * states * states + 1,
        }
    }

    fn levels(&self) -> impl Iterator<Item = &[Necklace]> {
        self.list.chunk_by(|a, b| a.word.len() == b.word.len())
    }
}

/// The weighted values of `model`, which are infinite where it overflows.
pub(super) fn weighted_values(model: &CircularWa, necklaces: &[Necklace]) -> Vec<f64> {
    necklaces
        .iter()
        .map(|necklace| necklace.weight * model.value(&necklace.word).unwrap_or(f64::INFINITY))
        .collect()
}

/// The weighted squared error of `model`, as a share of that of the zero function unless that is 0.
pub(super) fn misfit(model: &CircularWa, necklaces: &[Necklace]) -> f64 {
    let targets = || {
        necklaces
            .iter()
            .map(|necklace| necklace.weight * necklace.value)
    };
    let error: f64 = weighted_values(model, necklaces)
        .into_iter()
        .zip(targets())
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    let total: f64 = targets().map(|target| target * target).sum();
    if total > 0.0 { error / total } else { error }
}

/// The first of the rotations in lexicographic order, in linear time: of two starts that agree for
/// `matched` symbols, the larger and the `matched` after it are out.
fn least_rotation(word: &[u32]) -> Vec<u32> {
    let len = word.len();
    let mut a = 0;
    let mut b = 1;
    let mut matched = 0;
    while a < len && b < len && matched < len {
        match word[(a + matched) % len].cmp(&word[(b + matched) % len]) {
            Ordering::Equal => matched += 1,
            Ordering::Greater => (a, matched) = (a + matched + 1, 0),
            Ordering::Less => (b, matched) = (b + matched + 1, 0),
        }
        b += usize::from(a == b);
    }
    let (head, tail) = word.split_at(a.min(b));
    [tail, head].concat()
}
