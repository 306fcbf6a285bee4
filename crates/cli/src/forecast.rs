//! `polyad forecast`: a fit and its forecast in one step.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_catalog::{Input, Verb};

use crate::context::Context;
use crate::interval::{share, with_coverage};
use crate::output::Output;
use crate::progress::watch;

#[derive(Args)]
pub(crate) struct Forecast {
    /// The series, with a row for each step. Empty cells and skipped dates are gaps
    series: PathBuf,
    /// The number of steps to forecast
    #[arg(long, value_name = "N", default_value = "1")]
    horizon: NonZeroUsize,
    /// Add prediction intervals with this coverage, such as 0.9
    #[arg(long, value_name = "SHARE", value_parser = share)]
    interval: Option<f64>,
    /// Where to write the forecast [default: CSV on standard output]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Also draw the past, the forecast and its intervals, whose coverage is 0.9 unless --interval
    /// is given
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Also fit a model to the first four fifths of the series, and report its errors on the rest
    /// beside those of the last value, the last season and the seasonal mean
    #[arg(long)]
    backtest: bool,
    /// The number of past steps that a forecast uses [default: cross-validated]
    #[arg(long, value_name = "N")]
    lags: Option<NonZeroUsize>,
    /// The number of steps in a season, or 1 for no season [default: found from the dates and the
    /// data]
    #[arg(long, value_name = "N")]
    period: Option<NonZeroUsize>,
    /// Also predict each site from its own past, with autoregressive weights that all sites share
    /// [default: cross-validated]
    #[arg(long)]
    tied: bool,
    /// Do not use shared autoregressive weights
    #[arg(long, conflicts_with = "tied")]
    no_tied: bool,
}

pub(crate) fn run(request: &Forecast, context: &Context) -> Result<()> {
    let output = Output::new(request.output.as_deref(), Verb::Interval, context)?;
    let plot = Output::new(request.plot.as_deref(), Verb::Plot, context)?;
    let with_interval = request.interval.is_some();
    let with_charts = request.plot.is_some();
    let tied = (request.tied || request.no_tied).then_some(request.tied);
    let call = with_coverage(context.call(), request.interval)
        .with_input(Input::file("X", &request.series, &context.reading()))
        .with_param("random_state", context.seed)
        .with_param("horizon", request.horizon.get())
        .with_param("lags", request.lags.map(usize::from))
        .with_param("period", request.period.map(usize::from))
        .with_param("tied", tied)
        .with_param(
            "intervals",
            with_interval || with_charts || request.backtest,
        )
        .with_param("backtest", request.backtest);
    let forecast = watch(call, |call| {
        polyad_catalog::forecast(call, with_interval, with_charts)
    })?;
    let mut report = forecast.report.put("interval", request.interval);
    if with_charts {
        report = report.join(plot.draw(&forecast.charts)?);
    }
    output.write_with(forecast.steps, report)
}
