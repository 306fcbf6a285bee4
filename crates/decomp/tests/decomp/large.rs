//! The shortcuts that only large tensors take, against planted answers and whole spectra.

use polyad_decomp::tensor_core::{Matrix, Random, Stop, linalg, mode_gram};
use polyad_decomp::{Cp, ModeBasis, Tucker};

use crate::cases::*;

/// Positive factors, whose columns are the more alike the higher their `floor` is.
fn planted_positive(shape: &[usize], rank: usize, floor: f64, seed: u64) -> Cp {
    let mut random = Random::new(seed);
    let factor =
        |&size: &usize| Matrix::from_fn(size, rank, |_, _| floor + random.uniform()).unwrap();
    Cp::new(vec![1.0; rank], shape.iter().map(factor).collect()).unwrap()
}

#[test]
fn the_default_stop_waits_for_the_end_of_a_swamp() {
    for (seed, floor, nonnegative) in [(0, 0.0, true), (1, 1.0, false), (2, 0.5, true)] {
        let planted = planted_positive(&[80, 70, 80], 5, floor, seed);
        let x = noisy(&planted.reconstruct().unwrap(), 1e-3, seed);
        let params = Cp::params(5).nonnegative(nonnegative).seed(seed);
        let fit = params.fit(x.view()).unwrap();
        let reference = params.warm_start(&planted).tolerance(1e-9);
        let reference = reference.fit(x.view()).unwrap();
        assert!(fit.error < 1.0001 * reference.error && fit.stop == Stop::Converged);
        assert!(fit.model.factor_match(&planted).unwrap() > 0.99);
    }
}

#[test]
fn an_exact_tensor_is_fitted_exactly() {
    for (seed, nonnegative) in [(0, false), (1, true)] {
        let planted = planted_positive(&[80, 70, 80], 5, 0.0, seed);
        let x = planted.reconstruct().unwrap();
        let fit = Cp::params(5).nonnegative(nonnegative).fit(x.view());
        assert!(fit.unwrap().error < 1e-11);
    }
}

#[test]
fn a_tolerance_that_is_given_is_the_only_stop() {
    let x = noisy(
        &planted_cp(&[80, 70, 80], 3, 0).reconstruct().unwrap(),
        1.0,
        0,
    );
    let params = Cp::params(5).nonnegative(true).max_sweeps(300);
    let early = params.fit(x.view()).unwrap();
    let late = params.tolerance(0.0).fit(x.view()).unwrap();
    assert!(early.sweeps < 300 && late.sweeps == 300);
    assert!(early.error < 1.001 * late.error);
}

#[test]
fn iterated_vectors_are_those_of_the_whole_spectrum() {
    for (seed, shape, noise) in [(0, [520, 24, 25], 0.3), (1, [700, 26, 20], 0.0)] {
        let x = noisy(&planted_tucker(&shape, &[6, 4, 5], seed), noise, seed);
        let whole = linalg::symmetric_eigen(mode_gram(x.view(), 0).unwrap().view()).unwrap();
        let basis = ModeBasis::new(x.view(), 0, 6).unwrap();
        let values = Vec::from_iter(whole.values[..6].iter().map(|square| square.sqrt()));
        assert_close(&basis.values, &values, 1e-8);
        let cosines = basis.vectors.t().matmul(whole.vectors.view()).unwrap();
        assert!((0..6).all(|r| cosines[[r, r]].abs() > 1.0 - 1e-8));
    }
}

#[test]
fn a_large_matrix_shows_its_rank_be_it_low_or_high() {
    for (seed, rank) in [(0, 7), (1, 40), (2, 280)] {
        let x = noisy(
            &planted_tucker(&[640, 700], &[rank, rank], seed),
            1e-5,
            seed,
        );
        let fit = Tucker::params().max_sweeps(0).fit(x.view()).unwrap();
        assert_eq!(fit.model.ranks(), [rank, rank]);
    }
}
