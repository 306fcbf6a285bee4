//! Allocation that fails with an error, and before any memory is touched.

mod allocator;
mod budget;
mod pages;

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash};

pub use allocator::Allocator;
pub use budget::limit;

use crate::{Error, Real, Result, supervision};

/// The number of entries of an array of `shape`, if there is room for them now.
///
/// # Errors
/// [`Error::TooLarge`] if the size overflows, or exceeds what is left of the [`limit`].
pub fn checked_len<T>(shape: &[usize]) -> Result<usize> {
    let len = shape
        .iter()
        .try_fold(1usize, |len, &size| len.checked_mul(size));
    len.filter(|len| len.checked_mul(size_of::<T>()).is_some_and(budget::fits))
        .ok_or_else(|| too_large::<T>(shape))
}

/// A buffer of zeros for an array of `shape`.
///
/// # Errors
/// [`Error::TooLarge`] if [`checked_len`] or the allocator refuses.
pub fn zeros<T: Real>(shape: &[usize]) -> Result<Vec<T>> {
    supervision::checkpoint();
    let len = checked_len::<T>(shape)?;
    let mut values = allocator::fallibly(|| bytemuck::try_zeroed_vec(len))
        .map_err(|()| too_large::<T>(shape))?;
    pages::prefer_huge(&mut values);
    Ok(values)
}

/// `len` copies of `value`.
pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len)?;
    items.resize(len, value);
    Ok(items)
}

/// Makes room in `buffer` for exactly `more` further entries.
///
/// # Errors
/// As [`zeros`].
pub fn reserve<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    let len = buffer.len().saturating_add(more);
    if len <= buffer.capacity() {
        return Ok(());
    }
    let is_granted = checked_len::<T>(&[len - buffer.capacity()]).is_ok()
        && allocator::fallibly(|| buffer.try_reserve_exact(more)).is_ok();
    if is_granted {
        Ok(())
    } else {
        Err(too_large::<T>(&[len]))
    }
}

/// Makes room in `buffer` for `more` further entries, doubling it as a `Vec` does by itself.
///
/// # Errors
/// As [`zeros`].
#[inline]
pub fn grow<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= buffer.capacity() - buffer.len() {
        return Ok(());
    }
    reserve(buffer, more.max(buffer.len()))
}

/// As [`grow`], for a hash map.
///
/// # Errors
/// As [`zeros`].
#[inline]
pub fn grow_map<K: Eq + Hash, V>(
    map: &mut HashMap<K, V, impl BuildHasher>,
    more: usize,
) -> Result<()> {
    if more <= map.capacity() - map.len() {
        return Ok(());
    }
    // The table is at most seven eighths full, and its size is a power of two.
    let len = map.len().saturating_add(more);
    let slots = len
        .saturating_add(len / 7)
        .checked_next_power_of_two()
        .unwrap_or(usize::MAX);
    checked_len::<(K, V)>(&[slots])?;
    allocator::fallibly(|| map.try_reserve(more)).map_err(|_| too_large::<(K, V)>(&[slots]))
}

/// The vector of `items`, for a function that has no error to return. If there is no room for it,
/// the thread [unwinds](or_unwind).
pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::new();
    or_unwind(reserve(&mut values, items.len()));
    values.extend(items);
    values
}

/// An allocation of a function that has no error to return. A refusal unwinds the thread, where
/// that of a plain `Vec` would end the process.
pub(crate) fn or_unwind<T>(allocation: Result<T>) -> T {
    allocation.unwrap_or_else(|error| supervision::unwind(error))
}

/// `len` entries of `buffer` that start on a cache line, so that no vector load straddles two. The
/// buffer grows if it must, and the entries hold whatever it held.
pub fn aligned<T: Real>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    const LINE: usize = 64;
    let needed = len + LINE / size_of::<T>();
    if buffer.len() < needed {
        or_unwind(reserve(buffer, needed - buffer.len()));
        buffer.resize(needed, T::ZERO);
    }
    let skip = buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
    &mut buffer[skip..][..len]
}

fn too_large<T>(shape: &[usize]) -> Error {
    supervision::note_refusal();
    let entries: f64 = shape.iter().map(|&size| size as f64).product();
    Error::TooLarge {
        shape: shape.to_vec(),
        bytes: entries * size_of::<T>() as f64,
    }
}

/// Displays a number of bytes to three digits, in the unit that suits it.
#[derive(Debug, Clone, Copy)]
pub struct Bytes(pub f64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
        let Some((size, unit)) = units.into_iter().find(|&(size, _)| self.0 >= size) else {
            return write!(f, "{:.0} bytes", self.0);
        };
        match self.0 / size {
            count @ ..10.0 => write!(f, "{count:.2} {unit}"),
            count @ ..100.0 => write!(f, "{count:.1} {unit}"),
            count @ ..1e5 => write!(f, "{count:.0} {unit}"),
            count => write!(f, "{count:.2e} {unit}"),
        }
    }
}

/// Displays a refused number of bytes beside the [`limit`], and allocates nothing to do so.
#[derive(Debug, Clone, Copy)]
pub struct Shortfall(pub f64);

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, more than this machine can give", Bytes(self.0))?;
        let limit = limit() as f64;
        if !cfg!(target_os = "linux") {
            Ok(())
        } else if self.0 > limit {
            write!(f, " (the process may hold {})", Bytes(limit))
        } else {
            write!(
                f,
                " beside what is in use (the process may hold {})",
                Bytes(limit)
            )
        }
    }
}
