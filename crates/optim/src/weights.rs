use polyad_tensor_core::Matrix;

/// Numbers that are learnt by gradient descent. A gradient is another value of the same type.
///
/// ```
/// use polyad_optim::Weights;
/// use polyad_tensor_core::Matrix;
///
/// let weights = Matrix::from_vec(1, 2, vec![3.0, 4.0])?;
/// assert_eq!(weights.parameter_count(), 2);
/// assert_eq!(weights.zeroed().as_slice(), [0.0, 0.0]);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
pub trait Weights: Clone {
    /// The matrices, always in the same order.
    fn matrices(&self) -> Vec<&Matrix>;

    /// The same matrices, for writing. Their shapes must stay as they are.
    fn matrices_mut(&mut self) -> Vec<&mut Matrix>;

    /// The number of entries.
    fn parameter_count(&self) -> usize {
        self.matrices().iter().map(|m| m.as_slice().len()).sum()
    }

    /// Zeros of the same shapes, to which a gradient can be added.
    fn zeroed(&self) -> Self {
        let mut zeros = self.clone();
        for matrix in zeros.matrices_mut() {
            matrix.as_mut_slice().fill(0.0);
        }
        zeros
    }
}

impl Weights for Matrix {
    fn matrices(&self) -> Vec<&Matrix> {
        vec![self]
    }

    fn matrices_mut(&mut self) -> Vec<&mut Matrix> {
        vec![self]
    }
}

impl<const N: usize> Weights for [Matrix; N] {
    fn matrices(&self) -> Vec<&Matrix> {
        self.iter().collect()
    }

    fn matrices_mut(&mut self) -> Vec<&mut Matrix> {
        self.iter_mut().collect()
    }
}

/// The largest gap between an entry of `gradient` and the central difference of `loss` at
/// `weights`, or NaN if either is. It evaluates `loss` twice for each entry.
///
/// For weights and a loss of moderate size, a true gradient gives about `1e-8` or less.
/// Panics if `gradient` has fewer entries than `weights`.
///
/// ```
/// use polyad_optim::gradient_error;
/// use polyad_tensor_core::Matrix;
///
/// let at = |value| Matrix::from_vec(1, 1, vec![value]);
/// let square = |x: &Matrix| x[[0, 0]].powi(2);
/// assert!(gradient_error(&at(3.0)?, &at(6.0)?, square) < 1e-8);
/// assert!(gradient_error(&at(3.0)?, &at(5.0)?, square) > 0.9);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
pub fn gradient_error<W: Weights>(weights: &W, gradient: &W, loss: impl Fn(&W) -> f64) -> f64 {
    const STEP: f64 = 1e-5;
    let mut moved = weights.clone();
    let slopes = gradient.matrices();
    let mut worst = 0.0;
    for (m, matrix) in weights.matrices().into_iter().enumerate() {
        for (i, &value) in matrix.as_slice().iter().enumerate() {
            let [above, below] = [STEP, -STEP].map(|step| {
                moved.matrices_mut()[m].as_mut_slice()[i] = value + step;
                loss(&moved)
            });
            moved.matrices_mut()[m].as_mut_slice()[i] = value;
            let gap = ((above - below) / (2.0 * STEP) - slopes[m].as_slice()[i]).abs();
            if gap > worst || gap.is_nan() {
                worst = gap;
            }
        }
    }
    worst
}
