//! Direct fitting, for free profiles `Bₖ = Pₖ·H` (Kiers, ten Berge and Bro, 1999).

use polyad_tensor_core::linalg::{qr, svd};
use polyad_tensor_core::{Matrix, vector};

use super::point::{
    Point, column_dots, cross, each_slice, normalize, polar, scaled, solve_rows, times,
};
use super::problem::Problem;
use super::slices::{Slices, stack};
use crate::Result;
use crate::cp::solve::rows::{excess, quadratic};

/// The CP sweeps on the projected slices that follow each new set of projections.
const INNER_SWEEPS: usize = 2;
/// A score of zero counts as this share of its slice's largest, so that its profile still points
/// to where the component would grow.
const LEAST_SCORE: f64 = 1e-7;

/// `Pₖ`, the polar factor of `Xₖ·C·diag(A[k])·Hᵀ`.
fn basis(point: &Point, k: usize, x: &Matrix, loadings: &Matrix) -> Result<Matrix> {
    let scores = point.scores.row(k);
    let least = LEAST_SCORE * vector::norm(scores);
    let raise = |&score: &f64| if score.abs() < least { least } else { score };
    let weighted = scaled(&point.blueprint, &Vec::from_iter(scores.iter().map(raise)));
    let image = x.view().matmul(loadings.view())?;
    polar(&image.view().matmul(weighted.t())?)
}

/// The best profiles for `data`, given all else.
pub(super) fn profiles(point: &Point, data: &Slices) -> Result<Vec<Matrix>> {
    each_slice(data, point.rank(), |k, slice| {
        let basis = basis(point, k, &slice.filled(&point.fills[k]), &point.loadings)?;
        Ok(basis.view().matmul(point.blueprint.view())?)
    })
}

/// Finds each `Pₖ`, and improves the CP model of the `Pₖᵀ·Xₖ`. Returns the squared error.
pub(super) fn sweep(problem: Problem<'_>, point: &mut Point) -> Result<f64> {
    let rank = point.rank();
    let loadings = problem.data.lowered(&point.loadings)?;
    let parts = each_slice(problem.data, rank, |k, slice| {
        let x = slice.filled(&point.fills[k]);
        let basis = basis(point, k, &x, &loadings)?;
        let projected = basis.t().matmul(x.view())?;
        Ok((basis, projected))
    })?;
    let projected = stack(parts.iter().map(|(_, projected)| projected))?;
    let mut excess = 0.0;
    for _ in 0..INNER_SWEEPS {
        excess = sweep_projected(problem, point, &projected)?;
    }
    for (profile, (basis, _)) in point.profiles.iter_mut().zip(&parts) {
        *profile = basis.view().matmul(point.blueprint.view())?;
    }
    problem.squared_error(point, excess)
}

/// One sweep of ALS on the stacked `Pₖᵀ·Xₖ`. Returns the squared error less the data's squares.
fn sweep_projected(problem: Problem<'_>, point: &mut Point, projected: &Matrix) -> Result<f64> {
    let rank = point.rank();
    let loadings = problem.data.lowered(&point.loadings)?;
    let images = projected.view().matmul(loadings.view())?;
    let images = || images.as_slice().chunks_exact(rank * rank);
    let of_loadings = cross(&point.loadings)?;
    if problem.learns_shared {
        let mut products = vec![0.0; rank * rank];
        for (image, scores) in images().zip(point.scores.iter_rows()) {
            for ((sum, entry), score) in products.iter_mut().zip(image).zip(scores.iter().cycle()) {
                *sum += entry * score;
            }
        }
        let gamma = times(cross(&point.scores)?, &of_loadings);
        solve_rows(point.blueprint.as_mut_slice(), &gamma, &products, false)?;
        point.scores.scale_columns(&normalize(&mut point.blueprint));
    }

    let of_blueprint = cross(&point.blueprint)?;
    let gamma = times(of_loadings, &of_blueprint);
    let products = Vec::from_iter(images().flat_map(|image| column_dots(&point.blueprint, image)));
    solve_rows(
        point.scores.as_mut_slice(),
        &gamma,
        &products,
        problem.nonnegative[0],
    )?;
    if !problem.learns_shared {
        return excess(point.scores.as_slice(), &gamma, &products);
    }

    let weighted = Matrix::from_fn(projected.rows(), rank, |row, r| {
        point.scores[[row / rank, r]] * point.blueprint[[row % rank, r]]
    })?;
    let products = problem
        .data
        .lifted(projected.t().matmul(weighted.view())?)?;
    let gamma = times(cross(&point.scores)?, &of_blueprint);
    problem.update_loadings(point, &gamma, &products)
}

/// Turns the sign of each score for which that lowers the error, and tells whether there was one.
/// No sweep does so, since the profile turns with the score and hides the gain.
pub(super) fn turn_scores(point: &mut Point, data: &Slices) -> Result<bool> {
    let gamma = times(cross(&point.loadings)?, &cross(&point.blueprint)?);
    let loadings = data.lowered(&point.loadings)?;
    let turned = each_slice(data, point.rank(), |k, slice| {
        let x = slice.filled(&point.fills[k]);
        let image = qr(x.view().matmul(loadings.view())?.view())?.r;
        // The share of the slice that the scores explain at their best common scale.
        let explained = |scores: &[f64]| -> Result<f64> {
            let target = scaled(&image, scores).view().matmul(point.blueprint.t())?;
            let overlap: f64 = svd(target.view())?.values.iter().sum();
            Ok(overlap * overlap / quadratic(&gamma, scores))
        };
        let mut scores = point.scores.row(k).to_vec();
        let mut best = explained(&scores)?;
        for r in 0..scores.len() {
            scores[r] = -scores[r];
            match explained(&scores)? {
                found if found > best * (1.0 + 1e-10) => best = found,
                _ => scores[r] = -scores[r],
            }
        }
        Ok(scores)
    })?
    .concat();
    let has_turned = turned != point.scores.as_slice();
    point.scores.as_mut_slice().copy_from_slice(&turned);
    Ok(has_turned)
}
