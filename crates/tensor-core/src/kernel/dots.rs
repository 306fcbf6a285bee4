//! A small product of long rows with long columns, as inner products. Nothing has to be transposed.

use pulp::{Arch, Simd, WithSimd};

use super::lanes::Lanes;
use super::{Output, Product};
use crate::parallel::steps;

const ROWS: usize = 4;
/// The size of the pieces of both operands that are worked on at once.
const BLOCK_BYTES: usize = 512 << 10;
/// Beyond this many rows or columns, transposing the right operand pays.
const LARGEST: usize = 96;
/// The shortest row that repays adding up the lanes of each sum.
const SHORTEST_BYTES: usize = 1024;

/// Computes the product if it is of this kind.
pub(super) fn try_dots<T: Lanes>(
    arch: Arch,
    out: &mut Output<'_, T>,
    product: Product<'_, T>,
) -> bool {
    let Product { a, b, .. } = product;
    let applies = a.has_contiguous_rows()
        && b.t().has_contiguous_rows()
        && a.rows().max(b.cols()) <= LARGEST
        && a.cols() * size_of::<T>() >= SHORTEST_BYTES;
    if applies {
        let depth = (BLOCK_BYTES / size_of::<T>() / (a.rows() + b.cols()))
            .min(2048)
            .next_multiple_of(16);
        for terms in steps(0..a.cols(), depth) {
            let accumulate = product.accumulate || terms.start > 0;
            let a = a.columns(terms.clone());
            let b = b.row_range(terms);
            arch.dispatch(Dots {
                out,
                product: Product {
                    a,
                    b,
                    accumulate,
                    ..product
                },
            });
        }
    }
    applies
}

struct Dots<'a, 'b, T> {
    out: &'a mut Output<'b, T>,
    product: Product<'a, T>,
}

impl<T: Lanes> WithSimd for Dots<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if S::REGISTER_COUNT >= 32 {
            self.tiles::<S, 4>(simd)
        } else {
            self.tiles::<S, 3>(simd)
        }
    }
}

impl<T: Lanes> Dots<'_, '_, T> {
    #[inline(always)]
    fn tiles<S: Simd, const COLS: usize>(self, simd: S) {
        let Product {
            a,
            b,
            alpha,
            accumulate,
            diagonal,
        } = self.product;
        let depth = a.cols();
        let lanes = T::lanes::<S>();
        let zero = T::splat(simd, T::ZERO);
        for rows in steps(0..a.rows(), ROWS) {
            let end = diagonal.map_or(b.cols(), |d| b.cols().min(rows.end + d));
            for cols in steps(0..end, COLS) {
                // Past the last row or column, repeat it; those sums are never stored.
                let mut left = [&[][..]; ROWS];
                let mut right = [&[][..]; COLS];
                for (i, row) in left.iter_mut().enumerate() {
                    *row = &a.contiguous_row((rows.start + i).min(rows.end - 1))[..depth];
                }
                for (j, col) in right.iter_mut().enumerate() {
                    *col = &b.t().contiguous_row((cols.start + j).min(cols.end - 1))[..depth];
                }
                let mut sums = [[zero; COLS]; ROWS];
                for v in 0..depth / lanes {
                    Self::add(
                        simd,
                        &mut sums,
                        left,
                        right,
                        #[inline(always)]
                        |row| T::load::<S>(row, v),
                    );
                }
                if depth % lanes > 0 {
                    let done = depth / lanes * lanes;
                    Self::add(
                        simd,
                        &mut sums,
                        left,
                        right,
                        #[inline(always)]
                        |row| T::load_part(simd, &row[done..]),
                    );
                }
                let mut totals = [[T::ZERO; COLS]; ROWS];
                for i in 0..ROWS {
                    for j in 0..COLS {
                        totals[i][j] = T::total(simd, sums[i][j]);
                    }
                }
                for (i, totals) in rows.clone().zip(totals) {
                    for (entry, total) in self.out.row(i)[cols.clone()].iter_mut().zip(totals) {
                        *entry = alpha * total + if accumulate { *entry } else { T::ZERO };
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add<S: Simd, const COLS: usize>(
        simd: S,
        sums: &mut [[T::Vector<S>; COLS]; ROWS],
        left: [&[T]; ROWS],
        right: [&[T]; COLS],
        load: impl Fn(&[T]) -> T::Vector<S>,
    ) {
        let mut b = sums[0];
        for j in 0..COLS {
            b[j] = load(right[j]);
        }
        for i in 0..ROWS {
            let a = load(left[i]);
            for (sum, &b) in sums[i].iter_mut().zip(&b) {
                *sum = T::mul_add(simd, a, b, *sum);
            }
        }
    }
}
