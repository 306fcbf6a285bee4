use std::ops::Range;

use super::layout::Layout;
use crate::{MatrixRef, Real, Result, TensorRef};

/// The size of a gathered panel, which should stay in L2 beside the packed operands.
const PANEL_BYTES: usize = 256 << 10;
/// Runs of this many columns are worth a product of their own.
const LONG_RUN: usize = 48;

/// The mode-`n` unfolding of a tensor, read a panel of columns at a time and never copied whole.
///
/// Its columns are in the order of [`TensorRef::unfold`].
#[derive(Clone, Copy)]
pub struct Unfolding<'a, T> {
    data: &'a [T],
    /// The columns come in evenly spaced runs, each a strided matrix of this shape.
    run_shape: [usize; 2],
    run_strides: [usize; 2],
    starts: Layout,
}

impl<'a, T: Real> TensorRef<'a, T> {
    /// The unfolding along `mode`, without a copy.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`](crate::Error::NoSuchMode).
    pub fn unfolding(&self, mode: usize) -> Result<Unfolding<'a, T>> {
        let rows = self.size(mode)?;
        let down = self.strides()[mode];
        let (starts, (cols, across)) = self.layout().without(mode).runs();
        Ok(Unfolding {
            data: self.data(),
            run_shape: [rows, cols],
            run_strides: [down, across],
            starts,
        })
    }
}

impl<'a, T: Real> Unfolding<'a, T> {
    /// The size of the mode.
    pub fn rows(&self) -> usize {
        self.run_shape[0]
    }

    /// The product of the other sizes.
    pub fn cols(&self) -> usize {
        self.starts.len() * self.run_shape[1]
    }

    /// The columns `range` where they lie, if they are evenly spaced.
    pub(crate) fn borrow(&self, range: Range<usize>) -> Option<MatrixRef<'a, T>> {
        let run = range.start / self.run_shape[1];
        let first = range.start % self.run_shape[1];
        (first + range.len() <= self.run_shape[1]).then(|| {
            let data = &self.data[self.starts.offset_at(run)..];
            MatrixRef::from_parts(data, self.run_shape, self.run_strides)
                .columns(first..first + range.len())
        })
    }

    /// Cuts `range` where the spacing of the columns breaks.
    fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<T> {
        let run = self.run_shape[1];
        (range.start / run..range.end.div_ceil(run))
            .map(move |i| range.start.max(i * run)..range.end.min((i + 1) * run))
    }

    /// The columns `range`, borrowed if they are evenly spaced and gathered into `buffer` if not.
    /// Panics if the range is empty or reaches outside.
    pub fn panel<'b>(&self, range: Range<usize>, buffer: &'b mut Vec<T>) -> MatrixRef<'b, T>
    where
        'a: 'b,
    {
        assert!(
            range.start < range.end && range.end <= self.cols(),
            "range outside the unfolding"
        );
        if let Some(panel) = self.borrow(range.clone()) {
            return panel;
        }
        let rows = self.rows();
        let cols = range.len();
        let buffer = crate::memory::aligned(buffer, rows * cols);
        // Very short runs are cheaper to write column by column.
        let by_columns = self.run_shape[1] < 2 || self.run_strides[0] == 1;
        for piece in self.pieces(range.clone()) {
            let first = piece.start - range.start;
            let block = self.borrow(piece).expect("a piece lies within one run");
            if by_columns {
                block.t().copy_to(&mut buffer[first * rows..], rows);
            } else {
                block.copy_to(&mut buffer[first..], cols);
            }
        }
        MatrixRef::from_parts(
            buffer,
            [rows, cols],
            if by_columns { [1, rows] } else { [cols, 1] },
        )
    }

    /// Cuts `range` into the pieces that are cheapest to take as panels: whole runs if those are
    /// long, and otherwise as many columns as stay in cache.
    pub fn panel_ranges(&self, range: Range<usize>) -> Vec<Range<usize>> {
        if self.run_shape[1] >= LONG_RUN || self.starts.len() == 1 {
            return self.pieces(range).collect();
        }
        let width = (PANEL_BYTES / size_of::<T>() / self.rows())
            .next_multiple_of(16)
            .max(4 * LONG_RUN);
        crate::parallel::steps(range, width).collect()
    }
}
