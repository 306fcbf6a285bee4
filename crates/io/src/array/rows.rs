//! Rearranging each row of a file as it is read.

use polyad_tensor_core::{Real, Tensor};

use crate::Result;

/// The order in which a row lists the entries of an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The last index runs fastest, as in C and NumPy (`--order c`).
    RowMajor,
    /// The first index runs fastest, as in Fortran and MATLAB (`--order f`).
    ColumnMajor,
}

pub(super) struct Fold {
    /// The shape of the whole folded array.
    pub shape: Vec<usize>,
    pub order: Order,
}

/// `rows`, each in the shape of `fold` if there is one.
pub(super) fn folded<T: Real>(rows: Tensor<T>, fold: Option<&Fold>) -> Result<Tensor<T>> {
    let Some(fold) = fold else {
        return Ok(rows);
    };
    let mut shape = fold.shape.clone();
    shape[0] = rows.shape().first().copied().unwrap_or(1);
    match fold.order {
        Order::RowMajor => Ok(rows.reshape(&shape)?),
        Order::ColumnMajor => {
            shape[1..].reverse();
            mirrored(mirrored(rows)?.reshape(&shape)?)
        }
    }
}

/// `rows` with the modes after the first in reverse order.
fn mirrored<T: Real>(rows: Tensor<T>) -> Result<Tensor<T>> {
    if rows.order() <= 2 {
        return Ok(rows);
    }
    let modes = Vec::from_iter([0].into_iter().chain((1..rows.order()).rev()));
    Ok(rows.view().permute(&modes)?.to_tensor()?)
}
