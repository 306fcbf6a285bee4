//! The Hankel tensor of one length, from examples `y = (x₁ ⊗ ⋯ ⊗ xₗ)·H`. It is held as a matrix of
//! `dˡ` rows.

use polyad_decomp::TensorTrain;
use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, linalg, vector};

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

/// The prefixes of one length, and their targets.
pub(super) struct Sample<'a> {
    pub examples: Vec<(&'a Matrix, &'a [f64])>,
    pub length: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Sample<'_> {
    pub(super) fn size(&self) -> usize {
        self.inputs.saturating_pow(self.length as u32)
    }

    /// The Kronecker products `Z` and the targets `Y`, a few hundred rows at a time.
    fn panels(&self) -> impl Iterator<Item = Result<(Matrix, Matrix)>> {
        self.examples
            .chunks(((1 << 20) / self.size()).clamp(1, 512))
            .map(|chunk| {
                let product = |inputs: &Matrix| {
                    (0..self.length).fold(vec![1.0], |left, t| {
                        left.iter()
                            .flat_map(|left| inputs.row(t).iter().map(move |x| left * x))
                            .collect()
                    })
                };
                let z = Matrix::from_vec(
                    chunk.len(),
                    self.size(),
                    chunk
                        .iter()
                        .flat_map(|(inputs, _)| product(inputs))
                        .collect(),
                )?;
                Ok((
                    z,
                    Matrix::from_fn(chunk.len(), self.outputs, |i, o| chunk[i].1[o])?,
                ))
            })
    }

    /// `ZᵀY/N`, which tends to the tensor for white inputs.
    pub(super) fn correlation(&self) -> Result<Matrix> {
        self.panels().try_fold(
            Matrix::zeros(self.size(), self.outputs)?,
            |mut sum, panel| {
                let (z, y) = panel?;
                sum.view_mut()
                    .add_product(1.0 / self.examples.len() as f64, z.t(), y.view());
                Ok(sum)
            },
        )
    }

    /// `ZᵀZ/N`.
    fn gram(&self) -> Result<Matrix> {
        self.panels().try_fold(
            Matrix::zeros(self.size(), self.size())?,
            |mut sum, panel| {
                sum.add_scaled(1.0 / self.examples.len() as f64, &panel?.0.view().gram()?);
                Ok(sum)
            },
        )
    }

    /// The tensor train of `h` at `rank`.
    pub(super) fn train(&self, h: MatrixRef<'_>, rank: usize) -> Result<TensorTrain> {
        let shape = [vec![self.inputs; self.length], vec![self.outputs]].concat();
        Ok(TensorTrain::params()
            .ranks(vec![rank; self.length])
            .fit(h.as_tensor()?.reshape(&shape)?)?
            .model)
    }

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
        let (gram, correlation) = (self.gram()?, self.correlation()?);
        let rate = polyad_decomp::leading_eigen(gram.view(), 1)?.values[0]
            .max(f64::MIN_POSITIVE)
            .recip();
        let (mut h, mut momentum) = (
            Matrix::zeros(self.size(), self.outputs)?,
            Momentum::default(),
        );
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

/// The solution of normal equations that has the least norm.
pub(super) fn least_norm(gram: Matrix, right: Matrix) -> Result<Matrix> {
    match linalg::Cholesky::new(gram.clone()) {
        Ok(factor) if factor.weakest_pivot() > 1e-9 => Ok(factor.solve(right)),
        _ => {
            let eigen = linalg::symmetric_eigen(gram.view())?;
            let mut along = eigen.vectors.t().matmul(right.view())?;
            along.scale_rows(&Vec::from_iter(eigen.values.iter().map(|&value| {
                if value > 1e-12 * eigen.values[0] {
                    value.recip()
                } else {
                    0.0
                }
            })));
            Ok(eigen.vectors.view().matmul(along.view())?)
        }
    }
}
