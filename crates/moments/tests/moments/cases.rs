//! Samples, densities, and the measurements that every test makes.

pub(crate) use polyad_moments::tensor_core::{Matrix, MatrixRef, Random, Tensor, vector};
pub(crate) use polyad_moments::*;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

pub(crate) fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Default::default()
    }
}

pub(crate) fn matrix(rows: usize, cols: usize, entry: impl FnMut(usize, usize) -> f64) -> Matrix {
    Matrix::from_fn(rows, cols, entry).unwrap()
}

pub(crate) fn normal(rows: usize, cols: usize, seed: u64) -> Matrix {
    Random::new(seed).normal_matrix(rows, cols).unwrap()
}

pub(crate) fn product(a: MatrixRef<'_>, b: MatrixRef<'_>) -> Matrix {
    matrix(a.rows(), b.cols(), |i, j| {
        (0..a.cols()).map(|k| a[[i, k]] * b[[k, j]]).sum()
    })
}

pub(crate) fn affine(x: &Matrix, scale: f64, offset: f64) -> Matrix {
    matrix(x.rows(), x.cols(), |i, j| scale * x[[i, j]] + offset)
}

/// Correlated and skewed rows.
pub(crate) fn skewed(rows: usize, cols: usize, seed: u64) -> Matrix {
    let z = normal(rows, cols + 1, seed);
    matrix(rows, cols, |i, j| {
        z[[i, j]] + 0.5 * z[[i, j + 1]] + 0.2 * z[[i, 0]].powi(2)
    })
}

/// `z` correlated, shifted, and with columns whose scales span six decades.
pub(crate) fn distorted(z: &Matrix) -> Matrix {
    matrix(z.rows(), z.cols(), |i, j| {
        [1e-3, 1.0, 1e3][j % 3] * (z[[i, j]] + 0.6 * z[[i, (j + 1) % z.cols()]] + 5.0)
    })
}

/// `x` with a constant column and a copy of its first.
pub(crate) fn padded(x: &Matrix) -> Matrix {
    matrix(x.rows(), x.cols() + 2, |i, j| {
        if j == x.cols() {
            0.1
        } else {
            x[[i, j % (x.cols() + 1)]]
        }
    })
}

pub(crate) fn labels<T>(x: &Matrix, label: impl FnMut(&[f64]) -> T) -> Vec<T> {
    x.iter_rows().map(label).collect()
}

pub(crate) fn mean(x: &Matrix) -> Vec<f64> {
    Vec::from_iter((0..x.cols()).map(|j| {
        x[[0, j]] + x.iter_rows().map(|row| row[j] - x[[0, j]]).sum::<f64>() / x.rows() as f64
    }))
}

/// The mean of `(a − ā) ⊗ (b − b̄)`.
pub(crate) fn covariance(a: &Matrix, b: &Matrix) -> Matrix {
    let left = mean(a);
    let right = mean(b);
    matrix(a.cols(), b.cols(), |j, k| {
        (0..a.rows())
            .map(|i| (a[[i, j]] - left[j]) * (b[[i, k]] - right[k]))
            .sum::<f64>()
            / a.rows() as f64
    })
}

pub(crate) fn diagonal(values: &[f64]) -> Matrix {
    matrix(values.len(), values.len(), |i, j| {
        if i == j { values[i] } else { 0.0 }
    })
}

/// `tensor(I, v, …, v)` of a flat tensor.
pub(crate) fn contract(tensor: &[f64], order: usize, v: &[f64]) -> Vec<f64> {
    (1..order).fold(tensor.to_vec(), |rest, _| {
        rest.chunks(v.len())
            .map(|fibre| vector::dot(fibre, v))
            .collect()
    })
}

pub(crate) fn gaussian(mean: [f64; 2], [a, b, c]: [f64; 3]) -> Gaussian {
    Gaussian::new(
        mean.to_vec(),
        Matrix::from_vec(2, 2, vec![a, b, b, c]).unwrap(),
    )
    .unwrap()
}

pub(crate) fn mixture() -> GaussianMixture {
    GaussianMixture::new(
        vec![0.7, 0.3],
        vec![
            gaussian([-1.0, 0.5], [1.0, 0.3, 0.6]),
            gaussian([2.0, -1.0], [0.5, -0.2, 0.9]),
        ],
    )
    .unwrap()
}

/// A score function of which only `S₁` is known.
pub(crate) struct OnlyFirst<S>(pub S);

impl<S: ScoreFunction> ScoreFunction for OnlyFirst<S> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.0.first(x)
    }
}

/// The density on the line with this `S₁`.
pub(crate) struct Line(pub fn(f64) -> f64);

impl ScoreFunction for Line {
    fn dimension(&self) -> usize {
        1
    }

    fn first(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        Ok(matrix(x.rows(), 1, |i, _| self.0(x[[i, 0]])))
    }
}

/// The tolerance is a share of the largest expected entry, or of 1 if that is more.
#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let slack = tolerance
        * expected
            .iter()
            .fold(1.0, |most: f64, entry| most.max(entry.abs()));
    assert!(
        found.len() == expected.len()
            && found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() <= slack),
        "{found:.9?} is not {expected:.9?}"
    );
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(cause), "{message}");
}
