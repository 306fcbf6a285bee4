//! Arrays with a power of two set aside, so that long products stay in range and lose no digit.

use std::borrow::Cow;
use std::f64::consts::LN_2;

use crate::{Precision, Real, Result, Tensor};

/// The tensor `mantissa · 2^exponent`, which may be far beyond the range of `T`.
///
/// All entries share the exponent, so one that is smaller than the largest by most of the range
/// of `T` becomes 0.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contracted<T: Real = f64> {
    /// Finite entries of moderate size.
    pub mantissa: Tensor<T>,
    /// The power of two that they are to be multiplied by.
    pub exponent: i64,
}

impl<T: Real> Contracted<T> {
    /// The tensor itself.
    ///
    /// # Errors
    /// [`Overflow`](crate::Error::Overflow) if an entry is beyond the range of `T`.
    pub fn into_tensor(mut self) -> Result<Tensor<T>> {
        shift(self.mantissa.as_mut_slice(), self.exponent);
        self.mantissa.into_finite()
    }

    /// The sign of the first entry, as −1, 0 or 1, and the natural log of its magnitude.
    pub fn log_value(&self) -> (f64, f64) {
        let first = self.mantissa.as_slice()[0].to_f64();
        (
            if first == 0.0 { 0.0 } else { first.signum() },
            first.abs().ln() + self.exponent as f64 * LN_2,
        )
    }
}

/// An operand or an intermediate result.
#[derive(Debug, Clone, Default)]
pub(super) struct Value<'a, T: Real> {
    pub entries: Cow<'a, [T]>,
    pub exponent: i64,
}

impl<'a, T: Real> Value<'a, T> {
    /// Rescales `entries` if their largest magnitude, `peak`, is too far from 1 to multiply safely.
    pub(super) fn new(mut entries: Cow<'a, [T]>, mut exponent: i64, peak: f64) -> Self {
        let safe = if T::PRECISION == Precision::Single {
            1e-4..1e4
        } else {
            1e-20..1e20
        };
        if peak > 0.0 && !safe.contains(&peak) {
            let excess = peak.log2() as i64;
            shift(entries.to_mut(), -excess);
            exponent += excess;
        }
        Self { entries, exponent }
    }
}

/// Multiplies by `2^exponent`, in three factors so that each is finite.
fn shift<T: Real>(entries: &mut [T], exponent: i64) {
    if exponent != 0 {
        let exponent = exponent.clamp(-3000, 3000) as i32;
        let third = 2f64.powi(exponent / 3);
        let rest = 2f64.powi(exponent - exponent / 3 * 2);
        entries
            .iter_mut()
            .for_each(|entry| *entry = T::from_f64(entry.to_f64() * third * third * rest));
    }
}

/// The largest magnitude among finite entries.
pub(super) fn peak<T: Real>(entries: &[T]) -> f64 {
    // Unlike `f64::max`, this comparison is one vector instruction.
    let larger = |most: f64, entry: f64| {
        if entry.abs() > most {
            entry.abs()
        } else {
            most
        }
    };
    let (chunks, rest) = entries.as_chunks::<8>();
    let lanes = chunks.iter().fold([0.0; 8], |lanes, chunk| {
        std::array::from_fn(|i| larger(lanes[i], chunk[i].to_f64()))
    });
    lanes
        .into_iter()
        .chain(rest.iter().map(|entry| entry.to_f64()))
        .fold(0.0, larger)
}
