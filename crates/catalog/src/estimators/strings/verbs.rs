//! What any distribution over strings answers.

use anyhow::Result;
use polyad_automata::{OpenAlphabet, SequenceModel, Strings};
use polyad_io::plot::Chart;
use polyad_io::sequences::Alphabet;
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{Matrix, Tensor, memory};
use rayon::prelude::*;

use crate::call::Call;
use crate::charts;
use crate::data::{Array, Dataset};
use crate::model::Verb;
use crate::schema::Schema;

/// Only a linear automaton answers the first.
pub(super) const VERBS: &[Verb] = &[
    Verb::Graph,
    Verb::Predict,
    Verb::LogDensity,
    Verb::Probabilities,
    Verb::Next,
    Verb::Score,
    Verb::Sample,
    Verb::Transform,
];

/// The answer of `model`, whose `states` after some strings are the rows of a matrix.
pub(super) fn answer<M: SequenceModel>(
    model: &M,
    states: fn(&M, &Strings) -> polyad_automata::Result<Matrix>,
    verb: Verb,
    schema: &Schema,
    call: &Call,
) -> Result<Dataset<'static>> {
    let alphabet = schema.alphabet.of_size(model.alphabet_size())?;
    if verb == Verb::Sample {
        return Ok(Dataset::Strings(sample(model, call)?, alphabet));
    }
    let strings = call.input("X")?.strings(&alphabet, true)?;
    let open = OpenAlphabet(model);
    let prefixes = (0..strings.len()).into_par_iter();
    let nexts = prefixes.map(|index| open.known_distribution(strings.get(index)));
    let width = alphabet.size() + 1;
    Ok(match verb {
        Verb::Transform => Array::from(states(model, &open.known_suffixes(&strings)?)?).into(),
        Verb::Probabilities => {
            memory::checked_len::<f64>(&[strings.len(), width])?;
            let entries = nexts.collect::<Result<Vec<_>, _>>()?.concat();
            let table = Array::from(Matrix::from_vec(strings.len(), width, entries)?);
            let modes = vec![Mode::default(), tokens(&alphabet, width)];
            table.with_modes(modes).into()
        }
        Verb::Next => {
            let count = call.optional("count")?.unwrap_or(width).min(width);
            let rankings = nexts.map(|next| Ok(likeliest(next?, count)));
            Dataset::Rankings(rankings.collect::<Result<_>>()?, alphabet)
        }
        _ => Array::vector(open.predict(&strings)?).into(),
    })
}

fn sample(model: &impl SequenceModel, call: &Call) -> Result<Strings> {
    let count = call.get("count")?;
    let max_length = call.get("max_length")?;
    memory::checked_len::<usize>(&[count])?;
    let strings = model.sample(count, max_length, call.seed()?)?;
    let cut = strings.iter().filter(|string| string.len() == max_length);
    if let cut @ 1.. = cut.count() {
        let limit = call.spell("max_length");
        call.note(format!(
            "{cut} of the {count} strings stop at {limit} {max_length}"
        ));
    }
    Ok(strings)
}

/// Among equally likely symbols, the first comes first.
fn likeliest(probabilities: Vec<f64>, count: usize) -> Vec<(usize, f64)> {
    let mut ranking = Vec::from_iter(probabilities.into_iter().enumerate());
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking[..count].to_vec()
}

/// The mode of the first `count` tokens. The one after the symbols is the end of a string.
fn tokens(alphabet: &Alphabet, count: usize) -> Mode {
    let labels = (0..count).map(|symbol| alphabet.token(symbol).into_owned());
    Mode {
        name: Some("token".to_owned()),
        labels: Some(Labels::Text(labels.collect())),
    }
}

/// The `matrices` of an automaton, one for each token, as one array.
pub(super) fn transitions(matrices: &[Matrix], schema: &Schema) -> Result<Array<'static>> {
    let symbols = matrices.len();
    let states = matrices.first().map_or(0, Matrix::rows);
    let entries = matrices.iter().flat_map(Matrix::as_slice).copied();
    let tensor = Tensor::from_vec(&[symbols, states, states], entries.collect())?;
    let mut array = Array::from(tensor).named("transitions");
    array.modes[0] = tokens(&schema.alphabet.of_size(symbols)?, symbols);
    Ok(array)
}

/// The chart of a model that has no spectrum.
pub(super) fn first_token(model: &impl SequenceModel) -> Result<Chart> {
    let mut first = model.distribution(&[])?;
    first.sort_by(|a, b| b.total_cmp(a));
    let chart = charts::spectrum("Probability of the first token", first);
    Ok(chart.x_label("token, likeliest first"))
}
