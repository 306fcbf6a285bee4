use polyad_tensor_core::{Matrix, vector};

use crate::Weights;

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f64 = 1e-8;
/// A mean that no gradient renews is dropped here, before it becomes subnormal and slow.
const NEGLIGIBLE: f64 = 1e-100;

/// Adam, for noisy gradients: each weight moves by `−rate · m / (√v + 10⁻⁸)`, where `m` and `v` are
/// unbiased running means of its gradient and of that squared, with decays 0.9 and 0.999.
///
/// ```
/// use polyad_optim::Adam;
/// use polyad_tensor_core::Matrix;
///
/// let mut x = Matrix::zeros(1, 1)?;
/// let mut gradient = Matrix::zeros(1, 1)?;
/// let mut adam = Adam::new(0.1).clip(1.0);
/// for _ in 0..500 {
///     gradient[[0, 0]] += 2.0 * (x[[0, 0]] - 3.0);
///     adam.step(&mut x, &mut gradient);
/// }
/// assert!(f64::abs(x[[0, 0]] - 3.0) < 1e-6);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Adam {
    rate: f64,
    max_norm: f64,
    /// The running means of each weight's gradient and of its square.
    moments: Vec<[f64; 2]>,
    /// The share of each running mean that is still its starting zero.
    unfilled: [f64; 2],
}

impl Adam {
    /// An optimiser whose steps move each weight by about `rate` or less.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            max_norm: f64::INFINITY,
            moments: Vec::new(),
            unfilled: [1.0; 2],
        }
    }

    /// Shortens a gradient whose Euclidean norm, over all weights, is above `max_norm`.
    #[must_use]
    pub fn clip(mut self, max_norm: f64) -> Self {
        self.max_norm = max_norm;
        self
    }

    /// Changes the rate, and keeps the running means.
    pub fn set_rate(&mut self, rate: f64) {
        self.rate = rate;
    }

    /// Moves `weights` against `gradient`, and sets that to zero for the next batch. A gradient
    /// whose norm is not finite moves nothing. Panics if the shapes differ.
    pub fn step<W: Weights>(&mut self, weights: &mut W, gradient: &mut W) {
        let square = |m: &&Matrix| vector::dot(m.as_slice(), m.as_slice());
        let norm = gradient.matrices().iter().map(square).sum::<f64>().sqrt();
        if norm.is_finite() {
            self.descend(weights, gradient, (self.max_norm / norm).min(1.0));
        }
        for matrix in gradient.matrices_mut() {
            matrix.as_mut_slice().fill(0.0);
        }
    }

    fn descend<W: Weights>(&mut self, weights: &mut W, gradient: &W, scale: f64) {
        self.moments.resize(weights.parameter_count(), [0.0; 2]);
        self.unfilled[0] *= MEAN_DECAY;
        self.unfilled[1] *= SQUARE_DECAY;
        let rate = self.rate / (1.0 - self.unfilled[0]);
        let unbias = 1.0 / (1.0 - self.unfilled[1]);
        let mut moments = self.moments.iter_mut();
        for (matrix, slopes) in weights.matrices_mut().into_iter().zip(gradient.matrices()) {
            assert_eq!(matrix.shape(), slopes.shape(), "one slope for each weight");
            let entries = matrix.as_mut_slice().iter_mut().zip(slopes.as_slice());
            for ((weight, slope), [mean, square]) in entries.zip(&mut moments) {
                let slope = scale * slope;
                *mean = MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * slope;
                *square = SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * slope * slope;
                if mean.abs() < NEGLIGIBLE {
                    *mean = 0.0;
                } else {
                    *weight -= rate * *mean / ((unbias * *square).sqrt() + EPSILON);
                }
            }
        }
    }
}
