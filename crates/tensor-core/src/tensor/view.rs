use std::fmt;
use std::ops::{Index, Range};

use super::layout::{self, Layout};
use crate::{Error, MatrixRef, Real, Result};

/// A borrowed tensor with any non-negative strides. Slicing and permuting it copy nothing.
///
/// ```
/// use polyad_tensor_core::Tensor;
///
/// let x = Tensor::from_fn(&[4, 3, 2], |i| (100 * i[0] + 10 * i[1] + i[2]) as f64)?;
/// let part = x.view().slice(0, 1..3)?.select(2, 1)?; // x[1:3, :, 1]
/// assert_eq!(part.shape(), [2, 3]);
/// assert_eq!(part[[1, 2]], 221.0);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct TensorRef<'a, T = f64> {
    /// Starts at the first entry.
    data: &'a [T],
    layout: Layout,
}

impl<'a, T: Real> TensorRef<'a, T> {
    /// Borrows `data` as the entries, last index fastest.
    ///
    /// # Errors
    /// As [`Tensor::from_vec`](crate::Tensor::from_vec).
    pub fn new(shape: &[usize], data: &'a [T]) -> Result<Self> {
        layout::check_len(shape, data.len())?;
        Ok(Self::from_parts(data, Layout::row_major(shape)))
    }

    /// Borrows `data` with entry `i` at `Σₙ i[n] · strides[n]`. Entries may overlap, as sliding
    /// windows do.
    ///
    /// # Errors
    /// [`Error::BadStrides`] if an entry would lie outside `data`; an invalid shape.
    pub fn with_strides(shape: &[usize], strides: &[usize], data: &'a [T]) -> Result<Self> {
        let len = layout::check_shape(shape)?;
        let modes = shape
            .iter()
            .zip(strides)
            .map(|(&size, &stride)| (size, if size == 1 { 1 } else { stride }));
        let last = modes.clone().fold(0usize, |last, (size, stride)| {
            last.saturating_add((size - 1).saturating_mul(stride))
        });
        if strides.len() != shape.len() || last >= data.len() || len == usize::MAX {
            return Err(Error::BadStrides {
                shape: shape.to_vec(),
                strides: strides.to_vec(),
                len: data.len(),
            });
        }
        Ok(Self::from_parts(data, Layout::new(modes)))
    }

    pub(crate) fn from_parts(data: &'a [T], layout: Layout) -> Self {
        Self { data, layout }
    }

    pub(crate) fn data(&self) -> &'a [T] {
        self.data
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The distance in memory, in entries, between neighbours along each mode.
    pub fn strides(&self) -> &[usize] {
        self.layout.strides()
    }

    /// The number of modes.
    pub fn order(&self) -> usize {
        self.shape().len()
    }

    /// The number of entries, at least 1.
    #[allow(clippy::len_without_is_empty, reason = "a tensor is never empty")]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// The size of `mode`.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`].
    pub fn size(&self, mode: usize) -> Result<usize> {
        self.shape().get(mode).copied().ok_or(Error::NoSuchMode {
            mode,
            order: self.order(),
        })
    }

    /// The entry at `index`, if that is inside.
    pub fn get(&self, index: &[usize]) -> Option<T> {
        self.layout.offset(index).map(|offset| self.data[offset])
    }

    /// The index of the entry that comes `position`-th in row-major order.
    pub fn index_at(&self, mut position: usize) -> Vec<usize> {
        let mut index = self.shape().to_vec();
        for i in index.iter_mut().rev() {
            (*i, position) = (position % *i, position / *i);
        }
        index
    }

    /// The entries in row-major order.
    pub fn iter(&self) -> impl Iterator<Item = T> + use<'a, T> {
        let data = self.data;
        let (starts, (size, stride)) = self.layout.runs();
        (0..starts.len()).flat_map(move |run| {
            let start = starts.offset_at(run);
            (0..size).map(move |i| data[start + i * stride])
        })
    }

    /// The entries as one slice, if they are contiguous and in row-major order.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        let (starts, (size, stride)) = self.layout.runs();
        (starts.len() == 1 && stride == 1).then(|| &self.data[..size])
    }

    /// The matrix whose rows run over the modes before `split` and whose columns run over the rest.
    ///
    /// # Errors
    /// [`Error::NotContiguous`] if either group is not evenly spaced in memory, which never happens
    /// to a contiguous tensor; [`Error::NoSuchMode`] if `split` exceeds the order.
    pub fn as_matrix(&self, split: usize) -> Result<MatrixRef<'a, T>> {
        if split > self.order() {
            return Err(Error::NoSuchMode {
                mode: split,
                order: self.order(),
            });
        }
        let (above, (rows, down)) = Layout::new(self.layout.modes().take(split)).runs();
        let (before, (cols, across)) = Layout::new(self.layout.modes().skip(split)).runs();
        if above.len() * before.len() > 1 {
            return Err(Error::NotContiguous);
        }
        Ok(MatrixRef::from_parts(
            self.data,
            [rows, cols],
            [down, across],
        ))
    }

    /// The indices `range` of `mode`.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if the range is empty or reaches outside; [`Error::NoSuchMode`].
    pub fn slice(&self, mode: usize, range: Range<usize>) -> Result<Self> {
        let size = self.size(mode)?;
        if range.is_empty() || range.end > size {
            return Err(Error::OutOfRange {
                mode,
                start: range.start,
                end: range.end,
                size,
            });
        }
        let data = &self.data[range.start * self.strides()[mode]..];
        Ok(Self::from_parts(
            data,
            self.layout.resized(mode, range.len()),
        ))
    }

    /// The first `sizes[n]` indices of every mode `n`.
    ///
    /// # Errors
    /// As [`slice`](Self::slice).
    pub fn corner(&self, sizes: &[usize]) -> Result<Self> {
        sizes
            .iter()
            .enumerate()
            .try_fold(*self, |view, (mode, &size)| view.slice(mode, 0..size))
    }

    /// Every run of `width` consecutive indices of mode 0, as overlapping views: entry `[i, j, ..]`
    /// of the result is entry `[i + j, ..]` of `self`.
    ///
    /// # Errors
    /// As [`slice`](Self::slice) for `0..width`; [`Error::OrderTooLarge`].
    pub fn windows(&self, width: usize) -> Result<Self> {
        let window = self.slice(0, 0..width)?;
        let shape = [&[self.shape()[0] - width + 1], window.shape()].concat();
        Self::with_strides(
            &shape,
            &[&self.strides()[..1], self.strides()].concat(),
            self.data,
        )
    }

    /// The tensor of one order less at `index` of `mode`.
    ///
    /// # Errors
    /// As [`slice`](Self::slice).
    pub fn select(&self, mode: usize, index: usize) -> Result<Self> {
        let slice = self.slice(mode, index..index.saturating_add(1))?;
        Ok(Self::from_parts(slice.data, slice.layout.without(mode)))
    }

    /// Reorders the modes: mode `n` of the result is mode `modes[n]` of `self`, as in NumPy's
    /// `transpose`.
    ///
    /// # Errors
    /// [`Error::NotAPermutation`].
    pub fn permute(&self, modes: &[usize]) -> Result<Self> {
        let order = self.order();
        if modes.len() != order || !(0..order).all(|mode| modes.contains(&mode)) {
            return Err(Error::NotAPermutation {
                modes: modes.to_vec(),
                order,
            });
        }
        let layout = Layout::new(
            modes
                .iter()
                .map(|&mode| (self.shape()[mode], self.strides()[mode])),
        );
        Ok(Self::from_parts(self.data, layout))
    }

    /// Moves mode `from` to the place `to`, and keeps the others in order.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`].
    pub fn move_mode(&self, from: usize, to: usize) -> Result<Self> {
        self.size(from.max(to))?;
        let mut modes: Vec<usize> = (0..self.order()).filter(|&mode| mode != from).collect();
        modes.insert(to, from);
        self.permute(&modes)
    }

    /// The same entries under another shape.
    ///
    /// # Errors
    /// [`Error::NotContiguous`] for a strided view; [`Error::LengthMismatch`].
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        Self::new(shape, self.as_slice().ok_or(Error::NotContiguous)?)
    }

    /// The modes from the slowest in memory to the fastest.
    pub(crate) fn memory_order(&self) -> Vec<usize> {
        let mut modes: Vec<usize> = (0..self.order()).collect();
        modes.sort_by_key(|&mode| std::cmp::Reverse(self.strides()[mode]));
        modes
    }
}

/// Panics if the index is outside; [`TensorRef::get`] does not.
impl<T: Real, I: AsRef<[usize]>> Index<I> for TensorRef<'_, T> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        let index = index.as_ref();
        let offset = self.layout.offset(index);
        &self.data[offset
            .unwrap_or_else(|| panic!("index {index:?} is outside shape {:?}", self.shape()))]
    }
}

impl<T: Real> fmt::Debug for TensorRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorRef")
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .finish_non_exhaustive()
    }
}
