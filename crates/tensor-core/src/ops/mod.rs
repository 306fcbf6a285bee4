//! Multilinear algebra on tensor views.

mod contract;
mod gram;
mod mode_product;
mod norm;
mod products;

pub use contract::contract;
pub use gram::{mode_cross, mode_gram};
pub use mode_product::{
    mode_product, mode_product_into, mode_products, mode_vector_product, mode_vector_products,
};
pub use norm::{Scaled, distance, inner};
pub use products::{khatri_rao, kronecker, outer};

use crate::{Error, Real, Result, TensorRef};

/// Checks that each `(mode, size)` names a different mode of `x`, of that size.
fn check_modes<T: Real>(
    x: &TensorRef<'_, T>,
    modes: impl IntoIterator<Item = (usize, usize)>,
) -> Result<()> {
    let mut seen = [false; crate::MAX_ORDER];
    for (mode, found) in modes {
        let size = x.size(mode)?;
        if std::mem::replace(&mut seen[mode], true) {
            return Err(Error::RepeatedMode { mode });
        }
        if size != found {
            return Err(Error::ModeMismatch { mode, size, found });
        }
    }
    Ok(())
}

fn shape_mismatch(operation: &'static str, left: &[usize], right: &[usize]) -> Error {
    Error::ShapeMismatch {
        operation,
        left: left.to_vec(),
        right: right.to_vec(),
    }
}
