//! The topics of one document.

use polyad_optim::softmax;
use polyad_tensor_core::Matrix;

use crate::Topics;

/// Topics are padded with zeros to a multiple of this, and worked on so many at a time.
const LANES: usize = 8;
type Lanes = [f32; LANES];

/// Buffers for one document after another.
pub(super) struct Inference<'a> {
    model: &'a Topics,
    /// For each word of the document its probability under each topic, over the largest of those.
    rows: Vec<Lanes>,
    /// For each word, the share of each topic in one of its tokens.
    claims: Vec<Lanes>,
    proportions: Vec<f64>,
}

impl<'a> Inference<'a> {
    pub(super) fn new(model: &'a Topics) -> Self {
        Self {
            model,
            rows: Vec::new(),
            claims: Vec::new(),
            proportions: Vec::new(),
        }
    }

    /// The posterior of a single topic, or the proportions after so many `steps`. In each, a token is
    /// shared out by what the other tokens hold (Asuncion et al., 2009); its own vote would bias short documents.
    pub(super) fn run(&mut self, document: &[(u32, u32)], steps: usize) -> &[f64] {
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
            for &(word, count) in document {
                self.proportions
                    .iter_mut()
                    .zip(words.row(word as usize))
                    .for_each(|(log, share)| {
                        *log += f64::from(count) * share.max(f64::MIN_POSITIVE).ln()
                    });
            }
            softmax(&mut self.proportions);
            return &self.proportions;
        }
        let width = weights.len().div_ceil(LANES);
        self.rows.clear();
        self.rows.resize(document.len() * width, [0.0; LANES]);
        for (row, &(word, _)) in self.rows.chunks_exact_mut(width).zip(document) {
            let own = words.row(word as usize);
            let scale = own
                .iter()
                .copied()
                .fold(f64::MIN_POSITIVE, f64::max)
                .recip();
            row.as_flattened_mut()
                .iter_mut()
                .zip(own)
                .for_each(|(entry, share)| *entry = ((share * scale) as f32).max(1e-12));
        }
        self.claims.clear();
        self.claims.resize(self.rows.len(), [0.0; LANES]);
        let mut prior = vec![[0.0; LANES]; width];
        prior
            .as_flattened_mut()
            .iter_mut()
            .zip(weights)
            .for_each(|(prior, weight)| {
                *prior = ((concentration * weight).min(1e20) as f32).max(1e-6)
            });
        let (mut shares, mut next) = (vec![[1.0; LANES]; width], prior.clone());
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for _ in 0..steps {
                    next.copy_from_slice(&prior);
                    for ((row, claims), &(_, count)) in self
                        .rows
                        .chunks_exact(width)
                        .zip(self.claims.chunks_exact_mut(width))
                        .zip(document)
                    {
                        let mut sums = [0.0; LANES];
                        for ((claims, row), shares) in claims.iter_mut().zip(row).zip(&shares) {
                            let mut own = [0.0; LANES];
                            for lane in 0..LANES {
                                // Unlike `f32::max`, this comparison is one vector instruction.
                                let others = shares[lane] - claims[lane];
                                own[lane] = row[lane] * if others > 1e-9 { others } else { 1e-9 };
                                sums[lane] += own[lane];
                            }
                            *claims = own;
                        }
                        let scale = (((sums[0] + sums[4]) + (sums[2] + sums[6]))
                            + ((sums[1] + sums[5]) + (sums[3] + sums[7])))
                            .recip();
                        for (claims, next) in claims.iter_mut().zip(&mut next) {
                            let (mut own, mut sums) = (*claims, *next);
                            for lane in 0..LANES {
                                own[lane] *= scale;
                                sums[lane] += count as f32 * own[lane];
                            }
                            (*claims, *next) = (own, sums);
                        }
                    }
                    std::mem::swap(&mut shares, &mut next);
                }
            },
        );
        let total: f64 = shares.as_flattened()[..weights.len()]
            .iter()
            .map(|&share| f64::from(share))
            .sum();
        self.proportions
            .iter_mut()
            .zip(shares.as_flattened())
            .for_each(|(own, &share)| *own = f64::from(share) / total);
        &self.proportions
    }

    /// Adds how often each topic gave each word, times `weight`, under the last proportions.
    pub(super) fn add_expected(&self, document: &[(u32, u32)], weight: f64, expected: &mut Matrix) {
        let width = self.proportions.len().div_ceil(LANES);
        for (index, &(word, count)) in document.iter().enumerate() {
            let (sums, count) = (expected.row_mut(word as usize), weight * f64::from(count));
            if self.model.concentration == 0.0 {
                polyad_tensor_core::vector::add_scaled(sums, count, &self.proportions);
            } else {
                sums.iter_mut()
                    .zip(self.claims[index * width..].as_flattened())
                    .for_each(|(sum, &claim)| *sum += count * f64::from(claim));
            }
        }
    }
}
