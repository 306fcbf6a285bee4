//! The objective that the solvers lower: `‖X − X̂‖² + ridge · Σ ‖Aₙ‖² + penalty · Σ λᵣ²`, with
//! `‖X‖ = 1`.

use std::ops::ControlFlow;
use std::sync::Arc;

use polyad_optim::Patience;
use polyad_tensor_core::{Matrix, Observer, Real, vector};
use rayon::prelude::*;

use super::anchor::Anchor;
use super::constrained::{Rules, System};
use super::contraction::{self, Visit, true_error};
use super::factors::total_weight;
use super::gaps::Gaps;
use super::role::Role;
use super::rows::RowSolver;
use crate::Result;
use crate::basis::resolution;
use crate::convergence::Convergence;
use crate::slabs::compress::Compression;
use crate::source::Source;

/// Beyond this many stored entries, a sparse tensor gets fewer and shorter trials.
const MANY_ENTRIES: usize = 50_000;

#[derive(Clone)]
pub(super) struct Problem<'a, T: Real> {
    /// Not zero, and contiguous if it is dense.
    pub source: Source<'a, T>,
    /// If the factors have the rows of a larger tensor, the compression whose core is `source`.
    /// That core has norm 1.
    pub compression: Option<&'a Compression<f64>>,
    pub gaps: Option<Arc<Gaps>>,
    pub roles: &'a [Role],
    pub ridge: f64,
    pub penalty: f64,
    /// What the values in the gaps are pulled towards under shrinkage.
    pub anchor: Option<Arc<Anchor>>,
    /// The constraints beyond non-negativity, once they apply.
    pub rules: Option<Arc<Rules>>,
    /// When a descent that creeps is ended above its tolerance.
    pub patience: Option<Patience>,
    pub observer: &'a Observer,
}

impl<'a, T: Real> Problem<'a, T> {
    /// `ridge` is in the units of the caller's data.
    pub(super) fn new(
        source: Source<'a, T>,
        roles: &'a [Role],
        ridge: f64,
        observer: &'a Observer,
    ) -> Result<Self> {
        let moving = roles.iter().filter(|&&role| role != Role::Fixed).count() as f64;
        let ridge = if ridge > 0.0 {
            (ridge.ln() + (2.0 / moving - 2.0) * (source.norm() * source.scale()).ln())
                .exp()
                .min(1e30)
        } else {
            0.0
        };
        let gaps = Gaps::of(source)?.map(Arc::new);
        Ok(Self {
            source,
            compression: None,
            gaps,
            roles,
            ridge,
            penalty: 0.0,
            anchor: None,
            rules: None,
            patience: None,
            observer,
        })
    }

    pub(super) fn with_penalty(&self, penalty: f64) -> Self {
        Self {
            penalty,
            ..self.clone()
        }
    }

    /// The number of rows of each factor.
    pub(super) fn rows(&self) -> Vec<usize> {
        let rows = |(mode, &size): (usize, &usize)| {
            let basis = self
                .compression
                .and_then(|compression| compression.bases[mode].as_ref());
            basis.map_or(size, Matrix::rows)
        };
        self.source.shape().iter().enumerate().map(rows).collect()
    }

    /// From a matrix with a row for each index of `mode` of the source to one with a factor's rows.
    pub(super) fn lift(&self, matrix: Matrix, mode: usize) -> Result<Matrix> {
        match self.compression {
            Some(compression) => compression.lift(matrix, mode),
            None => Ok(matrix),
        }
    }

    /// Visits each of the rising modes `wanted` in turn, with `Mₙ` for the factors as they then are.
    pub(super) fn pass(
        &self,
        wanted: &[usize],
        factors: &mut [Matrix],
        visit: &mut Visit<'_>,
    ) -> Result<ControlFlow<()>> {
        let Some(compression) = self.compression else {
            return contraction::pass(self.source, wanted, factors, visit);
        };
        let mut coordinates = compression.coordinates(factors)?;
        let mut visit_rows = |mode: usize, products, coordinates: &mut [Matrix]| {
            let flow = visit(mode, compression.lift(products, mode)?, factors)?;
            if flow.is_continue() && Some(&mode) != wanted.last() {
                coordinates[mode] = compression.project(&factors[mode], mode)?;
            }
            Ok(flow)
        };
        contraction::pass(self.source, wanted, &mut coordinates, &mut visit_rows)
    }

    /// The relative error of `factors`, from the differences themselves.
    pub(super) fn error(&self, factors: &[Matrix]) -> Result<f64> {
        match self.compression {
            Some(compression) => compression.distance(compression.core.view(), factors.to_vec()),
            None => true_error(self.source, factors),
        }
    }

    /// What the penalty on the weights adds to the diagonal of the normal matrix `dense`.
    pub(super) fn penalties(&self, dense: &Matrix) -> Vec<f64> {
        let diagonal = dense.diagonal().into_iter();
        diagonal.map(|entry| self.penalty * entry).collect()
    }

    /// `gamma` with the penalty that belongs to the normal matrix `dense`.
    pub(super) fn penalized(&self, mut gamma: Matrix, dense: &Matrix) -> Matrix {
        for (r, penalty) in self.penalties(dense).into_iter().enumerate() {
            gamma[[r, r]] += penalty;
        }
        gamma
    }

    /// The system of `mode`, whose `Γ` would be `dense` if there were no gaps.
    pub(super) fn system(
        &self,
        mode: usize,
        products: Matrix,
        factors: &[Matrix],
        dense: &Matrix,
    ) -> Result<System> {
        let Some(gaps) = &self.gaps else {
            let gammas = vec![self.penalized(dense.clone(), dense)];
            return Ok(System { gammas, products });
        };
        let others = Vec::from_iter(factors[..mode].iter().chain(&factors[mode + 1..]));
        let gamma = |index| Ok(self.penalized(gaps.gamma(mode, index, dense, &others)?, dense));
        let gammas = (0..products.rows())
            .into_par_iter()
            .map(gamma)
            .collect::<Result<_>>()?;
        Ok(System { gammas, products })
    }

    pub(super) fn row_solver(&self, mode: usize, thorough: bool) -> RowSolver {
        RowSolver {
            nonnegative: self.roles[mode] == Role::Nonnegative,
            ridge: self.ridge,
            epsilon: T::EPSILON,
            thorough,
        }
    }

    /// Whether Gauss-Newton steps apply.
    pub(super) fn is_smooth(&self) -> bool {
        self.gaps.is_none() && self.rules.is_none() && !self.roles.contains(&Role::Nonnegative)
    }

    /// Whether every sweep is a pass over much data, which cannot be compressed.
    pub(super) fn is_costly(&self) -> bool {
        matches!(self.source, Source::Sparse(_)) && self.source.stored() > MANY_ENTRIES
    }

    pub(super) fn convergence(&self, tolerance: f64) -> Convergence {
        Convergence::new::<T>(tolerance)
    }

    /// The modes whose factors may change.
    pub(super) fn moving(&self) -> Vec<usize> {
        (0..self.roles.len())
            .filter(|&mode| self.roles[mode] != Role::Fixed)
            .collect()
    }

    /// The moving modes whose columns may have any length.
    pub(super) fn scalable(&self) -> Vec<usize> {
        let mut modes = self.moving();
        modes.retain(|&mode| {
            self.rules
                .as_ref()
                .is_none_or(|rules| rules.is_scalable(mode))
        });
        modes
    }

    /// The squared error and the penalties on the weights and of the rules, given their `excess` over 1 as a pass
    /// found it. Where that has cancelled against 1, the error is measured directly.
    pub(super) fn misfit(&self, factors: &[Matrix], excess: f64) -> Result<f64> {
        let total = total_weight(factors);
        let of_rules = self
            .rules
            .as_ref()
            .map_or(0.0, |rules| rules.penalty(factors));
        Ok(of_rules
            + match 1.0 + excess {
                squared if squared > resolution::<T>() * total.max(1.0) => squared,
                _ => self.error(factors)?.powi(2) + self.penalty * total,
            })
    }

    /// The root of the objective, given the `excess` of its [misfit](Self::misfit).
    pub(super) fn loss(&self, factors: &[Matrix], excess: f64) -> Result<f64> {
        let squared = self.misfit(factors, excess)?;
        if self.ridge == 0.0 {
            return Ok(squared.sqrt());
        }
        let squares =
            |&mode: &usize| vector::dot(factors[mode].as_slice(), factors[mode].as_slice());
        Ok((squared + self.ridge * self.moving().iter().map(squares).sum::<f64>()).sqrt())
    }

    /// Gives each component the same length in all scalable modes, which leaves the tensor as it is
    /// and the ridge's term least.
    pub(super) fn balance(&self, factors: &mut [Matrix]) {
        let modes = self.scalable();
        let lengths: Vec<Vec<f64>> = modes
            .iter()
            .map(|&mode| factors[mode].column_norms())
            .collect();
        self.balance_lengths(factors, &lengths);
    }

    /// As [`balance`](Self::balance), given the `lengths` of the columns of each moving factor.
    pub(super) fn balance_lengths(&self, factors: &mut [Matrix], lengths: &[Vec<f64>]) {
        let modes = self.scalable();
        let mean = |r: usize| {
            lengths
                .iter()
                .map(|lengths| lengths[r].powf(1.0 / modes.len() as f64))
                .product::<f64>()
        };
        let means: Vec<f64> = (0..factors[0].cols()).map(mean).collect();
        for (&mode, lengths) in modes.iter().zip(lengths) {
            // A component that has vanished keeps its other columns, from which it can return.
            let scales: Vec<f64> = means
                .iter()
                .zip(lengths)
                .map(|(&mean, length)| if mean > 0.0 { mean / length } else { 1.0 })
                .collect();
            factors[mode].scale_columns(&scales);
        }
    }
}
