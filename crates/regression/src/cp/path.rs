//! A fit that follows its optimum while the ridge falls.
//!
//! With few samples, a descent from random weights often ends in a poor minimum. Under a large
//! ridge the weights are zero. As it falls, components enter from the decomposition of the
//! cross-moment of the inputs and the residuals, which at first is `E[y ⊗ X]`.

use polyad_optim::Lbfgs;
use polyad_tensor_core::{Matrix, Random, Result, Stop, vector};

use super::component::{Component, outer};
use super::curvature::Curvature;
use super::data::Inputs;
use super::loss::Targets;
use super::objective::{Objective, Point, Residuals};

/// Each ridge of a path is this share of the one before it.
pub(super) const FALL: f64 = 0.3;
/// The least ridge, as a share of that at which the first component enters.
pub(super) const LEAST_RIDGE: f64 = 1e-8;
/// How often components may enter under one ridge.
const ROUNDS: usize = 3;
/// A component enters if the loss falls along it this many times as fast as the penalty rises.
const ENTRY: f64 = 1.05;
/// A component leaves if its penalty is less than this share of the objective.
const NEGLIGIBLE: f64 = 1e-9;

/// When a descent stops.
#[derive(Debug, Clone, Copy)]
pub(super) struct Effort {
    pub tolerance: f64,
    pub max_steps: usize,
}

impl Effort {
    /// Enough for a ridge that is only passed through, or judged on held-out samples.
    pub(super) const PASSING: Self = Self {
        tolerance: 1e-3,
        max_steps: 60,
    };
}

pub(super) struct Path<'a> {
    objective: Objective<'a>,
    max_rank: usize,
    random: Random,
    pub point: Point,
    pub residuals: Residuals,
    /// The steps of all descents, and why the last one stopped.
    pub steps: usize,
    pub stop: Stop,
}

impl<'a> Path<'a> {
    /// The start of a path, where the outputs are constant.
    pub(super) fn new(
        inputs: &'a Inputs,
        targets: &'a Targets<'a>,
        rows: &'a [usize],
        max_rank: usize,
        seed: u64,
    ) -> Result<Self> {
        let objective = Objective {
            inputs,
            targets,
            rows,
        };
        let point = Point {
            intercepts: targets.constant(rows),
            components: Vec::new(),
        };
        Ok(Self {
            objective,
            max_rank,
            random: Random::new(seed),
            residuals: objective.residuals(&point)?,
            point,
            steps: 0,
            stop: Stop::Direct,
        })
    }

    /// The ridge below which a further component would enter.
    pub(super) fn entry_ridge(&mut self) -> Result<f64> {
        let moment = self.objective.cross_moment(&self.residuals.slopes)?;
        let shape = self.objective.shape();
        Ok(Component::leading(moment.as_slice(), &shape, &mut self.random).weight)
    }

    pub(super) fn is_full(&self) -> bool {
        self.point.components.len() == self.max_rank
    }

    /// Moves to the optimum under `ridge`.
    pub(super) fn lower(&mut self, ridge: f64, effort: Effort) -> Result<()> {
        self.descend(ridge, effort)?;
        for _ in 0..ROUNDS {
            if self.is_full() || !self.grow(ridge)? {
                break;
            }
            self.descend(ridge, effort)?;
        }
        Ok(())
    }

    fn descend(&mut self, ridge: f64, effort: Effort) -> Result<()> {
        if self.point.components.is_empty() {
            return Ok(());
        }
        let objective = self.objective;
        let curvature = Curvature::at(objective, &self.point, &self.residuals, ridge)?;
        let minimum = Lbfgs::default()
            .tolerance(effort.tolerance)
            .max_steps(effort.max_steps)
            .minimize_preconditioned(
                |unknowns| objective.evaluate(unknowns, ridge),
                |gradient| Ok(curvature.solve(gradient)),
                self.point.unknowns(),
            )?;
        self.point = objective.point(&minimum.point);
        let matters =
            |component: &Component| ridge * component.weight > NEGLIGIBLE * minimum.objective;
        self.point.components.retain(matters);
        self.residuals = objective.residuals(&self.point)?;
        self.steps += minimum.steps;
        self.stop = minimum.stop;
        Ok(())
    }

    /// Adds the components along which the objective falls, and tells whether there were any.
    fn grow(&mut self, ridge: f64) -> Result<bool> {
        let objective = self.objective;
        let shape = objective.shape();
        let rank = self.point.components.len();
        let mut downhill = objective.cross_moment(&self.residuals.slopes)?.into_vec();
        vector::scale(&mut downhill, -1.0);
        let mut entering = Vec::new();
        while entering.len() < rank.max(2).min(self.max_rank - rank) {
            let component = Component::leading(&downhill, &shape, &mut self.random);
            if component.weight <= ENTRY * ridge {
                break;
            }
            vector::add_scaled(&mut downhill, -component.weight, &outer(&component.vectors));
            entering.push(component);
        }
        let count = entering.len();
        for mut component in entering {
            // Newton's steps along all of them could overshoot together, but not their mean.
            let step = (component.weight - ridge) / self.curvature_along(&component)?;
            component.weight = step / count as f64;
            self.point.components.push(component);
        }
        if count > 0 {
            self.residuals = objective.residuals(&self.point)?;
        }
        Ok(count > 0)
    }

    /// A bound on the second derivative of the loss by the weight of `component`.
    fn curvature_along(&self, component: &Component) -> Result<f64> {
        let Objective { targets, rows, .. } = self.objective;
        let pattern = outer(&component.vectors[1..]);
        let scores = self
            .objective
            .scores(&Matrix::from_vec(1, pattern.len(), pattern)?)?;
        let term = |&row: &usize| {
            let slopes = self.residuals.slopes.row(row);
            // Where a sample is confidently wrong, the loss is flat only nearby.
            let curvature = targets.curvature(row, slopes, &component.vectors[0]);
            let slope = vector::dot(slopes, &component.vectors[0]).abs();
            curvature.max(slope.min(0.25)) * scores[[row, 0]].powi(2)
        };
        Ok(rows.iter().map(term).sum::<f64>() / rows.len() as f64)
    }
}

/// The ridges of a path from `entry`, where the weights are zero, to `ridge`.
pub(super) fn ladder(entry: f64, ridge: f64) -> Vec<f64> {
    let ridge = ridge.max(LEAST_RIDGE * entry);
    if ridge >= entry || entry == 0.0 {
        return Vec::new();
    }
    let falling = std::iter::successors(Some(FALL * entry), |ridge| Some(FALL * ridge));
    let above = falling.take_while(|&step| step > 1.01 * ridge);
    above.chain([ridge]).collect()
}
