//! Split-half analysis: components that are real show in each half of the data.

use polyad_tensor_core::Real;

use crate::cp::part::{Part, halves};
use crate::cp::solve;
use crate::source::{Source, take_rows};
use crate::{Cp, CpParams, CpSolver, RankCandidate, Result};

/// The halves agree if each component has a partner with at least this product of cosines.
const AGREEMENT: f64 = 0.95;
/// Too few components may mix differently in each half, so it takes two ranks in a row to stop.
const PATIENCE: usize = 2;
const SWEEPS: usize = 60;

/// The highest rank at which fits to two random halves of the longest mode find the same
/// components in the other modes. It is at least 1.
pub(super) fn agreeing_rank<T: Real>(
    params: &CpParams,
    source: Source<'_, T>,
    candidates: &[RankCandidate<T>],
) -> Result<usize> {
    let shape = source.shape();
    let mode = (0..shape.len())
        .rev()
        .max_by_key(|&mode| shape[mode])
        .unwrap_or(0);
    if shape[mode] < 2 {
        return Ok(1);
    }
    let indices = halves(shape[mode], params.seed);
    let parts = [
        Part::of_slices(source, mode, &indices[0])?,
        Part::of_slices(source, mode, &indices[1])?,
    ];
    if parts.iter().any(|part| part.source().norm() == 0.0) {
        return Ok(1);
    }
    let mut agreeing = 1;
    for candidate in &candidates[1..] {
        let whole = &candidate.fit.model;
        let refit = |half: usize| refit(params, whole, mode, &indices[half], &parts[half]);
        let (first, second) = rayon::join(|| refit(0), || refit(1));
        let agreement = least_match(&first?, &second?, mode);
        let rank = candidate.fit.model.rank();
        if agreement >= AGREEMENT {
            agreeing = rank;
        } else if rank >= agreeing + PATIENCE {
            break;
        }
    }
    Ok(agreeing)
}

/// The fit to the `part` at these `indices` of `mode` that starts from the `whole` data's.
fn refit<T: Real>(
    params: &CpParams,
    whole: &Cp<T>,
    mode: usize,
    indices: &[usize],
    part: &Part<'_, T>,
) -> Result<Cp<T>> {
    let mut factors = whole.factors().to_vec();
    factors[mode] = take_rows(&factors[mode], indices)?;
    let start = Cp::new(whole.weights().to_vec(), factors)?;
    let params = params
        .brief(whole.rank(), Some(&start))
        .solver(CpSolver::ExtrapolatedAls);
    Ok(solve::fit(&params.restarts(0).max_sweeps(SWEEPS), part.source())?.model)
}

/// The least, over the components of `a`, of the best product of absolute cosines with one of `b`
/// in the modes other than `split`.
fn least_match<T: Real>(a: &Cp<T>, b: &Cp<T>, split: usize) -> f64 {
    let best = |row: &Vec<f64>| row.iter().map(|product| product.abs()).fold(0.0, f64::max);
    a.cosines(b, Some(split))
        .iter()
        .map(best)
        .fold(1.0, f64::min)
}
