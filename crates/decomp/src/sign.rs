//! The sign convention that makes results comparable: a vector's largest entry is positive.

use polyad_tensor_core::{Matrix, Real};

/// The sign of the entry of largest magnitude. Among entries that tie up to a fit's accuracy, the
/// first decides, so that rounding cannot flip the answer.
pub(crate) fn leading_sign<T: Real>(values: &[T]) -> f64 {
    let largest = values
        .iter()
        .fold(0.0, |largest: f64, value| largest.max(value.to_f64().abs()));
    let leader = values
        .iter()
        .map(|value| value.to_f64())
        .find(|value| value.abs() >= (1.0 - 1e-4) * largest);
    if leader.is_some_and(|value| value < 0.0) {
        -1.0
    } else {
        1.0
    }
}

/// Flips the columns whose leading sign is negative, and returns the factor that each got.
pub(crate) fn fix_signs<T: Real>(matrix: &mut Matrix<T>) -> Vec<T> {
    let signs: Vec<T> = (0..matrix.cols())
        .map(|j| T::from_f64(leading_sign(&matrix.view().column(j))))
        .collect();
    matrix.scale_columns(&signs);
    signs
}
