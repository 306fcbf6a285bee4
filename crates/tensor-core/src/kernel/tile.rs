//! The innermost loop: a few rows by a few vectors of a product, summed in registers.

use pulp::Simd;

use super::Output;
use super::lanes::{Lanes, prefetch};
use crate::MatrixRef;

/// The rows of the left operand that are multiplied while a strip of the right one is in L1.
pub(super) const GROUP: usize = 12;

/// Entries whose rows are `stride` apart: a strip of the right operand, or a transposed group.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a, T> {
    pub data: &'a [T],
    pub stride: usize,
}

/// A group of rows of the left operand.
#[derive(Clone, Copy)]
pub(super) enum Left<'a, T> {
    /// Each row is contiguous.
    Rows(MatrixRef<'a, T>),
    /// Each column is contiguous, and is padded to the height of the tiles that cover it.
    Columns(Strip<'a, T>),
}

/// Memory that will be needed next. Each tile asks for one line at every step of its sum, so that
/// loading overlaps with arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Ahead<T> {
    pub start: *const T,
    /// The distance between the requests of one tile.
    pub step: usize,
    /// The distance between the first requests of consecutive tiles.
    pub shift: usize,
    /// How many more tiles have something to ask for.
    pub tiles: usize,
}

impl<T> Ahead<T> {
    #[inline(always)]
    fn next(&mut self) -> (*const T, usize) {
        if self.tiles == 0 {
            return (self.start, 0);
        }
        let start = self.start;
        self.tiles -= 1;
        self.start = start.wrapping_add(self.shift);
        (start, self.step)
    }
}

/// One group of rows times one strip of columns, and the place of the result.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a, T> {
    pub left: Left<'a, T>,
    pub right: Strip<'a, T>,
    pub depth: usize,
    pub first_row: usize,
    pub rows: usize,
    pub first_col: usize,
    pub cols: usize,
    pub alpha: T,
    pub accumulate: bool,
}

impl<T: Lanes> Patch<'_, T> {
    /// Covers the patch with tiles of 8 to 12 accumulators, which fit 16 registers.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(&self, simd: S, out: &mut Output<'_, T>, ahead: &mut Ahead<T>) {
        let vectors = self.cols.div_ceil(T::lanes::<S>());
        let mut row = 0;
        while row < self.rows {
            let tall = matches!(self.rows - row, 5 | 6 | 9..);
            row += match (vectors, tall) {
                (1, true) => self.tile::<S, 6, 1>(simd, out, row, ahead),
                (1, false) => self.tile::<S, 4, 1>(simd, out, row, ahead),
                (2, true) => self.tile::<S, 6, 2>(simd, out, row, ahead),
                (2, false) => self.tile::<S, 4, 2>(simd, out, row, ahead),
                _ => self.tile::<S, 4, 3>(simd, out, row, ahead),
            };
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        out: &mut Output<'_, T>,
        row: usize,
        ahead: &mut Ahead<T>,
    ) -> usize {
        let (depth, ahead) = (self.depth, ahead.next());
        let sums = match self.left {
            Left::Rows(group) => {
                // Past the last row, repeat it; those sums are never stored.
                let mut rows = [&[][..]; ROWS];
                for (i, slot) in rows.iter_mut().enumerate() {
                    *slot = &group.contiguous_row((row + i).min(self.rows - 1))[..depth];
                }
                sum::<T, S, ROWS, VECTORS>(
                    simd,
                    depth,
                    self.right,
                    ahead,
                    #[inline(always)]
                    |p, i| rows[i][p],
                )
            }
            Left::Columns(Strip { data, stride }) => {
                let data = &data[row..];
                sum::<T, S, ROWS, VECTORS>(
                    simd,
                    depth,
                    self.right,
                    ahead,
                    #[inline(always)]
                    |p, i| data[p * stride..p * stride + ROWS][i],
                )
            }
        };
        for (i, sums) in sums.into_iter().enumerate() {
            if row + i < self.rows {
                let target = &mut out.row(self.first_row + row + i)[self.first_col..][..self.cols];
                self.store(simd, target, sums);
            }
        }
        ROWS
    }

    #[inline(always)]
    fn store<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        target: &mut [T],
        sums: [T::Vector<S>; VECTORS],
    ) {
        if target.len() == VECTORS * T::lanes::<S>() {
            for (v, sum) in sums.into_iter().enumerate() {
                let old = if self.accumulate {
                    T::load::<S>(target, v)
                } else {
                    T::splat(simd, T::ZERO)
                };
                T::store::<S>(
                    target,
                    v,
                    T::mul_add(simd, T::splat(simd, self.alpha), sum, old),
                );
            }
        } else {
            for (entry, &sum) in target.iter_mut().zip(bytemuck::cast_slice::<_, T>(&sums)) {
                *entry = self.alpha * sum + if self.accumulate { *entry } else { T::ZERO };
            }
        }
    }
}

#[inline(always)]
fn sum<T: Lanes, S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    depth: usize,
    right: Strip<'_, T>,
    (mut ahead, step): (*const T, usize),
    left: impl Fn(usize, usize) -> T,
) -> [[T::Vector<S>; VECTORS]; ROWS] {
    let zero = T::splat(simd, T::ZERO);
    let mut sums = [[zero; VECTORS]; ROWS];
    let width = VECTORS * T::lanes::<S>();
    // One comparison against the last start is all that is left of the bounds checks.
    let (mut start, last) = (
        0,
        right
            .data
            .len()
            .checked_sub(width)
            .expect("a strip has a row"),
    );
    for p in 0..depth {
        assert!(start <= last);
        let entries = &right.data[start..][..width];
        start = start.wrapping_add(right.stride);
        prefetch(ahead);
        ahead = ahead.wrapping_add(step);
        let mut b = [zero; VECTORS];
        for (v, b) in b.iter_mut().enumerate() {
            *b = T::load::<S>(entries, v);
        }
        for (i, sums) in sums.iter_mut().enumerate() {
            let a = T::splat(simd, left(p, i));
            for (sum, &b) in sums.iter_mut().zip(&b) {
                *sum = T::mul_add(simd, a, b, *sum);
            }
        }
    }
    sums
}
