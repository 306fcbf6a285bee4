//! A bounded excerpt of the samples, from which the folds are chosen. It is the same whether they
//! come at once or in batches.

use std::collections::HashSet;

use polyad_tensor_core::Real;
use serde::{Deserialize, Serialize};

use super::order::{self, Drift};
use crate::Result;
use crate::training::Training;

/// Which samples an excerpt keeps, and how much of each.
struct Layout {
    /// The consecutive samples in a run.
    run: usize,
    /// The most runs. They are spread evenly.
    runs: usize,
    /// The most inputs and responses of a sample. They are spread evenly too.
    inputs: usize,
    responses: usize,
}

/// Single samples with all inputs, since any may be the sort key.
const SPREAD: Layout = Layout {
    run: 1,
    runs: 128,
    inputs: usize::MAX,
    responses: 256,
};
/// Neighbours.
const RUNS: Layout = Layout {
    run: 128,
    runs: 16,
    inputs: 32,
    responses: 8,
};

/// A sample, or some of its entries.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Probe {
    position: usize,
    fingerprint: u64,
    inputs: Vec<f64>,
    responses: Vec<f64>,
}

impl Layout {
    /// Whether the sample at `position` among `count` is kept. What a larger count keeps, a smaller
    /// one does too.
    fn keeps(&self, count: usize) -> impl Fn(usize) -> bool {
        let stride = count.div_ceil(self.run * self.runs).next_power_of_two();
        // Runs and strides are powers of two.
        let skipped_bits = (stride - 1) * self.run;
        move |position| position & skipped_bits == 0
    }

    fn probes<T: Real>(
        &self,
        training: &Training<'_, T>,
        positions: impl Iterator<Item = usize>,
        count: usize,
    ) -> Result<Vec<Probe>> {
        let keeps = self.keeps(count);
        let (positions, rows): (Vec<usize>, Vec<usize>) = positions
            .zip(training.rows())
            .filter(|&(position, _)| keeps(position))
            .unzip();
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let kept = training.subset(&rows);
        let fingerprints = kept.fingerprints()?;
        let (inputs, responses) = kept.excerpt(self.inputs, self.responses)?;
        let probe = |i: usize| Probe {
            position: positions[i],
            fingerprint: fingerprints[i],
            inputs: inputs.row(i).to_vec(),
            responses: responses.row(i).to_vec(),
        };
        Ok((0..rows.len()).map(probe).collect())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    spread: Vec<Probe>,
    runs: Vec<Probe>,
}

impl Survey {
    /// Of all samples at once. Neighbours are looked at only if the rows may be sorted.
    pub(crate) fn of<T: Real>(training: &Training<'_, T>) -> Result<Self> {
        let count = training.rows().len();
        let mut survey = Self {
            spread: SPREAD.probes(training, 0.., count)?,
            runs: Vec::new(),
        };
        if survey.drift() != Drift::None {
            survey.runs = RUNS.probes(training, 0.., count)?;
        }
        Ok(survey)
    }

    /// Adds a batch whose row 0 is at position `first` among `count` samples. The count may grow
    /// from one batch to the next.
    pub(crate) fn update<T: Real>(
        &mut self,
        batch: &Training<'_, T>,
        first: usize,
        count: usize,
    ) -> Result<()> {
        for (layout, probes) in [(SPREAD, &mut self.spread), (RUNS, &mut self.runs)] {
            let keeps = layout.keeps(count);
            probes.retain(|probe| keeps(probe.position));
            let positions = batch.rows().iter().map(|row| first + row);
            probes.extend(layout.probes(batch, positions, count)?);
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.spread.extend_from_slice(&other.spread);
        self.runs.extend_from_slice(&other.runs);
    }

    /// Whether the rows were sorted, by a column or into groups, and are otherwise independent.
    pub(crate) fn is_sorted(&self) -> bool {
        self.drift() != Drift::None && !self.is_serial()
    }

    /// Whether the rows resemble their neighbours as the steps of a series do.
    pub(crate) fn is_serial(&self) -> bool {
        let runs = distinct(&self.runs);
        let inputs = columns(&runs, |probe| &probe.inputs).collect();
        let responses = Vec::from_iter(columns(&runs, |probe| &probe.responses));
        order::is_serial(inputs, &responses, self.drift())
    }

    fn drift(&self) -> Drift {
        let spread = distinct(&self.spread);
        let inputs = Vec::from_iter(spread.iter().map(|probe| &probe.inputs[..]));
        let responses = Vec::from_iter(spread.iter().map(|probe| &probe.responses[..]));
        Drift::strongest(&inputs).max(response_drift(&responses))
    }

    /// Whether samples without copies drift at all. This is much cheaper than a survey of many
    /// inputs, as none are copied.
    pub(crate) fn finds_drift<T: Real>(training: &Training<'_, T>) -> Result<bool> {
        let keeps = SPREAD.keeps(training.rows().len());
        let kept = training
            .rows()
            .iter()
            .enumerate()
            .filter(|&(i, _)| keeps(i));
        let rows = Vec::from_iter(kept.map(|(_, &row)| row));
        let (_, responses) = training.subset(&rows).excerpt(0, SPREAD.responses)?;
        let of_responses = response_drift(&Vec::from_iter(responses.iter_rows()));
        Ok(of_responses.max(training.with_inputs(&rows, Drift::strongest)?) != Drift::None)
    }

    /// Whether the entries take so few values that independent samples would repeat, given that
    /// `kinds` of `count` samples are distinct. Such repeats are evidence, and no copies: were they
    /// kept in one fold, the other folds would be all that contradicts them.
    pub(crate) fn repeats_by_chance(&self, kinds: usize, count: usize) -> bool {
        let spread = distinct(&self.spread);
        if spread.len() < 2 || (kinds <= 32 && kinds * kinds < count) {
            return true;
        }
        let mut chance: f64 = columns(&spread, |probe| &probe.inputs)
            .map(chance_of_a_tie)
            .product();
        // Responses that the inputs determine are equal whenever those are.
        let has_twin = |(i, probe): (usize, &&Probe)| {
            spread[..i].iter().any(|other| other.inputs == probe.inputs)
        };
        if spread.iter().enumerate().any(has_twin) {
            chance *= columns(&spread, |probe| &probe.responses)
                .map(chance_of_a_tie)
                .product::<f64>();
        }
        chance * kinds as f64 > 0.05
    }
}

/// The strongest drift of any response, or of their sum.
fn response_drift(responses: &[&[f64]]) -> Drift {
    let totals = Vec::from_iter(responses.iter().map(|row| row.iter().sum::<f64>()));
    Drift::strongest(responses).max(Drift::strongest(&Vec::from_iter(totals.chunks(1))))
}

/// The probes in their order, without those that repeat an earlier one.
fn distinct(probes: &[Probe]) -> Vec<&Probe> {
    let mut probes = Vec::from_iter(probes);
    probes.sort_by_key(|probe| probe.position);
    let mut seen = HashSet::with_capacity(probes.len());
    probes.retain(|probe| seen.insert(probe.fingerprint));
    probes
}

fn columns(probes: &[&Probe], entries: fn(&Probe) -> &Vec<f64>) -> impl Iterator<Item = Vec<f64>> {
    let width = probes.iter().map(|probe| entries(probe).len()).min();
    (0..width.unwrap_or(0)).map(move |j| probes.iter().map(|probe| entries(probe)[j]).collect())
}

/// The share of the pairs of values that are equal.
fn chance_of_a_tie(mut column: Vec<f64>) -> f64 {
    let pairs = |count: usize| (count * (count - 1)) as f64;
    column.sort_by(f64::total_cmp);
    let ties = column.chunk_by(|a, b| a == b).map(|run| pairs(run.len()));
    ties.sum::<f64>() / pairs(column.len())
}
