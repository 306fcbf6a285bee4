//! A mergeable sample of weighted rows, by priority sampling (Duffield, Lund and Thorup, 2007).
//!
//! A row's random number is a hash of its entries, so the sample does not depend on how distinct
//! rows are ordered or cut into batches.

use std::cmp::Ordering;
use std::collections::HashMap;

use polyad_tensor_core::MatrixRef;
use polyad_tensor_core::parallel::steps;
use serde::{Deserialize, Serialize};

use super::fence::Fence;
use super::sample::Sample;
use crate::{Error, Result, samples};

/// Copies of a row get different random numbers within a block of this many rows.
const BLOCK: usize = 1 << 14;

/// How a sample is drawn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::latent) struct Draw {
    pub(super) capacity: usize,
    pub(super) seed: u64,
    /// Rows outside this fence are so many times likelier to be drawn.
    pub(super) favored: Option<(Fence, f64)>,
}

/// The rows of the least keys, and one more, whose key is the threshold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::latent) struct Reservoir {
    drawn: Vec<Drawn>,
    /// The number of all rows of positive weight, and their weight.
    seen: u64,
    weight: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Drawn {
    /// A uniform number, over the weight and the favour.
    key: f64,
    weight: f64,
    favor: f64,
    row: Vec<f64>,
}

fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// Long runs of `row` are hashed in four lanes, which do not wait for each other.
fn hash(start: u64, row: &[f64]) -> u64 {
    let (runs, rest) = row.as_chunks::<256>();
    let of_run = |run: &[f64; 256]| {
        run.as_chunks::<4>()
            .0
            .iter()
            .fold([start; 4], |lanes, entries| {
                std::array::from_fn(|lane| mix(lanes[lane], entries[lane].to_bits()))
            })
    };
    let words = runs.iter().flat_map(of_run);
    words
        .chain(rest.iter().map(|entry| entry.to_bits()))
        .fold(start, mix)
}

fn compare_rows(a: &Drawn, b: &Drawn) -> Ordering {
    a.row.partial_cmp(&b.row).unwrap_or(Ordering::Equal)
}

impl Draw {
    /// The sample of one batch.
    pub(in crate::latent) fn of(
        &self,
        x: MatrixRef<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Reservoir> {
        let width = self.favored.as_ref().map(|(fence, _)| fence.center.len());
        samples::check_part(x.row_range(0..x.rows().min(1)), x)?;
        samples::check_columns("samples", width.unwrap_or(x.cols()), x.cols())?;
        let mut reservoir = Reservoir::default();
        let mut threshold = f64::INFINITY;
        for block in steps(0..x.rows(), BLOCK) {
            let mut copies = HashMap::with_capacity(block.len());
            for rows in steps(block, samples::cached_rows(x.cols())) {
                let panel = x.row_range(rows.clone()).try_to_matrix()?;
                samples::check_part(panel.view(), x)?;
                for (i, row) in rows.zip(panel.iter_rows()) {
                    let weight = weights.map_or(1.0, |weights| weights[i]);
                    if weight == 0.0 {
                        continue;
                    }
                    reservoir.seen += 1;
                    reservoir.weight += weight;
                    let favor = match &self.favored {
                        Some((fence, favor)) if !fence.holds(row) => *favor,
                        _ => 1.0,
                    };
                    let key = (self.uniform(row, &mut copies) / weight / favor).min(f64::MAX);
                    if key <= threshold {
                        reservoir.drawn.push(Drawn {
                            key,
                            weight,
                            favor,
                            row: row.to_vec(),
                        });
                    }
                }
                if reservoir.drawn.len() > 2 * self.capacity {
                    reservoir.trim(self);
                    threshold = reservoir.drawn[self.capacity].key;
                }
            }
        }
        Ok(reservoir)
    }

    /// The random number of `row`, given how many `copies` of each hash came before.
    fn uniform(&self, row: &[f64], copies: &mut HashMap<u64, u64>) -> f64 {
        let start = mix(self.seed, 0x243f_6a88_85a3_08d3);
        let hash = hash(start, row);
        let copy = copies.entry(hash).or_default();
        *copy += 1;
        let bits = mix(mix(hash, *copy), start);
        ((bits >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }
}

impl Reservoir {
    pub(in crate::latent) fn merge(&mut self, other: Self, draw: &Draw) -> Result<()> {
        if let (Some(own), Some(more)) = (self.drawn.first(), other.drawn.first()) {
            samples::check_columns("samples", own.row.len(), more.row.len())?;
        }
        samples::check_range(&[self.weight + other.weight])?;
        self.seen += other.seen;
        self.weight += other.weight;
        self.drawn.extend(other.drawn);
        self.trim(draw);
        Ok(())
    }

    fn trim(&mut self, draw: &Draw) {
        self.drawn
            .sort_unstable_by(|a, b| a.key.total_cmp(&b.key).then_with(|| compare_rows(a, b)));
        self.drawn.truncate(draw.capacity.saturating_add(1));
    }

    /// Whether every row was kept.
    pub(super) fn is_complete(&self) -> bool {
        self.seen == self.drawn.len() as u64
    }

    /// The weight of all rows.
    pub(super) fn weight(&self) -> f64 {
        self.weight
    }

    /// The distinct rows in ascending order, each with the weight that it stands for.
    pub(super) fn into_sample(mut self) -> Result<Sample> {
        let is_complete = self.is_complete();
        let threshold = if is_complete {
            f64::INFINITY
        } else {
            self.drawn.pop().ok_or(Error::NoSamples)?.key
        };
        let width = self.drawn.first().ok_or(Error::NoSamples)?.row.len();
        let rows = self.drawn.len();
        for drawn in &mut self.drawn {
            drawn.weight = drawn.weight.max((drawn.favor * threshold).recip());
        }
        self.drawn.sort_by(compare_rows);
        self.drawn.dedup_by(|copy, first| {
            let is_copy = copy.row == first.row;
            if is_copy {
                first.weight += copy.weight;
            }
            is_copy
        });
        let weights = Vec::from_iter(self.drawn.iter().map(|drawn| drawn.weight));
        let population = self.weight.max(self.seen as f64);
        let distinct = self.drawn.into_iter().map(|drawn| drawn.row);
        let x = samples::stacked(weights.len(), width, distinct)?;
        let copies = if is_complete { population } else { rows as f64 };
        Ok(Sample::new(x, weights, population, copies))
    }
}
