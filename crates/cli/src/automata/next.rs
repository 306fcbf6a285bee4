//! `predict --next`: the likeliest tokens after each prefix.

use std::path::Path;

use anyhow::{Result, bail};
use polyad_automata::{OpenAlphabet, SequenceModel};
use polyad_io::sequences::{Alphabet, is_table_path, save_rankings, write_rankings};
use polyad_tensor_core::Tensor;
use rayon::prelude::*;
use serde_json::Value;

use super::{alphabet, read_open};
use crate::arrays::Output;
use crate::failure::Usage;
use crate::model::Call;
use crate::report::Report;
use crate::terminal;

/// Symbols and their probabilities, the likeliest first.
type Ranking = Vec<(usize, f64)>;

pub(super) fn run(
    model: &impl SequenceModel,
    input: &Path,
    count: usize,
    output: &Output,
    call: &Call,
) -> Result<()> {
    let alphabet = alphabet(model, call)?;
    let is_array = output.path().is_some_and(|path| !is_table_path(path));
    if is_array && !alphabet.is_numeric() {
        bail!(Usage(
            "this model's tokens are text, so --next writes .csv or .tsv".to_owned()
        ));
    }
    let prefixes = read_open(input, &alphabet)?;
    let count = count.min(alphabet.size() + 1);
    let rankings = (0..prefixes.len())
        .into_par_iter()
        .map(|index| {
            let next = OpenAlphabet(model).known_distribution(prefixes.get(index))?;
            Ok(likeliest(next, count))
        })
        .collect::<Result<Vec<_>>>()?;

    let shape = [rankings.len(), 2 * count];
    match output.path() {
        Some(_) if is_array => {
            let entries = (rankings.iter().flatten())
                .flat_map(|&(symbol, probability)| [number(symbol, &alphabet), probability]);
            output.write(&Tensor::from_vec(&shape, entries.collect())?, None)
        }
        Some(path) => {
            save_rankings(path, &rankings, &alphabet)?;
            Report::default()
                .put("output", path.display().to_string())
                .shape("shape", &shape)
                .print(call.context.json)
        }
        None if call.context.json => Report::default()
            .put(
                "tokens",
                each(&rankings, |(symbol, _)| token(symbol, &alphabet)),
            )
            .put("probabilities", each(&rankings, |(_, value)| value.into()))
            .print(true),
        None => Ok(terminal::print(|out| {
            write_rankings(out, &rankings, &alphabet)
        })?),
    }
}

/// Among equally likely symbols, the first comes first.
fn likeliest(probabilities: Vec<f64>, count: usize) -> Ranking {
    let mut ranking: Ranking = probabilities.into_iter().enumerate().collect();
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking[..count].to_vec()
}

fn each(rankings: &[Ranking], part: impl Fn((usize, f64)) -> Value) -> Value {
    let row = |ranking: &Ranking| ranking.iter().copied().map(&part).collect::<Value>();
    rankings.iter().map(row).collect()
}

/// A numeric token, in an array.
fn number(symbol: usize, alphabet: &Alphabet) -> f64 {
    alphabet.token(symbol).parse().unwrap_or(f64::NAN)
}

/// A symbol as JSON.
pub(super) fn token(symbol: usize, alphabet: &Alphabet) -> Value {
    let token = alphabet.token(symbol);
    match token.parse() {
        Ok(number) if alphabet.is_numeric() => Value::Number(number),
        _ => token.into(),
    }
}
