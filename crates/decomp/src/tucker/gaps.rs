//! Tucker with missing entries: which ranks are fitted, and in which order.
//!
//! The ranks grow from 1. Full ranks at once would spend their weak components on the arbitrary
//! first fill, and take very long to let go of it.

use polyad_tensor_core::Real;

use super::fill::Filled;
use super::{TuckerFit, TuckerParams, start};
use crate::basis::Keep;
use crate::data::Data;
use crate::source::Source;
use crate::{ModeBasis, Result};

const MAX_SWEEPS: usize = 2000;
/// Below the final ranks, a rough fill is enough.
const STAGE_SWEEPS: usize = 30;
const STAGE_TOLERANCE: f64 = 1e-3;
/// Higher ranks are probed where the noise seems this large, in tensors of up to this size, while
/// this share of the readings is left to judge them by.
const SUSPECT_ERROR: f64 = 0.05;
const LARGEST_PROBED: usize = 1 << 17;
const LEAST_FREEDOM: f64 = 0.05;
/// At a cliff, the variance of the residuals falls by this factor.
const CLIFF: f64 = 100.0;

pub(super) fn fit<T: Real>(
    params: &TuckerParams,
    data: Data<'_, T>,
    observed: &[bool],
) -> Result<TuckerFit<T>> {
    let mut filled = Filled::new(params, data, observed)?;
    let max_sweeps = params.max_sweeps.unwrap_or(MAX_SWEEPS);
    let limits = params.ranks.clone().unwrap_or(data.x.shape().to_vec());
    let by_noise = params.ranks.is_none() && params.max_error.is_none();
    let modes: Vec<usize> = params.modes(limits.len()).collect();
    let mut ranks = if max_sweeps == 0 && params.max_error.is_none() && !by_noise {
        limits.clone()
    } else {
        vec![1; limits.len()]
    };
    let mut sweeps = 0;
    loop {
        let mut open: Vec<usize> = modes
            .iter()
            .copied()
            .filter(|&mode| ranks[mode] < limits[mode])
            .collect();
        let mut fit = filled.start(&ranks)?;
        fit.sweeps = sweeps;
        // The rough stages leave at least half of the sweeps to the last.
        filled.iterate(
            &mut fit,
            (sweeps + STAGE_SWEEPS).min(max_sweeps / 2),
            STAGE_TOLERANCE,
        )?;
        if by_noise {
            // Until the fill has settled, its own errors would pass for signal.
            filled.iterate(
                &mut fit,
                (sweeps + 8 * STAGE_SWEEPS).min(max_sweeps / 2),
                STAGE_TOLERANCE / 10.0,
            )?;
            let wanted = start::start(params, &Source::Dense(Data::trusted(filled.view())))?.model;
            open.retain(|&mode| ranks[mode] < wanted.ranks()[mode]);
            if open.is_empty()
                && max_sweeps > 0
                && let Some((past, larger)) = past_a_cliff(params, &filled, &fit, &modes)?
            {
                filled = past;
                fit = larger;
            }
        }
        let is_enough = |fit: &TuckerFit<T>| {
            open.is_empty() || params.max_error.is_some_and(|bound| fit.error <= bound)
        };
        if is_enough(&fit) {
            // Shrinkage can raise the error a little, and so above its bound again.
            filled.iterate(&mut fit, max_sweeps, params.tolerance)?;
            if is_enough(&fit) {
                return Ok(fit);
            }
        }
        sweeps = fit.sweeps;
        if by_noise {
            open.iter()
                .for_each(|&mode| ranks[mode] = next_rank(ranks[mode]).min(limits[mode]));
        } else if params.max_error.is_some() {
            let mode = most_promising(&filled, &open, &ranks, data.norm)?;
            ranks[mode] = (ranks[mode] + (ranks[mode] / 4).max(1)).min(limits[mode]);
        } else {
            open.iter().for_each(|&mode| {
                ranks[mode] = (ranks[mode] + ranks[mode].div_ceil(2)).min(limits[mode])
            });
        }
    }
}

fn next_rank(rank: usize) -> usize {
    rank + (rank / 8).max(1)
}

/// The fit at higher ranks that leaves almost nothing of what `fit` takes for noise, if there is
/// one. A signal that fills most of a spectrum looks like noise, and the cliff that gives it away
/// in complete data shows only once the gaps are filled rightly.
fn past_a_cliff<'a, T: Real>(
    params: &TuckerParams,
    filled: &Filled<'a, T>,
    fit: &TuckerFit<T>,
    modes: &[usize],
) -> Result<Option<(Filled<'a, T>, TuckerFit<T>)>> {
    let shape = fit.model.shape();
    if fit.error < SUSPECT_ERROR || filled.view().len() > LARGEST_PROBED {
        return Ok(None);
    }
    let freedom = |ranks: &[usize]| {
        let in_factors: usize = modes
            .iter()
            .map(|&mode| ranks[mode] * (shape[mode] - ranks[mode]))
            .sum();
        filled.readings() - (in_factors + ranks.iter().product::<usize>()) as f64
    };
    let mut ranks = fit.model.ranks().to_vec();
    let variance = fit.error.powi(2) / freedom(&ranks);
    let mut probe = filled.clone();
    loop {
        let last = ranks.clone();
        for &mode in modes {
            let others = ranks.iter().product::<usize>() / ranks[mode];
            ranks[mode] = next_rank(ranks[mode]).min(shape[mode]).min(others + 1);
        }
        if ranks == last || freedom(&ranks) < LEAST_FREEDOM * filled.readings() {
            return Ok(None);
        }
        let mut larger = probe.start(&ranks)?;
        probe.iterate(&mut larger, 2 * STAGE_SWEEPS, STAGE_TOLERANCE)?;
        if CLIFF * larger.error.powi(2) / freedom(&ranks) < variance {
            // All ranks rose together. The settled fill tells which of them were needed.
            probe.iterate(&mut larger, 10 * STAGE_SWEEPS, STAGE_TOLERANCE)?;
            let wanted = start::start(params, &Source::Dense(Data::trusted(probe.view())))?.model;
            let needed = ranks
                .iter()
                .zip(wanted.ranks())
                .map(|(&rank, &wanted)| rank.min(wanted));
            let mut least = probe.start(&Vec::from_iter(needed))?;
            if least.error > 2.0 * larger.error + T::EPSILON.sqrt() {
                least = larger;
            }
            least.sweeps = fit.sweeps;
            return Ok(Some((probe, least)));
        }
    }
}

/// The mode among `open` whose unfolding has the largest singular value beyond its rank.
fn most_promising<T: Real>(
    filled: &Filled<'_, T>,
    open: &[usize],
    ranks: &[usize],
    norm: f64,
) -> Result<usize> {
    let mut best_mode = open[0];
    let mut largest = 0.0;
    for &mode in open {
        let basis = ModeBasis::of(filled.view(), mode, Keep::Rank(ranks[mode] + 1), norm)?;
        let next = basis.values[ranks[mode]];
        if next > largest {
            best_mode = mode;
            largest = next;
        }
    }
    Ok(best_mode)
}
