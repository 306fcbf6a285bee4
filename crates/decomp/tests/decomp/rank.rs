//! The choice of a CP rank.

use polyad_decomp::tensor_core::{Random, Tensor};
use polyad_decomp::{Cp, DEFAULT_MAX_RANK, RankReason};
use proptest::prelude::*;

use crate::cases::*;

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn the_planted_rank_is_chosen(
        kind in 0..4usize,
        rank in 1..6usize,
        noise in prop_oneof![Just(0.0), Just(0.1)],
        share in prop_oneof![Just(0.0), Just(0.2)],
        seed: u64,
    ) {
        let shape: &[usize] = [&[16, 14, 12][..], &[4, 25, 20], &[60, 40], &[7, 8, 6, 7]][kind];
        let x = noisy(&planted_cp(shape, rank, seed).reconstruct()?, noise, seed);
        let observed = mask(x.len(), share, seed);
        let report = Cp::params(DEFAULT_MAX_RANK).choose_rank_masked(x.view(), &observed)?;
        let reason = if noise == 0.0 { RankReason::Exact } else { RankReason::WhiteNoise };
        prop_assert_eq!((report.rank, report.reason), (rank, reason));
        let given = Cp::params(rank).fit_masked(x.view(), &observed)?;
        prop_assert_eq!(&report.fit().model, &given.model);
    }
}

proptest! {
    #![proptest_config(config(4))]

    /// A ridge along a diagonal, as scattered light leaves in spectra, has no low rank. More
    /// components always predict it better.
    #[test]
    fn a_smooth_misfit_adds_no_component(rank in 2..5usize, seed: u64) {
        let x = planted_cp(&[6, 24, 24], rank, seed).reconstruct()?;
        let height = 0.1 * x.view().norm() / (x.len() as f64).sqrt();
        let ridge = |i: &[usize]| (-(i[1] as f64 - i[2] as f64).powi(2) / 2.0).exp();
        let x = Tensor::from_fn(x.shape(), |i| x[i] + height * ridge(i))?;
        let report = Cp::params(DEFAULT_MAX_RANK).choose_rank(x.view())?;
        prop_assert_eq!((report.rank, report.reason), (rank, RankReason::Elbow));
        let last = &report.candidates[report.candidates.len() - 1];
        prop_assert!(last.hidden_error < report.candidates[rank - 1].hidden_error);
    }
}

#[test]
fn many_components_are_followed_up_to_the_limit() {
    let x = planted_cp(&[18, 17, 16], 14, 0).reconstruct().unwrap();
    let x = noisy(&x, 0.05, 0);
    let choose = |most| Cp::params(most).choose_rank(x.view()).unwrap();
    assert_eq!(choose(DEFAULT_MAX_RANK).rank, 14);
    let limited = choose(13);
    assert_eq!((limited.rank, limited.reason), (13, RankReason::Limit));
    assert_eq!(limited.candidates.len(), 13);
}

#[test]
fn noise_zeros_and_tiny_tensors_get_one_component() {
    let noise: Tensor = Random::new(0).normal_tensor(&[10, 9, 8]).unwrap();
    let ones = |shape: &[usize]| Tensor::from_fn(shape, |_| 1.0).unwrap();
    let zeros = Tensor::zeros(&[3, 4, 2]).unwrap();
    for x in [noise, zeros, ones(&[1, 1]), ones(&[1, 5]), ones(&[2, 2, 2])] {
        assert_eq!(Cp::params(5).choose_rank(x.view()).unwrap().rank, 1);
    }
}
