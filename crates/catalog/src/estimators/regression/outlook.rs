//! What a fitted forecaster says of the steps after a series: forecasts, intervals and charts.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use polyad_io::plot::{self, Chart};
use polyad_io::{Calendar, Labels, Mode};
use polyad_regression::{Backtest, Forecaster};
use polyad_tensor_core::{Real, Tensor};

use super::series::Series;
use crate::call::Call;
use crate::data::{Array, labelled};
use crate::report::Report;
use crate::schema::Schema;

/// The entries that get a chart.
const PLOTTED_ENTRIES: usize = 12;
/// A chart shows three periods or four horizons of the past, within these numbers of steps.
const PLOTTED_PAST: (usize, usize) = (48, 2000);
const BOUNDS: [&str; 3] = ["forecast", "low", "high"];

/// The modes of the training series, which a schema of version 1 keeps as those of responses.
pub(super) fn series_modes(schema: &Schema) -> &[Mode] {
    if schema.modes.is_empty() {
        &schema.response_modes
    } else {
        &schema.modes
    }
}

/// A series that a model is to continue.
pub(super) struct Outlook<'a, T: Real> {
    model: &'a Forecaster,
    series: Series<T>,
    /// The phase at which the series begins.
    start: usize,
    /// The modes of a forecast.
    modes: Vec<Mode>,
    /// Whether the fit chose the lags, so that nobody could know how many steps to give.
    chose_lags: bool,
}

impl<'a, T: Real> Outlook<'a, T> {
    /// Finds the phase of `series`: from its dates, or else from `call`, or else from its values.
    pub(super) fn new(
        model: &'a Forecaster,
        schema: &Schema,
        mut series: Series<T>,
        call: &Call,
    ) -> Result<Self> {
        let calendar = schema.calendar.as_ref().and_then(Calendar::new);
        let dated = (calendar.as_ref()).map_or(Ok(None), |calendar| series.follow(calendar))?;
        let given = call.optional::<usize>("start")?;
        let period = model.period();
        let start = match (dated, given) {
            (Some(dated), _) => {
                let phase = dated.rem_euclid(period as i64) as usize;
                ensure!(
                    given.is_none_or(|given| given % period == phase),
                    "by its dates the series begins {dated} steps after the training series did, \
                     which {} contradicts; leave that out",
                    call.spell("start")
                );
                phase
            }
            (None, Some(given)) => given % period,
            (None, None) => {
                let found = model.find_start(series.steps.view());
                found.map_err(|error| series.explain(error))?
            }
        };
        Ok(Self::from_phase(model, schema, series, start))
    }

    /// For a `series` that is known to begin at the phase `start`.
    pub(super) fn from_phase(
        model: &'a Forecaster,
        schema: &Schema,
        series: Series<T>,
        start: usize,
    ) -> Self {
        let calendar = schema.calendar.as_ref().and_then(Calendar::new);
        let time = Mode {
            name: series.modes[0].name.clone(),
            labels: series.next(calendar.as_ref(), model.horizon()),
        };
        let later = series_modes(schema).iter().skip(1).cloned();
        Self {
            model,
            series,
            start,
            modes: [time].into_iter().chain(later).collect(),
            chose_lags: schema.params.get("lags").is_some_and(|lags| lags.is_null()),
        }
    }

    /// The answer to `question` about the steps and their phase. Chosen lags that reach before the
    /// series find gaps there.
    fn ask<A>(
        &self,
        question: impl Fn(&Tensor<T>, usize) -> polyad_regression::Result<A>,
    ) -> Result<A> {
        let lacking = self.model.lags().saturating_sub(self.series.len());
        let answer = if lacking > 0 && self.chose_lags {
            let period = self.model.period();
            let start = self.start + period - lacking % period;
            question(&self.series.after_gaps(lacking)?, start)
        } else {
            question(&self.series.steps, self.start)
        };
        answer.map_err(|error| self.series.explain(error))
    }

    fn point(&self) -> Result<Tensor<T>> {
        self.ask(|steps, start| self.model.predict(steps.view(), start))
    }

    fn ends(&self, coverage: f64) -> Result<(Tensor<T>, Tensor<T>)> {
        self.ask(|steps, start| self.model.predict_interval(steps.view(), start, coverage))
    }

    pub(super) fn forecast(&self) -> Result<Array<'static>> {
        let forecast = Array::from(self.point()?).with_modes(self.modes.clone());
        Ok(forecast.for_samples(&self.modes))
    }

    /// The forecast with the ends of its intervals, along a further, last mode.
    pub(super) fn interval(&self, coverage: f64) -> Result<Array<'static>> {
        let point = self.point()?;
        let (low, high) = self.ends(coverage)?;
        let sides = [&point, &low, &high];
        let entries = (0..point.len()).flat_map(|at| sides.map(|side| side.as_slice()[at]));
        let shape = [point.shape(), &[BOUNDS.len()]].concat();
        let mut modes = self.modes.clone();
        match self.bounded_columns() {
            Some(columns) => modes[1].labels = Some(columns),
            None => {
                modes.resize(point.order(), Mode::default());
                let bounds = Labels::Text(BOUNDS.map(String::from).into());
                modes.push(labelled("bound", bounds));
            }
        }
        let bounded = Array::from(Tensor::from_vec(&shape, entries.collect())?);
        Ok(bounded.with_modes(modes))
    }

    /// For a table, each column `a` followed by `a_low` and `a_high`, unless two would share a name.
    fn bounded_columns(&self) -> Option<Labels> {
        let [_, columns] = &self.modes[..] else {
            return None;
        };
        let numbered = || Labels::Integers((0..self.series.width() as i64).collect());
        let names = columns.labels.clone().unwrap_or_else(numbered).to_strings();
        let with_ends = |name: &String| ["", "_low", "_high"].map(|end| format!("{name}{end}"));
        let names = Vec::from_iter(names.iter().flat_map(with_ends));
        let are_distinct = HashSet::<&String>::from_iter(&names).len() == names.len();
        are_distinct.then_some(Labels::Text(names))
    }

    /// For each of the first entries, its recent past, its forecast and any intervals.
    pub(super) fn charts(&self, coverage: f64, call: &Call) -> Result<Vec<Chart>> {
        let point = self.point()?;
        let ends = self.model.has_intervals().then(|| self.ends(coverage));
        let ends = ends.transpose()?;
        let horizon = self.model.horizon();
        let width = self.series.width();
        let count = self.series.len();
        let shown = (3 * self.model.period()).max(4 * horizon);
        let first = count.saturating_sub(shown.clamp(PLOTTED_PAST.0, PLOTTED_PAST.1));
        let ticks = match (self.series.labels(), &self.modes[0].labels) {
            (Some(past), Some(next)) => [&past.to_strings()[first..], &next.to_strings()].concat(),
            _ => Vec::new(),
        };
        // Ticks are counted from the first that is shown, and bare steps from the first of all.
        let origin = if ticks.is_empty() {
            count
        } else {
            count - first
        };
        let names = self.series.entry_labels();
        let line = |steps: &[T], from: usize, entry: usize| {
            let readings = steps[entry..].iter().step_by(width);
            let points = (from..).zip(readings);
            Vec::from_iter(points.map(|(step, reading)| (step as f64, reading.to_f64())))
        };
        let chart = |entry: usize| {
            let title = match &names {
                Some(names) => names[entry].clone(),
                None if width == 1 => "Forecast".to_owned(),
                None => format!("Entry {:?}", &point.view().index_at(entry)[1..]),
            };
            let recent = &self.series.steps.as_slice()[first * width..];
            let past = line(recent, origin + first - count, entry);
            // The forecast and its band set out from the last reading.
            let latest = past
                .last()
                .copied()
                .filter(|(_, reading)| !reading.is_nan());
            let onward = |steps: &Tensor<T>| {
                latest
                    .into_iter()
                    .chain(line(steps.as_slice(), origin, entry))
            };
            let unnamed = if ticks.is_empty() { "step" } else { "" };
            let chart = Chart::new(title)
                .x_label(self.modes[0].name.as_deref().unwrap_or(unnamed))
                .x_ticks(ticks.clone())
                .series(plot::Series::line("past", past))
                .series(plot::Series::line("forecast", onward(&point)));
            let band = ends.iter().map(|(low, high)| {
                let name = format!("{}% interval", crate::rounded(100.0 * coverage, 4));
                plot::Series::band(name, onward(low), onward(high))
            });
            band.fold(chart, Chart::series)
        };
        if width > PLOTTED_ENTRIES {
            call.note(format!(
                "the plot shows the first {PLOTTED_ENTRIES} of {width} series"
            ));
        }
        Ok((0..width.min(PLOTTED_ENTRIES)).map(chart).collect())
    }

    /// The errors of the forecasts for every window of the series, beside those of the baselines.
    pub(super) fn score(&self, coverage: f64) -> Result<Report> {
        let explain = |error| self.series.explain(error);
        let steps = self.series.steps.view();
        let score = self.model.score(steps, self.start).map_err(explain)?;
        let rolled = self
            .model
            .backtest(steps, self.start, self.model.lags(), coverage);
        let baselines = errors(&rolled.map_err(explain)?.errors);
        Ok(super::model::scores(score)
            .join(baselines)
            .put("rmse", score.rmse))
    }
}

fn errors(errors: &polyad_regression::ForecastErrors) -> Report {
    Report::of("rmse", errors.model)
        .put("last_value_rmse", errors.last_value)
        .put("last_season_rmse", errors.last_season)
        .put("seasonal_mean_rmse", errors.seasonal_mean)
        .put("coverage", errors.coverage)
}

/// The keys of a fit's report that tell of its `backtest`.
pub(super) fn backtest_report(backtest: Option<&Backtest>) -> Report {
    let overall = backtest.map(|backtest| {
        Report::of("first_origin", backtest.first_origin)
            .put("origins", backtest.origins)
            .join(errors(&backtest.errors))
    });
    let by_step = backtest.map(|backtest| {
        let row = |(ahead, found): (usize, _)| Report::of("steps_ahead", ahead).join(errors(found));
        Vec::from_iter((1..).zip(&backtest.by_step).map(row))
    });
    Report::of("backtest", overall).put("backtest_by_step", by_step)
}
