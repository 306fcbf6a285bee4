use faer::{Mat, MatRef};

use crate::{Error, Matrix, MatrixRef, Real};

/// Fails with [`Error::NotContiguous`] unless the rows or the columns are contiguous.
impl<'a, T: Real> TryFrom<MatrixRef<'a, T>> for MatRef<'a, T> {
    type Error = Error;

    fn try_from(matrix: MatrixRef<'a, T>) -> Result<Self, Error> {
        let [rows, cols] = matrix.shape();
        let [down, across] = matrix.strides();
        if matrix.has_contiguous_rows() {
            Ok(Self::from_row_major_slice_with_stride(
                matrix.data(),
                rows,
                cols,
                down,
            ))
        } else if matrix.t().has_contiguous_rows() {
            Ok(Self::from_column_major_slice_with_stride(
                matrix.data(),
                rows,
                cols,
                across,
            ))
        } else {
            Err(Error::NotContiguous)
        }
    }
}

impl<'a, T: Real> From<&'a Matrix<T>> for MatRef<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        MatRef::from_row_major_slice(matrix.as_slice(), matrix.rows(), matrix.cols())
    }
}

/// Copies, because faer pads its columns and lends no slice of them all.
impl<T: Real> TryFrom<MatRef<'_, T>> for Matrix<T> {
    type Error = Error;

    fn try_from(matrix: MatRef<'_, T>) -> Result<Self, Error> {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
    }
}

/// Copies into faer's column-major layout.
impl<T: Real> From<MatrixRef<'_, T>> for Mat<T> {
    fn from(matrix: MatrixRef<'_, T>) -> Self {
        Self::from_fn(matrix.rows(), matrix.cols(), |i, j| matrix[[i, j]])
    }
}
