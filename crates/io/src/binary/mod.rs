//! Arrays stored as packed numbers, as NumPy and MATLAB both store them.

mod column_major;
mod element;
mod float;

use polyad_tensor_core::{self as core, MAX_ORDER, Real};

pub(crate) use column_major::{decode_column_major, from_column_major, read_column_major};
pub(crate) use element::{ByteOrder, Element, Number};

use crate::{Error, ErrorKind, Result};

/// How many bytes are converted at a time.
pub(crate) const CHUNK: usize = 1 << 16;

/// The number of entries of a valid `shape`, saturating.
pub(crate) fn count_entries(shape: &[usize]) -> Result<usize> {
    let order = shape.len();
    if order > MAX_ORDER {
        return Err(core::Error::OrderTooLarge { order }.into());
    }
    if let Some(mode) = shape.iter().position(|&size| size == 0) {
        let shape = shape.to_vec();
        return Err(core::Error::EmptyMode { mode, shape }.into());
    }
    Ok(shape.iter().fold(1, |len, &size| len.saturating_mul(size)))
}

/// The nearest `T` to `value`, unless that would turn a finite number into infinity.
pub(crate) fn narrow<T: Real>(value: f64) -> Option<T> {
    let narrowed = T::from_f64(value);
    (narrowed.is_finite() || !value.is_finite()).then_some(narrowed)
}

/// The error for an entry that does not fit `T`, at a row-major `position` in `shape`.
pub(crate) fn overflow<T: Real>(shape: &[usize], mut position: usize) -> Error {
    let mut index = shape.to_vec();
    for i in index.iter_mut().rev() {
        (*i, position) = (position % *i, position / *i);
    }
    let precision = T::PRECISION;
    ErrorKind::Overflow { index, precision }.into()
}
