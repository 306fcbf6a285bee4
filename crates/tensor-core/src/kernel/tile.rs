//! The innermost loops: a few rows by a few vectors of a product, summed in registers.
//!
//! A tile has six rows. It is two vectors wide with the 16 registers of AVX2, and four with the 32
//! of AVX-512 and NEON. Smaller tiles cover the edges.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::Output;
use super::ahead::{Ahead, LINE, prefetch, prefetch_near};
use super::lanes::Lanes;
use crate::MatrixRef;

/// The rows of a tall tile and of a short one.
pub(super) const TALL: usize = 6;
pub(super) const SHORT: usize = 4;
/// The terms between two requests for memory.
pub(super) const RUN: usize = 32;
/// How many strip widths ahead the right operand is brought into L1. That is a later term if it is
/// packed, and otherwise a later strip.
const SOON: usize = 2;

/// The columns of a strip: as many vectors as leave a quarter of the registers to the operands.
#[inline(always)]
pub(super) fn strip_width<T: Lanes, S: Simd>() -> usize {
    T::lanes::<S>() * if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// How many of so many `rows` go into tall tiles, so that short ones cover the rest with the least
/// waste.
#[inline(always)]
pub(super) fn rows_in_tall_tiles(rows: usize) -> usize {
    match rows % TALL {
        1 | 2 if rows > TALL => rows / TALL * TALL - TALL,
        1..=SHORT => rows / TALL * TALL,
        _ => rows,
    }
}

/// A block of the right operand, where it lies or packed. Whole vectors are read, and what they
/// hold beyond the block goes into sums that are never stored.
#[derive(Clone, Copy)]
pub(super) struct Right<'a, T> {
    pub data: &'a [T],
    /// The distance between two terms.
    pub stride: usize,
    /// The distance between two strips.
    pub pitch: usize,
}

/// One tile's rows times a block of columns, and the place of the result.
pub(super) struct Patch<'a, T> {
    pub left: MatrixRef<'a, T>,
    pub right: Right<'a, T>,
    pub first_row: usize,
    pub cols: Range<usize>,
    pub alpha: T,
    pub accumulate: bool,
}

impl<T: Lanes> Patch<'_, T> {
    /// Covers the whole strips with the widest tile, and the rest with one that fits.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        mut self,
        simd: S,
        out: &mut Output<'_, T>,
        ahead: &mut [Ahead; 2],
    ) {
        let width = strip_width::<T, S>();
        while !self.cols.is_empty() {
            let vectors = self.cols.len().min(width).div_ceil(T::lanes::<S>());
            let strips = (self.cols.len() / width).max(1);
            macro_rules! tile {
                ($rows:expr, $vectors:literal) => {
                    Tile::<T, { $rows }, $vectors> {
                        patch: &self,
                        out,
                        strips,
                        ahead,
                    }
                    .run(simd)
                };
            }
            match (self.left.rows() > SHORT, vectors) {
                (true, 4) if S::REGISTER_COUNT >= 32 => tile!(TALL, 4),
                (false, 4) if S::REGISTER_COUNT >= 32 => tile!(SHORT, 4),
                (true, 3) if S::REGISTER_COUNT >= 32 => tile!(TALL, 3),
                (false, 3) if S::REGISTER_COUNT >= 32 => tile!(SHORT, 3),
                (true, 2) => tile!(TALL, 2),
                (false, 2) => tile!(SHORT, 2),
                (true, _) => tile!(TALL, 1),
                (false, _) => tile!(SHORT, 1),
            }
            self.cols.start += strips * width;
            let rest = self.right.data.get(strips * self.right.pitch..);
            self.right.data = rest.unwrap_or_default();
        }
    }
}

/// The first `strips` of a patch, each `ROWS` high and `VECTORS` wide.
struct Tile<'a, 'b, T, const ROWS: usize, const VECTORS: usize> {
    patch: &'a Patch<'a, T>,
    out: &'a mut Output<'b, T>,
    strips: usize,
    ahead: &'a mut [Ahead; 2],
}

type Sums<T, S, const ROWS: usize, const VECTORS: usize> =
    [[<T as Lanes>::Vector<S>; VECTORS]; ROWS];

impl<T: Lanes, const ROWS: usize, const VECTORS: usize> WithSimd
    for Tile<'_, '_, T, ROWS, VECTORS>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Patch { left, right, .. } = *self.patch;
        let width = VECTORS * T::lanes::<S>();
        // Past the last row, repeat it; those sums are never stored.
        let mut rows = [&[][..]; ROWS];
        for (i, row) in rows.iter_mut().enumerate() {
            *row = &left.data()[i.min(left.rows() - 1) * left.strides()[0]..];
        }
        let first_row = self.patch.first_row;
        let targets: [&mut [T]; ROWS] = self
            .out
            .rows(first_row..first_row + left.rows(), self.patch.cols.clone());
        for strip in 0..self.strips {
            // The result is needed only after the sums, by when it has arrived.
            for target in &targets {
                let first = target.as_ptr().wrapping_add(strip * width).cast::<u8>();
                for offset in (0..width * size_of::<T>()).step_by(LINE) {
                    prefetch(first.wrapping_add(offset));
                }
                prefetch(first.wrapping_add(width * size_of::<T>() - 1));
            }
            let terms = Terms {
                count: left.cols(),
                left: rows,
                left_stride: left.strides()[1],
                right: &right.data[strip * right.pitch..],
                right_stride: right.stride,
            };
            let sums = terms.sum::<S, VECTORS>(simd, self.ahead);
            for i in 0..ROWS {
                if i < left.rows() {
                    let target = &mut targets[i][strip * width..];
                    Self::store(simd, target, sums[i], self.patch);
                }
            }
        }
    }
}

impl<T: Lanes, const ROWS: usize, const VECTORS: usize> Tile<'_, '_, T, ROWS, VECTORS> {
    /// Inlined among the blocking loops, the sums would be spilled to memory, which halves the
    /// speed.
    #[inline(never)]
    fn run<S: Simd>(self, simd: S) {
        simd.vectorize(self);
    }

    /// Only the last vector can reach beyond `target`.
    #[inline(always)]
    fn store<S: Simd>(
        simd: S,
        target: &mut [T],
        sums: [T::Vector<S>; VECTORS],
        patch: &Patch<'_, T>,
    ) {
        let lanes = T::lanes::<S>();
        let alpha = T::splat(simd, patch.alpha);
        let zero = T::splat(simd, T::ZERO);
        for (v, sum) in sums.into_iter().enumerate() {
            if v + 1 < VECTORS || target.len() >= VECTORS * lanes {
                let old = if patch.accumulate {
                    T::load::<S>(target, v)
                } else {
                    zero
                };
                T::store::<S>(target, v, T::mul_add(simd, alpha, sum, old));
            } else {
                let rest = &mut target[v * lanes..];
                let old = if patch.accumulate {
                    T::load_part(simd, rest)
                } else {
                    zero
                };
                T::store_part(simd, rest, T::mul_add(simd, alpha, sum, old));
            }
        }
    }
}

/// What one tile sums. Term `p` is the outer product of entry `p · left_stride` of each row of
/// `left` with the vectors from `p · right_stride` of `right`.
struct Terms<'a, T, const ROWS: usize> {
    count: usize,
    left: [&'a [T]; ROWS],
    left_stride: usize,
    right: &'a [T],
    right_stride: usize,
}

impl<T: Lanes, const ROWS: usize> Terms<'_, T, ROWS> {
    /// Panics if there are no terms, or if an operand ends before the last.
    #[inline(always)]
    #[allow(unsafe_code, reason = "checking each term costs a fifth of the speed")]
    fn sum<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        ahead: &mut [Ahead; 2],
    ) -> Sums<T, S, ROWS, VECTORS> {
        let width = VECTORS * T::lanes::<S>();
        let last = self.count.strict_sub(1);
        let left_end = last.strict_mul(self.left_stride);
        assert!(self.left.iter().all(|row| left_end < row.len()));
        assert!(last.strict_mul(self.right_stride).strict_add(width) <= self.right.len());

        let mut sums = [[T::splat(simd, T::ZERO); VECTORS]; ROWS];
        let mut left_offset = 0;
        let mut right_offset = 0;
        let mut remaining = self.count;
        while remaining > 0 {
            ahead[0].request();
            ahead[1].request();
            let run = remaining.min(RUN);
            // Unrolled, this loop needs more addresses than there are registers.
            for _ in 0..run {
                // SAFETY: the loops take `count` terms in all, so the offsets are at most those of
                // the last term, which were checked above.
                let right = unsafe { self.right.get_unchecked(right_offset..right_offset + width) };
                let soon = right.as_ptr().wrapping_add(SOON * width).cast::<u8>();
                for line in 0..(width * size_of::<T>()).div_ceil(LINE) {
                    prefetch_near(soon.wrapping_add(line * LINE));
                }
                let mut vectors = sums[0];
                for (v, vector) in vectors.iter_mut().enumerate() {
                    *vector = T::load::<S>(right, v);
                }
                for (sums, row) in sums.iter_mut().zip(self.left) {
                    // SAFETY: as above.
                    let entry = T::splat(simd, unsafe { *row.get_unchecked(left_offset) });
                    for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                        *sum = T::mul_add(simd, entry, vector, *sum);
                    }
                }
                left_offset += self.left_stride;
                right_offset += self.right_stride;
            }
            remaining -= run;
        }
        sums
    }
}
