//! The rows of factors, as the kernels read and write them.

use super::SparseTensor;
use crate::kernel::LINE;
use crate::parallel::{for_rows, grain};
use crate::{Error, Matrix, MatrixRef, Real, Result, memory};

/// A row of `width` for each place along a mode, starting on a cache line.
pub(super) struct Aligned<T> {
    buffer: Vec<T>,
    skip: usize,
    rows: usize,
    width: usize,
}

impl<T: Real> Aligned<T> {
    pub(super) fn zeros(rows: usize, width: usize) -> Result<Self> {
        let len = memory::checked_len::<T>(&[rows, width])?;
        let buffer: Vec<T> = memory::zeros(&[len + LINE / size_of::<T>()])?;
        Ok(Self {
            skip: buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>(),
            buffer,
            rows,
            width,
        })
    }

    pub(super) fn as_slice(&self) -> &[T] {
        &self.buffer[self.skip..][..self.rows * self.width]
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.buffer[self.skip..][..self.rows * self.width]
    }

    /// The sum of two of one size.
    pub(super) fn plus(mut self, other: &Self) -> Self {
        crate::vector::add_scaled(self.as_mut_slice(), T::ONE, other.as_slice());
        self
    }
}

/// The rows of a factor that are in use, by place and contiguous.
pub(super) enum Rows<'a, T> {
    Borrowed(&'a [T]),
    Copied(Aligned<T>),
}

impl<T: Real> Rows<'_, T> {
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::Borrowed(rows) => rows,
            Self::Copied(rows) => rows.as_slice(),
        }
    }
}

impl<T: Real> SparseTensor<T> {
    /// Checks that there is a factor for each mode, and gives the rows of each, padded with zeros
    /// to `width(columns)`. The factor of mode `skip` is not looked at.
    pub(super) fn factor_rows<'a>(
        &self,
        factors: &[MatrixRef<'a, T>],
        skip: Option<usize>,
        width: impl Fn(usize) -> usize,
    ) -> Result<Vec<Rows<'a, T>>> {
        skip.map_or(Ok(()), |mode| self.check_mode(mode))?;
        if factors.len() != self.order() {
            return Err(Error::FactorCount {
                order: self.order(),
                found: factors.len(),
            });
        }
        let rows = |(mode, &factor): (usize, &MatrixRef<'a, T>)| {
            if skip == Some(mode) {
                Ok(Rows::Borrowed(&[]))
            } else {
                self.rows_in_use(factor, mode, width(factor.cols()))
            }
        };
        factors.iter().enumerate().map(rows).collect()
    }

    fn rows_in_use<'a>(
        &self,
        factor: MatrixRef<'a, T>,
        mode: usize,
        width: usize,
    ) -> Result<Rows<'a, T>> {
        let size = self.shape[mode];
        let [found, cols] = factor.shape();
        let used = &self.used[mode];
        if found != size {
            return Err(Error::ModeMismatch { mode, size, found });
        }
        // Aligning pays for rows that are read often, and then takes little memory.
        let is_ready = used.len() == size && cols == width && factor.strides() == [width, 1];
        if is_ready && size * width * size_of::<T>() > 4 * self.entry_count() {
            return Ok(Rows::Borrowed(&factor.data()[..size * width]));
        }
        let mut rows = Aligned::zeros(used.len(), width)?;
        let [stride, step] = factor.strides();
        for_rows(rows.as_mut_slice(), width, grain(width), |places, rows| {
            for (&index, row) in used[places].iter().zip(rows.chunks_exact_mut(width)) {
                if step == 1 && cols > 0 {
                    row[..cols].copy_from_slice(&factor.data()[index * stride..][..cols]);
                } else {
                    (0..cols).for_each(|r| row[r] = factor[[index, r]]);
                }
            }
        });
        Ok(Rows::Copied(rows))
    }

    /// The first `cols` columns of `rows`, each row at the index that it stands for along `mode`.
    pub(super) fn spread(&self, rows: Aligned<T>, cols: usize, mode: usize) -> Result<Matrix<T>> {
        let size = self.shape[mode];
        let start = |place: usize| rows.skip + place * rows.width;
        if rows.rows == size {
            let mut buffer = rows.buffer;
            for place in 0..size {
                buffer.copy_within(start(place)..start(place) + cols, place * cols);
            }
            buffer.truncate(size * cols);
            return Matrix::from_vec(size, cols, buffer);
        }
        let mut spread = Matrix::zeros(size, cols)?;
        for (place, &index) in self.used[mode].iter().enumerate() {
            let row = &rows.buffer[start(place)..][..cols];
            spread.row_mut(index).copy_from_slice(row);
        }
        Ok(spread)
    }
}
