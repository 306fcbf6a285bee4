//! Dense row-major matrices. Unlike tensors, they may have no rows or no columns.

mod product;
mod view;
mod view_mut;

use std::ops::{Index, IndexMut};

pub(crate) use product::multiply;
pub use view::MatrixRef;
pub use view_mut::MatrixMut;

use crate::{Error, Real, Result, Tensor, memory, vector};

/// An owned row-major matrix. Most operations are on its [`view`](Self::view).
///
/// ```
/// use polyad_tensor_core::Matrix;
///
/// let a = Matrix::from_vec(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(a.t().matmul(a.view())?.as_slice(), [10.0, 14.0, 14.0, 20.0]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, PartialEq)]
pub struct Matrix<T = f64> {
    rows: usize,
    cols: usize,
    data: Vec<T>,
}

impl<T: Clone> Clone for Matrix<T> {
    fn clone(&self) -> Self {
        Self {
            data: memory::collect(self.data.iter().cloned()),
            ..*self
        }
    }
}

impl<T: Real> Matrix<T> {
    /// A matrix of zeros.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        Ok(Self {
            rows,
            cols,
            data: memory::zeros(&[rows, cols])?,
        })
    }

    /// The identity matrix.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn identity(size: usize) -> Result<Self> {
        let mut matrix = Self::zeros(size, size)?;
        matrix.add_diagonal(T::ONE);
        Ok(matrix)
    }

    /// Takes `data` as the rows, one after another.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`] unless there are `rows · cols` entries.
    pub fn from_vec(rows: usize, cols: usize, data: Vec<T>) -> Result<Self> {
        check_len(rows, cols, data.len())?;
        Ok(Self { rows, cols, data })
    }

    /// The matrix of `entry(i, j)`, called row by row.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut entry: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols)?;
        for (i, row) in matrix.iter_rows_mut().enumerate() {
            row.iter_mut()
                .enumerate()
                .for_each(|(j, value)| *value = entry(i, j));
        }
        Ok(matrix)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// `[rows, cols]`.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// Borrows the matrix.
    pub fn view(&self) -> MatrixRef<'_, T> {
        MatrixRef::from_parts(&self.data, self.shape(), [self.cols, 1])
    }

    /// Borrows the matrix for writing.
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut::from_parts(&mut self.data, self.rows, self.cols, self.cols)
    }

    /// Borrows the transpose.
    pub fn t(&self) -> MatrixRef<'_, T> {
        self.view().t()
    }

    /// Row `i`. Panics if there is none.
    pub fn row(&self, i: usize) -> &[T] {
        &self.data[i * self.cols..][..self.cols]
    }

    /// Row `i`, for writing. Panics if there is none.
    pub fn row_mut(&mut self, i: usize) -> &mut [T] {
        &mut self.data[i * self.cols..][..self.cols]
    }

    /// The rows in order. A matrix without columns yields none.
    pub fn iter_rows(&self) -> impl ExactSizeIterator<Item = &[T]> {
        self.data.chunks_exact(self.cols.max(1))
    }

    /// The rows in order, for writing.
    pub fn iter_rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        self.data.chunks_exact_mut(self.cols.max(1))
    }

    /// The entries, row by row.
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The entries, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// Gives up the entries.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }

    /// The same entries as a tensor of `shape`, without a copy.
    ///
    /// # Errors
    /// As [`Tensor::from_vec`].
    pub fn into_tensor(self, shape: &[usize]) -> Result<Tensor<T>> {
        Tensor::from_vec(shape, self.data)
    }

    /// A copy in another precision.
    pub fn cast<U: Real>(&self) -> Matrix<U> {
        Matrix {
            rows: self.rows,
            cols: self.cols,
            data: vector::cast(&self.data),
        }
    }

    /// The matrix in another precision, without a copy if it already has it.
    pub fn into_cast<U: Real>(self) -> Matrix<U> {
        Matrix {
            rows: self.rows,
            cols: self.cols,
            data: vector::into_cast(self.data),
        }
    }

    /// Whether no entry is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.data.iter().all(|value| value.is_finite())
    }

    /// The entries `(i, i)`.
    pub fn diagonal(&self) -> Vec<T> {
        (0..self.rows.min(self.cols))
            .map(|i| self[[i, i]])
            .collect()
    }

    /// Adds `value` to the entries `(i, i)`.
    pub fn add_diagonal(&mut self, value: T) {
        (0..self.rows.min(self.cols)).for_each(|i| self[[i, i]] += value);
    }

    /// Multiplies row `i` by `scales[i]`. Panics unless there is one scale for each row.
    pub fn scale_rows(&mut self, scales: &[T]) {
        assert_eq!(scales.len(), self.rows, "one scale for each row");
        self.iter_rows_mut()
            .zip(scales)
            .for_each(|(row, &scale)| vector::scale(row, scale));
    }

    /// Multiplies column `j` by `scales[j]`. Panics unless there is one scale for each column.
    pub fn scale_columns(&mut self, scales: &[T]) {
        assert_eq!(scales.len(), self.cols, "one scale for each column");
        for row in self.iter_rows_mut() {
            row.iter_mut()
                .zip(scales)
                .for_each(|(value, &scale)| *value *= scale);
        }
    }

    /// `self ← self + alpha · other`. Panics if the shapes differ.
    pub fn add_scaled(&mut self, alpha: T, other: &Self) {
        assert_eq!(self.shape(), other.shape(), "sum of unequal shapes");
        vector::add_scaled(&mut self.data, alpha, &other.data);
    }

    /// The Euclidean norm of each column.
    pub fn column_norms(&self) -> Vec<f64> {
        let mut squares = vec![0.0; self.cols];
        for row in self.iter_rows() {
            squares
                .iter_mut()
                .zip(row)
                .for_each(|(sum, value)| *sum += value.to_f64().powi(2));
        }
        squares.into_iter().map(f64::sqrt).collect()
    }

    /// Copies the lower triangle of a square matrix onto the upper.
    pub(crate) fn mirror_lower(&mut self) {
        let n = self.rows;
        for rows in crate::parallel::steps(0..n, 16) {
            for j in 0..rows.end {
                (rows.start.max(j + 1)..rows.end)
                    .for_each(|i| self.data[j * n + i] = self.data[i * n + j]);
            }
        }
    }
}

fn check_len(rows: usize, cols: usize, found: usize) -> Result<()> {
    let expected = rows.saturating_mul(cols);
    if expected != found {
        return Err(Error::LengthMismatch {
            shape: vec![rows, cols],
            expected,
            found,
        });
    }
    Ok(())
}

impl<T> Index<[usize; 2]> for Matrix<T> {
    type Output = T;

    #[inline]
    fn index(&self, [i, j]: [usize; 2]) -> &T {
        &self.data[i * self.cols..][..self.cols][j]
    }
}

impl<T> IndexMut<[usize; 2]> for Matrix<T> {
    #[inline]
    fn index_mut(&mut self, [i, j]: [usize; 2]) -> &mut T {
        &mut self.data[i * self.cols..][..self.cols][j]
    }
}
