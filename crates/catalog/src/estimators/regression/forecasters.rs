//! The three regressions on the windows of a series.

use anyhow::{Context as _, Result, ensure};
use polyad_io::plot::Chart;
use polyad_io::{Labels, Mode};
use polyad_regression::{Error, Forecaster, Holrr, Lagged, Params, Ridge, Rrr, Tied};
use polyad_tensor_core::{Real, Tensor};

use super::findings::{self, CV_TABLE, Training, conclude, suggest};
use super::model::prediction_precision;
use super::outlook::{Outlook, backtest_report, series_modes};
use super::params::{ALPHA, Method, RANK, RANKS, REFINE, SHARED};
use super::series::{self, Series};
use crate::call::{Call, Face, Optionally};
use crate::data::{Array, Dataset, labelled};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{COVERAGE, Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::{Schema, flattened, of_order};
use crate::{Fitted, charts, in_precision};

pub(crate) static RIDGE: Estimator = Estimator {
    name: "ridge-forecaster",
    command: "fit ridge",
    class: "Forecaster",
    about: "A forecast of a series from its last few steps",
    ports: &[SERIES, CV_TABLE],
    params: &[WINDOWS, &[ALPHA], SHARED],
    attributes: &[ATTRIBUTES, findings::ATTRIBUTES],
    kinds: &[Kind::of::<Forecaster>()],
    fit: fit::<Ridge>,
};

pub(crate) static RRR: Estimator = Estimator {
    name: "rrr-forecaster",
    command: "fit rrr",
    params: &[WINDOWS, &[RANK, ALPHA], SHARED],
    fit: fit::<Rrr>,
    ..RIDGE
};

pub(crate) static HOLRR: Estimator = Estimator {
    name: "holrr-forecaster",
    command: "fit holrr",
    params: &[WINDOWS, RANKS, &[REFINE, ALPHA], SHARED],
    fit: fit::<Holrr>,
    ..RIDGE
};

const SERIES: Port = Port::new("X", "FILE")
    .flag("series")
    .instead()
    .help("Forecast this series, whose mode 0 is time, in place of X and Y.");

const WINDOWS: &[Param] = &[
    Param::new("lags", "lags", Type::Count)
        .unset("cross-validated")
        .requires(SERIES.name)
        .help("The number of past steps from which a forecast is made."),
    Param::new("horizon", "horizon", Type::Count)
        .default("1")
        .requires(SERIES.name)
        .help("The number of future steps to forecast."),
    Param::new("period", "period", Type::Count)
        .unset("found from the dates and the data")
        .requires(SERIES.name)
        .help(
            "Remove a seasonal mean of this period, and add it back to forecasts. A period of 1 \
             means no season.",
        ),
    Param::new("tied", "tied", Type::Switch)
        .unset("cross-validated if the ranks or the ridge are, and else not")
        .requires(SERIES.name)
        .help(
            "Add an autoregression whose weights all sites share. A site is a single series, or a \
             group of series such as the variables of one station.",
        ),
    Param::switch("intervals", "intervals")
        .default("true")
        .requires(SERIES.name)
        .help("Learn the intervals of forecasts from held-out errors, which takes five more fits."),
    Param::switch("backtest", "backtest")
        .requires(SERIES.name)
        .help(
            "Also fit the first four fifths of the series alone, and report the errors of its \
             forecasts from each later step beside those of simple baselines.",
        ),
    COVERAGE
        .requires("backtest")
        .help("The share of the readings that the intervals of the backtest are asked to hold."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("lags_", "int", Origin::Key("lags"))
        .help("The number of past steps from which a forecast is made."),
    Attribute::new("horizon_", "int", Origin::Key("horizon"))
        .help("The number of future steps in a forecast."),
    Attribute::new("period_", "int or None", Origin::Key("period"))
        .help("The period that was given or found, if there is a season."),
    Attribute::new("season_", "ndarray or None", Origin::Array("season"))
        .help("The mean at each phase of the period, from the first step of the training series."),
    Attribute::new("tied_", "bool", Origin::Key("tied"))
        .help("Whether the model has an autoregression whose weights all sites share."),
    Attribute::new("site_mode_", "int or None", Origin::Key("site_mode")).help(
        "The mode of the series whose slices are the sites of the tied weights. With None, each \
         entry is a site.",
    ),
    Attribute::new(
        "tied_weights_",
        "ndarray or None",
        Origin::Array("tied_weights"),
    )
    .help(
        "The shared weights, by lag (the latest first), variable, step ahead and forecast \
         variable.",
    ),
    Attribute::new("backtest_", "dict or None", Origin::Key("backtest")).help(
        "With `backtest`, the RMSE of the forecasts and of the baselines, and the share of the \
         readings that fell within the intervals.",
    ),
    Attribute::new(
        "backtest_by_step_",
        "list of dict or None",
        Origin::Key("backtest_by_step"),
    )
    .help("The figures of the backtest for each step ahead."),
];

/// The keys of a fit's report that [`forecast`] passes on.
const CHOICES: [&str; 12] = [
    "steps",
    "gaps",
    "horizon",
    "lags",
    "period",
    "tied",
    "ranks",
    "ridge",
    "cv_rmse",
    "cv_baseline_rmse",
    "backtest",
    "backtest_by_step",
];

/// What [`forecast`] gives.
pub struct Forecast {
    /// The next steps, with the ends of their intervals if those were asked for.
    pub steps: Array<'static>,
    /// The past, the forecast and its band, if they were asked for.
    pub charts: Vec<Chart>,
    /// What was chosen, and how good it is.
    pub report: Report,
}

/// Fits the default forecaster to the series of `call`, which is read once, and continues it.
pub fn forecast(mut call: Call, with_interval: bool, with_charts: bool) -> Result<Forecast> {
    HOLRR.settle(&mut call)?;
    let params = Holrr::builder(&call)?;
    let coverage = call.get(COVERAGE.name)?;
    let array = series::open(&call, &[], None)?;
    in_precision!(call.precision(&[&array]), T => {
        let series = Series::<T>::read(array)?;
        let (model, fit) = solve(&params, &series, &call)?;
        ensure!(
            model.has_intervals() || !with_interval,
            "a series of {} steps is too short to learn the intervals of {} further ones",
            series.len(),
            model.horizon()
        );
        let (fitted, _) = Fitted::conclude(&HOLRR, fit, &call);
        let outlook = Outlook::from_phase(&model, fitted.schema(), series, 0);
        let steps = if with_interval { outlook.interval(coverage) } else { outlook.forecast() };
        let charts = with_charts.then(|| outlook.charts(coverage, &call));
        let found = fitted.report();
        let choices = CHOICES.map(|key| (key.to_owned(), found[key].clone()));
        Ok(Forecast {
            steps: steps?,
            charts: charts.transpose()?.unwrap_or_default(),
            report: Report(choices.into_iter().collect()),
        })
    })
}

fn fit<E: Method>(call: &Call) -> Result<Fit> {
    let params = E::builder(call)?;
    let array = series::open(call, &[], None)?;
    in_precision!(call.precision(&[&array]), T => {
        Ok(solve(&params, &Series::<T>::read(array)?, call)?.1)
    })
}

/// The forecaster of `series`, and the fit that holds it.
fn solve<E, T: Real>(
    params: &Params<E>,
    series: &Series<T>,
    call: &Call,
) -> Result<(Forecaster, Fit)> {
    let lagged = Lagged::automatic(call.get("horizon")?)
        .with(call.optional("lags")?, Lagged::lags)
        .with(call.optional("period")?, Lagged::period)
        .with(call.optional("tied")?, Lagged::tied)
        .likely_periods(&series.likely_periods())
        .intervals(call.get("intervals")?);
    let coverage = call.get(COVERAGE.name)?;
    let explain = |error| match error {
        Error::ShortSeries { .. } | Error::NeverObserved { .. } => series.explain(error),
        error => suggest(error, call),
    };
    let steps = series.steps.view();
    let fit = params.fit_series(steps, lagged).map_err(explain)?;
    let backtest = call.get::<bool>("backtest")?.then(|| {
        let backtest = params.backtest_series(steps, lagged, coverage);
        backtest
            .map_err(explain)
            .context("the backtest fits only the first four fifths of the series")
    });
    let backtest = backtest.transpose()?;
    let model = fit.model.clone();
    let score = (call.face == Face::Command).then(|| model.score(steps, 0));
    let training = Training {
        names: Schema::default(),
        precision: Some(T::PRECISION),
        samples: (series.len() + 1 - model.lags() - model.horizon()) as u64,
        errors: score
            .transpose()?
            .map(|score| (score.rmse, score.baseline_rmse)),
    };
    let mut fit = conclude(fit, training, call)?.of_samples(&series.modes);
    fit.schema.calendar = series.calendar();
    fit.schema.row_value.clone_from(&series.row_value);
    fit.schema.report = (fit.schema.report)
        .put("steps", series.len())
        .put("gaps", series.gaps())
        .join(backtest_report(backtest.as_ref()));
    Ok((model, fit))
}

/// A mode of steps, which count from the last that is known.
fn relative(name: &str, steps: impl Iterator<Item = i64>) -> Mode {
    labelled(name, Labels::Integers(steps.collect()))
}

fn ahead(model: &Forecaster) -> Mode {
    relative("horizon", 1..=model.horizon() as i64)
}

/// The names of the regression on the windows.
fn of_windows(model: &Forecaster, schema: &Schema) -> Schema {
    let modes = |steps: Mode| {
        let later = series_modes(schema).iter().skip(1).cloned();
        [Mode::default(), steps].into_iter().chain(later).collect()
    };
    let lags = model.regressor().input_shape()[0] as i64;
    Schema {
        modes: modes(relative("lag", 1 - lags..=0)),
        response_modes: modes(ahead(model)),
        ..Schema::default()
    }
}

/// The weights of `tied`, by lag, variable, step ahead and variable.
fn tied_weights(model: &Forecaster, tied: &Tied, schema: &Schema) -> Result<Array<'static>> {
    let weights = tied.weights();
    let count = weights.cols() / model.horizon();
    let lags = weights.rows() / count;
    let mut of_site = of_order(
        series_modes(schema),
        model.regressor().response_shape().len(),
    );
    match tied.site_mode() {
        Some(sites) => drop(of_site.remove(sites)),
        None => of_site.truncate(1),
    }
    let variables = |name: &str| Mode {
        name: Some(name.to_owned()),
        ..flattened(&of_site, count)
    };
    let modes = vec![
        relative("tied_lag", (1 - lags as i64..=0).rev()),
        variables("input_variable"),
        ahead(model),
        variables("response_variable"),
    ];
    let shape = [lags, count, model.horizon(), count];
    let weights = Tensor::from_vec(&shape, weights.clone().into_vec())?;
    Ok(Array::from(weights).named("tied_weights").with_modes(modes))
}

impl Model for Forecaster {
    fn describe(&self, schema: &Schema) -> Report {
        let weights = self.tied().map(Tied::weights);
        let shared = weights.map_or(0, |weights| weights.rows() * weights.cols());
        self.regressor()
            .describe(schema)
            .put("parameters", self.regressor().parameter_count() + shared)
            .put("lags", self.lags())
            .put("horizon", self.horizon())
            .put("period", self.season().map(|_| self.period()))
            .put("tied", self.tied().is_some())
            .put("site_mode", self.tied().and_then(Tied::site_mode))
            .put("intervals", self.has_intervals())
    }

    fn implied_params(&self) -> Report {
        self.regressor().implied_params()
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Interval, Verb::Plot, Verb::Score]
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["start", COVERAGE.name]
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.regressor().arrays(&of_windows(self, schema), dense)?;
        arrays.extend(self.attributes(schema)?);
        Ok(arrays)
    }

    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        let phases = Mode {
            name: Some("phase".to_owned()),
            labels: None,
        };
        let season = self.season().map(|season| {
            let season = Array::from(season.clone()).named("season");
            season
                .with_modes(series_modes(schema).to_vec())
                .for_samples(&[phases])
        });
        let tied = self.tied().map(|tied| tied_weights(self, tied, schema));
        Ok(season.into_iter().chain(tied.transpose()?).collect())
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let mut charts = self.regressor().charts(&of_windows(self, schema))?;
        if let Some(season) = self.season() {
            let means = season.clone().into_matrix();
            let title = "Seasonal means of the first series";
            charts.extend(charts::of_factor(Array::factor(
                title,
                &means,
                Mode::default(),
            ))?);
        }
        Ok(charts)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let array = series::open(call, series_modes(schema), Some(schema))?;
        let coverage = call.get(COVERAGE.name)?;
        in_precision!(prediction_precision(&array, schema, call), T => {
            let outlook = Outlook::new(self, schema, Series::<T>::read(array)?, call)?;
            Ok(match verb {
                Verb::Interval => outlook.interval(coverage)?.into(),
                Verb::Plot => Dataset::Charts(outlook.charts(coverage, call)?),
                _ => outlook.forecast()?.into(),
            })
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        ensure!(
            call.inputs.len() == 1,
            Usage("a forecaster is scored on one file: a series".into())
        );
        let array = series::open(call, series_modes(schema), Some(schema))?;
        in_precision!(call.precision(&[&array]), T => {
            let outlook = Outlook::new(self, schema, Series::<T>::read(array)?, call)?;
            outlook.score(call.get(COVERAGE.name)?)
        })
    }
}
