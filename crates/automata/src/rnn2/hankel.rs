//! The Hankel tensor of one length, from examples `y = (x₁ ⊗ ⋯ ⊗ xₗ)·H`. It is held as a matrix of
//! `dˡ` rows.

use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, linalg, vector};

use super::sample::{Sample, least_norm};
use super::train;
use crate::Result;

/// The most rows of a Hankel tensor whose normal equations are formed.
pub(super) const MAX_DENSE: usize = 2048;
const MAX_ROUNDS: usize = 1000;
const TOLERANCE: f64 = 1e-10;

/// How a Hankel tensor is recovered from examples.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Least squares given twice the examples that it needs; else TIHT, or ALS if the tensor is
    /// large.
    #[default]
    Auto,
    /// The solution of least norm. It needs `dˡ` examples.
    LeastSquares,
    /// Iterative hard thresholding: gradient steps, each cut to the rank in the most even
    /// unfolding.
    Iht,
    /// The same, cut to the rank in every unfolding of a tensor train.
    Tiht,
    /// Alternating least squares on the cores of a tensor train.
    Als,
}

impl Sample<'_> {
    pub(super) fn recover(
        &self,
        recovery: Recovery,
        rank: usize,
        seed: u64,
        observer: &Observer,
    ) -> Result<Matrix> {
        observer.report("Hankel tensors", self.length, self.length + 1, None)?;
        let recovery = match recovery {
            _ if self.length == 0 => Recovery::LeastSquares,
            Recovery::Auto if self.size() > MAX_DENSE => Recovery::Als,
            Recovery::Auto if self.examples.len() < 2 * self.size() => Recovery::Tiht,
            recovery => recovery,
        };
        match recovery {
            Recovery::Als => train::alternate(
                self,
                rank,
                &mut Random::stream(seed, self.length as u64),
                observer,
            ),
            Recovery::Tiht => self.threshold(
                |h| {
                    Ok(Matrix::from_vec(
                        h.rows(),
                        h.cols(),
                        self.train(h.view(), rank)?.reconstruct()?.into_vec(),
                    )?)
                },
                observer,
            ),
            Recovery::Iht => self.threshold(
                |h| {
                    let rows = self.inputs.pow(self.length.div_ceil(2) as u32);
                    let unfolding = MatrixRef::new(rows, h.as_slice().len() / rows, h.as_slice())?;
                    let left = linalg::svd(unfolding)?.u;
                    let kept = left.view().columns(0..rank.min(left.cols()));
                    Ok(Matrix::from_vec(
                        h.rows(),
                        h.cols(),
                        kept.matmul(kept.t().matmul(unfolding)?.view())?.into_vec(),
                    )?)
                },
                observer,
            ),
            _ => least_norm(self.gram()?, self.correlation()?),
        }
    }

    /// Projected gradient descent. Without its momentum it would crawl.
    fn threshold(
        &self,
        project: impl Fn(&Matrix) -> Result<Matrix>,
        observer: &Observer,
    ) -> Result<Matrix> {
        let gram = self.gram()?;
        let correlation = self.correlation()?;
        let rate = polyad_decomp::leading_eigen(gram.view(), 1)?.values[0]
            .max(f64::MIN_POSITIVE)
            .recip();
        let mut h = Matrix::zeros(self.size(), self.outputs)?;
        let mut momentum = Momentum::default();
        let mut ahead = h.clone();
        for round in 0..MAX_ROUNDS {
            observer.report("hard thresholding", round, MAX_ROUNDS, None)?;
            let mut moved = ahead.clone();
            moved.add_scaled(rate, &correlation);
            moved
                .view_mut()
                .add_product(-rate, gram.view(), ahead.view());
            let next = project(&moved)?;
            let mut step = next.clone();
            step.add_scaled(-1.0, &std::mem::replace(&mut h, next));
            if vector::norm(step.as_slice()) <= TOLERANCE * vector::norm(h.as_slice()) {
                break;
            }
            ahead.add_scaled(-1.0, &h);
            if vector::dot(ahead.as_slice(), step.as_slice()) > 0.0 {
                momentum.restart();
            }
            ahead = h.clone();
            momentum.extrapolate(ahead.as_mut_slice());
        }
        Ok(h)
    }
}
