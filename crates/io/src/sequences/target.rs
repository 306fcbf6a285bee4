//! The automata that generated the PAutomaC problems.

use std::collections::HashSet;
use std::path::Path;

use polyad_automata::{Strings, Wa};
use polyad_tensor_core::{Matrix, memory};

use crate::text::{self, Line, filled_lines};
use crate::{ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Section {
    Initial,
    Stop,
    Emissions,
    Transitions,
}

/// A probability, with 0 for the indices that its section lacks.
struct Entry<'a> {
    line: Line<'a>,
    section: Section,
    /// The state, the symbol and the next state.
    index: [usize; 3],
    probability: f64,
}

/// Reads a probabilistic automaton from the sections `I:`, `F:`, `S:` and `T:`, whose lines are
/// `(q) p`, `(q) p`, `(q,a) p` and `(q,a,r) p`. Then `Aₐ[q, r] = (1 − F[q])·S[q, a]·T[q, a, r]`.
///
/// Missing entries are 0. The largest indices give the numbers of states and of symbols.
///
/// # Errors
/// [`ErrorKind::BadLine`] for an entry that is malformed or repeated; a missing section.
pub fn read_pautomac_model(path: impl AsRef<Path>) -> Result<Wa> {
    text::parse(path.as_ref(), |text| assemble(&entries(text)?))
}

fn entries(text: &str) -> Result<Vec<Entry<'_>>> {
    let mut section = None;
    let mut entries = Vec::new();
    let mut seen = HashSet::new();
    for line in filled_lines(text) {
        match (line.text.get(..2), section) {
            (Some("I:"), _) => section = Some(Section::Initial),
            (Some("F:"), _) => section = Some(Section::Stop),
            (Some("S:"), _) => section = Some(Section::Emissions),
            (Some("T:"), _) => section = Some(Section::Transitions),
            (_, None) => return Err(line.unexpected(line.text, "I:, F:, S: or T:")),
            (_, Some(section)) => {
                let entry = entry(line, section)?;
                if !seen.insert((section, entry.index)) {
                    return Err(line.error("this entry was given before"));
                }
                entries.push(entry);
            }
        }
    }
    Ok(entries)
}

fn entry(line: Line<'_>, section: Section) -> Result<Entry<'_>> {
    let (arity, form) = match section {
        Section::Initial | Section::Stop => (1, "(state) probability"),
        Section::Emissions => (2, "(state,symbol) probability"),
        Section::Transitions => (3, "(state,symbol,state) probability"),
    };
    let (indices, probability) = (line.text.strip_prefix('('))
        .and_then(|rest| rest.split_once(')'))
        .filter(|(indices, _)| indices.split(',').count() == arity)
        .ok_or_else(|| line.unexpected(line.text, form))?;
    let mut index = [0; 3];
    for (slot, field) in index.iter_mut().zip(indices.split(',')) {
        *slot = line.whole(field.trim(), "an index")?;
    }
    Ok(Entry {
        line,
        section,
        index,
        probability: line.probability(probability.trim())?,
    })
}

fn assemble(entries: &[Entry<'_>]) -> Result<Wa> {
    for (section, name) in [
        (Section::Initial, 'I'),
        (Section::Stop, 'F'),
        (Section::Emissions, 'S'),
        (Section::Transitions, 'T'),
    ] {
        if entries.iter().all(|entry| entry.section != section) {
            let part = "the automaton";
            let cause = format!("it has no entry under {name}:");
            return Err(ErrorKind::Damaged { part, cause }.into());
        }
    }
    let mut states = 0;
    let mut symbols = 0;
    for entry in entries {
        let [from, symbol, to] = entry.index;
        // Every state stops or emits, so it has an entry; this keeps memory in step with the file.
        if from.max(to) >= entries.len() {
            let cause = format!("the file is too short to have a state {}", from.max(to));
            return Err(entry.line.error(cause));
        }
        Strings::new(symbol.saturating_add(1)).map_err(|error| entry.line.error(error))?;
        (states, symbols) = (states.max(from.max(to) + 1), symbols.max(symbol + 1));
    }
    memory::checked_len::<f64>(&[symbols, states, states])?;

    let mut initial = vec![0.0; states];
    let mut stop = vec![0.0; states];
    let mut emissions = Matrix::zeros(states, symbols)?;
    let mut transitions = (0..symbols)
        .map(|_| Matrix::zeros(states, states))
        .collect::<Result<Vec<_>, _>>()?;
    for entry in entries {
        let [from, symbol, to] = entry.index;
        *match entry.section {
            Section::Initial => &mut initial[from],
            Section::Stop => &mut stop[from],
            Section::Emissions => &mut emissions.row_mut(from)[symbol],
            Section::Transitions => &mut transitions[symbol].row_mut(from)[to],
        } = entry.probability;
    }
    Ok(Wa::from_pfa(initial, stop, &emissions, transitions)?)
}
