//! From a series to the inputs and responses of its regression.

use polyad_tensor_core::{Real, Tensor, TensorRef};

use super::blocks::Frame;
use super::patterns::Patterns;
use super::persistence::Persistence;
use super::season::{Seasonality, shift};
use super::tied::{Layout, Samples, Tied, Ties};
use crate::{Result, Split};

/// Everything about a forecast that is settled before its regression is fitted.
#[derive(Clone)]
pub(super) struct Design {
    pub season: Option<Seasonality>,
    /// Those of the regression. Tied weights may have others.
    pub lags: usize,
    pub horizon: usize,
    /// Whether the means of the anomalies are learnt, or taken to be zero.
    pub has_levels: bool,
    pub ties: Option<Ties>,
    pub patterns: Option<Patterns>,
}

impl Design {
    pub(super) fn frame(&self, steps: usize) -> Frame {
        Frame {
            steps,
            lags: self.ties.map_or(self.lags, |ties| ties.lags.max(self.lags)),
            horizon: self.horizon,
        }
    }
}

/// A series less its season, with its gaps filled.
pub(super) struct Anomalies<T: Real> {
    pub season: Option<Tensor>,
    pub steps: Tensor<T>,
    pub persistence: Persistence,
    pub levels: Vec<f64>,
}

impl<T: Real> Anomalies<T> {
    /// The season is learnt on the steps that are `known`.
    pub(super) fn of(
        series: &Tensor<T>,
        design: &Design,
        known: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let season = design
            .season
            .map(|season| season.learn(series, known))
            .transpose()?;
        let mut steps = series.view().to_tensor()?;
        shift(&mut steps, season.as_ref(), 0, -1.0);
        let persistence = Persistence::of(&steps);
        persistence.fill(steps.as_mut_slice());
        let level = |&level: &f64| if design.has_levels { level } else { 0.0 };
        Ok(Self {
            levels: persistence.levels.iter().map(level).collect(),
            season,
            steps,
            persistence,
        })
    }

    pub(super) fn samples(
        &self,
        site_mode: Option<usize>,
        lags: usize,
        horizon: usize,
    ) -> Samples<'_, T> {
        Samples {
            steps: &self.steps,
            levels: &self.levels,
            layout: Layout::new(&self.steps.shape()[1..], site_mode),
            lags,
            horizon,
        }
    }
}

/// The windows of a series under a design, with the tied weights that go before the regression.
pub(super) struct Windows<'a, T: Real> {
    design: &'a Design,
    frame: Frame,
    pub anomalies: Anomalies<T>,
    scores: Option<Tensor<T>>,
    pub tied: Option<Tied>,
    /// The responses less the tied part, if there is one.
    left: Option<Tensor<T>>,
}

impl<'a, T: Real> Windows<'a, T> {
    /// All windows of `frame`. The season and the tied weights are learnt on the training part of
    /// `split`, or else on everything.
    pub(super) fn new(
        series: &Tensor<T>,
        design: &'a Design,
        frame: Frame,
        split: Option<&Split>,
    ) -> Result<Self> {
        let known = split.map(|split| frame.known(split));
        let anomalies = Anomalies::of(series, design, |step| {
            known.as_ref().is_none_or(|known| known[step])
        })?;
        let mut windows = Self {
            design,
            frame,
            anomalies,
            scores: None,
            tied: None,
            left: None,
        };
        if let Some(ties) = design.ties {
            let origins = split.map_or_else(
                || frame.origins(0..frame.windows()),
                |split| frame.origins(split.train.iter().copied()),
            );
            let sums = windows.samples(ties).sums(&origins)?;
            windows.tied = Some(Tied::new(ties, &sums, &windows.anomalies.levels)?);
        }
        windows.refresh(true)?;
        Ok(windows)
    }

    fn samples(&self, ties: Ties) -> Samples<'_, T> {
        self.anomalies
            .samples(ties.site_mode, ties.lags, self.frame.horizon)
    }

    /// Follows a change of the tied weights, and of the steps too if they `are_new`.
    pub(super) fn refresh(&mut self, are_new: bool) -> Result<()> {
        let steps = &self.anomalies.steps;
        if let Some(patterns) = self.design.patterns.as_ref().filter(|_| are_new) {
            self.scores = Some(patterns.scores(steps)?);
        }
        self.left = None;
        if let Some(tied) = &self.tied {
            let mut left = self.responses_in(steps)?.to_tensor()?;
            tied.add_to(&mut left, -1.0, steps.as_slice(), self.frame.lags);
            self.left = Some(left);
        }
        Ok(())
    }

    /// Fits the tied weights again, to what the regression's `forecasts` of all windows leave.
    pub(super) fn backfit(&mut self, forecasts: &Tensor<T>) -> Result<()> {
        let Some(ties) = self.design.ties else {
            return Ok(());
        };
        let frame = self.frame;
        let width = self.anomalies.levels.len();
        let steps = self.anomalies.steps.as_slice();
        let sums = self.samples(ties).sums_of(
            &frame.origins(0..frame.windows()),
            |origin, ahead, entry| {
                let forecast = forecasts.as_slice()
                    [((origin - frame.lags) * frame.horizon + ahead) * width + entry];
                (steps[(origin + ahead) * width + entry] - forecast).to_f64()
            },
        )?;
        self.tied = Some(Tied::new(ties, &sums, &self.anomalies.levels)?);
        Ok(())
    }

    pub(super) fn inputs(&self) -> Result<TensorRef<'_, T>> {
        let Frame {
            steps,
            lags,
            horizon,
        } = self.frame;
        let source = self.scores.as_ref().unwrap_or(&self.anomalies.steps);
        let used = source
            .view()
            .slice(0, lags - self.design.lags..steps - horizon)?;
        Ok(used.windows(self.design.lags)?)
    }

    /// What the regression is to explain.
    pub(super) fn responses(&self) -> Result<TensorRef<'_, T>> {
        match &self.left {
            Some(left) => Ok(left.view()),
            None => self.responses_in(&self.anomalies.steps),
        }
    }

    /// The same, with NaN where `series` has a gap.
    pub(super) fn observed_responses(&self, series: &Tensor<T>) -> Result<Tensor<T>> {
        let mut responses = self.responses()?.to_tensor()?;
        let width = self.anomalies.levels.len();
        let windows = responses
            .as_mut_slice()
            .chunks_exact_mut(self.frame.horizon * width);
        for (origin, window) in (self.frame.lags..).zip(windows) {
            let pairs = window.iter_mut().zip(&series.as_slice()[origin * width..]);
            pairs
                .filter(|(_, reading)| reading.is_nan())
                .for_each(|(response, &gap)| *response = gap);
        }
        Ok(responses)
    }

    fn responses_in<'b>(&self, steps: &'b Tensor<T>) -> Result<TensorRef<'b, T>> {
        let later = steps.view().slice(0, self.frame.lags..self.frame.steps)?;
        Ok(later.windows(self.frame.horizon)?)
    }
}
