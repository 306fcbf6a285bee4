//! What is given about a forecast, and what is left to be chosen.

use polyad_tensor_core::{Real, TensorRef};

use crate::error::check_parameter;
use crate::{Error, Result, samples};

/// How a series, whose mode 0 is time, is cut into inputs and responses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct Lagged {
    pub(super) lags: Option<usize>,
    pub(super) horizon: usize,
    pub(super) period: Option<usize>,
    /// Zeros fill the places that are not used.
    pub(super) likely_periods: [usize; 4],
    pub(super) tied: Option<bool>,
    pub(super) intervals: bool,
    pub(super) is_automatic: bool,
}

impl Lagged {
    /// Forecasts the next `horizon` steps from the last `lags`, by the regression alone: no season,
    /// tied weights or intervals unless they are set.
    pub fn new(lags: usize, horizon: usize) -> Self {
        Self {
            tied: Some(false),
            intervals: false,
            is_automatic: false,
            ..Self::automatic(horizon).lags(lags)
        }
    }

    /// Forecast the next `horizon` steps, with intervals. Cross-validation chooses the period, the
    /// lags, and whether to tie weights across sites, unless they are set.
    pub fn automatic(horizon: usize) -> Self {
        Self {
            lags: None,
            horizon,
            period: None,
            likely_periods: [0; 4],
            tied: None,
            intervals: true,
            is_automatic: true,
        }
    }

    /// The number of steps that a forecast looks back.
    pub fn lags(self, lags: usize) -> Self {
        Self {
            lags: Some(lags),
            ..self
        }
    }

    /// Removes a seasonal mean of this period, learnt on the training series, and adds it back to
    /// forecasts. Cross-validation learns the mean within each fold. A period of 1 means no season.
    pub fn period(self, period: usize) -> Self {
        Self {
            period: Some(period),
            ..self
        }
    }

    /// Periods that the dates suggest, such as 24 and 168 for hours. An
    /// [automatic](Self::automatic) fit tries the first four beside those that the data suggests.
    pub fn likely_periods(mut self, periods: &[usize]) -> Self {
        self.likely_periods = std::array::from_fn(|place| periods.get(place).copied().unwrap_or(0));
        self
    }

    /// Whether each site also follows its own past, by [weights](super::Tied) that all sites share.
    /// If this is not set, an [automatic](Self::automatic) fit decides by cross-validation,
    /// provided that some other parameter is cross-validated too.
    pub fn tied(self, tied: bool) -> Self {
        Self {
            tied: Some(tied),
            ..self
        }
    }

    /// Whether to learn [intervals](super::Forecaster::predict_interval), at the cost of five more
    /// fits at the chosen parameters.
    pub fn intervals(self, intervals: bool) -> Self {
        Self { intervals, ..self }
    }

    /// Every window of `series`, without a copy: inputs of shape `windows × lags × ..` and
    /// responses of shape `windows × horizon × ..`. Window `i` starts at step `i`.
    ///
    /// # Errors
    /// Lags or a horizon of 0; lags that are not set; a series shorter than one window.
    pub fn windows<'a, T: Real>(
        &self,
        series: TensorRef<'a, T>,
    ) -> Result<(TensorRef<'a, T>, TensorRef<'a, T>)> {
        let lags = self.lags.ok_or(Error::Unsupported(
            "the windows of a series need a number of lags",
        ))?;
        let steps = self.check(series, lags.saturating_add(self.horizon))?;
        let inputs = series.slice(0, 0..steps - self.horizon)?.windows(lags)?;
        Ok((inputs, series.slice(0, lags..steps)?.windows(self.horizon)?))
    }

    /// The length of `series`, which must be at least `needed`.
    pub(super) fn check<T: Real>(&self, series: TensorRef<'_, T>, needed: usize) -> Result<usize> {
        for (name, value) in [
            ("the number of lags", self.lags.unwrap_or(1)),
            ("the horizon", self.horizon),
            ("the period", self.period.unwrap_or(1)),
        ] {
            check_parameter(name, value as f64, value > 0, "at least 1")?;
        }
        match samples::count(super::STEPS, series)? {
            steps if steps < needed => Err(Error::ShortSeries { steps, needed }),
            steps => Ok(steps),
        }
    }
}
