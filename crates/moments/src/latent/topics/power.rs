//! The components of a whitened third moment of many topics, all at once.
//!
//! The robust power method tries many starts for one component after another, each step of which
//! reads the whole cube. Here one start for each takes its step in the same product, and they are
//! kept orthogonal.

use polyad_decomp::symmetrize;
use polyad_tensor_core::{Matrix, Observer, Random, Stop, Tensor, linalg, vector};

use crate::latent::whitening::Whitening;
use crate::{Components, Result, samples};

/// Up to this many topics, the robust power method is a small part of a fit.
pub(super) const FEW_TOPICS: usize = 20;
const MAX_STEPS: usize = 200;
/// Exact moments settle to this distance within a few dozen steps.
const TOLERANCE: f64 = 1e-12;
/// Noisy ones never do. After so many steps, they go on only while a step adds this share to the
/// squares that the components explain.
const LEAST_STEPS: usize = 40;
const LEAST_GAIN: f64 = 1e-4;
/// A weaker component is rounding error.
const NEGLIGIBLE: f64 = 1e-8;

/// As [`Whitening::decompose`] for positive weights, but without the components that the third
/// moment does not show.
pub(super) fn decompose(
    whitening: &Whitening,
    cube: &Tensor,
    seed: u64,
    observer: &Observer,
) -> Result<Components> {
    let cube = symmetrize(cube.view())?;
    let rank = cube.shape()[0];
    let mut rows: Matrix = Random::new(seed).orthonormal(rank, rank)?;
    let mut explained = 0.0;
    let mut steps = 0;
    let (values, stop) = loop {
        observer.report("power method", steps, MAX_STEPS, None)?;
        let images = contract_twice(&cube, &rows)?;
        let values = Vec::from_iter((0..rank).map(|i| vector::dot(images.row(i), rows.row(i))));
        let before = std::mem::replace(&mut explained, vector::dot(&values, &values));
        // The strongest go first, and are moved by no other.
        let order = samples::falling(&Vec::from_iter(values.iter().map(|value| value.abs())));
        let next = linalg::qr(samples::take(images.view(), &order)?.t())?.q;
        let next = next.t().to_matrix();
        let is_still = |i: usize| distance(next.row(i), rows.row(order[i])) < TOLERANCE;
        let is_level = steps >= LEAST_STEPS && explained < (1.0 + LEAST_GAIN) * before;
        steps += 1;
        if is_level || (0..rank).all(is_still) {
            break (values, Stop::Converged);
        }
        if steps == MAX_STEPS {
            break (values, Stop::Limit);
        }
        rows = next;
    };
    // A component times its value is `Wᵀa`, whose length is one over the root of its weight.
    rows.scale_rows(&values);
    let shown = Vec::from_iter((0..rank).filter(|&i| values[i].abs() > NEGLIGIBLE));
    let whitened = samples::take(rows.view(), &shown)?;
    Ok(Components {
        steps,
        stop,
        weights: Vec::from_iter(shown.iter().map(|&i| values[i].powi(-2))),
        vectors: whitened.view().matmul(whitening.inverse.t())?,
    })
}

/// `T(v, v, ·)` for each of the `rows`.
fn contract_twice(cube: &Tensor, rows: &Matrix) -> Result<Matrix> {
    let size = rows.cols();
    let slices = rows.view().matmul(cube.view().as_matrix(1)?)?;
    Ok(Matrix::from_fn(rows.rows(), size, |i, j| {
        vector::dot(&slices.row(i)[j * size..][..size], rows.row(i))
    })?)
}

/// Between two unit vectors, whose signs do not matter.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    let mut difference = a.to_vec();
    vector::add_scaled(&mut difference, -vector::dot(a, b).signum(), b);
    vector::norm(&difference)
}
