//! `results.json`. Numbers keep their full precision, times are in seconds, and NaN is `null`.

use std::env;

use serde_json::{Value, json};

use super::{PROFILE, Report, Run};
use crate::outcome::{Block, Cell, Claim, Table};

pub(super) fn results(report: &Report) -> Value {
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "passed": report.failed().is_empty(),
        "quick": report.quick,
        "profile": PROFILE,
        "os": env::consts::OS,
        "arch": env::consts::ARCH,
        "threads": report.threads,
        "experiments": Value::from_iter(report.runs.iter().map(run)),
    })
}

fn run(run: &Run) -> Value {
    let (mut tables, mut figures, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for block in run.blocks() {
        match block {
            Block::Table(block) => tables.push(table(block)),
            Block::Chart { caption, .. } => figures.push(caption),
            Block::Gallery(gallery) => figures.push(&gallery.caption),
            Block::Note(text) => notes.push(text),
        }
    }
    json!({
        "name": run.experiment.name,
        "title": run.experiment.title,
        "status": run.status().to_string(),
        "reason": run.reason(),
        "seconds": run.time.as_secs_f64(),
        "data": Value::from_iter(run.used.iter().map(|set| set.name)),
        "caveats": run.caveats,
        "tables": tables,
        "figures": figures,
        "notes": notes,
        "claims": Value::from_iter(run.claims().iter().map(claim)),
    })
}

fn table(table: &Table) -> Value {
    let cell = |cell: &Cell| cell.value.map_or_else(|| json!(cell.text), Value::from);
    let rows = table
        .rows
        .iter()
        .map(|row| Value::from_iter(row.iter().map(cell)));
    json!({
        "caption": table.caption,
        "columns": table.headings,
        "rows": Value::from_iter(rows),
    })
}

fn claim(claim: &Claim) -> Value {
    json!({
        "statement": claim.statement,
        "holds": claim.holds(),
        "measured": claim.measured,
        "bound": claim.bound,
    })
}
