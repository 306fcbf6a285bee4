//! Symmetric tensors by their action on vectors, and the dense ones among them.

use polyad_tensor_core::{
    self as tensor_core, Matrix, MatrixRef, Real, Tensor, TensorRef, distance, khatri_rao, vector,
};

use crate::data::{Data, Mask, with_data};
use crate::operator::checked_image;
use crate::{Error, Result};

/// A symmetric tensor `T` of order `m` that can be contracted with vectors, so that a moment can
/// come straight from its samples.
pub trait SymmetricOperator {
    /// The size `d` of every mode.
    fn size(&self) -> usize;

    /// The order `m`, at least 3.
    fn order(&self) -> usize;

    /// For each column `z` of a `d × L` matrix, `T` contracted with `z` in all modes but one.
    ///
    /// # Errors
    /// The implementation may return any error, which ends the decomposition.
    fn apply(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix>;
}

/// [`SymmetricOperator::apply`], with the result checked.
pub(super) fn apply(operator: &dyn SymmetricOperator, z: &Matrix) -> Result<Matrix> {
    checked_image(operator.apply(z.view()), operator.size(), z)
}

/// A contiguous symmetric tensor, divided by its norm.
pub(super) struct Dense<'a, T: Real> {
    pub data: Data<'a, T>,
}

/// Checks that `x` is finite and symmetric, and passes it to `fit`.
pub(super) fn with_symmetric<T: Real, R>(
    x: TensorRef<'_, T>,
    fit: impl FnOnce(&Dense<'_, T>) -> Result<R>,
) -> Result<R> {
    check_cube(x)?;
    with_data(x, Mask::NONE, |data| {
        // One exchange and one rotation generate every permutation.
        for place in [1, x.order() - 1] {
            let asymmetry = data.relative(distance(data.x, data.x.move_mode(0, place)?)?);
            if asymmetry > 1e-5 {
                return Err(Error::NotSymmetric { asymmetry });
            }
        }
        fit(&Dense {
            data: Data {
                x: data.x.to_contiguous()?.view(),
                ..data
            },
        })
    })
}

fn check_cube<T: Real>(x: TensorRef<'_, T>) -> Result<()> {
    if x.order() < 3 {
        return Err(Error::OrderTooSmall {
            order: x.order(),
            least: 3,
        });
    }
    if x.shape().iter().any(|&size| size != x.shape()[0]) {
        return Err(Error::NotCubic {
            shape: x.shape().to_vec(),
        });
    }
    Ok(())
}

impl<T: Real> SymmetricOperator for Dense<'_, T> {
    fn size(&self) -> usize {
        self.data.x.shape()[0]
    }

    fn order(&self) -> usize {
        self.data.x.order()
    }

    /// One product contracts the last half of the modes for all columns; the rest is much smaller.
    fn apply(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let z = z.to_matrix().into_cast::<T>();
        let contracted = self.order() / 2;
        let kept = self.order() - contracted;
        let partial = self
            .data
            .x
            .as_matrix(kept)?
            .matmul(khatri_rao(&vec![z.view(); contracted])?.view())?;
        let mut image =
            crate::cp::contract_fast(&partial, &khatri_rao(&vec![z.view(); kept - 1])?)?
                .into_cast();
        vector::scale(image.as_mut_slice(), self.data.relative(1.0));
        Ok(image)
    }
}

/// The mean of `x` over all orders of its modes: the nearest symmetric tensor.
///
/// # Errors
/// Fewer than three modes, or modes of different sizes.
pub fn symmetrize<T: Real>(x: TensorRef<'_, T>) -> Result<Tensor<T>> {
    check_cube(x)?;
    let mut result = x.to_tensor()?;
    // Once the first `mode` modes are symmetric, the next needs only to visit each place among
    // them.
    for mode in 1..x.order() {
        let mut mean = Tensor::zeros(x.shape())?;
        for place in 0..=mode {
            let moved = result.view().move_mode(mode, place)?.to_tensor()?;
            vector::add_scaled(
                mean.as_mut_slice(),
                T::from_f64(1.0 / (mode + 1) as f64),
                moved.as_slice(),
            );
        }
        result = mean;
    }
    Ok(result)
}
