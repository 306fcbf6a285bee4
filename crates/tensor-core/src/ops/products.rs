//! Products that sum over nothing: outer, Kronecker and Khatri-Rao.

use super::shape_mismatch;
use crate::{Error, Matrix, MatrixMut, MatrixRef, Real, Result, Tensor, TensorRef};

/// The outer product `z[i.., j..] = a[i..] · b[j..] ⋯`, whose modes are those of all operands in
/// turn.
///
/// # Errors
/// [`Error::NoOperands`]; a result that [`Tensor::zeros`] refuses.
pub fn outer<T: Real>(operands: &[TensorRef<'_, T>]) -> Result<Tensor<T>> {
    let (first, rest) = operands.split_first().ok_or(Error::NoOperands {
        operation: "an outer product",
    })?;
    rest.iter().try_fold(first.to_tensor()?, |left, right| {
        let mut out = Tensor::zeros(&[left.shape(), right.shape()].concat())?;
        let right = right.to_contiguous()?;
        MatrixMut::new(left.len(), right.view().len(), out.as_mut_slice())?.assign_product(
            MatrixRef::from_row(left.as_slice()).t(),
            right.view().as_matrix(0)?,
        );
        Ok(out)
    })
}

/// The Kronecker product `a ⊗ b ⊗ ⋯`. The last operand's index runs fastest, as in an unfolding.
///
/// # Errors
/// [`Error::NoOperands`], [`Error::TooLarge`].
pub fn kronecker<T: Real>(operands: &[MatrixRef<'_, T>]) -> Result<Matrix<T>> {
    let (first, rest) = operands.split_first().ok_or(Error::NoOperands {
        operation: "a Kronecker product",
    })?;
    rest.iter().try_fold(first.to_matrix(), |a, b| {
        let [rows, cols] = b.shape();
        Matrix::from_fn(
            a.rows().saturating_mul(rows),
            a.cols().saturating_mul(cols),
            |i, j| a[[i / rows, j / cols]] * b[[i % rows, j % cols]],
        )
    })
}

/// The Khatri-Rao product: column `r` is the Kronecker product of the operands' columns `r`.
///
/// ```
/// use polyad_tensor_core::{Matrix, khatri_rao};
///
/// let a = Matrix::from_vec(2, 1, vec![1.0, 2.0])?;
/// let b = Matrix::from_vec(2, 1, vec![10.0, 30.0])?;
/// assert_eq!(
///     khatri_rao(&[a.view(), b.view()])?.as_slice(),
///     [10.0, 30.0, 20.0, 60.0]
/// );
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
///
/// # Errors
/// [`Error::ShapeMismatch`] if the numbers of columns differ; [`Error::NoOperands`],
/// [`Error::TooLarge`].
pub fn khatri_rao<T: Real>(operands: &[MatrixRef<'_, T>]) -> Result<Matrix<T>> {
    let operation = "a Khatri-Rao product";
    let (first, rest) = operands
        .split_first()
        .ok_or(Error::NoOperands { operation })?;
    rest.iter().try_fold(first.to_matrix(), |a, b| {
        if a.cols() != b.cols() {
            return Err(shape_mismatch(operation, &first.shape(), &b.shape()));
        }
        let b = b.to_matrix();
        let mut out = Matrix::zeros(a.rows().saturating_mul(b.rows()), a.cols())?;
        let pairs = a
            .iter_rows()
            .flat_map(|a| b.iter_rows().map(move |b| (a, b)));
        for (row, (a, b)) in out.iter_rows_mut().zip(pairs) {
            row.iter_mut()
                .zip(a.iter().zip(b))
                .for_each(|(entry, (&a, &b))| *entry = a * b);
        }
        Ok(out)
    })
}
