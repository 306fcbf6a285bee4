//! The default folds suit the order of the rows, and no sample is predicted from its own copy.

use polyad_regression::tensor_core::passes::Step;
use polyad_regression::tensor_core::{Random, Tensor, TensorRef};
use polyad_regression::{Fit, Folds, Holrr, Kernel, Params, Ridge};

use crate::bad_input::check;

const SEEDS: std::ops::Range<u64> = 0..5;

/// Columns in which each value is `memory` times the last, plus noise.
fn series(random: &mut Random, shape: [usize; 2], memory: f64) -> Tensor {
    let mut last = vec![0.0; shape[1]];
    Tensor::from_fn(&shape, |i| {
        last[i[1]] = memory * last[i[1]] + random.normal();
        last[i[1]]
    })
    .unwrap()
}

fn rows(array: &Tensor, rows: &[usize]) -> Tensor {
    array.view().take(0, rows).unwrap()
}

fn sorted(x: &Tensor, y: &Tensor, key: impl Fn(usize) -> f64) -> (Tensor, Tensor) {
    let mut order = Vec::from_iter(0..x.shape()[0]);
    order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
    (rows(x, &order), rows(y, &order))
}

fn batches<'a>(
    x: &'a Tensor,
    y: &'a Tensor,
    size: usize,
) -> impl Iterator<Item = (usize, TensorRef<'a>, TensorRef<'a>)> {
    let count = x.shape()[0];
    (0..count).step_by(size).map(move |first| {
        let batch = |array: &'a Tensor| array.view().slice(0, first..count.min(first + size));
        (first, batch(x).unwrap(), batch(y).unwrap())
    })
}

/// Sums up each batch on its own, as a cluster does.
fn in_passes<E>(params: &Params<E>, x: &Tensor, y: &Tensor, size: usize) -> Fit {
    let mut empty = params.pass(x.shape()[0]);
    loop {
        let mut total = empty.clone();
        for (first, x, y) in batches(x, y, size) {
            let mut part = empty.clone();
            part.update(first, x, y, None).unwrap();
            total.merge(&part).unwrap();
        }
        match total.finish() {
            Step::Again(next) => empty = next,
            Step::Done(statistics) => return params.fit_statistics(&statistics).unwrap(),
        }
    }
}

fn streamed<E>(params: &Params<E>, x: &Tensor, y: &Tensor, size: usize) -> Fit {
    let mut stream = params.stream();
    batches(x, y, size).for_each(|(_, x, y)| stream.update(x, y, None).unwrap());
    params.fit_statistics(stream.statistics()).unwrap()
}

/// The fits of all samples at once, in passes and as a stream.
fn every_way<E>(params: &Params<E>, x: &Tensor, y: &Tensor, size: usize) -> [Fit; 3] {
    [
        params.fit(x.view(), y.view()).unwrap(),
        in_passes(params, x, y, size),
        streamed(params, x, y, size),
    ]
}

fn cv_rmse(fit: &Fit) -> f64 {
    fit.search.as_ref().unwrap().rmse()
}

#[test]
fn a_kernel_learns_a_curve_from_sorted_rows() {
    for seed in 0..3 {
        let mut random = Random::new(seed);
        let x = series(&mut random, [100, 1], 0.0);
        let truth = Tensor::from_fn(&[100], |i| (4.0 * x[[i[0], 0]]).sin()).unwrap();
        let y = Tensor::from_fn(&[100], |i| truth[i] + 0.1 * random.normal()).unwrap();
        for (inputs, responses) in [sorted(&x, &y, |i| -x[[i, 0]]), sorted(&x, &y, |i| y[[i]])] {
            let params = Ridge::params().kernel(Kernel::Rbf { gamma: None });
            let fit = params.fit(inputs.view(), responses.view()).unwrap();
            assert_eq!(fit.folds, Some(Folds::Shuffled(5)));
            assert!(fit.model.score(x.view(), truth.view()).unwrap().r2 > 0.97);
        }
    }
}

#[test]
fn sorted_rows_are_shuffled_and_independent_ones_are_not() {
    for seed in SEEDS {
        let mut random = Random::new(seed);
        let count = 200 + 900 * seed as usize;
        let centers = series(&mut random, [5, 4], 0.0);
        let group = |i: usize| i % 5;
        let x = Tensor::from_fn(&[count, 4], |i| {
            3.0 * centers[[group(i[0]), i[1]]] + random.normal()
        })
        .unwrap();
        let y = Tensor::from_fn(&[count, 2], |i| x[i] + random.normal()).unwrap();
        let split =
            |(x, y): (Tensor, Tensor)| every_way(&Ridge::params(), &x, &y, 70).map(|fit| fit.folds);
        let shuffled = [Some(Folds::Shuffled(5)); 3];
        assert_eq!(split(sorted(&x, &y, |i| x[[i, 3]])), shuffled);
        assert_eq!(split(sorted(&x, &y, |i| -y[[i, 1]])), shuffled);
        assert_eq!(split(sorted(&x, &y, |i| group(i) as f64)), shuffled);
        assert_eq!(split((x, y)), [Some(Folds::Blocked(5)); 3]);
    }
}

#[test]
fn rows_in_time_order_stay_in_blocks_even_beside_a_clock() {
    for seed in SEEDS {
        for (inputs, memory) in [(20, 0.6), (20, 0.9), (20, 1.0), (1, 0.95)] {
            let mut random = Random::new(seed);
            let mut x = series(&mut random, [400, inputs], memory);
            let y = series(&mut random, [400, 3], memory);
            (0..400).for_each(|step| x[[step, 0]] = step as f64);
            let [whole, passes, stream] = every_way(&Ridge::params(), &x, &y, 80);
            assert_eq!(whole.folds, Some(Folds::Blocked(5)), "{inputs}, {memory}");
            // Five equal batches are the five blocks.
            for fit in [passes, stream] {
                assert!((cv_rmse(&fit) / cv_rmse(&whole) - 1.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn copies_do_not_predict_each_other() {
    for seed in SEEDS {
        let mut random = Random::new(seed);
        let mut order = Vec::from_iter((0..120).map(|i| i % 40));
        if seed % 2 == 1 {
            random.shuffle(&mut order);
        }
        let x = rows(&series(&mut random, [40, 50], 0.0), &order);
        let mut y = rows(&series(&mut random, [40, 6], 0.0), &order);
        let is_honest =
            |fit: &Fit| cv_rmse(fit) > 0.9 * fit.search.as_ref().unwrap().baseline_rmse();
        for folds in [
            Folds::Automatic(5),
            Folds::Blocked(4),
            Folds::Shuffled(3),
            Folds::Forward(3),
        ] {
            let fits = every_way(&Ridge::params().folds(folds), &x, &y, 25);
            assert!(fits.iter().all(is_honest), "{folds:?}");
        }
        let weights = Vec::from_iter((0..120).map(|i| f64::from(i % 7)));
        assert!(is_honest(
            &Holrr::params()
                .fit_weighted(x.view(), y.view(), &weights)
                .unwrap()
        ));

        let mut twice = Ridge::params().statistics();
        twice.update(x.view(), y.view()).unwrap();
        twice.merge(&twice.clone()).unwrap();
        assert!(is_honest(&Ridge::params().fit_statistics(&twice).unwrap()));

        // Each copy has gaps of its own.
        y.as_mut_slice()
            .iter_mut()
            .step_by(11)
            .for_each(|entry| *entry = f64::NAN);
        let params = Ridge::params().missing(true).ridge_grid([0.1, 1e4]);
        assert!(is_honest(&params.fit(x.view(), y.view()).unwrap()));
    }
}

#[test]
fn discrete_samples_that_repeat_by_chance_are_no_copies() {
    for seed in SEEDS {
        let mut random = Random::new(seed);
        let mut levels = Vec::from_iter((0..400).map(|i| i % 40));
        random.shuffle(&mut levels);
        let x = Tensor::from_fn(&[400, 40], |i| f64::from(levels[i[0]] == i[1])).unwrap();
        let y = rows(&series(&mut random, [40, 1], 0.0), &levels);
        let [whole, passes, stream] = every_way(&Ridge::params(), &x, &y, 100);
        assert!(cv_rmse(&whole).max(cv_rmse(&passes)).max(cv_rmse(&stream)) < 0.1);
    }
}

#[test]
fn statistics_give_the_folds_that_were_asked_for_or_refuse() {
    let mut random = Random::new(0);
    let x = series(&mut random, [120, 5], 0.9);
    let y = series(&mut random, [120, 2], 0.9);
    let forward = Ridge::params().folds(Folds::Forward(3));
    let [whole, passes, stream] = every_way(&forward, &x, &y, 30);
    for fit in [passes, stream] {
        assert_eq!(fit.folds, Some(Folds::Forward(3)));
        assert!((cv_rmse(&fit) / cv_rmse(&whole) - 1.0).abs() < 1e-8);
    }

    let mut statistics = Ridge::params().statistics();
    statistics.update(x.view(), y.view()).unwrap();
    let fit = |folds| Ridge::params().folds(folds).fit_statistics(&statistics);
    check(
        fit(Folds::Blocked(5)),
        "5 blocked folds were asked for, but the statistics keep 5 shuffled",
    );
    check(fit(Folds::Shuffled(3)), "3 shuffled folds were asked for");
    check(
        forward.pass(100).update(0, x.view(), y.view(), None),
        "after the last sample",
    );
}

#[test]
fn responses_that_were_measured_again_do_not_predict_each_other() {
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let x: Tensor = random.normal_tensor(&[50, 80]).unwrap();
        let y: Tensor = random.normal_tensor(&[50, 3]).unwrap();
        let x = Tensor::from_fn(&[100, 80], |i| x[[i[0] % 50, i[1]]]).unwrap();
        let again = |i: &[usize]| y[[i[0] % 50, i[1]]] + 0.01 * random.normal();
        let y = Tensor::from_fn(&[100, 3], again).unwrap();
        let fit = Ridge::params().fit(x.view(), y.view()).unwrap();
        assert!(fit.search.unwrap().rmse() > 0.8);
    }
}
