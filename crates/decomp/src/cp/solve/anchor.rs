//! A weak pull of the values in the gaps towards a model of far lower rank.
//!
//! The prior on the rows cannot see a component that fits two odd slices and is huge where they
//! cross, in a gap. A coarse model has no components to spare for that. So each gap is taken to lie
//! as near the coarse model as the readings do. All gaps together count as fewer readings than the
//! fit has parameters, so the pull decides only what the readings leave open.

use polyad_tensor_core::{Matrix, Real, vector};

use super::contraction::true_error;
use super::gaps::{Gaps, sum_over_all};
use super::triangle;
use crate::Result;
use crate::source::Source;

/// The coarse model has one component for every this many of the fit.
const COARSENESS: usize = 6;
/// All gaps together count as this many readings for each parameter of the fit.
const STRENGTH: f64 = 0.4;
/// A coarse model that is nearly exact is trusted only to this relative error.
const LEAST_ERROR: f64 = 1e-3;

pub(super) struct Anchor {
    factors: Vec<Matrix>,
    /// The precision with which a gap holds the coarse model's value.
    pub precision: f64,
    /// The sum of the squares of those values.
    pub squares: f64,
}

impl Anchor {
    /// The rank of the coarse model for a fit of `rank`, if there can be one.
    pub(super) fn rank_for(rank: usize) -> Option<usize> {
        (rank > 1).then(|| rank.div_ceil(COARSENESS))
    }

    /// The pull towards the model of `factors`, on a fit of `rank`.
    pub(super) fn new<T: Real>(
        source: Source<'_, T>,
        gaps: &Gaps,
        factors: Vec<Matrix>,
        rank: usize,
    ) -> Result<Self> {
        let readings = source.readings();
        let error = true_error(source, &factors)?.max(LEAST_ERROR);
        let parameters = rank * source.shape().iter().sum::<usize>();
        let share = (STRENGTH * parameters as f64 / (source.volume() - readings)).min(1.0);

        let moments = factors.iter().map(triangle::squares);
        let moments = moments.collect::<Result<Vec<Matrix>>>()?;
        let others: Vec<&Matrix> = moments[1..].iter().collect();
        let dense = sum_over_all(&others);
        let mut squares = 0.0;
        for (index, row) in factors[0].iter_rows().enumerate() {
            let mut in_gaps = dense.clone();
            vector::add_scaled(&mut in_gaps, -1.0, &gaps.sum(0, index, &dense, &others));
            let gamma = triangle::unpack(&in_gaps, row.len())?;
            squares += vector::dot(row, &gamma.view().matvec(row)?);
        }
        Ok(Self {
            factors,
            precision: share * readings / (error * error),
            squares,
        })
    }

    /// For each row of `factor`, which is that of `mode`, its outer product with the coarse row.
    pub(super) fn crossed(&self, mode: usize, factor: &Matrix) -> Result<Matrix> {
        let coarse = &self.factors[mode];
        let rank = factor.cols();
        let mut crossed = Matrix::zeros(factor.rows(), coarse.cols() * rank)?;
        for (index, products) in crossed.iter_rows_mut().enumerate() {
            for (products, &entry) in products.chunks_exact_mut(rank).zip(coarse.row(index)) {
                vector::add_scaled(products, entry, factor.row(index));
            }
        }
        Ok(crossed)
    }

    /// The right-hand side that the coarse model's values in the gaps of one slice give, from the
    /// sum over those gaps of the [`crossed`](Self::crossed) rows of the other modes.
    pub(super) fn products(&self, mode: usize, index: usize, in_gaps: &[f64]) -> Vec<f64> {
        let coarse = self.factors[mode].row(index);
        let mut products = vec![0.0; in_gaps.len() / coarse.len()];
        for (crossed, &entry) in in_gaps.chunks_exact(products.len()).zip(coarse) {
            vector::add_scaled(&mut products, entry, crossed);
        }
        products
    }
}
