//! A command's results, as aligned lines or as one JSON object with the same keys.

use std::io::{self, Write};

use anyhow::Result;
use polyad_catalog::{Report, rounded};
use polyad_tensor_core::ShapeDisplay;
use serde_json::Value;

use crate::terminal;

/// Longer lists are cut in the text form.
const LISTED: usize = 12;
/// The significant digits of a number in the text form.
const DIGITS: usize = 8;

/// Prints `report` on standard output.
pub(crate) fn print(report: &Report, json: bool) -> Result<()> {
    Ok(terminal::report(|out| write(report, out, json))?)
}

/// Prints `report` as lines on standard error, since standard output is taken.
pub(crate) fn print_aside(report: &Report) -> Result<()> {
    Ok(write(report, &mut io::stderr().lock(), false)?)
}

fn write(report: &Report, out: &mut dyn Write, json: bool) -> io::Result<()> {
    if json {
        return writeln!(out, "{}", Value::from(report.clone()));
    }
    let shown = || report.iter().filter(|(_, value)| !value.is_null());
    let width = shown().map(|(key, _)| key.len()).max().unwrap_or(0);
    for (key, value) in shown() {
        let text = match serde_json::from_value::<Vec<usize>>(value.clone()) {
            Ok(shape) if key.ends_with("shape") => ShapeDisplay(&shape).to_string(),
            _ => text(value),
        };
        let indented = text.replace('\n', &format!("\n{:width$}  ", ""));
        writeln!(
            out,
            "{:width$}  {indented}",
            printable(key).replace('_', " ")
        )?;
    }
    Ok(())
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number
            .as_f64()
            .filter(|_| number.is_f64())
            .map_or_else(|| number.to_string(), |number| rounded(number, DIGITS)),
        Value::String(string) => printable(string),
        Value::Array(items) if items.iter().any(Value::is_object) => table(items),
        Value::Array(items) if items.iter().any(Value::is_array) => {
            items.iter().map(text).collect::<Vec<_>>().join("\n")
        }
        Value::Array(items) if items.len() > LISTED => format!(
            "{}, ... ({} in all)",
            text(&items[..LISTED].into()),
            items.len()
        ),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{} {}", printable(key), text(value)))
            .collect::<Vec<_>>()
            .join("; "),
    }
}

/// Objects with the same keys, as columns.
fn table(items: &[Value]) -> String {
    let objects = || items.iter().filter_map(Value::as_object);
    let header = objects().take(1).map(|fields| {
        fields
            .keys()
            .map(|key| printable(key).replace('_', " "))
            .collect()
    });
    let rows: Vec<Vec<String>> = header
        .chain(objects().map(|fields| fields.values().map(text).collect()))
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(|(i, cell)| format!("{cell:0$}", width(i) + 2))
            .collect::<String>()
    };
    rows.iter()
        .map(|row| line(row).trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// Names come from files, and must neither steer the terminal nor break the columns.
fn printable(text: &str) -> String {
    terminal::printable(text, &[])
}
