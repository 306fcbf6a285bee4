//! One real value for each string or picture, and the baseline that predicts their mean.

use anyhow::{Result, ensure};

use crate::data::{Array, Input};
use crate::estimator::{Attribute, Fit, Origin};
use crate::model::Model;
use crate::report::Report;
use crate::schema::Schema;

pub(super) const RMSE: Attribute = Attribute::new("rmse_", "float", Origin::Key("train_rmse"))
    .help("The root mean squared error on the training data.");

/// The finite values of `count` samples, as one column or one row. Messages call the samples `what`.
pub(super) fn read(input: &Input, count: usize, what: &str) -> Result<Vec<f64>> {
    of(input.array()?, count, what)
}

/// As [`read`], from an `array` that may have been paired with the samples.
pub(super) fn of(array: Array<'_>, count: usize, what: &str) -> Result<Vec<f64>> {
    let name = &array.name;
    let width = array.width();
    ensure!(
        array.rows() == 1 || width == 1,
        "{name}: there are {width} columns, but this model takes one value for each of the {what}"
    );
    let found = array.rows() * width;
    ensure!(
        found == count,
        "{name}: there are {found} values for {count} {what}"
    );
    Ok(array.read()?.finite()?.into_vec())
}

/// The fit of a `model` with this `rmse` on the training `values`, whose mean it keeps. The errors
/// follow what was `found`.
pub(super) fn conclude(model: impl Model, found: Report, rmse: f64, values: &[f64]) -> Fit {
    let mean = values.iter().map(|value| value / values.len() as f64).sum();
    let mut fit = Fit::new(model, Report::default());
    fit.schema.baseline.mean_value = Some(mean);
    fit.schema.report = found.join(errors("train_rmse", rmse, values, &fit.schema));
    fit
}

/// A model's `rmse` on `values` under `key`, and that of the baseline if one was kept.
pub(super) fn errors(key: &str, rmse: f64, values: &[f64], schema: &Schema) -> Report {
    let baseline = |mean: f64| {
        let residuals = values.iter().map(|value| value - mean);
        residuals.fold(0.0, f64::hypot) / (values.len() as f64).sqrt()
    };
    Report::of(key, rmse).put("baseline_rmse", schema.baseline.mean_value.map(baseline))
}
