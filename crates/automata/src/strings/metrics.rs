//! How well a model predicts strings.

use crate::{Error, Result};

/// Averages over all positions of some strings, the end of each included.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The exponential of the mean of `−ln p` of the true token.
    pub perplexity: f64,
    /// The share of positions at which the likeliest token is not the true one.
    pub word_error_rate: f64,
    /// The sum of the natural logs of the strings' probabilities.
    pub log_likelihood: f64,
}

/// What one string adds to a score.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub log_probability: f64,
    misses: usize,
}

impl Tally {
    /// Among equally likely tokens, the first is the model's guess.
    pub(super) fn add(&mut self, probabilities: &[f64], token: usize) {
        let own = probabilities[token];
        self.log_probability += own.ln();
        let is_beaten = probabilities[..token].iter().any(|&other| other >= own)
            || probabilities[token..].iter().any(|&other| other > own);
        self.misses += usize::from(is_beaten);
    }
}

impl Score {
    pub(super) fn new(tallies: &[Tally], positions: usize) -> Self {
        let log_likelihood: f64 = tallies.iter().map(|tally| tally.log_probability).sum();
        let misses: usize = tallies.iter().map(|tally| tally.misses).sum();
        Self {
            perplexity: (-log_likelihood / positions as f64).exp(),
            word_error_rate: misses as f64 / positions as f64,
            log_likelihood,
        }
    }
}

/// The score of the PAutomaC competition, `exp(−Σ p·ln q)`, where the `target` probabilities `p`
/// and the model's `q`, given as logs, are each rescaled to sum to 1. It is least at `q = p`.
///
/// # Errors
/// Lengths that differ; targets that are negative, not finite or all zero.
pub fn pautomac_score(target: &[f64], log_probabilities: &[f64]) -> Result<f64> {
    if target.len() != log_probabilities.len() {
        return Err(Error::CountMismatch {
            what: "target probabilities",
            expected: log_probabilities.len(),
            found: target.len(),
        });
    }
    let total: f64 = target.iter().sum();
    if !(total > 0.0 && total.is_finite()) || target.iter().any(|&p| p < 0.0) {
        return Err(Error::Unsupported(
            "target probabilities must be finite, not negative, and not all zero",
        ));
    }
    let largest = log_probabilities.iter().copied().fold(f64::MIN, f64::max);
    let log_total = largest
        + log_probabilities
            .iter()
            .map(|log| (log - largest).exp())
            .sum::<f64>()
            .max(1.0)
            .ln();
    let terms = target
        .iter()
        .zip(log_probabilities)
        .filter(|(p, _)| **p > 0.0);
    Ok(terms
        .map(|(p, log)| p / total * (log_total - log))
        .sum::<f64>()
        .exp())
}

/// NDCG@5 of one ranking, as in the SPiCe competition: the true probabilities of the model's five
/// likeliest tokens, discounted by `log₂(rank + 1)`, over the most that any ranking gets.
///
/// `probabilities` is the model's distribution, and `target` lists `(token, true probability)`.
pub fn ndcg_at_5(probabilities: &[f64], target: &[(usize, f64)]) -> f64 {
    let discounted = |gains: &mut dyn Iterator<Item = f64>| {
        gains
            .zip(2..7)
            .map(|(gain, place)| gain / f64::from(place).log2())
            .sum::<f64>()
    };
    let mut ranking: Vec<usize> = (0..probabilities.len()).collect();
    ranking.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    let mut ideal: Vec<f64> = target.iter().map(|&(_, probability)| probability).collect();
    ideal.sort_by(|a, b| b.total_cmp(a));
    let gain = |token: usize| {
        target
            .iter()
            .find(|&&(next, _)| next == token)
            .map_or(0.0, |&(_, probability)| probability)
    };
    discounted(&mut ranking.into_iter().map(gain))
        / discounted(&mut ideal.into_iter()).max(f64::MIN_POSITIVE)
}
