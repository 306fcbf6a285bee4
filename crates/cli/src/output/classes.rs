//! Writing the class of each sample.

use std::path::Path;

use anyhow::{Context as _, Result};
use polyad_catalog::{Array, Classes, Classified, Report, listed_modes};
use polyad_io::{Cell, Labels, Mode, save_table, write_table};
use serde_json::{Value, json};

use super::{array, is_table};
use crate::terminal;

/// Writes `found` to `path`, or else to standard output, and tells what was written.
pub(super) fn write(found: Classified, path: Option<&Path>, json: bool) -> Result<Report> {
    let indices = || found.indices.iter().map(|&index| index as usize);
    let is_text = is_table(path);
    if !is_text || found.classes.numbers().is_some() && !matches!(found.classes, Classes::Flags(_))
    {
        let numbers = found.classes.numbers().context(
            "an array cannot hold the names of this model's classes; write them to .csv or .tsv",
        )?;
        let labels = Array::vector(Vec::from_iter(indices().map(|index| numbers[index])));
        return array::write(labels.with_modes(found.modes), path, json);
    }
    let written = Report::of("shape", [found.indices.len()]);
    if path.is_none() && json {
        let classes = json!(found.classes);
        let rows = Vec::from_iter(indices().map(|index| json!([classes[index]])));
        let mut table = written.clone().put("rows", rows);
        table
            .0
            .extend(listed_modes(&found.modes).map(|modes| ("modes".to_owned(), modes)));
        terminal::print(|out| writeln!(out, "{}", Value::from(table)))?;
        return Ok(written);
    }
    let labels = |mode: &Mode| mode.labels.as_ref().map(Labels::to_strings);
    let samples = labels(&found.modes[0]);
    let mut header = found.modes.get(1).and_then(labels).unwrap_or_default();
    if samples.is_some() {
        header.resize(1, "class".to_owned());
        header.insert(0, found.modes[0].name.clone().unwrap_or_default());
    }
    let names = found.classes.names();
    let rows = indices().enumerate().map(|(row, index)| {
        let sample = samples.iter().map(move |samples| &samples[row]);
        sample.chain([&names[index]]).cloned().map(Cell::Text)
    });
    match path {
        Some(path) => save_table(path, &header, rows)?,
        None => terminal::print(|out| write_table(out, &header, rows))?,
    }
    Ok(written)
}
