use std::ops::Range;

use super::check_len;
use crate::Result;

/// A borrowed matrix with contiguous rows, which products write into.
#[derive(Debug)]
pub struct MatrixMut<'a, T = f64> {
    data: &'a mut [T],
    rows: usize,
    cols: usize,
    stride: usize,
}

impl<'a, T> MatrixMut<'a, T> {
    /// Borrows `data` as the rows, one after another.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`](crate::Error::LengthMismatch) unless there are `rows · cols`
    /// entries.
    pub fn new(rows: usize, cols: usize, data: &'a mut [T]) -> Result<Self> {
        check_len(rows, cols, data.len())?;
        Ok(Self::from_parts(data, rows, cols, cols))
    }

    pub(crate) fn from_parts(data: &'a mut [T], rows: usize, cols: usize, stride: usize) -> Self {
        Self {
            data,
            rows,
            cols,
            stride,
        }
    }

    /// `[rows, cols]`.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// The columns in `range`. Panics if it reaches outside the matrix.
    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.cols,
            "range outside the matrix"
        );
        let start = range.start.min(self.data.len());
        Self {
            data: &mut self.data[start..],
            cols: range.len(),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, i: usize) -> &mut [T] {
        &mut self.data[i * self.stride..][..self.cols]
    }

    /// Each of the `rows` of a non-empty matrix, with whatever lies before the next.
    #[inline(always)]
    pub(crate) fn rows_mut(&mut self, rows: Range<usize>) -> impl Iterator<Item = &mut [T]> {
        let mut lower = self.data[rows.start * self.stride..].chunks_mut(self.stride);
        rows.map_while(move |_| lower.next())
    }

    /// Cuts a non-empty matrix into bands of `height` rows.
    pub(crate) fn row_bands(self, height: usize) -> Vec<Self> {
        let Self {
            data,
            rows,
            cols,
            stride,
        } = self;
        let bands = data
            .chunks_mut(height * stride)
            .zip((0..rows).step_by(height));
        bands
            .map(|(data, first)| Self {
                data,
                rows: height.min(rows - first),
                cols,
                stride,
            })
            .collect()
    }

    /// Cuts a non-empty matrix into bands of `width` columns, each a list of its rows.
    pub(crate) fn column_bands(self, width: usize) -> Vec<Vec<&'a mut [T]>> {
        let mut bands: Vec<_> = (0..self.cols.div_ceil(width))
            .map(|_| Vec::with_capacity(self.rows))
            .collect();
        for row in self.data.chunks_mut(self.stride).take(self.rows) {
            row[..self.cols]
                .chunks_mut(width)
                .zip(&mut bands)
                .for_each(|(piece, band)| band.push(piece));
        }
        bands
    }
}
