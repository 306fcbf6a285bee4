//! The first counts of EM: from the states of a spectral automaton, or at random.

use polyad_optim::{k_means, nearest};
use polyad_tensor_core::parallel::reduce;
use polyad_tensor_core::{Matrix, MatrixRef, Random, vector};

use super::pfa::Pfa;
use crate::{Result, SequenceModel, StochasticWa};

/// The states that are clustered, and the steps of Lloyd's method on them.
const POINTS: usize = 10_000;
const LLOYD_STEPS: usize = 10;
/// The share of each count that is spread over all destinations, so that EM can open any move.
const BLUR: f32 = 0.1;

pub(super) fn random(states: usize, symbols: usize, random: &mut Random) -> Result<Pfa> {
    let mut counts = Pfa::zeros(states, symbols)?;
    // High powers make the states differ from the start.
    let entries = counts
        .moves
        .iter_mut()
        .chain(&mut counts.initial)
        .chain(&mut counts.stop);
    entries.for_each(|count| *count = 100.0 * random.uniform().powi(4) as f32);
    Ok(counts)
}

/// A learnt automaton has negative weights, and cannot start EM itself. Cluster the states that it
/// passes through, and count the moves between the clusters.
pub(super) fn spectral(
    model: &StochasticWa,
    strings: &[&[u32]],
    states: usize,
    random: &mut Random,
) -> Result<Pfa> {
    let masses = model.masses();
    let trace = |string: &[u32], out: &mut Vec<f64>| {
        let mut state = model.start();
        for symbol in string.iter().map(Some).chain([None]) {
            let sign = vector::dot(&state, &masses).signum();
            out.extend(state.iter().map(|entry| sign * entry));
            symbol
                .into_iter()
                .for_each(|&symbol| model.advance(&mut state, symbol));
        }
    };
    let mut shuffled = strings.to_vec();
    let mut points = Vec::new();
    let rank = model.states();
    random.shuffle(&mut shuffled);
    for string in shuffled {
        if points.len() < POINTS * rank {
            trace(&string[..string.len().min(POINTS)], &mut points);
        }
    }
    let centers = k_means(
        &Matrix::from_vec(points.len() / rank, rank, points)?,
        states,
        LLOYD_STEPS,
        random,
    )?;

    let label = |range: std::ops::Range<usize>| -> Result<Vec<usize>> {
        let mut labels = Vec::new();
        let mut points = Vec::new();
        for chunk in strings[range].chunks(64) {
            points.clear();
            chunk.iter().for_each(|string| trace(string, &mut points));
            labels.extend(nearest(
                MatrixRef::new(points.len() / rank, rank, &points)?,
                &centers,
            )?);
        }
        Ok(labels)
    };
    let labels = reduce(strings.len(), 256, label, |first, second| {
        Ok([first?, second?].concat())
    })?;
    Ok(count(
        strings,
        &labels,
        Pfa::zeros(states, model.alphabet_size())?,
    ))
}

/// Counts the paths that `labels`, one for each cut, describe.
fn count(strings: &[&[u32]], mut labels: &[usize], mut counts: Pfa) -> Pfa {
    let width = counts.width;
    for string in strings {
        let path = labels
            .split_off(..=string.len())
            .expect("there is a label for each cut");
        counts.initial[path[0]] += 1.0;
        counts.stop[path[string.len()]] += 1.0;
        string
            .iter()
            .zip(path.windows(2))
            .for_each(|(&symbol, pair)| {
                counts.moves[(symbol as usize * width + pair[0]) * width + pair[1]] += 1.0
            });
    }
    for row in counts
        .moves
        .chunks_exact_mut(width)
        .chain([&mut counts.initial[..]])
    {
        let mean = row.iter().sum::<f32>() / width as f32;
        row.iter_mut()
            .for_each(|count| *count += BLUR * (mean - *count));
    }
    counts
}
