use polyad_decomp::tensor_core::{Matrix, Random, Stop, Tensor, linalg, mode_vector_products};
use polyad_decomp::{Cp, CpParams, CpSolver, CpStart};
use proptest::prelude::*;

use crate::cases::*;

fn planted_nonnegative(shape: &[usize], rank: usize, seed: u64) -> Cp {
    let mut random = Random::new(seed);
    let factor = |&size: &usize| {
        Matrix::from_fn(size, rank, |_, _| (random.normal() + 0.3).max(0.0)).unwrap()
    };
    Cp::new(vec![1.0; rank], shape.iter().map(factor).collect()).unwrap()
}

proptest! {
    #![proptest_config(config(40))]


    #[test]
    fn planted_factors_come_back(
        shape in prop::collection::vec(4..8usize, 3..5),
        rank in 1..6usize,
        seed: u64,
    ) {
        let planted = planted_cp(&shape, rank, seed);
        let x = planted.reconstruct()?;
        let fit = Cp::params(rank).seed(seed).fit(x.view())?;
        prop_assert!(fit.error < 1e-11 && fit.stop == Stop::Converged && fit.divergence.is_none());
        for (found, expected) in fit.model.factors().iter().zip(planted.factors()) {
            assert_close(found.as_slice(), expected.as_slice(), 1e-8);
        }
        prop_assert!((fit.model.norm() / x.view().norm() - 1.0).abs() < 1e-10);
        assert_round_trip(&fit.model);
        prop_assert!(Cp::params(rank).fit(x.cast::<f32>().view())?.error < 1e-6);
    }

    #[test]
    fn the_pencil_start_is_exact(
        shape in prop::collection::vec(3..6usize, 3..6),
        rank in 2..4usize,
        seed: u64,
    ) {
        let x = planted_cp(&shape, rank, seed).reconstruct()?;
        prop_assert!(
            Cp::params(rank)
                .start(CpStart::Gevd)
                .max_sweeps(0)
                .fit(x.view())?
                .error
                < 1e-9
        );
    }

    #[test]
    fn no_solver_goes_up_and_each_reports_its_true_error(
        shape in shape(),
        rank in 1..5usize,
        seed: u64,
        variant in 0..5usize,
    ) {
        let x = noisy(&planted_cp(&shape, 3, seed).reconstruct()?, 0.3, seed);
        let params = Cp::params(rank)
            .start(CpStart::Random)
            .seed(seed)
            .tolerance(0.0)
            .nonnegative(variant == 3);
        let params = params.solver(
            [CpSolver::Als, CpSolver::LevenbergMarquardt]
                .get(variant)
                .copied()
                .unwrap_or(CpSolver::ExtrapolatedAls),
        );
        let observed = mask(x.len(), if variant == 4 { 0.3 } else { 0.0 }, seed);
        let mut last = f64::INFINITY;
        for sweeps in 1..12 {
            let fit = params
                .clone()
                .max_sweeps(sweeps)
                .fit_masked(x.view(), &observed);
            prop_assume!(observed.contains(&true));
            let fit = fit?;
            prop_assert!(
                (fit.error - masked_error(&x, &fit.model.reconstruct()?, &observed)).abs() < 1e-10
            );
            prop_assert!(
                fit.error <= last + 1e-7,
                "{} after {last} at sweep {sweeps}",
                fit.error
            );
            prop_assert!(variant == 1 || (fit.sweeps, fit.stop) == (sweeps, Stop::Limit));
            last = fit.error;
        }
    }
}

proptest! {
    #![proptest_config(config(10))]


    #[test]
    fn gaps_are_filled_however_many(seed: u64, share in 0.02..0.85) {
        let x = planted_cp(&[14, 13, 15], 3, seed).reconstruct()?;
        let fit = Cp::params(3)
            .missing(true)
            .fit(with_gaps(&x, &mask(x.len(), share, seed), f64::NAN).view())?;
        prop_assert!(error(&x, &fit.model.reconstruct()?) < 1e-9);
    }

    #[test]
    fn nonnegative_factors_come_back(seed: u64, share in prop_oneof![Just(0.0), Just(0.3)]) {
        let planted = planted_nonnegative(&[12, 10, 9], 3, seed);
        let x = noisy(&planted.reconstruct()?, 0.01, seed);
        let fit = Cp::params(3)
            .nonnegative(true)
            .fit_masked(x.view(), &mask(x.len(), share, seed))?;
        prop_assert!(
            fit.model
                .factors()
                .iter()
                .flat_map(Matrix::as_slice)
                .all(|&entry| entry >= 0.0)
        );
        prop_assert!(fit.model.factor_match(&planted)? > 0.999);
        prop_assert!(
            fit.model
                .transform(x.clone().rescale(-1.0)?.view(), 1)?
                .as_slice()
                .iter()
                .all(|&score| score >= 0.0)
        );
        assert_round_trip(&fit.model);
    }

    #[test]
    fn a_fixed_factor_keeps_its_columns(seed: u64, mode in 0..3usize) {
        let planted = planted_cp(&[6, 5, 7], 3, seed);
        // Reversed and rescaled, so that the canonical form would differ.
        let known = Matrix::from_fn(planted.shape()[mode], 3, |i, r| {
            -2.0 * planted.factors()[mode][[i, 2 - r]]
        })?;
        let fit = Cp::params(3)
            .fixed(mode, known.view())
            .fit(planted.reconstruct()?.view())?;
        prop_assert!(fit.error < 1e-10);
        assert_close(
            fit.model.factors()[mode].as_slice(),
            &known
                .as_slice()
                .iter()
                .map(|entry| entry / 2.0)
                .collect::<Vec<_>>(),
            1e-14,
        );
    }
}

#[test]
fn one_sweep_equals_the_textbook_update() {
    let start = planted_cp(&[4, 3, 5, 2], 2, 0);
    let x = planted_tucker(&[4, 3, 5, 2], &[3, 3, 3, 2], 1);
    let mut factors = start.factors().to_vec();
    for mode in 0..4 {
        let others: Vec<_> = (0..4)
            .filter(|&other| other != mode)
            .map(|other| factors[other].view())
            .collect();
        let inverse = linalg::pseudo_inverse(
            polyad_decomp::tensor_core::khatri_rao(&others)
                .unwrap()
                .view(),
        )
        .unwrap();
        factors[mode] = x
            .view()
            .unfold(mode)
            .unwrap()
            .view()
            .matmul(inverse.t())
            .unwrap();
    }
    let fit = Cp::params(2)
        .warm_start(&start)
        .solver(CpSolver::Als)
        .max_sweeps(1)
        .fit(x.view())
        .unwrap();
    assert!(
        error(
            &Cp::new(vec![1.0; 2], factors)
                .unwrap()
                .reconstruct()
                .unwrap(),
            &fit.model.reconstruct().unwrap()
        ) < 1e-11
    );
}

#[test]
fn a_large_tensor_is_compressed_first_and_still_converges() {
    let planted = planted_cp(&[70, 60, 80], 8, 0);
    let x = noisy(&planted.reconstruct().unwrap(), 0.1, 0);
    let reference = Cp::params(8).warm_start(&planted).fit(x.view()).unwrap();
    let fit = Cp::params(8).fit(x.view()).unwrap();
    assert!((fit.error - reference.error).abs() < 1e-8 && fit.agreement.is_some());
    let single = Cp::params(8).fit(x.cast::<f32>().view()).unwrap();
    assert!((single.error - reference.error).abs() < 1e-5);
}

#[test]
fn a_warm_start_of_lower_rank_is_extended() {
    let x = planted_cp(&[6, 6, 6], 3, 5).reconstruct().unwrap();
    let two = Cp::params(2).fit(x.view()).unwrap();
    assert!(
        (Cp::params(2)
            .warm_start(&two.model)
            .max_sweeps(0)
            .fit(x.view())
            .unwrap()
            .error
            - two.error)
            .abs()
            < 1e-12
    );
    assert!(
        Cp::params(3)
            .warm_start(&two.model)
            .fit(x.view())
            .unwrap()
            .error
            < 1e-10
    );
}

/// For a matrix, the ridge on two factors is a nuclear norm, which lowers each singular value by
/// it.
#[test]
fn the_ridge_is_in_the_units_of_the_data() {
    let x = Tensor::from_vec(&[2, 3], vec![50.0, 0.0, 0.0, 0.0, 20.0, 0.0]).unwrap();
    let model = Cp::params(2)
        .ridge(5.0)
        .fit(x.view())
        .unwrap()
        .model
        .reconstruct()
        .unwrap();
    assert_close(model.as_slice(), &[45.0, 0.0, 0.0, 0.0, 15.0, 0.0], 1e-3);
}

#[test]
fn the_best_rank_one_fit_is_not_beaten_by_any_probe() {
    let x = planted_tucker(&[3, 2, 3], &[3, 2, 3], 4);
    let fit = Cp::best_rank_one(x.view()).unwrap();
    let weight = fit.model.weights()[0];
    let mut random = Random::new(0);
    assert!((fit.error.powi(2) + (weight / x.view().norm()).powi(2) - 1.0).abs() < 1e-8);
    for _ in 0..3000 {
        let probes = [3, 2, 3].map(|size| random.orthonormal::<f64>(size, 1).unwrap());
        let value = mode_vector_products(
            x.view(),
            &probes
                .iter()
                .map(Matrix::as_slice)
                .enumerate()
                .collect::<Vec<_>>(),
        )
        .unwrap();
        assert!(value.as_slice()[0].abs() <= weight);
    }
}

#[test]
fn the_factor_match_ignores_order_scale_and_sign() {
    let a = planted_cp(&[5, 4, 3], 3, 0);
    let flipped = a
        .factors()
        .iter()
        .map(|factor| Matrix::from_fn(factor.rows(), 2, |i, r| -3.0 * factor[[i, 2 - r]]).unwrap());
    assert!(
        (a.factor_match(&Cp::new(vec![1.0, -2.0], flipped.collect()).unwrap())
            .unwrap()
            - 1.0)
            .abs()
            < 1e-14
    );
    let tilted = |slope| {
        Cp::new(
            vec![1.0],
            vec![Matrix::from_vec(2, 1, vec![1.0, slope]).unwrap(); 2],
        )
        .unwrap()
    };
    assert!((tilted(0.0).factor_match(&tilted(1.0)).unwrap() - 0.5).abs() < 1e-14);
}

#[test]
fn conflicting_parameters_are_refused() {
    let planted = planted_cp(&[3, 3], 2, 0);
    let x = planted_tucker(&[3, 3], &[3, 3], 0);
    let factor = planted.factors()[0].view();
    assert_fails(
        Cp::params(3).fixed(0, factor).fit(x.view()),
        "has shape 3x2, but must be 3x3",
    );
    assert_fails(
        Cp::params(2)
            .fixed(0, factor)
            .fixed(1, factor)
            .fit(x.view()),
        "every factor is fixed",
    );
    assert_fails(
        Cp::params(1).warm_start(&planted).fit(x.view()),
        "more components",
    );
    assert_fails(
        Cp::params(2)
            .nonnegative(true)
            .solver(CpSolver::LevenbergMarquardt)
            .fit(x.view()),
        "use ALS",
    );
    assert_fails(
        Cp::params(2).nonnegative_modes([2]).fit(x.view()),
        "no mode 2",
    );
    assert_fails(Cp::params(2).ridge(-1.0).fit(x.view()), "the ridge is -1");
    assert_fails(
        Cp::params(1 << 40).fit(x.view()),
        "more than this machine can give",
    );
}

#[test]
fn weak_components_are_found_in_single_precision_and_around_gaps() {
    for seed in 0..4 {
        let planted = |shape| {
            Cp::new(
                vec![1.0, 1e-2, 1e-4],
                planted_cp(shape, 3, seed).factors().to_vec(),
            )
            .unwrap()
        };
        let large = planted(&[60; 3]);
        let small = planted(&[12, 11, 10]);
        assert!(
            Cp::params(3)
                .fit(large.reconstruct().unwrap().cast::<f32>().view())
                .unwrap()
                .error
                < 5e-6
        );
        let x = small.reconstruct().unwrap();
        let fit = Cp::params(3)
            .fit_masked(x.view(), &mask(x.len(), 0.2, seed))
            .unwrap();
        assert!(
            fit.model.factor_match(&small).unwrap() > 0.999,
            "seed {seed}: {}",
            fit.error
        );
    }
}

/// Long modes share contractions between sweeps, which a fit that stops after each sweep cannot.
#[test]
fn plain_als_takes_the_same_steps_whether_or_not_it_is_interrupted() {
    let x: Tensor = Random::new(0).normal_tensor(&[97, 96, 99]).unwrap();
    let params = Cp::params(3)
        .start(CpStart::Random)
        .solver(CpSolver::Als)
        .tolerance(0.0);
    let start = params.clone().max_sweeps(1).fit(x.view()).unwrap().model;
    let whole = params
        .clone()
        .warm_start(&start)
        .max_sweeps(3)
        .fit(x.view())
        .unwrap()
        .model;
    // With the other two factors fixed, one sweep is one step of ALS.
    let stepped = (0..9).fold(start, |model, step| {
        let fix = |params: CpParams, mode: usize| params.fixed(mode, model.factors()[mode].view());
        let params = [(step + 1) % 3, (step + 2) % 3]
            .into_iter()
            .fold(params.clone(), fix);
        params.max_sweeps(1).fit(x.view()).unwrap().model
    });
    let [whole, stepped] = [whole, stepped].map(|model| model.reconstruct().unwrap());
    assert!(
        polyad_tensor_core::distance(whole.view(), stepped.view()).unwrap()
            < 1e-8 * whole.view().norm()
    );
}
