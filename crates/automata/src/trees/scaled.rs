//! Numbers and vectors that carry the log of a factor, so that large trees do not underflow.

use polyad_tensor_core::{self as tensor_core, Precision};

use crate::Result;

/// The largest magnitude, or infinity if a value is not finite.
pub(super) fn peak(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |peak, value| {
        if value.is_nan() {
            f64::INFINITY
        } else {
            peak.max(value.abs())
        }
    })
}

/// Divides `values` by their largest magnitude, unless that is 0, and returns its log.
pub(super) fn rescale(values: &mut [f64]) -> Result<f64> {
    let peak = finite(peak(values))?;
    if peak > 0.0 {
        values.iter_mut().for_each(|value| *value /= peak);
    }
    Ok(peak.ln())
}

/// The sign and the log of the magnitude of `value · exp(log)`.
pub(super) fn log_form(value: f64, log: f64) -> Result<(f64, f64)> {
    let sign = if finite(value)? == 0.0 {
        0.0
    } else {
        value.signum()
    };
    Ok((sign, log + value.abs().ln()))
}

pub(super) fn finite(value: f64) -> Result<f64> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(tensor_core::Error::Overflow {
            precision: Precision::Double,
        }
        .into())
    }
}
