use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, StandardNormal};

use crate::{Matrix, Real, Result, Tensor, linalg};

/// A seeded source of random numbers (ChaCha8). A seed gives the same values in `f32` and `f64`,
/// up to rounding.
///
/// ```
/// use polyad_tensor_core::{Random, Tensor};
///
/// let x: Tensor = Random::new(7).normal_tensor(&[3, 4, 5])?;
/// assert_eq!(x, Random::new(7).normal_tensor(&[3, 4, 5])?);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// The generator of `seed`.
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// One of the independent streams of `seed`, for one restart or one block of work.
    pub fn stream(seed: u64, stream: u64) -> Self {
        let mut random = Self::new(seed);
        random.0.set_stream(stream);
        random
    }

    /// A draw from N(0, 1).
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A uniform draw from [0, 1).
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A uniform draw from `0..count`. Panics if that is empty.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count as u64) as usize
    }

    /// The successes among so many `trials`. Panics unless `probability` is from 0 to 1.
    pub fn binomial(&mut self, trials: u64, probability: f64) -> u64 {
        self.0
            .sample(Binomial::new(trials, probability).expect("a probability is from 0 to 1"))
    }

    /// An index, drawn in proportion to `weights`, which must not be negative; 0 if they are all 0.
    pub fn choose(&mut self, weights: &[f64]) -> usize {
        let mut rest = self.uniform() * weights.iter().sum::<f64>();
        weights
            .iter()
            .position(|weight| {
                rest -= weight;
                rest < 0.0
            })
            .unwrap_or(0)
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }

    /// A tensor of independent N(0, 1) entries.
    ///
    /// # Errors
    /// As [`Tensor::zeros`].
    pub fn normal_tensor<T: Real>(&mut self, shape: &[usize]) -> Result<Tensor<T>> {
        Tensor::from_fn(shape, |_| T::from_f64(self.normal()))
    }

    /// A tensor of independent entries, uniform on [0, 1].
    ///
    /// # Errors
    /// As [`Tensor::zeros`].
    pub fn uniform_tensor<T: Real>(&mut self, shape: &[usize]) -> Result<Tensor<T>> {
        Tensor::from_fn(shape, |_| T::from_f64(self.uniform()))
    }

    /// A matrix of independent N(0, 1) entries.
    ///
    /// # Errors
    /// As [`Matrix::zeros`].
    pub fn normal_matrix<T: Real>(&mut self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        Matrix::from_fn(rows, cols, |_, _| T::from_f64(self.normal()))
    }

    /// `min(rows, cols)` orthonormal columns that span a uniformly random subspace.
    ///
    /// # Errors
    /// As [`Matrix::zeros`].
    pub fn orthonormal<T: Real>(&mut self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        Ok(linalg::qr(self.normal_matrix(rows, cols)?.view())?.q.cast())
    }
}
