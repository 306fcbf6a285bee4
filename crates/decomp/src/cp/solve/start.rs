//! The points from which a fit descends.

use std::ops::Range;

use polyad_tensor_core::{Matrix, Random, Real, vector};

use super::factors::unit_columns;
use super::problem::Problem;
use super::role::Role;
use super::run::Run;
use super::{als, gevd};
use crate::cp::{CpParams, CpStart};
use crate::source::{Absent, Source, Sparse};
use crate::{Cp, Result};

const DEFAULT_RESTARTS: usize = 6;
const COSTLY_RESTARTS: usize = 2;
/// The most sweeps at each rank on the way up.
const GROWING_SWEEPS: usize = 25;
/// Residuals are bounded at this multiple of their root mean square before they aim a column.
const CLIP: f64 = 1.0;

/// The informed starts, then the random ones, which are drawn when they are needed.
pub(super) struct Starts<'a, T: Real> {
    params: &'a CpParams,
    problem: &'a Problem<'a, T>,
    informed: Vec<Vec<Matrix>>,
    random: usize,
}

impl<'a, T: Real> Starts<'a, T> {
    pub(super) fn new(params: &'a CpParams, problem: &'a Problem<'a, T>) -> Result<Self> {
        let mut starts = Self {
            params,
            problem,
            informed: Vec::new(),
            random: params.restarts.unwrap_or(0),
        };
        let gevd = || {
            let lift = |(mode, factor)| problem.lift(factor, mode);
            let factors = gevd::factors(problem.source, params.rank, params.seed)?;
            let lifted = factors.map(|factors| factors.into_iter().enumerate().map(lift).collect());
            lifted.transpose()
        };
        match (&params.warm_start, params.start) {
            (Some(model), _) => starts.informed.push(starts.warm(model)?),
            (None, CpStart::Random) => starts.random = starts.random.saturating_add(1),
            (None, CpStart::Svd) => starts.informed.push(starts.svd()?),
            (None, CpStart::Gevd) => starts
                .informed
                .push(gevd()?.map_or_else(|| starts.svd(), Ok)?),
            (None, CpStart::Auto) => {
                starts.informed = gevd()?.into_iter().chain([starts.svd()?]).collect();
                if !problem.is_smooth() && params.fixed.is_empty() && params.rank > 1 {
                    starts.informed.push(starts.grown()?);
                }
                starts.random = params.restarts.unwrap_or(if problem.is_costly() {
                    COSTLY_RESTARTS
                } else {
                    DEFAULT_RESTARTS
                });
            }
        }
        Ok(starts)
    }

    pub(super) fn len(&self) -> usize {
        self.informed.len().saturating_add(self.random)
    }

    /// Whether start number `index` owes nothing to the data.
    pub(super) fn is_random(&self, index: usize) -> bool {
        index >= self.informed.len()
    }

    /// Start number `index`, within the constraints.
    pub(super) fn factors(&self, index: usize) -> Result<Vec<Matrix>> {
        let mut factors = match self.informed.get(index) {
            Some(factors) => factors.clone(),
            None => self.draw(1 + (index - self.informed.len()) as u64)?,
        };
        self.constrain(&mut factors);
        Ok(factors)
    }

    fn constrain(&self, factors: &mut [Matrix]) {
        for (mode, factor) in factors.iter_mut().enumerate() {
            if let Some(fixed) = self.params.fixed_factor(mode) {
                *factor = unit_columns(fixed);
            } else if self.problem.roles[mode] == Role::Nonnegative {
                factor
                    .as_mut_slice()
                    .iter_mut()
                    .for_each(|entry| *entry = entry.abs());
            }
        }
    }

    /// Gaussian factors whose tensor has a norm of about 1.
    fn draw(&self, stream: u64) -> Result<Vec<Matrix>> {
        let mut random = Random::stream(self.params.seed, stream);
        let rank = self.params.rank;
        let shape = self.problem.rows();
        let length = (rank as f64).powf(-0.5 / shape.len() as f64);
        let draw = |&size: &usize| {
            Matrix::from_fn(size, rank, |_, _| {
                length * random.normal() / (size as f64).sqrt()
            })
        };
        Ok(shape.iter().map(draw).collect::<Result<_, _>>()?)
    }

    fn svd(&self) -> Result<Vec<Matrix>> {
        let source = self.problem.source;
        let mut factors = self.draw(0)?;
        for (mode, factor) in factors.iter_mut().enumerate() {
            let rank = factor.cols().min(source.shape()[mode]);
            let basis = source.basis(mode, rank, self.params.seed)?;
            // Directions that the data does not have would start their components at zero.
            let count = basis
                .values
                .iter()
                .take_while(|&&value| value > 100.0 * T::EPSILON * source.norm())
                .count();
            let leading = basis.vectors.view().columns(0..count).to_matrix();
            overwrite(factor, &self.problem.lift(leading.into_cast(), mode)?);
        }
        Ok(factors)
    }

    /// Fits ever more components, each time adding to the last fit. Gaps mislead the other informed
    /// starts, and from random ones ALS would rather split a strong component than find a weak one.
    fn grown(&self) -> Result<Vec<Matrix>> {
        let mut drawn = self.draw(u64::MAX - 1)?;
        let mut rank = 0;
        self.constrain(&mut drawn);
        vector::scale(drawn[0].as_mut_slice(), 1e-6);
        loop {
            let added = rank..self.params.rank.min(rank + (rank / 4).max(1));
            rank = added.end;
            if let Source::Sparse(data) = self.problem.source
                && data.absent == Absent::Unknown
            {
                self.aim_at_residual(data, &mut drawn, added)?;
            }
            if rank == self.params.rank {
                return Ok(drawn);
            }
            let leading = drawn
                .iter()
                .map(|factor| factor.view().columns(0..rank).to_matrix())
                .collect();
            let run = als::descend(
                self.problem,
                Run::new(leading),
                true,
                GROWING_SWEEPS.min(self.params.max_sweeps),
                1e-3,
            )?;
            drawn
                .iter_mut()
                .zip(&run.factors)
                .for_each(|(factor, fitted)| overwrite(factor, fitted));
        }
    }

    /// Turns the columns `added` towards the leading vectors of what the columns before them leave.
    /// Among few readings, a random column would only ever find a few large ones.
    fn aim_at_residual(
        &self,
        data: Sparse<'_, T>,
        factors: &mut [Matrix],
        added: Range<usize>,
    ) -> Result<()> {
        let mut residuals: Vec<f64> = vector::cast(data.x.values());
        if added.start > 0 {
            let fitted = Vec::from_iter(
                factors
                    .iter()
                    .map(|factor| factor.view().columns(0..added.start)),
            );
            let entries = data.x.with_values(residuals.clone())?;
            let values = entries.cp_values(&vec![data.norm; added.start], &fitted)?;
            for (position, (residual, value)) in residuals.iter_mut().zip(values).enumerate() {
                *residual -= data.weight(position) * value;
            }
        }
        // The vectors of heavy-tailed residuals would each sit on one of them.
        let limit = CLIP * vector::norm(&residuals) / (residuals.len() as f64).sqrt();
        if !limit.is_normal() {
            return Ok(());
        }
        let clipped = residuals
            .iter()
            .map(|residual| T::from_f64((residual / limit).tanh()));
        let clipped = data.x.with_values(clipped.collect())?;
        let source = Source::Sparse(data.with_entries(&clipped, None));
        for (mode, factor) in factors.iter_mut().enumerate().skip(1) {
            let basis = source.basis(mode, added.len().min(factor.rows()), self.params.seed)?;
            // A mode in which no two readings share a fibre tells nothing.
            let count = basis
                .values
                .iter()
                .take_while(|&&value| value > 0.0)
                .count();
            for (row, vectors) in factor.iter_rows_mut().zip(basis.vectors.iter_rows()) {
                row[added.start..][..count].copy_from_slice(&vector::cast(&vectors[..count]));
            }
        }
        self.constrain(factors);
        Ok(())
    }

    fn warm(&self, model: &Cp) -> Result<Vec<Matrix>> {
        let source = self.problem.source;
        let mut factors = self.draw(0)?;
        let first = self.problem.moving()[0];
        vector::scale(factors[first].as_mut_slice(), 1e-3);
        for (mode, (factor, known)) in factors.iter_mut().zip(model.factors()).enumerate() {
            let mut known = known.clone();
            if mode == first {
                known.scale_columns(
                    &model
                        .weights()
                        .iter()
                        .map(|weight| (weight / source.scale() / source.norm()).min(1e30))
                        .collect::<Vec<_>>(),
                );
            }
            overwrite(factor, &known);
        }
        self.problem.balance(&mut factors);
        Ok(factors)
    }
}

/// Replaces the first columns of `factor`.
fn overwrite(factor: &mut Matrix, columns: &Matrix) {
    factor
        .iter_rows_mut()
        .zip(columns.iter_rows())
        .for_each(|(row, known)| row[..known.len()].copy_from_slice(known));
}

/// The factors of the zero tensor.
pub(super) fn zero(params: &CpParams, shape: &[usize]) -> Result<Vec<Matrix>> {
    let factor = |(mode, &size): (usize, &usize)| {
        params.fixed_factor(mode).map_or_else(
            || Matrix::zeros(size, params.rank),
            |fixed| Ok(unit_columns(fixed)),
        )
    };
    Ok(shape
        .iter()
        .enumerate()
        .map(factor)
        .collect::<Result<_, _>>()?)
}
