//! Block Lanczos iteration that hands out each product, so that it can be a pass over distant data.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Random};

use crate::{Result, Select};

/// An orthonormal basis that grows by blocks, and a symmetric operator in that basis.
///
/// The caller multiplies [`block`](Self::block), [records](Self::record) the images, and then
/// either [extends](Self::extend) the basis by them or takes the [eigenpairs](Self::eigen).
#[derive(Debug, Clone)]
pub struct Lanczos {
    size: usize,
    /// The vectors, row by row.
    basis: Vec<f64>,
    /// The newest vectors, as columns.
    block: Matrix,
    /// For each block that was recorded, its images' inner products with the basis up to itself.
    overlaps: Vec<Matrix>,
    random: Random,
}

/// The leading eigenpairs of the operator within the basis.
pub(crate) struct Ritz {
    pub values: Vec<f64>,
    /// A row for each value: the coordinates of its vector in the basis.
    pub rotation: Matrix,
    /// The largest magnitude of any eigenvalue, leading or not.
    pub largest: f64,
}

impl Lanczos {
    /// Starts from the span of the rows of `start`.
    ///
    /// # Errors
    /// Too little memory; an entry that is not finite.
    pub fn new(start: MatrixRef<'_>, random: Random) -> Result<Self> {
        let mut lanczos = Self {
            size: start.cols(),
            basis: Vec::new(),
            block: Matrix::zeros(start.cols(), 0)?,
            overlaps: Vec::new(),
            random,
        };
        lanczos.extend(start)?;
        Ok(lanczos)
    }

    /// The columns to multiply next.
    pub fn block(&self) -> &Matrix {
        &self.block
    }

    /// The blocks that were recorded since the last restart.
    pub fn recorded(&self) -> usize {
        self.overlaps.len()
    }

    /// Whether the basis spans the whole space.
    pub fn is_complete(&self) -> bool {
        self.len() == self.size
    }

    fn len(&self) -> usize {
        self.basis.len() / self.size
    }

    /// The vectors so far, as rows.
    ///
    /// # Errors
    /// None in practice, since the basis holds whole rows.
    pub fn basis(&self) -> Result<MatrixRef<'_>> {
        Ok(MatrixRef::new(self.len(), self.size, &self.basis)?)
    }

    /// Takes the `images` of the newest vectors, as rows, and returns their inner products with the
    /// basis.
    ///
    /// # Errors
    /// Rows of another length.
    pub fn record(&mut self, images: MatrixRef<'_>) -> Result<&Matrix> {
        let overlaps = images.matmul(self.basis()?.t())?;
        Ok(self.overlaps.push_mut(overlaps))
    }

    /// Adds what `rows` have beyond the basis, which must not be complete, as the next block.
    ///
    /// # Errors
    /// Rows of another length; an entry that is not finite.
    pub fn extend(&mut self, rows: MatrixRef<'_>) -> Result<()> {
        let count = rows.rows().min(self.size - self.len());
        let mut block = rows.row_range(0..count).try_to_matrix()?;
        let largest = block
            .as_slice()
            .iter()
            .fold(f64::MIN_POSITIVE, |largest, entry| largest.max(entry.abs()));
        // A trace of noise supplies directions once the space is invariant and the block has none.
        for entry in block.as_mut_slice() {
            *entry = *entry / largest + 1e-15 * (self.random.uniform() - 0.5);
        }
        // A round leaves the rows orthogonal to the basis only if it barely shortens them.
        for round in 0..4 {
            let basis = self.basis()?;
            let overlaps = block.view().matmul(basis.t())?;
            block.view_mut().add_product(-1.0, overlaps.view(), basis);
            let qr = linalg::qr(block.t())?;
            block = qr.q.t().to_matrix();
            self.block = qr.q;
            if round > 0 && qr.r.diagonal().iter().all(|length| length.abs() > 0.7) {
                break;
            }
        }
        self.basis.extend(block.as_slice());
        Ok(())
    }

    /// The largest Ritz pairs, at most `count`. Every block must have been recorded.
    ///
    /// # Errors
    /// An image that was not finite.
    pub fn eigen(&self, count: usize) -> Result<Eigen> {
        let ritz = self.ritz(Select::Largest, count)?;
        let vectors = self.basis()?.t().matmul(ritz.rotation.t())?;
        Ok(Eigen::new(ritz.values, vectors))
    }

    /// Shrinks the basis to its `count` leading Ritz vectors, whose images are to be recorded next.
    pub(super) fn restart(&mut self, select: Select, count: usize) -> Result<Ritz> {
        let ritz = self.ritz(select, count)?;
        self.basis = ritz.rotation.view().matmul(self.basis()?)?.into_vec();
        self.overlaps.clear();
        Ok(ritz)
    }

    /// The `count` leading Ritz values. Every block must have been recorded.
    pub(crate) fn ritz(&self, select: Select, count: usize) -> Result<Ritz> {
        // The lower triangle is all that is known, and all that is read.
        let mut projected = Matrix::zeros(self.len(), self.len())?;
        let known = self.overlaps.iter().flat_map(Matrix::iter_rows);
        for (row, known) in projected.iter_rows_mut().zip(known) {
            row[..known.len()].copy_from_slice(known);
        }
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(projected.view())?;
        let mut order = Vec::from_iter(0..values.len());
        if select == Select::LargestMagnitude {
            order.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
        }
        order.truncate(count);
        Ok(Ritz {
            values: order.iter().map(|&i| values[i]).collect(),
            rotation: Matrix::from_fn(order.len(), values.len(), |i, j| vectors[[j, order[i]]])?,
            largest: values
                .iter()
                .fold(0.0, |largest, value| value.abs().max(largest)),
        })
    }
}
