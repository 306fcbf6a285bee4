//! Fitting a forecaster: the survey, the regression's own search, backfitting, and the intervals.

use polyad_tensor_core::{Real, Tensor, TensorRef, vector};
use rayon::prelude::*;

use super::blocks::Frame;
use super::design::{Design, Windows};
use super::intervals::Intervals;
use super::season::shift;
use super::{Forecaster, Lagged, STEPS, check_readings, phase, survey, validation};
use crate::params::Settings;
use crate::{Error, Fit, Kernel, Method, Params, Result, samples};

/// The fits of the regression that follow the first, after the tied weights or the gaps have changed.
const FURTHER_ROUNDS: usize = 3;
/// Tied weights that move by less than this have settled.
const SETTLED: f64 = 0.02;
/// Intervals need at least this many windows.
const LEAST_WINDOWS: usize = 5;

impl<E> Params<E> {
    /// Fits a forecast to all windows of `series`, in which NaN is a gap. The responses have the
    /// horizon as their first mode; for a horizon of 1, HOLRR's ranks may leave that mode out.
    ///
    /// # Errors
    /// A series shorter than one window or one period; an entry that is never observed; those of
    /// [`fit`](Self::fit).
    pub fn fit_series<T: Real>(
        &self,
        series: TensorRef<'_, T>,
        lagged: Lagged,
    ) -> Result<Fit<Forecaster>> {
        let window = lagged.lags.unwrap_or(1).saturating_add(lagged.horizon);
        let needed = window.saturating_add(usize::from(self.settings.given().is_none()));
        lagged.check(series, needed.max(lagged.period.unwrap_or(0)))?;
        let series = series.to_tensor()?;
        let has_gaps = check_series(&series)?;
        let mut settings = self.settings.clone();
        settings.is_series = true;
        settings.missing = false;
        if let Some(ranks) = &mut settings.ranks
            && settings.method == Method::Holrr
            && lagged.horizon == 1
            && ranks.len() == series.order()
        {
            ranks.insert(1, 1);
        }
        if settings.splits.is_some() && lagged.lags.is_none() {
            return Err(Error::Unsupported(
                "given folds name windows, so the lags must be given too",
            ));
        }
        let designs = survey::designs(&series, lagged, &settings)?;
        if designs[0].patterns.is_some() {
            settings.scaling_is_given = true;
        }
        let task = Task {
            series: &series,
            has_gaps,
            frame: designs[0].frame(series.shape()[0]),
        };
        let trial = task.best_trial(&designs, &settings)?;
        let intervals = (lagged.intervals && settings.kernel != Kernel::Precomputed)
            .then(|| task.intervals(&trial))
            .transpose()?;
        let mut fit = task.finish(trial)?;
        fit.model.intervals = intervals.flatten();
        if lagged.period.is_none() && fit.model.season.is_some() {
            fit.model.fingerprints = Some(phase::fingerprints(&series));
        }
        Ok(fit)
    }
}

/// Checks the entries of a training series, and tells whether it has gaps.
fn check_series<T: Real>(series: &Tensor<T>) -> Result<bool> {
    if !check_readings(series)? {
        samples::check_magnitude(STEPS, series.view())?;
        return Ok(false);
    }
    let width = series.len() / series.shape()[0];
    let mut readings = series.clone();
    let mut is_observed = vec![false; width];
    for (position, reading) in readings.as_mut_slice().iter_mut().enumerate() {
        if reading.is_nan() {
            *reading = T::ZERO;
        } else {
            is_observed[position % width] = true;
        }
    }
    samples::check_magnitude(STEPS, readings.view())?;
    match is_observed.iter().position(|&is_observed| !is_observed) {
        Some(entry) => Err(Error::NeverObserved {
            index: series.view().index_at(entry)[1..].to_vec(),
        }),
        None => Ok(true),
    }
}

struct Task<'a, T: Real> {
    series: &'a Tensor<T>,
    has_gaps: bool,
    /// The windows on which all designs are compared.
    frame: Frame,
}

/// A design, with the regression that its search chose.
struct Trial<'a, T: Real> {
    design: &'a Design,
    windows: Windows<'a, T>,
    fit: Fit,
    /// The settings under which that regression is fitted again without a search.
    chosen: Settings,
}

impl<T: Real> Task<'_, T> {
    fn best_trial<'a>(&self, designs: &'a [Design], settings: &Settings) -> Result<Trial<'a, T>> {
        let [tied, plain] = designs else {
            return self.trial(&designs[0], settings);
        };
        // A search of the ranks costs several of the ridge alone, which tells the two apart as well
        // once the inputs are a few patterns.
        let judge = match tied.patterns {
            Some(_) => &settings.as_ridge(),
            None => settings,
        };
        let with_ties = self.trial(tied, judge)?;
        let without = self.trial(plain, judge)?;
        let best = if self.error(&with_ties)? < self.error(&without)? {
            with_ties
        } else {
            without
        };
        if judge.method == settings.method {
            return Ok(best);
        }
        self.search(best.design, best.windows, settings)
    }

    fn trial<'a>(&self, design: &'a Design, settings: &Settings) -> Result<Trial<'a, T>> {
        self.search(
            design,
            Windows::new(self.series, design, self.frame, None)?,
            settings,
        )
    }

    fn search<'a>(
        &self,
        design: &'a Design,
        windows: Windows<'a, T>,
        settings: &Settings,
    ) -> Result<Trial<'a, T>> {
        let folds = validation::Series {
            series: self.series,
            has_gaps: self.has_gaps,
            design,
            frame: self.frame,
            season: windows.anomalies.season.as_ref(),
        };
        let fit = crate::fit::fit(
            settings,
            windows.inputs()?,
            windows.responses()?,
            None,
            |settings, training, splits| folds.search(settings, training, splits),
        )?;
        let mut chosen = settings.clone();
        if let Some(search) = &fit.search {
            let choice = search.choice(settings);
            chosen.ranks = Some(choice.ranks);
            chosen.ridge = Some(choice.ridge);
            chosen.subspaces = Some(choice.subspaces);
            chosen.kernel = choice.kernel;
            chosen.standardize = fit.standardized;
        }
        Ok(Trial {
            design,
            windows,
            fit,
            chosen,
        })
    }

    /// The held-out error of a trial, on the observed responses alone.
    fn error(&self, trial: &Trial<'_, T>) -> Result<f64> {
        if let Some(search) = trial.fit.search.as_ref().filter(|_| !self.has_gaps) {
            return Ok(search.rmse());
        }
        let residuals = self.residuals(trial)?.into_vec();
        let observed = Vec::from_iter(residuals.into_iter().filter(|residual| !residual.is_nan()));
        Ok(vector::norm(&observed))
    }

    /// The error of each window's forecast by a model that has not seen it, and NaN at the gaps.
    fn residuals(&self, trial: &Trial<'_, T>) -> Result<Tensor<T>> {
        let frame = self.frame;
        let of_block = |block: std::ops::Range<usize>| -> Result<Vec<T>> {
            let split = frame.split(block.clone());
            let windows = Windows::new(self.series, trial.design, frame, Some(&split))?;
            let mut weights = vec![0.0; frame.windows()];
            split.train.iter().for_each(|&window| weights[window] = 1.0);
            let inputs = windows.inputs()?;
            let responses = windows.responses()?;
            let model = crate::fit::given(&trial.chosen, inputs, responses, Some(&weights))?.model;
            let mut residuals = responses.slice(0, block.clone())?.to_tensor()?.into_vec();
            vector::add_scaled(
                &mut residuals,
                -T::ONE,
                model.predict(inputs.slice(0, block.clone())?)?.as_slice(),
            );
            let readings = self
                .series
                .view()
                .slice(0, frame.lags..frame.steps)?
                .windows(frame.horizon)?;
            if self.has_gaps {
                let pairs = residuals.iter_mut().zip(readings.slice(0, block)?.iter());
                pairs
                    .filter(|(_, reading)| reading.is_nan())
                    .for_each(|(residual, gap)| *residual = gap);
            }
            Ok(residuals)
        };
        let blocks: Vec<Vec<T>> = frame
            .blocks()
            .into_par_iter()
            .map(of_block)
            .collect::<Result<_>>()?;
        Ok(Tensor::from_vec(
            trial.windows.responses()?.shape(),
            blocks.concat(),
        )?)
    }

    fn intervals(&self, trial: &Trial<'_, T>) -> Result<Option<Intervals>> {
        if self.frame.windows() < LEAST_WINDOWS {
            return Ok(None);
        }
        let period = trial.design.season.map_or(1, |season| season.period);
        let spreads = &trial.windows.anomalies.persistence.spreads;
        Ok(Some(Intervals::of(
            &self.residuals(trial)?,
            self.frame,
            period,
            spreads,
        )))
    }

    /// Lets the tied weights, the regression and the values in the gaps settle, each given the others.
    fn finish(&self, trial: Trial<'_, T>) -> Result<Fit<Forecaster>> {
        let Trial {
            design,
            mut windows,
            fit: first,
            mut chosen,
        } = trial;
        chosen.missing = self.has_gaps;
        let mut fit = first.clone();
        let frame = design.frame(self.frame.steps);
        if frame.lags != self.frame.lags {
            windows = Windows::new(self.series, design, frame, None)?;
            fit = crate::fit::given(&chosen, windows.inputs()?, windows.responses()?, None)?;
        }
        for _ in 0..FURTHER_ROUNDS {
            let mut change = 0.0;
            if let Some(before) = windows.tied.clone() {
                windows.backfit(&fit.model.predict(windows.inputs()?)?)?;
                let mut moved = before.weights().clone();
                windows
                    .tied
                    .iter()
                    .for_each(|after| moved.add_scaled(-1.0, after.weights()));
                change = vector::norm(moved.as_slice()) / (moved.cols() as f64).sqrt();
            }
            if self.has_gaps {
                let mut steps = self.series.clone();
                shift(&mut steps, windows.anomalies.season.as_ref(), 0, -1.0);
                forecaster(design, &windows, &fit)?.fill(&mut steps)?;
                windows.anomalies.steps = steps;
                windows.refresh(true)?;
                fit = crate::fit::given(
                    &chosen,
                    windows.inputs()?,
                    windows.observed_responses(self.series)?.view(),
                    None,
                )?;
            } else if design.ties.is_some() {
                windows.refresh(false)?;
                fit = crate::fit::given(&chosen, windows.inputs()?, windows.responses()?, None)?;
            }
            if !self.has_gaps && change < SETTLED {
                break;
            }
        }
        Ok(Fit {
            model: forecaster(design, &windows, &fit)?,
            objective: fit.objective,
            subspaces: fit.subspaces,
            search: first.search,
            folds: first.folds,
            standardized: fit.standardized,
            sweeps: fit.sweeps,
            stop: fit.stop,
        })
    }
}

fn forecaster<T: Real>(design: &Design, windows: &Windows<'_, T>, fit: &Fit) -> Result<Forecaster> {
    let regressor = match &design.patterns {
        Some(patterns) => patterns.lift(fit.model.clone())?,
        None => fit.model.clone(),
    };
    Ok(Forecaster {
        regressor,
        season: windows.anomalies.season.clone(),
        tied: windows.tied.clone(),
        persistence: windows.anomalies.persistence.clone(),
        intervals: None,
        fingerprints: None,
    })
}
