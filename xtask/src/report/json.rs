//! `results.json`. Numbers keep their full precision, times are in seconds, and NaN is `null`.

use std::env;

use serde_json::{Value, json};

use super::verdict::Finding;
use super::{PROFILE, Report, Run};
use crate::outcome::talks::{TALKS, Talk};
use crate::outcome::{Block, Cell, Check, Table};

pub(super) fn results(report: &Report) -> Value {
    let published = TALKS.iter().flat_map(|talk| {
        let findings = talk.claims.iter().map(|claim| Finding::new(claim, report));
        findings.map(|finding| published_claim(talk, &finding))
    });
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "passed": report.failed().is_empty(),
        "quick": report.quick,
        "profile": PROFILE,
        "os": env::consts::OS,
        "arch": env::consts::ARCH,
        "threads": report.threads,
        "published_claims": Value::from_iter(published),
        "experiments": Value::from_iter(report.runs.iter().map(run)),
    })
}

fn run(run: &Run) -> Value {
    let mut tables = Vec::new();
    let mut figures = Vec::new();
    let mut notes = Vec::new();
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
        "claims": Value::from_iter(run.guards().iter().map(guard)),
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

fn published_claim(talk: &Talk, finding: &Finding<'_>) -> Value {
    let evidence = finding.measurements.iter().map(|measurement| {
        let mut entry = check(measurement.check);
        entry["experiment"] = measurement.experiment.into();
        entry
    });
    json!({
        "speaker": talk.speaker,
        "talk": talk.title,
        "statement": finding.claim.statement,
        "verdict": finding.verdict(),
        "experiments": finding.claim.experiments(),
        "evidence": Value::from_iter(evidence),
        "remark": finding.remark(),
    })
}

fn guard(guard: &Check) -> Value {
    let mut entry = check(guard);
    entry["kind"] = "guard".into();
    entry
}

fn check(check: &Check) -> Value {
    json!({
        "statement": check.statement,
        "holds": check.holds(),
        "measured": check.measured,
        "bound": check.bound,
    })
}
