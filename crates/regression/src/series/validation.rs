//! Cross-validation that learns the season and the tied weights anew in each fold.

use polyad_tensor_core::{Matrix, Real, Tensor, vector};
use rayon::prelude::*;

use super::blocks::Frame;
use super::design::{Design, Windows};
use super::season::Seasonality;
use crate::params::Settings;
use crate::reduction::Summable;
use crate::search::{self, Fold, Split, Splits};
use crate::sums::Sums;
use crate::training::Training;
use crate::{Kernel, Result, Search};

/// From this many periods on, correcting the sums of the windows is cheaper than taking new ones.
const ENOUGH_PERIODS: usize = 8;
/// A seasonal mean that has seen the held-out steps lowers their RMSE by a share of about one over
/// the number of periods. From this many on, the folds share one mean.
const MANY_PERIODS: usize = 200;

/// A series under a design.
pub(super) struct Series<'a, T: Real> {
    pub series: &'a Tensor<T>,
    pub has_gaps: bool,
    pub design: &'a Design,
    pub frame: Frame,
    /// The season of all its steps.
    pub season: Option<&'a Tensor>,
}

impl<T: Real> Series<'_, T> {
    /// Searches on `windows`, which are those of the whole series.
    pub(super) fn search(
        &self,
        settings: &Settings,
        windows: &Training<'_, T>,
        splits: &Splits,
    ) -> Result<Search> {
        let periods = self
            .design
            .season
            .map_or(usize::MAX, |season| self.frame.steps / season.period);
        let is_untied = self.design.ties.is_none();
        if periods >= MANY_PERIODS && is_untied {
            return search::of_samples(settings, windows, splits);
        }
        let is_plain = is_untied
            && !self.has_gaps
            && self.design.patterns.is_none()
            && self.design.lags == self.frame.lags;
        let folds: Vec<Split> = splits.iter().collect();
        search::explore(settings, search::width_unit(settings, windows)?, |kernel| {
            if let Some((seasonality, season)) = self.design.season.zip(self.season)
                && is_plain
                && kernel == Kernel::Linear
                && splits.irregular.is_none()
                && periods >= ENOUGH_PERIODS
                && let Some(summable) = Summable::new(settings, kernel, windows)?
            {
                return self.corrected_folds(
                    settings,
                    &summable,
                    windows,
                    splits,
                    seasonality,
                    season,
                );
            }
            folds
                .par_iter()
                .map(|split| self.fresh_fold(settings, kernel, split))
                .collect()
        })
    }

    fn fresh_fold(&self, settings: &Settings, kernel: Kernel, split: &Split) -> Result<Fold> {
        let windows = Windows::new(self.series, self.design, self.frame, Some(split))?;
        let windows = Training::new(windows.inputs()?, windows.responses()?, None)?;
        Fold::of_samples(
            settings,
            kernel,
            &windows.subset(&split.train),
            &windows.subset(&split.test),
        )
    }

    /// The same folds from one pass over the windows. Another season moves all windows of one phase
    /// alike, and so changes only the scatter between the phases.
    fn corrected_folds(
        &self,
        settings: &Settings,
        summable: &Summable,
        windows: &Training<'_, T>,
        splits: &Splits,
        seasonality: Seasonality,
        season: &Tensor,
    ) -> Result<Vec<Fold>> {
        let grams = settings.needed_grams(windows.response_shape());
        let part = |starts: &Vec<usize>| {
            Ok(Part {
                sums: summable.sums(&windows.subset(starts), &grams)?,
                phases: Phases::of(windows, starts, seasonality.period)?,
            })
        };
        let parts = splits.parts.iter().map(part).collect::<Result<Vec<_>>>()?;
        let fold = |(held_out, split): (usize, Split)| {
            let known = self.frame.known(&split);
            let mut change = season.clone();
            vector::add_scaled(
                change.as_mut_slice(),
                -1.0,
                seasonality
                    .learn(self.series, |step| known[step])?
                    .as_slice(),
            );
            let moved = |parts: &[&Part]| -> Result<Sums> {
                let mut sums = Sums::total(parts.iter().map(|part| &part.sums))?;
                let mut phases = parts[0].phases.clone();
                parts[1..].iter().for_each(|part| phases.add(&part.phases));
                let old = phases.sums(windows, &grams)?;
                phases.shift(&change);
                sums.move_groups(&old, phases.sums(windows, &grams)?);
                Ok(sums)
            };
            let trains = |&i: &usize| i < held_out || (i > held_out && !splits.folds.is_forward());
            let train = Vec::from_iter((0..parts.len()).filter(trains).map(|i| &parts[i]));
            Fold::of_sums(
                settings,
                summable,
                moved(&train)?,
                &moved(&[&parts[held_out]])?,
            )
        };
        let folds = (usize::from(splits.folds.is_forward())..).zip(splits.iter());
        Vec::from_iter(folds).into_par_iter().map(fold).collect()
    }
}

/// What is kept of the windows that one fold holds out.
struct Part {
    sums: Sums,
    phases: Phases,
}

/// The windows that start at each phase.
#[derive(Clone)]
struct Phases {
    counts: Vec<f64>,
    /// A row for each phase: the sum of the inputs, and then of the responses.
    totals: Matrix,
}

impl Phases {
    fn of<T: Real>(windows: &Training<'_, T>, starts: &[usize], period: usize) -> Result<Self> {
        let inputs = windows.inputs();
        let width = inputs + windows.response_shape().iter().product::<usize>();
        let mut counts = vec![0.0; period];
        let mut totals = Matrix::zeros(period, width)?;
        for batch in starts.chunks(crate::samples::batch_rows(width)) {
            let x = windows.input_rows(batch)?;
            let y: Matrix = windows
                .response_rows(batch)?
                .into_tensor()?
                .into_matrix()
                .into_cast();
            for (i, start) in batch.iter().enumerate() {
                counts[start % period] += 1.0;
                let (x_total, y_total) = totals.row_mut(start % period).split_at_mut(inputs);
                vector::add_scaled(x_total, 1.0, x.row(i));
                vector::add_scaled(y_total, 1.0, y.row(i));
            }
        }
        Ok(Self { counts, totals })
    }

    fn add(&mut self, other: &Self) {
        vector::add_scaled(&mut self.counts, 1.0, &other.counts);
        self.totals.add_scaled(1.0, &other.totals);
    }

    /// Adds the seasonal `change` to each step of each window.
    fn shift(&mut self, change: &Tensor) {
        let step = change.len() / self.counts.len();
        for (phase, (total, count)) in self.totals.iter_rows_mut().zip(&self.counts).enumerate() {
            let changes = change.as_slice().chunks_exact(step).cycle().skip(phase);
            for (total, change) in total.chunks_exact_mut(step).zip(changes) {
                vector::add_scaled(total, *count, change);
            }
        }
    }

    /// The sums of the mean window of each phase, weighted by the number of windows.
    fn sums<T: Real>(&self, windows: &Training<'_, T>, grams: &[bool]) -> Result<Sums> {
        let phases = Vec::from_iter((0..self.counts.len()).filter(|&p| self.counts[p] > 0.0));
        let weights = Vec::from_iter(phases.iter().map(|&phase| self.counts[phase]));
        let mean = |i: usize, j: usize| self.totals[[phases[i], j]] / weights[i];
        let inputs = windows.inputs();
        let x = Matrix::from_fn(phases.len(), inputs, mean)?;
        let y = Matrix::from_fn(phases.len(), self.totals.cols() - inputs, |i, j| {
            mean(i, inputs + j)
        })?
        .into_tensor(&[&[phases.len()], windows.response_shape()].concat())?;
        Sums::new(x, y.view(), &weights, grams, y.view().norm())
    }
}
