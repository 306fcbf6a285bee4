//! The examples of one length, and the normal equations that they give for its Hankel tensor.

use polyad_decomp::TensorTrain;
use polyad_tensor_core::{Matrix, MatrixRef, linalg};

use crate::Result;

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
    pub(super) fn gram(&self) -> Result<Matrix> {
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
