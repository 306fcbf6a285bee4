//! The entries of an array, in the precision of the computation.

use std::borrow::Cow;

use anyhow::{Context as _, Result};
use polyad_io::Mode;
use polyad_tensor_core::{MatrixRef, Real, Tensor, TensorRef};

/// An array that has been read. Entries that Python lent are not copied.
pub struct Values<'a, T: Real = f64> {
    /// What a message calls the array.
    pub name: String,
    /// The names of its modes, as [`Array::modes`](super::Array::modes) describes them.
    pub modes: Vec<Mode>,
    pub(super) shape: Vec<usize>,
    pub(super) entries: Cow<'a, [T]>,
}

impl<T: Real> Values<'_, T> {
    /// The tensor.
    pub fn view(&self) -> TensorRef<'_, T> {
        TensorRef::new(&self.shape, &self.entries).expect("an array has the entries of its shape")
    }

    /// The entries in row-major order.
    pub fn as_slice(&self) -> &[T] {
        &self.entries
    }

    /// One row for each index of mode 0.
    pub fn rows(&self) -> Result<MatrixRef<'_, T>> {
        Ok(self.view().as_matrix(self.shape.len().min(1))?)
    }

    /// The same array, if it has neither NaN nor infinity.
    pub fn finite(self) -> Result<Self> {
        self.view().check_finite().context(self.name.clone())?;
        Ok(self)
    }

    /// The entries, copied if they were lent. Unlike a tensor, an answer may have none.
    pub fn into_vec(self) -> Vec<T> {
        self.entries.into_owned()
    }

    /// The tensor, copied if it was lent.
    pub fn into_tensor(self) -> Result<Tensor<T>> {
        Ok(match self.entries {
            Cow::Owned(entries) => Tensor::from_vec(&self.shape, entries)?,
            Cow::Borrowed(_) => self.view().to_tensor()?,
        })
    }
}
