//! What an automatic forecast chooses, against planted series and plain loops.

use std::f64::consts::TAU;

use polyad_regression::tensor_core::{Random, Tensor, TensorRef};
use polyad_regression::{Error, Forecaster, Holrr, Lagged, Ridge};
use proptest::prelude::*;

use crate::bad_input::check;
use crate::cases::{assert_near, config};

/// A level, two harmonics of `period` and noise of 0.3, with another phase in each of five columns.
fn seasonal(steps: usize, period: usize, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let value = |i: &[usize]| {
        let angle = TAU * i[0] as f64 / period as f64;
        50.0 + 3.0 * (angle + i[1] as f64).sin() + (2.0 * angle).cos() + 0.3 * random.normal()
    };
    Tensor::from_fn(&[steps, 5], value).unwrap()
}

/// Noise of 1, to which `rule(past, step, entry)` adds what the `past` tells.
fn driven(shape: &[usize], seed: u64, rule: impl Fn(&[f64], usize, usize) -> f64) -> Tensor {
    let mut series: Tensor = Random::new(seed).normal_tensor(shape).unwrap();
    let width = series.len() / shape[0];
    for position in 6 * width..series.len() {
        series.as_mut_slice()[position] +=
            rule(series.as_slice(), position / width, position % width);
    }
    series
}

fn with_gaps(series: &Tensor, share: f64, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    Tensor::from_fn(series.shape(), |i| {
        if random.uniform() < share {
            f64::NAN
        } else {
            series[i]
        }
    })
    .unwrap()
}

fn part(series: &Tensor, steps: std::ops::Range<usize>) -> TensorRef<'_> {
    series.view().slice(0, steps).unwrap()
}

fn fit(series: &Tensor, steps: usize, lagged: Lagged) -> Forecaster {
    Holrr::params()
        .fit_series(part(series, 0..steps), lagged)
        .unwrap()
        .model
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_backtest_is_a_loop_of_forecasts(horizon in 1..4usize, period in 2..6usize, tied: bool, seed: u64) {
        let series = with_gaps(&seasonal(60, period, seed), 0.1, seed);
        let model = fit(&series, 45, Lagged::automatic(horizon).period(period).tied(tied));
        let mut squares = [0.0; 3];
        let mut covered = 0.0;
        let mut count = 0.0;
        for origin in 45..=60 - horizon {
            let forecast = model.predict(part(&series, 0..origin), 0)?;
            let (low, high) = model.predict_interval(part(&series, 0..origin), 0, 0.8)?;
            for (ahead, column) in (0..horizon).flat_map(|ahead| (0..5).map(move |column| (ahead, column))) {
                let truth = series[[origin + ahead, column]];
                let latest = |period: usize| {
                    let steps = (0..origin).rev().filter(|step| (origin + ahead - step) % period == 0);
                    steps.map(|step| series[[step, column]]).find(|value| !value.is_nan()).unwrap()
                };
                if !truth.is_nan() {
                    let guesses = [forecast[[ahead, column]], latest(1), latest(period)];
                    squares.iter_mut().zip(guesses).for_each(|(sum, guess)| *sum += (guess - truth).powi(2));
                    covered += f64::from((low[[ahead, column]]..=high[[ahead, column]]).contains(&truth));
                    count += 1.0;
                }
            }
        }
        let found = model.backtest(series.view(), 0, 45, 0.8)?.errors;
        for (found, squares) in [found.model, found.last_value, found.last_season.unwrap()].into_iter().zip(squares) {
            prop_assert!((found - (squares / count).sqrt()).abs() < 1e-9);
        }
        prop_assert_eq!(found.coverage, Some(covered / count));
        prop_assert_eq!(serde_json::from_str::<Forecaster>(&serde_json::to_string(&model)?)?, model);
    }

    #[test]
    fn any_short_series_gets_a_finite_forecast(steps in 4..30usize, width in 1..4usize, share in 0.0..0.3, seed: u64) {
        let mut series = with_gaps(&Random::new(seed).normal_tensor(&[steps, width])?, share, seed);
        series.as_mut_slice()[2 * width..3 * width].fill(1.0);
        let model = fit(&series, steps, Lagged::automatic(2));
        let forecast = model.predict(series.view(), 0)?;
        prop_assert!(forecast.as_slice().iter().all(|value| value.is_finite()));
    }

    #[test]
    fn units_and_levels_do_not_matter(power in -40..40i32, seed: u64) {
        let series = seasonal(80, 6, seed);
        let unit = 2f64.powi(power);
        let moved = |x: &Tensor| Tensor::from_fn(x.shape(), |i| unit * (x[i] + 1e4)).unwrap();
        let forecast = |series: &Tensor| fit(series, 80, Lagged::automatic(2)).predict(series.view(), 0).unwrap();
        assert_near(&forecast(&moved(&series)).rescale(unit.recip())?, &moved(&forecast(&series)).rescale(unit.recip())?, 1e-7);
    }
}

#[test]
fn the_period_is_found_where_there_is_one() {
    for (seed, period) in (0..).zip([5, 12, 19, 30]) {
        for share in [0.0, 0.2] {
            let series = with_gaps(&seasonal(10 * period, period, seed), share, seed);
            let model = fit(&series, 7 * period, Lagged::automatic(4));
            assert_eq!(model.period(), period);
            let errors = model
                .backtest(series.view(), 0, 7 * period, 0.9)
                .unwrap()
                .errors;
            assert!(errors.model < 0.37, "{errors:?}");
        }
        let walk = driven(&[200, 4], seed, |past, step, entry| {
            past[4 * (step - 1) + entry]
        });
        assert_eq!(fit(&walk, 200, Lagged::automatic(4)).period(), 1);
    }
    assert!(
        fit(&seasonal(60, 5, 0), 60, Lagged::automatic(1).period(1))
            .season()
            .is_none()
    );
}

#[test]
fn a_trend_goes_on_through_the_season() {
    let mut random = Random::new(0);
    let value = |step: usize| 2.0 * step as f64 + 30.0 * f64::from(step % 12 == 6);
    let series = Tensor::from_fn(&[96], |i| value(i[0]) + random.normal()).unwrap();
    let forecast = fit(&series, 96, Lagged::automatic(12))
        .predict(series.view(), 0)
        .unwrap();
    assert!((0..12).all(|ahead| (forecast[[ahead]] - value(96 + ahead)).abs() < 3.0));
}

#[test]
fn a_late_effect_of_another_series_gets_its_lags() {
    let series = driven(&[400, 3], 0, |past, step, entry| {
        f64::from(entry == 2) * 3.0 * past[3 * (step - 5)]
    });
    let model = fit(&series, 300, Lagged::automatic(1));
    assert_eq!(model.lags(), 6);
    assert!(model.score(part(&series, 300..400), 0).unwrap().rmse < 1.15);
}

#[test]
fn a_rule_that_sites_share_is_recovered() {
    // At each of 40 sites, variable 1 follows variable 0.
    let rule = |past: &[f64], step: usize, entry: usize| {
        [0.5, 0.9][entry / 40] * past[80 * (step - 1) + entry % 40]
    };
    let series = driven(&[110, 2, 40], 0, rule);
    for share in [0.0, 0.15] {
        let model = fit(
            &with_gaps(&series, share, 1),
            80,
            Lagged::automatic(1).lags(1),
        );
        let tied = model.tied().unwrap();
        assert_eq!(tied.site_mode(), Some(2));
        let mut weights = tied.weights().as_slice().iter().zip([0.5, 0.9, 0.0, 0.0]);
        assert!(
            weights.all(|(found, planted)| (found - planted).abs() < 0.08),
            "{tied:?}"
        );
        let later = part(&series, 80..110);
        assert!(model.score(later, 0).unwrap().rmse < 1.05);
        assert!(
            fit(&series, 80, Lagged::new(1, 1))
                .score(later, 0)
                .unwrap()
                .rmse
                > 1.2
        );
    }
}

#[test]
fn weights_are_not_tied_where_sites_follow_a_common_cause() {
    let mut random = Random::new(0);
    let value = |i: &[usize]| (0.37 * i[0] as f64 + i[1] as f64).sin() + 0.5 * random.normal();
    let series = Tensor::from_fn(&[200, 60], value).unwrap();
    let model = fit(&series, 150, Lagged::automatic(1).period(1));
    assert!(model.tied().is_none());
    assert!(model.score(part(&series, 150..200), 0).unwrap().rmse < 0.53);
}

#[test]
fn a_wide_series_is_forecast_from_its_patterns() {
    let mut random = Random::new(0);
    let value =
        |i: &[usize]| 1e3 + (0.37 * i[0] as f64 + i[1] as f64).sin() + 0.5 * random.normal();
    let series = Tensor::from_fn(&[600, 270], value).unwrap();
    let lagged = Lagged::automatic(1)
        .period(1)
        .lags(2)
        .tied(false)
        .intervals(false);
    let model = Ridge::params()
        .fit_series(part(&series, 0..550), lagged)
        .unwrap()
        .model;
    assert_eq!(model.regressor().input_factor().unwrap().rows(), 540);
    assert!(model.regressor().ranks()[0] <= 128);
    assert!(model.score(part(&series, 550..600), 0).unwrap().rmse < 0.54);
}

#[test]
fn intervals_cover_their_share_at_each_step_ahead() {
    let series = driven(&[1500, 6], 0, |past, step, entry| {
        0.9 * past[6 * (step - 1) + entry]
    });
    let series = Tensor::from_fn(series.shape(), |i| series[i] * (1 + i[1]) as f64).unwrap();
    let model = fit(&series, 500, Lagged::automatic(4));
    for coverage in [0.5, 0.9, 0.99] {
        for errors in model
            .backtest(series.view(), 0, 500, coverage)
            .unwrap()
            .by_step
        {
            let spread = (coverage * (1.0 - coverage)).sqrt();
            assert!(
                (errors.coverage.unwrap() - coverage).abs() < 0.1 * spread,
                "{errors:?}"
            );
        }
    }
    let width = |series: &Tensor| {
        let (low, high) = model.predict_interval(series.view(), 0, 0.9).unwrap();
        high[[0, 0]] - low[[0, 0]]
    };
    let mut stale = series.clone();
    (1497..1500).for_each(|step| stale[[step, 0]] = f64::NAN);
    // The error four steps ahead of this process is 1.73 times that of one step.
    assert!((width(&stale) / width(&series) - 1.73).abs() < 0.2);
    check(
        model.predict_interval(series.view(), 0, 90.0),
        "between 0 and 1",
    );
}

#[test]
fn a_series_without_a_start_is_aligned_or_refused() {
    let series = seasonal(200, 12, 0);
    let model = fit(&series, 100, Lagged::automatic(1));
    for steps in [0..100, 7..40, 95..130, 99..100, 131..160, 187..200] {
        assert_eq!(
            model.find_start(part(&series, steps.clone())).unwrap(),
            steps.start % 12
        );
    }
    for first in 100..190 {
        match model.find_start(part(&series, first..first + first % 4 + 1)) {
            Ok(start) => assert_eq!(start, first % 12),
            Err(error) => assert_eq!(error, Error::UnknownPhase { period: 12 }),
        }
    }
    let flat = Tensor::from_fn(&[40, 5], |_| 50.0).unwrap();
    check(model.find_start(flat.view()), "do not tell");
    let given = fit(&series, 100, Lagged::automatic(1).period(12));
    assert_eq!(given.find_start(part(&series, 7..40)).unwrap(), 0);
}

#[test]
fn an_entry_that_is_never_observed_is_refused() {
    let mut series = seasonal(40, 4, 0);
    (0..40).for_each(|step| series[[step, 3]] = f64::NAN);
    check(
        Ridge::params().fit_series(series.view(), Lagged::automatic(1)),
        "index [3] is never observed",
    );
}
