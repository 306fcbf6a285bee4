//! Random problems, and slow reference computations.

use polyad_regression::tensor_core::{
    Matrix, Random, Tensor, TensorRef, distance, linalg, mode_product, mode_products,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Noisy samples of a low-rank model, and valid ranks to fit.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub x: Tensor,
    pub y: Tensor,
    /// Inputs that are not in the training set.
    pub fresh: Tensor,
    pub ranks: Vec<usize>,
    pub ridge: f64,
    pub intercept: bool,
}

/// There may be fewer samples than inputs, and modes of size 1.
pub(crate) fn case() -> impl Strategy<Value = Case> {
    let modes = prop::collection::vec((1..6usize, 0..6usize), 0..4);
    (
        8..30usize,
        1..14usize,
        0..6usize,
        modes,
        -2.0..2.0,
        any::<bool>(),
        any::<u64>(),
    )
        .prop_map(|(count, inputs, rank, modes, exponent, intercept, seed)| {
            let modes = [&[(inputs, rank)], &modes[..]].concat();
            let (shape, ranks): (Vec<usize>, Vec<usize>) = modes
                .iter()
                .map(|&(size, rank)| (size, 1 + rank % size))
                .unzip();
            let mut random = Random::new(seed);
            let w = planted(&mut random, &shape, &ranks);
            let x = shifted(&random.normal_tensor(&[count, inputs]).unwrap(), 0.5);
            let y = noisy(&mut random, &apply(&w, &x), 0.5);
            let fresh = random.normal_tensor(&[5, inputs]).unwrap();
            Case {
                x,
                y: shifted(&y, 1.0),
                fresh,
                ranks,
                ridge: 10f64.powf(exponent),
                intercept,
            }
        })
}

/// A tensor of multilinear rank at most `ranks`, with entries of size about 1.
pub(crate) fn planted(random: &mut Random, shape: &[usize], ranks: &[usize]) -> Tensor {
    let factors: Vec<Matrix> = shape
        .iter()
        .zip(ranks)
        .map(|(&size, &rank)| random.orthonormal(size, rank).unwrap())
        .collect();
    let products: Vec<_> = factors.iter().map(Matrix::view).enumerate().collect();
    let w = mode_products(random.normal_tensor(ranks).unwrap().view(), &products).unwrap();
    let scale = (w.len() as f64).sqrt() / w.view().norm();
    w.rescale(scale).unwrap()
}

pub(crate) fn apply(w: &Tensor, x: &Tensor) -> Tensor {
    mode_product(w.view(), x.view().as_matrix(1).unwrap(), 0).unwrap()
}

pub(crate) fn noisy(random: &mut Random, x: &Tensor, deviation: f64) -> Tensor {
    Tensor::from_fn(x.shape(), |index| x[index] + deviation * random.normal()).unwrap()
}

pub(crate) fn shifted(x: &Tensor, offset: f64) -> Tensor {
    Tensor::from_fn(x.shape(), |index| x[index] + offset).unwrap()
}

/// The samples less their mean, if there is an intercept.
pub(crate) fn centered(x: &Tensor, intercept: bool) -> Tensor {
    let count = x.shape()[0];
    let rows = x.clone().into_matrix();
    let mean = |j| {
        if intercept {
            rows.view().column(j).iter().sum::<f64>() / count as f64
        } else {
            0.0
        }
    };
    Matrix::from_fn(count, rows.cols(), |i, j| rows[[i, j]] - mean(j))
        .unwrap()
        .into_tensor(x.shape())
        .unwrap()
}

impl Case {
    pub(crate) fn centered(&self) -> (Tensor, Tensor) {
        (
            centered(&self.x, self.intercept),
            centered(&self.y, self.intercept),
        )
    }

    /// The ridge coefficients, as least squares on the inputs stacked on `√ridge · I`.
    pub(crate) fn ridge_coefficients(&self) -> Tensor {
        let (x, y) = self.centered();
        let count = x.shape()[0];
        let inputs = x.shape()[1];
        let entry = |i, j| {
            if i < count {
                x[[i, j]]
            } else {
                f64::from(i - count == j) * self.ridge.sqrt()
            }
        };
        let inverse = linalg::pseudo_inverse(
            Matrix::from_fn(count + inputs, inputs, entry)
                .unwrap()
                .view(),
        )
        .unwrap();
        mode_product(y.view(), inverse.view().columns(0..count), 0).unwrap()
    }

    /// The objective, from dense coefficients.
    pub(crate) fn objective(&self, w: &Tensor) -> f64 {
        let (x, y) = self.centered();
        distance(apply(w, &x).view(), y.view()).unwrap().powi(2)
            + self.ridge * w.view().norm().powi(2)
    }
}

/// The sum of the squared singular values of an unfolding beyond the first `rank`.
pub(crate) fn tail(x: TensorRef<'_>, mode: usize, rank: usize) -> f64 {
    linalg::svd(x.unfold(mode).unwrap().view())
        .unwrap()
        .values
        .iter()
        .skip(rank)
        .map(|value| value * value)
        .sum()
}

#[track_caller]
pub(crate) fn assert_near(found: &Tensor, expected: &Tensor, tolerance: f64) {
    let gap = distance(found.view(), expected.view()).unwrap() / expected.view().norm();
    assert!(gap <= tolerance, "relative difference {gap:e}");
}
