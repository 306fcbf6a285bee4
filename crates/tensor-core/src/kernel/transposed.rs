//! A skinny product whose long operand lies by columns. The tiles read that operand best as it lies
//! in the transposed product, so the small result is transposed instead.

use pulp::Arch;

use super::blocked::by_blocks;
use super::lanes::Lanes;
use super::{FEW, Output, Product};
use crate::memory::{or_unwind, zeros};
use crate::parallel::steps;
use crate::{MatrixMut, MatrixRef};

/// The rows or columns of the result that are computed at once.
const PIECE: usize = 768;
/// With fewer terms for each row or column of the short side, transposing the result costs more.
const LEAST_TERMS: usize = 4;

/// Computes the product if it is of this kind.
pub(super) fn try_transposed<T: Lanes>(
    arch: Arch,
    out: &mut Output<'_, T>,
    product: Product<'_, T>,
) -> bool {
    let [m, k, n] = product.sizes();
    let short = m.min(n);
    let long = if m < n { product.b } else { product.a };
    let applies = short <= FEW
        && m.max(n) >= 4 * FEW
        && k >= LEAST_TERMS * short
        && !long.has_contiguous_rows()
        && long.t().has_contiguous_rows();
    if !applies {
        return false;
    }
    let mut buffer = or_unwind(zeros::<T>(&[m.max(n).min(PIECE), short]));
    for rows in steps(0..m, PIECE) {
        for cols in steps(0..n, PIECE) {
            let part = Product::new(
                product.b.columns(cols.clone()).t(),
                product.a.row_range(rows.clone()).t(),
            );
            let sums = MatrixMut::from_parts(&mut buffer, cols.len(), rows.len(), rows.len());
            by_blocks(arch, &mut sums.into(), part);
            let sums = MatrixRef::from_parts(&buffer, [rows.len(), cols.len()], [1, rows.len()]);
            write(out, rows.start, cols.start, sums, product);
        }
    }
    true
}

/// Writes `sums`, which lie by columns, a few columns at a time so that these stay in cache.
fn write<T: Lanes>(
    out: &mut Output<'_, T>,
    first_row: usize,
    first_col: usize,
    sums: MatrixRef<'_, T>,
    product: Product<'_, T>,
) {
    for cols in steps(0..sums.cols(), FEW) {
        let columns = &sums.data()[cols.start * sums.rows()..cols.end * sums.rows()];
        for i in 0..sums.rows() {
            let entries = &mut out.row(first_row + i)[first_col + cols.start..];
            for (entry, column) in entries.iter_mut().zip(columns.chunks_exact(sums.rows())) {
                let old = if product.accumulate { *entry } else { T::ZERO };
                *entry = old + product.alpha * column[i];
            }
        }
    }
}
