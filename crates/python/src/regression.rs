//! Regression and forecasts.

use anyhow::Result;
use polyad_regression::{
    Fit, Folds, Forecaster, Holrr, Kernel, Lagged, Method, Params, Regressor, Ridge, Rrr, Subspaces,
};

use crate::object::{Object, model};
use crate::request::{Request, given, in_precision};
use crate::value::{Value, fitted, map};

/// Evaluates `$body` with `$params` of the estimator that the request names.
macro_rules! with_params {
    ($r:expr, $params:ident => $body:expr) => {
        match $r.need::<String>("method")?.as_str() {
            "ridge" => {
                let $params = $crate::regression::ridge($r)?;
                $body
            }
            "rrr" => {
                let $params = $crate::regression::rrr($r)?;
                $body
            }
            _ => {
                let $params = $crate::regression::holrr($r)?;
                $body
            }
        }
    };
}
pub(crate) use with_params;

pub(crate) fn ridge(r: &Request<'_>) -> Result<Params<Ridge>> {
    shared(r, Ridge::params())
}

pub(crate) fn rrr(r: &Request<'_>) -> Result<Params<Rrr>> {
    shared(r, given!(r, Rrr::params(), "rank" => rank))
}

pub(crate) fn holrr(r: &Request<'_>) -> Result<Params<Holrr>> {
    let mut params = given!(
        r,
        Holrr::params(),
        "ranks" => ranks: Vec<usize>,
        "refine" => refine
    );
    if r.get::<String>("subspaces")?.is_some() {
        params = params.subspaces(r.choice(
            "subspaces",
            &[
                ("responses", Subspaces::Responses),
                ("fitted", Subspaces::Fitted),
            ],
        )?);
    }
    shared(r, params)
}

fn shared<E>(r: &Request<'_>, params: Params<E>) -> Result<Params<E>> {
    let (gamma, degree, coef0) = (
        r.get("gamma")?,
        r.get("degree")?.unwrap_or(3),
        r.get("coef0")?.unwrap_or(1.0),
    );
    let kernel = r.choice(
        "kernel",
        &[
            ("linear", Kernel::Linear),
            ("rbf", Kernel::Rbf { gamma }),
            (
                "poly",
                Kernel::Polynomial {
                    degree,
                    gamma,
                    coef0,
                },
            ),
            ("precomputed", Kernel::Precomputed),
        ],
    )?;
    let params = given!(
        r,
        params,
        "alpha" => ridge,
        "alphas" => ridge_grid: Vec<f64>,
        "fit_intercept" => intercept,
        "standardize" => standardize,
        "n_landmarks" => nystrom,
        "missing" => missing
    );
    let folds = r
        .get("cv")?
        .map(|count| {
            r.choice(
                "split",
                &[
                    ("auto", Folds::Automatic(count)),
                    ("blocked", Folds::Blocked(count)),
                    ("shuffled", Folds::Shuffled(count)),
                    ("forward", Folds::Forward(count)),
                ],
            )
        })
        .transpose()?;
    Ok(folds
        .into_iter()
        .fold(params, Params::folds)
        .kernel(kernel)
        .seed(r.seed()?)
        .observer(r.observer()))
}

pub(crate) fn conclude<M: Object + 'static>(fit: Fit<M>) -> Value {
    let search = fit.search.as_ref();
    let found = map!(
        "cv_rmse" => search.map(|search| search.rmse()),
        "cv_baseline_rmse" => search.map(|search| search.baseline_rmse()),
        "split" => Value::json(fit.folds.map(Folds::name)),
        "n_splits" => fit.folds.map(Folds::count),
        "standardized" => fit.standardized
    );
    fitted(fit.model, found)
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(in_precision!(
        r,
        "x",
        T => match name {
            "regression" if r.has("weights") => with_params!(
                r,
                params => conclude(params.fit_weighted::<T>(
                    r.tensor("x")?,
                    r.tensor("y")?,
                    r.floats("weights")?
                )?)
            ),
            "regression" => with_params!(
                r,
                params => conclude(params.fit::<T>(r.tensor("x")?, r.tensor("y")?)?)
            ),
            "forecaster" => {
                let lagged = given!(
                    r,
                    Lagged::new(r.need("lags")?, r.need("horizon")?),
                    "period" => period
                );
                with_params!(
                    r,
                    params => conclude(params.fit_series::<T>(r.tensor("x")?, lagged)?)
                )
            }
            _ => return Ok(None),
        }
    )))
}

model!(Regressor, |model, r| {
    "attributes" => map!(
        "method" => Value::json(match model.method() {
            Method::Ridge => "ridge",
            Method::Rrr => "rrr",
            _ => "holrr",
        }),
        "ranks" => model.ranks(),
        "alpha" => model.ridge(),
        "gamma" => model.kernel().gamma(),
        "intercept" => model.intercept()?,
        "input_shape" => model.input_shape(),
    ),
    "coefficients" => model.coefficients()?,
    "predict" => in_precision!(
        r,
        "x",
        T => Value::from(model.predict::<T>(r.tensor("x")?)?)
    ),
});

model!(Forecaster, |model, r| {
    "attributes" => map!(
        "lags" => model.lags(),
        "horizon" => model.horizon(),
        "season" => model.season(),
        "ranks" => model.regressor().ranks(),
        "alpha" => model.regressor().ridge()
    ),
    "predict" => in_precision!(
        r,
        "x",
        T => Value::from(model.predict::<T>(r.tensor("x")?, r.need("start")?)?)
    ),
});
