//! Forecasting a tensor time series from its own recent past.

mod backtest;
mod blocks;
mod design;
mod fit;
mod intervals;
mod lagged;
mod patterns;
mod periods;
mod persistence;
mod phase;
mod record;
mod season;
mod survey;
mod tied;
mod validation;

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Real, Tensor, TensorRef};
use serde::{Deserialize, Serialize};

pub use self::backtest::{Backtest, ForecastErrors};
use self::intervals::Intervals;
pub use self::lagged::Lagged;
use self::persistence::Persistence;
use self::season::shift;
pub use self::tied::Tied;
use crate::error::check_parameter;
use crate::model::Tally;
use crate::{Error, Regressor, Result, Score, samples};

const STEPS: &str = "steps of the series";
/// To fill the gaps in its window, a forecast looks at most this many steps further back.
const LOOK_BACK: usize = 100;

/// A forecast of the next few steps of a series from the last few: a seasonal mean, plus what each
/// site's own past tells, plus a regression on all of the past. A site is one entry of a step, or a
/// [group of entries](Tied::site_mode), such as a weather station. NaN in a series is a gap.
///
/// Where a method takes `start`, that is the time of the first step of the given series, counted
/// from the first step of the training series. Only a seasonal model depends on `start`, and
/// [`find_start`](Self::find_start) infers it where it is not known.
///
/// ```
/// use polyad_regression::{Holrr, Lagged, tensor_core::Tensor};
///
/// let wave =
///     |i: &[usize]| (0.4 * i[0] as f64 + i[1] as f64).sin() + (i[0] % 12 == 0) as u8 as f64;
/// let series = Tensor::from_fn(&[240, 6], wave)?;
/// let model = Holrr::params()
///     .fit_series(series.view(), Lagged::automatic(2))?
///     .model;
///
/// assert_eq!(model.period(), 12);
/// let next = model.predict(series.view(), 0)?;
/// assert!((next[[0, 4]] - wave(&[240, 4])).abs() < 0.1);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "record::Record", into = "record::Record")]
pub struct Forecaster {
    /// From `lags × ..` to `horizon × ..`, both less the season.
    regressor: Regressor,
    /// The mean at each phase of the period.
    season: Option<Tensor>,
    tied: Option<Tied>,
    persistence: Persistence,
    intervals: Option<Intervals>,
    /// One for each step of the training series, if the period was not given but found.
    fingerprints: Option<Vec<u64>>,
}

impl Forecaster {
    /// The regression on the windows, which explains what the season and any tied weights leave. It
    /// may look back fewer steps than the tied weights do.
    pub fn regressor(&self) -> &Regressor {
        &self.regressor
    }

    /// The mean at each phase, of shape `period × ..`. Phase 0 is the first step of the training
    /// series.
    pub fn season(&self) -> Option<&Tensor> {
        self.season.as_ref()
    }

    /// The period that was given or found, or 1 if there is no season.
    pub fn period(&self) -> usize {
        self.season().map_or(1, |season| season.shape()[0])
    }

    /// The weights that all sites share, if there are any.
    pub fn tied(&self) -> Option<&Tied> {
        self.tied.as_ref()
    }

    /// The number of steps that a forecast looks back.
    pub fn lags(&self) -> usize {
        let tied = self.tied().map_or(0, |tied| tied.lags(self.horizon()));
        tied.max(self.regressor.input_shape()[0])
    }

    /// The number of steps of a forecast.
    pub fn horizon(&self) -> usize {
        self.regressor.response_shape()[0]
    }

    /// Whether this forecaster can give [intervals](Self::predict_interval).
    pub fn has_intervals(&self) -> bool {
        self.intervals.is_some()
    }

    /// Forecasts the steps that follow `series`, in a tensor of shape `horizon × ..`. The last
    /// `lags` steps of `series` are read, and gaps in them are filled by forecasts from the steps
    /// before.
    ///
    /// # Errors
    /// Fewer steps than lags; steps of another shape than in training; an infinite entry; no reading
    /// in the last hundred steps.
    pub fn predict<T: Real>(&self, series: TensorRef<'_, T>, start: usize) -> Result<Tensor<T>> {
        let mut recent = self.recent(series)?;
        let count = series.shape()[0];
        let kept = recent.shape()[0];
        shift(
            &mut recent,
            self.season(),
            self.phase(start, count - kept),
            -1.0,
        );
        self.fill(&mut recent)?;
        let forecast = self.forecasts(&recent, kept..kept + 1)?;
        let mut forecast = forecast.reshape(self.regressor.response_shape())?;
        shift(&mut forecast, self.season(), self.phase(start, count), 1.0);
        Ok(forecast.into_finite()?)
    }

    /// The lower and the upper ends of the intervals around [`predict`](Self::predict), which are
    /// expected to hold the share `coverage` of the later readings.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); a coverage that is not between 0 and 1; a model without
    /// [intervals](Lagged::intervals).
    pub fn predict_interval<T: Real>(
        &self,
        series: TensorRef<'_, T>,
        start: usize,
        coverage: f64,
    ) -> Result<(Tensor<T>, Tensor<T>)> {
        check_coverage(coverage)?;
        let intervals = self.intervals.as_ref().ok_or(Error::Unsupported(
            "this forecaster has no intervals; fit it again with them, on at least five windows",
        ))?;
        let forecast = self.predict(series, start)?;
        let stale = stale_steps(
            self.recent(series)?.as_slice(),
            self.persistence.levels.len(),
        );
        let phase = self.phase(start, series.shape()[0]);
        let widths = intervals.half_widths(coverage, phase, &stale, &self.persistence);
        let end = |sign: f64| {
            let mut end = forecast.clone();
            let pairs = end.as_mut_slice().iter_mut().zip(&widths);
            pairs.for_each(|(value, width)| *value += T::from_f64(sign * width));
            end.into_finite()
        };
        Ok((end(-1.0)?, end(1.0)?))
    }

    /// Forecasts every window of `series`, and scores the responses that are observed. The baseline
    /// is the training mean, with the season if there is one. R² is computed after the season is
    /// subtracted.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); a series shorter than one window.
    pub fn score<T: Real>(&self, series: TensorRef<'_, T>, start: usize) -> Result<Score> {
        let mut tally = Tally::new(self.regressor.mean.as_slice());
        let series = self.in_training_shape(series)?;
        self.roll(&series, start, self.lags(), |_, forecast, actual| {
            tally.add(forecast, actual, 1.0)
        })?;
        tally.score()
    }

    fn phase(&self, start: usize, step: usize) -> usize {
        (start % self.period() + step) % self.period()
    }

    /// A copy of `series` whose steps have the shape of those in training.
    fn in_training_shape<T: Real>(&self, series: TensorRef<'_, T>) -> Result<Tensor<T>> {
        let step_shape = &self.regressor.response_shape()[1..];
        samples::check_shape(STEPS, series, step_shape)?;
        Ok(series
            .to_tensor()?
            .reshape(&[&series.shape()[..1], step_shape].concat())?)
    }

    /// The last steps of `series`: as many as the lags, or more if those have gaps.
    fn recent<T: Real>(&self, series: TensorRef<'_, T>) -> Result<Tensor<T>> {
        let count = Lagged::new(self.lags(), self.horizon()).check(series, self.lags())?;
        let from = |first: usize| -> Result<(Tensor<T>, bool)> {
            let steps = self.in_training_shape(series.slice(0, first..count)?)?;
            let has_gaps = check_readings(&steps).map_err(|error| error.offset_by(first))?;
            Ok((steps, has_gaps))
        };
        let first = count - self.lags();
        if let (window, false) = from(first)? {
            return Ok(window);
        }
        let (steps, _) = from(first.saturating_sub(LOOK_BACK))?;
        if steps.as_slice().iter().all(|value| value.is_nan()) {
            return Err(Error::Unsupported(
                "the latest steps of the series have no reading to forecast from",
            ));
        }
        Ok(steps)
    }

    /// The forecasts of `anomalies`, which have no gaps, from each of the steps `origins`.
    fn forecasts<T: Real>(
        &self,
        anomalies: &Tensor<T>,
        origins: std::ops::Range<usize>,
    ) -> Result<Tensor<T>> {
        let lags = self.regressor.input_shape()[0];
        let inputs = anomalies
            .view()
            .slice(0, origins.start - lags..origins.end - 1)?;
        let mut forecasts = self.regressor.predict(inputs.windows(lags)?)?;
        if let Some(tied) = self.tied() {
            tied.add_to(&mut forecasts, 1.0, anomalies.as_slice(), origins.start);
        }
        Ok(forecasts)
    }

    /// Fills each gap of `anomalies` by the forecast from the steps before it.
    fn fill<T: Real>(&self, anomalies: &mut Tensor<T>) -> Result<()> {
        let width = self.persistence.levels.len();
        self.persistence
            .fill(&mut anomalies.as_mut_slice()[..self.lags() * width]);
        for step in self.lags()..anomalies.shape()[0] {
            let entries = step * width..(step + 1) * width;
            if anomalies.as_slice()[entries.clone()]
                .iter()
                .any(|value| value.is_nan())
            {
                let forecast = self.forecasts(anomalies, step..step + 1)?;
                let pairs = anomalies.as_mut_slice()[entries]
                    .iter_mut()
                    .zip(forecast.as_slice());
                pairs
                    .filter(|(value, _)| value.is_nan())
                    .for_each(|(value, &forecast)| *value = forecast);
            }
        }
        Ok(())
    }

    /// Calls `visit(origin, forecast, actual)` for each origin from `first`. Both are without the
    /// season, and `actual` has the gaps of `series`.
    fn roll<T: Real>(
        &self,
        series: &Tensor<T>,
        start: usize,
        first: usize,
        mut visit: impl FnMut(usize, &[T], &[T]),
    ) -> Result<()> {
        let horizon = self.horizon();
        let count =
            Lagged::new(first, horizon).check(series.view(), first.saturating_add(horizon))?;
        check_readings(series)?;
        let mut actual = series.clone();
        shift(&mut actual, self.season(), self.phase(start, 0), -1.0);
        let mut filled = actual.clone();
        self.fill(&mut filled)?;
        let width = self.persistence.levels.len();
        for origins in steps(
            first..count + 1 - horizon,
            samples::batch_rows(horizon * width),
        ) {
            let forecasts = self.forecasts(&filled, origins.clone())?;
            for (origin, forecast) in
                origins.zip(forecasts.as_slice().chunks_exact(horizon * width))
            {
                visit(
                    origin,
                    forecast,
                    &actual.as_slice()[origin * width..][..horizon * width],
                );
            }
        }
        Ok(())
    }
}

fn check_coverage(coverage: f64) -> Result<()> {
    let is_share = coverage > 0.0 && coverage < 1.0;
    check_parameter(
        "the coverage",
        coverage,
        is_share,
        "between 0 and 1, such as 0.9",
    )
}

/// Checks that no entry of `series` is infinite, and tells whether it has gaps.
fn check_readings<T: Real>(series: &Tensor<T>) -> Result<bool> {
    let values = series.as_slice();
    match values
        .iter()
        .position(|value| !value.is_finite() && !value.is_nan())
    {
        Some(position) => Err(Error::NonFinite {
            what: STEPS,
            index: series.view().index_at(position),
            value: values[position].to_f64(),
        }),
        None => Ok(values.iter().any(|value| value.is_nan())),
    }
}

/// For each entry, how many of the last `steps` are gaps.
fn stale_steps<T: Real>(steps: &[T], width: usize) -> Vec<usize> {
    let of_entry = |entry: usize| {
        let latest_first = steps[entry..].iter().step_by(width).rev();
        latest_first
            .take(LOOK_BACK)
            .take_while(|value| value.is_nan())
            .count()
    };
    (0..width).map(of_entry).collect()
}
