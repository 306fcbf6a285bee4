//! Planted automata, and the references that tests compare with.

use polyad_automata::tensor_core::{Matrix, Random};
use polyad_automata::{Repair, SequenceModel, StochasticWa, Strings, Wa};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub(crate) fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Default::default()
    }
}

/// Gaussian weights. The Frobenius norms of the transitions add up to `size`, so the values on
/// strings of length `n` add up to at most `sizeⁿ·‖α‖·‖ω‖`.
pub(crate) fn random_wa(states: usize, symbols: usize, size: f64, seed: u64) -> Wa {
    let mut random = Random::new(seed);
    let mut normal = |len: usize| Vec::from_iter((0..len).map(|_| random.normal()));
    let transition = |entries: Vec<f64>| {
        let scale = size / symbols as f64 / dot(&entries, &entries).sqrt();
        Matrix::from_fn(states, states, |i, j| scale * entries[i * states + j]).unwrap()
    };
    let transitions = (0..symbols)
        .map(|_| transition(normal(states * states)))
        .collect();
    Wa::new(normal(states), transitions, normal(states)).unwrap()
}

/// One state, with a weight for each symbol.
pub(crate) fn one_state(weights: &[f64], terminal: f64) -> Wa {
    let transitions = weights
        .iter()
        .map(|&weight| Matrix::from_vec(1, 1, vec![weight]).unwrap());
    Wa::new(vec![1.0], transitions.collect(), vec![terminal]).unwrap()
}

/// Rows that are uneven distributions.
pub(crate) fn stochastic_matrix(rows: usize, cols: usize, random: &mut Random) -> Matrix {
    let weights = Vec::from_iter((0..rows * cols).map(|_| 0.01 + random.uniform().powi(4)));
    Matrix::from_fn(rows, cols, |i, j| {
        weights[i * cols + j] / weights[i * cols..][..cols].iter().sum::<f64>()
    })
    .unwrap()
}

pub(crate) fn random_pfa(states: usize, symbols: usize, seed: u64) -> Wa {
    let random = &mut Random::new(seed);
    Wa::from_pfa(
        stochastic_matrix(1, states, random).into_vec(),
        (0..states).map(|_| 0.1 + 0.4 * random.uniform()).collect(),
        &stochastic_matrix(states, symbols, random),
        (0..symbols)
            .map(|_| stochastic_matrix(states, states, random))
            .collect(),
    )
    .unwrap()
}

pub(crate) fn exact(wa: &Wa) -> StochasticWa {
    StochasticWa::new(wa.clone(), Repair::Exact).unwrap()
}

pub(crate) fn draw(wa: &Wa, count: usize, seed: u64) -> Strings {
    exact(wa).sample(count, 1000, seed).unwrap()
}

pub(crate) fn random_string(symbols: usize, length: usize, random: &mut Random) -> Vec<u32> {
    (0..length)
        .map(|_| (random.uniform() * symbols as f64) as u32)
        .collect()
}

pub(crate) fn up_to(symbols: usize, length: usize) -> Strings {
    Strings::up_to(symbols, length).unwrap()
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `αᵀ · A[x₁] ⋯ A[xₘ]`, with no scaling.
pub(crate) fn naive_state(wa: &Wa, string: &[u32]) -> Vec<f64> {
    string.iter().fold(wa.initial().to_vec(), |state, &symbol| {
        let a = &wa.transitions()[symbol as usize];
        (0..state.len())
            .map(|j| (0..state.len()).map(|i| state[i] * a[[i, j]]).sum())
            .collect()
    })
}

pub(crate) fn naive(wa: &Wa, string: &[u32]) -> f64 {
    dot(&naive_state(wa, string), wa.terminal())
}

/// Checks `wa` on all strings of up to five symbols, relative to the largest value.
#[track_caller]
pub(crate) fn assert_computes(wa: &Wa, function: impl Fn(&[u32]) -> f64, tolerance: f64) {
    let strings = up_to(wa.alphabet_size(), 5);
    let largest = strings
        .iter()
        .map(|x| function(x).abs())
        .fold(0.0, f64::max);
    for x in strings.iter() {
        assert_near(wa.value(x).unwrap(), function(x), tolerance * largest);
    }
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "found {found:e}, expected {expected:e}"
    );
}

#[track_caller]
pub(crate) fn assert_fails<T: std::fmt::Debug>(result: polyad_automata::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

pub(crate) fn through_json<M: serde::Serialize + serde::de::DeserializeOwned>(value: &M) -> M {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// The Kullback-Leibler divergence of `model` from `target`, estimated on fresh strings.
pub(crate) fn divergence(target: &Wa, model: &StochasticWa) -> f64 {
    let test = draw(target, 5000, 999);
    let logs = model.predict(&test).unwrap();
    // With r = q/p, `r − 1 − ln r` has the mean of `−ln r` and far less variance.
    let term = |(x, log): (&[u32], f64)| {
        let log_ratio = log - naive(target, x).ln();
        log_ratio.exp_m1() - log_ratio
    };
    test.iter().zip(logs).map(term).sum::<f64>() / test.len() as f64
}
