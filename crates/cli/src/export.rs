//! A model's arrays, for other programs.

use std::path::Path;

use anyhow::{Result, ensure};
use polyad_catalog::{Array, Fitted, Report};
use polyad_io::{Cell, Labels, save_bundle, save_table};

use crate::output::has_extension;

/// Writes the arrays of `fitted` in the format that `path` names, and tells which they were.
pub(crate) fn write(fitted: &Fitted, path: &Path, dense: bool) -> Result<Report> {
    let mut arrays = fitted.arrays(dense)?;
    let is_table = has_extension(path, &["csv", "tsv"]);
    arrays.retain(|array| !is_table || array.component_mode.is_some());
    let names = Vec::from_iter(arrays.iter().map(|array| array.name.clone()));
    if is_table {
        ensure!(
            !arrays.is_empty(),
            "this model has no factors for a table; export it to .npz or .json"
        );
        let rows = arrays
            .into_iter()
            .map(records)
            .collect::<Result<Vec<_>>>()?;
        save_table(
            path,
            &["mode", "label", "component", "value"],
            rows.into_iter().flatten(),
        )?;
    } else {
        let values = arrays
            .into_iter()
            .map(Array::read::<f64>)
            .collect::<Result<Vec<_>>>()?;
        let views = Vec::from_iter(
            values
                .iter()
                .map(|array| (array.name.clone(), array.view())),
        );
        let mut description = fitted.summary().0;
        description.retain(|key, _| !names.contains(key));
        save_bundle(path, &views, &description)?;
    }
    Ok(Report::of("output", path.display().to_string()).put("arrays", names))
}

/// A row for each entry of a factor. A mode without a name is known by its array, and an index
/// without a label by its number.
fn records(factor: Array<'_>) -> Result<impl Iterator<Item = [Cell; 4]>> {
    let is_transposed = factor.component_mode == Some(0);
    let factor = factor.read::<f64>()?;
    let mode = &factor.modes[usize::from(is_transposed)];
    let matrix = if is_transposed {
        factor.rows()?.t().to_matrix()
    } else {
        factor.rows()?.to_matrix()
    };
    let name = mode.name.as_deref();
    let name = name
        .unwrap_or(factor.name.trim_start_matches("factor_"))
        .to_owned();
    let labels = mode.labels.as_ref().map(cells);
    let rank = matrix.cols();
    let entries = matrix.into_vec().into_iter().enumerate();
    Ok(entries.map(move |(at, value)| {
        let index = at / rank;
        let label = labels.as_ref().map(|labels| labels[index].clone());
        [
            Cell::Text(name.clone()),
            label.unwrap_or(Cell::Integer(index as i64)),
            Cell::Integer((at % rank) as i64),
            Cell::Number(value),
        ]
    }))
}

pub(crate) fn cells(labels: &Labels) -> Vec<Cell> {
    match labels {
        Labels::Integers(labels) => labels.iter().copied().map(Cell::Integer).collect(),
        Labels::Numbers(labels) => labels.iter().copied().map(Cell::Number).collect(),
        labels => labels.to_strings().into_iter().map(Cell::Text).collect(),
    }
}
