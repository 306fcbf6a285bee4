//! Writing a model's values at listed positions.

use std::path::Path;

use anyhow::Result;
use polyad_catalog::{Report, SparseArray};
use polyad_io::{Cell, RowValue, save_table, write_table};
use serde_json::{Value, json};

use super::{array, is_table};
use crate::export::cells;
use crate::terminal;

/// Writes a row for each of the `entries`: its label or index along each mode, and its value. A
/// file for arrays gets the values alone.
pub(super) fn write(entries: &SparseArray, path: Option<&Path>, json: bool) -> Result<Report> {
    if !is_table(path) {
        return array::write(entries.to_vector(), path, json);
    }
    let modes = entries.modes.iter().enumerate();
    let names = modes.map(|(place, mode)| mode.name.clone().unwrap_or(format!("mode_{place}")));
    let value = match &entries.row_value {
        Some(RowValue::Column(name)) => name,
        _ => "value",
    };
    let header = Vec::from_iter(names.chain([value.to_owned()]));
    let labels = Vec::from_iter(
        entries
            .modes
            .iter()
            .map(|mode| mode.labels.as_ref().map(cells)),
    );
    let label = |(&index, labels): (&u32, &Option<Vec<Cell>>)| match labels {
        Some(labels) => labels[index as usize].clone(),
        None => Cell::Integer(i64::from(index) + i64::from(entries.first_index)),
    };
    let rows = entries.iter().map(|(index, value)| {
        let position = index.iter().zip(&labels).map(label);
        Vec::from_iter(position.chain([Cell::Number(value)]))
    });
    write_records(header, rows.len(), rows, path, json)
}

/// Writes a table of `count` rows to `path`, or else to standard output.
pub(super) fn write_records(
    header: Vec<String>,
    count: usize,
    rows: impl Iterator<Item = Vec<Cell>>,
    path: Option<&Path>,
    json: bool,
) -> Result<Report> {
    let written = Report::of("shape", [count, header.len()]);
    match path {
        Some(path) => save_table(path, &header, rows)?,
        None if json => {
            let row = |cells: Vec<Cell>| cells.into_iter().map(to_json).collect::<Value>();
            let table = written.clone().put("columns", header);
            let table = table.put("rows", rows.map(row).collect::<Value>());
            terminal::print(|out| writeln!(out, "{}", Value::from(table)))?;
        }
        None => terminal::print(|out| write_table(out, &header, rows))?,
    }
    Ok(written)
}

fn to_json(cell: Cell) -> Value {
    match cell {
        Cell::Text(text) => json!(text),
        Cell::Integer(number) => json!(number),
        Cell::Number(number) => json!(number),
    }
}
