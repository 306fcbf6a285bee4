//! Models of trees: weighted tree automata and grammars.

mod grammar;
mod wta;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use polyad_io::plot::{Chart, Series};
use polyad_io::write_atomically;
use serde_json::Value;

pub(crate) use grammar::GrammarArgs;
pub(crate) use wta::WtaArgs;

use crate::failure::Usage;
use crate::model::{Call, FIT};
use crate::report::Report;
use crate::terminal;

/// Whether `path` is named like a file of trees.
pub(crate) fn names_trees(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["ptb", "mrg", "txt"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// Writes one tree a line to `path` or to standard output, where JSON lists them under `key`.
fn write(trees: Vec<String>, key: &str, path: Option<&Path>, call: &Call) -> Result<()> {
    let lines = |out: &mut dyn Write| {
        trees
            .iter()
            .try_for_each(|tree| writeln!(out, "{tree}"))
            .and_then(|()| out.flush())
    };
    match path {
        Some(path) => {
            write_atomically(path, lines)?;
            Report::default()
                .put("output", path.display().to_string())
                .put("count", trees.len())
                .print(call.context.json)
        }
        None if call.context.json => Report::default().put(key, trees).print(true),
        None => Ok(terminal::print(lines)?),
    }
}

/// Refuses the flags that are for arrays.
fn refuse(start: usize, missing: bool) -> Result<()> {
    if start != 0 || missing {
        bail!(Usage(
            "--start and --missing do not apply to trees".to_owned()
        ));
    }
    Ok(())
}

/// The `candidates` of a fit, as a report holds them.
fn candidates(candidates: &[(usize, f64)], [x, y]: [&str; 2]) -> Value {
    candidates
        .iter()
        .map(|&(size, score)| Value::from_iter([(x, Value::from(size)), (y, score.into())]))
        .collect()
}

fn search_chart(title: &str, [x, y]: [&str; 2], call: &Call) -> Option<Chart> {
    let candidates = call.metadata.get(FIT)?["candidates"]
        .as_array()
        .filter(|all| !all.is_empty())?;
    let points = candidates
        .iter()
        .filter_map(|candidate| candidate[x].as_f64().zip(candidate[y].as_f64()));
    Some(
        Chart::new(title)
            .x_label(x)
            .series(Series::line("", points).markers()),
    )
}
