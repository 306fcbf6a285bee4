//! The starts of a non-negative fit. They race on the orthonormal model in place of the data, so
//! that a sweep costs no pass over the tensor.

use polyad_tensor_core::{Matrix, Random, linalg, vector};

use super::super::{TuckerParams, present};
use super::SMALL_CORE;
use super::descent::{Descent, Parts, Problem};
use super::nnls::{self, clip, grams};
use crate::convergence::Convergence;
use crate::data::Data;
use crate::source::Source;
use crate::{Result, Tucker};

const RANDOM_STARTS: u64 = 7;
/// The worse half of the starts drops out after this many sweeps, and again after twice as many.
const FIRST_HEAT: usize = 25;
const TOLERANCE: f64 = 1e-6;
/// The steps that a start's core takes before the first sweep.
const CORE_STEPS: usize = 30;

/// The best start for a tensor of norm 1 that the `orthonormal` model misses by `lost`.
pub(super) fn best(params: &TuckerParams, orthonormal: &Tucker, lost: f64) -> Result<Parts> {
    let problem = Problem {
        source: Source::Dense(Data::trusted(orthonormal.core.view())),
        bases: &orthonormal.factors,
        unit: 1.0,
    };
    let squares = lost.powi(2) + orthonormal.norm().powi(2);
    let error_of = |excess: f64| (squares + excess).max(0.0).sqrt();
    let is_small = orthonormal.core.len() <= SMALL_CORE;
    let mut field = Vec::new();
    for start in 0..=if is_small { RANDOM_STARTS } else { 0 } {
        let mut random = Random::stream(params.seed, start);
        let mut factors = vec![None; orthonormal.factors.len()];
        for (mode, basis) in present(&orthonormal.factors) {
            factors[mode] = Some(at_unit_length(match start {
                0 => purest(&basis.to_matrix())?,
                _ => Matrix::from_fn(basis.rows(), basis.cols(), |_, _| random.uniform().powi(3))?,
            }));
        }
        let grams = grams(&factors)?;
        let projection = problem.project(&factors)?;
        let mut core = nnls::clipped(&grams, &projection)?;
        nnls::descend(&mut core, &grams, &projection, CORE_STEPS, 0.0)?;
        let error = error_of(nnls::excess(&core, &grams, &projection)?);
        field.push(Descent::new(Parts { core, factors }, error));
    }
    let convergence = Convergence::new::<f64>(TOLERANCE);
    let mut sweeps = FIRST_HEAT;
    loop {
        for descent in &mut field {
            for sweep in 0..sweeps {
                if descent.is_converged(convergence) {
                    break;
                }
                descent.advance(convergence, |parts| problem.sweep(parts).map(error_of))?;
                let error = Some(descent.error);
                params.observer.report("starts", sweep, sweeps, error)?;
            }
        }
        if field.len() == 1 {
            return Ok(field.swap_remove(0).best);
        }
        field.sort_by(|a, b| a.error.total_cmp(&b.error));
        field.truncate(field.len() / 2);
        sweeps *= 2;
    }
}

/// The columns in the span of `basis` that are each 1 in one of its most distinct rows and 0 in the
/// others, cut off at zero. If each true column has a row to itself, these are the true columns.
fn purest(basis: &Matrix) -> Result<Matrix> {
    // Successive projection: take the longest row, and remove its direction from all rows.
    let mut residuals = basis.clone();
    let mut corners = Vec::new();
    for _ in 0..basis.cols() {
        let lengths = residuals.iter_rows().map(vector::norm).enumerate();
        let longest = lengths.max_by(|a, b| a.1.total_cmp(&b.1));
        let index = longest.map_or(0, |(index, _)| index);
        corners.extend_from_slice(basis.row(index));
        let mut direction = residuals.row(index).to_vec();
        vector::normalize(&mut direction);
        for row in residuals.iter_rows_mut() {
            let along = vector::dot(row, &direction);
            vector::add_scaled(row, -along, &direction);
        }
    }
    let corners = Matrix::from_vec(basis.cols(), basis.cols(), corners)?;
    let inverse = linalg::pseudo_inverse(corners.view())?;
    let mut factor = basis.view().matmul(inverse.view())?;
    clip(factor.as_mut_slice());
    Ok(factor)
}

fn at_unit_length(mut factor: Matrix) -> Matrix {
    let norms = factor.column_norms().into_iter();
    let scales = norms.map(|norm| norm.max(f64::MIN_POSITIVE).recip());
    factor.scale_columns(&Vec::from_iter(scales));
    factor
}
