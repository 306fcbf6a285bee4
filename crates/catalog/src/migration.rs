//! Reading and writing the schema of a model file, at any of its versions.
//!
//! Version 1 has no `schema` key. The command and Python each wrote keys of their own, and so may
//! any program that saves a model through `polyad-io`.

use anyhow::{Context as _, Result, bail};
use polyad_io::{Metadata, ModelFile};
use serde_json::{Value, json};

use crate::param::{Flag, Param};
use crate::report::Report;
use crate::schema::Schema;

const VERSION_KEY: &str = "schema";
const VERSION: u64 = 2;
/// The key in version 1 of the `estimator` that saved the model from Python, and of its `params`.
const PYTHON: &str = "python";
/// The keys in version 1 of the names of a table's columns, and where each belongs.
const COLUMNS: [(&str, &str); 4] = [
    ("columns", "modes"),
    ("input_columns", "modes"),
    ("words", "modes"),
    ("response_columns", "response_modes"),
];

/// The flags that version 1 reported under another key. It reported a `format`, given or not.
const REPORTED: [(&str, Option<&str>); 3] = [
    ("refine", Some("refined")),
    ("fine-tune", Some("fine_tuned")),
    ("format", None),
];

impl Schema {
    /// The schema of `file`. That of version 1 lacks the estimator and its parameters.
    pub(crate) fn of(file: &ModelFile) -> Result<Self> {
        let mut metadata = file.metadata().clone();
        match metadata.get(VERSION_KEY).and_then(Value::as_u64) {
            Some(VERSION) => drop(metadata.shift_remove(VERSION_KEY)),
            Some(newer) if newer > VERSION && metadata.contains_key("params") => bail!(
                "its schema has version {newer}, but this release reads up to {VERSION}; upgrade Polyad"
            ),
            _ => metadata = upgrade(metadata),
        }
        serde_json::from_value(metadata.into()).context("its metadata is damaged")
    }

    pub(crate) fn to_metadata(&self) -> Result<Metadata> {
        let mut metadata = Metadata::from_iter([(VERSION_KEY.to_owned(), VERSION.into())]);
        metadata.extend(serde_json::from_value::<Metadata>(serde_json::to_value(
            self,
        )?)?);
        Ok(metadata)
    }
}

fn upgrade(old: Metadata) -> Metadata {
    let is_valid = |key: &str, value: &Value| {
        key != VERSION_KEY && serde_json::from_value::<Schema>(json!({ key: value })).is_ok()
    };
    let mut new = Metadata::new();
    for (key, value) in old.into_iter().filter(|(key, _)| key != PYTHON) {
        let renamed = match COLUMNS.iter().find(|(old, _)| *old == key) {
            Some((_, place)) => (*place, json!([{}, { "labels": { "text": value } }])),
            None if key == "class_names" => ("classes", value.clone()),
            None => (key.as_str(), value.clone()),
        };
        // A program's own key may clash with one of the schema.
        match renamed {
            (place, value) if is_valid(place, &value) => new.insert(place.to_owned(), value),
            _ => new.insert(format!("user_{key}"), value),
        };
    }
    new
}

/// The Python class that saved a file of version 1.
pub(crate) fn saved_by(file: &ModelFile) -> Option<&str> {
    file.metadata().get(PYTHON)?.get("estimator")?.as_str()
}

/// The parameters of the model in a file of version 1: those that Python saved, or else those
/// that are `implied` by the model, or that the `shown` figures of it and of its fit give away.
pub(crate) fn recover_params(
    file: &ModelFile,
    table: &[&Param],
    implied: &Report,
    shown: &Report,
) -> Metadata {
    let saved = file.metadata().get(PYTHON).map(|python| &python["params"]);
    // A forecaster without a regressor left all that its model shows to the search.
    let chose_all = saved.and_then(|saved| saved.get("regressor")) == Some(&Value::Null);
    let recover = |param: &&Param| {
        let under_flag = match param.flag {
            _ if chose_all => None,
            Flag::Own(flag) => given(param, flag, shown),
            _ => None,
        };
        let candidates = [
            saved.and_then(|saved| saved.get(param.name)),
            implied.get(param.name),
            under_flag,
        ];
        let mut candidates = candidates.into_iter().flatten();
        let value = candidates.find_map(|value| param.check(value.clone(), param.name).ok())?;
        Some((param.name.to_owned(), value))
    };
    table.iter().filter_map(recover).collect()
}

/// The value that was given to the `flag` of `param`, if the `shown` figures tell it.
fn given<'a>(param: &Param, flag: &str, shown: &'a Report) -> Option<&'a Value> {
    let key = match REPORTED.iter().find(|(other, _)| *other == flag) {
        Some(&(_, key)) => key?.to_owned(),
        None => flag.replace('-', "_"),
    };
    // What the fit searched for was left unset.
    let was_tried = |candidates: &Value| candidates[0].get(&key).is_some();
    let was_chosen = param.unset.is_some() && shown.get("candidates").is_some_and(was_tried);
    shown.get(&key).filter(|_| !was_chosen)
}
