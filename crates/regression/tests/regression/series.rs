use polyad_regression::tensor_core::{Random, Tensor};
use polyad_regression::{Folds, Forecaster, Holrr, Lagged, Ridge, Subspaces};
use proptest::prelude::*;

use crate::bad_input::check;
use crate::cases::*;

proptest! {
    #![proptest_config(config(50))]


    #[test]
    fn a_forecast_is_a_regression_on_windows(
        steps in 12..30usize,
        lags in 1..4usize,
        horizon in 1..4usize,
        seed: u64,
    ) {
        let series: Tensor = Random::new(seed).normal_tensor(&[steps, 3, 2])?;
        let count = steps - lags - horizon + 1;
        let window = |first, count, length| {
            Tensor::from_fn(&[count, length, 3, 2], |i| {
                series[[first + i[0] + i[1], i[2], i[3]]]
            })
            .unwrap()
        };
        let x = window(0, count, lags);
let y = window(lags, count, horizon);
let lagged = Lagged::new(lags, horizon);
        let views = lagged.windows(series.view())?;
        prop_assert_eq!(
            (views.0.to_tensor()?, views.1.to_tensor()?),
            (x.clone(), y.clone())
        );

        let params = Holrr::params().ranks([2, 1, 2, 2]).ridge(1.0);
        let forecaster = params.fit_series(series.view(), lagged)?.model;
let regressor = params.fit(x.view(), y.view())?.model;
        let expected = regressor
            .predict(window(steps - lags, 1, lags).view())?
            .reshape(&[horizon, 3, 2])?;
        assert_near(&forecaster.predict(series.view(), 0)?, &expected, 1e-10);
        prop_assert!(
            (forecaster.score(series.view(), 0)?.rmse - regressor.score(x.view(), y.view())?.rmse)
                .abs()
                < 1e-10
        );
    }

    #[test]
    fn a_periodic_series_is_continued_from_any_point(
        steps in 14..40usize,
        period in 2..8usize,
        start in 0..30usize,
        length in 2..9usize,
    ) {
        let season: Tensor = Random::new(0).normal_tensor(&[period, 4])?;
        let part = |first, length| {
            Tensor::from_fn(&[length, 4], |i| season[[(first + i[0]) % period, i[1]]]).unwrap()
        };
        let model = Ridge::params()
            .ridge(1.0)
            .fit_series(part(0, steps).view(), Lagged::new(2, 3).period(period))?
            .model;
        assert_near(model.season().unwrap(), &season, 1e-14);
        assert_near(
            &model.predict(part(start, length).view(), start)?,
            &part(start + length, 3),
            1e-12,
        );
        prop_assert!(model.score(part(start, 9).view(), start)?.rmse < 1e-12);
        prop_assert_eq!(
            serde_json::from_str::<Forecaster>(&serde_json::to_string(&model)?)?,
            model
        );
    }
}

#[test]
fn short_or_odd_series_are_refused() {
    let mut series: Tensor = Random::new(0).normal_tensor(&[10, 3]).unwrap();
    let fit = |lagged| {
        Holrr::params()
            .ranks([2, 2])
            .ridge(1.0)
            .fit_series(series.view(), lagged)
    };
    check(
        fit(Lagged::new(6, 5)),
        "has 10 steps, but its window or period needs at least 11",
    );
    check(fit(Lagged::new(2, 1).period(12)), "needs at least 12");
    check(fit(Lagged::new(0, 1)), "the number of lags is 0");
    let model = fit(Lagged::new(3, 1)).unwrap().model;
    assert_eq!(model.regressor().ranks(), [2, 1, 2]);
    check(
        model.predict(series.view().slice(0, 0..2).unwrap(), 0),
        "has 2 steps",
    );
    check(
        model.predict(series.view().slice(1, 0..2).unwrap(), 0),
        "must have shape 3, but has shape 2",
    );
    series[[8, 1]] = f64::INFINITY;
    check(model.predict(series.view(), 0), "inf at index [8, 1]");
}

#[test]
fn the_seasonal_mean_does_not_leak_between_folds() {
    for (seed, period, steps) in [(0, 24, 72), (1, 7, 20), (2, 12, 60)] {
        let noise: Tensor = Random::new(seed).normal_tensor(&[steps, 6, 6]).unwrap();
        let series = Tensor::from_fn(noise.shape(), |i| noise[i] + (i[0] % period) as f64).unwrap();
        for folds in [Folds::Automatic(5), Folds::Shuffled(5), Folds::Forward(2)] {
            let lagged = Lagged::new(2, 1).period(period);
            let params = Ridge::params().folds(folds);
            let fit = params.fit_series(series.view(), lagged).unwrap();
            // Nothing can predict the noise, whose deviation is 1.
            let rmse = fit.search.unwrap().rmse();
            assert!(rmse > 1.0, "{rmse} for {folds:?} and period {period}");
        }
    }
}

#[test]
fn each_fold_is_a_separate_fit_with_its_own_season() {
    let lags = 2;
    let horizon = 2;
    for (seed, period, steps) in [(0, 5, 23), (1, 4, 63), (2, 7, 103)] {
        let mut series: Tensor = Random::new(seed).normal_tensor(&[steps, 3]).unwrap();
        // Most folds see this column as a constant.
        (0..steps).for_each(|step| series[[step, 2]] = f64::from(step == 9));
        let count = steps - lags - horizon + 1;
        let mut squares = 0.0;
        for fold in 0..4 {
            let test = fold * count / 4..(fold + 1) * count / 4;
            let is_known = |step: &usize| {
                let trains = |start: usize| {
                    !test.contains(&start) && (start..start + lags + horizon).contains(step)
                };
                (0..count).any(trains)
                    && !(test.start + lags..test.end + lags + horizon - 1).contains(step)
            };
            let anomalies = Tensor::from_fn(series.shape(), |i| {
                let peers = Vec::from_iter((i[0] % period..steps).step_by(period).filter(is_known));
                series[i]
                    - peers.iter().map(|&step| series[[step, i[1]]]).sum::<f64>()
                        / peers.len() as f64
            })
            .unwrap();
            let (x, y) = Lagged::new(lags, horizon)
                .windows(anomalies.view())
                .unwrap();
            let held_out = Vec::from_iter((0..count).map(|start| f64::from(test.contains(&start))));
            let kept = Vec::from_iter(held_out.iter().map(|weight| 1.0 - weight));
            let params = Holrr::params().ranks([2, 1, 2]).ridge(3.0);
            let model = params.fit_weighted(x, y, &kept).unwrap().model;
            squares += model.score_weighted(x, y, &held_out).unwrap().rmse.powi(2) / 4.0;
        }
        let params = Holrr::params()
            .ranks([2, 1, 2])
            .ridge_grid([3.0])
            .subspaces(Subspaces::Responses);
        let lagged = Lagged::new(lags, horizon).period(period);
        let fit = params
            .folds(Folds::Blocked(4))
            .fit_series(series.view(), lagged)
            .unwrap();
        assert!((fit.search.unwrap().rmse() / squares.sqrt() - 1.0).abs() < 1e-9);
    }
}
