use crate::MatrixMut;

/// Where a product is written.
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub enum Output<'a, T> {
    /// A row-major matrix.
    Matrix(MatrixMut<'a, T>),
    /// A band of columns, row by row: the only safe way to give threads the same rows.
    Band(Vec<&'a mut [T]>),
}

impl<T> Output<'_, T> {
    #[inline(always)]
    pub(crate) fn row(&mut self, i: usize) -> &mut [T] {
        match self {
            Self::Matrix(matrix) => matrix.row_mut(i),
            Self::Band(rows) => rows[i],
        }
    }
}

impl<'a, T> From<MatrixMut<'a, T>> for Output<'a, T> {
    fn from(matrix: MatrixMut<'a, T>) -> Self {
        Self::Matrix(matrix)
    }
}
