use std::ops::Range;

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

    /// The columns `cols` of at most `MOST` `rows`, and then empty slices.
    #[inline(always)]
    pub(crate) fn rows<const MOST: usize>(
        &mut self,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> [&mut [T]; MOST] {
        let mut pieces = std::array::from_fn(|_| Default::default());
        match self {
            Self::Matrix(matrix) => {
                for (piece, row) in pieces.iter_mut().zip(matrix.rows_mut(rows)) {
                    *piece = &mut row[cols.clone()];
                }
            }
            Self::Band(band) => {
                for (piece, row) in pieces.iter_mut().zip(&mut band[rows]) {
                    *piece = &mut row[cols.clone()];
                }
            }
        }
        pieces
    }
}

impl<'a, T> From<MatrixMut<'a, T>> for Output<'a, T> {
    fn from(matrix: MatrixMut<'a, T>) -> Self {
        Self::Matrix(matrix)
    }
}
