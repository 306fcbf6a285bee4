//! Tensors that have no best fit of the rank asked for.

use polyad_decomp::tensor_core::{Matrix, Random, Tensor};
use polyad_decomp::{Cp, CpSolver};
use proptest::prelude::*;

use crate::cases::*;

/// `a⊗a⊗b + a⊗b⊗a + b⊗a⊗a`, which has rank 3 and is a limit of tensors of rank 2.
fn on_the_border(size: usize, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let factor = |mode: usize| {
        let pair: Matrix = random.orthonormal(size, 2).unwrap();
        Matrix::from_fn(size, 3, |i, r| pair[[i, usize::from(r == mode)]]).unwrap()
    };
    let model = Cp::new(vec![1.0; 3], (0..3).map(factor).collect());
    model.unwrap().reconstruct().unwrap()
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn the_default_holds_back_what_least_squares_lets_grow(
        size in 2..12usize,
        share in prop_oneof![Just(0.0), Just(0.1)],
        seed: u64,
    ) {
        let x = on_the_border(size, seed);
        let norm = x.view().norm();
        let plain = Cp::params(2).solver(CpSolver::LevenbergMarquardt).fit(x.view())?;
        prop_assert!(plain.model.weights()[0] > 10.0 * norm && plain.penalty == 0.0);
        prop_assert!(plain.divergence.is_some_and(|pair| pair.congruence < -0.99));

        let share = if size > 5 { share } else { 0.0 };
        let fit = Cp::params(2).fit_masked(x.view(), &mask(x.len(), share, seed))?;
        prop_assert!(fit.model.weights()[0] < 3.1 * norm, "{:?}", fit.model.weights());
        prop_assert!(fit.error < 0.05, "{}", fit.error);
    }

    #[test]
    fn a_true_optimum_with_large_components_stays(noise in prop_oneof![Just(0.0), Just(1e-7)], seed: u64) {
        let mut random = Random::new(seed);
        let factor = |size: usize| {
            let pair: Matrix = random.orthonormal(size, 2).unwrap();
            Matrix::from_fn(size, 2, |i, r| pair[[i, 0]] + 0.1 * r as f64 * pair[[i, 1]]).unwrap()
        };
        let planted = Cp::new(vec![1.0, -1.0], [7, 8, 9].map(factor).to_vec())?;
        prop_assert!(planted.weights()[0] > 5.0 * planted.norm());
        let fit = Cp::params(2).fit(noisy(&planted.reconstruct()?, noise, seed).view())?;
        prop_assert!(fit.penalty == 0.0 && fit.model.factor_match(&planted)? > 0.999_999);
    }
}

#[test]
fn a_ridge_or_nonnegative_factors_leave_no_pair() {
    let x = Tensor::from_fn(&[2, 2, 2], |i| f64::from(i.iter().sum::<usize>() == 1)).unwrap();
    for params in [Cp::params(2).ridge(0.05), Cp::params(2).nonnegative(true)] {
        assert!(params.fit(x.view()).unwrap().divergence.is_none());
    }
}
