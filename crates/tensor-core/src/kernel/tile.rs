//! The innermost loop: a few rows by one or two vectors of a product, summed in registers.

use pulp::{Simd, WithSimd};

use super::Output;
use super::ahead::Ahead;
use super::lanes::Lanes;
use crate::MatrixRef;

/// The rows of the left operand that are multiplied while a strip of the right one is in L1.
pub(super) const GROUP: usize = 12;
/// The terms that share one round of bounds checks and prefetching.
const UNROLL: usize = 8;

/// A group of rows of the left operand.
#[derive(Clone, Copy)]
pub(super) enum Left<'a, T> {
    /// Each row is contiguous.
    Rows(MatrixRef<'a, T>),
    /// Packed column by column, each padded to `GROUP` entries.
    Packed(&'a [T]),
}

/// One group of rows times one strip of columns, and the place of the result.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a, T> {
    pub left: Left<'a, T>,
    /// Row by row, each padded to two vectors.
    pub right: &'a [T],
    pub depth: usize,
    pub first_row: usize,
    pub rows: usize,
    pub first_col: usize,
    pub cols: usize,
    pub alpha: T,
    pub accumulate: bool,
}

impl<T: Lanes> Patch<'_, T> {
    /// Covers the patch with tiles of up to 12 accumulators, which leaves one of 16 registers spare.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(&self, simd: S, out: &mut Output<'_, T>, ahead: &mut Ahead) {
        let mut row = 0;
        while row < self.rows {
            let (wide, tall) = (
                self.cols > T::lanes::<S>(),
                matches!(self.rows - row, 5 | 6 | 9..),
            );
            let (patch, out, ahead) = (self, &mut *out, &mut *ahead);
            row += match (tall, wide) {
                (true, true) => Tile::<T, 6, 2> {
                    patch,
                    out,
                    row,
                    ahead,
                }
                .run(simd),
                (true, false) => Tile::<T, 6, 1> {
                    patch,
                    out,
                    row,
                    ahead,
                }
                .run(simd),
                (false, true) => Tile::<T, 4, 2> {
                    patch,
                    out,
                    row,
                    ahead,
                }
                .run(simd),
                (false, false) => Tile::<T, 4, 1> {
                    patch,
                    out,
                    row,
                    ahead,
                }
                .run(simd),
            };
        }
    }
}

/// `ROWS` rows of a patch from `row` on, `VECTORS` vectors wide.
struct Tile<'a, 'b, T, const ROWS: usize, const VECTORS: usize> {
    patch: &'a Patch<'a, T>,
    out: &'a mut Output<'b, T>,
    row: usize,
    ahead: &'a mut Ahead,
}

impl<T: Lanes, const ROWS: usize, const VECTORS: usize> WithSimd
    for Tile<'_, '_, T, ROWS, VECTORS>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Patch {
            left,
            right,
            depth,
            first_row,
            rows,
            first_col,
            cols,
            ..
        } = *self.patch;
        let (width, rounds) = (2 * T::lanes::<S>(), depth / UNROLL);
        let right_rounds = (0..rounds).zip(right.chunks_exact(UNROLL * width));
        let mut sums = [[T::splat(simd, T::ZERO); VECTORS]; ROWS];
        match left {
            Left::Rows(group) => {
                // Past the last row, repeat it; those sums are never stored.
                let (mut heads, mut tails) = ([&[][..]; ROWS], [&[][..]; ROWS]);
                for i in 0..ROWS {
                    (heads[i], tails[i]) = group.contiguous_row((self.row + i).min(rows - 1))
                        [..depth]
                        .as_chunks::<UNROLL>();
                }
                for (round, right) in right_rounds {
                    self.ahead.request();
                    for p in 0..UNROLL {
                        Self::add_term(simd, &mut sums, &right[p * width..], |i| {
                            heads[i][round][p]
                        });
                    }
                }
                for p in 0..depth % UNROLL {
                    Self::add_term(
                        simd,
                        &mut sums,
                        &right[(rounds * UNROLL + p) * width..],
                        |i| tails[i][p],
                    );
                }
            }
            Left::Packed(group) => {
                let row = self.row.min(GROUP - ROWS);
                for ((_, right), left) in right_rounds.zip(group.chunks_exact(UNROLL * GROUP)) {
                    self.ahead.request();
                    for p in 0..UNROLL {
                        Self::add_term(simd, &mut sums, &right[p * width..], |i| {
                            left[p * GROUP + row + i]
                        });
                    }
                }
                for p in rounds * UNROLL..depth {
                    Self::add_term(simd, &mut sums, &right[p * width..], |i| {
                        group[p * GROUP + row + i]
                    });
                }
            }
        }
        for (i, sums) in sums.into_iter().enumerate() {
            if self.row + i < rows {
                Self::store(
                    simd,
                    self.patch,
                    &mut self.out.row(first_row + self.row + i)[first_col..][..cols],
                    sums,
                );
            }
        }
    }
}

impl<T: Lanes, const ROWS: usize, const VECTORS: usize> Tile<'_, '_, T, ROWS, VECTORS> {
    /// Returns the number of rows covered. Inlined among the blocking loops, the sums would be
    /// spilled to memory, which halves the speed.
    #[inline(never)]
    fn run<S: Simd>(self, simd: S) -> usize {
        simd.vectorize(self);
        ROWS
    }

    #[inline(always)]
    fn add_term<S: Simd>(
        simd: S,
        sums: &mut [[T::Vector<S>; VECTORS]; ROWS],
        right: &[T],
        left: impl Fn(usize) -> T,
    ) {
        let mut b = sums[0];
        for (v, b) in b.iter_mut().enumerate() {
            *b = T::load::<S>(right, v);
        }
        for (i, sums) in sums.iter_mut().enumerate() {
            let a = T::splat(simd, left(i));
            for (sum, &b) in sums.iter_mut().zip(&b) {
                *sum = T::mul_add(simd, a, b, *sum);
            }
        }
    }

    #[inline(always)]
    fn store<S: Simd>(
        simd: S,
        patch: &Patch<'_, T>,
        target: &mut [T],
        sums: [T::Vector<S>; VECTORS],
    ) {
        let Patch {
            alpha, accumulate, ..
        } = *patch;
        if target.len() == VECTORS * T::lanes::<S>() {
            for (v, sum) in sums.into_iter().enumerate() {
                let old = if accumulate {
                    T::load::<S>(target, v)
                } else {
                    T::splat(simd, T::ZERO)
                };
                T::store::<S>(target, v, T::mul_add(simd, T::splat(simd, alpha), sum, old));
            }
        } else {
            for (entry, &sum) in target.iter_mut().zip(bytemuck::cast_slice::<_, T>(&sums)) {
                *entry = alpha * sum + if accumulate { *entry } else { T::ZERO };
            }
        }
    }
}
