//! The constraints that bind the columns of a factor together.

use polyad_tensor_core::{Matrix, linalg};

use super::system::System;
use crate::Result;
use crate::cp::solve::rows::{RowSolver, short_dot};

/// The steps towards the best orthogonal factor where each row has its own system.
const ORTHOGONAL_STEPS: usize = 8;
/// A column keeps at least this length, so that it keeps its direction.
const SHORTEST: f64 = 1e-30;

/// Orthogonal columns of any lengths.
///
/// With one `Γ`, only its diagonal counts, and the best directions are a polar factor. With one for
/// each row, a diagonal that exceeds them all bounds the misfit from above.
pub(super) fn orthogonal(factor: &mut Matrix, system: &System) -> Result<()> {
    if let [gamma] = &system.gammas[..] {
        return turn(factor, &system.products, &gamma.diagonal());
    }
    let bound = |r: usize| {
        let sizes = system
            .gammas
            .iter()
            .map(|gamma| gamma.row(r).iter().map(|entry| entry.abs()).sum());
        sizes.fold(0.0, f64::max)
    };
    let bounds = Vec::from_iter((0..factor.cols()).map(bound));
    for _ in 0..ORTHOGONAL_STEPS {
        let pulls = Matrix::from_fn(factor.rows(), factor.cols(), |i, r| {
            system.products[[i, r]] - short_dot(system.gamma(i).row(r), factor.row(i))
                + bounds[r] * factor[[i, r]]
        })?;
        turn(factor, &pulls, &bounds)?;
    }
    Ok(())
}

/// Lowers `Σᵣ curvatures[r]·‖aᵣ‖² − 2·pullsᵣᵀ·aᵣ` over the directions, and then over the lengths.
fn turn(factor: &mut Matrix, pulls: &Matrix, curvatures: &[f64]) -> Result<()> {
    let mut weighted = pulls.clone();
    weighted.scale_columns(&factor.column_norms());
    let svd = linalg::svd(weighted.view())?;
    *factor = svd.u.view().matmul(svd.v.t())?;
    let overlaps = factor.t().matmul(pulls.view())?.diagonal();
    let length = |(overlap, &curvature): (&f64, &f64)| {
        let length = if curvature > 0.0 {
            overlap / curvature
        } else {
            0.0
        };
        length.abs().max(SHORTEST).copysign(length)
    };
    factor.scale_columns(&Vec::from_iter(overlaps.iter().zip(curvatures).map(length)));
    Ok(())
}

/// Orthogonal columns that are non-negative: each row goes to the component that it gains most
/// from, and each component keeps a row.
pub(super) fn disjoint(factor: &mut Matrix, system: &System) {
    let [rows, rank] = factor.shape();
    let value = |i: usize, r: usize| match system.gamma(i)[[r, r]] {
        curvature if curvature > 0.0 => system.products[[i, r]].max(0.0) / curvature,
        _ => 0.0,
    };
    let gain = |i: usize, r: usize| value(i, r) * system.products[[i, r]].max(0.0);
    let best = |i: usize| {
        (0..rank)
            .max_by(|&r, &s| gain(i, r).total_cmp(&gain(i, s)))
            .unwrap_or(0)
    };
    let mut owners = Vec::from_iter((0..rows).map(best));
    let mut counts = vec![0; rank];
    owners.iter().for_each(|&owner| counts[owner] += 1);
    for r in 0..rank {
        let cost = |i: usize| gain(i, owners[i]) - gain(i, r);
        let spare = (0..rows).filter(|&i| counts[r] == 0 && counts[owners[i]] > 1);
        if let Some(i) = spare.min_by(|&i, &j| cost(i).total_cmp(&cost(j))) {
            counts[owners[i]] -= 1;
            counts[r] = 1;
            owners[i] = r;
        }
    }
    factor.as_mut_slice().fill(0.0);
    let mut is_empty = vec![true; rank];
    for (i, &r) in owners.iter().enumerate() {
        factor[[i, r]] = value(i, r);
        is_empty[r] &= factor[[i, r]] < SHORTEST;
    }
    for (i, &r) in owners.iter().enumerate() {
        if std::mem::take(&mut is_empty[r]) {
            factor[[i, r]] = SHORTEST;
        }
    }
}

/// Rows on the simplex. Each step moves the best amount from one entry of a row to another, until a
/// pass gains less than the share `goal` of what the first did.
pub(super) fn simplex(factor: &mut Matrix, system: &System, passes: usize, goal: f64) {
    let rank = factor.cols();
    for (index, row) in factor.iter_rows_mut().enumerate() {
        project_on_simplex(row);
        let gamma = system.gamma(index);
        let slope = |r: usize| system.products[[index, r]] - short_dot(gamma.row(r), row);
        let mut slopes = Vec::from_iter((0..rank).map(slope));
        let mut first = None;
        for _ in 0..passes {
            let mut gain = 0.0;
            for (r, s) in (0..rank).flat_map(|r| (0..r).map(move |s| (r, s))) {
                let curvature =
                    (gamma[[r, r]] - 2.0 * gamma[[r, s]] + gamma[[s, s]]).max(f64::MIN_POSITIVE);
                let moved = ((slopes[r] - slopes[s]) / curvature)
                    .max(-row[r])
                    .min(row[s]);
                row[r] += moved;
                row[s] -= moved;
                gain += curvature * moved * moved;
                for (t, slope) in slopes.iter_mut().enumerate() {
                    *slope -= moved * (gamma[[r, t]] - gamma[[s, t]]);
                }
            }
            if gain <= goal * *first.get_or_insert(gain) {
                break;
            }
        }
    }
}

/// Moves `row` to the nearest point that is non-negative and sums to one. Zeros stay exact.
fn project_on_simplex(row: &mut [f64]) {
    let total: f64 = row.iter().sum();
    if (total - 1.0).abs() < 1e-12 && row.iter().all(|&entry| entry >= 0.0) {
        return row.iter_mut().for_each(|entry| *entry /= total);
    }
    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    row.iter_mut().for_each(|entry| *entry -= largest);
    let mut sorted = row.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let mut sum = 0.0;
    let shifts = sorted.iter().zip(1..).map(|(entry, count)| {
        sum += entry;
        (sum - 1.0) / f64::from(count)
    });
    let shift = shifts.fold(f64::NEG_INFINITY, f64::max);
    row.iter_mut()
        .for_each(|entry| *entry = (*entry - shift).max(0.0));
}

/// Positive multipliers for the columns of a non-negative `factor`, under which its rows come
/// nearest to summing to one.
pub(super) fn scales_towards_simplex(factor: &Matrix) -> Result<Vec<f64>> {
    let solver = RowSolver {
        nonnegative: true,
        ridge: 0.0,
        epsilon: f64::EPSILON,
        thorough: true,
    };
    let sums = factor.t().matvec(&vec![1.0; factor.rows()])?;
    let even = |sum: &f64| factor.rows() as f64 / factor.cols() as f64 / sum.max(SHORTEST);
    let mut scales = Vec::from_iter(sums.iter().map(even));
    solver.update(&mut scales, &factor.view().gram()?, &sums)?;
    // A component that the sums have no use for stays, with a small share.
    Ok(scales
        .iter()
        .zip(&sums)
        .map(|(scale, sum)| scale.max(0.01 * even(sum)))
        .collect())
}
