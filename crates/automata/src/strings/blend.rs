//! Averaging two predictors, by the probabilities that each gave the same held-out tokens.

/// An average of a first and a second predictor.
pub(super) struct Blend {
    /// The share of the second, strictly between 0 and 1.
    pub share: f64,
    /// What the average gives each token.
    pub probabilities: Vec<f64>,
}

impl Blend {
    pub(super) fn new(first: &[f64], second: &[f64], share: f64) -> Self {
        let pairs = first.iter().zip(second);
        Self {
            share,
            probabilities: pairs.map(|(p, q)| p + share * (q - p)).collect(),
        }
    }

    /// The likeliest average, after half a token is granted to each predictor. The likelihood is
    /// concave in the share, so bisection finds where its slope is 0.
    pub(super) fn likeliest(first: &[f64], second: &[f64]) -> Self {
        let slope = |share: f64| {
            let pairs = first.iter().zip(second);
            let tokens: f64 = pairs.map(|(p, q)| (q - p) / (p + share * (q - p))).sum();
            tokens + 0.5 / share - 0.5 / (1.0 - share)
        };
        let mut share = 0.5;
        for halvings in 2..24 {
            share += 0.5f64.powi(halvings).copysign(slope(share));
        }
        Self::new(first, second, share)
    }

    /// Whether the tokens are likelier than under `other`, by more than three standard errors.
    pub(super) fn clearly_beats(&self, other: &[f64]) -> bool {
        let pairs = self.probabilities.iter().zip(other);
        let gains = pairs.map(|(own, other)| (own / other).ln());
        let sum: f64 = gains.clone().sum();
        let squares: f64 = gains.map(|gain| gain * gain).sum();
        sum > 3.0 * (squares - sum * sum / other.len() as f64).max(0.0).sqrt()
    }
}
