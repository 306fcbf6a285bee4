//! A few eigenpairs of a symmetric operator.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Real, Stop, vector};

use super::lanczos::Ritz;
use super::select::Select;
use super::{Lanczos, LinearOperator, checked_image};
use crate::Result;
use crate::error::{check_rank, check_tolerance};
use crate::sign::fix_signs;

/// The directions that a block carries beyond the rank.
const OVERSAMPLING: usize = 4;
/// The blocks that are added between restarts.
const CYCLE: usize = 4;

/// The leading eigenpairs of a symmetric operator, by block Lanczos iteration from a random block,
/// with restarts.
///
/// ```
/// use polyad_decomp::{Select, TruncatedEigen, tensor_core::Matrix};
///
/// let a = Matrix::from_fn(300, 300, |i, j| if i == j { 100.0 - i as f64 } else { 0.0 })?;
/// let fit = TruncatedEigen::params(2)
///     .select(Select::LargestMagnitude)
///     .fit(&a.view())?;
/// assert!((fit.eigen.values[1] + 198.0).abs() < 1e-9);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct TruncatedEigen {
    rank: usize,
    select: Select,
    tolerance: f64,
    max_steps: usize,
    seed: u64,
    observer: Observer,
}

/// Eigenpairs, and how their iteration went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EigenFit {
    /// The pairs, from the leading one on, with the largest entry of each vector positive.
    pub eigen: Eigen,
    /// The largest `‖A·v − λ·v‖`, relative to the largest eigenvalue in magnitude.
    pub error: f64,
    /// The number of products of the operator with a block of vectors.
    pub steps: usize,
    /// Why the iteration stopped.
    pub stop: Stop,
}

impl TruncatedEigen {
    /// The default parameters for `rank` pairs.
    pub fn params(rank: usize) -> Self {
        Self {
            rank,
            select: Select::Largest,
            tolerance: 1e-10,
            max_steps: 400,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// Which eigenvalues count as leading.
    pub fn select(self, select: Select) -> Self {
        Self { select, ..self }
    }

    /// Stop at this [error](EigenFit::error), or at the operator's rounding. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most products of the operator with a block of vectors. The limit is checked only at
    /// restarts, so a few more may run. Default: 400.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the first block. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// An observer that sees the error at each restart, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Computes the leading eigenpairs of `operator`. Only [`apply`](LinearOperator::apply) is
    /// called.
    ///
    /// # Errors
    /// A rank of 0 or above the size; an operator that is not square and symmetric, fails, or
    /// returns a number that is not finite.
    pub fn fit<T: Real>(&self, operator: &impl LinearOperator<T>) -> Result<EigenFit> {
        let [size, cols] = operator.shape();
        if size != cols {
            return Err(crate::Error::Unsupported(
                "eigenpairs need a square operator",
            ));
        }
        check_rank(0, self.rank, size)?;
        check_tolerance(self.tolerance)?;
        let width = (self.rank + OVERSAMPLING).min(size);
        let mut random = Random::new(self.seed);
        let start = random.normal_matrix(width, size)?;
        let mut lanczos = Lanczos::new(start.view(), random)?;
        // The image of each vector of the basis, row by row.
        let mut images: Vec<f64> = Vec::new();
        let mut steps = 0;
        loop {
            for product in 1..=CYCLE {
                let block = lanczos.block();
                let image = checked_image(operator.apply(block.cast().view()), size, block)?;
                let rows = image.t().to_matrix();
                lanczos.record(rows.view())?;
                images.extend(rows.as_slice());
                steps += 1;
                if product == CYCLE || lanczos.is_complete() {
                    break;
                }
                lanczos.extend(rows.view())?;
            }
            let Ritz {
                values,
                rotation,
                largest,
            } = lanczos.restart(self.select, 2 * width)?;
            let kept = rotation
                .view()
                .matmul(MatrixRef::new(rotation.cols(), size, &images)?)?;
            check_symmetric(lanczos.record(kept.view())?, T::EPSILON.sqrt() * largest)?;
            let mut residuals = lanczos.basis()?.row_range(0..width).to_matrix();
            for (i, residual) in residuals.iter_rows_mut().enumerate() {
                vector::scale(residual, -values[i]);
                vector::add_scaled(residual, 1.0, kept.row(i));
            }
            images = kept.into_vec();
            let residual = |i| {
                MatrixRef::from_row(residuals.row(i))
                    .as_tensor()
                    .map_or(0.0, |row| row.norm())
            };
            let error =
                (0..self.rank).map(residual).fold(0.0, f64::max) / largest.max(f64::MIN_POSITIVE);
            self.observer
                .report("Lanczos", steps, self.max_steps, Some(error))?;
            let converged = error <= self.tolerance.max(20.0 * T::EPSILON) || lanczos.is_complete();
            if converged || steps >= self.max_steps {
                // Each restart adds its rounding to the basis.
                let mut vectors = linalg::qr(lanczos.basis()?.row_range(0..self.rank).t())?.q;
                fix_signs(&mut vectors);
                let stop = if converged {
                    Stop::Converged
                } else {
                    Stop::Limit
                };
                return Ok(EigenFit {
                    eigen: Eigen::new(values[..self.rank].to_vec(), vectors),
                    error,
                    steps,
                    stop,
                });
            }
            lanczos.extend(residuals.view())?;
        }
    }
}

/// Checks the operator's matrix within a basis, whose rounding stays below `tolerance`.
fn check_symmetric(projected: &Matrix, tolerance: f64) -> Result<()> {
    let entries = projected.view().as_tensor()?;
    let asymmetry = polyad_tensor_core::distance(entries, projected.t().as_tensor()?)?;
    if asymmetry > tolerance * (projected.rows() as f64).sqrt() {
        return Err(crate::Error::Unsupported(
            "eigenpairs need a symmetric operator",
        ));
    }
    Ok(())
}
