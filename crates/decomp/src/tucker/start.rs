//! The direct methods: the HOSVD, plain, sequentially truncated or randomized.

use polyad_tensor_core::{
    Matrix, Random, Real, Stop, Tensor, TensorCow, TensorRef, mode_cross, mode_product,
};

use super::{TuckerFit, TuckerParams, TuckerStart, views};
use crate::basis::{Keep, orthonormalize, resolution};
use crate::source::Source;
use crate::target::Budget;
use crate::{ModeBasis, Result, Tucker};

/// The extra directions that a randomized range carries.
const OVERSAMPLING: usize = 10;
const POWER_ITERATIONS: usize = 2;

pub(super) fn start<T: Real>(
    params: &TuckerParams,
    source: &Source<'_, T>,
) -> Result<TuckerFit<T>> {
    let shape = source.shape();
    let norm = source.norm();
    let modes = mode_order(params, shape);
    let sequential = params.start != TuckerStart::Hosvd;
    let none = vec![None; shape.len()];
    let mut factors = vec![None; shape.len()];
    // What is left to compress, from when it is small enough to hold.
    let mut held = source.partial(&none)?;
    let mut budget = Budget::new(params.max_error, norm, modes.len());
    if let Some(x) = &held {
        budget = budget.or_noise(x.view(), params.ranks.is_some())?;
    }
    for (step, &mode) in modes.iter().enumerate() {
        params.observer.report("HOSVD", step, modes.len(), None)?;
        let size = shape[mode];
        let keep = budget.keep::<T>(
            params.ranks.as_ref().map(|ranks| ranks[mode]),
            size,
            [size, held.as_ref().map_or(1, |y| y.view().len() / size)],
        );
        let random = Random::stream(params.seed, mode as u64);
        let Some(y) = held.take() else {
            let applied = if sequential { &views(&factors) } else { &none };
            let basis = source.partial_basis(applied, mode, keep, None, random)?;
            budget.spend(basis.discarded);
            factors[mode] = Some(basis.vectors);
            if sequential {
                held = source.partial(&views(&factors))?;
            }
            continue;
        };
        let sketched = match keep {
            Keep::Rank(rank) if is_randomized(params, y.view(), mode, rank) => {
                randomized(y.view(), mode, rank, norm, random)?
            }
            _ => None,
        };
        let (factor, compressed) = match sketched {
            Some((factor, compressed)) => (factor, TensorCow::Owned(compressed)),
            None => {
                let basis = ModeBasis::of(y.view(), mode, keep, norm)?;
                budget.spend(basis.discarded);
                let compressed = sequential
                    .then(|| mode_product(y.view(), basis.vectors.t(), mode))
                    .transpose()?;
                (basis.vectors, compressed.map_or(y, TensorCow::Owned))
            }
        };
        factors[mode] = Some(factor);
        held = Some(compressed);
    }
    let core = match held {
        Some(core) if sequential => core.into_tensor()?,
        _ => source.compress(&views(&factors))?,
    };
    let model = Tucker::orthonormal(core, factors);
    let error = model.projection_error(source, params.max_error)?;
    Ok(TuckerFit {
        model,
        error,
        sweeps: 0,
        stop: Stop::Direct,
        mode_order: modes,
        capped: false,
        empty_slices: Vec::new(),
    })
}

/// With known ranks, the order of fewest flops; otherwise from the smallest mode up.
fn mode_order(params: &TuckerParams, shape: &[usize]) -> Vec<usize> {
    let cost = |mode: usize| match (&params.ranks, shape[mode] as f64) {
        (Some(ranks), size) if params.max_error.is_none() => {
            (size + 2.0 * ranks[mode] as f64) / (1.0 - ranks[mode] as f64 / size)
        }
        (_, size) => size,
    };
    let mut modes: Vec<usize> = params.modes(shape.len()).collect();
    modes.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
    modes
}

fn is_randomized<T: Real>(
    params: &TuckerParams,
    y: TensorRef<'_, T>,
    mode: usize,
    rank: usize,
) -> bool {
    let size = y.shape()[mode];
    let width = rank + OVERSAMPLING;
    let shorter = size.min(y.len() / size);
    match params.start {
        TuckerStart::Randomized => width < shorter,
        // Each pass costs `2·width` flops an entry, and the Gram matrix `shorter`.
        TuckerStart::Auto => {
            params.max_sweeps != Some(0) && 3 * width * (2 * POWER_ITERATIONS + 1) < shorter
        }
        TuckerStart::Hosvd | TuckerStart::Sequential => false,
    }
}

/// The factor and the compressed tensor, by subspace iteration from a Gaussian block, unless the
/// kept singular values span more than that iteration, which squares them, can resolve.
fn randomized<T: Real>(
    y: TensorRef<'_, T>,
    mode: usize,
    rank: usize,
    norm: f64,
    mut random: Random,
) -> Result<Option<(Matrix<T>, Tensor<T>)>> {
    let mut range: Matrix<T> = random.orthonormal(y.shape()[mode], rank + OVERSAMPLING)?;
    let mut sketch = mode_product(y, range.t(), mode)?;
    for _ in 0..POWER_ITERATIONS {
        range = orthonormalize(&mode_cross(y, sketch.view(), mode)?)?;
        sketch = mode_product(y, range.t(), mode)?;
    }
    let basis = ModeBasis::of(sketch.view(), mode, Keep::Rank(rank), norm)?;
    if basis.values[rank - 1].powi(2) < resolution::<T>() * basis.values[0].powi(2) {
        return Ok(None);
    }
    Ok(Some((
        range.view().matmul(basis.vectors.view())?,
        mode_product(sketch.view(), basis.vectors.t(), mode)?,
    )))
}
