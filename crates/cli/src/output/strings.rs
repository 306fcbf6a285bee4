//! Writing strings, the likeliest tokens after each, and the graph of an automaton.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use polyad_automata::Strings;
use polyad_catalog::{Diagram, Report, Usage};
use polyad_io::sequences::{self, Alphabet};
use polyad_tensor_core::Matrix;
use serde_json::{Value, json};

use super::array;
use crate::terminal;

/// Writes `strings` as those of training were spelt.
pub(super) fn write(
    strings: &Strings,
    alphabet: &Alphabet,
    path: Option<&Path>,
    json: bool,
) -> Result<Report> {
    let spell = |string: &[u32]| {
        Value::from_iter(
            string
                .iter()
                .map(|&symbol| token(symbol as usize, alphabet)),
        )
    };
    match path {
        Some(path) => sequences::save_strings(path, strings, alphabet)?,
        None if json => {
            let samples = json!({ "samples": Value::from_iter(strings.iter().map(spell)) });
            terminal::print(|out| writeln!(out, "{samples}"))?;
        }
        None => terminal::print(|out| sequences::write_strings(out, strings, alphabet))?,
    }
    Ok(Report::of("count", strings.len()))
}

/// Writes a row of tokens and their probabilities for each of the `rankings`.
pub(super) fn rankings(
    rankings: &[Vec<(usize, f64)>],
    alphabet: &Alphabet,
    path: Option<&Path>,
    json: bool,
) -> Result<Report> {
    let width = 2 * rankings.first().map_or(0, Vec::len);
    let each = |part: &dyn Fn(&(usize, f64)) -> Value| {
        Value::from_iter(
            rankings
                .iter()
                .map(|row| Value::from_iter(row.iter().map(part))),
        )
    };
    match path {
        Some(path) if sequences::is_table_path(path) => {
            sequences::save_rankings(path, rankings, alphabet)?
        }
        Some(path) => {
            let usage = "this model's tokens are text, so --next writes .csv or .tsv";
            ensure!(alphabet.is_numeric(), Usage(usage.to_owned()));
            let entries = rankings
                .iter()
                .flatten()
                .flat_map(|&(symbol, probability)| {
                    [
                        alphabet.token(symbol).parse().unwrap_or(f64::NAN),
                        probability,
                    ]
                });
            let table = Matrix::from_vec(rankings.len(), width, entries.collect())?;
            array::save(path, table.into())?;
        }
        None if json => {
            let tokens = each(&|&(symbol, _)| token(symbol, alphabet));
            let probabilities = each(&|&(_, probability)| probability.into());
            let table = json!({ "tokens": tokens, "probabilities": probabilities });
            terminal::print(|out| writeln!(out, "{table}"))?;
        }
        None => terminal::print(|out| sequences::write_rankings(out, rankings, alphabet))?,
    }
    Ok(Report::of("shape", [rankings.len(), width]))
}

pub(super) fn diagram(graph: Diagram, path: Option<&Path>) -> Result<Report> {
    let path = path.context("a graph needs a file")?;
    let left_out = sequences::save_dot(path, &graph.wa, &graph.alphabet, graph.threshold)?;
    let written = Report::of("threshold", graph.threshold).put("transitions_left_out", left_out);
    Ok(written.join(graph.report))
}

/// A symbol as JSON.
fn token(symbol: usize, alphabet: &Alphabet) -> Value {
    let token = alphabet.token(symbol);
    match token.parse() {
        Ok(number) if alphabet.is_numeric() => Value::Number(number),
        _ => token.into(),
    }
}
