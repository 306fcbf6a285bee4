//! The operations on a view that copy its entries.

use super::layout::Layout;
use crate::parallel::{for_rows, grain};
use crate::{Error, Matrix, MatrixRef, Real, Result, Tensor, TensorRef};

/// A tensor that was copied only if it had to be.
#[derive(Debug, Clone)]
#[allow(
    clippy::large_enum_variant,
    reason = "boxing the view would allocate in the free case"
)]
pub enum TensorCow<'a, T: Real> {
    /// The original entries.
    Borrowed(TensorRef<'a, T>),
    /// A copy.
    Owned(Tensor<T>),
}

impl<T: Real> TensorCow<'_, T> {
    /// Borrows the tensor.
    pub fn view(&self) -> TensorRef<'_, T> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Owned(tensor) => tensor.view(),
        }
    }

    /// The tensor, copied if it was borrowed.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn into_tensor(self) -> Result<Tensor<T>> {
        match self {
            Self::Borrowed(view) => view.to_tensor(),
            Self::Owned(tensor) => Ok(tensor),
        }
    }
}

impl<'a, T: Real> TensorRef<'a, T> {
    /// A row-major copy.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn to_tensor(&self) -> Result<Tensor<T>> {
        let mut tensor = Tensor::zeros(self.shape())?;
        let merged = Self::from_parts(self.data(), self.layout().merged());
        let width = merged.shape().iter().skip(1).product();
        for_rows(tensor.as_mut_slice(), width, grain(width), |rows, out| {
            merged.slice(0, rows).unwrap_or(merged).copy_to(out);
        });
        Ok(tensor)
    }

    /// The view itself if it is contiguous and row-major, and a copy that is otherwise.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn to_contiguous(&self) -> Result<TensorCow<'a, T>> {
        Ok(match self.as_slice() {
            Some(_) => TensorCow::Borrowed(*self),
            None => TensorCow::Owned(self.to_tensor()?),
        })
    }

    /// Writes the entries to `out` in row-major order. Panics unless the lengths agree.
    pub fn copy_to(&self, out: &mut [T]) {
        assert_eq!(
            out.len(),
            self.len(),
            "copy into a buffer of another length"
        );
        let (source, (cols, across)) = self.layout().runs();
        // Copy matrices of the last mode and the closest of the others, so that a transposition
        // uses whole cache lines on both sides.
        let Some((mode, (rows, down))) = source
            .modes()
            .enumerate()
            .min_by_key(|&(_, (_, stride))| stride)
        else {
            return MatrixRef::from_parts(self.data(), [1, cols], [0, across]).copy_to(out, cols);
        };
        let target = Layout::row_major(source.shape());
        let stride = target.strides()[mode] * cols;
        let source = source.without(mode);
        let target = target.without(mode);
        for i in 0..source.len() {
            let block = MatrixRef::from_parts(
                &self.data()[source.offset_at(i)..],
                [rows, cols],
                [down, across],
            );
            block.copy_to(&mut out[target.offset_at(i) * cols..], stride);
        }
    }

    /// A copy of the slices at `indices` of `mode`, in that order.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::NoSuchMode`], or [`Error::EmptyMode`] if there are no
    /// indices.
    pub fn take(&self, mode: usize, indices: &[usize]) -> Result<Tensor<T>> {
        let front = self.move_mode(mode, 0)?;
        let mut taken = Tensor::zeros(front.layout().resized(0, indices.len()).shape())?;
        let width = taken.len() / indices.len();
        for (&index, out) in indices
            .iter()
            .zip(taken.as_mut_slice().chunks_exact_mut(width))
        {
            self.select(mode, index)?.copy_to(out);
        }
        if mode == 0 {
            Ok(taken)
        } else {
            taken.view().move_mode(0, mode)?.to_tensor()
        }
    }

    /// A copy of the mode-`n` unfolding: `Iₙ` rows, and columns that run over the other modes with
    /// the last index fastest, as in TensorLy. [`unfolding`](Self::unfolding) copies nothing.
    ///
    /// ```
    /// use polyad_tensor_core::Tensor;
    ///
    /// let x = Tensor::from_vec(&[2, 3, 4], (0..24).map(f64::from).collect())?;
    /// let middle = x.view().unfold(1)?;
    /// assert_eq!(middle.row(0), [0.0, 1.0, 2.0, 3.0, 12.0, 13.0, 14.0, 15.0]);
    /// assert_eq!(Tensor::fold(middle.view(), 1, &[2, 3, 4])?, x);
    /// # Ok::<(), polyad_tensor_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NoSuchMode`], [`Error::TooLarge`].
    pub fn unfold(&self, mode: usize) -> Result<Matrix<T>> {
        Ok(self.move_mode(mode, 0)?.to_tensor()?.into_matrix())
    }
}

impl<T: Real> Tensor<T> {
    /// The tensor of `shape` whose [unfolding](TensorRef::unfold) along `mode` is `matrix`.
    ///
    /// # Errors
    /// [`Error::ShapeMismatch`] if `matrix` does not have the shape of that unfolding;
    /// [`Error::NoSuchMode`].
    pub fn fold(matrix: MatrixRef<'_, T>, mode: usize, shape: &[usize]) -> Result<Self> {
        let len = super::layout::check_shape(shape)?;
        let &size = shape.get(mode).ok_or(Error::NoSuchMode {
            mode,
            order: shape.len(),
        })?;
        if matrix.shape() != [size, len / size] {
            let left = matrix.shape().to_vec();
            let right = shape.to_vec();
            return Err(Error::ShapeMismatch {
                operation: "folding",
                left,
                right,
            });
        }
        let mut front = shape.to_vec();
        front[..=mode].rotate_right(1);
        let rows = matrix.as_tensor()?.to_contiguous()?;
        rows.view().reshape(&front)?.move_mode(0, mode)?.to_tensor()
    }
}
