use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Real, Stop, vector};

use super::{LinearOperator, checked_image};
use crate::Result;
use crate::error::{check_rank, check_tolerance};
use crate::sign::fix_signs;

/// The directions that a block carries beyond the rank.
const OVERSAMPLING: usize = 4;
/// The blocks that are added between restarts.
const CYCLE: usize = 4;

/// Which eigenvalues count as leading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    /// The most positive.
    #[default]
    Largest,
    /// The furthest from zero.
    LargestMagnitude,
}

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
    /// The products with a block of vectors.
    pub steps: usize,
    /// Why they stopped.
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

    /// About the most products with a block. Default: 400.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The seed of the first block. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the error at each restart, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// The pairs. Only [`apply`](LinearOperator::apply) is called.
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
        let (width, mut random) = ((self.rank + OVERSAMPLING).min(size), Random::new(self.seed));
        let mut space = Space {
            size,
            basis: Vec::new(),
            images: Vec::new(),
        };
        let (mut block, mut steps) = (random.normal_matrix(width, size)?, 0);
        loop {
            for _ in 0..CYCLE {
                if space.len() < size {
                    block = space.extend(block, operator, &mut random)?;
                    steps += 1;
                }
            }
            let (values, largest) = space.restart(self.select, 2 * width, T::EPSILON)?;
            block = space.residuals(&values[..width])?;
            let residual = |i| {
                MatrixRef::from_row(block.row(i))
                    .as_tensor()
                    .map_or(0.0, |row| row.norm())
            };
            let error =
                (0..self.rank).map(residual).fold(0.0, f64::max) / largest.max(f64::MIN_POSITIVE);
            self.observer
                .report("Lanczos", steps, self.max_steps, Some(error))?;
            let converged = error <= self.tolerance.max(20.0 * T::EPSILON) || space.len() == size;
            if converged || steps >= self.max_steps {
                // Each restart adds its rounding to the basis.
                let mut vectors =
                    linalg::qr(space.rows(&space.basis)?.row_range(0..self.rank).t())?.q;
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
        }
    }
}

/// Orthonormal vectors and their images under the operator, row by row.
struct Space {
    size: usize,
    basis: Vec<f64>,
    images: Vec<f64>,
}

impl Space {
    fn len(&self) -> usize {
        self.basis.len() / self.size
    }

    fn rows<'a>(&self, entries: &'a [f64]) -> Result<MatrixRef<'a>> {
        Ok(MatrixRef::new(
            entries.len() / self.size,
            self.size,
            entries,
        )?)
    }

    /// Adds what the rows of `block` have beyond the space, and returns the images of that.
    fn extend<T: Real>(
        &mut self,
        block: Matrix,
        operator: &impl LinearOperator<T>,
        random: &mut Random,
    ) -> Result<Matrix> {
        let count = block.rows().min(self.size - self.len());
        let mut block = block.view().row_range(0..count).to_matrix();
        let largest = block
            .as_slice()
            .iter()
            .fold(f64::MIN_POSITIVE, |largest, entry| largest.max(entry.abs()));
        // A trace of noise supplies directions once the space is invariant and the block has none.
        block
            .as_mut_slice()
            .iter_mut()
            .for_each(|entry| *entry = *entry / largest + 1e-15 * (random.uniform() - 0.5));
        // A round leaves the rows orthogonal to the space only if it barely shortens them.
        for round in 0..4 {
            let basis = self.rows(&self.basis)?;
            let overlaps = block.view().matmul(basis.t())?;
            block.view_mut().add_product(-1.0, overlaps.view(), basis);
            let qr = linalg::qr(block.t())?;
            block = qr.q.t().to_matrix();
            if round > 0 && qr.r.diagonal().iter().all(|length| length.abs() > 0.7) {
                break;
            }
        }
        let columns = block.t().to_matrix();
        let images = checked_image(operator.apply(columns.cast().view()), self.size, &columns)?
            .t()
            .to_matrix();
        self.basis.extend(block.as_slice());
        self.images.extend(images.as_slice());
        Ok(images)
    }

    /// Shrinks the space to its `count` leading Ritz vectors. Returns their values, and the largest
    /// magnitude of any.
    fn restart(&mut self, select: Select, count: usize, epsilon: f64) -> Result<(Vec<f64>, f64)> {
        let (basis, images) = (self.rows(&self.basis)?, self.rows(&self.images)?);
        let projected = basis.matmul(images.t())?;
        let (entries, mirrored) = (projected.view().as_tensor()?, projected.t().as_tensor()?);
        if polyad_tensor_core::distance(entries, mirrored)? > epsilon.sqrt() * entries.norm() {
            return Err(crate::Error::Unsupported(
                "eigenpairs need a symmetric operator",
            ));
        }
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(projected.view())?;
        let mut order: Vec<usize> = (0..values.len()).collect();
        if select == Select::LargestMagnitude {
            order.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
        }
        order.truncate(count);
        let rotation = Matrix::from_fn(order.len(), values.len(), |i, j| vectors[[j, order[i]]])?;
        (self.basis, self.images) = (
            rotation.view().matmul(basis)?.into_vec(),
            rotation.view().matmul(images)?.into_vec(),
        );
        Ok((
            order.iter().map(|&i| values[i]).collect(),
            values
                .iter()
                .fold(0.0, |largest, value| value.abs().max(largest)),
        ))
    }

    /// `A·v − λ·v` for the first vectors of the space.
    fn residuals(&self, values: &[f64]) -> Result<Matrix> {
        let mut residuals = self
            .rows(&self.images)?
            .row_range(0..values.len())
            .to_matrix();
        for ((residual, v), value) in residuals
            .iter_rows_mut()
            .zip(self.basis.chunks_exact(self.size))
            .zip(values)
        {
            vector::add_scaled(residual, -value, v);
        }
        Ok(residuals)
    }
}
