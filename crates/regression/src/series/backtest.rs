//! Forecasts from a rolling origin, beside those that need no model.

use polyad_tensor_core::{Real, TensorRef};

use super::{Forecaster, Lagged, stale_steps};
use crate::error::check_parameter;
use crate::{Error, Params, Result};

/// A backtest forecasts one in this many steps: the last ones.
const HELD_OUT: usize = 5;

/// The errors of forecasts made from each of a run of consecutive steps (the origins), measured on
/// the responses that were observed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Backtest {
    /// The first step that was forecast.
    pub first_origin: usize,
    /// The number of forecasts, each from one step later.
    pub origins: usize,
    /// The errors over the whole horizon.
    pub errors: ForecastErrors,
    /// The errors at each step of the horizon, from one step ahead on.
    pub by_step: Vec<ForecastErrors>,
}

/// The root mean squared errors of a model and of its baselines.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ForecastErrors {
    /// The RMSE of the model's forecasts.
    pub model: f64,
    /// The RMSE of repeating the last reading.
    pub last_value: f64,
    /// The RMSE of repeating the last reading at the same phase, if the model has a season.
    pub last_season: Option<f64>,
    /// The RMSE of forecasting the training mean, at the same phase if the model has a season.
    pub seasonal_mean: f64,
    /// The share of the readings that fell within the forecast intervals, if the model has
    /// intervals.
    pub coverage: Option<f64>,
}

/// Sums of squared errors.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: f64,
    model: f64,
    last_value: f64,
    last_season: f64,
    seasonal_mean: f64,
    covered: f64,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            model: self.model + other.model,
            last_value: self.last_value + other.last_value,
            last_season: self.last_season + other.last_season,
            seasonal_mean: self.seasonal_mean + other.seasonal_mean,
            covered: self.covered + other.covered,
        }
    }

    fn errors(self, model: &Forecaster) -> ForecastErrors {
        let root = |squares: f64| (squares / self.count).sqrt();
        ForecastErrors {
            model: root(self.model),
            last_value: root(self.last_value),
            last_season: model.season.as_ref().map(|_| root(self.last_season)),
            seasonal_mean: root(self.seasonal_mean),
            coverage: model.has_intervals().then_some(self.covered / self.count),
        }
    }
}

impl<E> Params<E> {
    /// Holds out the last fifth of `series`, or one horizon if that is more, fits the rest, and
    /// forecasts from each held-out step. Those steps play no part in choosing parameters.
    /// `coverage` is the share of the readings that the intervals should hold.
    ///
    /// # Errors
    /// As [`fit_series`](Self::fit_series), for the steps that are fitted.
    pub fn backtest_series<T: Real>(
        &self,
        series: TensorRef<'_, T>,
        lagged: Lagged,
        coverage: f64,
    ) -> Result<Backtest> {
        let window = lagged.lags.unwrap_or(1).saturating_add(lagged.horizon);
        let steps = lagged.check(
            series,
            window.saturating_add(lagged.horizon).saturating_add(1),
        )?;
        let cut = steps - (steps / HELD_OUT).max(lagged.horizon);
        let model = self.fit_series(series.slice(0, 0..cut)?, lagged)?.model;
        model.backtest(series, 0, cut, coverage)
    }
}

impl Forecaster {
    /// Forecasts from each step of `series` from `first_origin` on, given the steps before it, for
    /// as long as the whole horizon is known. `coverage` is the share of the readings that the
    /// intervals should hold.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); an origin within the first lags; no reading to compare with.
    pub fn backtest<T: Real>(
        &self,
        series: TensorRef<'_, T>,
        start: usize,
        first_origin: usize,
        coverage: f64,
    ) -> Result<Backtest> {
        super::check_coverage(coverage)?;
        let is_late = first_origin >= self.lags();
        check_parameter(
            "the first origin",
            first_origin as f64,
            is_late,
            "at least the number of lags",
        )?;
        let horizon = self.horizon();
        let series = self.in_training_shape(series)?;
        let width = self.persistence.levels.len();
        let period = self.period();
        let readings = series.as_slice();
        let mean = |step: usize, entry: usize| {
            let seasonal = self.season.as_ref().map_or(0.0, |season| {
                season.as_slice()[self.phase(start, step) * width + entry]
            });
            seasonal + self.persistence.levels[entry]
        };
        // The latest reading before `origin` that lies a multiple of `period` before `step`.
        let latest = |origin: usize, step: usize, period: usize, entry: usize| {
            let last = step.checked_sub(((step - origin) / period + 1) * period);
            let steps = last
                .into_iter()
                .flat_map(|last| (0..=last).rev().step_by(period));
            let mut values = steps.map(|step| readings[step * width + entry].to_f64());
            values
                .find(|value| !value.is_nan())
                .unwrap_or_else(|| mean(step, entry))
        };
        let mut tallies = vec![Tally::default(); horizon];
        self.roll(&series, start, first_origin, |origin, forecast, actual| {
            let stale = stale_steps(&readings[..origin * width], width);
            let widths = self.intervals.as_ref().map(|intervals| {
                intervals.half_widths(
                    coverage,
                    self.phase(start, origin),
                    &stale,
                    &self.persistence,
                )
            });
            for response in (0..horizon * width).filter(|&response| !actual[response].is_nan()) {
                let step = origin + response / width;
                let entry = response % width;
                let reading = readings[step * width + entry].to_f64();
                let error = (forecast[response] - actual[response]).to_f64();
                tallies[response / width] = tallies[response / width].plus(Tally {
                    count: 1.0,
                    model: error * error,
                    last_value: (latest(origin, step, 1, entry) - reading).powi(2),
                    last_season: (latest(origin, step, period, entry) - reading).powi(2),
                    seasonal_mean: (mean(step, entry) - reading).powi(2),
                    covered: widths
                        .as_ref()
                        .is_some_and(|widths| error.abs() <= widths[response])
                        .into(),
                });
            }
        })?;
        let total = tallies.iter().copied().fold(Tally::default(), Tally::plus);
        if total.count == 0.0 {
            return Err(Error::Unsupported(
                "none of the steps that a backtest forecasts has a reading",
            ));
        }
        Ok(Backtest {
            first_origin,
            origins: series.shape()[0] + 1 - horizon - first_origin,
            errors: total.errors(self),
            by_step: tallies
                .into_iter()
                .map(|tally| tally.errors(self))
                .collect(),
        })
    }
}
