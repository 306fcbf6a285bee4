//! The matrix product, cut into blocks that stay in cache.
//!
//! A block of the right operand is packed once and stays in L2, while the rows of the left one
//! stream past it where they lie. Mode products are skinny, so what is not copied decides the speed.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::ahead::Ahead;
use super::lanes::Lanes;
use super::pack::{pack_strips, with_scratch};
use super::streaming::try_vector_product;
use super::tile::{GROUP, Left, Patch};
use super::{Output, Product};
use crate::parallel::steps;

/// The most terms that a tile sums before it writes.
const DEPTH: usize = 192;
/// The size of a packed block of the right operand.
const BLOCK_BYTES: usize = 192 << 10;
/// The size up to which a result stays in the last cache between visits.
const CACHED_RESULT_BYTES: usize = 2 << 20;
/// The rows of a transposed left operand that are packed at once.
const PACKED_ROWS: usize = 8 * GROUP;
/// The widest strip on any machine: two vectors of sixteen lanes.
const WIDEST: usize = 32;

pub(super) fn multiply<T: Lanes>(arch: Arch, mut out: Output<'_, T>, product: Product<'_, T>) {
    let (m, k, n) = (product.a.rows(), product.a.cols(), product.b.cols());
    if k == 0 && !product.accumulate && n > 0 {
        (0..m).for_each(|i| out.row(i).fill(T::ZERO));
    }
    if m == 0 || k == 0 || n == 0 || try_vector_product(&mut out, product) {
        return;
    }
    // A narrow right operand leaves room for whole rows of the left, which are then read in order.
    let limit = if n <= 32 && m > n && product.a.has_contiguous_rows() {
        4 * DEPTH
    } else {
        DEPTH
    };
    let depth = k.div_ceil(k.div_ceil(limit)).next_multiple_of(8);
    let most = (BLOCK_BYTES / size_of::<T>() / depth).clamp(WIDEST, 32 * WIDEST) / WIDEST * WIDEST;
    let width = n.div_ceil(n.div_ceil(most)).next_multiple_of(WIDEST);
    let packed_rows = if product.a.has_contiguous_rows() {
        0
    } else {
        PACKED_ROWS.min(m.next_multiple_of(GROUP))
    };
    with_scratch(depth * (width + packed_rows), |scratch| {
        arch.dispatch(Blocked {
            out,
            product,
            depth,
            width,
            scratch,
        });
    });
}

struct Blocked<'a, 'b, T> {
    out: Output<'b, T>,
    product: Product<'a, T>,
    depth: usize,
    width: usize,
    scratch: &'a mut [T],
}

impl<T: Lanes> WithSimd for Blocked<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (m, [k, n]) = (self.product.a.rows(), self.product.b.shape());
        let (depth, width) = (self.depth, self.width);
        let (down, across) = (k.div_ceil(depth), n.div_ceil(width));
        // Whichever of the left operand and the result is revisited should be the one that stays in cache.
        let terms_first = k > n && m * n * size_of::<T>() <= CACHED_RESULT_BYTES;
        let block = |index: usize| {
            let (i, j) = if terms_first {
                (index / across, index % across)
            } else {
                (index % down, index / down)
            };
            (
                k.min(i * depth)..k.min((i + 1) * depth),
                n.min(j * width)..n.min((j + 1) * width),
            )
        };
        for index in 0..down * across {
            let ((terms, cols), (next_terms, next_cols)) = (block(index), block(index + 1));
            let next_block = Ahead::over(self.product.b.row_range(next_terms).columns(next_cols));
            self.block(simd, terms, cols, next_block);
        }
    }
}

impl<T: Lanes> Blocked<'_, '_, T> {
    /// Adds the share of `terms` to the columns `cols` of the result.
    #[inline(always)]
    fn block<S: Simd>(
        &mut self,
        simd: S,
        terms: Range<usize>,
        cols: Range<usize>,
        mut next_block: Ahead,
    ) {
        let Product {
            a,
            b,
            alpha,
            accumulate,
            diagonal,
        } = self.product;
        let (m, depth, lanes) = (a.rows(), terms.len(), T::lanes::<S>());
        let n = b.cols();

        let (right_buffer, left_buffer) = self.scratch.split_at_mut(self.depth * self.width);

        let block = b.row_range(terms.clone()).columns(cols.clone());
        let strip_width = 2 * lanes;
        let right_in_place = block.strides() == [strip_width, 1] && cols.len() == strip_width;
        if !right_in_place {
            pack_strips(right_buffer, block, strip_width);
        }

        let a = a.columns(terms.clone());
        let top = diagonal.map_or(0, |d| cols.start.saturating_sub(d) / GROUP * GROUP);
        for band in steps(top..m, PACKED_ROWS) {
            if !a.has_contiguous_rows() {
                pack_strips(left_buffer, a.row_range(band.clone()).t(), GROUP);
            }
            for rows in steps(band.clone(), GROUP) {
                let group = a.row_range(rows.clone());
                let left = if a.has_contiguous_rows() {
                    Left::Rows(group)
                } else {
                    Left::Packed(&left_buffer[(rows.start - band.start) * depth..])
                };
                // A tall product streams its left operand; a flat one, its right.
                let mut next_group = Ahead::over(a.row_range(rows.end..m.min(rows.end + GROUP)));
                let ahead = if m > 4 * GROUP
                    && a.has_contiguous_rows()
                    && (m > n || m - rows.end > 4 * GROUP)
                {
                    &mut next_group
                } else {
                    &mut next_block
                };
                let end = diagonal.map_or(cols.end, |d| {
                    cols.end.min((rows.end + d).next_multiple_of(lanes))
                });
                for strip in steps(cols.start..end, strip_width) {
                    let right = if right_in_place {
                        block.data()
                    } else {
                        &right_buffer[(strip.start - cols.start) * depth..]
                    };
                    let patch = Patch {
                        left,
                        right,
                        depth,
                        first_row: rows.start,
                        rows: rows.len(),
                        first_col: strip.start,
                        cols: strip.len(),
                        alpha,
                        accumulate: accumulate || terms.start > 0,
                    };
                    patch.multiply(simd, &mut self.out, ahead);
                }
            }
        }
    }
}
