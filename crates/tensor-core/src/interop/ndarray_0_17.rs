use ndarray::{Array, ArrayD, ArrayView, ArrayViewD, Dimension, IxDyn, ShapeBuilder};

use crate::{Error, Real, Tensor, TensorRef};

impl<'a, T: Real> From<TensorRef<'a, T>> for ArrayViewD<'a, T> {
    fn from(tensor: TensorRef<'a, T>) -> Self {
        let shape = IxDyn(tensor.shape()).strides(IxDyn(tensor.strides()));
        Self::from_shape(shape, tensor.data()).expect("a view lies within its buffer")
    }
}

impl<T: Real> From<Tensor<T>> for ArrayD<T> {
    fn from(tensor: Tensor<T>) -> Self {
        Self::from_shape_vec(IxDyn(tensor.shape()), tensor.into_vec())
            .expect("a tensor fills its shape")
    }
}

/// Takes any order of the axes. Fails with [`Error::NotContiguous`] if the entries have gaps
/// between them or an axis is reversed.
impl<'a, T: Real, D: Dimension> TryFrom<ArrayView<'a, T, D>> for TensorRef<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, Error> {
        let strides: Result<Vec<usize>, _> = array
            .strides()
            .iter()
            .map(|&stride| stride.try_into())
            .collect();
        match (strides, array.to_slice_memory_order()) {
            (Ok(strides), Some(data)) => Self::with_strides(array.shape(), &strides, data),
            _ => Err(Error::NotContiguous),
        }
    }
}

/// Copies unless the array is in standard layout.
impl<T: Real, D: Dimension> TryFrom<Array<T, D>> for Tensor<T> {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self, Error> {
        let shape = array.shape().to_vec();
        let len = array.len();
        if !array.is_standard_layout() {
            return Self::from_vec(&shape, array.iter().copied().collect());
        }
        let (mut data, offset) = array.into_raw_vec_and_offset();
        data.drain(..offset.unwrap_or(0));
        data.truncate(len);
        Self::from_vec(&shape, data)
    }
}
