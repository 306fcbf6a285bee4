use polyad_decomp::tensor_core::{Matrix, Real, Stop, Tensor, linalg};
use polyad_decomp::{Tucker, TuckerStart};
use proptest::prelude::*;

use crate::cases::*;

const STARTS: [TuckerStart; 4] = [
    TuckerStart::Auto,
    TuckerStart::Hosvd,
    TuckerStart::Sequential,
    TuckerStart::Randomized,
];

fn check_bound<T: Real>(x: &Tensor<T>, bound: f64, start: TuckerStart, sweeps: usize) {
    let fit = Tucker::params()
        .max_error(bound)
        .start(start)
        .max_sweeps(sweeps)
        .fit(x.view())
        .unwrap();
    let model = fit.model.reconstruct().unwrap();
    assert!(error(x, &model) <= bound && !fit.capped);
    assert_reported(fit.error, x, &model);
}

proptest! {
    #![proptest_config(config(100))]


    #[test]
    fn planted_tensors_come_back_in_canonical_form(
        shape in shape(),
        seed: u64,
        start in 0..4usize,
    ) {
        let ranks = ranks_for(&shape, seed);
        let x = planted_tucker(&shape, &ranks, seed);
        let fit = Tucker::params()
            .ranks(ranks.clone())
            .start(STARTS[start])
            .fit(x.view())?;
        prop_assert!(fit.error < 1e-11 && error(&x, &fit.model.reconstruct()?) < 1e-11);
        prop_assert_eq!(fit.model.ranks(), ranks);
        for (mode, (factor, spectrum)) in fit
            .model
            .factors()
            .iter()
            .flatten()
            .zip(fit.model.spectra())
            .enumerate()
        {
            assert_orthonormal(factor);
            let mut expected = linalg::svd(x.view().unfold(mode)?.view())?.values;
            expected.resize(spectrum.len(), 0.0);
            assert_close(&spectrum, &expected, 1e-9);
            for column in (0..factor.cols()).map(|j| factor.view().column(j)) {
                prop_assert!(
                    column
                        .iter()
                        .any(|top| column.iter().all(|entry| entry.abs() * 0.999 <= *top))
                );
            }
        }
        assert_round_trip(&fit.model);
    }

    #[test]
    fn max_error_is_never_exceeded(
        shape in shape(),
        seed: u64,
        noise in -13.0..0.0,
        bound in -13.0..0.0,
        start in 0..4usize,
        sweeps in 0..2usize,
    ) {
        let x = noisy(
            &planted_tucker(&shape, &ranks_for(&shape, seed), seed),
            10f64.powf(noise),
            seed,
        );
        check_bound(&x, 10f64.powf(bound), STARTS[start], sweeps);
        check_bound(
            &x.cast::<f32>(),
            10f64.powf(bound * 0.4),
            STARTS[start],
            sweeps,
        );
    }

    /// No Tucker model of these ranks beats the largest tail, and the HOSVD is within their sum.
    #[test]
    fn the_start_is_quasi_optimal_and_sweeps_never_go_up(
        shape in shape(),
        seed: u64,
        start in 0..3usize,
    ) {
        let x = planted_tucker(&shape, &shape, seed);
let ranks = ranks_for(&shape, seed);
        let tail = |mode: usize| {
            linalg::svd(x.view().unfold(mode).unwrap().view())
                .unwrap()
                .values
                .iter()
                .skip(ranks[mode])
                .map(|s| s * s)
                .sum::<f64>()
        };
        let mut last = (0..shape.len()).map(tail).sum::<f64>().sqrt() / x.view().norm();
        for sweeps in 0..4 {
            let fit = Tucker::params()
                .ranks(ranks.clone())
                .start(STARTS[start])
                .max_sweeps(sweeps)
                .fit(x.view())?;
            let model = fit.model.reconstruct()?;
            assert_reported(fit.error, &x, &model);
            prop_assert!(error(&x, &model) <= last + 1e-13);
            last = error(&x, &model);
            prop_assert!(error(&x, &fit.model.refine(x.view())?.reconstruct()?) <= last + 1e-13);
        }
    }
}

proptest! {
    #![proptest_config(config(12))]


    #[test]
    fn gaps_are_filled_from_the_planted_model(seed: u64, share in 0.05..0.7) {
        let x = planted_tucker(&[12, 10, 11], &[3, 2, 3], seed);
        let observed = mask(x.len(), share, seed);
        let holed = with_gaps(&x, &observed, f64::NAN);
        let fit = Tucker::params()
            .ranks([3, 2, 3])
            .missing(true)
            .fit(holed.view())?;
        prop_assert!(
            error(&x, &fit.model.reconstruct()?) < 1e-8 && fit.stop == Stop::Converged,
            "{} {}",
            fit.error,
            fit.sweeps
        );

        let holed = with_gaps(&noisy(&x, 0.02, seed), &observed, f64::NAN);
        let fit = Tucker::params()
            .max_error(0.05)
            .missing(true)
            .fit(holed.view())?;
        prop_assert!(
            fit.error <= 0.05 && fit.model.ranks().iter().all(|&rank| rank <= 5),
            "{:?}",
            fit.model.ranks()
        );
        prop_assert!(
            (fit.error - masked_error(&holed, &fit.model.reconstruct()?, &observed)).abs() < 1e-12
        );
    }
}

#[test]
fn the_randomized_start_is_nearly_as_good_as_the_exact_one() {
    let x = noisy(&planted_tucker(&[60, 50, 40], &[5, 4, 3], 0), 0.3, 0);
    let fit = |start, seed| {
        Tucker::params()
            .ranks([5, 4, 3])
            .start(start)
            .seed(seed)
            .max_sweeps(0)
            .fit(x.view())
            .unwrap()
    };
    let exact = fit(TuckerStart::Sequential, 0);
    let sketched = fit(TuckerStart::Randomized, 0);
    assert!(sketched.error < exact.error * 1.001 && sketched.stop == Stop::Direct);
    assert_eq!(sketched.model, fit(TuckerStart::Randomized, 0).model);
    assert_ne!(sketched.model, fit(TuckerStart::Randomized, 1).model);
}

#[test]
fn without_a_target_the_ranks_stand_above_the_noise() {
    for noise in [0.0, 0.1] {
        let x = noisy(&planted_tucker(&[30, 20, 25], &[4, 3, 5], 1), noise, 1);
        assert_eq!(
            Tucker::params().fit(x.view()).unwrap().model.ranks(),
            [4, 3, 5]
        );
    }
}

proptest! {
    #![proptest_config(config(24))]

    /// The median singular value of every unfolding is signal here.
    #[test]
    fn a_signal_that_fills_most_of_every_spectrum_is_kept(
        kind in 0..4usize,
        noise in prop_oneof![Just(0.0), Just(1e-4)],
        seed: u64,
    ) {
        let (shape, ranks): (&[usize], &[usize]) = [
            (&[150, 3, 4][..], &[9, 3, 4][..]),
            (&[12, 12, 12], &[9, 10, 8]),
            (&[60, 8], &[6, 6]),
            (&[5, 4, 3], &[3, 3, 3]),
        ][kind];
        let x = noisy(&planted_tucker(shape, ranks, seed), noise, seed);
        let fit = Tucker::params().fit(x.view())?;
        prop_assert_eq!(fit.model.ranks(), ranks);
        prop_assert!(fit.error < noise + 1e-12);
        prop_assert!(Tucker::params().fit(x.cast::<f32>().view())?.error < 1.1 * noise + 1e-5);
    }

    /// Each makes a singular value vanish, which must not pass for the end of a noiseless signal.
    #[test]
    fn centring_and_dead_channels_do_not_turn_noise_into_signal(is_centred: bool, seed: u64) {
        let x = noisy(&planted_tucker(&[6, 20, 25], &[2, 2, 2], seed), 0.05, seed);
        let mean = |i: &[usize]| (0..6).map(|row| x[[row, i[1], i[2]]]).sum::<f64>() / 6.0;
        let x = Tensor::from_fn(x.shape(), |i| match is_centred {
            true => x[i] - mean(i),
            false => x[i] * f64::from(i[0] != 4),
        })?;
        prop_assert_eq!(Tucker::params().fit(x.view())?.model.ranks().to_vec(), [2, 2, 2]);
    }
}

#[test]
fn uncompressed_modes_have_no_factor() {
    let x = noisy(&planted_tucker(&[9, 6, 5], &[9, 2, 3], 2), 0.01, 2);
    for params in [
        Tucker::params().ranks([0, 2, 3]),
        Tucker::params().max_error(0.02),
    ] {
        let fit = params.uncompressed([0]).fit(x.view()).unwrap();
        assert!(
            fit.model.factors()[0].is_none() && fit.model.ranks() == [9, 2, 3] && fit.error < 0.011
        );
        assert!(error(fit.model.core(), &fit.model.transform(x.view(), 0).unwrap()) < 1e-13);
    }
    assert_eq!(
        Tucker::params()
            .uncompressed([0, 1, 2])
            .fit(x.view())
            .unwrap()
            .model
            .core(),
        &x
    );
}

#[test]
fn a_cap_on_the_ranks_is_reported() {
    let x = planted_tucker(&[6, 6, 6], &[4, 4, 4], 3);
    let fit = |cap| {
        Tucker::params()
            .max_error(1e-6)
            .ranks([cap; 3])
            .fit(x.view())
            .unwrap()
    };
    assert!(fit(2).capped && fit(2).model.ranks() == [2; 3]);
    assert!(!fit(5).capped && fit(5).model.ranks() == [4; 3]);
}

#[test]
fn parts_are_checked() {
    let core = || Tensor::<f64>::zeros(&[2, 2]).unwrap();
    assert_fails(Tucker::new(core(), vec![None]), "order 2 has 1 factors");
    assert_fails(
        Tucker::new(core(), vec![None, Some(Matrix::identity(3).unwrap())]),
        "has 3 columns",
    );
    assert_fails(
        Tucker::new(core(), vec![None, Some(Matrix::zeros(3, 2).unwrap())]),
        "not orthonormal",
    );
}

#[test]
fn a_short_mode_or_an_offset_or_gaps_do_not_hide_the_noise_floor() {
    for noise in [0.0, 0.01] {
        let x = noisy(&planted_tucker(&[50, 40, 3], &[3, 3, 3], 0), noise, 0);
        assert_eq!(
            Tucker::params().fit(x.view()).unwrap().model.ranks(),
            [3, 3, 3]
        );
    }
    let x = planted_tucker(&[20; 3], &[3; 3], 1);
    let raised = Tensor::from_fn(x.shape(), |i| (x[i] + 100.0) as f32).unwrap();
    assert_eq!(
        Tucker::params().fit(raised.view()).unwrap().model.ranks(),
        [4; 3]
    );
    let fit = Tucker::params()
        .fit_masked(noisy(&x, 0.01, 1).view(), &mask(x.len(), 0.3, 1))
        .unwrap();
    assert_eq!(fit.model.ranks(), [3; 3]);
}

#[test]
fn the_bound_is_met_whenever_the_caps_allow_it() {
    let x = planted_tucker(&[10; 3], &[10; 3], 0);
    let bound = 1.15
        * Tucker::params()
            .ranks([10, 10, 6])
            .fit(x.view())
            .unwrap()
            .error;
    let fit = Tucker::params()
        .ranks([10, 10, 6])
        .max_error(bound)
        .fit(x.view())
        .unwrap();
    assert!(fit.error <= bound && !fit.capped);
}

#[test]
fn a_very_long_mode_keeps_its_accuracy_in_single_precision() {
    let x = Tensor::from_fn(&[100_000, 2, 2], |i| {
        1.0 + 0.07 * ((i[0] * 7 + i[1] * i[0] / 3 + i[2]) % 2) as f32
    })
    .unwrap();
    let fit = Tucker::params().ranks([1; 3]).fit(x.view()).unwrap();
    assert_reported(fit.error, &x, &fit.model.reconstruct().unwrap());
}

proptest! {
    #![proptest_config(config(16))]

    /// By Eckart and Young, the least rank is that of the truncated SVD.
    #[test]
    fn a_bound_gives_a_matrix_one_rank_for_both_modes(bound in 0.02..0.6f64, seed: u64) {
        let mut random = polyad_decomp::tensor_core::Random::new(seed);
        let values = Vec::from_iter((0..15).map(|r| 0.7f64.powi(r)));
        let mut left: Matrix = random.orthonormal(25, 15)?;
        let right: Matrix = random.orthonormal(15, 15)?;
        left.scale_columns(&values);
        let x = left.view().matmul(right.t())?.into_tensor(&[25, 15])?;
        let tail = |rank: usize| values[rank..].iter().map(|value| value * value).sum::<f64>();
        let least = (1..15).find(|&rank| tail(rank) <= bound * bound * tail(0)).unwrap();

        let fit = Tucker::params().max_error(bound).fit(x.view())?;
        prop_assert_eq!(fit.model.ranks(), [least, least]);
        assert_reported(fit.error, &x, &fit.model.reconstruct()?);
    }
}
