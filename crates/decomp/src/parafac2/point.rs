//! The unknowns of a fit, and the small operations that its sweeps share.

use polyad_tensor_core::linalg::{svd, symmetric_eigen};
use polyad_tensor_core::parallel::grain;
use polyad_tensor_core::{Matrix, Random, vector};
use rayon::prelude::*;

use super::slices::{Slice, Slices};
use crate::cp::solve::rows::RowSolver;
use crate::sign::leading_sign;
use crate::{Parafac2, Result};

/// The flops that a small factorization is worth, with its overhead.
const FACTORIZATION: usize = 100_000;
/// The least ratio of eigenvalues at which a Gram matrix keeps twelve digits.
const WELL_CONDITIONED: f64 = 1e-3;

/// The factors of [`Parafac2`] for slices of norm 1, and the values that stand in their gaps.
#[derive(Clone)]
pub(super) struct Point {
    pub scores: Matrix,
    pub profiles: Vec<Matrix>,
    pub loadings: Matrix,
    pub blueprint: Matrix,
    pub fills: Vec<Vec<f64>>,
}

impl Point {
    /// Equal scores, uncorrelated profiles, and loadings that are random mixtures of the data's rows.
    pub(super) fn random(
        data: &Slices,
        rank: usize,
        nonnegative: [bool; 3],
        random: &mut Random,
    ) -> Result<Self> {
        let mut loadings = Matrix::zeros(data.width(), rank)?;
        let mut profiles = Vec::new();
        for slice in &data.each {
            let rows = slice.values.rows();
            let mixture = random.normal_matrix(rows, rank)?;
            loadings
                .view_mut()
                .add_product(1.0, slice.values.t(), mixture.view());
            let mut profile = Matrix::from_fn(rows, rank, |_, _| random.uniform())?;
            normalize(&mut profile);
            profiles.push(profile);
        }
        if nonnegative[2] {
            let entries = loadings.as_mut_slice().iter_mut();
            entries.for_each(|entry| *entry = entry.abs());
        }
        normalize(&mut loadings);
        let score = ((profiles.len() * rank) as f64).sqrt().recip();
        Ok(Self {
            scores: Matrix::from_fn(profiles.len(), rank, |_, _| score)?,
            profiles,
            loadings,
            blueprint: Matrix::identity(rank)?,
            fills: data.first_fills(),
        })
    }

    pub(super) fn rank(&self) -> usize {
        self.scores.cols()
    }

    /// The point that lies `momentum` times the step from `before` further on.
    pub(super) fn beyond(&self, before: &Self, momentum: f64) -> Self {
        let push = |ahead: &mut [f64], before: &[f64]| {
            for (entry, before) in ahead.iter_mut().zip(before) {
                *entry += momentum * (*entry - before);
            }
        };
        let mut ahead = self.clone();
        push(ahead.scores.as_mut_slice(), before.scores.as_slice());
        push(ahead.loadings.as_mut_slice(), before.loadings.as_slice());
        push(ahead.blueprint.as_mut_slice(), before.blueprint.as_slice());
        for (profile, before) in ahead.profiles.iter_mut().zip(&before.profiles) {
            push(profile.as_mut_slice(), before.as_slice());
        }
        for (fills, before) in ahead.fills.iter_mut().zip(&before.fills) {
            push(fills, before);
        }
        ahead
    }

    /// Fills the gaps from the model, and returns its squared error on the readings.
    pub(super) fn refill(&mut self, data: &Slices) -> Result<f64> {
        let loadings = data.lowered(&self.loadings)?;
        let parts = each_slice(data, self.rank(), |k, slice| {
            let weighted = scaled(&self.profiles[k], self.scores.row(k));
            let mut model = weighted.view().matmul(loadings.t())?.into_vec();
            let take = |&gap: &usize| std::mem::take(&mut model[gap]);
            let fills = Vec::from_iter(slice.gaps.iter().map(take));
            vector::add_scaled(&mut model, -1.0, slice.values.as_slice());
            Ok((fills, vector::dot(&model, &model)))
        })?;
        let (fills, squares): (_, Vec<f64>) = parts.into_iter().unzip();
        self.fills = fills;
        Ok(squares.iter().sum())
    }

    /// The normal matrix and the right-hand sides of the loadings, given all else.
    pub(super) fn loading_equations(&self, data: &Slices) -> Result<(Matrix, Matrix)> {
        let parts = each_slice(data, self.rank(), |k, slice| {
            let weighted = scaled(&self.profiles[k], self.scores.row(k));
            let products = weighted.t().matmul(slice.filled(&self.fills[k]).view())?;
            Ok((cross(&weighted)?, products))
        })?;
        let mut gamma = Matrix::zeros(self.rank(), self.rank())?;
        let mut products = Matrix::zeros(self.rank(), data.width())?;
        for (own_gamma, own_products) in &parts {
            gamma.add_scaled(1.0, own_gamma);
            products.add_scaled(1.0, own_products);
        }
        Ok((gamma, data.lifted(products.t().to_matrix())?))
    }

    /// Turns the sign of each component's profiles, and of its loadings, where `signs` has −1.
    pub(super) fn turn(&mut self, signs: &[f64]) {
        let factors = [&mut self.loadings, &mut self.blueprint];
        for factor in self.profiles.iter_mut().chain(factors) {
            factor.scale_columns(signs);
        }
    }

    /// Gives the profiles unit length, and moves their size and the data's `scale` to the scores.
    pub(super) fn rescale(&mut self, scale: f64) {
        for (profile, scores) in self.profiles.iter_mut().zip(self.scores.iter_rows_mut()) {
            for (score, norm) in scores.iter_mut().zip(normalize(profile)) {
                *score *= norm * scale;
            }
        }
    }

    /// The model of slices `scale` times as large, with its largest component first and with
    /// mostly positive factors.
    pub(super) fn into_model(mut self, scale: f64, nonnegative: [bool; 3]) -> Result<Parafac2> {
        let rank = self.rank();
        let sizes = self.scores.column_norms();
        let mut order = Vec::from_iter(0..rank);
        order.sort_by(|&r, &s| sizes[s].total_cmp(&sizes[r]));
        self.rescale(scale);
        let signs = |factor: &Matrix| {
            Vec::from_iter((0..rank).map(|r| leading_sign(&factor.view().column(r))))
        };
        if !nonnegative[1] {
            self.turn(&signs(&self.loadings));
        }
        if !nonnegative[0] && (!nonnegative[1] || !nonnegative[2]) {
            let of_scores = signs(&self.scores);
            self.scores.scale_columns(&of_scores);
            self.loadings.scale_columns(&of_scores);
            if !nonnegative[1] {
                self.turn(&of_scores);
            }
        }
        let sorted =
            |factor: &Matrix| Matrix::from_fn(factor.rows(), rank, |i, r| factor[[i, order[r]]]);
        Parafac2::from_parts(
            sorted(&self.scores)?,
            self.profiles.iter().map(sorted).collect::<Result<_, _>>()?,
            sorted(&self.loadings)?,
            sorted(&self.blueprint)?,
            nonnegative,
        )
        .map(Parafac2::with_first_scores_positive)
    }
}

/// The result of `work` on each slice and its number, on as many threads as pay.
pub(super) fn each_slice<R: Send>(
    data: &Slices,
    rank: usize,
    work: impl Fn(usize, &Slice) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let flops = 2 * rank * data.width() * data.rows() / data.each.len() + FACTORIZATION;
    let slices = data.each.par_iter().enumerate().with_min_len(grain(flops));
    slices.map(|(k, slice)| work(k, slice)).collect()
}

/// Lowers `Σ aᵀΓa − 2·mᵀa` over the rows `a` of `factor`, whose `m` are the rows of `products`.
pub(super) fn solve_rows(
    factor: &mut [f64],
    gamma: &Matrix,
    products: &[f64],
    nonnegative: bool,
) -> Result<()> {
    if nonnegative {
        factor.iter_mut().for_each(|entry| *entry = entry.max(0.0));
    }
    let solver = RowSolver {
        nonnegative,
        ridge: 0.0,
        epsilon: f64::EPSILON,
        thorough: false,
    };
    solver.update(factor, gamma, products)
}

/// The matrix with orthonormal columns that is nearest to `m`.
pub(super) fn polar(m: &Matrix) -> Result<Matrix> {
    if m.rows() >= 4 * m.cols() {
        // It is `m·(mᵀm)^(−1/2)`, which is far cheaper, but has the square of the condition number.
        let eigen = symmetric_eigen(cross(m)?.view())?;
        if eigen.values[m.cols() - 1] > WELL_CONDITIONED * eigen.values[0] {
            let roots = Vec::from_iter(eigen.values.iter().map(|value| value.sqrt().recip()));
            let inverse_root = scaled(&eigen.vectors, &roots)
                .view()
                .matmul(eigen.vectors.t())?;
            return Ok(m.view().matmul(inverse_root.view())?);
        }
    }
    let parts = svd(m.view())?;
    Ok(parts.u.view().matmul(parts.v.t())?)
}

/// `m · diag(scales)`.
pub(super) fn scaled(m: &Matrix, scales: &[f64]) -> Matrix {
    let mut m = m.clone();
    m.scale_columns(scales);
    m
}

/// The sign of the sum of each column over all `parts`.
pub(super) fn sum_signs<'a>(parts: impl IntoIterator<Item = &'a Matrix>) -> Vec<f64> {
    let mut sums = Vec::new();
    for row in parts.into_iter().flat_map(Matrix::iter_rows) {
        sums.resize(row.len(), 0.0);
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, entry)| *sum += entry);
    }
    sums.into_iter().map(f64::signum).collect()
}

/// `mᵀm`.
pub(super) fn cross(m: &Matrix) -> Result<Matrix> {
    Ok(m.t().matmul(m.view())?)
}

/// The entrywise product.
pub(super) fn times(mut a: Matrix, b: &Matrix) -> Matrix {
    let pairs = a.as_mut_slice().iter_mut().zip(b.as_slice());
    pairs.for_each(|(a, b)| *a *= b);
    a
}

/// The inner product of each column of `a` with that of `b`, whose rows lie end to end.
pub(super) fn column_dots(a: &Matrix, b: &[f64]) -> Vec<f64> {
    let mut dots = vec![0.0; a.cols()];
    for (a, b) in a.iter_rows().zip(b.chunks_exact(a.cols())) {
        for ((dot, a), b) in dots.iter_mut().zip(a).zip(b) {
            *dot += a * b;
        }
    }
    dots
}

/// Gives the columns unit length, and returns the lengths that they had. A column of zeros becomes
/// an axis, from which its component can grow again.
pub(super) fn normalize(m: &mut Matrix) -> Vec<f64> {
    let mut norms = m.column_norms();
    let mut inverses = Vec::from_iter(norms.iter().map(|norm| norm.recip()));
    for r in 0..m.cols() {
        if norms[r] < 1e-150 {
            m[[r, r]] = 1.0;
            inverses[r] = 1.0;
            norms[r] = 0.0;
        }
    }
    m.scale_columns(&inverses);
    norms
}
