//! The non-negative core for given factors: minimise `⟨S, S ×ₙ Gₙ⟩ − 2·⟨B, S⟩` over `S ≥ 0`, where
//! `Gₙ = UₙᵀUₙ` and `B = X ×ₙ Uₙᵀ`.

use polyad_tensor_core::{Matrix, Real, Tensor, linalg, mode_products, vector};

use super::super::present;
use crate::{Result, Tucker};

/// Coordinates take at most this many steps, and stop once one moves no entry by more than this.
const STEPS: usize = 20_000;
const TOLERANCE: f64 = 1e-13;

/// The Gram matrix of each factor that there is.
pub(super) fn grams<T: Real>(factors: &[Option<Matrix<T>>]) -> Result<Vec<Option<Matrix>>> {
    let gram = |factor: &Matrix<T>| Ok(factor.cast::<f64>().view().gram()?);
    let grams = factors.iter().map(|it| it.as_ref().map(gram).transpose());
    grams.collect()
}

/// `core` times a matrix in each mode that has one.
pub(super) fn times(core: &Tensor, matrices: &[Option<Matrix>]) -> Result<Tensor> {
    Ok(mode_products(
        core.view(),
        &Vec::from_iter(present(matrices)),
    )?)
}

/// The objective, which is `‖X − X̂‖² − ‖X‖²`.
pub(super) fn excess(core: &Tensor, grams: &[Option<Matrix>], projection: &Tensor) -> Result<f64> {
    let mut weights = times(core, grams)?;
    vector::add_scaled(weights.as_mut_slice(), -2.0, projection.as_slice());
    Ok(vector::dot(weights.as_slice(), core.as_slice()))
}

/// Improves `core` by accelerated projected gradient, for `steps` steps or until one moves no entry
/// by more than `least_move`.
pub(super) fn descend(
    core: &mut Tensor,
    grams: &[Option<Matrix>],
    projection: &Tensor,
    steps: usize,
    least_move: f64,
) -> Result<()> {
    // The row sums of a matrix without negative entries bound it from above.
    let mut ahead = core.clone();
    ahead.as_mut_slice().fill(1.0);
    let mut rates = times(&ahead, grams)?.into_vec();
    for rate in &mut rates {
        *rate = if *rate > 0.0 { rate.recip() } else { 0.0 };
    }
    ahead.as_mut_slice().copy_from_slice(core.as_slice());
    let mut run = 0.0;
    for _ in 0..steps {
        let image = times(&ahead, grams)?;
        let slopes = projection.as_slice().iter().zip(image.as_slice());
        let moves = slopes
            .zip(&rates)
            .map(|((b, image), rate)| (b - image) * rate);
        let weight = run / (run + 3.0);
        let mut agreement = 0.0;
        let mut moved = 0.0f64;
        let entries = core.as_mut_slice().iter_mut().zip(ahead.as_mut_slice());
        for ((entry, ahead), step) in entries.zip(moves) {
            let next = (*ahead + step).max(0.0);
            agreement += (next - *ahead) * (next - *entry);
            moved = moved.max((next - *ahead).abs());
            *ahead = next + weight * (next - *entry);
            *entry = next;
        }
        if moved <= least_move {
            break;
        }
        run += 1.0;
        // The momentum has carried the core past the minimum.
        if agreement < 0.0 {
            run = 0.0;
            ahead.as_mut_slice().copy_from_slice(core.as_slice());
        }
    }
    Ok(())
}

/// The least-squares core, cut off at zero and then brought to its best size.
pub(super) fn clipped(grams: &[Option<Matrix>], projection: &Tensor) -> Result<Tensor> {
    let mut inverses = vec![None; grams.len()];
    for (mode, gram) in present(grams) {
        inverses[mode] = Some(linalg::pseudo_inverse(gram)?);
    }
    let mut core = times(projection, &inverses)?;
    clip(core.as_mut_slice());
    let squares = vector::dot(times(&core, grams)?.as_slice(), core.as_slice());
    let size = vector::dot(projection.as_slice(), core.as_slice()).max(0.0) / squares;
    Ok(core.rescale(if size.is_finite() { size } else { 0.0 })?)
}

pub(super) fn clip(entries: &mut [f64]) {
    entries.iter_mut().for_each(|entry| *entry = entry.max(0.0));
}

impl<T: Real> Tucker<T> {
    /// The coordinates of slices along `mode`, from their `projection` on the other factors. For
    /// orthonormal factors these are the same.
    pub(in crate::tucker) fn coordinates(
        &self,
        projection: Tensor<T>,
        mode: usize,
    ) -> Result<Tensor<T>> {
        let projection = projection.into_finite()?;
        if !self.is_nonnegative() {
            return Ok(projection);
        }
        let mut grams = grams(&self.factors)?;
        grams[mode] = None;
        grams[..=mode].rotate_right(1);
        // At one size, all slices are solved equally well.
        let slices = projection.view().move_mode(mode, 0)?.to_tensor()?;
        let mut slices = slices.into_cast::<f64>();
        let width = slices.len() / slices.shape()[0];
        let rows = slices.as_mut_slice().chunks_mut(width);
        let sizes = Vec::from_iter(rows.map(vector::normalize));

        let mut found = clipped(&grams, &slices)?;
        descend(&mut found, &grams, &slices, STEPS, TOLERANCE)?;
        for (slice, size) in found.as_mut_slice().chunks_mut(width).zip(sizes) {
            vector::scale(slice, size);
        }
        let found = found.view().move_mode(0, mode)?.to_tensor()?;
        Ok(found.into_cast().into_finite()?)
    }
}
