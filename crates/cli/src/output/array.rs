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
        None if json => print_json(array, Report::default())?,
        None => in_precision!(array.precision(), T => {
            let values = array.read::<T>()?;
            terminal::print(|out| write_labelled_csv(out, values.view(), &values.modes))?;
        }),
    }
    Ok(written)
}

/// Prints `array` as one JSON object, which also has the keys of `further`.
pub(super) fn print_json(array: Array<'_>, further: Report) -> Result<()> {
    let shape = Report::of("shape", array.shape());
    let width = array.width();
    let values = array.read::<f64>()?;
    let rows = Vec::from_iter(values.as_slice().chunks(width));
    let mut table = shape.put("rows", json!(rows));
    let modes = listed_modes(&values.modes);
    table
        .0
        .extend(modes.map(|modes| ("modes".to_owned(), modes)));
    Ok(terminal::print(|out| {
        writeln!(out, "{}", Value::from(table.join(further)))
    })?)
}
