//! What the fit of a regression found, as a report, a table and Python's attributes.

use anyhow::{Result, ensure};
use polyad_io::{Labels, Mode};
use polyad_regression::{self as regression, Error, Folds, Search, Subspaces};
use polyad_tensor_core::{Precision, Stop, Tensor};

use crate::call::{Call, Face};
use crate::data::Array;
use crate::error::Usage;
use crate::estimator::{Attribute, Fit, Origin, Port};
use crate::model::Model;
use crate::report::Report;
use crate::schema::Schema;

pub(super) const CV_TABLE: Port = Port::new("cv_table", "FILE")
    .flag("cv-table")
    .output()
    .help("Write a table of the cross-validated RMSE, with a row for each setting that was tried.");

pub(super) const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("ranks_", "list of int", Origin::Key("ranks"))
        .help("The ranks that were used: of the inputs, then of each response mode."),
    Attribute::new("alpha_", "float", Origin::Key("ridge")).help("The ridge that was used."),
    Attribute::new("gamma_", "float or None", Origin::Key("gamma"))
        .help("The scale of the kernel that was used, if it has one."),
    Attribute::new("standardized_", "bool", Origin::Key("standardized"))
        .help("Whether the inputs were scaled. The ridge and gamma then refer to the scaled ones."),
    Attribute::new("cv_rmse_", "float or None", Origin::Key("cv_rmse"))
        .help("The cross-validated RMSE of the chosen setting, if there was a search."),
    Attribute::new(
        "cv_baseline_rmse_",
        "float or None",
        Origin::Key("cv_baseline_rmse"),
    )
    .help("The cross-validated RMSE of always predicting the mean training response."),
    Attribute::new("split_", "str or None", Origin::Key("split"))
        .help("The kind of folds that the search used."),
    Attribute::new("n_splits_", "int or None", Origin::Key("folds"))
        .help("The number of folds that the search used."),
    Attribute::new(
        "cv_results_",
        "ndarray or None",
        Origin::Array(CV_TABLE.name),
    )
    .help(
        "With `store_cv_results`, a row for each setting that was tried. The columns are gamma, \
         the ridge, 1 if the subspaces were the fitted ones, each rank, and the RMSE.",
    ),
];

/// What a fit saw of its training samples.
pub(super) struct Training {
    pub names: Schema,
    pub precision: Option<Precision>,
    pub samples: u64,
    /// The RMSE of the model on them, and that of their mean. It takes a further pass, which only
    /// the command makes.
    pub errors: Option<(f64, f64)>,
}

/// Whether the model of `schema` was fitted in `f32`. Schemas of version 1 say so outside the report.
pub(super) fn was_single(schema: &Schema) -> bool {
    let name = schema
        .report
        .get("precision")
        .or(schema.other.get("precision"));
    name.is_some_and(|name| name == "f32")
}

pub(super) fn conclude<M: Model>(
    fit: regression::Fit<M>,
    training: Training,
    call: &Call,
) -> Result<Fit> {
    let search = fit.search.as_ref();
    let is_wanted = call.wanted.contains(&CV_TABLE.name);
    ensure!(
        search.is_some() || !is_wanted,
        Usage("--cv-table needs something to cross-validate, but every parameter was given".into())
    );
    let tabulated = search.filter(|_| is_wanted || call.is_given("store_cv_results"));
    let outputs = Vec::from_iter(tabulated.map(table).transpose()?);
    let is_iterated = fit.stop != Stop::Direct;
    let (rmse, baseline_rmse) = training.errors.unzip();
    let report = Report::of("subspaces", fit.subspaces.map(|name| name.to_string()))
        .put("precision", training.precision.map(|name| name.to_string()))
        .put("standardized", fit.standardized)
        .put("samples", training.samples)
        .put("train_rmse", rmse)
        .put("baseline_rmse", baseline_rmse)
        .put("cv_rmse", search.map(Search::rmse))
        .put("cv_baseline_rmse", search.map(Search::baseline_rmse))
        .put("split", fit.folds.map(Folds::name))
        .put("folds", fit.folds.map(Folds::count))
        .put("sweeps", is_iterated.then_some(fit.sweeps))
        .put("stop", is_iterated.then(|| fit.stop.to_string()));
    let mut fit = Fit::new(fit.model, report)
        .of_samples(&training.names.modes)
        .with_responses(&training.names.response_modes);
    fit.outputs = outputs;
    // Listed folds are as large as the data, and mean nothing without it.
    if call.params["cv"].is_array() {
        fit.schema.params.insert("cv".to_owned(), ().into());
    }
    Ok(fit)
}

/// Adds the parameter that would help.
pub(super) fn suggest(error: Error, call: &Call) -> anyhow::Error {
    let (missing, landmarks) = match call.face {
        Face::Command => ("--missing", "--nystrom 2000"),
        Face::Python => ("missing=True", "n_landmarks=2000"),
    };
    match error {
        Error::NonFinite {
            what: "responses",
            value,
            ..
        } if value.is_nan() => {
            anyhow::anyhow!("{error}; {missing} treats NaN as a gap")
        }
        Error::KernelTooLarge { .. } => anyhow::anyhow!("{error}, as with {landmarks}"),
        error => error.into(),
    }
}

/// One row for each rank tuple of each trial.
fn table(search: &Search) -> Result<Array<'static>> {
    let mut columns = Vec::from(["gamma", "ridge", "fitted_subspaces"].map(String::from));
    columns.extend((0..search.best().errors.order()).map(|mode| format!("rank_{mode}")));
    columns.push("rmse".to_owned());
    let mut rows = Vec::new();
    for trial in search.trials() {
        let errors = trial.errors.as_slice().iter().enumerate();
        for (position, error) in errors.filter(|(_, error)| !error.is_nan()) {
            let is_fitted = f64::from(trial.subspaces == Subspaces::Fitted);
            rows.extend([
                trial.kernel.gamma().unwrap_or(f64::NAN),
                trial.ridge,
                is_fitted,
            ]);
            let indices = trial.errors.view().index_at(position);
            rows.extend(indices.iter().map(|&index| (index + 1) as f64));
            rows.push(error.sqrt());
        }
    }
    let table = Tensor::from_vec(&[rows.len() / columns.len(), columns.len()], rows)?;
    let columns = Mode {
        name: None,
        labels: Some(Labels::Text(columns)),
    };
    Ok(Array::from(table)
        .named(CV_TABLE.name)
        .with_modes(vec![Mode::default(), columns]))
}
