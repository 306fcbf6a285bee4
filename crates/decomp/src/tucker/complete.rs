//! Completing new slices with gaps, so that they can be projected as complete ones are.

use polyad_tensor_core::{Real, Tensor, TensorRef, mode_product, mode_products, vector};

use super::{compress, present};
use crate::basis::Keep;
use crate::data::Data;
use crate::{Cp, ModeBasis, Result, Tucker};

/// An uncompressed mode lends this many of its leading directions to the first guess.
const DIRECTIONS: usize = 32;
/// The correction of a slice stops after this many steps, or once one moves it by this share.
const STEPS: usize = 300;
const TOLERANCE: f64 = 1e-10;

/// The slices of `data` along `mode`, with guesses in their gaps.
///
/// A slice is first taken for one of the kind that `model` was fitted to, and then corrected within
/// the span of the other factors as far as its readings warrant.
pub(super) fn complete<T: Real>(
    model: &Tucker<T>,
    data: Data<'_, T>,
    observed: &[bool],
    mode: usize,
) -> Result<Tensor<T>> {
    let model = model.orthonormalized()?;
    let model = Tucker::orthonormal(model.core.rescale(data.scale.recip())?, model.factors);
    let mut slices = data.x.unfold(mode)?.into_cast::<f64>();
    let flags = Tensor::from_vec(
        data.x.shape(),
        observed.iter().map(|&is_seen| f32::from(is_seen)).collect(),
    )?;
    let flags = flags.view().unfold(mode)?;
    let is_seen: Vec<bool> = flags.as_slice().iter().map(|&flag| flag > 0.0).collect();

    let known = known_slices(&model, mode)?;
    let mut scores = known.transform_masked(slices.view().as_tensor()?, &is_seen, 0)?;
    scores.scale_columns(known.weights());
    let mut shape = data.x.shape().to_vec();
    shape[mode] = 1;
    let masks = is_seen.chunks_exact(slices.cols());
    for ((slice, is_seen), scores) in slices.iter_rows_mut().zip(masks).zip(scores.iter_rows()) {
        if is_seen.contains(&false) {
            let guess = known.factors()[1].view().matvec(scores)?;
            let project = |values: &[f64]| project(&model, TensorRef::new(&shape, values)?, mode);
            let unknowns = model.core.len() / model.ranks()[mode];
            correct(slice, is_seen, &guess, unknowns, project)?;
        }
    }
    Ok(Tensor::fold(slices.view(), mode, data.x.shape())?.into_cast())
}

/// The unfolding of `model` along `mode`, as a matrix of low rank.
fn known_slices(model: &Tucker, mode: usize) -> Result<Cp> {
    let (rows, core) = match &model.factors[mode] {
        Some(factor) => (factor.clone(), model.core.clone()),
        None => {
            let core = model.core.view();
            let size = model.ranks()[mode];
            let rank = DIRECTIONS.min(size).min(core.len() / size);
            let rows = ModeBasis::of(core, mode, Keep::Rank(rank), core.norm())?.vectors;
            let core = mode_product(core, rows.t(), mode)?;
            (rows, core)
        }
    };
    let others: Vec<_> = present(&model.factors)
        .filter(|&(other, _)| other != mode)
        .collect();
    let loadings = mode_products(core.view(), &others)?.view().unfold(mode)?;
    Cp::new(vec![1.0; rows.cols()], vec![rows, loadings.t().to_matrix()])
}

/// The part of `slice` that lies in the span of the factors of the modes other than `mode`.
fn project(model: &Tucker, slice: TensorRef<'_>, mode: usize) -> Result<Vec<f64>> {
    let others = || present(&model.factors).filter(|&(other, _)| other != mode);
    let coordinates = compress(slice, others())?;
    Ok(mode_products(coordinates.view(), &Vec::from_iter(others()))?.into_vec())
}

/// Fills the gaps of `slice` with `guess`, plus the part of the residual that `project` keeps. That
/// part has this many `unknowns`, and is shrunk by the share of it that noise explains.
fn correct(
    slice: &mut [f64],
    is_seen: &[bool],
    guess: &[f64],
    unknowns: usize,
    project: impl Fn(&[f64]) -> Result<Vec<f64>>,
) -> Result<()> {
    let (seen, gaps): (Vec<usize>, Vec<usize>) =
        (0..slice.len()).partition(|&place| is_seen[place]);
    let mut residual = vec![0.0; slice.len()];
    for &place in &seen {
        residual[place] = slice[place] - guess[place];
    }
    let least_move = TOLERANCE * vector::norm(slice);
    let steps = if seen.len() > unknowns { STEPS } else { 0 };
    for _ in 0..steps {
        let inside = project(&residual)?;
        let outside = seen
            .iter()
            .map(|&place| (residual[place] - inside[place]).powi(2));
        let noise = outside.sum::<f64>() / (seen.len() - unknowns) as f64;
        let signal = vector::dot(&inside, &inside).max(f64::MIN_POSITIVE);
        let kept = (1.0 - noise * unknowns as f64 / signal).max(0.0);
        let mut moved = 0.0;
        for &place in &gaps {
            moved += (kept * inside[place] - residual[place]).powi(2);
            residual[place] = kept * inside[place];
        }
        if moved.sqrt() <= least_move {
            break;
        }
    }
    for &place in &gaps {
        slice[place] = guess[place] + residual[place];
    }
    Ok(())
}
