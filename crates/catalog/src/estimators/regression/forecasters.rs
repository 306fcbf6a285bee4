//! The three regressions on the windows of a series.

use anyhow::{Result, ensure};
use polyad_io::plot::Chart;
use polyad_io::{Calendar, Labels, Mode};
use polyad_regression::{Forecaster, Holrr, Lagged, Params, Ridge, Rrr};
use polyad_tensor_core::Real;

use super::findings::{self, CV_TABLE, Training, conclude, suggest};
use super::model::{prediction_precision, scores};
use super::params::{ALPHA, Method, RANK, RANKS, REFINE, SHARED};
use super::series::{self, Series};
use crate::call::{Call, Face, Optionally};
use crate::data::{Array, Dataset};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;
use crate::{charts, in_precision};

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
        .python_default("1")
        .requires(SERIES.name)
        .help("The steps of a series that a forecast looks back."),
    Param::new("horizon", "horizon", Type::Count)
        .default("1")
        .requires(SERIES.name)
        .help("The steps that a forecast looks ahead."),
    Param::new("period", "period", Type::Count)
        .unset("no season")
        .requires(SERIES.name)
        .help("Remove a seasonal mean of this period, and add it back to forecasts."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("lags_", "int", Origin::Key("lags")).help("The steps that it looks back."),
    Attribute::new("horizon_", "int", Origin::Key("horizon")).help("The steps that it forecasts."),
    Attribute::new("season_", "ndarray or None", Origin::Array("season"))
        .help("The mean at each phase of the period, from the first step of the training series."),
];

fn fit<E: Method>(call: &Call) -> Result<Fit> {
    let params = E::builder(call)?;
    let array = series::open(call, &[])?;
    in_precision!(call.precision(&[&array]), T => {
        solve(&params, &Series::<T>::read(array, usize::MAX)?, call)
    })
}

fn solve<E, T: Real>(params: &Params<E>, series: &Series<'_, T>, call: &Call) -> Result<Fit> {
    let lagged = Lagged::new(call.get("lags")?, call.get("horizon")?);
    let lagged = lagged.with(call.optional("period")?, Lagged::period);
    let steps = series.values.view();
    let fit = params.fit_series(steps, lagged);
    let fit = fit.map_err(|error| suggest(error, call))?;
    let score = (call.face == Face::Command).then(|| fit.model.score(steps, 0));
    let training = Training {
        names: Schema::default(),
        precision: Some(T::PRECISION),
        samples: lagged.windows(steps)?.0.shape()[0] as u64,
        errors: score
            .transpose()?
            .map(|score| (score.rmse, score.baseline_rmse)),
    };
    let mut fit = conclude(fit, training, call)?.of_samples(&series.values.modes);
    fit.schema.calendar = series.calendar();
    Ok(fit)
}

/// The modes of the training series, which a schema of version 1 keeps as those of responses.
fn series_modes(schema: &Schema) -> &[Mode] {
    if schema.modes.is_empty() {
        &schema.response_modes
    } else {
        &schema.modes
    }
}

/// The names of the regression on the windows, whose steps count from the last that is known.
fn of_windows(model: &Forecaster, schema: &Schema) -> Schema {
    let modes = |name: &str, steps: Vec<i64>| {
        let steps = Mode {
            name: Some(name.to_owned()),
            labels: Some(Labels::Integers(steps)),
        };
        let later = series_modes(schema).iter().skip(1).cloned();
        [Mode::default(), steps].into_iter().chain(later).collect()
    };
    Schema {
        modes: modes("lag", (1 - model.lags() as i64..=0).collect()),
        response_modes: modes("horizon", (1..=model.horizon() as i64).collect()),
        ..Schema::default()
    }
}

fn period(model: &Forecaster) -> Option<usize> {
    model.season().map(|season| season.shape()[0])
}

/// The phase at which `series` begins: what its dates tell, or else what `call` does.
fn start<T: Real>(
    model: &Forecaster,
    series: &Series<'_, T>,
    calendar: Option<&Calendar>,
    call: &Call,
) -> Result<usize> {
    let given = call.optional::<usize>("start")?;
    let Some(dated) = calendar.map_or(Ok(None), |calendar| series.start_on(calendar))? else {
        return Ok(given.unwrap_or(0));
    };
    let period = period(model).unwrap_or(1);
    let phase = dated.rem_euclid(period as i64) as usize;
    ensure!(
        given.is_none_or(|given| given % period == phase),
        "by its dates the series begins {dated} steps after the training series did, which {} \
         contradicts; leave that out",
        call.spell("start")
    );
    Ok(phase)
}

impl Model for Forecaster {
    fn describe(&self, schema: &Schema) -> Report {
        self.regressor()
            .describe(schema)
            .put("lags", self.lags())
            .put("horizon", self.horizon())
            .put("period", period(self))
    }

    fn implied_params(&self) -> Report {
        self.regressor().implied_params()
    }

    fn verbs(&self) -> &'static [Verb] {
        self.regressor().verbs()
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["start"]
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
        Ok(Vec::from_iter(season))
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

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let array = series::open(call, series_modes(schema))?;
        let calendar = schema.calendar.as_ref().and_then(Calendar::new);
        in_precision!(prediction_precision(&array, schema, call), T => {
            let series = Series::<T>::read(array, self.lags())?;
            let start = start(self, &series, calendar.as_ref(), call)?;
            let forecast = Array::from(self.predict(series.values.view(), start)?);
            let time = Mode {
                name: series.values.modes[0].name.clone(),
                labels: series.next(calendar.as_ref(), self.horizon()),
            };
            Ok(forecast.with_modes(series_modes(schema).to_vec()).for_samples(&[time]).into())
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        ensure!(
            call.inputs.len() == 1,
            Usage("a forecaster is scored on one file: a series".into())
        );
        let array = series::open(call, series_modes(schema))?;
        let calendar = schema.calendar.as_ref().and_then(Calendar::new);
        in_precision!(call.precision(&[&array]), T => {
            let series = Series::<T>::read(array, usize::MAX)?;
            let start = start(self, &series, calendar.as_ref(), call)?;
            Ok(scores(self.score(series.values.view(), start)?))
        })
    }
}
