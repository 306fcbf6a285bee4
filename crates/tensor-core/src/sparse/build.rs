//! Sparse tensors from coordinates, and from dense tensors.

use std::sync::Arc;

use super::{Pattern, SparseTensor, check_length};
use crate::memory::filled;
use crate::tensor::check_shape;
use crate::{Error, Real, Result, TensorRef, memory};

/// What becomes of rows that have the same coordinates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Their values are added, as suits counts.
    Sum,
    /// They are an error.
    Refuse,
}

impl<T: Real> SparseTensor<T> {
    /// From a table of entries in any order: row `e` has the value `values[e]`, and its index along
    /// mode `n` is `coordinates[e * order + n]`. Rows count from 0.
    ///
    /// # Errors
    /// [`Error::EntryOutOfRange`], [`Error::NonFinite`] and [`Error::RepeatedEntry`] name the
    /// entry; [`Error::Overflow`] if a sum of repeats is not finite; [`Error::LengthMismatch`];
    /// [`Error::TooManyEntries`]; and those of a bad shape, which needs at least one mode.
    pub fn new(
        shape: &[usize],
        coordinates: &[usize],
        values: &[T],
        repeats: Repeats,
    ) -> Result<Self> {
        check_length(&[values.len(), shape.len()], coordinates.len())?;
        Self::from_fn(shape, values, repeats, |row, mode| {
            coordinates[row * shape.len() + mode]
        })
    }

    /// As [`new`](Self::new), for coordinates in any other layout: `index(row, mode)` gives them.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_fn(
        shape: &[usize],
        values: &[T],
        repeats: Repeats,
        index: impl Fn(usize, usize) -> usize,
    ) -> Result<Self> {
        check_shape(shape)?;
        let order = shape.len();
        let count = values.len();
        if order == 0 {
            return Err(Error::NoSuchMode { mode: 0, order });
        }
        if u32::try_from(count).is_err() {
            return Err(Error::TooManyEntries { count });
        }
        let indices = |row| (0..order).map(|mode| index(row, mode)).collect();
        for (row, value) in values.iter().enumerate() {
            if (0..order).any(|mode| index(row, mode) >= shape[mode]) {
                return Err(Error::EntryOutOfRange {
                    row,
                    index: indices(row),
                    shape: shape.to_vec(),
                });
            }
            if !value.is_finite() {
                return Err(Error::NonFinite {
                    index: indices(row),
                    value: value.to_f64(),
                });
            }
        }

        let mut places = filled(count * order, 0)?;
        let mut used = Vec::new();
        for (mode, &size) in shape.iter().enumerate() {
            let indices = (0..count).map(|row| index(row, mode));
            let slots = places.iter_mut().skip(mode).step_by(order);
            used.push(number(indices, size, slots)?);
        }
        let table = Pattern::new(places, used.iter().map(Vec::len).collect());
        let (pattern, values) = merge(table, values, repeats, indices)?;
        Ok(Self {
            shape: shape.to_vec(),
            used: used.into(),
            pattern: Arc::new(pattern),
            values,
        })
    }

    /// The entries of `x` that are not zero.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_dense(x: TensorRef<'_, T>) -> Result<Self> {
        let mut offsets = Vec::new();
        let mut values = Vec::new();
        for (offset, value) in x.iter().enumerate().filter(|&(_, value)| value != T::ZERO) {
            memory::grow(&mut offsets, 1)?;
            memory::grow(&mut values, 1)?;
            offsets.push(offset);
            values.push(value);
        }
        let shape = x.shape();
        let strides: Vec<usize> = (1..=shape.len())
            .map(|next| shape[next..].iter().product())
            .collect();
        Self::from_fn(shape, &values, Repeats::Refuse, |row, mode| {
            offsets[row] / strides[mode] % shape[mode]
        })
    }
}

/// Returns the distinct `indices`, ascending, and writes the place of each among them to `slots`.
fn number<'a>(
    indices: impl ExactSizeIterator<Item = usize> + Clone,
    size: usize,
    slots: impl Iterator<Item = &'a mut u32>,
) -> Result<Vec<usize>> {
    let mut used = Vec::new();
    memory::reserve(&mut used, size.min(indices.len()))?;
    if size <= 2 * indices.len() {
        let mut places = filled(size, 0u32)?;
        indices.clone().for_each(|index| places[index] = 1);
        for (index, place) in places.iter_mut().enumerate() {
            if std::mem::replace(place, used.len() as u32) == 1 {
                used.push(index);
            }
        }
        slots.zip(indices).for_each(|(slot, i)| *slot = places[i]);
    } else {
        used.extend(indices.clone());
        used.sort_unstable();
        used.dedup();
        for (slot, index) in slots.zip(indices) {
            *slot = used.partition_point(|&other| other < index) as u32;
        }
    }
    used.shrink_to_fit();
    Ok(used)
}

/// Sorts the rows of `table`, and makes one entry of those that have the same coordinates.
fn merge<T: Real>(
    table: Pattern,
    values: &[T],
    repeats: Repeats,
    indices: impl Fn(usize) -> Vec<usize>,
) -> Result<(Pattern, Vec<T>)> {
    let order = table.sizes.len();
    let is_sorted = table.places.chunks_exact(order).is_sorted();
    let modes: Vec<usize> = (0..order).filter(|_| !is_sorted).collect();
    let rows = table.sorted(&modes)?;
    let mut places = Vec::new();
    memory::reserve(&mut places, table.places.len())?;
    for &row in &rows {
        places.extend(table.places_of(row as usize).iter().copied());
    }
    drop(table.places);

    let mut sums = Vec::new();
    memory::reserve(&mut sums, rows.len())?;
    let mut start = 0;
    while start < rows.len() {
        let first = start * order..(start + 1) * order;
        let following = places[first.end..].chunks_exact(order);
        let same = following.take_while(|other| other.iter().eq(&places[first.clone()]));
        let run = &rows[start..][..1 + same.count()];
        if let (Repeats::Refuse, &[first, row, ..]) = (repeats, run) {
            return Err(Error::RepeatedEntry {
                row: row as usize,
                first: first as usize,
                index: indices(row as usize),
            });
        }
        let sum = T::from_f64(run.iter().map(|&row| values[row as usize].to_f64()).sum());
        if !sum.is_finite() {
            return Err(Error::Overflow {
                precision: T::PRECISION,
            });
        }
        places.copy_within(first, sums.len() * order);
        sums.push(sum);
        start += run.len();
    }
    places.truncate(sums.len() * order);
    places.shrink_to_fit();
    sums.shrink_to_fit();
    Ok((Pattern::new(places, table.sizes), sums))
}
