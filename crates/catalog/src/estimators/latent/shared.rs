//! What linear maps and latent variable models share.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Projection, Start};
use polyad_tensor_core::{Matrix, MatrixRef, Stop};

use crate::call::{Call, Face};
use crate::charts;
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Origin};
use crate::estimators::samples::{self, Samples, describe, per_input};
use crate::model::{Model, Verb};
use crate::report::Report;
use crate::schema::Schema;

pub(super) const STARTS: [(&str, Start); 2] =
    [("moments", Start::Moments), ("random", Start::Random)];

/// The verbs of a map that has a way back.
pub(super) const INVERTIBLE: &[Verb] = &[Verb::Transform, Verb::InverseTransform, Verb::Score];

pub(super) const MEAN: Attribute = from_array("mean_", "mean").help("The mean sample.");

pub(super) const ITERATION: &[Attribute] = &[
    Attribute::new("spectrum_", "ndarray", Origin::Key("spectrum")).help(
        "The leading eigenvalues of the moment that was decomposed, if any. One eigenvalue stands \
         out for each component, so a gap suggests their number.",
    ),
    Attribute::steps("steps"),
    Attribute::STOP,
];

/// `n_components_`, from the `key` of the description.
pub(super) const fn count(key: &'static str) -> Attribute {
    Attribute::new("n_components_", "int", Origin::Key(key)).help("The number of components.")
}

/// An attribute that is the model's `array`.
pub(super) const fn from_array(name: &'static str, array: &'static str) -> Attribute {
    Attribute::new(name, "ndarray", Origin::Array(array))
}

/// `components_`, with a row for each.
pub(super) const fn components(origin: Origin) -> Attribute {
    Attribute::new(
        "components_",
        "ndarray of shape (n_components, n_features)",
        origin,
    )
}

/// How an iteration went. The command shows enough of the `spectrum` to judge the `count` by.
pub(super) fn iteration(
    spectrum: &[f64],
    count: usize,
    steps: usize,
    stop: Stop,
    call: &Call,
) -> Report {
    let shown = match call.face {
        Face::Command => spectrum.len().min(count + 10),
        Face::Python => spectrum.len(),
    };
    Report::of("spectrum", &spectrum[..shown])
        .put("steps", steps)
        .put("stop", stop.to_string())
}

/// Figures that take another pass over the samples, which Python leaves to `evaluate`.
pub(super) fn costly(call: &Call, measure: impl FnOnce() -> Result<Report>) -> Result<Report> {
    match call.face {
        Face::Command => measure(),
        Face::Python => Ok(Report::default()),
    }
}

/// The numbers that the fit listed under `key`.
pub(super) fn recorded(schema: &Schema, key: &str) -> Vec<f64> {
    let list = schema.report.get(key).cloned().unwrap_or_default();
    serde_json::from_value(list).unwrap_or_default()
}

/// The chart of the spectrum that the fit found, if it has one.
pub(super) fn spectrum_chart(schema: &Schema) -> Vec<Chart> {
    let mut values = recorded(schema, "spectrum");
    values.retain(|&value| value > 0.0);
    Vec::from_iter((!values.is_empty()).then(|| charts::spectrum("Spectrum", values)))
}

/// The samples that `reconstruct` makes of the coordinates in `call`.
pub(super) fn inverse(
    schema: &Schema,
    call: &Call,
    reconstruct: impl FnOnce(MatrixRef<'_>) -> polyad_moments::Result<Matrix>,
) -> Result<Dataset<'static>> {
    let coordinates = Samples::of(call.input("X")?.array()?.by_component()?, &[])?;
    let rows = reconstruct(coordinates.rows())?;
    Ok(coordinates.answer(samples::like_training(rows, schema)))
}

/// The component of each sample, as an answer.
pub(super) fn assignments(components: Vec<u32>) -> Array<'static> {
    Array::vector(Vec::from_iter(components.into_iter().map(f64::from)))
}

impl Model for Projection {
    fn describe(&self, _: &Schema) -> Report {
        describe("projection", self.inputs()).put("rank", self.outputs())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Transform]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![
            per_input("mean", self.mean(), schema),
            Array::factor("weights", self.matrix(), schema.features(self.inputs())),
        ])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        samples::map(schema, call, |x| self.transform(x))
    }
}
