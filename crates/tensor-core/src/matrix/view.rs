use std::ops::{Index, Range};

use super::{Matrix, check_len};
use crate::parallel::steps;
use crate::{Real, Result, TensorRef, memory};

/// A borrowed matrix with any strides. Transposing and slicing it copy nothing.
#[derive(Debug, Clone, Copy)]
pub struct MatrixRef<'a, T = f64> {
    /// Starts at entry `(0, 0)`.
    data: &'a [T],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a, T: Real> MatrixRef<'a, T> {
    /// Borrows `data` as the rows, one after another.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) unless there are `rows · cols`
    /// entries.
    pub fn new(rows: usize, cols: usize, data: &'a [T]) -> Result<Self> {
        check_len(rows, cols, data.len())?;
        Ok(Self::from_parts(data, [rows, cols], [cols, 1]))
    }

    /// Borrows `data` as a matrix of one row.
    pub fn from_row(data: &'a [T]) -> Self {
        Self::from_parts(data, [1, data.len()], [data.len(), 1])
    }

    #[inline(always)]
    pub(crate) fn from_parts(data: &'a [T], shape: [usize; 2], strides: [usize; 2]) -> Self {
        Self {
            data,
            shape,
            strides,
        }
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.shape[0]
    }

    /// The number of columns.
    #[inline(always)]
    pub fn cols(self) -> usize {
        self.shape[1]
    }

    /// `[rows, cols]`.
    pub fn shape(self) -> [usize; 2] {
        self.shape
    }

    /// The transpose.
    #[inline(always)]
    pub fn t(self) -> Self {
        let [rows, cols] = self.shape;
        let [down, across] = self.strides;
        Self::from_parts(self.data, [cols, rows], [across, down])
    }

    /// The rows in `range`. Panics if it reaches outside the matrix.
    #[inline(always)]
    pub fn row_range(self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.rows(),
            "range outside the matrix"
        );
        let data = self
            .data
            .get(range.start * self.strides[0]..)
            .unwrap_or_default();
        Self::from_parts(data, [range.len(), self.cols()], self.strides)
    }

    /// The columns in `range`. Panics if it reaches outside the matrix.
    #[inline(always)]
    pub fn columns(self, range: Range<usize>) -> Self {
        self.t().row_range(range).t()
    }

    /// A copy of column `j`. Panics if there is none.
    pub fn column(self, j: usize) -> Vec<T> {
        (0..self.rows()).map(|i| self[[i, j]]).collect()
    }

    /// A row-major copy. Panics if there is no memory for it.
    pub fn to_matrix(self) -> Matrix<T> {
        memory::or_unwind(self.try_to_matrix())
    }

    /// A row-major copy of a matrix that may be large.
    ///
    /// # Errors
    /// [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn try_to_matrix(self) -> Result<Matrix<T>> {
        let [rows, cols] = self.shape;
        let mut data = memory::zeros(&self.shape)?;
        self.copy_to(&mut data, cols);
        Ok(Matrix { rows, cols, data })
    }

    /// The same entries as a tensor of order 2.
    ///
    /// # Errors
    /// [`Error::EmptyMode`](crate::Error::EmptyMode) if there are no entries.
    pub fn as_tensor(self) -> Result<TensorRef<'a, T>> {
        TensorRef::with_strides(&self.shape, &self.strides, self.data)
    }

    #[inline(always)]
    pub(crate) fn data(self) -> &'a [T] {
        self.data
    }

    #[inline(always)]
    pub(crate) fn strides(self) -> [usize; 2] {
        self.strides
    }

    #[inline(always)]
    pub(crate) fn has_contiguous_rows(self) -> bool {
        self.strides[1] == 1 || self.cols() <= 1
    }

    #[inline(always)]
    pub(crate) fn contiguous_row(self, i: usize) -> &'a [T] {
        &self.data[i * self.strides[0]..][..self.cols()]
    }

    /// Copies rows of `N` to `2·N` entries as two pieces of constant length, which needs no call.
    fn copy_short_rows<const N: usize>(self, out: &mut [T], stride: usize) {
        let last = self.cols() - N;
        for i in 0..self.rows() {
            let from = self.contiguous_row(i);
            let to = &mut out[i * stride..][..self.cols()];
            to[..N].copy_from_slice(&from[..N]);
            to[last..][..N].copy_from_slice(&from[last..][..N]);
        }
    }

    /// Copies the rows to `out`, `stride` apart.
    pub(crate) fn copy_to(self, out: &mut [T], stride: usize) {
        let [rows, cols] = self.shape;
        let [down, across] = self.strides;
        if self.has_contiguous_rows() && cols >= 2 {
            return match cols {
                2..=4 => self.copy_short_rows::<2>(out, stride),
                5..=8 => self.copy_short_rows::<4>(out, stride),
                9..=16 => self.copy_short_rows::<8>(out, stride),
                _ => (0..rows).for_each(|i| {
                    out[i * stride..][..cols].copy_from_slice(self.contiguous_row(i))
                }),
            };
        }
        // A narrow band keeps the lines that it reads in cache from one row to the next.
        for band in steps(0..cols, 16) {
            for i in 0..rows {
                let source = &self.data[i * down + band.start * across..];
                for (j, entry) in out[i * stride..][band.clone()].iter_mut().enumerate() {
                    *entry = source[j * across];
                }
            }
        }
    }
}

impl<T> Index<[usize; 2]> for MatrixRef<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, [i, j]: [usize; 2]) -> &T {
        assert!(
            i < self.shape[0] && j < self.shape[1],
            "index outside the matrix"
        );
        &self.data[i * self.strides[0] + j * self.strides[1]]
    }
}
