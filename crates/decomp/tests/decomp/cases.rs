//! Planted tensors, and the measurements that every test makes.

use polyad_decomp::Cp;
use polyad_decomp::tensor_core::{Matrix, Random, Real, Tensor, distance, mode_products};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 4,
        ..Default::default()
    }
}

/// Shapes of order 2 to 5, with modes of size 1 among them.
pub(crate) fn shape() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..8usize, 2..6)
        .prop_filter("small", |shape| shape.iter().product::<usize>() < 1500)
}

/// A valid rank for each mode of `shape`.
pub(crate) fn ranks_for(shape: &[usize], seed: u64) -> Vec<usize> {
    let mut random = Random::new(seed);
    shape
        .iter()
        .map(|&size| 1 + (random.uniform() * size as f64) as usize)
        .collect()
}

pub(crate) fn planted_tucker(shape: &[usize], ranks: &[usize], seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let factors: Vec<Matrix> = shape
        .iter()
        .zip(ranks)
        .map(|(&size, &rank)| random.orthonormal(size, rank).unwrap())
        .collect();
    mode_products(
        random.normal_tensor(ranks).unwrap().view(),
        &factors
            .iter()
            .map(Matrix::view)
            .enumerate()
            .collect::<Vec<_>>(),
    )
    .unwrap()
}

/// Gaussian factors, in canonical form.
pub(crate) fn planted_cp(shape: &[usize], rank: usize, seed: u64) -> Cp {
    let mut random = Random::new(seed ^ 0xabc);
    Cp::new(
        vec![1.0; rank],
        shape
            .iter()
            .map(|&size| random.normal_matrix(size, rank).unwrap())
            .collect(),
    )
    .unwrap()
    .canonical()
}

/// Adds Gaussian noise of about `share` times the norm.
pub(crate) fn noisy(x: &Tensor, share: f64, seed: u64) -> Tensor {
    let mut random = Random::new(!seed);
    let deviation = share * x.view().norm() / (x.len() as f64).sqrt();
    Tensor::from_fn(x.shape(), |index| x[index] + deviation * random.normal()).unwrap()
}

/// A mask in which each entry is missing with probability `share`.
pub(crate) fn mask(len: usize, share: f64, seed: u64) -> Vec<bool> {
    let mut random = Random::stream(seed, 77);
    (0..len).map(|_| random.uniform() >= share).collect()
}

/// `x` with `filler` in the gaps.
pub(crate) fn with_gaps(x: &Tensor, observed: &[bool], filler: f64) -> Tensor {
    Tensor::from_vec(
        x.shape(),
        x.as_slice()
            .iter()
            .zip(observed)
            .map(|(&value, &seen)| if seen { value } else { filler })
            .collect(),
    )
    .unwrap()
}

/// `‖x − model‖/‖x‖`.
pub(crate) fn error<T: Real>(x: &Tensor<T>, model: &Tensor<T>) -> f64 {
    distance(x.view(), model.view()).unwrap() / x.view().norm()
}

pub(crate) fn masked_error(x: &Tensor, model: &Tensor, observed: &[bool]) -> f64 {
    error(
        &with_gaps(x, observed, 0.0),
        &with_gaps(model, observed, 0.0),
    )
}

/// A reported error comes from a difference of squares down to `100·√ε`, which leaves it about
/// `√ε/10`.
#[track_caller]
pub(crate) fn assert_reported<T: Real>(reported: f64, x: &Tensor<T>, model: &Tensor<T>) {
    let actual = error(x, model);
    let slack = 20.0 * T::EPSILON + (0.2 * T::EPSILON.sqrt()).min(0.01 * actual);
    assert!(
        (reported - actual).abs() <= slack,
        "reported {reported:e}, actual {actual:e}"
    );
}

#[track_caller]
pub(crate) fn assert_orthonormal<T: Real>(u: &Matrix<T>) {
    let mut gram = u.view().gram().unwrap();
    gram.add_diagonal(-T::ONE);
    assert!(
        gram.as_slice()
            .iter()
            .all(|entry| entry.to_f64().abs() < 200.0 * T::EPSILON)
    );
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(
        found.len() == expected.len()
            && found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?}\n{expected:?}"
    );
}

#[track_caller]
pub(crate) fn assert_fails<T: std::fmt::Debug>(result: polyad_decomp::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[track_caller]
pub(crate) fn assert_round_trip<
    M: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug,
>(
    model: &M,
) {
    assert_eq!(
        &serde_json::from_str::<M>(&serde_json::to_string(model).unwrap()).unwrap(),
        model
    );
}
