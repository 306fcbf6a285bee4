//! `polyad fit` for a regression, from each of its sources.

use std::path::Path;

use anyhow::{Result, bail};
use polyad_io::{Metadata, Stored, check_array_path, save_array};
use polyad_regression::{Error, Fit, Folds, Lagged, Params, Score, Search, Statistics, Subspaces};
use polyad_tensor_core::passes::Step;
use polyad_tensor_core::{Stop, Tensor};

use super::model::{PRECISION, record_precision};
use super::statistics::{self, Samples};
use super::{RESPONSE_COLUMNS, RidgeArgs};
use crate::args::Optionally;
use crate::arrays::check_destination;
use crate::context::{Context, in_precision};
use crate::failure::Usage;
use crate::model::{Model, finish};
use crate::progress::watch;
use crate::report::Report;

/// Files with more entries than this are read in batches where the model allows it.
const STREAMED_ENTRIES: usize = 1 << 23;

impl RidgeArgs {
    pub(super) fn fit<E>(&self, params: Params<E>, context: &Context) -> Result<()> {
        let params = self.params(params, context)?;
        check_destination(&self.output)?;
        if let Some(table) = &self.search.cv_table {
            check_array_path(table)?;
            check_destination(table)?;
        }
        if let Some(series) = &self.series.series {
            return self.fit_series(params, series, context);
        }
        if !self.from_stats.is_empty() {
            let (statistics, metadata) =
                crate::statistics::load(&self.from_stats, Statistics::merge)?;
            return self.fit_statistics(params, &statistics, metadata, context);
        }
        let (sources, mut metadata) = Samples::open_all(&self.files, &self.weights, context)?;
        record_precision(&mut metadata, Samples::precision(&sources, context));
        let (count, width) = (
            sources.iter().map(Samples::count).sum::<usize>(),
            sources[0].inputs(),
        );
        let is_large = sources.iter().map(Samples::entries).sum::<usize>() > STREAMED_ENTRIES;
        if self.can_stream() && is_large && count >= width {
            let statistics = self.sum_up(&params, sources, context)?;
            return self.fit_statistics(params, &statistics, metadata, context);
        }
        self.fit_samples(params, sources, metadata, context)
    }

    /// Reads the samples in batches: once, or twice if they are sorted or have copies.
    fn sum_up<E>(
        &self,
        params: &Params<E>,
        mut sources: Vec<Samples>,
        context: &Context,
    ) -> Result<Statistics> {
        let count = sources.iter().map(Samples::count).sum();
        let parts = params.statistics().folds();
        if parts > count {
            bail!(Error::TooManyFolds {
                parts,
                samples: count
            });
        }
        let mut pass = params.pass(count);
        loop {
            statistics::accumulate(&mut pass, sources, context)?;
            match pass.finish() {
                Step::Again(next) => pass = next,
                Step::Done(statistics) => return Ok(statistics),
            }
            (sources, _) = Samples::open_all(&self.files, &self.weights, context)?;
        }
    }

    fn fit_samples<E>(
        &self,
        params: Params<E>,
        sources: Vec<Samples>,
        metadata: Metadata,
        context: &Context,
    ) -> Result<()> {
        in_precision!(
            Samples::precision(&sources, context),
            T => {
                let (x, y, weights) = Samples::read_all::<T>(sources)?;
                let fit = watch(|observer| {
                    params
                        .observer(observer)
                        .fit_weighted(x.view(), y.view(), &weights)
                })
                .map_err(suggest)?;
                let Score {
                    rmse,
                    baseline_rmse,
                    ..
                } = fit.model.score_weighted(x.view(), y.view(), &weights)?;
                let samples = weights.iter().filter(|&&weight| weight > 0.0).count();
                self.conclude(
                    &fit,
                    samples as u64,
                    (rmse, baseline_rmse),
                    metadata,
                    context,
                )
            }
        )
    }

    fn fit_statistics<E>(
        &self,
        params: Params<E>,
        statistics: &Statistics,
        metadata: Metadata,
        context: &Context,
    ) -> Result<()> {
        let fit = watch(|observer| params.observer(observer).fit_statistics(statistics))?;
        self.conclude(
            &fit,
            statistics.samples(),
            statistics.rmse(&fit.model)?,
            metadata,
            context,
        )
    }

    fn fit_series<E>(&self, params: Params<E>, path: &Path, context: &Context) -> Result<()> {
        let (lags, horizon) = (
            self.series.lags.unwrap_or(1),
            self.series.horizon.unwrap_or(1),
        );
        let lagged = Lagged::new(lags, horizon).with(self.series.period, Lagged::period);
        let input = context.shaped(context.open_series(path)?)?;
        let mut metadata = Metadata::new();
        input.record_columns(&mut metadata, RESPONSE_COLUMNS);
        record_precision(&mut metadata, context.precision(&[&input]));
        in_precision!(
            context.precision(&[&input]),
            T => {
                let series = input.read::<T>()?;
                let fit =
                    watch(|observer| params.observer(observer).fit_series(series.view(), lagged))
                        .map_err(suggest)?;
                let Score {
                    rmse,
                    baseline_rmse,
                    ..
                } = fit.model.score(series.view(), 0)?;
                self.conclude(
                    &fit,
                    (series.shape()[0] + 1 - lags - horizon) as u64,
                    (rmse, baseline_rmse),
                    metadata,
                    context,
                )
            }
        )
    }

    fn conclude<M: Model + Stored>(
        &self,
        fit: &Fit<M>,
        samples: u64,
        (rmse, baseline): (f64, f64),
        metadata: Metadata,
        context: &Context,
    ) -> Result<()> {
        match (&self.search.cv_table, &fit.search) {
            (Some(path), Some(search)) => save_table(path, search)?,
            (Some(_), None) => bail!(Usage(
                "--cv-table needs something to cross-validate, but every parameter was given"
                    .into()
            )),
            (None, _) => {}
        }
        let iterated = (fit.stop != Stop::Direct).then_some(fit);
        let found = Report::default()
            .put(
                "subspaces",
                fit.subspaces.map(|subspaces| subspaces.to_string()),
            )
            .put(PRECISION, metadata.get(PRECISION).cloned())
            .put("standardized", fit.standardized)
            .put("samples", samples)
            .put("train_rmse", rmse)
            .put("baseline_rmse", baseline)
            .put("cv_rmse", fit.search.as_ref().map(Search::rmse))
            .put(
                "cv_baseline_rmse",
                fit.search.as_ref().map(Search::baseline_rmse),
            )
            .put("split", fit.folds.map(Folds::name))
            .put("folds", fit.folds.map(Folds::count))
            .put("sweeps", iterated.map(|fit| fit.sweeps))
            .put("stop", iterated.map(|fit| fit.stop.to_string()));
        finish(&fit.model, found, metadata, &self.output, context)
    }
}

/// Adds the flag that would help.
pub(super) fn suggest(error: Error) -> anyhow::Error {
    match error {
        Error::NonFinite {
            what: "responses",
            value,
            ..
        } if value.is_nan() => anyhow::anyhow!("{error}; --missing treats NaN as a gap"),
        Error::KernelTooLarge { .. } => anyhow::anyhow!("{error}, as with --nystrom 2000"),
        error => error.into(),
    }
}

/// One row for each rank tuple of each trial.
fn save_table(path: &Path, search: &Search) -> Result<()> {
    let ranks = (0..search.best().errors.order()).map(|mode| format!("rank_{mode}"));
    let columns: Vec<String> = ["gamma", "ridge", "fitted_subspaces"]
        .map(String::from)
        .into_iter()
        .chain(ranks)
        .chain(["rmse".into()])
        .collect();
    let mut rows = Vec::new();
    for trial in search.trials() {
        for (position, error) in trial
            .errors
            .as_slice()
            .iter()
            .enumerate()
            .filter(|(_, error)| !error.is_nan())
        {
            rows.extend([
                trial.kernel.gamma().unwrap_or(f64::NAN),
                trial.ridge,
                f64::from(trial.subspaces == Subspaces::Fitted),
            ]);
            rows.extend(
                trial
                    .errors
                    .view()
                    .index_at(position)
                    .iter()
                    .map(|&index| (index + 1) as f64)
                    .chain([error.sqrt()]),
            );
        }
    }
    Ok(save_array(
        path,
        Tensor::from_vec(&[rows.len() / columns.len(), columns.len()], rows)?.view(),
        Some(&columns),
    )?)
}
