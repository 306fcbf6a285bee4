//! The baseline for distributions over strings.

use std::collections::HashMap;

use polyad_automata::{SequenceModel, Strings};

/// What each count gives up to the next shorter context.
const DISCOUNT: f64 = 0.75;

/// An n-gram model with interpolated Kneser-Ney smoothing, down to the uniform distribution.
///
/// The number `alphabet_size` is the start of the string in a context, and its end as a token.
#[derive(Debug, Clone)]
pub struct Ngram {
    order: usize,
    alphabet_size: usize,
    /// How often each token follows a context that is as long as it can be. For a shorter context,
    /// after how many distinct extensions of it the token occurs.
    counts: HashMap<Vec<u32>, HashMap<u32, u32>>,
}

impl Ngram {
    /// Counts `strings`, with contexts of up to `order − 1` tokens.
    pub fn fit(order: usize, strings: &Strings) -> Self {
        let mut model = Self {
            order,
            alphabet_size: strings.alphabet_size(),
            counts: HashMap::new(),
        };
        for string in strings.iter() {
            let mut context = model.start();
            for &token in string.iter().chain(&[model.alphabet_size as u32]) {
                model.count(&context, token);
                model.advance(&mut context, token);
            }
        }
        model
    }

    fn count(&mut self, context: &[u32], token: u32) {
        for first in 0..=context.len() {
            let followers = self.counts.entry(context[first..].to_vec()).or_default();
            let count = followers.entry(token).or_default();
            *count += 1;
            if *count > 1 {
                break;
            }
        }
    }
}

impl SequenceModel for Ngram {
    /// The context.
    type State = Vec<u32>;

    fn alphabet_size(&self) -> usize {
        self.alphabet_size
    }

    fn start(&self) -> Vec<u32> {
        let mut context = Vec::new();
        self.advance(&mut context, self.alphabet_size as u32);
        context
    }

    fn advance(&self, context: &mut Vec<u32>, symbol: u32) {
        context.push(symbol);
        if context.len() >= self.order {
            context.remove(0);
        }
    }

    fn next(&self, context: &Vec<u32>, probabilities: &mut [f64]) {
        probabilities.fill(1.0 / probabilities.len() as f64);
        let shortest_first = (0..=context.len()).rev().map(|first| &context[first..]);
        for followers in shortest_first.map_while(|context| self.counts.get(context)) {
            let total = f64::from(followers.values().sum::<u32>());
            let spare = DISCOUNT * followers.len() as f64 / total;
            probabilities.iter_mut().for_each(|p| *p *= spare);
            for (&token, &count) in followers {
                probabilities[token as usize] += (f64::from(count) - DISCOUNT) / total;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use anyhow::Result;

    use super::*;

    #[test]
    fn a_bigram_backs_off_to_counts_of_distinct_contexts() -> Result<()> {
        let model = Ngram::fit(2, &Strings::from_iter(3, [&[0, 1][..], &[0, 1], &[1]])?);
        // 0 and the end follow one token each, 1 follows two, and 2 never occurs.
        let unigram = [0.25, 1.25, 0.0, 0.25].map(|kept| (kept + 2.25 / 4.0) / 4.0);
        let mix = |kept: [f64; 4], spare: f64, total: f64| {
            [0, 1, 2, 3].map(|token| (kept[token] + spare * unigram[token]) / total)
        };
        for (prefix, expected) in [
            (&[][..], mix([1.25, 0.25, 0.0, 0.0], 1.5, 3.0)),
            (&[1, 0], mix([0.0, 1.25, 0.0, 0.0], 0.75, 2.0)),
            (&[1], mix([0.0, 0.0, 0.0, 2.25], 0.75, 3.0)),
            (&[2], unigram),
        ] {
            let found = model.distribution(prefix)?;
            let agrees = found
                .iter()
                .zip(expected)
                .all(|(p, q)| (p - q).abs() < 1e-15);
            assert!(agrees, "after {prefix:?}: {found:?}, not {expected:?}");
        }
        Ok(())
    }

    #[test]
    fn every_order_gives_positive_probabilities_that_sum_to_one() -> Result<()> {
        let strings = Strings::from_iter(3, (0..9).map(|n| [0, n % 2].repeat(n as usize % 4)))?;
        for order in 1..=5 {
            let model = Ngram::fit(order, &strings);
            for prefix in Strings::up_to(3, 4)?.iter() {
                let next = model.distribution(prefix)?;
                assert!(next.iter().all(|&p| p > 0.0));
                assert!((next.iter().sum::<f64>() - 1.0).abs() < 1e-14);
            }
        }
        Ok(())
    }
}
