//! The moments of features and labels, from which a linear model is solved.

use polyad_tensor_core::linalg::{Cholesky, symmetric_eigen};
use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, Observer, memory, vector};

use super::training::Training;
use crate::{Error, Labels, Moments, Result, samples};

/// The entries of features that are held at once.
const BLOCK: usize = 1 << 21;

/// Classes count as rows of the identity matrix.
pub(crate) struct Summary {
    pub mean: Vec<f64>,
    /// The mean label, which for classes is their shares.
    pub shares: Vec<f64>,
    pub covariance: Matrix,
    /// Between features and labels.
    pub cross: Matrix,
    /// The mean squared length of a label.
    pub label_square: f64,
    /// The number of features, or that of the columns whose span they are coordinates in.
    pub columns: usize,
}

/// A ridge, and what it does to the fit.
pub(crate) struct Settled {
    /// As a share of the mean variance of the features.
    pub ridge: f64,
    /// The degrees of freedom, over the number of samples.
    pub leverage: f64,
    /// By generalised cross-validation.
    pub error: f64,
}

impl Summary {
    pub(crate) fn of(training: &Training<'_>, observer: &Observer) -> Result<Self> {
        let count = training.labels.count();
        let share = 1.0 / count as f64;
        let first = (training.features)(0..count.min(samples::PANEL))?;
        let center = Moments::of(1, first.view())?.mean()?;
        let outputs = training.labels.outputs(None)?;
        let size = center.len() + 1;
        memory::checked_len::<[f64; 4]>(&[size.max(samples::PANEL), size.max(outputs)])?;
        let mut gram = Matrix::zeros(size, size)?;
        let mut cross = Matrix::zeros(outputs, size)?;
        for rows in steps(
            0..count,
            (BLOCK / size).next_multiple_of(8 * samples::PANEL),
        ) {
            observer.report("features", rows.start, count, None)?;
            let u = samples::map(rows.len(), size, |panel| {
                let features =
                    (training.features)(rows.start + panel.start..rows.start + panel.end)?;
                Ok(samples::with_ones(&samples::shifted(
                    features.view(),
                    &center,
                )?)?)
            })?;
            gram.add_scaled(share, &u.view().gram()?);
            match training.labels {
                Labels::Classes(classes) => {
                    for (row, &class) in u.iter_rows().zip(&classes[rows]) {
                        vector::add_scaled(cross.row_mut(class as usize), share, row);
                    }
                }
                Labels::Values(y) => {
                    cross
                        .view_mut()
                        .add_product(share, y.row_range(rows).t(), u.view())
                }
            }
        }
        samples::check_range(gram.as_slice())?;
        Ok(Self {
            mean: (1..size).map(|i| center[i - 1] + gram[[0, i]]).collect(),
            columns: size - 1,
            shares: cross.view().column(0),
            covariance: Matrix::from_fn(size - 1, size - 1, |i, j| {
                gram[[i + 1, j + 1]] - gram[[0, i + 1]] * gram[[0, j + 1]]
            })?,
            cross: Matrix::from_fn(size - 1, outputs, |i, c| {
                cross[[c, i + 1]] - cross[[c, 0]] * gram[[0, i + 1]]
            })?,
            label_square: match training.labels {
                Labels::Classes(_) => 1.0,
                Labels::Values(y) => y.as_tensor()?.norm().powi(2) * share,
            },
        })
    }

    /// The mean variance of the features, in which ridges are measured.
    pub(super) fn unit(&self) -> Result<f64> {
        let unit = self.covariance.diagonal().iter().sum::<f64>() / self.columns as f64;
        if unit.is_normal() && unit > 0.0 {
            Ok(unit)
        } else {
            Err(Error::Constant { what: "samples" })
        }
    }

    /// The weights of ridge regression, with `penalty` on the diagonal.
    pub(super) fn regress(&self, penalty: f64) -> Result<Matrix> {
        let mut system = self.covariance.clone();
        system.add_diagonal(penalty);
        Ok(Cholesky::new(system)?.solve(self.cross.clone()))
    }

    /// The `given` ridge, or else the half-decade with the least generalised cross-validation
    /// error on `count` samples.
    pub(crate) fn settle_ridge(&self, given: Option<f64>, count: usize) -> Result<Settled> {
        let unit = self.unit()?;
        let eigen = symmetric_eigen(self.covariance.view())?;
        let along = eigen.vectors.t().matmul(self.cross.view())?;
        let values = Vec::from_iter(eigen.values.iter().map(|value| value.max(0.0) / unit));
        let leverage = |ridge: f64| {
            let freedom: f64 = values.iter().map(|value| value / (value + ridge)).sum();
            (1.0 + freedom) / count as f64
        };
        let error = |ridge: f64| {
            let mut squares = self.label_square - vector::dot(&self.shares, &self.shares);
            for (row, value) in along.iter_rows().zip(&values) {
                squares -=
                    vector::dot(row, row) / unit * (value + 2.0 * ridge) / (value + ridge).powi(2);
            }
            // Near interpolation the ratio is noise over noise.
            if leverage(ridge) < 0.9 {
                squares / (1.0 - leverage(ridge)).powi(2)
            } else {
                f64::INFINITY
            }
        };
        let tried = (-10..=6)
            .rev()
            .map(|half| 10f64.powf(f64::from(half) / 2.0));
        let best = || tried.min_by(|&a, &b| error(a).total_cmp(&error(b)));
        let ridge = given.or_else(best).unwrap_or(1.0);
        Ok(Settled {
            ridge,
            leverage: leverage(ridge),
            error: error(ridge),
        })
    }
}
