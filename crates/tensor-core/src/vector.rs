//! Vectorised operations on slices, on the calling thread.

use crate::parallel::{for_rows, grain};
use crate::{Real, memory};

/// Sums in `f32` are carried on in `f64` after this many terms.
const BLOCK: usize = 1024;

/// `Σᵢ aᵢ bᵢ`.
///
/// # Panics
/// If the lengths differ.
pub fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    assert_eq!(a.len(), b.len(), "dot product of unequal lengths");
    a.chunks(BLOCK)
        .zip(b.chunks(BLOCK))
        .map(|(a, b)| T::dot(a, b).to_f64())
        .sum()
}

/// The Euclidean norm. Its square must be within the range of `T`.
pub fn norm<T: Real>(a: &[T]) -> f64 {
    dot(a, a).sqrt()
}

/// `y ← y + alpha · x`.
///
/// # Panics
/// If the lengths differ.
pub fn add_scaled<T: Real>(y: &mut [T], alpha: T, x: &[T]) {
    assert_eq!(y.len(), x.len(), "sum of unequal lengths");
    T::axpy(y, alpha, x);
}

/// `y ← alpha · y`.
pub fn scale<T: Real>(y: &mut [T], alpha: T) {
    y.iter_mut().for_each(|y| *y *= alpha);
}

/// Scales `y` to unit length, unless it is zero, and returns the length that it had.
pub fn normalize<T: Real>(y: &mut [T]) -> f64 {
    let length = norm(y);
    if length > 0.0 {
        scale(y, T::from_f64(1.0 / length));
    }
    length
}

/// The same numbers in another precision.
pub fn cast<T: Real, U: Real>(values: &[T]) -> Vec<U> {
    memory::collect(values.iter().map(|value| U::from_f64(value.to_f64())))
}

pub(crate) fn into_cast<T: Real, U: Real>(values: Vec<T>) -> Vec<U> {
    if T::PRECISION == U::PRECISION {
        bytemuck::cast_vec(values)
    } else {
        let mut out = memory::or_unwind(memory::zeros(&[values.len()]));
        for_rows(&mut out, 1, grain(1), |range, out| {
            out.iter_mut()
                .zip(&values[range])
                .for_each(|(out, value)| *out = U::from_f64(value.to_f64()));
        });
        out
    }
}
