//! PARAFAC2 against planted models, and against slices that are rebuilt entry by entry.

use polyad_decomp::tensor_core::{Matrix, MatrixRef, Random, Stop, vector};
use polyad_decomp::{Cp, Error, Parafac2, RankReason};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Planted {
    scores: Matrix,
    loadings: Matrix,
    slices: Vec<Matrix>,
}

/// Three overlapping peaks that shift together, in slices of `rows` rows and a few more.
fn planted(count: usize, rows: usize, width: usize, noise: f64, seed: u64) -> Planted {
    let mut random = Random::new(seed);
    let scores = Matrix::from_fn(count, 3, |_, _| 0.2 + random.uniform()).unwrap();
    let loadings = Matrix::from_fn(width, 3, |_, _| random.uniform().powi(3)).unwrap();
    let slice = |own: &[f64]| {
        let first = random.below(rows - 10);
        let peak = |row: usize, r: usize| (3.0 - row.abs_diff(first + 2 + 2 * r) as f64).max(0.0);
        let profiles = Matrix::from_fn(rows + random.below(4), 3, |row, r| own[r] * peak(row, r));
        let mut slice = profiles.unwrap().view().matmul(loadings.t()).unwrap();
        slice.add_scaled(noise, &random.normal_matrix(slice.rows(), width).unwrap());
        slice
    };
    let slices = scores.iter_rows().map(slice).collect();
    Planted {
        scores,
        loadings,
        slices,
    }
}

fn views(slices: &[Matrix]) -> Vec<MatrixRef<'_>> {
    slices.iter().map(Matrix::view).collect()
}

fn recovery(truth: &Planted, model: &Parafac2) -> f64 {
    let pair = |a: &Matrix, c: &Matrix| Cp::new(vec![1.0; 3], vec![a.clone(), c.clone()]).unwrap();
    let found = pair(model.scores(), model.loadings());
    pair(&truth.scores, &truth.loadings)
        .factor_match(&found)
        .unwrap()
}

fn naive_error(model: &Parafac2, slices: &[Matrix]) -> f64 {
    let mut residual = 0.0;
    let mut total = 0.0;
    for (k, slice) in slices.iter().enumerate() {
        for (at, reading) in slice
            .as_slice()
            .iter()
            .enumerate()
            .filter(|(_, x)| !x.is_nan())
        {
            let row = model.profiles()[k].row(at / slice.cols());
            let column = model.loadings().row(at % slice.cols());
            let terms = (0..model.rank()).map(|r| model.scores()[[k, r]] * row[r] * column[r]);
            residual += (reading - terms.sum::<f64>()).powi(2);
            total += reading * reading;
        }
    }
    (residual / total).sqrt()
}

fn with_gaps(slices: &[Matrix], share: f64, seed: u64) -> Vec<Matrix> {
    let mut random = Random::new(seed);
    let mut holed = slices.to_vec();
    for entry in holed.iter_mut().flat_map(Matrix::as_mut_slice) {
        if random.uniform() < share {
            *entry = f64::NAN;
        }
    }
    holed
}

#[test]
fn plain_tall_wide_and_large_slices_give_the_planted_factors() {
    for (seed, (rows, width)) in (0..).zip([(14, 12), (200, 6), (12, 300), (40, 500)]) {
        for nonnegative in [false, true] {
            let truth = planted(8, rows, width, 0.0, seed);
            let params = Parafac2::params(3).nonnegative(nonnegative).restarts(3);
            let fit = params.fit(&views(&truth.slices)).unwrap();
            assert!(
                naive_error(&fit.model, &truth.slices) < 1e-6,
                "{rows} x {width}: {}",
                fit.error
            );
            assert!(recovery(&truth, &fit.model) > 0.9999);
            assert_eq!(fit.stop, Stop::Converged);
        }
    }
}

#[test]
fn large_noisy_fits_end_coupled_and_at_one_error_from_any_seed() {
    let truth = planted(6, 40, 600, 0.3, 11);
    let clean = planted(6, 40, 600, 0.0, 11);
    let entries =
        |case: &Planted| Vec::from_iter(case.slices.iter().map(Matrix::as_slice)).concat();
    let mut noise = entries(&truth);
    vector::add_scaled(&mut noise, -1.0, &entries(&clean));
    let planted_error = vector::norm(&noise) / vector::norm(&entries(&truth));
    for modes in [vec![], vec![2], vec![1, 2], vec![0, 1, 2]] {
        let fit = |seed| {
            let params = Parafac2::params(3).nonnegative_modes(modes.clone());
            params.seed(seed).fit(&views(&truth.slices)).unwrap()
        };
        let fits = [0, 1].map(fit);
        for fit in &fits {
            assert_eq!(fit.stop, Stop::Converged);
            assert!(fit.model.cross_product_deviation().unwrap() < 3e-4);
            assert!((fit.error / fits[0].error - 1.0).abs() < 1e-4, "{modes:?}");
            assert!(fit.error < planted_error, "{modes:?}");
        }
    }
}

#[test]
fn gaps_are_filled_with_what_was_hidden() {
    for (rows, width, share) in [(14, 30, 0.2), (100, 10, 0.02)] {
        let truth = planted(8, rows, width, 0.0, 5);
        let holed = with_gaps(&truth.slices, share, 1);
        let params = Parafac2::params(3).restarts(2);
        assert!(matches!(
            params.fit(&views(&holed)),
            Err(Error::BadSlice { .. })
        ));
        let fit = params.missing(true).fit(&views(&holed)).unwrap();
        assert!(naive_error(&fit.model, &truth.slices) < 1e-4);
    }
}

#[test]
fn new_slices_get_their_planted_scores() {
    for nonnegative in [false, true] {
        let truth = planted(12, 15, 20, 0.0, 7);
        let params = Parafac2::params(3).nonnegative(nonnegative).restarts(2);
        let model = params.fit(&views(&truth.slices[..8])).unwrap().model;
        let later = &truth.slices[8..];
        for given in [later.to_vec(), with_gaps(later, 0.2, 2)] {
            let projected = model.project(&views(&given)).unwrap();
            assert_eq!(projected.loadings(), model.loadings());
            assert!(naive_error(&projected, later) < 1e-4);
            assert!(projected.cross_product_deviation().unwrap() < 1e-3);
        }
    }
}

#[test]
fn scores_have_signs_only_where_the_data_needs_them() {
    let mut truth = planted(10, 14, 12, 0.02, 3);
    let params = Parafac2::params(3);
    assert_eq!(
        params
            .fit(&views(&truth.slices))
            .unwrap()
            .model
            .nonnegative_modes(),
        [0]
    );

    // A CP model with any signs is a PARAFAC2 model too.
    let mut random = Random::new(0);
    let scores = random.normal_matrix(10, 2).unwrap();
    let profiles = Matrix::from_fn(9, 2, |_, _| random.uniform()).unwrap();
    let loadings = random.normal_matrix(7, 2).unwrap();
    let factors = vec![scores, profiles, loadings];
    let cube = Cp::new(vec![1.0; 2], factors)
        .unwrap()
        .reconstruct()
        .unwrap();
    let slice = |entries: &[f64]| Matrix::from_vec(9, 7, entries.to_vec()).unwrap();
    truth.slices = cube.as_slice().chunks(63).map(slice).collect();
    assert!(
        Parafac2::params(2)
            .fit(&views(&truth.slices))
            .unwrap()
            .error
            < 1e-6
    );
}

#[test]
fn the_rank_is_chosen_with_and_without_gaps() {
    let truth = planted(8, 14, 20, 0.02, 4);
    for slices in [truth.slices.clone(), with_gaps(&truth.slices, 0.1, 0)] {
        let params = Parafac2::params(10).missing(true).restarts(1);
        let report = params.choose_rank(&views(&slices)).unwrap();
        assert_eq!(report.fit.model.rank(), 3);
        assert_ne!(report.reason, RankReason::Limit);
    }
}

#[test]
fn bad_slices_are_named() {
    let good = Matrix::from_fn(5, 4, |i, j| (i * j) as f64).unwrap();
    let message = |other: Matrix| {
        let result = Parafac2::params(3).fit(&[good.view(), good.view(), other.view()]);
        result.unwrap_err().to_string()
    };
    assert!(message(Matrix::zeros(5, 3).unwrap()).starts_with("slice 2 has 3 columns"));
    assert!(message(Matrix::zeros(2, 4).unwrap()).starts_with("slice 2 is too short for rank 3"));
    let infinite = Matrix::from_fn(5, 4, |i, _| 1.0 / (i as f64 - 1.0)).unwrap();
    assert_eq!(message(infinite), "slice 2 has inf in row 1, column 0");
    assert!(Parafac2::params(1).fit::<f64>(&[]).is_err());
    assert!(Parafac2::params(0).fit(&[good.view()]).is_err());
}

#[test]
fn slices_of_zeros_get_scores_of_zero() {
    let mut slices = planted(5, 12, 6, 0.01, 0).slices;
    slices[1] = Matrix::zeros(7, 6).unwrap();
    for nonnegative in [false, true] {
        let params = Parafac2::params(3).nonnegative(nonnegative).restarts(0);
        let model = params.fit(&views(&slices)).unwrap().model;
        assert!(vector::norm(model.scores().row(1)) < 1e-9);
        assert_eq!(
            model.transform(&views(&slices[1..2])).unwrap().as_slice(),
            [0.0; 3]
        );
        assert_eq!(params.fit(&views(&slices[1..2])).unwrap().error, 0.0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_fit_keeps_its_constraints_and_tells_its_error(
        lengths in prop::collection::vec(3usize..12, 1..5),
        width in 3usize..9,
        rank in 1usize..4,
        constrained in any::<[bool; 3]>(),
        exponent in -200i32..200,
        seed in any::<u64>(),
    ) {
        let mut random = Random::new(seed);
        let slice = |&rows: &usize| Matrix::from_fn(rows, width, |_, _| 0.5 + random.normal()).unwrap();
        let slices = Vec::from_iter(lengths.iter().map(slice));
        let mut scaled = slices.clone();
        scaled.iter_mut().for_each(|slice| vector::scale(slice.as_mut_slice(), 10f64.powi(exponent)));
        let modes = (0..3).filter(|&mode| constrained[mode]);
        let params = Parafac2::params(rank).nonnegative_modes(modes).restarts(0).max_sweeps(600);
        let fit = params.fit(&views(&scaled)).unwrap();

        let model = &fit.model;
        let factors = [vec![model.scores()], model.profiles().iter().collect(), vec![model.loadings()]];
        for mode in (0..3).filter(|&mode| constrained[mode]) {
            prop_assert!(factors[mode].iter().flat_map(|factor| factor.as_slice()).all(|&entry| entry >= 0.0));
        }
        let first = model.profiles()[0].view().gram().unwrap();
        let deviation = model.cross_product_deviation().unwrap();
        prop_assert!(constrained[1] || deviation < 1e-12);
        for profile in model.profiles() {
            let mut own = profile.view().gram().unwrap();
            own.add_scaled(-1.0, &first);
            prop_assert!(own.as_slice().iter().all(|entry| entry.abs() <= 2.0 * deviation + 1e-12));
        }
        let mut residual = 0.0;
        for (mut found, slice) in model.reconstruct().unwrap().into_iter().zip(&slices) {
            vector::scale(found.as_mut_slice(), 10f64.powi(-exponent));
            found.add_scaled(-1.0, slice);
            residual += vector::norm(found.as_slice()).powi(2);
        }
        let total: f64 = slices.iter().map(|slice| vector::norm(slice.as_slice()).powi(2)).sum();
        prop_assert!((fit.error - (residual / total).sqrt()).abs() < 1e-9 && fit.error < 1.0 + 1e-9);

        let text = serde_json::to_string(model).unwrap();
        prop_assert_eq!(serde_json::from_str::<Parafac2>(&text).unwrap().rank(), rank);
    }
}
