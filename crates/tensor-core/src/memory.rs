//! Allocation that fails with an error, and before any memory is touched.

use crate::{Error, Real, Result};

/// The number of entries of an array of `shape`, if the machine could hold them.
///
/// # Errors
/// [`Error::TooLarge`] if the size overflows or, on Linux, exceeds memory and swap together.
pub fn checked_len<T>(shape: &[usize]) -> Result<usize> {
    let len = shape
        .iter()
        .try_fold(1usize, |len, &size| len.checked_mul(size));
    len.filter(|len| len.checked_mul(size_of::<T>()).is_some_and(fits))
        .ok_or_else(|| too_large::<T>(shape))
}

/// A buffer of zeros for an array of `shape`.
///
/// # Errors
/// [`Error::TooLarge`] if [`checked_len`] or the allocator refuses.
pub fn zeros<T: Real>(shape: &[usize]) -> Result<Vec<T>> {
    let mut values =
        bytemuck::try_zeroed_vec(checked_len::<T>(shape)?).map_err(|()| too_large::<T>(shape))?;
    crate::pages::prefer_huge(&mut values);
    Ok(values)
}

/// `len` entries of `buffer` that start on a cache line, so that no vector load straddles two. The
/// buffer grows if it must, and the entries hold whatever it held.
pub fn aligned<T: Real>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    const LINE: usize = 64;
    buffer.resize(buffer.len().max(len + LINE / size_of::<T>()), T::ZERO);
    let skip = buffer.as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
    &mut buffer[skip..][..len]
}

fn too_large<T>(shape: &[usize]) -> Error {
    let entries: f64 = shape.iter().map(|&size| size as f64).product();
    Error::TooLarge {
        shape: shape.to_vec(),
        bytes: entries * size_of::<T>() as f64,
    }
}

/// A kernel that overcommits grants any request and ends the process when the pages are used,
/// so the allocator's word is not enough.
#[cfg(target_os = "linux")]
fn fits(bytes: usize) -> bool {
    bytes < 1 << 28 || {
        let info = rustix::system::sysinfo();
        bytes as f64 <= (info.totalram as f64 + info.totalswap as f64) * f64::from(info.mem_unit)
    }
}

#[cfg(not(target_os = "linux"))]
fn fits(bytes: usize) -> bool {
    isize::try_from(bytes).is_ok()
}
