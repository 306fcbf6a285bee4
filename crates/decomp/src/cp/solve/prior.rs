//! The normal distribution that the rows of a factor are taken to be drawn from, and what the
//! readings of one slice then say of its row.

use polyad_tensor_core::{Matrix, vector};

use super::rows::{RowSolver, damped_cholesky, quadratic, short_dot};
use crate::Result;

/// A column that is constant keeps this share of its mean square as its variance.
const LEAST_VARIANCE: f64 = 1e-10;
/// A row with fewer readings than unknowns is solved under a prior of at least this share of the
/// readings' weight, so that the prior and not rounding decides what they leave open.
const LEAST_PULL: f64 = 1e-9;

pub(super) struct Prior {
    mean: Vec<f64>,
    precision: Matrix,
    /// The precision times the mean.
    pull: Vec<f64>,
    /// That of the covariance.
    log_determinant: f64,
}

/// The least-squares problem of one row `a`: to minimise `aᵀ·gamma·a − 2·productsᵀ·a`.
pub(super) struct Readings<'a> {
    pub gamma: &'a Matrix,
    pub products: &'a [f64],
    pub count: usize,
}

pub(super) struct Joined {
    pub system: Matrix,
    pub target: Vec<f64>,
    noise: f64,
}

/// How uncertain a row is, given its readings.
pub(super) struct Posterior {
    pub covariance: Matrix,
    /// The Kullback-Leibler divergence from the prior.
    pub divergence: f64,
}

impl Prior {
    /// The distribution of `rows`, each of which is uncertain by the covariance `uncertainty` on
    /// average.
    ///
    /// A few rows say little of a covariance. So one imaginary row widens it: in each column it
    /// lies as far from the mean as the others do, or with `is_wide` as far as they lie from zero.
    pub(super) fn of(rows: &[&[f64]], uncertainty: Matrix, is_wide: bool) -> Result<Self> {
        let rank = uncertainty.rows();
        let share = 1.0 / rows.len() as f64;
        let mut mean = vec![0.0; rank];
        for row in rows {
            vector::add_scaled(&mut mean, share, row);
        }
        let centred = Matrix::from_fn(rows.len(), rank, |i, r| rows[i][r] - mean[r])?;
        let mut covariance = uncertainty;
        covariance.add_scaled(share, &centred.view().gram()?);
        for r in 0..rank {
            let variance = covariance[[r, r]];
            let mean_square = variance + mean[r] * mean[r];
            let widening = if is_wide { mean_square } else { variance };
            covariance[[r, r]] += share * widening + LEAST_VARIANCE * mean_square;
        }
        let inverse = Inverse::of(&covariance)?;
        Ok(Self {
            pull: inverse.matrix.view().matvec(&mean)?,
            mean,
            precision: inverse.matrix,
            log_determinant: -inverse.log_determinant,
        })
    }

    pub(super) fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The readings and the prior as one least-squares problem, and the noise that it assumes.
    pub(super) fn joined(&self, readings: &Readings<'_>, mut noise: f64) -> Joined {
        let rank = self.mean.len();
        if readings.count < rank {
            let ratios = (0..rank).map(|r| readings.gamma[[r, r]] / self.precision[[r, r]]);
            noise = noise.max(LEAST_PULL * ratios.fold(0.0, f64::max));
        }
        let mut system = readings.gamma.clone();
        system.add_scaled(noise, &self.precision);
        let mut target = readings.products.to_vec();
        vector::add_scaled(&mut target, noise, &self.pull);
        Joined {
            system,
            target,
            noise,
        }
    }

    /// How uncertain `row` is given `readings`, whose noise has the variance `noise`. A `solver`
    /// first moves it to its likeliest value.
    pub(super) fn posterior(
        &self,
        row: &mut [f64],
        readings: &Readings<'_>,
        noise: f64,
        solver: Option<RowSolver>,
    ) -> Result<Posterior> {
        let rank = row.len();
        let Joined {
            system,
            mut target,
            noise,
        } = self.joined(readings, noise);
        let inverse = Inverse::of(&system)?;
        if readings.count < rank && solver.is_some() {
            row.copy_from_slice(&self.mean);
        }
        match solver {
            Some(solver) if solver.nonnegative || solver.thorough => {
                solver.update(row, &system, &target)?
            }
            // The covariance needs the inverse anyway, so the step needs no factorization of its own.
            Some(_) => {
                for (slope, weights) in target.iter_mut().zip(system.iter_rows()) {
                    *slope -= short_dot(weights, row);
                }
                for (entry, weights) in row.iter_mut().zip(inverse.matrix.iter_rows()) {
                    *entry += short_dot(weights, &target);
                }
            }
            None => {}
        }

        let mut covariance = inverse.matrix;
        vector::scale(covariance.as_mut_slice(), noise);
        let mut offset = row.to_vec();
        vector::add_scaled(&mut offset, -1.0, &self.mean);
        let distance = quadratic(&self.precision, &offset);
        let spread = vector::dot(self.precision.as_slice(), covariance.as_slice());
        let log_ratio = self.log_determinant - inverse.log_determinant - rank as f64 * noise.ln();
        Ok(Posterior {
            covariance,
            divergence: (distance + spread - rank as f64 + log_ratio) / 2.0,
        })
    }
}

/// The inverse of a positive semi-definite matrix, and the logarithm of the inverse's determinant.
struct Inverse {
    matrix: Matrix,
    log_determinant: f64,
}

impl Inverse {
    fn of(matrix: &Matrix) -> Result<Self> {
        let size = matrix.rows();
        let root = damped_cholesky(matrix, 1e-14)?.solve_lower(Matrix::identity(size)?);
        Ok(Self {
            log_determinant: 2.0 * root.diagonal().iter().map(|pivot| pivot.ln()).sum::<f64>(),
            matrix: Matrix::from_fn(size, size, |r, s| {
                (r.max(s)..size).map(|k| root[[k, r]] * root[[k, s]]).sum()
            })?,
        })
    }
}
