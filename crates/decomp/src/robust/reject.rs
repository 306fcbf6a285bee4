//! Telling outliers from noise, and least squares on the rest.

use polyad_tensor_core::{Stop, Tensor};

use super::cauchy::{Cauchy, Descent};
use super::entries::Entries;
use crate::{Cp, CpFit, Result};

/// An outlier is beyond this many times the root mean square of the residuals that are kept.
const CUT: f64 = 6.0;
/// The threshold settles within this many steps, and the set of outliers within this many fits.
const THRESHOLD_STEPS: usize = 20;
const ROUNDS: usize = 5;
const RIVALS: usize = 2;
const TOLERANCE: f64 = 1e-6;

/// A least-squares fit to the entries that are neither gaps nor outliers.
pub(super) struct Trimmed {
    pub fit: CpFit,
    pub is_kept: Vec<bool>,
}

/// Which entries are observed and close to `model`.
///
/// The threshold starts from the noise's deviation and then follows the residuals below it. So it
/// climbs through a heavy tail, which is kept, and stops only where the residuals thin out.
pub(super) fn kept(cauchy: &Cauchy<'_>, model: &Tensor) -> Vec<bool> {
    let entries: &Entries<'_> = cauchy.entries;
    let residuals = entries.residuals(model);
    let mut threshold = CUT * cauchy.scale(&residuals);
    for _ in 0..THRESHOLD_STEPS {
        let below = || residuals.iter().filter(|&&size| size <= threshold);
        let mean_square = below().map(|size| size * size).sum::<f64>() / below().count() as f64;
        threshold = CUT * mean_square.sqrt().max(entries.floor);
    }
    let pairs = entries.x.as_slice().iter().zip(model.as_slice());
    let is_kept = |(position, (entry, value)): (usize, (&f64, &f64))| {
        // A large entry is also rounded more coarsely.
        entries.is_seen(position)
            && (entry - value).abs() <= threshold.max(entries.floor * value.abs())
    };
    pairs.enumerate().map(is_kept).collect()
}

/// Alternates between setting outliers aside and the default CP fit around them, from `descent`,
/// until the outliers stay the same or `max_sweeps` are done in all.
pub(super) fn trim(cauchy: &Cauchy<'_>, descent: Descent, max_sweeps: usize) -> Result<Trimmed> {
    let rank = descent.rank();
    let params = Cp::params(rank)
        .seed(cauchy.seed)
        .tolerance(TOLERANCE)
        .observer(cauchy.observer.clone());
    let mut sweeps = descent.sweeps;
    let mut model = Cp::from_columns(vec![1.0; rank], descent.factors)?;
    let mut is_kept = kept(cauchy, &model.reconstruct()?);
    let mut round = 0;
    loop {
        round += 1;
        let params = params.clone().warm_start(&model);
        // The reweighted fit had no guard against running away in gaps, so fresh starts rival it.
        let has_rivals = round == 1 && cauchy.entries.observed.is_some();
        let params = params.restarts(if has_rivals { RIVALS } else { 0 });
        let params = params.max_sweeps(max_sweeps.saturating_sub(sweeps));
        let mut fit = params.fit_masked(cauchy.entries.x.view(), &is_kept)?;
        sweeps += fit.sweeps;
        let now_kept = kept(cauchy, &fit.model.reconstruct()?);
        let changes = now_kept
            .iter()
            .zip(&is_kept)
            .filter(|(now, before)| now != before);
        // One entry in ten thousand changes nothing, unless it is all that is wrong.
        let is_settled =
            changes.count() <= is_kept.len() / 10_000 && (fit.error > 1e-3 || now_kept == is_kept);
        is_kept = now_kept;
        if is_settled || round == ROUNDS || sweeps >= max_sweeps {
            fit.sweeps = sweeps;
            if fit.stop == Stop::Direct {
                fit.stop = Stop::Limit;
            }
            return Ok(Trimmed { fit, is_kept });
        }
        model = fit.model;
    }
}
