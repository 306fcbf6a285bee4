//! The subspace power method (Kileel and Pereira, 2019), for order 4 and more components than
//! dimensions.
//!
//! As a `d² × d²` matrix the tensor has the vectors `v ⊗ v` as a basis of its range. A unit vector
//! is a component exactly where its square lies in that range.

use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, MatrixRef, Random, Real, linalg, mode_product, vector};

use super::operator::Dense;
use super::{Components, SymmetricCpParams};
use crate::{Result, Select, TruncatedEigen};

/// Makes the iteration climb monotonically.
const SHIFT: f64 = 0.5;
/// Near the peak its height no longer shows an overshoot, so the momentum is also dropped this
/// often.
const RESTART: usize = 200;

pub(super) fn decompose<T: Real>(
    params: &SymmetricCpParams,
    tensor: &Dense<'_, T>,
) -> Result<Components> {
    let data = tensor.data;
    let size = tensor.data.x.shape()[0];
    let eigen = TruncatedEigen::params(params.rank)
        .select(Select::LargestMagnitude)
        .tolerance(0.0)
        .seed(params.seed);
    let eigen = eigen.fit(&data.x.as_matrix(2)?)?.eigen;
    // Eigenvalues that are rounding error stand for no component.
    let count = eigen
        .values
        .iter()
        .take_while(|value| value.abs() > 100.0 * T::EPSILON * data.norm)
        .count();
    let mut basis = eigen.vectors.view().columns(0..count).t().to_matrix();
    let mut inverse = Matrix::from_fn(count, count, |i, j| {
        if i == j {
            data.norm / eigen.values[i]
        } else {
            0.0
        }
    })?;

    let mut random = Random::new(params.seed);
    let mut weights = Vec::new();
    let mut rows = Vec::new();
    let mut steps = 0;
    let mut converged = true;
    for component in 0..count {
        params
            .observer
            .report("subspace power method", component, count, None)?;
        let mut best = climb(&basis, size, &mut random, params)?;
        for _ in 0..params.restarts.unwrap_or(4) {
            if vector::norm(&best.coordinates) > 1.0 - 1e-6 {
                break;
            }
            let peak = climb(&basis, size, &mut random, params)?;
            if vector::norm(&peak.coordinates) > vector::norm(&best.coordinates) {
                best = peak;
            }
        }
        let direction = inverse.view().matvec(&best.coordinates)?;
        weights.push(
            Some(vector::dot(&best.coordinates, &direction).recip())
                .filter(|weight| weight.is_finite())
                .unwrap_or(0.0),
        );
        rows.extend(best.vector);
        (steps, converged) = (
            steps + best.steps,
            converged && best.steps < params.max_steps,
        );

        let complement = complement(&direction)?;
        basis = complement.t().matmul(basis.view())?;
        inverse = complement
            .t()
            .matmul(inverse.view())?
            .view()
            .matmul(complement.view())?;
    }
    weights.resize(params.rank, 0.0);
    rows.resize(params.rank * size, 0.0);
    Components::from_rows(weights, rows, steps, converged)
}

struct Peak {
    vector: Vec<f64>,
    /// Of `vector ⊗ vector` in the basis. Their norm is 1 at a component.
    coordinates: Vec<f64>,
    steps: usize,
}

/// From a random vector, to a local maximum of how much of its square lies in the span of the rows
/// of `basis`.
fn climb(
    basis: &Matrix,
    size: usize,
    random: &mut Random,
    params: &SymmetricCpParams,
) -> Result<Peak> {
    let slices = basis
        .view()
        .as_tensor()?
        .reshape(&[basis.rows(), size, size])?;
    let mut x = random.orthonormal::<f64>(size, 1)?.into_vec();
    let mut momentum = Momentum::default();
    let mut steps = 0usize;
    let mut height = 0.0;
    loop {
        let images = mode_product(slices, MatrixRef::from_row(&x), 2)?.into_matrix();
        let coordinates = images.view().matvec(&x)?;
        let mut next = images.t().matvec(&coordinates)?;
        vector::add_scaled(&mut next, SHIFT, &x);
        vector::normalize(&mut next);
        let distance = next
            .iter()
            .zip(&x)
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
            .sqrt();
        if distance <= params.tolerance.max(1e-15) || steps == params.max_steps {
            return Ok(Peak {
                vector: x,
                coordinates,
                steps,
            });
        }
        // Between two close components the peak is nearly flat, and the plain iteration creeps.
        if std::mem::replace(&mut height, vector::norm(&coordinates)) > height + 1e-15
            || steps.is_multiple_of(RESTART)
        {
            momentum.restart();
        }
        momentum.extrapolate(&mut next);
        vector::normalize(&mut next);
        (x, steps) = (next, steps + 1);
    }
}

/// An orthonormal basis of what is orthogonal to `direction`.
fn complement(direction: &[f64]) -> Result<Matrix> {
    let size = direction.len();
    let q = linalg::qr(
        Matrix::from_fn(size, size, |i, j| if j == 0 { direction[i] } else { 0.0 })?.view(),
    )?
    .q;
    Ok(q.view().columns(1..size).to_matrix())
}
