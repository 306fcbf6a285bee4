//! The promises that hold across crates.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result};
use polyad_io::ModelFile;
use polyad_tensor_core::Precision;
use serde_json::Value;

#[test]
fn a_kept_file_of_every_kind_gives_the_outputs_it_was_written_with() -> Result<()> {
    let mut kinds = BTreeSet::new();
    for entry in std::fs::read_dir(polyad_tests::models())? {
        let path = entry?.path();
        let file = ModelFile::open(&path)?;
        let expected: Vec<f64> = serde_json::from_value(file.metadata()["outputs"].clone())?;
        let found = polyad_tests::outputs(&file)?;

        // Topics are inferred in `f32`, whose rounding depends on the instruction set.
        let tolerance = if file.precision() == Precision::Single || file.kind().starts_with("topic")
        {
            1e-5
        } else {
            1e-10
        };
        assert!(
            found.len() == expected.len()
                && found
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < tolerance),
            "{path:?}"
        );
        kinds.insert(file.kind().to_owned());
    }
    let declarations = include_str!("../../crates/io/src/model/kinds.rs")
        .split("kind!(\"")
        .skip(1);
    assert_eq!(
        kinds,
        declarations
            .filter_map(|rest| Some(rest.split_once('"')?.0.to_owned()))
            .collect()
    );
    Ok(())
}

#[test]
fn dependencies_point_down_the_layers() -> Result<()> {
    const LAYERS: [&[&str]; 8] = [
        &["tensor-core"],
        &["optim"],
        &["decomp"],
        &["regression", "automata", "moments"],
        &["io"],
        &["catalog"],
        &["cli", "python", "benches", "tests"],
        &["fuzz"],
    ];
    let layer = |package: &Value| {
        let name = package["name"].as_str()?.strip_prefix("polyad-")?;
        Some(
            LAYERS
                .iter()
                .position(|names| names.contains(&name))
                .unwrap_or_else(|| panic!("{name} has no layer")),
        )
    };
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1", "--offline"])
        .output()?;
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    for package in metadata["packages"].as_array().context("packages")? {
        for dependency in package["dependencies"].as_array().context("dependencies")? {
            if let (Some(above), Some(below)) = (layer(package), layer(dependency)) {
                assert!(
                    below < above,
                    "{} depends on {}",
                    package["name"],
                    dependency["name"]
                );
            }
        }
    }
    Ok(())
}
