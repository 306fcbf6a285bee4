//! One factor's least-squares problem: for each row `a`, minimise `aᵀΓa − 2·mᵀa + ridge·‖a‖²`.

use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::parallel::{for_rows, grain, vectorize};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixMut, MatrixRef, vector};
use rayon::prelude::*;

use crate::Result;

/// With this many rows for each column, inverting the Cholesky factor of `Γ` pays.
const TALL: usize = 4;
/// The rows that are stepped at once, which stay in the cache meanwhile.
const BLOCK: usize = 192;
/// The non-negative rows that are solved side by side, in the lanes of vector registers.
const LANES: usize = 16;

/// How a factor's rows are solved for.
#[derive(Clone, Copy)]
pub(crate) struct RowSolver {
    pub nonnegative: bool,
    pub ridge: f64,
    /// The relative rounding error of `m`.
    pub epsilon: f64,
    /// Whether to solve in full, instead of gaining most of what a sweep can.
    pub thorough: bool,
}

/// The inner product of two rows, which are too short to repay the choice of a kernel.
pub(crate) fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `aᵀΓa`.
pub(crate) fn quadratic(gamma: &Matrix, a: &[f64]) -> f64 {
    let rows = gamma.iter_rows().zip(a);
    rows.map(|(weights, entry)| entry * short_dot(weights, a))
        .sum()
}

/// `Σ aᵀΓa − 2·mᵀa` over the rows `a` of `factor`.
pub(crate) fn excess(factor: &[f64], gamma: &Matrix, products: &[f64]) -> Result<f64> {
    if factor.len() == gamma.rows() {
        return Ok(quadratic(gamma, factor) - 2.0 * short_dot(products, factor));
    }
    let mut image =
        MatrixRef::new(factor.len() / gamma.rows(), gamma.rows(), factor)?.matmul(gamma.view())?;
    vector::add_scaled(image.as_mut_slice(), -2.0, products);
    Ok(vector::dot(image.as_slice(), factor))
}

impl RowSolver {
    /// Lowers the objective of the rows in `factor`, whose `m` are the rows of `products`.
    pub(crate) fn update(self, factor: &mut [f64], gamma: &Matrix, products: &[f64]) -> Result<()> {
        let rank = gamma.rows();
        let mut gamma = gamma.clone();
        gamma.add_diagonal(self.ridge);
        if self.nonnegative {
            let (passes, goal) = if self.thorough {
                (20_000, 1e-30)
            } else {
                (10, 1e-2)
            };
            for_rows(factor, rank, grain(20 * rank * rank), |range, rows| {
                let products = &products[range.start * rank..range.end * rank];
                let together = rows.len() - rows.len() % (LANES * rank);
                let (blocks, rest) = rows.split_at_mut(together);
                vectorize(
                    #[inline(always)]
                    || descend_coordinates::<LANES>(blocks, &gamma, products, passes, goal),
                );
                descend_coordinates::<1>(rest, &gamma, &products[together..], passes, goal);
            });
            return Ok(());
        }
        // Solving for the step, with a slightly raised diagonal, keeps the fixed points and the
        // descent of exact ALS, and needs no special case for a singular Γ.
        let cholesky = damped_cholesky(&gamma, (4.0 * self.epsilon).max(1e-14 * rank as f64))?;
        for _ in 0..if self.thorough { 4 } else { 1 } {
            if factor.len() / rank >= TALL * rank {
                step_in_blocks(factor, &gamma, products, &cholesky)?;
                continue;
            }
            if factor.len() == rank {
                let slopes = Matrix::from_fn(rank, 1, |r, _| {
                    products[r] - short_dot(gamma.row(r), factor)
                })?;
                let step = cholesky.solve(slopes).into_vec();
                factor
                    .iter_mut()
                    .zip(step)
                    .for_each(|(entry, step)| *entry += step);
                continue;
            }
            let mut residual = Matrix::from_vec(factor.len() / rank, rank, products.to_vec())?;
            residual.view_mut().add_product(
                -1.0,
                MatrixRef::new(factor.len() / rank, rank, factor)?,
                gamma.view(),
            );
            vector::add_scaled(
                factor,
                1.0,
                cholesky
                    .solve(residual.t().to_matrix())
                    .t()
                    .to_matrix()
                    .as_slice(),
            );
        }
        Ok(())
    }
}

/// Adds `(m − a·Γ)·L⁻ᵀ·L⁻¹` to each row `a` of `factor`. The two triangles are applied in turn,
/// since their product would have the square of their condition number.
fn step_in_blocks(
    factor: &mut [f64],
    gamma: &Matrix,
    products: &[f64],
    cholesky: &Cholesky,
) -> Result<()> {
    let rank = gamma.rows();
    let inverse = cholesky.solve_lower(Matrix::identity(rank)?);
    let transposed = inverse.t().to_matrix();
    let blocks = factor
        .par_chunks_mut(BLOCK * rank)
        .zip(products.par_chunks(BLOCK * rank));
    let step = |(rows, products): (&mut [f64], &[f64])| {
        let count = rows.len() / rank;
        let mut residual = Matrix::from_vec(count, rank, products.to_vec())?;
        let current = MatrixRef::new(count, rank, rows)?;
        residual.view_mut().add_product(-1.0, current, gamma.view());
        let half = residual.view().matmul(transposed.view())?;
        MatrixMut::new(count, rank, rows)?.add_product(1.0, half.view(), inverse.view());
        Ok(())
    };
    blocks
        .with_min_len(grain(BLOCK * rank * rank))
        .try_for_each(step)
}

/// `(gamma + damping·I)⁻¹`, which preconditions a Gauss-Newton step.
pub(crate) fn damped_inverse(gamma: &Matrix, damping: f64) -> tensor_core::Result<Matrix> {
    let mut damped = gamma.clone();
    damped.add_diagonal(damping);
    Ok(damped_cholesky(&damped, 1e-14)?.solve(Matrix::identity(gamma.rows())?))
}

/// Factors `gamma` with its diagonal raised by the share `damping`, or by more if rounding demands
/// it.
pub(crate) fn damped_cholesky(gamma: &Matrix, mut damping: f64) -> tensor_core::Result<Cholesky> {
    let diagonal = gamma.diagonal();
    let floor = diagonal
        .iter()
        .fold(1e-150, |floor: f64, &entry| floor.max(1e-20 * entry));
    loop {
        let mut damped = gamma.clone();
        diagonal
            .iter()
            .enumerate()
            .for_each(|(r, &entry)| damped[[r, r]] += damping * entry.abs() + floor);
        match Cholesky::new(damped) {
            Err(_) if damping < 1.0 => damping *= 1e3,
            result => return result,
        }
    }
}

/// Hierarchical ALS on each row: exact steps in each coordinate, cut off at zero, until a pass
/// changes `goal` times as much as the first. `N` rows go at once, and none affects another.
#[inline(always)]
fn descend_coordinates<const N: usize>(
    rows: &mut [f64],
    gamma: &Matrix,
    products: &[f64],
    passes: usize,
    goal: f64,
) {
    let rank = gamma.rows();
    if rows.is_empty() {
        return;
    }
    let mut lanes = vec![[0.0; N]; 2 * rank];
    let (a, m) = lanes.split_at_mut(rank);
    for (block, products) in rows
        .chunks_exact_mut(N * rank)
        .zip(products.chunks_exact(N * rank))
    {
        for r in 0..rank {
            for i in 0..N {
                a[r][i] = block[i * rank + r];
                m[r][i] = products[i * rank + r];
            }
        }
        // A row whose change is at most this has finished.
        let mut enough = [-1.0; N];
        let mut last_change = [0.0; N];
        for pass in 0..passes {
            let mut change = [0.0; N];
            for (r, weights) in gamma.iter_rows().enumerate() {
                let curvature = weights[r];
                if curvature <= 0.0 || curvature.is_nan() {
                    continue;
                }
                let mut image = [0.0; N];
                for (weight, entries) in weights.iter().zip(&*a) {
                    for i in 0..N {
                        image[i] += weight * entries[i];
                    }
                }
                let old = a[r];
                let product = m[r];
                let mut new = old;
                for i in 0..N {
                    let entry = (old[i] + (product[i] - image[i]) / curvature).max(0.0);
                    new[i] = if last_change[i] <= enough[i] {
                        old[i]
                    } else {
                        entry
                    };
                    change[i] += curvature * (new[i] - old[i]).powi(2);
                }
                a[r] = new;
            }
            if pass == 0 {
                enough = change.map(|first| goal * first);
            }
            last_change = change;
            if (0..N).all(|i| change[i] <= enough[i]) {
                break;
            }
        }
        for (i, row) in block.chunks_exact_mut(rank).enumerate() {
            for (entry, lanes) in row.iter_mut().zip(&*a) {
                *entry = lanes[i];
            }
        }
    }
}
