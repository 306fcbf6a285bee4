//! Owned and borrowed dense tensors.

mod copy;
mod layout;
mod unfolding;
mod view;

use std::ops::{Index, IndexMut};

pub use copy::TensorCow;
pub use layout::MAX_ORDER;
pub(crate) use layout::{Layout, check_shape};
pub use unfolding::Unfolding;
pub use view::TensorRef;

use crate::{Matrix, Real, Result, memory, vector};

/// An owned row-major tensor. No mode is empty; a tensor of order 0 holds one number.
///
/// Most operations are on its [`view`](Self::view).
///
/// ```
/// use polyad_tensor_core::Tensor;
///
/// let x = Tensor::from_vec(&[2, 3], vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0])?;
/// assert_eq!(x[[1, 0]], 3.0);
/// let flipped = x.view().permute(&[1, 0])?.to_tensor()?;
/// assert_eq!(flipped.as_slice(), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, PartialEq)]
pub struct Tensor<T = f64> {
    shape: Vec<usize>,
    data: Vec<T>,
}

impl<T: Clone> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self {
            shape: self.shape.clone(),
            data: memory::collect(self.data.iter().cloned()),
        }
    }
}

impl<T: Real> Tensor<T> {
    /// A tensor of zeros.
    ///
    /// # Errors
    /// [`EmptyMode`](crate::Error::EmptyMode), [`OrderTooLarge`](crate::Error::OrderTooLarge) or
    /// [`TooLarge`](crate::Error::TooLarge).
    pub fn zeros(shape: &[usize]) -> Result<Self> {
        layout::check_shape(shape)?;
        Ok(Self {
            shape: shape.to_vec(),
            data: memory::zeros(shape)?,
        })
    }

    /// Takes `data` as the entries, last index fastest.
    ///
    /// # Errors
    /// [`LengthMismatch`](crate::Error::LengthMismatch), or a shape that [`zeros`](Self::zeros)
    /// refuses.
    pub fn from_vec(shape: &[usize], data: Vec<T>) -> Result<Self> {
        layout::check_len(shape, data.len())?;
        Ok(Self {
            shape: shape.to_vec(),
            data,
        })
    }

    /// The tensor of `entry(index)`, called in row-major order.
    ///
    /// # Errors
    /// As [`zeros`](Self::zeros).
    pub fn from_fn(shape: &[usize], mut entry: impl FnMut(&[usize]) -> T) -> Result<Self> {
        let mut tensor = Self::zeros(shape)?;
        let mut index = vec![0; shape.len()];
        for value in &mut tensor.data {
            *value = entry(&index);
            layout::advance(&mut index, shape);
        }
        Ok(tensor)
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of modes.
    pub fn order(&self) -> usize {
        self.shape.len()
    }

    /// The number of entries, at least 1.
    #[allow(clippy::len_without_is_empty, reason = "a tensor is never empty")]
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// Borrows the tensor.
    pub fn view(&self) -> TensorRef<'_, T> {
        TensorRef::from_parts(&self.data, Layout::row_major(&self.shape))
    }

    /// The entries, last index fastest.
    pub fn as_slice(&self) -> &[T] {
        &self.data
    }

    /// The entries, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.data
    }

    /// Gives up the entries.
    pub fn into_vec(self) -> Vec<T> {
        self.data
    }

    /// The same entries under another shape, without a copy.
    ///
    /// # Errors
    /// As [`from_vec`](Self::from_vec).
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Self::from_vec(shape, self.data)
    }

    /// The matrix with one row for each index of mode 0, without a copy.
    pub fn into_matrix(self) -> Matrix<T> {
        let rows = self.shape.first().copied().unwrap_or(1);
        Matrix::from_vec(rows, self.data.len() / rows, self.data)
            .expect("the first size divides the length")
    }

    /// A copy in another precision.
    pub fn cast<U: Real>(&self) -> Tensor<U> {
        Tensor {
            shape: self.shape.clone(),
            data: vector::cast(&self.data),
        }
    }

    /// The tensor in another precision, without a copy if it already has it.
    pub fn into_cast<U: Real>(self) -> Tensor<U> {
        Tensor {
            shape: self.shape,
            data: vector::into_cast(self.data),
        }
    }

    fn position(&self, index: &[usize]) -> usize {
        let inside =
            index.len() == self.order() && index.iter().zip(&self.shape).all(|(i, size)| i < size);
        assert!(inside, "index {index:?} is outside shape {:?}", self.shape);
        index
            .iter()
            .zip(&self.shape)
            .fold(0, |position, (i, size)| position * size + i)
    }
}

/// Panics if the index is outside; [`TensorRef::get`] does not.
impl<T: Real, I: AsRef<[usize]>> Index<I> for Tensor<T> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        &self.data[self.position(index.as_ref())]
    }
}

impl<T: Real, I: AsRef<[usize]>> IndexMut<I> for Tensor<T> {
    fn index_mut(&mut self, index: I) -> &mut T {
        let position = self.position(index.as_ref());
        &mut self.data[position]
    }
}
