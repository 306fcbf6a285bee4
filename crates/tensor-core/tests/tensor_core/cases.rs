//! Random tensors in awkward layouts, and the comparison that every test uses.

use polyad_tensor_core::{Random, Real, Tensor, TensorRef};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A shape, and how a tensor of that shape lies in memory.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub shape: Vec<usize>,
    /// The modes from slowest to fastest.
    stored: Vec<usize>,
    /// The unused indices before each mode.
    margins: Vec<usize>,
    pub seed: u64,
}

pub(crate) fn case() -> impl Strategy<Value = Case> {
    let size = prop_oneof![2 => Just(1usize), 6 => 2..7usize, 2 => 7..60usize];
    let shape = prop::collection::vec(size, 1..6)
        .prop_filter("small", |shape| shape.iter().product::<usize>() < 6000);
    (shape, 0..4, any::<u64>()).prop_map(|(shape, layout, seed)| Case::new(&shape, layout, seed))
}

impl Case {
    /// Layouts: 0 is contiguous, 1 permuted, 2 sliced, 3 both.
    pub(crate) fn new(shape: &[usize], layout: i32, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let mut stored: Vec<usize> = (0..shape.len()).collect();
        if layout % 2 == 1 {
            random.shuffle(&mut stored);
        }
        let margins = shape
            .iter()
            .map(|_| usize::from(layout >= 2 && random.uniform() < 0.5))
            .collect();
        Self {
            shape: shape.to_vec(),
            stored,
            margins,
            seed,
        }
    }

    pub(crate) fn storage<T: Real>(&self) -> Tensor<T> {
        let shape: Vec<usize> = self
            .stored
            .iter()
            .map(|&mode| self.shape[mode] + self.margins[mode])
            .collect();
        Random::new(self.seed).normal_tensor(&shape).unwrap()
    }

    pub(crate) fn view<'a, T: Real>(&self, storage: &'a Tensor<T>) -> TensorRef<'a, T> {
        let places: Vec<usize> = (0..self.shape.len())
            .map(|mode| self.stored.iter().position(|&m| m == mode).unwrap())
            .collect();
        self.margins.iter().zip(&self.shape).enumerate().fold(
            storage.view().permute(&places).unwrap(),
            |view, (mode, (&margin, &size))| view.slice(mode, margin..margin + size).unwrap(),
        )
    }
}

/// `index` with `value` in `mode`.
pub(crate) fn with(index: &[usize], mode: usize, value: usize) -> Vec<usize> {
    let mut index = index.to_vec();
    index[mode] = value;
    index
}

/// Sums of up to a few thousand rounded terms stay within a few hundred `ε` of the largest entry.
#[track_caller]
pub(crate) fn assert_close<T: Real>(found: &[T], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let scale = expected
        .iter()
        .fold(1.0, |scale: f64, value| scale.max(value.abs()));
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found.to_f64() - expected).abs() <= 500.0 * T::EPSILON * scale,
            "entry {i}: {found} against {expected}"
        );
    }
}
