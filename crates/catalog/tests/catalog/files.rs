//! Model files of every release, and of other programs.

use std::path::Path;

use polyad_catalog::Fitted;
use polyad_decomp::Cp;
use polyad_io::{Labels, ModelFile, model};
use polyad_tensor_core::Matrix;
use serde_json::{Value, json};

fn reloaded(fitted: &Fitted) -> Fitted {
    Fitted::load(&ModelFile::from_bytes(fitted.to_bytes().unwrap()).unwrap()).unwrap()
}

/// A CP model of a 3 by 2 table, as it loads from a file with this `metadata`.
fn load(metadata: Value) -> anyhow::Result<Fitted> {
    let factor = |rows| Matrix::from_vec(rows, 1, vec![1.0; rows]).unwrap();
    let cp = Cp::new(vec![2.0], vec![factor(3), factor(2)])?;
    let bytes = model::to_bytes(&cp, metadata.as_object().unwrap())?;
    Fitted::load(&ModelFile::from_bytes(bytes)?)
}

#[test]
fn every_kept_file_opens_and_keeps_its_schema_when_it_is_saved_again() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models");
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let fitted = Fitted::load(&ModelFile::open(&path).unwrap());
        let fitted = fitted.unwrap_or_else(|error| panic!("{path:?}: {error:#}"));
        assert!(fitted.summary()["method"].is_string(), "{path:?}");
        assert_eq!(reloaded(&fitted).schema(), fitted.schema(), "{path:?}");
    }
}

#[test]
fn version_1_of_the_command_gives_its_columns_its_report_and_its_rank() {
    let fitted = load(json!({ "columns": ["a", "b"], "fit": { "error": 0.5 } })).unwrap();
    let columns = Labels::Text(vec!["a".to_owned(), "b".to_owned()]);
    assert_eq!(fitted.schema().modes[1].labels, Some(columns));
    assert_eq!(fitted.report()["error"], 0.5);
    assert_eq!(fitted.estimator().unwrap().class, "CP");
    assert_eq!(fitted.schema().params["rank"], 1);
}

#[test]
fn version_1_of_python_gives_its_class_and_its_parameters() {
    let python = json!({ "estimator": "RobustPCA", "params": { "rank": null, "max_iter": 7 } });
    let fitted = reloaded(&load(json!({ "python": python })).unwrap());
    assert_eq!(fitted.estimator().unwrap().class, "RobustPCA");
    assert_eq!(fitted.schema().params["rank"], Value::Null);
    assert_eq!(fitted.schema().params["max_iter"], 7);
}

#[test]
fn the_keys_of_another_program_survive_even_if_they_clash() {
    let fitted = load(json!({ "unit": "mm", "fit": "good", "columns": ["one too few"] })).unwrap();
    let summary = reloaded(&fitted).summary();
    assert_eq!(summary["unit"], "mm");
    assert_eq!(summary["user_fit"], "good");
    assert_eq!(fitted.arrays(false).unwrap()[2].modes[0].labels, None);
}

#[test]
fn a_newer_or_damaged_schema_is_refused() {
    let message = |metadata| format!("{:#}", load(metadata).err().unwrap());
    assert!(message(json!({ "schema": 3, "params": {} })).contains("version 3"));
    assert!(message(json!({ "schema": 2, "modes": [{ "nmae": "x" }] })).contains("nmae"));
}

#[test]
fn version_2_is_written_as_the_manual_describes_it() {
    let metadata = json!({
        "schema": 2,
        "estimator": "robust-pca",
        "params": { "rank": 1 },
        "modes": [
            { "name": "day", "labels": { "dates": ["2020-01-30", "2020-01-31", "2020-02-01"] } },
            { "name": null, "labels": { "numbers": [0.5, 1.0] } },
        ],
        "response_modes": [],
        "classes": [1.0, 2.0],
        "fit": { "noise": 0.25 },
    });
    let bytes = load(metadata.clone()).unwrap().to_bytes().unwrap();
    let written = ModelFile::from_bytes(bytes).unwrap().metadata().clone();
    assert_eq!(Value::Object(written), metadata);
}
