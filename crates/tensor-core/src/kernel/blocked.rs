//! The matrix product, cut into blocks that stay in cache.
//!
//! A block of the right operand stays in L2 while the rows of the left one stream past it, and
//! whatever comes next is fetched meanwhile. Mode products are skinny, so what is not copied
//! decides the speed: an operand is packed only if its layout demands it, or if it is read many
//! times.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::ahead::Ahead;
use super::dots::try_dots;
use super::lanes::Lanes;
use super::pack::{pack_strips, with_scratch};
use super::streaming::try_vector_product;
use super::tile::{GROUP, HEIGHT, Left, Patch, Right, UNROLL, strip_width, tile_height};
use super::{Output, Product};
use crate::MatrixRef;
use crate::parallel::steps;
use crate::supervision::checkpoint;

/// The terms that a tile sums before it writes: at most, and at least if there are so many.
const DEPTH: usize = 256;
const LEAST_DEPTH: usize = 32;
/// The size of a block of the right operand.
const BLOCK_BYTES: usize = 256 << 10;
/// The size up to which a result stays in the last cache between visits.
const CACHED_RESULT_BYTES: usize = 2 << 20;
/// The size of a band of the left operand, which is packed and fetched at once.
const BAND_BYTES: usize = 96 << 10;
/// An operand that meets at most this many rows or columns does not repay packing.
const FEW: usize = 64;
/// The widest strip on any machine: four vectors of sixteen lanes.
const WIDEST: usize = 64;

pub(super) fn multiply<T: Lanes>(arch: Arch, mut out: Output<'_, T>, product: Product<'_, T>) {
    let Product { a, b, .. } = product;
    let (m, k, n) = (a.rows(), a.cols(), b.cols());
    if k == 0 && !product.accumulate && n > 0 {
        (0..m).for_each(|i| out.row(i).fill(T::ZERO));
    }
    if m * n == 0
        || k == 0
        || try_vector_product(&mut out, product)
        || try_dots(arch, &mut out, product)
    {
        return;
    }
    let entries = BLOCK_BYTES / size_of::<T>();
    // The long operand is best read in long runs.
    let limit = if n <= 32 && m > n && a.has_contiguous_rows() {
        3 * DEPTH
    } else if m <= FEW && is_usable(b) {
        (entries / 2 / n).clamp(LEAST_DEPTH, DEPTH)
    } else {
        DEPTH
    };
    let depth = k.div_ceil(k.div_ceil(limit));
    let most = (entries / depth).clamp(WIDEST, 16 * WIDEST) / WIDEST * WIDEST;
    let width = n.div_ceil(n.div_ceil(most)).next_multiple_of(WIDEST);
    let band = (BAND_BYTES / size_of::<T>() / depth)
        .clamp(1, m)
        .next_multiple_of(GROUP);
    with_scratch(depth * (width + band), |scratch| {
        arch.dispatch(Blocked {
            out,
            product,
            depth,
            width,
            band,
            scratch,
        });
    });
}

/// Whether tiles can read the rows of `matrix` where they lie. Those at a multiple of a large power
/// of two would all compete for a few places in cache.
fn is_usable<T: Lanes>(matrix: MatrixRef<'_, T>) -> bool {
    matrix.has_contiguous_rows() && !(matrix.strides()[0] * size_of::<T>()).is_multiple_of(32 << 10)
}

/// Whether `block` is better read where it lies by `readers` rows or columns, which take `reach`
/// entries of each of its rows.
fn stays<T: Lanes>(block: MatrixRef<'_, T>, readers: usize, reach: usize) -> bool {
    let stride = block.strides()[0];
    is_usable(block)
        && (readers <= FEW || stride <= FEW)
        && block.data().len() >= (block.rows() - 1) * stride + reach
}

struct Blocked<'a, 'b, T> {
    out: Output<'b, T>,
    product: Product<'a, T>,
    depth: usize,
    width: usize,
    band: usize,
    scratch: &'a mut [T],
}

/// Some terms, for some columns of the result.
type Block = (Range<usize>, Range<usize>);

impl<T: Lanes> WithSimd for Blocked<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (m, [k, n]) = (self.product.a.rows(), self.product.b.shape());
        let (depth, width) = (self.depth, self.width);
        let (down, across) = (k.div_ceil(depth), n.div_ceil(width));
        // Whichever of the left operand and the result is revisited should be the one that stays in
        // cache.
        let terms_first = k > n && m * n * size_of::<T>() <= CACHED_RESULT_BYTES;
        let block = |index: usize| {
            let (i, j) = if terms_first {
                (index / across, index % across)
            } else {
                (index % down, index / down)
            };
            (
                i * depth..k.min((i + 1) * depth),
                j * width..n.min((j + 1) * width),
            )
        };
        for index in 0..down * across {
            checkpoint();
            self.block(
                simd,
                block(index),
                (index + 1 < down * across).then(|| block(index + 1)),
            );
        }
    }
}

impl<T: Lanes> Blocked<'_, '_, T> {
    /// Adds the share of `terms` to the columns `cols` of the result.
    #[inline(always)]
    fn block<S: Simd>(&mut self, simd: S, (terms, cols): Block, next: Option<Block>) {
        let Product {
            a,
            b,
            alpha,
            accumulate,
            diagonal,
        } = self.product;
        let (m, depth, lanes, width) = (
            a.rows(),
            terms.len(),
            T::lanes::<S>(),
            strip_width::<T, S>(),
        );
        let (right_buffer, left_buffer) = self.scratch.split_at_mut(self.depth * self.width);

        let block = b.row_range(terms.clone()).columns(cols.clone());
        let right = if stays(block, m, cols.len().next_multiple_of(lanes)) {
            Right {
                data: block.data(),
                stride: block.strides()[0],
                pitch: width,
            }
        } else {
            pack_strips(right_buffer, block, width);
            Right {
                data: right_buffer,
                stride: width,
                pitch: depth * width,
            }
        };

        let top = |cols: &Range<usize>| diagonal.map_or(0, |d| m.min(cols.start.saturating_sub(d)));
        let end = |row: usize| {
            diagonal.map_or(cols.end, |d| {
                cols.end.min((row + d).next_multiple_of(lanes))
            })
        };
        let requests = |rows: &Range<usize>| {
            let strips = end(rows.end).saturating_sub(cols.start).div_ceil(width);
            rows.len().div_ceil(HEIGHT) * strips * depth.div_ceil(UNROLL)
        };
        let all = top(&cols)..m;
        let mut ahead = [
            Ahead::NOTHING,
            match next.clone() {
                Some((terms, cols)) => {
                    Ahead::over(b.row_range(terms).columns(cols), requests(&all))
                }
                None => Ahead::after(b, BLOCK_BYTES / 2, requests(&all)),
            },
        ];
        for band in steps(all, self.band) {
            let following = if band.end < m {
                Some((band.end, terms.clone()))
            } else {
                next.clone().map(|(terms, cols)| (top(&cols), terms))
            };
            ahead[0] = match following {
                Some((first, terms)) if m > FEW => {
                    let rows = a.row_range(first..m.min(first + self.band));
                    Ahead::over(rows.columns(terms), requests(&band))
                }
                None if m > b.cols() => Ahead::after(a, BLOCK_BYTES, requests(&band)),
                _ => Ahead::NOTHING,
            };
            let left = a.row_range(band.clone()).columns(terms.clone());
            let is_packed =
                !left.has_contiguous_rows() && !stays(left.t(), cols.len(), band.len() + 3);
            if is_packed {
                pack_strips(left_buffer, left.t(), GROUP);
            }
            let mut row = 0;
            while row < band.len() {
                let rest = (band.len() - row).min(GROUP - row % GROUP);
                let rows = row..row + tile_height(rest).min(rest);
                let patch = Patch {
                    left: if is_packed {
                        Left::Terms(
                            &left_buffer[row / GROUP * GROUP * depth + row % GROUP..],
                            GROUP,
                        )
                    } else if left.has_contiguous_rows() {
                        Left::Rows(left.row_range(rows.clone()))
                    } else {
                        Left::Terms(&left.data()[row..], left.strides()[1])
                    },
                    right,
                    depth,
                    rows: band.start + rows.start..band.start + rows.end,
                    cols: cols.start..end(band.start + rows.end),
                    alpha,
                    accumulate: accumulate || terms.start > 0,
                };
                patch.multiply(simd, &mut self.out, &mut ahead);
                row = rows.end;
            }
        }
    }
}
