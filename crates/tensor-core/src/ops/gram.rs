//! Products of unfoldings, summed panel by panel.

use super::shape_mismatch;
use crate::kernel::Product;
use crate::matrix::{MatrixRef, multiply};
use crate::parallel::{grain, reduce};
use crate::{Matrix, Real, Result, TensorRef, Unfolding};

/// The Gram matrix `X₍ₙ₎ X₍ₙ₎ᵀ` of the mode-`n` unfolding, `Iₙ × Iₙ`.
///
/// Its eigenvectors are the left singular vectors of the unfolding. Takes `Iₙ·len(x)` flops, as
/// only one triangle is computed, and does not copy `x`.
///
/// # Errors
/// [`NoSuchMode`](crate::Error::NoSuchMode), [`TooLarge`](crate::Error::TooLarge).
pub fn mode_gram<T: Real>(x: TensorRef<'_, T>, mode: usize) -> Result<Matrix<T>> {
    x.size(mode)?;
    // The order of the columns does not matter, so take them as they lie.
    let modes = x.memory_order();
    let place = modes.iter().position(|&m| m == mode).unwrap_or(mode);
    let mut gram = sum_over_panels(&x.permute(&modes)?.unfolding(place)?, None)?;
    gram.mirror_lower();
    Ok(gram)
}

/// The product `X₍ₙ₎ Y₍ₙ₎ᵀ` of two unfoldings: the contraction over every mode but `n`.
///
/// The shapes must agree outside mode `n`. Neither tensor is copied.
///
/// # Errors
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), and those of [`mode_gram`].
pub fn mode_cross<T: Real>(
    x: TensorRef<'_, T>,
    y: TensorRef<'_, T>,
    mode: usize,
) -> Result<Matrix<T>> {
    let left = x.unfolding(mode)?;
    let right = y.unfolding(mode)?;
    if x.layout().without(mode).shape() != y.layout().without(mode).shape() {
        return Err(shape_mismatch(
            "a product of unfoldings",
            x.shape(),
            y.shape(),
        ));
    }
    sum_over_panels(&left, Some(&right))
}

/// `left · rightᵀ`, or the lower triangle of `left · leftᵀ`.
fn sum_over_panels<T: Real>(
    left: &Unfolding<'_, T>,
    right: Option<&Unfolding<'_, T>>,
) -> Result<Matrix<T>> {
    let rows = left.rows();
    let cols = right.unwrap_or(left).rows();
    // Each task has a sum of its own, so it must read much more than that holds. Where that leaves
    // too few tasks, the threads share the rows of each product instead.
    let least = grain(rows.saturating_mul(cols) / 4).max(8 * rows.min(cols));
    let few = left.cols() / least < rayon::current_num_threads();
    let partial = |columns| {
        let mut sum = Matrix::zeros(rows, cols)?;
        let mut left_buffer = Vec::new();
        let mut right_buffer = Vec::new();
        for range in left.panel_ranges(columns) {
            let a = left.panel(range.clone(), &mut left_buffer);
            let product = match right {
                Some(right) => Product::new(a, right.panel(range, &mut right_buffer).t()),
                None => Product {
                    diagonal: Some(0),
                    ..Product::new(a, a.t())
                },
            };
            if few {
                multiply(sum.view_mut(), product.added(T::ONE));
            } else {
                T::product(sum.view_mut().into(), product.added(T::ONE));
            }
        }
        Ok(sum)
    };
    reduce(
        left.cols(),
        least,
        partial,
        |first: Result<Matrix<T>>, second| {
            let mut sum = first?;
            sum.add_scaled(T::ONE, &second?);
            Ok(sum)
        },
    )
}

impl<T: Real> MatrixRef<'_, T> {
    /// `selfᵀ · self`, the inner products of the columns, in half the flops of a product.
    ///
    /// # Errors
    /// [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn gram(self) -> Result<Matrix<T>> {
        if self.rows() == 0 || self.cols() == 0 {
            return Matrix::zeros(self.cols(), self.cols());
        }
        mode_gram(self.as_tensor()?, 1)
    }
}
