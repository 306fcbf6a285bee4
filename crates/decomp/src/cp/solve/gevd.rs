//! Jennrich's method. Two mixtures of slices are `A·D₁·Bᵀ` and `A·D₂·Bᵀ` with diagonal `D`, so the
//! eigenvectors of `S₂·S₁⁻¹` are the columns of `A`. The rest of each component then has rank one.

use polyad_tensor_core::linalg::{pseudo_inverse, real_eigenvectors};
use polyad_tensor_core::{
    Matrix, Random, Real, Tensor, TensorRef, mode_product, mode_products, mode_vector_products,
    vector,
};

use super::factors::unit_columns;
use crate::data::Data;
use crate::source::Source;
use crate::{ModeBasis, Result};

/// The factors, in units of the data's norm, if the shape allows the method.
pub(super) fn factors<T: Real>(
    source: Source<'_, T>,
    rank: usize,
    seed: u64,
) -> Result<Option<Vec<Matrix>>> {
    if let Source::Dense(data) = source {
        return of_dense(data, rank, seed);
    }
    if rank == 1 || source.order() < 3 || !source.projects_cheaply(rank) {
        return Ok(None);
    }
    // The method sees only the leading subspace of each mode, so it can work on the core.
    let sizes = source.shape().iter().enumerate();
    let bases = sizes.map(|(mode, &size)| Ok(source.basis(mode, rank.min(size), seed)?.vectors));
    let bases = bases.collect::<Result<Vec<Matrix<T>>>>()?;
    let core = source.project(&bases)?;
    let core = Data {
        norm: source.norm(),
        ..Data::trusted(core.view())
    };
    let Some(factors) = of_dense(core, rank, seed)? else {
        return Ok(None);
    };
    let pairs = bases.iter().zip(&factors);
    let lifted = pairs.map(|(basis, factor)| basis.cast().view().matmul(factor.view()));
    Ok(Some(lifted.collect::<Result<_, _>>()?))
}

fn of_dense<T: Real>(data: Data<'_, T>, rank: usize, seed: u64) -> Result<Option<Vec<Matrix>>> {
    let shape = data.x.shape();
    let Some(groups) = groups(shape, rank) else {
        return Ok(None);
    };
    let sizes = |modes: &[usize]| -> Vec<usize> { modes.iter().map(|&mode| shape[mode]).collect() };
    let permuted = data.x.permute(&groups.concat())?;
    let storage = if groups.iter().all(|group| group.len() == 1) {
        None
    } else {
        Some(permuted.to_contiguous()?)
    };
    let x = match &storage {
        Some(storage) => storage.view().reshape(
            &groups
                .each_ref()
                .map(|group| sizes(group).iter().product::<usize>()),
        )?,
        None => permuted,
    };

    let basis = |mode: usize| {
        ModeBasis::rough(x, mode, rank.min(x.shape()[mode]), data.norm).map(|basis| basis.vectors)
    };
    let u = basis(0)?;
    let v = basis(1)?;
    let w = basis(2)?;
    // Random mixtures, because the two leading slices may miss a component altogether.
    let mixtures = Random::new(seed)
        .normal_matrix::<T>(2, w.cols())?
        .view()
        .matmul(w.t())?;
    let slices =
        mode_products(x, &[(0, u.t()), (1, v.t()), (2, mixtures.view())])?.into_cast::<f64>();
    let slice = |k| slices.view().select(2, k)?.as_matrix(1);
    let Ok(vectors) =
        real_eigenvectors(slice(1)?.matmul(pseudo_inverse(slice(0)?)?.view())?.view())
    else {
        return Ok(None);
    };
    if !vectors.is_finite() {
        return Ok(None);
    }
    let first = u.cast().view().matmul(unit_columns(&vectors).view())?;
    let rest = mode_product(x, pseudo_inverse(first.view())?.into_cast::<T>().view(), 0)?;

    let mut factors = shape
        .iter()
        .map(|&size| Matrix::zeros(size, rank))
        .collect::<Result<Vec<_>, _>>()?;
    let others = groups[1..].concat();
    for r in 0..rank {
        let head = Tensor::from_vec(&sizes(&groups[0]), first.view().column(r))?;
        let tail = rest
            .view()
            .select(0, r)?
            .to_tensor()?
            .into_cast()
            .reshape(&sizes(&others))?
            .rescale(data.norm.recip())?;
        for (&mode, column) in groups[0]
            .iter()
            .chain(&others)
            .zip([rank_one(head.view())?, rank_one(tail.view())?].concat())
        {
            column
                .into_iter()
                .enumerate()
                .for_each(|(i, entry)| factors[mode][[i, r]] = entry);
        }
    }
    Ok(Some(factors))
}

/// Three groups of modes: two with at least `rank` indices, and one with at least two.
fn groups(shape: &[usize], rank: usize) -> Option<[Vec<usize>; 3]> {
    let mut modes: Vec<usize> = (0..shape.len()).collect();
    modes.sort_by_key(|&mode| shape[mode]);
    let size = |group: &[usize]| group.iter().map(|&mode| shape[mode]).product::<usize>();
    let mut groups: [Vec<usize>; 3] = Default::default();
    while let Some(mode) = modes.pop() {
        let short = (0..2)
            .filter(|&g| size(&groups[g]) < rank)
            .min_by_key(|&g| size(&groups[g]));
        groups[short.unwrap_or(2)].push(mode);
    }
    (rank > 1 && size(&groups[0]).min(size(&groups[1])) >= rank && size(&groups[2]) > 1)
        .then_some(groups)
}

/// One vector for each mode, whose outer product is close to `x` if that has nearly rank one.
fn rank_one(x: TensorRef<'_>) -> Result<Vec<Vec<f64>>> {
    let mut vectors = (0..x.order())
        .map(|mode| Ok(ModeBasis::new(x, mode, 1)?.vectors.into_vec()))
        .collect::<Result<Vec<_>>>()?;
    let weight = mode_vector_products(
        x,
        &vectors
            .iter()
            .map(Vec::as_slice)
            .enumerate()
            .collect::<Vec<_>>(),
    )?;
    vector::scale(&mut vectors[0], weight.as_slice()[0]);
    Ok(vectors)
}
