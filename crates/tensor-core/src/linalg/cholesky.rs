//! The Cholesky factorization, in blocks. faer takes the diagonal ones, and threaded products the
//! rest.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::triangular_solve;
use faer::{MatMut, MatRef, Par};
use rayon::prelude::*;

use super::square;
use crate::kernel::Product;
use crate::matrix::multiply;
use crate::parallel::{grain, piece_len, steps};
use crate::{Error, Matrix, MatrixMut, MatrixRef, Result};

const BLOCK: usize = 96;
/// Up to this size, plain loops end sooner than a kernel can start. Completion solves millions of
/// such systems.
const TINY: usize = 16;

/// `A = L · Lᵀ` for a positive definite `A`.
#[derive(Debug, Clone)]
pub struct Cholesky {
    /// `L`; the other triangle is stale.
    factor: Matrix,
    weakest_pivot: f64,
}

impl Cholesky {
    /// Factors the symmetric matrix `a` in place, in `n³/3` flops.
    ///
    /// # Errors
    /// [`Error::NotPositiveDefinite`]; [`Error::ShapeMismatch`] unless `a` is square.
    pub fn new(mut a: Matrix) -> Result<Self> {
        let n = square(a.view())?;
        if n <= TINY {
            return Self::by_rows(a);
        }
        let diagonal = a.diagonal();
        let scratch =
            llt::cholesky_in_place_scratch::<f64>(n.min(BLOCK), Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(scratch);
        for block in steps(0..n, BLOCK) {
            let size = block.len();
            let rest = n - block.end;
            let (rows, below) = a.as_mut_slice()[block.start * n..].split_at_mut(size * n);
            let mut corner =
                MatMut::from_row_major_slice_mut(rows, size, n).subcols_mut(block.start, size);
            let stack = MemStack::new(&mut scratch);
            llt::cholesky_in_place(
                corner.as_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_err(|_| Error::NotPositiveDefinite)?;
            if rest > 0 {
                let column =
                    MatMut::from_row_major_slice_mut(below, rest, n).subcols_mut(block.start, size);
                substitute(corner.as_ref(), column.transpose_mut(), Side::Lower);
                let column = MatrixRef::new(rest, n, below)?
                    .columns(block.clone())
                    .to_matrix();
                let update = Product {
                    diagonal: Some(0),
                    ..Product::new(column.view(), column.t())
                };
                multiply(
                    MatrixMut::new(rest, n, below)?.columns(block.end..n),
                    update.added(-1.0),
                );
            }
        }
        let weakest_pivot = (0..n)
            .map(|i| a[[i, i]].powi(2) / diagonal[i])
            .fold(1.0, f64::min);
        Ok(Self {
            factor: a,
            weakest_pivot,
        })
    }

    fn by_rows(mut a: Matrix) -> Result<Self> {
        let n = a.rows();
        let mut weakest_pivot: f64 = 1.0;
        for i in 0..n {
            let (above, rest) = a.as_mut_slice().split_at_mut(i * n);
            let row = &mut rest[..=i];
            for (j, earlier) in above.chunks_exact(n).enumerate() {
                let overlap: f64 = row[..j].iter().zip(earlier).map(|(a, b)| a * b).sum();
                row[j] = (row[j] - overlap) / earlier[j];
            }
            let pivot = row[i] - row[..i].iter().map(|entry| entry * entry).sum::<f64>();
            if !(pivot > 0.0 && pivot.is_finite()) {
                return Err(Error::NotPositiveDefinite);
            }
            weakest_pivot = weakest_pivot.min(pivot / row[i]);
            row[i] = pivot.sqrt();
        }
        Ok(Self {
            factor: a,
            weakest_pivot,
        })
    }

    /// Solves by plain loops if the system and `b` are both tiny, and tells whether they are.
    fn solve_if_tiny(&self, b: &mut Matrix, side: Side) -> bool {
        let [n, cols] = b.shape();
        if n != self.factor.rows() || n.max(cols) > TINY {
            return false;
        }
        let b = b.as_mut_slice();
        for step in 0..n {
            let (i, solved) = match side {
                Side::Lower => (step, 0..step),
                Side::Upper => (n - 1 - step, n - step..n),
            };
            for j in solved {
                let entry = self.factor[[i.max(j), i.min(j)]];
                (0..cols).for_each(|k| b[i * cols + k] -= entry * b[j * cols + k]);
            }
            (0..cols).for_each(|k| b[i * cols + k] /= self.factor[[i, i]]);
        }
        true
    }

    /// The least `L[i, i]² / A[i, i]`. Near `ε`, a column of `A` depends on those before it,
    /// whatever their scales.
    pub fn weakest_pivot(&self) -> f64 {
        self.weakest_pivot
    }

    /// `L`, with zeros above the diagonal.
    pub fn lower(&self) -> Matrix {
        let mut lower = self.factor.clone();
        for (i, row) in lower.iter_rows_mut().enumerate() {
            row[i + 1..].fill(0.0);
        }
        lower
    }

    /// `L⁻¹ · b`. Panics unless `b` has as many rows as `A`.
    pub fn solve_lower(&self, mut b: Matrix) -> Matrix {
        if self.solve_if_tiny(&mut b, Side::Lower) {
            return b;
        }
        let cols = b.cols();
        for block in self.blocks(&b) {
            let (solved, rows) =
                b.as_mut_slice()[..block.end * cols].split_at_mut(block.start * cols);
            let left = self
                .factor
                .view()
                .row_range(block.clone())
                .columns(0..block.start);
            self.solve_block(block, rows, left, solved, Side::Lower);
        }
        b
    }

    /// `L⁻ᵀ · b`. Panics unless `b` has as many rows as `A`.
    pub fn solve_upper(&self, mut b: Matrix) -> Matrix {
        if self.solve_if_tiny(&mut b, Side::Upper) {
            return b;
        }
        let [n, cols] = b.shape();
        for block in self.blocks(&b).into_iter().rev() {
            let (rows, solved) =
                b.as_mut_slice()[block.start * cols..].split_at_mut(block.len() * cols);
            let left = self
                .factor
                .t()
                .row_range(block.clone())
                .columns(block.end..n);
            self.solve_block(block, rows, left, solved, Side::Upper);
        }
        b
    }

    /// `A⁻¹ · b`. Panics unless `b` has as many rows as `A`.
    pub fn solve(&self, b: Matrix) -> Matrix {
        self.solve_upper(self.solve_lower(b))
    }

    fn blocks(&self, b: &Matrix) -> Vec<Range<usize>> {
        assert_eq!(
            b.rows(),
            self.factor.rows(),
            "the right-hand side does not fit the factor"
        );
        steps(0..b.rows(), BLOCK).collect()
    }

    /// Takes `left · solved` off the `rows` of a block, and then solves for them.
    fn solve_block(
        &self,
        block: Range<usize>,
        rows: &mut [f64],
        left: MatrixRef<'_>,
        solved: &[f64],
        side: Side,
    ) {
        let n = self.factor.rows();
        let size = block.len();
        let cols = rows.len() / block.len();
        let solved = MatrixRef::from_parts(solved, [left.cols(), cols], [cols, 1]);
        MatrixMut::from_parts(rows, size, cols, cols).add_product(-1.0, left, solved);
        let corner = MatRef::from_row_major_slice(self.factor.as_slice(), n, n).submatrix(
            block.start,
            block.start,
            size,
            size,
        );
        substitute(
            corner,
            MatMut::from_row_major_slice_mut(rows, size, cols),
            side,
        );
    }
}

#[derive(Clone, Copy)]
enum Side {
    Lower,
    Upper,
}

/// Solves with `lower` or its transpose. Threads take bands of the right-hand sides.
fn substitute(lower: MatRef<'_, f64>, mut rest: MatMut<'_, f64>, side: Side) {
    let width = piece_len(rest.ncols(), grain(lower.nrows().pow(2) / 2).max(64));
    let mut bands = Vec::new();
    while rest.ncols() > width {
        let (band, after) = rest.split_at_col_mut(width);
        bands.push(band);
        rest = after;
    }
    bands.push(rest);
    bands.into_par_iter().for_each(|band| match side {
        Side::Lower => triangular_solve::solve_lower_triangular_in_place(lower, band, Par::Seq),
        Side::Upper => {
            triangular_solve::solve_upper_triangular_in_place(lower.transpose(), band, Par::Seq)
        }
    });
}
