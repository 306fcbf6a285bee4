//! The two tables of every forecasting experiment: fixed settings, and everything cross-validated.

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_regression::{Fit, Holrr, Kernel, Lagged, Regressor, Ridge, Rrr, Subspaces};
use polyad_tensor_core::{Tensor, TensorRef};

use super::{BASELINES, Split, Windows, climatology, mean_rmse};
use crate::Context;
use crate::measure::{fastest, smallest, timed};
use crate::outcome::{Best, Bound, Outcome, Table, fixed, row, talks};

pub(crate) const LAGS: usize = 3;
const YEAR: usize = 12;

/// An estimator whose ridge, ranks, subspaces and kernel width are left to cross-validation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tuned {
    Ridge,
    Rrr,
    Holrr,
    RbfRidge,
    RbfHolrr,
    QuadraticHolrr,
    /// HOLRR on the series less its monthly means.
    SeasonalHolrr,
    /// The forecaster with nothing set but the horizon.
    Default,
}

impl Tuned {
    pub(crate) const LINEAR: [Self; 5] = [
        Self::Ridge,
        Self::Rrr,
        Self::Holrr,
        Self::SeasonalHolrr,
        Self::Default,
    ];
    pub(crate) const ALL: [Self; 8] = [
        Self::Ridge,
        Self::Rrr,
        Self::Holrr,
        Self::RbfRidge,
        Self::RbfHolrr,
        Self::QuadraticHolrr,
        Self::SeasonalHolrr,
        Self::Default,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Ridge => "ridge",
            Self::Rrr => "RRR",
            Self::Holrr => "HOLRR, as published",
            Self::RbfRidge => "RBF ridge",
            Self::RbfHolrr => "RBF HOLRR",
            Self::QuadraticHolrr => "quadratic HOLRR",
            Self::SeasonalHolrr => "seasonal HOLRR",
            Self::Default => "the default forecaster",
        }
    }

    /// The forecasts of the test windows, and the model. The last two need a chronological
    /// split.
    fn forecast(self, split: &Split, series: TensorRef<'_>) -> Result<(Tensor, Regressor)> {
        let x = split.train.x.view();
        let y = split.train.y.view();
        let rbf = Kernel::Rbf { gamma: None };
        let Fit { model, .. } = match self {
            Self::Ridge => Ridge::params().fit(x, y)?,
            Self::Rrr => Rrr::params().fit(x, y)?,
            Self::Holrr => Holrr::params().fit(x, y)?,
            Self::RbfRidge => Ridge::params().kernel(rbf).fit(x, y)?,
            Self::RbfHolrr => Holrr::params().kernel(rbf).fit(x, y)?,
            Self::QuadraticHolrr => Holrr::params()
                .kernel(Kernel::Polynomial {
                    degree: 2,
                    gamma: None,
                    coef0: 1.0,
                })
                .fit(x, y)?,
            Self::SeasonalHolrr => {
                return of_series(
                    split,
                    series,
                    Lagged::new(LAGS, split.train.horizon()).period(YEAR),
                );
            }
            Self::Default => {
                return of_series(split, series, Lagged::automatic(split.train.horizon()));
            }
        };
        Ok((model.predict(split.test.x.view())?, model))
    }
}

/// Learns from the months that the training windows cover, and continues the series up to each test
/// window's last input.
fn of_series(split: &Split, series: TensorRef<'_>, lagged: Lagged) -> Result<(Tensor, Regressor)> {
    let horizon = split.train.horizon();
    let known = series.slice(0, 0..split.train.starts.len() + LAGS + horizon - 1)?;
    let model = Holrr::params().fit_series(known, lagged)?.model;
    let mut forecasts = Vec::new();
    for &start in &split.test.starts {
        forecasts.extend(
            model
                .predict(series.slice(0, 0..start + LAGS)?, 0)?
                .into_vec(),
        );
    }
    Ok((
        Tensor::from_vec(split.test.y.shape(), forecasts)?,
        model.regressor().clone(),
    ))
}

/// The test errors of one estimator.
pub(crate) struct Errors {
    pub estimator: Tuned,
    pub chronological: f64,
    pub interleaved: Option<f64>,
}

/// One series under the protocol.
pub(crate) struct Comparison<'a> {
    series: TensorRef<'a>,
    split: Split,
    interleaved: Vec<Split>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(series: TensorRef<'a>, horizon: usize) -> Result<Self> {
        let windows = Windows::new(series, LAGS, horizon)?;
        Ok(Self {
            series,
            split: windows.chronological()?,
            interleaved: windows.interleaved()?,
        })
    }

    pub(crate) fn climatology(&self) -> Result<f64> {
        self.split.rmse(&climatology(&self.split)?)
    }

    /// Guards that five estimators with fixed settings have the errors of an independent
    /// implementation in NumPy.
    pub(crate) fn fixed(
        &self,
        ridge: f64,
        ranks: &[usize],
        references: [f64; 5],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let x = self.split.train.x.view();
        let y = self.split.train.y.view();
        let holrr = || Holrr::params().ranks(ranks).ridge(ridge);
        let rbf = Kernel::Rbf {
            gamma: Some(0.3 * x.shape()[0] as f64 / x.len() as f64),
        };
        let fits: [(&str, &dyn Fn() -> _); 5] = [
            ("ridge", &|| Ridge::params().ridge(ridge).fit(x, y)),
            ("RRR", &|| {
                Rrr::params().rank(ranks[0]).ridge(ridge).fit(x, y)
            }),
            ("HOLRR", &|| holrr().fit(x, y)),
            ("HOLRR, fitted subspaces", &|| {
                holrr().subspaces(Subspaces::Fitted).fit(x, y)
            }),
            ("RBF HOLRR", &|| holrr().kernel(rbf).ridge(1.0).fit(x, y)),
        ];
        let caption = format!(
            "Fixed settings, chronological split: ranks {ranks:?} and ridge {ridge}; for RBF, \
             ridge 1 and gamma 0.3 over the number of inputs."
        );
        let mut table = Table::new(
            caption,
            ["method", "test RMSE", "reference", "fitting time"],
        );
        table.push(row!["climatology", fixed(self.climatology()?, 8)]);
        for ((name, fit), reference) in fits.into_iter().zip(references) {
            let (fit, time) = fastest(3, fit)?;
            let error = self
                .split
                .rmse(&fit.model.predict(self.split.test.x.view())?)?;
            table.push(row![name, fixed(error, 8), fixed(reference, 8), time]);
            outcome.close_to(
                format!("{name} has the reference RMSE"),
                error,
                reference,
                1e-6,
            );
        }
        outcome.table(table);
        Ok(())
    }

    /// Tabulates the baselines and `estimators`. The ten interleaved splits are run for those in
    /// `interleaved`.
    pub(crate) fn tuned(
        &self,
        context: &Context,
        data: &str,
        estimators: &[Tuned],
        interleaved: &[Tuned],
        outcome: &mut Outcome,
    ) -> Result<Vec<Errors>> {
        let caption = format!(
            "{data}: test RMSE with everything chosen by cross-validation. The choices and the \
             time, search included, are of the chronological split."
        );
        let headings = [
            "method",
            "chronological",
            "interleaved",
            "ranks",
            "ridge",
            "fitting time",
        ];
        let split = &self.split;
        let mut table = Table::new(caption, headings).best_in_columns(Best::Lowest, [1, 2]);
        let mut errors = Vec::new();
        for (name, forecast) in BASELINES {
            table.push(row![
                name,
                fixed(split.rmse(&forecast(split)?)?, 4),
                fixed(mean_rmse(&self.interleaved, forecast)?, 4)
            ]);
        }
        let mut chart = Chart::new("Error by horizon")
            .x_label("months ahead")
            .y_label("test RMSE");
        chart = chart.series(
            self.by_horizon("climatology", &climatology(split)?)?
                .dashed(),
        );
        for &estimator in context.progress(estimators) {
            context.status(estimator.name());
            let ((forecast, model), time) = timed(|| estimator.forecast(split, self.series))?;
            let average = || {
                mean_rmse(&self.interleaved, |split| {
                    Ok(estimator.forecast(split, self.series)?.0)
                })
            };
            let is_interleaved = interleaved.contains(&estimator)
                && !matches!(estimator, Tuned::SeasonalHolrr | Tuned::Default);
            let chronological = split.rmse(&forecast)?;
            let interleaved = is_interleaved.then(average).transpose()?;
            let ranks = format!("{:?}", model.ranks());
            table.push(row![
                estimator.name(),
                fixed(chronological, 4),
                interleaved.map(|error| fixed(error, 4)),
                ranks,
                fixed(model.ridge(), 2),
                time
            ]);
            if matches!(
                estimator,
                Tuned::Ridge
                    | Tuned::Holrr
                    | Tuned::RbfHolrr
                    | Tuned::SeasonalHolrr
                    | Tuned::Default
            ) {
                chart = chart.series(self.by_horizon(estimator.name(), &forecast)?);
            }
            errors.push(Errors {
                estimator,
                chronological,
                interleaved,
            });
        }
        outcome.table(table);
        if split.test.horizon() > 1 {
            outcome.chart(
                "The chronological split, month by month of the forecast.",
                &chart,
            )?;
        }
        Ok(errors)
    }

    fn by_horizon(&self, name: &str, forecast: &Tensor) -> Result<Series> {
        Ok(Series::line(
            name,
            (1..)
                .map(f64::from)
                .zip(self.split.rmse_by_horizon(forecast)?),
        )
        .markers())
    }
}

/// Sets HOLRR against the estimators that ignore the tensor structure, under both kinds of split.
pub(crate) fn evidence(context: &Context, errors: &[Errors], outcome: &mut Outcome) {
    let mut compare = |split: &str, error_of: &dyn Fn(Tuned) -> f64| {
        outcome.evidence(
            &talks::FORECASTS,
            format!("{split}: HOLRR's test RMSE, against the better of ridge and RRR"),
            error_of(Tuned::Holrr),
            Bound::Below(smallest([Tuned::Ridge, Tuned::Rrr].map(error_of))),
        );
    };
    compare("chronological split", &|tuned| errors_of(errors, tuned).0);
    if context.is_quick() {
        outcome.left_out(&talks::FORECASTS);
    } else {
        compare("interleaved splits", &|tuned| errors_of(errors, tuned).1);
    }
}

/// The chronological and interleaved errors of `estimator`, or NaN where it was not run.
pub(crate) fn errors_of(errors: &[Errors], estimator: Tuned) -> (f64, f64) {
    let found = errors.iter().find(|errors| errors.estimator == estimator);
    found.map_or((f64::NAN, f64::NAN), |errors| {
        (errors.chronological, errors.interleaved.unwrap_or(f64::NAN))
    })
}
