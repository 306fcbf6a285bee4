//! Block Lanczos iteration that hands out each product, so that it can be a pass over distant data.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, Random};

use crate::{Result, samples};

/// An orthonormal basis in blocks, and the operator in that basis.
#[derive(Debug, Clone)]
pub(super) struct Krylov {
    blocks: Vec<Matrix>,
    /// For each block that was multiplied, its image's inner products with the blocks up to itself.
    overlaps: Vec<Matrix>,
    random: Random,
}

impl Krylov {
    pub(super) fn new(size: usize, width: usize, seed: u64) -> Result<Self> {
        let mut random = Random::new(seed);
        Ok(Self {
            blocks: vec![random.orthonormal(size, width)?],
            overlaps: Vec::new(),
            random,
        })
    }

    /// The columns to multiply next.
    pub(super) fn block(&self) -> &Matrix {
        &self.blocks[self.blocks.len() - 1]
    }

    /// Takes their `image`, and returns whether there is another block: within `most`, and within
    /// the whole space.
    pub(super) fn extend(&mut self, image: Matrix, most: usize) -> Result<bool> {
        let parts = self
            .blocks
            .iter()
            .map(|block| image.t().matmul(block.view()))
            .collect::<Result<Vec<_>, _>>()?;
        self.overlaps
            .push(samples::beside(&Vec::from_iter(&parts))?);
        let width = image
            .cols()
            .min(image.rows() - self.blocks.iter().map(Matrix::cols).sum::<usize>());
        if width == 0 || self.blocks.len() == most {
            return Ok(false);
        }
        // A trace of noise supplies directions once the space is invariant and the image has none.
        let trace = 1e-14 * image.view().as_tensor()?.norm().max(1e-200)
            / (image.as_slice().len() as f64).sqrt();
        let mut next = Matrix::from_fn(image.rows(), width, |i, j| {
            image[[i, j]] + trace * (self.random.uniform() - 0.5)
        })?;
        for round in 0..4 {
            for block in &self.blocks {
                let overlap = block.t().matmul(next.view())?;
                next.view_mut()
                    .add_product(-1.0, block.view(), overlap.view());
            }
            let qr = linalg::qr(next.view())?;
            next = qr.q;
            if round > 0 && qr.r.diagonal().iter().all(|length| length.abs() > 0.7) {
                break;
            }
        }
        self.blocks.push(next);
        Ok(true)
    }

    /// The largest Ritz pairs, at most `count`.
    pub(super) fn eigen(&self, count: usize) -> Result<Eigen> {
        let size = self.blocks.iter().map(Matrix::cols).sum();
        let mut projected = Matrix::zeros(size, size)?;
        projected
            .iter_rows_mut()
            .zip(self.overlaps.iter().flat_map(Matrix::iter_rows))
            .for_each(|(row, known)| row[..known.len()].copy_from_slice(known));
        let (eigen, count) = (linalg::symmetric_eigen(projected.view())?, count.min(size));
        let (mut vectors, mut first) = (Matrix::zeros(self.block().rows(), count)?, 0);
        for block in &self.blocks {
            vectors.view_mut().add_product(
                1.0,
                block.view(),
                eigen
                    .vectors
                    .view()
                    .row_range(first..first + block.cols())
                    .columns(0..count),
            );
            first += block.cols();
        }
        Ok(Eigen::new(eigen.values[..count].to_vec(), vectors))
    }
}
