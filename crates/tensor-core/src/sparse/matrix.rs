//! Matrices in compressed rows.

use std::borrow::Cow;

use super::SparseTensor;
use crate::parallel::{for_rows, grain};
use crate::{CompressedRows, Error, Matrix, MatrixRef, Real, Result, vector};

/// A sparse matrix in compressed rows.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseMatrix<T = f64> {
    cols: usize,
    rows: CompressedRows<(u32, T)>,
}

impl<T: Real> SparseTensor<T> {
    /// The unfolding along `mode`, without its empty columns: `Iₙ` rows, and a column for each
    /// fibre along `mode` that has an entry, in row-major order. Its left singular vectors and
    /// its singular values are those of the whole unfolding.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`] or [`Error::TooLarge`].
    pub fn unfold(&self, mode: usize) -> Result<SparseMatrix<T>> {
        self.check_mode(mode)?;
        let others: Vec<usize> = (0..self.order()).filter(|&other| other != mode).collect();
        let positions = self.pattern.sorted(&others)?;
        let fibres = positions.chunk_by(|&a, &b| {
            let [a, b] = [a, b].map(|position| self.pattern.places_of(position as usize));
            others.iter().all(|&other| a[other] == b[other])
        });
        let entries = fibres.clone().zip(0..).flat_map(|(fibre, column)| {
            let entries = fibre.iter().map(|&position| self.entry(position as usize));
            entries.map(move |entry| (entry.index(mode), column, entry.value))
        });
        SparseMatrix::from_entries(self.shape[mode], fibres.count(), entries)
    }
}

impl<T: Real> SparseMatrix<T> {
    /// From `(row, column, value)` in any order. Each row keeps the order of its entries, and
    /// products add those that share a column.
    ///
    /// # Errors
    /// [`Error::EntryOutOfRange`] or [`Error::TooLarge`].
    pub fn from_entries(
        rows: usize,
        cols: usize,
        entries: impl Iterator<Item = (usize, u32, T)> + Clone,
    ) -> Result<Self> {
        let indices = entries.clone().map(|(i, j, _)| [i, j as usize]);
        if let Some((row, index)) = indices
            .enumerate()
            .find(|&(_, [i, j])| i >= rows || j >= cols)
        {
            return Err(Error::EntryOutOfRange {
                row,
                index: index.to_vec(),
                shape: vec![rows, cols],
            });
        }
        let entries = entries.map(|(row, column, value)| (row, (column, value)));
        Ok(Self {
            cols,
            rows: CompressedRows::from_entries(rows, entries)?,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// `[rows, cols]`.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows(), self.cols]
    }

    /// The column and the value of each entry of row `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> &[(u32, T)] {
        self.rows.row(i)
    }

    /// `self · z`.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] or [`Error::TooLarge`].
    pub fn matmul(&self, z: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        check_product(self.shape(), z.shape())?;
        let width = z.cols();
        let z = contiguous(z)?;
        let mut product = Matrix::zeros(self.rows(), width)?;
        let work = 2 * width * self.rows.entries().len() / self.rows().max(1);
        for_rows(product.as_mut_slice(), width, grain(work), |rows, out| {
            for (i, out) in rows.zip(out.chunks_exact_mut(width)) {
                for &(column, value) in self.row(i) {
                    vector::add_scaled(out, value, &z[column as usize * width..][..width]);
                }
            }
        });
        Ok(product)
    }
}

fn check_product(left: [usize; 2], right: [usize; 2]) -> Result<()> {
    if left[1] == right[0] {
        return Ok(());
    }
    Err(Error::ShapeMismatch {
        operation: "a matrix product",
        left: left.to_vec(),
        right: right.to_vec(),
    })
}

/// The entries of `z` in row-major order.
fn contiguous<T: Real>(z: MatrixRef<'_, T>) -> Result<Cow<'_, [T]>> {
    Ok(if z.strides() == [z.cols(), 1] {
        Cow::Borrowed(&z.data()[..z.rows() * z.cols()])
    } else {
        Cow::Owned(z.try_to_matrix()?.into_vec())
    })
}
