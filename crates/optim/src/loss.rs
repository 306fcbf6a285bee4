//! Losses on a batch. Each is a sum over rows, and overwrites the outputs with its gradient.

use polyad_tensor_core::{Matrix, vector};

/// Replaces `z` by `exp(z) / Σ exp(z)`, and returns `ln Σ exp(z)`. Large entries do not overflow.
///
/// ```
/// let mut z = [1000.0, 1000.0];
/// polyad_optim::softmax(&mut z);
/// assert_eq!(z, [0.5, 0.5]);
/// ```
pub fn softmax(z: &mut [f64]) -> f64 {
    let largest = z.iter().copied().fold(f64::MIN, f64::max);
    let mut total = 0.0;
    for value in z.iter_mut() {
        *value = (*value - largest).exp();
        total += *value;
    }
    vector::scale(z, 1.0 / total);
    largest + total.ln()
}

/// `−Σᵢ ln softmax(outputs[i, :])[classes[i]]`. Overwrites `outputs` with the gradient.
///
/// Panics unless each row has a class, and each class a column.
///
/// ```
/// use polyad_tensor_core::Matrix;
///
/// let mut outputs = Matrix::zeros(1, 2)?;
/// assert_eq!(
///     polyad_optim::softmax_cross_entropy(&mut outputs, &[1]),
///     f64::ln(2.0)
/// );
/// assert_eq!(outputs.as_slice(), [0.5, -0.5]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
pub fn softmax_cross_entropy(outputs: &mut Matrix, classes: &[u32]) -> f64 {
    assert_eq!(outputs.rows(), classes.len(), "one class for each row");
    let mut loss = 0.0;
    for (row, &class) in outputs.iter_rows_mut().zip(classes) {
        let own = row[class as usize];
        loss += softmax(row) - own;
        row[class as usize] -= 1.0;
    }
    loss
}

/// `½‖outputs − targets‖²`. Overwrites `outputs` with the gradient. Panics if the shapes differ.
///
/// ```
/// use polyad_tensor_core::Matrix;
///
/// let mut outputs = Matrix::from_vec(1, 2, vec![3.0, 4.0])?;
/// assert_eq!(
///     polyad_optim::squared_error(&mut outputs, &Matrix::zeros(1, 2)?),
///     12.5
/// );
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
pub fn squared_error(outputs: &mut Matrix, targets: &Matrix) -> f64 {
    outputs.add_scaled(-1.0, targets);
    0.5 * vector::dot(outputs.as_slice(), outputs.as_slice())
}
