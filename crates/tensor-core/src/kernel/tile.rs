//! The innermost loops: a few rows by a few vectors of a product, summed in registers.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::Output;
use super::ahead::Ahead;
use super::lanes::Lanes;
use crate::MatrixRef;

/// The rows of the left operand that are packed side by side.
pub(super) const GROUP: usize = 12;
/// The most rows of a tile.
pub(super) const HEIGHT: usize = 6;
/// The terms between two requests for memory.
pub(super) const UNROLL: usize = 4;

/// The columns of a strip: as many vectors as leave a quarter of the registers to the operands.
#[inline(always)]
pub(super) fn strip_width<T: Lanes, S: Simd>() -> usize {
    T::lanes::<S>() * if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// The rows of the next tile, when so many are left.
#[inline(always)]
pub(super) fn tile_height(rows: usize) -> usize {
    if matches!(rows, 5 | 6 | 9..) {
        HEIGHT
    } else {
        4
    }
}

/// The rows of the left operand that one tile takes.
#[derive(Clone, Copy)]
pub(super) enum Left<'a, T> {
    /// Each row is contiguous.
    Rows(MatrixRef<'a, T>),
    /// Each term's entries are contiguous, and so far from the next term's.
    Terms(&'a [T], usize),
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
#[derive(Clone)]
pub(super) struct Patch<'a, T> {
    pub left: Left<'a, T>,
    pub right: Right<'a, T>,
    pub depth: usize,
    pub rows: Range<usize>,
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
        let (lanes, width) = (T::lanes::<S>(), strip_width::<T, S>());
        while !self.cols.is_empty() {
            let vectors = self.cols.len().min(width).div_ceil(lanes);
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
            match (self.rows.len() > 4, vectors) {
                (true, 4) if S::REGISTER_COUNT >= 32 => tile!(HEIGHT, 4),
                (false, 4) if S::REGISTER_COUNT >= 32 => tile!(4, 4),
                (true, 3) if S::REGISTER_COUNT >= 32 => tile!(HEIGHT, 3),
                (false, 3) if S::REGISTER_COUNT >= 32 => tile!(4, 3),
                (true, 2) => tile!(HEIGHT, 2),
                (false, 2) => tile!(4, 2),
                (true, _) => tile!(HEIGHT, 1),
                (false, _) => tile!(4, 1),
            }
            self.cols.start += strips * width;
            self.right.data = self
                .right
                .data
                .get(strips * self.right.pitch..)
                .unwrap_or_default();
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
        match self.patch.left {
            Left::Rows(left) => {
                // Past the last row, repeat it; those sums are never stored.
                let mut rows = [&[][..]; ROWS];
                for (i, row) in rows.iter_mut().enumerate() {
                    *row = &left.contiguous_row(i.min(left.rows() - 1))[..self.patch.depth];
                }
                self.sweep(
                    simd,
                    #[inline(always)]
                    |first, count| {
                        let mut pieces = rows;
                        for piece in &mut pieces {
                            *piece = &piece[first..][..count];
                        }
                        #[inline(always)]
                        move |p, i| pieces[i][p]
                    },
                );
            }
            Left::Terms(left, stride) => {
                self.sweep(
                    simd,
                    #[inline(always)]
                    |first, count| {
                        let piece = &left[first * stride..][..(count - 1) * stride + ROWS];
                        #[inline(always)]
                        move |p, i| piece[p * stride..][..ROWS][i]
                    },
                );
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

    /// `left(first, count)(p, i)` is term `first + p` of row `i`. Cutting out `count` terms at once
    /// leaves the inner loops without bounds checks.
    #[inline(always)]
    fn sweep<S: Simd, L: Fn(usize, usize) -> T>(self, simd: S, left: impl Fn(usize, usize) -> L) {
        let Patch {
            right,
            depth,
            ref rows,
            ref cols,
            alpha,
            accumulate,
            ..
        } = *self.patch;
        let width = VECTORS * T::lanes::<S>();
        for strip in 0..self.strips {
            let terms = &right.data[strip * right.pitch..];
            let mut sums = [[T::splat(simd, T::ZERO); VECTORS]; ROWS];
            for round in 0..depth / UNROLL {
                self.ahead[0].request();
                self.ahead[1].request();
                let left = left(round * UNROLL, UNROLL);
                let terms =
                    &terms[round * UNROLL * right.stride..][..(UNROLL - 1) * right.stride + width];
                for p in 0..UNROLL {
                    Self::add_term(
                        simd,
                        &mut sums,
                        &terms[p * right.stride..][..width],
                        &left,
                        p,
                    );
                }
            }
            for p in depth / UNROLL * UNROLL..depth {
                Self::add_term(
                    simd,
                    &mut sums,
                    &terms[p * right.stride..][..width],
                    &left(p, 1),
                    0,
                );
            }
            let first = cols.start + strip * width;
            for (i, sums) in sums.into_iter().enumerate() {
                if i < rows.len() {
                    let target = &mut self.out.row(rows.start + i)[first..cols.end];
                    Self::store(simd, target, sums, alpha, accumulate);
                }
            }
        }
    }

    #[inline(always)]
    fn add_term<S: Simd>(
        simd: S,
        sums: &mut Sums<T, S, ROWS, VECTORS>,
        right: &[T],
        left: &impl Fn(usize, usize) -> T,
        p: usize,
    ) {
        let mut b = sums[0];
        for (v, b) in b.iter_mut().enumerate() {
            *b = T::load::<S>(right, v);
        }
        for (i, sums) in sums.iter_mut().enumerate() {
            let a = T::splat(simd, left(p, i));
            for (sum, &b) in sums.iter_mut().zip(&b) {
                *sum = T::mul_add(simd, a, b, *sum);
            }
        }
    }

    /// Only the last vector can reach beyond `target`.
    #[inline(always)]
    fn store<S: Simd>(
        simd: S,
        target: &mut [T],
        sums: [T::Vector<S>; VECTORS],
        alpha: T,
        accumulate: bool,
    ) {
        let (lanes, alpha, zero) = (
            T::lanes::<S>(),
            T::splat(simd, alpha),
            T::splat(simd, T::ZERO),
        );
        for (v, sum) in sums.into_iter().enumerate() {
            if v + 1 < VECTORS || target.len() >= VECTORS * lanes {
                let old = if accumulate {
                    T::load::<S>(target, v)
                } else {
                    zero
                };
                T::store::<S>(target, v, T::mul_add(simd, alpha, sum, old));
            } else {
                let rest = &mut target[v * lanes..];
                let old = if accumulate {
                    T::load_part(simd, rest)
                } else {
                    zero
                };
                T::store_part(simd, rest, T::mul_add(simd, alpha, sum, old));
            }
        }
    }
}
