//! Every kind of model that a file can hold.

use polyad_tensor_core::{Precision, Real, Tensor};

use super::Stored;

impl<T: Real> Stored for Tensor<T> {
    const KIND: &'static str = "tensor";
    const VERSION: u32 = 1;
    const PRECISION: Precision = T::PRECISION;
}
