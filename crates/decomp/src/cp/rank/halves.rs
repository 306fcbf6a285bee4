//! Split-half analysis: components that are real show in each half of the data.

use polyad_tensor_core::{HoldOut, Random, Real};

use super::part::Part;
use crate::cp::solve;
use crate::source::{Source, take_rows};
use crate::{Cp, CpParams, CpSolver, RankCandidate, Result};

/// The halves agree if each component has a partner with at least this product of cosines.
const AGREEMENT: f64 = 0.95;
/// Too few components may mix differently in each half, so it takes two ranks in a row to stop.
const PATIENCE: usize = 2;
const SWEEPS: usize = 60;

/// Half of the slices along one mode.
struct Half<'a, T: Real> {
    /// Where each slice of the part lies in the whole.
    indices: Vec<usize>,
    part: Part<'a, T>,
}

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
    let mut random = Random::stream(params.seed, u64::MAX - 2);
    let split = HoldOut::random(0..shape[mode], shape[mode] / 2, &mut random);
    let halves = [
        Half::new(source, mode, &split.held_out)?,
        Half::new(source, mode, &split.rest)?,
    ];
    if halves.iter().any(|half| half.part.source().norm() == 0.0) {
        return Ok(1);
    }
    let mut agreeing = 1;
    for candidate in &candidates[1..] {
        let refit = |half: &Half<'_, T>| half.refit(params, &candidate.fit.model, mode);
        let (first, second) = rayon::join(|| refit(&halves[0]), || refit(&halves[1]));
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

impl<'a, T: Real> Half<'a, T> {
    fn new(source: Source<'a, T>, mode: usize, indices: &[usize]) -> Result<Self> {
        let size = source.shape()[mode];
        match source {
            Source::Dense(data) => {
                let run: usize = data.x.shape()[mode + 1..].iter().product();
                let take = |observed: &[bool]| {
                    let blocks = observed.chunks_exact(size * run);
                    let runs = blocks
                        .flat_map(|block| indices.iter().map(|index| &block[index * run..][..run]));
                    runs.flatten().copied().collect()
                };
                Ok(Self {
                    indices: indices.to_vec(),
                    part: Part::Dense {
                        x: data.x.take(mode, indices)?,
                        observed: data.observed.map(take),
                        scale: data.scale,
                    },
                })
            }
            Source::Slabs(_) => Err(crate::source::NEEDS_ENTRIES),
            // The other slices stay, but are empty.
            Source::Sparse(whole) => {
                let mut is_kept = vec![false; size];
                indices.iter().for_each(|&index| is_kept[index] = true);
                let is_kept =
                    Vec::from_iter(whole.x.entries().map(|entry| is_kept[entry.index(mode)]));
                Ok(Self {
                    indices: (0..size).collect(),
                    part: Part::of_entries(whole, &is_kept)?,
                })
            }
        }
    }

    /// The fit to this half that starts from the `whole` data's.
    fn refit(&self, params: &CpParams, whole: &Cp<T>, mode: usize) -> Result<Cp<T>> {
        let mut factors = whole.factors().to_vec();
        factors[mode] = take_rows(&factors[mode], &self.indices)?;
        let start = Cp::new(whole.weights().to_vec(), factors)?;
        let params = params
            .brief(whole.rank(), Some(&start))
            .solver(CpSolver::ExtrapolatedAls);
        Ok(solve::fit(&params.restarts(0).max_sweeps(SWEEPS), self.part.source())?.model)
    }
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
