//! Matrix products, and how they are shared among threads.

use rayon::prelude::*;

use super::{Matrix, MatrixMut, MatrixRef};
use crate::kernel::{Output, Product};
use crate::parallel::{grain, piece_len, reduce};
use crate::{Error, Real, Result, memory, vector};

/// Each task packs an operand again, which this many rows or columns repay.
const BAND: usize = 96;
/// Packing is lost in the noise from this many. Equal tasks are no smaller, if every thread gets one.
const WIDE_BAND: usize = 512;

impl<T: Real> MatrixRef<'_, T> {
    /// The product `self · other`, threaded when it is large.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] if the inner sizes differ; [`Error::TooLarge`].
    pub fn matmul(self, other: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        if self.cols() != other.rows() {
            let left = self.shape().to_vec();
            let right = other.shape().to_vec();
            return Err(Error::ShapeMismatch {
                operation: "a matrix product",
                left,
                right,
            });
        }
        let mut out = Matrix::zeros(self.rows(), other.cols())?;
        out.view_mut().assign_product(self, other);
        Ok(out)
    }

    /// The product with a vector.
    ///
    /// # Errors
    /// As [`matmul`](Self::matmul).
    pub fn matvec(self, vector: &[T]) -> Result<Vec<T>> {
        Ok(self.matmul(MatrixRef::from_row(vector).t())?.into_vec())
    }
}

impl<T: Real> MatrixMut<'_, T> {
    /// `self ← a · b`, threaded when it is large. Panics if the shapes do not fit.
    pub fn assign_product(self, a: MatrixRef<'_, T>, b: MatrixRef<'_, T>) {
        multiply(self, Product::new(a, b));
    }

    /// `self ← self + alpha · a · b`, threaded when it is large. Panics if the shapes do not fit.
    pub fn add_product(self, alpha: T, a: MatrixRef<'_, T>, b: MatrixRef<'_, T>) {
        multiply(self, Product::new(a, b).added(alpha));
    }
}

/// Splits the longest side of the product among threads.
pub(crate) fn multiply<T: Real>(out: MatrixMut<'_, T>, product: Product<'_, T>) {
    let Product { a, b, .. } = product;
    let [m, k, n] = product.sizes();
    assert!(
        b.rows() == k && out.shape() == [m, n],
        "shapes do not fit a matrix product"
    );
    // Arithmetic is vectorised, so it takes more of it to make a task.
    let least = |work: usize| grain(work / 4);
    let band = |len: usize| {
        let own = len / rayon::current_num_threads();
        // The bands of a triangle differ in their work, so threads need more of them to share.
        let wide = if product.diagonal.is_none() {
            own.min(WIDE_BAND)
        } else {
            0
        };
        wide.max(BAND.min(len / 2))
    };
    if m * n == 0 || rayon::current_num_threads() == 1 || k < 2 * least(m * n) {
        T::product(out.into(), product);
    } else if product.diagonal.is_none() && k >= 16 * m.max(n) && m * n <= 1 << 18 {
        by_terms(out, product, least(m * n).max(4 * m.max(n)));
    } else if m >= n || product.diagonal.is_some() {
        let height = piece_len(m, least(k * n).max(band(m))).next_multiple_of(12);
        out.row_bands(height)
            .into_par_iter()
            .enumerate()
            .for_each(|(i, band)| {
                let rows = i * height..i * height + band.shape()[0];
                let diagonal = product.diagonal.map(|d| d + rows.start);
                let cols = product.diagonal.map_or(0..n, |d| 0..n.min(rows.end + d));
                let part = Product {
                    a: a.row_range(rows),
                    b: b.columns(cols.clone()),
                    diagonal,
                    ..product
                };
                T::product(band.columns(cols).into(), part);
            });
    } else {
        let width = piece_len(n, least(k * m).max(band(n))).next_multiple_of(16);
        out.column_bands(width)
            .into_par_iter()
            .enumerate()
            .for_each(|(j, band)| {
                let b = b.columns(j * width..n.min((j + 1) * width));
                T::product(Output::Band(band), Product { b, ..product });
            });
    }
}

/// A small result of long sums: every task adds up its own terms.
fn by_terms<T: Real>(mut out: MatrixMut<'_, T>, product: Product<'_, T>, grain: usize) {
    let [rows, cols] = out.shape();
    let partial = |terms: std::ops::Range<usize>| {
        let mut sum = memory::or_unwind(memory::zeros(&[rows, cols]));
        let part = Product::new(product.a.columns(terms.clone()), product.b.row_range(terms));
        T::product(
            MatrixMut::from_parts(&mut sum, rows, cols, cols).into(),
            part,
        );
        sum
    };
    let total = reduce(product.a.cols(), grain, partial, |mut left, right| {
        vector::add_scaled(&mut left, T::ONE, &right);
        left
    });
    for (i, sums) in total.chunks_exact(cols).enumerate() {
        if !product.accumulate {
            out.row_mut(i).fill(T::ZERO);
        }
        vector::add_scaled(out.row_mut(i), product.alpha, sums);
    }
}
