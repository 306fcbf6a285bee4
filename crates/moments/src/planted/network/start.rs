//! From the directions of the units to a first guess at all weights.

use polyad_tensor_core::{Matrix, MatrixRef, Random, vector};

use super::descent::Problem;
use crate::linear::solve;
use crate::{Activation, Result, samples};

/// The length of `w` at which tanh bends over the range of whitened inputs.
const SHARPNESS: f64 = 1.5;
/// The share of that length at which a unit is nearly straight.
const GENTLE: f64 = 0.2;

/// The point for unit `directions`, whose signs are arbitrary.
pub(super) fn along(problem: &Problem<'_>, directions: &Matrix) -> Result<Vec<f64>> {
    let u = problem.design(0..problem.x.rows())?;
    let units = problem.units;
    let mut directions = directions.clone();
    let mut biases = vec![0.0; units];
    if problem.activation == Activation::Relu {
        let t = u
            .view()
            .columns(usize::from(problem.bias)..u.cols())
            .matmul(directions.t())?;
        if problem.bias {
            // For relu(t + b), the Hermite coefficients of degrees 3 and 2 have the ratio −b/3.
            let hermite = regress(
                problem,
                &[
                    &t,
                    &samples::mapped(t.clone(), |t| t * t - 1.0),
                    &samples::mapped(t.clone(), |t| t * (t * t - 3.0)),
                ],
            )?;
            biases = Vec::from_iter((0..units).map(|j| {
                Some(-3.0 * hermite[2 * units + j] / hermite[units + j])
                    .filter(|b| !b.is_nan())
                    .map_or(0.0, |b| b.clamp(-1.5, 1.5))
            }));
        }
        // relu(−t) = relu(t) − t, so a unit of the wrong sign needs a linear term.
        let kinks = regress(
            problem,
            &[
                &t,
                &Matrix::from_fn(t.rows(), units, |i, j| (t[[i, j]] + biases[j]).max(0.0))?,
            ],
        )?;
        let signs = Vec::from_iter((0..units).map(|j| {
            if kinks[j] / kinks[units + j] < -0.5 {
                -1.0
            } else {
                1.0
            }
        }));
        directions.scale_rows(&signs);
        biases
            .iter_mut()
            .zip(signs)
            .for_each(|(bias, sign)| *bias *= sign);
    }
    complete(problem, &u, &directions, biases)
}

pub(super) fn random(problem: &Problem<'_>, random: &mut Random) -> Result<Vec<f64>> {
    let mut directions = random.normal_matrix(problem.units, problem.whitening.outputs())?;
    directions
        .iter_rows_mut()
        .for_each(|row| _ = vector::normalize(row));
    complete(
        problem,
        &problem.design(0..problem.x.rows())?,
        &directions,
        Vec::from_iter((0..problem.units).map(|_| 0.3 * random.normal())),
    )
}

/// A point that fits as well as least squares: the first unit lies along its slope, where the
/// activation is nearly straight, and the others at random.
pub(super) fn linear(problem: &Problem<'_>, random: &mut Random) -> Result<Vec<f64>> {
    let size = problem.whitening.outputs();
    let mut directions = random.normal_matrix(problem.units, size)?;
    let slopes = regress(problem, &[&problem.whitening.apply(problem.x)?])?;
    directions.row_mut(0).copy_from_slice(&slopes[..size]);
    for row in directions.iter_rows_mut() {
        vector::normalize(row);
        vector::scale(row, GENTLE);
    }
    let mut biases = vec![0.0; problem.units];
    biases[0] = f64::from(problem.activation == Activation::Relu);
    complete(
        problem,
        &problem.design(0..problem.x.rows())?,
        &directions,
        biases,
    )
}

/// Scales the units to their activation, and adds the output weights that fit best.
fn complete(
    problem: &Problem<'_>,
    u: &Matrix,
    directions: &Matrix,
    biases: Vec<f64>,
) -> Result<Vec<f64>> {
    let scale = match problem.activation {
        Activation::Tanh => SHARPNESS,
        Activation::Sigmoid => 2.0 * SHARPNESS,
        _ => 1.0,
    };
    let biases = MatrixRef::from_row(&biases)
        .t()
        .columns(0..usize::from(problem.bias))
        .to_matrix();
    let weights = samples::mapped(samples::beside(&[&biases, directions])?, |weight| {
        scale * weight
    });
    let outputs = regress(
        problem,
        &[&samples::mapped(u.view().matmul(weights.t())?, |t| {
            problem.activation.apply(t)
        })],
    )?;
    Ok([weights.into_vec(), outputs].concat())
}

/// The coefficients of the labels on `columns` and, last, on a constant, under a slight ridge.
fn regress(problem: &Problem<'_>, columns: &[&Matrix]) -> Result<Vec<f64>> {
    let count = problem.x.rows();
    let design = samples::beside(&[columns, &[&Matrix::from_fn(count, 1, |_, _| 1.0)?]].concat())?;
    let mut gram = design.view().gram()?;
    gram.add_diagonal(1e-4 * count as f64);
    Ok(solve(
        &gram,
        design
            .t()
            .matmul(Matrix::from_fn(count, 1, |i, _| problem.label(i))?.view())?
            .view(),
    )?
    .into_vec())
}
