//! Non-negative profiles, by the method of multipliers.
//!
//! The profiles `Bₖ` are unknowns of their own, and never negative. The penalty
//! `Σ ρₖᵣ·‖(Bₖ − Pₖ·H + Uₖ)[:, r]‖²` couples them. Between two updates of the shifts `Uₖ`, every
//! step lowers one objective, so that it can be extrapolated like direct fitting.

use polyad_tensor_core::{Matrix, vector};

use super::point::{
    Point, column_dots, cross, each_slice, normalize, polar, scaled, solve_rows, times,
};
use super::problem::Problem;
use crate::Result;

/// The first penalty, as a share of the curvature of the error along a profile.
const FIRST_STRENGTH: f64 = 0.1;
/// The penalty grows by this factor unless the distance falls to `PROGRESS` of what it was.
const GROWTH: f64 = 2.0;
const PROGRESS: f64 = 0.5;
const MOST_STRENGTH: f64 = 1e4;
/// The profiles, which have unit length, count as coupled within this distance.
const COUPLED: f64 = 1e-4;
/// Where a component is absent, its profile is still held with this share of its mean weight.
const LEAST_WEIGHT: f64 = 0.05;
/// The steps on the profiles and the scores for each pass over the slices, if those are wide.
const MOST_INNER_STEPS: usize = 4;

#[derive(Clone)]
pub(super) struct Coupling {
    strength: f64,
    /// `ρ`, with a row for each slice.
    weights: Matrix,
    shifts: Vec<Matrix>,
    /// The largest distance of a profile from `Pₖ·H` at the last update of the shifts.
    distance: f64,
}

impl Coupling {
    pub(super) fn new(point: &Point) -> Result<Self> {
        let zeros = |profile: &Matrix| Matrix::zeros(profile.rows(), profile.cols());
        Ok(Self {
            strength: FIRST_STRENGTH,
            weights: weights(&point.scores, FIRST_STRENGTH)?,
            shifts: point.profiles.iter().map(zeros).collect::<Result<_, _>>()?,
            distance: f64::INFINITY,
        })
    }

    /// Whether every profile is next to its `Pₖ·H`.
    pub(super) fn holds(&self, point: &Point) -> Result<bool> {
        Ok(largest_column(&self.misfits(point)?) <= COUPLED)
    }

    /// Each `Bₖ − Pₖ·H`.
    fn misfits(&self, point: &Point) -> Result<Vec<Matrix>> {
        let misfit = |k: usize| {
            let basis = self.basis(point, k)?;
            let mut misfit = point.profiles[k].clone();
            misfit
                .view_mut()
                .add_product(-1.0, basis.view(), point.blueprint.view());
            Ok(misfit)
        };
        (0..self.shifts.len()).map(misfit).collect()
    }

    /// `Bₖ + Uₖ`.
    fn shifted(&self, point: &Point, k: usize) -> Matrix {
        let mut shifted = point.profiles[k].clone();
        shifted.add_scaled(1.0, &self.shifts[k]);
        shifted
    }

    /// The `Pₖ` for which the penalty is least.
    fn basis(&self, point: &Point, k: usize) -> Result<Matrix> {
        let weighted = scaled(&self.shifted(point, k), self.weights.row(k));
        polar(&weighted.view().matmul(point.blueprint.t())?)
    }

    /// Improves each block of unknowns in turn, and returns the squared error plus the penalty.
    pub(super) fn sweep(&self, problem: Problem<'_>, point: &mut Point) -> Result<f64> {
        let rank = point.rank();
        let loadings = problem.data.lowered(&point.loadings)?;
        let images = each_slice(problem.data, rank, |k, slice| {
            let x = slice.filled(&point.fills[k]);
            Ok(x.view().matmul(loadings.view())?)
        })?;
        let of_loadings = cross(&point.loadings)?;
        let mut penalty = 0.0;
        for _ in 0..(problem.data.width() / (25 * rank)).clamp(1, MOST_INNER_STEPS) {
            penalty = self.step(problem, point, &images, &of_loadings)?;
        }
        if !problem.learns_shared {
            return Ok(point.refill(problem.data)? + penalty);
        }
        let (gamma, products) = point.loading_equations(problem.data)?;
        let excess = problem.update_loadings(point, &gamma, &products)?;
        Ok(problem.squared_error(point, excess)? + penalty)
    }

    /// Improves all but the loadings, given the `images` `Xₖ·C`. Returns the penalty.
    fn step(
        &self,
        problem: Problem<'_>,
        point: &mut Point,
        images: &[Matrix],
        of_loadings: &Matrix,
    ) -> Result<f64> {
        let rank = point.rank();
        let parts = each_slice(problem.data, rank, |k, _| {
            let weights = self.weights.row(k);
            let mut scores = point.scores.row(k).to_vec();
            let basis = self.basis(point, k)?;
            let mut target = basis.view().matmul(point.blueprint.view())?;
            target.add_scaled(-1.0, &self.shifts[k]);
            let mut products = scaled(&images[k], &scores);
            products.add_scaled(1.0, &scaled(&target, weights));
            let gamma = Matrix::from_fn(rank, rank, |r, s| {
                scores[r] * scores[s] * of_loadings[[r, s]] + if r == s { weights[r] } else { 0.0 }
            })?;
            let mut profile = point.profiles[k].clone();
            solve_rows(profile.as_mut_slice(), &gamma, products.as_slice(), true)?;

            let gamma = times(cross(&profile)?, of_loadings);
            let products = column_dots(&profile, images[k].as_slice());
            solve_rows(&mut scores, &gamma, &products, problem.nonnegative[0])?;
            Ok((basis, profile, scores))
        })?;
        let mut bases = Vec::new();
        let mut pull = Matrix::zeros(rank, rank)?;
        for (k, (basis, profile, scores)) in parts.into_iter().enumerate() {
            point.profiles[k] = profile;
            point.scores.row_mut(k).copy_from_slice(&scores);
            let weighted = scaled(&self.shifted(point, k), self.weights.row(k));
            pull.view_mut().add_product(1.0, basis.t(), weighted.view());
            bases.push(basis);
        }
        if problem.learns_shared {
            // With columns of any length, all profiles would shrink to escape the penalty.
            normalize(&mut pull);
            point.blueprint = pull;
        }
        let mut penalty = 0.0;
        for (k, basis) in bases.iter().enumerate() {
            let mut misfit = self.shifted(point, k);
            misfit
                .view_mut()
                .add_product(-1.0, basis.view(), point.blueprint.view());
            penalty += vector::dot(
                &column_dots(&misfit, misfit.as_slice()),
                self.weights.row(k),
            );
        }
        Ok(penalty)
    }

    /// Adds what is left of each `Bₖ − Pₖ·H` to its shift, and raises the penalty if that is slow
    /// to fall.
    pub(super) fn tighten(&mut self, point: &Point) -> Result<()> {
        let misfits = self.misfits(point)?;
        for (shift, misfit) in self.shifts.iter_mut().zip(&misfits) {
            shift.add_scaled(1.0, misfit);
        }
        let distance = largest_column(&misfits);
        if distance > COUPLED.max(PROGRESS * self.distance) {
            self.strength = MOST_STRENGTH.min(GROWTH * self.strength);
        }
        self.distance = distance;
        // The multipliers are the products of weights and shifts, and stay as they are.
        let weights = weights(&point.scores, self.strength)?;
        for (k, shift) in self.shifts.iter_mut().enumerate() {
            let ratios = self.weights.row(k).iter().zip(weights.row(k));
            shift.scale_columns(&Vec::from_iter(
                ratios.map(|(old, new)| (old / new).min(1.0)),
            ));
        }
        self.weights = weights;
        Ok(())
    }
}

fn largest_column(matrices: &[Matrix]) -> f64 {
    let norms = matrices.iter().flat_map(Matrix::column_norms);
    norms.fold(0.0, f64::max)
}

/// `strength` times the curvature of the squared error along each profile, which is its score squared.
fn weights(scores: &Matrix, strength: f64) -> Result<Matrix> {
    let norms = scores.column_norms();
    let mean = |r: usize| (norms[r] * norms[r] + 1e-12) / scores.rows() as f64;
    Ok(Matrix::from_fn(scores.rows(), scores.cols(), |k, r| {
        strength * (scores[[k, r]].powi(2) + LEAST_WEIGHT * mean(r))
    })?)
}
