//! Shapes and strides, apart from the entries that they describe.

use crate::{Error, Result};

/// The most modes that a tensor may have. It lets views be `Copy`; with every size above 1, a
/// tensor of this order has over four billion entries.
pub const MAX_ORDER: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    order: usize,
    shape: [usize; MAX_ORDER],
    strides: [usize; MAX_ORDER],
}

/// The number of entries of a valid shape, saturating at `usize::MAX`.
pub(crate) fn check_shape(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_ORDER {
        return Err(Error::OrderTooLarge { order: shape.len() });
    }
    match shape.iter().position(|&size| size == 0) {
        Some(mode) => Err(Error::EmptyMode {
            mode,
            shape: shape.to_vec(),
        }),
        None => Ok(shape.iter().fold(1, |len, &size| len.saturating_mul(size))),
    }
}

/// Checks that `shape` is valid and has `found` entries.
pub(crate) fn check_len(shape: &[usize], found: usize) -> Result<()> {
    match check_shape(shape)? {
        expected if expected == found => Ok(()),
        expected => Err(Error::LengthMismatch {
            shape: shape.to_vec(),
            expected,
            found,
        }),
    }
}

impl Layout {
    /// From `(size, stride)` pairs, at most [`MAX_ORDER`] of them.
    pub(crate) fn new(modes: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut layout = Self {
            order: 0,
            shape: [0; MAX_ORDER],
            strides: [0; MAX_ORDER],
        };
        for (size, stride) in modes {
            (layout.shape[layout.order], layout.strides[layout.order]) = (size, stride);
            layout.order += 1;
        }
        layout
    }

    pub(crate) fn row_major(shape: &[usize]) -> Self {
        let mut layout = Self::new(shape.iter().map(|&size| (size, 1)));
        for mode in (1..shape.len()).rev() {
            layout.strides[mode - 1] = layout.strides[mode] * shape[mode];
        }
        layout
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape[..self.order]
    }

    pub(crate) fn strides(&self) -> &[usize] {
        &self.strides[..self.order]
    }

    pub(crate) fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub(crate) fn modes(
        &self,
    ) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        self.shape()
            .iter()
            .copied()
            .zip(self.strides().iter().copied())
    }

    pub(crate) fn resized(mut self, mode: usize, size: usize) -> Self {
        self.shape[mode] = size;
        self
    }

    pub(crate) fn without(&self, mode: usize) -> Self {
        Self::new(self.modes().take(mode).chain(self.modes().skip(mode + 1)))
    }

    /// The same entries in the same order, in as few modes as possible.
    pub(crate) fn merged(&self) -> Self {
        let mut merged = Self::new([]);
        for (size, stride) in self.modes().filter(|&(size, _)| size > 1) {
            match merged.order.checked_sub(1) {
                Some(last) if merged.strides[last] == size * stride => {
                    merged.shape[last] *= size;
                    merged.strides[last] = stride;
                }
                _ => {
                    (merged.shape[merged.order], merged.strides[merged.order]) = (size, stride);
                    merged.order += 1;
                }
            }
        }
        merged
    }

    /// The longest evenly spaced runs: where they start, and their `(size, stride)`.
    pub(crate) fn runs(&self) -> (Self, (usize, usize)) {
        let mut starts = self.merged();
        let run = starts.modes().next_back().unwrap_or((1, 1));
        starts.order = starts.order.saturating_sub(1);
        (starts, run)
    }

    /// The offset of the entry that comes `position`-th in row-major order.
    pub(crate) fn offset_at(&self, mut position: usize) -> usize {
        let mut offset = 0;
        for (size, stride) in self.modes().skip(1).rev() {
            offset += position % size * stride;
            position /= size;
        }
        offset + position * self.strides[0]
    }

    /// The offset of `index`, if it is inside.
    pub(crate) fn offset(&self, index: &[usize]) -> Option<usize> {
        let inside =
            index.len() == self.order && index.iter().zip(self.shape()).all(|(i, size)| i < size);
        inside.then(|| {
            index
                .iter()
                .zip(self.strides())
                .map(|(i, stride)| i * stride)
                .sum()
        })
    }
}

/// Moves `index` to the next entry of `shape` in row-major order.
#[inline]
pub(crate) fn advance(index: &mut [usize], shape: &[usize]) {
    for (i, &size) in index.iter_mut().zip(shape).rev() {
        *i += 1;
        if *i < size {
            return;
        }
        *i = 0;
    }
}
