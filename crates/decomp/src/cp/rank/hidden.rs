//! How well each rank predicts entries that its fit never saw.

use polyad_tensor_core::{Random, Real};

use crate::cp::part::Part;
use crate::cp::solve;
use crate::source::Source;
use crate::{Cp, CpParams, Result};

/// The share of the observed entries that is hidden, and the most that are.
const HIDDEN: f64 = 0.1;
const MOST_HIDDEN: f64 = 10_000.0;
/// Each fit continues the one before it, so few sweeps do.
const SWEEPS: usize = 30;
const TOLERANCE: f64 = 1e-4;

/// Fits of rising rank to the data without some of its entries.
pub(super) struct Blind<'a, T: Real> {
    shown: Part<'a, T>,
    hidden: Vec<Hidden>,
    last: Option<Cp<T>>,
}

struct Hidden {
    index: Vec<usize>,
    value: f64,
    weight: f64,
}

impl<'a, T: Real> Blind<'a, T> {
    /// Hides entries of `source`. They become gaps, or absent from a sparse tensor.
    pub(super) fn new(source: Source<'a, T>, seed: u64) -> Result<Self> {
        let mut unseen = source.stored().min(source.readings() as usize);
        let wanted = (HIDDEN * unseen as f64).ceil().min(MOST_HIDDEN) as usize;
        let mut wanted = wanted.min(unseen.saturating_sub(1));
        let mut random = Random::stream(seed, u64::MAX);
        let mut hides_next = || {
            let hides = random.below(unseen) < wanted;
            wanted -= usize::from(hides);
            unseen -= 1;
            hides
        };
        let mut hidden = Vec::new();
        let shown = match source {
            Source::Dense(data) => {
                let mut x = data.x.to_tensor()?;
                let mut is_shown = data
                    .observed
                    .map_or_else(|| vec![true; x.len()], <[bool]>::to_vec);
                for (position, entry) in x.as_mut_slice().iter_mut().enumerate() {
                    if is_shown[position] && hides_next() {
                        is_shown[position] = false;
                        hidden.push(Hidden {
                            index: data.x.index_at(position),
                            value: std::mem::replace(entry, T::ZERO).to_f64(),
                            weight: 1.0,
                        });
                    }
                }
                Part::Dense {
                    x,
                    observed: Some(is_shown),
                    scale: data.scale,
                }
            }
            Source::Slabs(_) => return Err(crate::source::NEEDS_ENTRIES),
            Source::Sparse(whole) => {
                let is_shown = Vec::from_iter(whole.x.entries().map(|_| !hides_next()));
                for entry in whole.x.entries().filter(|entry| !is_shown[entry.position]) {
                    let weight = whole.weight(entry.position);
                    hidden.push(Hidden {
                        index: entry.indices().collect(),
                        value: entry.value.to_f64() / weight,
                        weight,
                    });
                }
                Part::of_entries(whole, &is_shown)?
            }
        };
        Ok(Self {
            shown,
            hidden,
            last: None,
        })
    }

    /// The relative error on the hidden entries at `rank`, which is one above the last.
    pub(super) fn error_at(&mut self, params: &CpParams, rank: usize) -> Result<f64> {
        let params = params.brief(rank, self.last.as_ref());
        let params = params.restarts(0).max_sweeps(SWEEPS).tolerance(TOLERANCE);
        let source = self.shown.source();
        let model = self.last.insert(solve::fit(&params, source)?.model);
        let mut misfit = 0.0;
        let mut squares = 0.0;
        for Hidden {
            index,
            value,
            weight,
        } in &self.hidden
        {
            let term = |(r, weight): (usize, &T)| {
                let entries = model.factors().iter().zip(index);
                let product: f64 = entries
                    .map(|(factor, &i)| factor[[i, r]].to_f64())
                    .product();
                product * (weight.to_f64() / source.scale())
            };
            let predicted: f64 = model.weights().iter().enumerate().map(term).sum();
            misfit += weight * (predicted - value).powi(2);
            squares += weight * value * value;
        }
        Ok(if squares > 0.0 {
            (misfit / squares).sqrt()
        } else {
            f64::from(misfit > 0.0)
        })
    }
}
