//! Writing an array with its labels.

use std::path::Path;

use anyhow::Result;
use polyad_catalog::{Array, Report, in_precision, listed_modes};
use polyad_io::{save_labelled, write_labelled_csv};
use serde_json::{Value, json};

use crate::terminal;

/// Saves `array` in the format that `path` names.
pub(crate) fn save(path: &Path, array: Array<'_>) -> Result<()> {
    in_precision!(array.precision(), T => {
        let values = array.read::<T>()?;
        Ok(save_labelled(path, values.view(), &values.modes)?)
    })
}

/// Writes `array` to `path`, or else to standard output, and tells what was written.
pub(super) fn write(array: Array<'_>, path: Option<&Path>, json: bool) -> Result<Report> {
    let written = Report::of("shape", array.shape());
    match path {
        Some(path) => save(path, array)?,
        None if json => {
            let width = array.width();
            let values = array.read::<f64>()?;
            let rows = Vec::from_iter(values.as_slice().chunks(width));
            let mut table = written.clone().put("rows", json!(rows));
            table
                .0
                .extend(listed_modes(&values.modes).map(|modes| ("modes".to_owned(), modes)));
            terminal::print(|out| writeln!(out, "{}", Value::from(table)))?;
        }
        None => in_precision!(array.precision(), T => {
            let values = array.read::<T>()?;
            terminal::print(|out| write_labelled_csv(out, values.view(), &values.modes))?;
        }),
    }
    Ok(written)
}
