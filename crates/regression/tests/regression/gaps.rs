use polyad_regression::tensor_core::{Random, Stop, Tensor};
use polyad_regression::{Holrr, Kernel, Ridge};
use proptest::prelude::*;

use crate::cases::*;

fn with_gaps(y: &Tensor, share: f64) -> Tensor {
    let mut random = Random::new(9);
    Tensor::from_fn(y.shape(), |index| {
        if random.uniform() < share && index[0] > 1 {
            f64::NAN
        } else {
            y[index]
        }
    })
    .unwrap()
}

proptest! {
    #![proptest_config(config(30))]


    /// Ridge regression decouples, so each response has an exact answer from the samples that
    /// observe it.
    #[test]
    fn ridge_equals_one_fit_for_each_response(
        case in case(),
        kernel in prop_oneof![Just(Kernel::Linear), Just(Kernel::Rbf { gamma: Some(0.1) })],
    ) {
        let params = Ridge::params()
            .ridge(case.ridge.max(0.1))
            .intercept(case.intercept)
            .kernel(kernel);
        let y = with_gaps(&case.y, 0.3);
        let weights: Vec<f64> = (0..y.shape()[0]).map(|i| 1.0 + (i % 2) as f64).collect();
        let fit = params
            .clone()
            .missing(true)
            .fit_weighted(case.x.view(), y.view(), &weights)?;
        let found = fit.model.predict(case.fresh.view())?.into_matrix();
let holed = y.into_matrix();
let full = case.y.clone().into_matrix();
        let mut objective = 0.0;
        for j in 0..full.cols() {
            let seen: Vec<f64> = holed
                .view()
                .column(j)
                .iter()
                .zip(&weights)
                .map(|(value, weight)| weight * f64::from(!value.is_nan()))
                .collect();
            let alone = params.fit_weighted(
                case.x.view(),
                full.view().columns(j..j + 1).as_tensor()?,
                &seen,
            )?;
            assert_near(
                &Tensor::from_vec(&[5, 1], found.view().column(j))?,
                &alone.model.predict(case.fresh.view())?,
                1e-5,
            );
            objective += alone.objective;
        }
        prop_assert!((fit.objective / objective - 1.0).abs() < 1e-9 && fit.stop != Stop::Limit);
    }
}

fn samples(seed: u64) -> (Tensor, Tensor, Tensor) {
    let mut random = Random::new(seed);
    let w = planted(&mut random, &[8, 7, 6, 5], &[3, 2, 3, 2]);
    let x = random.normal_tensor(&[50, 8]).unwrap();
    let y = shifted(&apply(&w, &x), 3.0);
    (w, x, y)
}

#[test]
fn a_planted_model_comes_back_with_30_percent_missing() {
    for seed in 0..4 {
        let (w, x, y) = samples(seed);
        let holed = with_gaps(&y, 0.3);
        let fit = Holrr::params()
            .ranks([3, 2, 3, 2])
            .ridge(0.0)
            .missing(true)
            .fit(x.view(), holed.view())
            .unwrap();
        assert_eq!(fit.stop, Stop::Converged);
        assert_near(&fit.model.coefficients().unwrap(), &w, 1e-8);
        assert!(
            fit.model
                .score_observed(x.view(), holed.view())
                .unwrap()
                .rmse
                < 1e-8
        );
    }
}

#[test]
fn the_search_works_around_gaps() {
    let (w, x, y) = samples(0);
    let exact = Holrr::params()
        .missing(true)
        .fit(x.view(), with_gaps(&y, 0.3).view())
        .unwrap();
    assert_near(&exact.model.coefficients().unwrap(), &w, 1e-3);

    for share in [0.3, 0.7] {
        let holed = with_gaps(&noisy(&mut Random::new(1), &y, 0.5), share);
        let error =
            |fit: &polyad_regression::Fit| fit.model.score(x.view(), y.view()).unwrap().rmse;
        let searched = Holrr::params()
            .missing(true)
            .fit(x.view(), holed.view())
            .unwrap();
        let informed = Holrr::params()
            .ranks([3, 2, 3, 2])
            .ridge(0.1)
            .missing(true)
            .fit(x.view(), holed.view())
            .unwrap();
        assert!(
            error(&searched) < 1.15 * error(&informed),
            "{share}: {:?} {}",
            searched.model.ranks(),
            searched.model.ridge()
        );
        // The estimate is of held-out noisy entries, so it cannot be much below the noise.
        assert!((0.48..0.6).contains(&searched.search.unwrap().rmse()));
    }
}

#[test]
fn very_many_gaps_do_not_talk_the_search_into_overfitting() {
    let mut random = Random::new(0);
    let w = random
        .normal_tensor(&[20, 20])
        .unwrap()
        .rescale(20f64.sqrt().recip())
        .unwrap();
    let x: Tensor = random.normal_tensor(&[100, 20]).unwrap();
    let fresh: Tensor = random.normal_tensor(&[200, 20]).unwrap();
    let holed = with_gaps(&noisy(&mut random, &apply(&w, &x), 1.0), 0.7);
    let score = Ridge::params()
        .missing(true)
        .fit(x.view(), holed.view())
        .unwrap()
        .model
        .score(fresh.view(), apply(&w, &fresh).view())
        .unwrap();
    assert!(score.rmse < 0.85 * score.baseline_rmse, "{score:?}");
}
