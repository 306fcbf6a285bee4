use std::ops::ControlFlow;

use polyad_regression::tensor_core::{Observer, Random, Tensor, distance};
use polyad_regression::{Folds, Holrr, Kernel, Params, Ridge, Rrr, Search, Subspaces};
use proptest::prelude::*;

use crate::bad_input::check;
use crate::cases::*;

/// The weighted mean squared error of separate fits on three folds.
fn cross_validate<E>(params: &Params<E>, case: &Case, weights: &[f64], forward: bool) -> f64 {
    let count = weights.len();
    let parts = 3 + usize::from(forward);
    let mut squares = 0.0;
    let mut entries = 0.0;
    for fold in usize::from(forward)..parts {
        let part = |j: usize| parts * j / count;
        let kept: Vec<f64> = (0..count)
            .map(|j| weights[j] * f64::from(part(j) < fold || (part(j) > fold && !forward)))
            .collect();
        let predicted = params
            .fit_weighted(case.x.view(), case.y.view(), &kept)
            .unwrap()
            .model
            .predict(case.x.view())
            .unwrap();
        for j in (0..count).filter(|&j| part(j) == fold) {
            squares += weights[j]
                * distance(
                    predicted.view().select(0, j).unwrap(),
                    case.y.view().select(0, j).unwrap(),
                )
                .unwrap()
                .powi(2);
            entries += weights[j] * (case.y.len() / count) as f64;
        }
    }
    squares / entries
}

/// Compares every entry of the table with `separate`, which gets the trial's parameters and the
/// ranks.
fn check_table<E: Clone>(
    base: Params<E>,
    case: &Case,
    variant: usize,
    separate: impl Fn(Params<E>, Subspaces, Vec<usize>) -> Params<E>,
) -> Search {
    let forward = variant == 1;
    let kernel = if variant == 2 {
        Kernel::Rbf { gamma: Some(0.2) }
    } else {
        Kernel::Linear
    };
    let weights: Vec<f64> = (0..case.x.shape()[0])
        .map(|j| 1.0 + (j % variant.max(1)) as f64)
        .collect();
    let base = base
        .intercept(case.intercept)
        .kernel(kernel)
        .standardize(variant >= 2);
    let folds = if forward {
        Folds::Forward(3)
    } else {
        Folds::Blocked(3)
    };
    let search = base
        .clone()
        .folds(folds)
        .ridge_grid([case.ridge, 10.0 * case.ridge])
        .fit_weighted(case.x.view(), case.y.view(), &weights);
    let search = search.unwrap().search.unwrap();
    for trial in search.trials() {
        for (position, &error) in trial.errors.as_slice().iter().enumerate() {
            let ranks = trial
                .errors
                .view()
                .index_at(position)
                .iter()
                .map(|index| index + 1)
                .collect();
            let expected = cross_validate(
                &separate(base.clone().ridge(trial.ridge), trial.subspaces, ranks),
                case,
                &weights,
                forward,
            );
            assert!(
                (error - expected).abs() < 1e-9 * expected,
                "{error} against {expected} at {position}"
            );
            assert!(search.rmse().powi(2) <= error * (1.0 + 1e-9));
        }
    }
    search
}

proptest! {
    #![proptest_config(config(40))]


    #[test]
    fn every_entry_of_the_table_equals_a_separate_fit(case in case(), variant in 0..4usize) {
        prop_assume!(case.y.len() / case.y.shape()[0] <= 16);
        check_table(Ridge::params(), &case, variant, |params, _, _| params);
        check_table(Rrr::params(), &case, variant, |params, _, ranks| {
            params.rank(ranks[0])
        });
        let search = check_table(
            Holrr::params(),
            &case,
            variant,
            |params, subspaces, ranks| params.ranks(ranks).subspaces(subspaces),
        );
        prop_assert_eq!(search.trials().len(), 4);
    }

    #[test]
    fn the_search_follows_the_scale_of_the_data(case in case(), exponent in -100..100) {
        let scale = 10f64.powi(exponent);
        let plain = Holrr::params()
            .fit(case.x.view(), case.y.view())?
            .search
            .unwrap();
        let scaled = Holrr::params()
            .fit(
                case.x.clone().rescale(scale)?.view(),
                case.y.clone().rescale(scale)?.view(),
            )?
            .search
            .unwrap();
        prop_assert!((scaled.rmse() / scale / plain.rmse() - 1.0).abs() < 1e-6);
    }
}

fn planted_samples(
    inputs: usize,
    ranks: [usize; 3],
    shape: [usize; 2],
    noise: f64,
) -> (Tensor, Tensor, Tensor) {
    let mut random = Random::new(3);
    let w = planted(&mut random, &[inputs, shape[0], shape[1]], &ranks);
    let x = random.normal_tensor(&[300, inputs]).unwrap();
    let y = noisy(&mut random, &apply(&w, &x), noise);
    (w, x, y)
}

#[test]
fn planted_ranks_are_found_and_the_grids_grow_to_reach_them() {
    let (w, x, y) = planted_samples(8, [3, 2, 4], [6, 5], 0.0);
    let model = Holrr::params().fit(x.view(), y.view()).unwrap().model;
    assert_eq!(model.ranks(), [3, 2, 4]);
    assert_near(&model.coefficients().unwrap(), &w, 1e-6);

    let (_, x, y) = planted_samples(70, [50, 9, 9], [9, 9], 0.01);
    assert_eq!(
        Rrr::params().fit(x.view(), y.view()).unwrap().model.ranks()[0],
        50
    );
}

#[test]
fn what_is_given_is_kept() {
    let (_, x, y) = planted_samples(8, [3, 2, 4], [6, 5], 1.0);
    let fit = |params: Params<Holrr>| params.fit(x.view(), y.view()).unwrap();
    assert_eq!(
        fit(Holrr::params().ranks([5, 5, 1])).model.ranks(),
        [5, 5, 1]
    );
    assert_eq!(fit(Holrr::params().ridge(7.0)).model.ridge(), 7.0);
    assert!(
        fit(Holrr::params().ranks([5, 5, 1]).ridge(7.0))
            .search
            .is_none()
    );
    let shuffled = |seed| {
        fit(Holrr::params().folds(Folds::Shuffled(4)).seed(seed))
            .search
            .unwrap()
            .rmse()
    };
    assert!(shuffled(1) == shuffled(1) && shuffled(1) != shuffled(2));
    check(
        Holrr::params()
            .observer(Observer::new(|progress| {
                if progress.step > 3 {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            }))
            .fit(x.view(), y.view()),
        "cancelled",
    );
}

#[test]
fn a_signal_in_an_input_of_tiny_scale_is_not_shrunk_away() {
    let x: Tensor = Random::new(0).normal_tensor(&[100, 2]).unwrap();
    let y = x.view().select(1, 1).unwrap().to_tensor().unwrap();
    let x = Tensor::from_fn(x.shape(), |i| x[i] * [1e5, 1e-3][i[1]]).unwrap();
    assert!(
        Ridge::params()
            .fit(x.view(), y.view())
            .unwrap()
            .model
            .score(x.view(), y.view())
            .unwrap()
            .rmse
            < 1e-3
    );
}
