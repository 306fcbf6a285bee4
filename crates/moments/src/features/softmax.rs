//! Multinomial logistic regression.

use polyad_optim::{Lbfgs, softmax_cross_entropy};
use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Observer, Precision, vector};

use super::summary::Summary;
use super::training::Training;
use crate::{Error, Reported, Result, samples};

/// About the mean of `p·(1 − p)` at a good fit. Times the features' covariance, it stands in for
/// the Hessian.
const CURVATURE: f64 = 0.02;

/// The weights, and the biases for centred features.
pub(super) fn fit(
    training: &Training<'_>,
    labels: &[u32],
    summary: &Summary,
    ridge: f64,
    max_steps: usize,
    observer: &Observer,
) -> Result<Reported<(Matrix, Vec<f64>)>> {
    let size = summary.mean.len();
    let classes = summary.shares.len();
    let mut hessian = samples::mapped(summary.covariance.clone(), |entry| CURVATURE * entry);
    hessian.add_diagonal(ridge);
    let factor = Cholesky::new(hessian)?;
    let precondition = |gradient: &[f64]| {
        let (weights, biases) = gradient.split_at(size * classes);
        Ok(factor
            .solve(Matrix::from_vec(size, classes, weights.to_vec())?)
            .into_vec()
            .into_iter()
            .chain(biases.iter().map(|bias| bias / CURVATURE))
            .collect())
    };
    let function = |point: &[f64]| {
        objective(training, labels, &summary.mean, ridge, point).map_err(|error| match error {
            Error::Tensor(error) => error,
            _ => tensor_core::Error::Overflow {
                precision: Precision::Double,
            },
        })
    };
    let start = std::iter::repeat_n(0.0, size * classes)
        .chain(summary.shares.iter().map(|share| share.max(1e-12).ln()))
        .collect();
    let minimum = Lbfgs::default()
        .max_steps(max_steps)
        .tolerance(1e-5)
        .observer(observer.clone())
        .minimize_preconditioned(function, precondition, start)?;
    let mut point = minimum.point;
    let biases = point.split_off(size * classes);
    Ok(Reported {
        model: (Matrix::from_vec(size, classes, point)?, biases),
        steps: minimum.steps,
        stop: minimum.stop,
    })
}

/// The mean cross-entropy plus `½·ridge·‖weights‖²`, and its gradient.
fn objective(
    training: &Training<'_>,
    labels: &[u32],
    mean: &[f64],
    ridge: f64,
    point: &[f64],
) -> Result<(f64, Vec<f64>)> {
    let size = mean.len();
    let count = labels.len() as f64;
    let classes = point.len() / (size + 1);
    let (weights, biases) = point.split_at(size * classes);
    // Transposed, so that the long side of each product is its columns.
    let rows_of_weights = MatrixRef::new(size, classes, weights)?.t().to_matrix();
    let [slopes, shifts, loss] = samples::sum(
        labels.len(),
        [[classes, size], [1, classes], [1, 1]],
        |rows, [slopes, shifts, loss]| {
            let mut features = (training.features)(rows.clone())?;
            samples::add_to_rows(&mut features, -1.0, mean);
            let mut outputs = features.view().matmul(rows_of_weights.t())?;
            samples::add_to_rows(&mut outputs, 1.0, biases);
            loss[[0, 0]] += softmax_cross_entropy(&mut outputs, &labels[rows]);
            slopes
                .view_mut()
                .add_product(1.0, outputs.t(), features.view());
            samples::add_to_rows(shifts, 1.0, &samples::column_sums(&outputs));
            Ok::<_, Error>(())
        },
    )?;
    let mut gradient = [slopes.t().to_matrix().into_vec(), shifts.into_vec()].concat();
    vector::scale(&mut gradient, count.recip());
    vector::add_scaled(&mut gradient[..weights.len()], ridge, weights);
    Ok((
        loss[[0, 0]] / count + ridge * vector::dot(weights, weights) / 2.0,
        gradient,
    ))
}
