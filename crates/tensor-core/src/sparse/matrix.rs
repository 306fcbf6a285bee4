//! Matrices in compressed rows.

use super::{SparseTensor, filled};
use crate::parallel::{for_rows, grain};
use crate::{Error, Matrix, MatrixRef, Real, Result, vector};

/// A sparse matrix in compressed rows.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseMatrix<T = f64> {
    cols: usize,
    /// Where each row starts among the entries, and where the last ends.
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<T>,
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
    /// From `(row, column, value)`, all in range. Each row keeps the order of its entries.
    fn from_entries(
        rows: usize,
        cols: usize,
        entries: impl Iterator<Item = (usize, u32, T)> + Clone,
    ) -> Result<Self> {
        // While the entries are placed, `starts[row + 1]` is where the next of `row` goes.
        let mut starts = filled(rows.saturating_add(2), 0)?;
        entries.clone().for_each(|(row, ..)| starts[row + 2] += 1);
        for row in 1..starts.len() {
            starts[row] += starts[row - 1];
        }
        let count = starts.pop().unwrap_or(0);
        let mut columns = filled(count, 0)?;
        let mut values = filled(count, T::ZERO)?;
        entries.for_each(|(row, column, value)| {
            let slot = &mut starts[row + 1];
            columns[*slot] = column;
            values[*slot] = value;
            *slot += 1;
        });
        Ok(Self {
            cols,
            starts,
            columns,
            values,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// `[rows, cols]`.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows(), self.cols]
    }

    /// The columns and the values of the entries of row `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> (&[u32], &[T]) {
        let range = self.starts[i]..self.starts[i + 1];
        (&self.columns[range.clone()], &self.values[range])
    }

    /// `self · z`.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] or [`Error::TooLarge`].
    pub fn matmul(&self, z: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        check_product(self.shape(), z.shape())?;
        let z = z.try_to_matrix()?;
        let width = z.cols();
        let mut product = Matrix::zeros(self.rows(), width)?;
        let work = 2 * width * self.values.len() / self.rows().max(1);
        for_rows(product.as_mut_slice(), width, grain(work), |rows, out| {
            for (i, out) in rows.zip(out.chunks_exact_mut(width)) {
                let (columns, values) = self.row(i);
                for (&column, &value) in columns.iter().zip(values) {
                    vector::add_scaled(out, value, z.row(column as usize));
                }
            }
        });
        Ok(product)
    }

    /// `selfᵀ · z`.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] or [`Error::TooLarge`].
    pub fn transpose_matmul(&self, z: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        check_product([self.cols, self.rows()], z.shape())?;
        let z = z.try_to_matrix()?;
        let mut product = Matrix::zeros(self.cols, z.cols())?;
        for i in 0..self.rows() {
            let (columns, values) = self.row(i);
            for (&column, &value) in columns.iter().zip(values) {
                vector::add_scaled(product.row_mut(column as usize), value, z.row(i));
            }
        }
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
