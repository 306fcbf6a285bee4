//! Counts, checked and prepared for a fit.

use polyad_tensor_core::{Real, SparseTensor, vector};

use crate::{Error, Result};

/// The events that smooth the marginal of each index.
const SMOOTHING: f64 = 0.5;
/// Beyond this, `f64` cannot tell whole numbers apart.
const LARGEST_COUNT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Counts without their empty slices, and the prior of their model.
///
/// The indices of a mode that no entry has are all alike, so one last row of each factor stands for
/// them together, and a step costs nothing for them.
pub(super) struct Events {
    pub counts: SparseTensor,
    pub total: f64,
    pub modes: Vec<Mode>,
}

pub(super) struct Mode {
    /// The smoothed share of the events at each index in use, and then at all others.
    pub marginal: Vec<f64>,
    /// The events that the prior gives each component, spread like the marginal.
    pub prior: f64,
}

impl Events {
    pub(super) fn new<T: Real>(x: &SparseTensor<T>, prior: f64) -> Result<Self> {
        let total = count_events(x)?;
        let counts = x.with_values(vector::cast(x.values()))?.compact();
        let mode = |mode: usize| {
            let used = x.used(mode).len();
            let mut marginal = vec![SMOOTHING; used];
            for entry in counts.entries() {
                marginal[entry.index(mode)] += entry.value;
            }
            // However vast the mode, the indices not in use must not outweigh the others.
            marginal.push(SMOOTHING * used.min(x.shape()[mode] - used) as f64);
            let sum: f64 = marginal.iter().sum();
            vector::scale(&mut marginal, 1.0 / sum);
            Mode {
                marginal,
                prior: prior * used as f64,
            }
        };
        Ok(Self {
            modes: (0..x.order()).map(mode).collect(),
            counts,
            total,
        })
    }
}

/// The sum of the entries of `x`, which must be counts, and not all 0.
pub(super) fn count_events<T: Real>(x: &SparseTensor<T>) -> Result<f64> {
    let mut total = 0.0;
    for (position, value) in x.values().iter().map(|value| value.to_f64()).enumerate() {
        if !(0.0..=LARGEST_COUNT).contains(&value) || value.fract() != 0.0 {
            return Err(Error::NotACount {
                index: x.entry(position).indices().collect(),
                value,
            });
        }
        total += value;
    }
    if total == 0.0 {
        return Err(Error::Unsupported(
            "every count is 0, and a Poisson model needs at least one event",
        ));
    }
    Ok(total)
}
