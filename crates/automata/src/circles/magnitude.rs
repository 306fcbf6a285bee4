//! Numbers beyond the range of `f64`, for long products.

use std::f64::consts::LN_2;

use polyad_tensor_core::{self as tensor_core, Precision, vector};

use crate::{Error, Result};

/// Entries within this factor of 1 are left as they are.
const SAFE: f64 = 1e20;
/// The largest power of two that is applied at once.
const MAX_SHIFT: f64 = 1000.0;

/// `mantissa · 2^exponent`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Magnitude {
    pub mantissa: f64,
    pub exponent: f64,
}

impl Magnitude {
    /// Fails if one step of the product overflowed.
    pub(crate) fn checked(self) -> Result<Self> {
        if self.mantissa.is_finite() {
            Ok(self)
        } else {
            Err(tensor_core::Error::Overflow {
                precision: Precision::Double,
            }
            .into())
        }
    }

    /// The nearest `f64`, which may be 0 or infinite.
    pub(crate) fn value(self) -> f64 {
        let half = (self.exponent / 2.0).floor().clamp(-MAX_SHIFT, MAX_SHIFT);
        self.mantissa * half.exp2() * (self.exponent - half).clamp(-MAX_SHIFT, MAX_SHIFT).exp2()
    }

    /// The sign, as −1, 0 or 1, and the natural log of the magnitude.
    pub(crate) fn log_value(self) -> (f64, f64) {
        let sign = if self.mantissa == 0.0 {
            0.0
        } else {
            self.mantissa.signum()
        };
        (sign, self.mantissa.abs().ln() + self.exponent * LN_2)
    }

    /// The value of input number `index`, which must be in range.
    pub(crate) fn prediction(self, what: &'static str, index: usize) -> Result<f64> {
        match self.value() {
            value if value.is_finite() => Ok(value),
            _ => Err(Error::ValueOutOfRange {
                what,
                index,
                log: self.log_value().1,
            }),
        }
    }
}

/// Divides entries that have drifted far from 1 by a power of two, which changes no digit, and
/// returns its exponent.
pub(crate) fn rescale(entries: &mut [f64]) -> f64 {
    if (SAFE.powi(-2)..SAFE.powi(2)).contains(&vector::dot(entries, entries)) {
        return 0.0;
    }
    let peak = peak(entries);
    if peak == 0.0 {
        return 0.0;
    }
    let exponent = peak.log2().floor().clamp(-MAX_SHIFT, MAX_SHIFT);
    vector::scale(entries, (-exponent).exp2());
    exponent
}

/// The largest magnitude.
pub(crate) fn peak(entries: &[f64]) -> f64 {
    entries
        .iter()
        .fold(0.0, |peak, entry| entry.abs().max(peak))
}
