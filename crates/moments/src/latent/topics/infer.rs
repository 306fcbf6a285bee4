//! The topics of one document.

use polyad_optim::softmax;
use polyad_tensor_core::Matrix;
use pulp::{Simd, WithSimd};

use super::counts::Term;
use crate::Topics;

/// The words that are worked on side by side.
const LANES: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// The words of a document in blocks, of which the last is filled up with words of count 0.
#[derive(Default)]
struct Tokens {
    /// For each block and topic, the probability of each word, over its sum over the topics.
    likelihoods: Vec<Lanes>,
    /// For each block and topic, its share in one token of each word.
    claims: Vec<Lanes>,
    counts: Vec<Lanes>,
}

/// Buffers for one document after another.
pub(super) struct Inference<'a> {
    model: &'a Topics,
    tokens: Tokens,
    proportions: Vec<f64>,
}

impl<'a> Inference<'a> {
    pub(super) fn new(model: &'a Topics) -> Self {
        Self {
            model,
            tokens: Tokens::default(),
            proportions: Vec::new(),
        }
    }

    /// The posterior of a single topic, or the proportions after so many `steps`. In each, a token
    /// is shared out by what the other tokens hold (Asuncion et al., 2009); its own vote would bias
    /// short documents.
    pub(super) fn run(
        &mut self,
        document: impl ExactSizeIterator<Item = Term>,
        steps: usize,
    ) -> &[f64] {
        let Topics {
            words,
            weights,
            concentration,
            ..
        } = self.model;
        self.proportions.clone_from(weights);
        if *concentration == 0.0 {
            self.proportions
                .iter_mut()
                .for_each(|weight| *weight = weight.ln());
            for term in document {
                self.proportions
                    .iter_mut()
                    .zip(words.row(term.word))
                    .for_each(|(log, share)| {
                        *log += term.amount() * share.max(f64::MIN_POSITIVE).ln()
                    });
            }
            softmax(&mut self.proportions);
            return &self.proportions;
        }
        self.tokens.load(document, words);
        let prior = weights
            .iter()
            .map(|weight| ((concentration * weight).min(1e20) as f32).max(1e-6));
        let shares = self.tokens.share_out(&Vec::from_iter(prior), steps);
        let total: f64 = shares.iter().map(|&share| f64::from(share)).sum();
        self.proportions
            .iter_mut()
            .zip(shares)
            .for_each(|(own, share)| *own = f64::from(share) / total);
        &self.proportions
    }

    /// Adds how often each topic gave each word, times `weight`, under the last proportions. A word
    /// counts no more often than its entry of `most_repeats`.
    pub(super) fn add_expected(
        &self,
        document: impl Iterator<Item = Term>,
        most_repeats: &[f64],
        weight: f64,
        expected: &mut Matrix,
    ) {
        for (index, term) in document.enumerate() {
            let sums = expected.row_mut(term.word);
            let count = weight * term.amount().min(most_repeats[term.word]);
            if self.model.concentration == 0.0 {
                polyad_tensor_core::vector::add_scaled(sums, count, &self.proportions);
            } else {
                let claims = &self.tokens.claims[index / LANES * sums.len()..];
                sums.iter_mut()
                    .zip(claims)
                    .for_each(|(sum, claims)| *sum += count * f64::from(claims.0[index % LANES]));
            }
        }
    }
}

impl Tokens {
    fn load(&mut self, document: impl ExactSizeIterator<Item = Term>, words: &Matrix) {
        let topics = words.cols();
        let blocks = document.len().div_ceil(LANES);
        for (buffer, len, value) in [
            (&mut self.likelihoods, blocks * topics, 1.0),
            (&mut self.claims, blocks * topics, 0.0),
            (&mut self.counts, blocks, 0.0),
        ] {
            buffer.clear();
            buffer.resize(len, Lanes([value; LANES]));
        }
        for (index, term) in document.enumerate() {
            let own = words.row(term.word);
            let block = index / LANES;
            let lane = index % LANES;
            let scale = (own.iter().sum::<f64>() + f64::MIN_POSITIVE).recip();
            for (entry, share) in self.likelihoods[block * topics..].iter_mut().zip(own) {
                entry.0[lane] = (share * scale) as f32 + 1e-12;
            }
            self.counts[block].0[lane] = term.amount() as f32;
        }
    }

    /// What each topic holds after so many `steps`, with its `prior`.
    fn share_out(&mut self, prior: &[f32], steps: usize) -> Vec<f32> {
        polyad_tensor_core::processor::instructions().dispatch(Sharing {
            tokens: self,
            prior,
            steps,
        })
    }
}

struct Sharing<'a> {
    tokens: &'a mut Tokens,
    prior: &'a [f32],
    steps: usize,
}

impl WithSimd for Sharing<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let Tokens {
            likelihoods,
            claims,
            counts,
        } = self.tokens;
        let topics = self.prior.len();
        let zero = simd.splat_f32s(0.0);
        let floor = simd.splat_f32s(1e-9);
        let mut shares = vec![1.0; topics];
        let mut held = vec![zero; topics];
        for _ in 0..self.steps {
            held.fill(zero);
            let blocks = likelihoods
                .chunks_exact(topics)
                .zip(claims.chunks_exact_mut(topics));
            for ((likelihoods, claims), counts) in blocks.zip(&*counts) {
                for (v, &count) in S::as_simd_f32s(&counts.0).0.iter().enumerate() {
                    // A token's own vote is 1, or the whole count if that is less.
                    let vote = simd.neg_f32s(simd.min_f32s(count, simd.splat_f32s(1.0)));
                    let mut total = zero;
                    for ((claim, likelihood), &share) in
                        claims.iter_mut().zip(likelihoods).zip(&shares)
                    {
                        let claim = &mut S::as_mut_simd_f32s(&mut claim.0).0[v];
                        let others = simd.max_f32s(
                            simd.mul_add_e_f32s(vote, *claim, simd.splat_f32s(share)),
                            floor,
                        );
                        *claim = simd.mul_f32s(S::as_simd_f32s(&likelihood.0).0[v], others);
                        total = simd.add_f32s(total, *claim);
                    }
                    let scale = simd.div_f32s(simd.splat_f32s(1.0), total);
                    for (claim, held) in claims.iter_mut().zip(&mut held) {
                        let claim = &mut S::as_mut_simd_f32s(&mut claim.0).0[v];
                        *claim = simd.mul_f32s(*claim, scale);
                        *held = simd.mul_add_e_f32s(count, *claim, *held);
                    }
                }
            }
            for ((share, prior), &held) in shares.iter_mut().zip(self.prior).zip(&held) {
                *share = prior + simd.reduce_sum_f32s(held);
            }
        }
        shares
    }
}
