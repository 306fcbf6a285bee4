//! Classes on their way into a classifier and out of it.

use anyhow::{Result, ensure};
use polyad_io::{Labels, Mode};
use polyad_tensor_core::Matrix;

use crate::call::{Call, Face};
use crate::data::{Array, Classes, Classified, Dataset};
use crate::estimator::{Attribute, Origin};
use crate::schema::Schema;

pub(super) const CLASSES: Attribute = Attribute::new("classes_", "ndarray", Origin::Python)
    .help("The labels of the classes, in the order of the columns of `predict_proba`.");

/// The classes at the port `y`, in the order of the `samples` of `X`.
pub(super) fn paired(samples: &[Mode], call: &Call) -> Result<Classified> {
    let y = call.input("y")?;
    y.classes()?
        .paired(&y.name(), &call.input("X")?.name(), samples)
}

/// The labels of a model's `count` classes: 0, 1, ... if it was saved without any.
pub(super) fn of_model(schema: &Schema, count: usize) -> Result<Classes> {
    let counted = || Classes::Integers((0..).take(count).collect());
    let classes = schema.classes.clone().unwrap_or_else(counted);
    ensure!(
        classes.names().len() == count,
        "the model's metadata does not list its {count} classes"
    );
    Ok(classes)
}

/// The place of each of the `true_classes` among a model's `known` ones, for its score.
pub(super) fn truth(true_classes: &Classified, known: &Classes, call: &Call) -> Vec<u32> {
    let places = true_classes.among(known);
    let count = known.names().len() as u32;
    if let unseen @ 1.. = places.iter().filter(|&&place| place == count).count() {
        let all = places.len();
        call.note(format!(
            "labels not seen in training count as errors: {unseen} of {all}"
        ));
    }
    places
}

/// The answer that gives the `samples` these `indices` into `classes`.
pub(super) fn predicted(
    classes: Classes,
    indices: Vec<u32>,
    samples: &[Mode],
    schema: &Schema,
) -> Result<Dataset<'static>> {
    let mut modes = vec![samples.first().cloned().unwrap_or_default()];
    modes.extend(schema.response_modes.get(1).cloned());
    Ok(Dataset::Classes(Classified::new(classes, indices, modes)?))
}

/// The answer with a row of `probabilities` for each of the `samples`. In a file, a header of bare
/// numbers would pass for one more row.
pub(super) fn probabilities(
    classes: &Classes,
    probabilities: Matrix,
    samples: &[Mode],
    call: &Call,
) -> Dataset<'static> {
    let headings = classes
        .names()
        .into_iter()
        .map(|name| format!("class {name}"));
    let columns = Mode {
        name: Some("class".to_owned()),
        labels: Some(match call.face {
            Face::Command => Labels::Text(headings.collect()),
            Face::Python => classes.labels(),
        }),
    };
    let array = Array::from(probabilities).with_modes(vec![Mode::default(), columns]);
    array.for_samples(samples).into()
}
