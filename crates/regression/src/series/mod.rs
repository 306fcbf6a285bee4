//! Forecasting a tensor time series from its own recent past.

mod record;
mod season;
mod validation;

use polyad_tensor_core::{Real, Tensor, TensorRef};
use serde::{Deserialize, Serialize};

use self::season::shift;
use self::validation::Seasonal;
use crate::error::check_parameter;
use crate::{Error, Fit, Method, Params, Regressor, Result, Score, samples, search};

/// How a series, whose mode 0 is time, is cut into inputs and responses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Lagged {
    lags: usize,
    horizon: usize,
    period: Option<usize>,
}

impl Lagged {
    /// From `lags` steps, forecast the next `horizon`.
    pub fn new(lags: usize, horizon: usize) -> Self {
        Self {
            lags,
            horizon,
            period: None,
        }
    }

    /// Removes a seasonal mean of this period, learnt on the training series, and adds it back to
    /// forecasts. Cross-validation learns it within each fold.
    pub fn period(self, period: usize) -> Self {
        Self {
            period: Some(period),
            ..self
        }
    }

    /// Every window of `series`, without a copy: inputs of shape `windows × lags × ..` and
    /// responses of shape `windows × horizon × ..`. Window `i` starts at step `i`.
    ///
    /// # Errors
    /// Lags or a horizon of 0; a series shorter than one window.
    pub fn windows<'a, T: Real>(
        &self,
        series: TensorRef<'a, T>,
    ) -> Result<(TensorRef<'a, T>, TensorRef<'a, T>)> {
        let steps = self.check(series, self.lags.saturating_add(self.horizon))?;
        let inputs = series
            .slice(0, 0..steps - self.horizon)?
            .windows(self.lags)?;
        Ok((
            inputs,
            series.slice(0, self.lags..steps)?.windows(self.horizon)?,
        ))
    }

    /// The length of `series`, which must be at least `needed`.
    fn check<T: Real>(&self, series: TensorRef<'_, T>, needed: usize) -> Result<usize> {
        for (name, value) in [
            ("the number of lags", self.lags),
            ("the horizon", self.horizon),
            ("the period", self.period.unwrap_or(1)),
        ] {
            check_parameter(name, value as f64, value > 0, "at least 1")?;
        }
        match samples::count("steps of the series", series)? {
            steps if steps < needed => Err(Error::ShortSeries { steps, needed }),
            steps => Ok(steps),
        }
    }
}

/// A regression from the last few steps of a series to the next few.
///
/// Where a method takes `start`, that is the time of the first step that it is given, counted from
/// the first step of the training series. Only a seasonal model depends on it.
///
/// ```
/// use polyad_regression::{Holrr, Lagged, tensor_core::Tensor};
///
/// let wave =
///     |i: &[usize]| (0.4 * i[0] as f64 + i[1] as f64).sin() + (i[0] % 12 == 0) as u8 as f64;
/// let series = Tensor::from_fn(&[240, 6], wave)?;
/// let model = Holrr::params()
///     .fit_series(series.view(), Lagged::new(3, 2).period(12))?
///     .model;
///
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
}

impl<E> Params<E> {
    /// Fits a forecast to all windows of `series`. The responses have the horizon as their first
    /// mode; for a horizon of 1, HOLRR's ranks may leave that mode out.
    ///
    /// # Errors
    /// A series shorter than one window or one period; those of [`fit`](Self::fit).
    pub fn fit_series<T: Real>(
        &self,
        series: TensorRef<'_, T>,
        lagged: Lagged,
    ) -> Result<Fit<Forecaster>> {
        lagged.check(
            series,
            lagged
                .lags
                .saturating_add(lagged.horizon)
                .max(lagged.period.unwrap_or(0)),
        )?;
        samples::check_magnitude("steps of the series", series)?;
        let season = lagged
            .period
            .map(|period| season::mean(series, period, |_| true))
            .transpose()?;
        let mut anomalies = series.to_tensor()?;
        shift(&mut anomalies, season.as_ref(), 0, -1.0);

        let mut settings = self.settings.clone();
        settings.is_series = true;
        let omits_horizon = |ranks: &&mut Vec<usize>| {
            self.settings.method == Method::Holrr
                && lagged.horizon == 1
                && ranks.len() == series.order()
        };
        if let Some(ranks) = settings.ranks.as_mut().filter(omits_horizon) {
            ranks.insert(1, 1);
        }
        let (x, y) = lagged.windows(anomalies.view())?;
        let fit = crate::fit::fit(
            &settings,
            x,
            y,
            None,
            |settings, windows, splits| match &season {
                Some(season) => Seasonal {
                    series,
                    lagged,
                    season,
                }
                .search(settings, windows, splits),
                None => search::of_samples(settings, windows, splits),
            },
        )?;
        Ok(Fit {
            model: Forecaster {
                regressor: fit.model,
                season,
            },
            objective: fit.objective,
            subspaces: fit.subspaces,
            search: fit.search,
            folds: fit.folds,
            standardized: fit.standardized,
            sweeps: fit.sweeps,
            stop: fit.stop,
        })
    }
}

impl Forecaster {
    /// The regression on the windows, after the season is removed.
    pub fn regressor(&self) -> &Regressor {
        &self.regressor
    }

    /// The mean at each phase, of shape `period × ..`. Phase 0 is the first step of the training
    /// series.
    pub fn season(&self) -> Option<&Tensor> {
        self.season.as_ref()
    }

    /// The number of steps that a forecast looks back.
    pub fn lags(&self) -> usize {
        self.regressor.input_shape()[0]
    }

    /// The number of steps of a forecast.
    pub fn horizon(&self) -> usize {
        self.regressor.response_shape()[0]
    }

    /// The steps that follow `series`, of shape `horizon × ..`. Only its last `lags` are read.
    ///
    /// # Errors
    /// Fewer steps than lags; steps of another shape than in training; an entry that is not finite.
    pub fn predict<T: Real>(&self, series: TensorRef<'_, T>, start: usize) -> Result<Tensor<T>> {
        let steps = self.lagged().check(series, self.lags())?;
        let first = steps - self.lags();
        let recent = self
            .anomalies(series.slice(0, first..steps)?, self.phase(start, first))
            .map_err(|error| error.offset_by(first))?;
        let mut forecast = self
            .regressor
            .predict(recent.view().windows(self.lags())?)?
            .reshape(self.regressor.response_shape())?;
        shift(&mut forecast, self.season(), self.phase(start, steps), 1.0);
        Ok(forecast.into_finite()?)
    }

    /// Forecasts every window of `series`. The baseline is the training mean, with the season if
    /// there is one; R² is of what is left without the season.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), for a series shorter than one window.
    pub fn score<T: Real>(&self, series: TensorRef<'_, T>, start: usize) -> Result<Score> {
        let anomalies = self.anomalies(series, self.phase(start, 0))?;
        let (x, y) = self.lagged().windows(anomalies.view())?;
        self.regressor.score(x, y)
    }

    fn lagged(&self) -> Lagged {
        Lagged::new(self.lags(), self.horizon())
    }

    fn phase(&self, start: usize, step: usize) -> usize {
        self.season()
            .map_or(0, |season| start % season.shape()[0] + step)
    }

    /// `series` less the season, with steps of the training shape.
    fn anomalies<T: Real>(&self, series: TensorRef<'_, T>, phase: usize) -> Result<Tensor<T>> {
        let step_shape = &self.regressor.response_shape()[1..];
        samples::check_shape("steps of the series", series, step_shape)?;
        samples::check_finite("steps of the series", series)?;
        let mut anomalies = series
            .to_tensor()?
            .reshape(&[&series.shape()[..1], step_shape].concat())?;
        shift(&mut anomalies, self.season(), phase, -1.0);
        Ok(anomalies)
    }
}
