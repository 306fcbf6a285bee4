//! Five-month forecasts of British weather, beside the baselines.

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_regression::{Holrr, Regressor, Ridge, Rrr};
use polyad_tensor_core::{Tensor, TensorRef};

use crate::data::meteo_uk;
use crate::forecast::{BASELINES, Split, Windows, climatology, mean_rmse, standardise};
use crate::measure::{fastest, smallest};
use crate::outcome::{Best, Outcome, Table, fixed, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "meteo-uk",
    title: "Forecasting British weather",
    protocol: "Five monthly variables at the Met Office stations that have no gap from 1960 to 2000, \
        each series standardised over all its months. From three months, a model forecasts the \
        next five, as a tensor of horizon × station × variable. The chronological split tests on \
        the last fifth of the windows; the interleaved figure is the mean of ten splits that each \
        test on every tenth window. Nothing is tuned: the ridge is 100, RRR has rank 10 and HOLRR \
        has ranks (10,3,4,3).",
    data: &[Need::Required(&meteo_uk::SET)],
    run,
};

const LAGS: usize = 3;
const HORIZON: usize = 5;
const RIDGE: f64 = 100.0;
const RANKS: [usize; 4] = [10, 3, 4, 3];

struct Estimator {
    name: &'static str,
    fit: fn(TensorRef<'_>, TensorRef<'_>) -> Result<Regressor>,
    /// The chronological RMSE of an independent implementation in NumPy.
    reference: f64,
}

const ESTIMATORS: &[Estimator] = &[
    Estimator {
        name: "ridge",
        fit: |x, y| Ok(Ridge::params().ridge(RIDGE).fit(x, y)?.model),
        reference: 0.62954136,
    },
    Estimator {
        name: "RRR",
        fit: |x, y| Ok(Rrr::params().rank(RANKS[0]).ridge(RIDGE).fit(x, y)?.model),
        reference: 0.62217353,
    },
    Estimator {
        name: "HOLRR",
        fit: |x, y| Ok(Holrr::params().ranks(RANKS).ridge(RIDGE).fit(x, y)?.model),
        reference: 0.63726633,
    },
];

impl Estimator {
    fn train(&self, split: &Split) -> Result<Regressor> {
        (self.fit)(split.train.x.view(), split.train.y.view())
    }

    fn forecast(&self, split: &Split) -> Result<Tensor> {
        Ok(self.train(split)?.predict(split.test.x.view())?)
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let weather = meteo_uk::read(&context.folder(&meteo_uk::SET)?)?;
    let windows = Windows::new(standardise(weather.series)?.view(), LAGS, HORIZON)?;
    let (split, interleaved) = (windows.chronological()?, windows.interleaved()?);

    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "Test RMSE, in standard deviations of each series, and the fastest of five fits.",
        ["method", "chronological", "interleaved", "fitting time"],
    )
    .best_in_columns(Best::Lowest, [1, 2]);

    for (name, forecast) in BASELINES {
        let error = split.rmse(&forecast(&split)?)?;
        table.push(row![
            name,
            fixed(error, 4),
            fixed(mean_rmse(&interleaved, forecast)?, 4)
        ]);
    }

    let seasonal = climatology(&split)?;
    let mut chart = Chart::new("Error by horizon")
        .x_label("months ahead")
        .y_label("test RMSE")
        .series(by_horizon("climatology", &split, &seasonal)?.dashed());
    let mut errors = Vec::new();
    for estimator @ &Estimator {
        name, reference, ..
    } in context.progress(ESTIMATORS)
    {
        context.status(name);
        let (model, time) = fastest(5, || estimator.train(&split))?;
        let forecast = model.predict(split.test.x.view())?;
        let error = split.rmse(&forecast)?;
        let average = mean_rmse(&interleaved, |split| estimator.forecast(split))?;

        table.push(row![name, fixed(error, 4), fixed(average, 4), time]);
        chart = chart.series(by_horizon(name, &split, &forecast)?);
        outcome.close_to(
            format!("{name} has the reference RMSE"),
            error,
            reference,
            1e-6,
        );
        errors.push(error);
    }
    outcome.at_most(
        "climatology beats the best model",
        split.rmse(&seasonal)?,
        smallest(errors),
    );

    outcome.note(format!(
        "{} stations are complete: {}. The chronological split trains on {} windows and tests on {}.",
        weather.stations.len(),
        weather.stations.join(", "),
        split.train.starts.len(),
        split.test.starts.len()
    ));
    outcome.table(table);
    outcome.note(
        "Climatology wins. It forecasts the usual weather for the time of year, and it is told the \
         calendar month, which the models have to infer from three months of weather.",
    );
    outcome.chart(
        "The chronological split, month by month of the forecast.",
        &chart,
    )?;
    Ok(outcome)
}

fn by_horizon(name: &str, split: &Split, forecast: &Tensor) -> Result<Series> {
    let months_ahead = (1..).map(f64::from);
    Ok(Series::line(name, months_ahead.zip(split.rmse_by_horizon(forecast)?)).markers())
}
