//! The matrix product, cut into blocks that stay in cache.
//!
//! A block of the right operand stays in L2 while the rows of the left one stream past it, and
//! whatever comes next is fetched meanwhile. Mode products are skinny, so what is not copied
//! decides the speed: an operand is packed only if its layout demands it, or if it is read many
//! times.
//!
//! The left operand is `m × k` and the right one `k × n`. The terms are the `k` products that an
//! entry of the result sums.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::ahead::Ahead;
use super::lanes::Lanes;
use super::pack::{pack_strips, with_scratch};
use super::tile::{Patch, RUN, Right, SHORT, TALL, rows_in_tall_tiles, strip_width};
use super::{FEW, Output, Product};
use crate::MatrixRef;
use crate::parallel::steps;
use crate::processor::caches;
use crate::supervision::checkpoint;

/// The fewest terms that a tile sums before it writes, if there are so many.
const LEAST_DEPTH: usize = 64;
/// The size up to which a result, or a packed slab of the left operand, stays in the last cache.
const SLAB_BYTES: usize = 2 << 20;
/// The widest strip on any machine: four vectors of sixteen lanes.
const WIDEST: usize = 64;

/// The product of operands that are not empty.
pub(super) fn by_blocks<T: Lanes>(arch: Arch, out: &mut Output<'_, T>, product: Product<'_, T>) {
    let cuts = Cuts::of(product);
    let packed_rows = cuts.slab.unwrap_or(cuts.band) + TALL;
    with_scratch(cuts.depth * (cuts.width + packed_rows), |scratch| {
        let (right_buffer, left_buffer) = scratch.split_at_mut(cuts.depth * cuts.width);
        arch.dispatch(Blocked {
            out,
            product,
            cuts,
            right_buffer,
            left_buffer,
        });
    });
}

/// The size of a block of the right operand, which leaves half of L2 to what passes through.
fn block_bytes() -> usize {
    caches().second / 2
}

/// The sizes of the pieces of a product.
#[derive(Clone, Copy)]
struct Cuts {
    /// The terms of a block.
    depth: usize,
    /// The columns of a block.
    width: usize,
    /// The rows of the left operand that are packed and fetched at once.
    band: usize,
    /// If the left operand meets many blocks, the rows of it that stay packed for all of them.
    slab: Option<usize>,
}

impl Cuts {
    fn of<T: Lanes>(product: Product<'_, T>) -> Self {
        let [m, k, n] = product.sizes();
        let evenly = |len: usize, most: usize| len.div_ceil(len.div_ceil(most));
        let entries = block_bytes() / size_of::<T>();
        // A tile's rows and one strip share L1. A term of both takes at most 128 bytes with AVX2,
        // and wider machines use the same depth.
        let usual = caches().first / 128;
        // The long operand is best read in long runs.
        let most_terms = if n <= 32 && m > n && product.a.has_contiguous_rows() {
            3 * usual
        } else if m <= FEW && is_usable(product.b) {
            (entries / 2 / n).clamp(LEAST_DEPTH, usual)
        } else {
            usual
        };
        let depth = evenly(k, most_terms);
        let most_columns = (entries / depth).clamp(WIDEST, 16 * WIDEST) / WIDEST * WIDEST;
        let width = evenly(n, most_columns).next_multiple_of(WIDEST);
        let band = (entries * 3 / 8 / depth).clamp(1, m).next_multiple_of(TALL);
        let slab = evenly(m, SLAB_BYTES / size_of::<T>() / depth).next_multiple_of(band);
        // Contiguous rows can be read in place, so packing them pays only over more blocks.
        let blocks_to_repay = if product.a.has_contiguous_rows() {
            6
        } else {
            1
        };
        Self {
            depth,
            width,
            band,
            slab: (m > FEW && n > blocks_to_repay * width).then_some(slab),
        }
    }
}

/// Whether tiles can read the rows of `matrix` where they lie. Those at a multiple of a large power
/// of two would all compete for a few places in cache.
fn is_usable<T: Lanes>(matrix: MatrixRef<'_, T>) -> bool {
    matrix.has_contiguous_rows() && !(matrix.strides()[0] * size_of::<T>()).is_multiple_of(32 << 10)
}

/// Whether `block` is better read in place than packed, when it meets `readers` rows or columns of
/// the other operand. Tiles load whole vectors, so each row must have `reach` entries in bounds.
fn stays<T: Lanes>(block: MatrixRef<'_, T>, readers: usize, reach: usize) -> bool {
    is_usable(block)
        && readers <= FEW
        && block.data().len() >= (block.rows() - 1) * block.strides()[0] + reach
}

struct Blocked<'a, 'b, T> {
    out: &'a mut Output<'b, T>,
    product: Product<'a, T>,
    cuts: Cuts,
    right_buffer: &'a mut [T],
    left_buffer: &'a mut [T],
}

/// The part of the product that adds these `terms` to these `rows` and `cols` of the result.
#[derive(Clone)]
struct Block {
    rows: Range<usize>,
    terms: Range<usize>,
    cols: Range<usize>,
}

impl<T: Lanes> WithSimd for Blocked<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let [m, k, n] = self.product.sizes();
        let Cuts {
            depth, width, slab, ..
        } = self.cuts;
        // Whichever of the left operand and the result is revisited should be the one that stays in
        // cache.
        // With `terms_first`, the terms are the outer loop and the columns the inner one.
        let terms_first = slab.is_some() || (k > n && m * n * size_of::<T>() <= SLAB_BYTES);
        for rows in steps(0..m, slab.unwrap_or(m)) {
            let end = self.product.diagonal.map_or(n, |d| n.min(rows.end + d));
            let down = k.div_ceil(depth);
            let across = end.div_ceil(width);
            let block = |index: usize| {
                let (i, j) = if terms_first {
                    (index / across, index % across)
                } else {
                    (index % down, index / down)
                };
                Block {
                    rows: rows.clone(),
                    terms: i * depth..k.min((i + 1) * depth),
                    cols: j * width..end.min((j + 1) * width),
                }
            };
            for index in 0..down * across {
                checkpoint();
                let next = (index + 1 < down * across).then(|| block(index + 1));
                self.add(simd, block(index), next);
            }
        }
    }
}

impl<T: Lanes> Blocked<'_, '_, T> {
    /// Adds the share of a `block` to the result, and fetches the `next`.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, block: Block, next: Option<Block>) {
        let Product { a, b, diagonal, .. } = self.product;
        let Block { rows, terms, cols } = block;
        let depth = terms.len();
        let lanes = T::lanes::<S>();
        let width = strip_width::<T, S>();

        let right = b.row_range(terms.clone()).columns(cols.clone());
        let right = if stays(right, a.rows(), cols.len().next_multiple_of(lanes)) {
            Right {
                data: right.data(),
                stride: right.strides()[0],
                pitch: width,
            }
        } else {
            pack_strips(self.right_buffer, right, width);
            Right {
                data: self.right_buffer,
                stride: width,
                pitch: depth * width,
            }
        };

        // Of a triangle, only the rows from `top` reach these columns, and each up to its `end`.
        let top = |cols: &Range<usize>| {
            let first = diagonal.map_or(0, |d| cols.start.saturating_sub(d));
            first.clamp(rows.start, rows.end)
        };
        let end = |row: usize| {
            let last = diagonal.map_or(cols.end, |d| (row + d).next_multiple_of(lanes));
            last.min(cols.end)
        };
        // The tiles of these rows prefetch this many times: once every `RUN` terms of a strip.
        let requests = |rows: &Range<usize>| {
            let strips = end(rows.end).saturating_sub(cols.start).div_ceil(width);
            rows.len().div_ceil(TALL) * strips * depth.div_ceil(RUN)
        };
        let all_requests = requests(&(top(&cols)..rows.end));
        let next_right = match next.clone() {
            Some(next) => Ahead::over(b.row_range(next.terms).columns(next.cols), all_requests),
            None => Ahead::after(b, block_bytes() / 2, all_requests),
        };
        // The first prefetcher walks the left operand, and the second the right one.
        let mut ahead = [Ahead::NOTHING, next_right];
        // The first block of columns packs the slab, and the later blocks find it packed.
        let is_kept = self.cuts.slab.is_some() && cols.start > 0;
        for band in steps(rows.clone(), self.cuts.band).filter(|band| band.end > top(&cols)) {
            let place = self.cuts.slab.map_or(0, |_| band.start - rows.start) * depth;
            let following = if band.end < rows.end {
                Some((band.end, terms.clone()))
            } else {
                next.clone().map(|next| (top(&next.cols), next.terms))
            };
            ahead[0] = match following {
                Some(_) if is_kept => {
                    let after = &self.left_buffer[place + band.len() * depth..];
                    let packed = &after[..after.len().min(band.len() * depth)];
                    Ahead::over(MatrixRef::from_row(packed), requests(&band))
                }
                Some((first, terms)) if a.rows() > FEW => {
                    let rows = a.row_range(first..rows.end.min(first + self.cuts.band));
                    Ahead::over(rows.columns(terms), requests(&band))
                }
                // The product ends here, and a mode product goes on to the tensor's next slice.
                None if a.rows() > b.cols() => Ahead::after(a, block_bytes(), requests(&band)),
                _ => Ahead::NOTHING,
            };
            let left = a.row_range(band.clone()).columns(terms.clone());
            let is_packed = self.cuts.slab.is_some()
                || !(left.has_contiguous_rows() || stays(left.t(), cols.len(), band.len()));
            let packed = &mut self.left_buffer[place..];
            let tall = rows_in_tall_tiles(band.len());
            if is_packed && !is_kept {
                pack_strips(packed, left.row_range(0..tall).t(), TALL);
                let lower = left.row_range(tall..band.len());
                pack_strips(&mut packed[tall * depth..], lower.t(), SHORT);
            }
            for (part, height) in [(0..tall, TALL), (tall..band.len(), SHORT)] {
                for tile in steps(part, height) {
                    let patch = Patch {
                        left: if is_packed {
                            let own = &packed[tile.start * depth..];
                            MatrixRef::from_parts(own, [tile.len(), depth], [1, height])
                        } else {
                            left.row_range(tile.clone())
                        },
                        right,
                        first_row: band.start + tile.start,
                        cols: cols.start..end(band.start + tile.end),
                        alpha: self.product.alpha,
                        accumulate: self.product.accumulate || terms.start > 0,
                    };
                    patch.multiply(simd, self.out, &mut ahead);
                }
            }
        }
    }
}
