//! Tensors and matrices that store only some of their entries.

mod build;
mod chain;
mod factors;
mod groups;
mod matrix;
mod pattern;
mod rows;

use std::sync::Arc;

pub use build::Repeats;
pub use factors::Allotment;
pub use groups::Groups;
pub use matrix::SparseMatrix;
use pattern::Pattern;

use crate::{Error, Real, Result, Tensor, TensorRef, memory};

/// A tensor of order 1 or more that stores only the entries that it was given, all finite.
///
/// The sizes of the modes may multiply past 2⁶⁴, and nothing here costs time or memory for an
/// index that no entry has, but for the zero rows of a dense result. The entries are in row-major
/// order, and an entry's *position* is its number in that order. A zero that was given is kept,
/// since for ratings it differs from an absent entry.
///
/// An entry takes its value and 4 bytes a mode, and 4 more for each mode but the first by which
/// the entries have been [grouped](Self::groups). Copies share all but the values.
///
/// ```
/// use polyad_tensor_core::{Matrix, Repeats, SparseTensor};
///
/// let events = [0, 1, 2, /**/ 1, 0, 0, /**/ 0, 1, 2];
/// let x = SparseTensor::new(&[2, 2, 3], &events, &[1.0; 3], Repeats::Sum)?;
/// assert_eq!(x.values(), [2.0, 1.0]);
///
/// let short = Matrix::from_vec(2, 1, vec![1.0, 1.0])?;
/// let long = Matrix::from_vec(3, 1, vec![1.0, 10.0, 100.0])?;
/// let product = x.mttkrp(&[short.view(), short.view(), long.view()], 0)?;
/// assert_eq!(product.as_slice(), [200.0, 1.0]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct SparseTensor<T = f64> {
    shape: Vec<usize>,
    /// For each mode, the indices that some entry has, ascending. The pattern refers to these.
    used: Arc<[Vec<usize>]>,
    pattern: Arc<Pattern>,
    values: Vec<T>,
}

/// A stored entry of a [`SparseTensor`].
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a, T = f64> {
    /// Its number among the [values](SparseTensor::values).
    pub position: usize,
    /// Its value.
    pub value: T,
    places: &'a [u32],
    used: &'a [Vec<usize>],
}

impl<T> Entry<'_, T> {
    /// Its index along `mode`.
    ///
    /// # Panics
    /// If there is no such mode.
    #[inline]
    pub fn index(&self, mode: usize) -> usize {
        self.used[mode][self.places[mode] as usize]
    }

    /// Its index along each mode.
    #[inline]
    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.places.len()).map(|mode| self.index(mode))
    }
}

impl<T: Real> SparseTensor<T> {
    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of modes.
    pub fn order(&self) -> usize {
        self.shape.len()
    }

    /// The number of stored entries, which may be 0.
    pub fn entry_count(&self) -> usize {
        self.values.len()
    }

    /// The values of the stored entries, by position.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The stored entry at `position`.
    ///
    /// # Panics
    /// If there are not so many.
    #[inline]
    pub fn entry(&self, position: usize) -> Entry<'_, T> {
        Entry {
            position,
            value: self.values[position],
            places: self.pattern.places_of(position),
            used: &self.used,
        }
    }

    /// The stored entries, by position.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_, T>> {
        (0..self.entry_count()).map(|position| self.entry(position))
    }

    /// The Frobenius norm, also where its square would overflow or underflow.
    pub fn norm(&self) -> f64 {
        TensorRef::new(&[self.entry_count()], &self.values).map_or(0.0, |values| values.norm())
    }

    /// The indices along `mode` that some entry has, ascending.
    ///
    /// # Panics
    /// If there is no such mode.
    pub fn used(&self, mode: usize) -> &[usize] {
        &self.used[mode]
    }

    /// The tensor without its empty slices: its index `i` along a mode is `used(mode)[i]` of this
    /// one, and positions stay. Only the values are copied. With no entries, every size is 1.
    pub fn compact(&self) -> Self {
        let sizes = self.used.iter().map(Vec::len);
        Self {
            shape: sizes.clone().map(|size| size.max(1)).collect(),
            used: sizes.map(|size| memory::collect(0..size)).collect(),
            pattern: Arc::clone(&self.pattern),
            values: memory::collect(self.values.iter().copied()),
        }
    }

    /// The tensor that has `values`, of either precision, at the positions of this one's.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`] or [`Error::NonFinite`].
    pub fn with_values<U: Real>(&self, values: Vec<U>) -> Result<SparseTensor<U>> {
        check_length(&[self.entry_count()], values.len())?;
        if let Some(position) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::NonFinite {
                index: self.entry(position).indices().collect(),
                value: values[position].to_f64(),
            });
        }
        Ok(SparseTensor {
            shape: self.shape.clone(),
            used: Arc::clone(&self.used),
            pattern: Arc::clone(&self.pattern),
            values,
        })
    }

    /// The tensor of the same shape with only the entries that `keep` accepts.
    ///
    /// # Errors
    /// [`Error::TooLarge`].
    pub fn filter(&self, keep: impl FnMut(&Entry<'_, T>) -> bool) -> Result<Self> {
        let mut positions = Vec::new();
        let mut values = Vec::new();
        memory::reserve(&mut positions, self.entry_count())?;
        memory::reserve(&mut values, self.entry_count())?;
        for entry in self.entries().filter(keep) {
            positions.push(entry.position as u32);
            values.push(entry.value);
        }
        Self::from_fn(&self.shape, &values, Repeats::Refuse, |row, mode| {
            self.entry(positions[row] as usize).index(mode)
        })
    }

    /// The dense tensor, with zeros where no entry is stored.
    ///
    /// # Errors
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn to_dense(&self) -> Result<Tensor<T>> {
        let mut dense = Tensor::zeros(&self.shape)?;
        for entry in self.entries() {
            let indices = entry.indices().zip(&self.shape);
            let offset = indices.fold(0, |offset, (index, size)| offset * size + index);
            dense.as_mut_slice()[offset] = entry.value;
        }
        Ok(dense)
    }

    fn check_mode(&self, mode: usize) -> Result<()> {
        let order = self.order();
        if mode < order {
            Ok(())
        } else {
            Err(Error::NoSuchMode { mode, order })
        }
    }
}

impl<T: Real> PartialEq for SparseTensor<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
            && self.used == other.used
            && self.pattern.places == other.pattern.places
            && self.values == other.values
    }
}

/// Checks that an array of `shape`, which may be empty, has `found` entries.
fn check_length(shape: &[usize], found: usize) -> Result<()> {
    match shape.iter().product() {
        expected if expected == found => Ok(()),
        expected => Err(Error::LengthMismatch {
            shape: shape.to_vec(),
            expected,
            found,
        }),
    }
}
