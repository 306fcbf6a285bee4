//! The values that a model is fitted to, or scored on.

use polyad_tensor_core::TensorRef;

use crate::{Error, Result};

/// Checks that there is one finite value for each of `inputs`, and that there are some.
pub(crate) fn check_targets(values: &[f64], inputs: usize, what: &'static str) -> Result<()> {
    if values.len() != inputs || inputs == 0 {
        return Err(Error::ValueCount {
            values: values.len(),
            inputs,
            what,
        });
    }
    Ok(TensorRef::new(&[inputs], values)?.check_finite()?)
}

/// The root mean square of the differences, also where their squares are out of range.
pub(crate) fn rmse(predictions: &[f64], values: &[f64]) -> f64 {
    let root = (values.len() as f64).sqrt();
    predictions
        .iter()
        .zip(values)
        .fold(0.0, |sum, (a, b)| (a / root - b / root).hypot(sum))
}
