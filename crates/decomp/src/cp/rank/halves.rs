//! Split-half analysis: components that are real show in each half of the data.

use polyad_tensor_core::{HoldOut, Matrix, Random, Real, Tensor};

use crate::cp::solve;
use crate::data::Data;
use crate::{Cp, CpParams, CpSolver, RankCandidate, Result};

/// The halves agree if each component has a partner with at least this product of cosines.
const AGREEMENT: f64 = 0.95;
/// Too few components may mix differently in each half, so it takes two ranks in a row to stop.
const PATIENCE: usize = 2;
const SWEEPS: usize = 60;

/// Half of the slices along one mode.
struct Half<T: Real> {
    indices: Vec<usize>,
    x: Tensor<T>,
    observed: Option<Vec<bool>>,
}

/// The highest rank at which fits to two random halves of the longest mode find the same
/// components in the other modes. It is at least 1.
pub(super) fn agreeing_rank<T: Real>(
    params: &CpParams,
    data: Data<'_, T>,
    candidates: &[RankCandidate<T>],
) -> Result<usize> {
    let shape = data.x.shape();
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
        Half::new(data, mode, &split.held_out)?,
        Half::new(data, mode, &split.rest)?,
    ];
    if halves.iter().any(|half| half.x.view().norm() == 0.0) {
        return Ok(1);
    }
    let mut agreeing = 1;
    for candidate in &candidates[1..] {
        let refit = |half: &Half<T>| half.refit(params, &candidate.fit.model, mode, data.scale);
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

impl<T: Real> Half<T> {
    fn new(data: Data<'_, T>, mode: usize, indices: &[usize]) -> Result<Self> {
        let size = data.x.shape()[mode];
        let run: usize = data.x.shape()[mode + 1..].iter().product();
        let take = |observed: &[bool]| {
            let blocks = observed.chunks_exact(size * run);
            let runs =
                blocks.flat_map(|block| indices.iter().map(|index| &block[index * run..][..run]));
            runs.flatten().copied().collect()
        };
        Ok(Self {
            indices: indices.to_vec(),
            x: data.x.take(mode, indices)?,
            observed: data.observed.map(take),
        })
    }

    /// The fit to this half that starts from the `whole` data's.
    fn refit(&self, params: &CpParams, whole: &Cp<T>, mode: usize, scale: f64) -> Result<Cp<T>> {
        let mut factors = whole.factors().to_vec();
        factors[mode] = Matrix::from_fn(self.indices.len(), whole.rank(), |i, r| {
            whole.factors()[mode][[self.indices[i], r]]
        })?;
        let start = Cp::new(whole.weights().to_vec(), factors)?;
        let data = Data {
            x: self.x.view(),
            observed: self.observed.as_deref(),
            norm: self.x.view().norm(),
            scale,
        };
        let params = params
            .brief(whole.rank(), Some(&start))
            .solver(CpSolver::ExtrapolatedAls);
        Ok(solve::fit(&params.restarts(0).max_sweeps(SWEEPS), data)?.model)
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
