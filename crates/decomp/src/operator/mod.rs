//! Leading singular vectors and eigenvectors of matrices that are known only by their products.

mod eigen;
mod lanczos;
mod select;
mod svd;

use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Real};

pub use eigen::{EigenFit, TruncatedEigen};
pub use lanczos::Lanczos;
pub(crate) use lanczos::Ritz;
pub use select::Select;
pub use svd::TruncatedSvd;

use crate::{Error, Result};

/// A matrix `A` that can multiply blocks of vectors: dense, sparse or implicit.
pub trait LinearOperator<T: Real = f64> {
    /// `[rows, cols]`.
    fn shape(&self) -> [usize; 2];

    /// `A · z`.
    ///
    /// # Errors
    /// The implementation may return any error, which ends the decomposition.
    fn apply(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>>;

    /// `Aᵀ · z`.
    ///
    /// # Errors
    /// The implementation may return any error, which ends the decomposition.
    fn apply_transpose(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>>;
}

impl<T: Real> LinearOperator<T> for MatrixRef<'_, T> {
    fn shape(&self) -> [usize; 2] {
        MatrixRef::shape(*self)
    }

    fn apply(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>> {
        self.matmul(z)
    }

    fn apply_transpose(&self, z: MatrixRef<'_, T>) -> tensor_core::Result<Matrix<T>> {
        Ok(z.t().matmul(*self)?.t().to_matrix())
    }
}

/// Checks what an operator returned for `z`, and brings it to `f64`.
pub(crate) fn checked_image<T: Real>(
    image: tensor_core::Result<Matrix<T>>,
    rows: usize,
    z: &Matrix,
) -> Result<Matrix> {
    let image = image?;
    if image.shape() != [rows, z.cols()] || !image.is_finite() {
        return Err(Error::Unsupported(
            "the operator returned a block of the wrong shape, or a number that is not finite",
        ));
    }
    Ok(image.into_cast())
}
