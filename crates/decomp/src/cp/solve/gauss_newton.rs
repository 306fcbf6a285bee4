//! The CP objective as a least-squares problem. Only its gradient touches the tensor: `JᵀJ` is made
//! of the factors' Gram matrices.

use std::ops::ControlFlow;

use polyad_optim::{LeastSquares, LevenbergMarquardt, Linearization};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixMut, MatrixRef, Real};

use super::contraction;
use super::factors::{grams, hadamard, total_weight};
use super::problem::Problem;
use super::rows::{damped_inverse, excess};
use super::run::Run;
use crate::{Error, Result};

/// Takes Levenberg-Marquardt steps until `run` converges or has had `max_sweeps`.
pub(super) fn descend<T: Real>(
    problem: &Problem<'_, T>,
    run: Run,
    max_sweeps: usize,
    tolerance: f64,
) -> Result<Run> {
    let objective = Objective {
        problem,
        modes: problem.moving(),
        template: run.factors,
    };
    let solver = LevenbergMarquardt::default()
        .max_steps(max_sweeps - run.sweeps)
        .tolerance(tolerance)
        .patience(problem.patience)
        .observer(problem.observer.clone());
    let minimum = solver.minimize(&objective, objective.point(&objective.template))?;
    let factors = objective.factors(&minimum.point);
    let loss = (2.0 * minimum.objective).sqrt();
    Ok(Run {
        factors,
        loss,
        sweeps: run.sweeps + minimum.steps,
        stop: minimum.stop,
        ..run
    })
}

/// A point holds the moving factors, one after another.
struct Objective<'a, T: Real> {
    problem: &'a Problem<'a, T>,
    modes: Vec<usize>,
    template: Vec<Matrix>,
}

impl<T: Real> Objective<'_, T> {
    fn point(&self, factors: &[Matrix]) -> Vec<f64> {
        self.modes
            .iter()
            .flat_map(|&mode| factors[mode].as_slice())
            .copied()
            .collect()
    }

    fn factors(&self, mut point: &[f64]) -> Vec<Matrix> {
        let mut factors = self.template.clone();
        for &mode in &self.modes {
            let entries = factors[mode].as_mut_slice();
            entries.copy_from_slice(
                point
                    .split_off(..entries.len())
                    .expect("a point holds every moving factor"),
            );
        }
        factors
    }

    fn local(&self, point: &[f64]) -> Result<Local> {
        let problem = self.problem;
        let mut factors = self.factors(point);
        let grams = grams(&factors)?;
        // The penalty is the squared norm of each component alone, so it raises each diagonal.
        let product = |except: &[usize]| {
            let dense = hadamard(&grams, except);
            problem.penalized(dense.clone(), &dense)
        };
        let mut blocks = Vec::new();
        let mut gradient = Vec::with_capacity(point.len());
        let mut last_excess = 0.0;
        let _ = contraction::pass(
            problem.source,
            &self.modes,
            &mut factors,
            &mut |mode, mut products, factors| {
                let factor = &factors[mode];
                let mut gamma = product(&[mode]);
                last_excess = excess(factor.as_slice(), &gamma, products.as_slice())?;
                gamma.add_diagonal(problem.ridge);
                products
                    .view_mut()
                    .add_product(-1.0, factor.view(), gamma.view());
                let start = gradient.len();
                gradient.extend(products.as_slice().iter().map(|entry| -entry));
                let couplings = self
                    .modes
                    .iter()
                    .map(|&other| (other != mode).then(|| product(&[mode, other])))
                    .collect();
                blocks.push((start, gamma, couplings));
                Ok(ControlFlow::Continue(()))
            },
        )?;
        let loss = problem.loss(&factors, last_excess)?;
        let noise =
            problem.convergence(0.0).noise(loss) * total_weight(&factors).max(1.0).sqrt() / 2.0;
        let moving = factors
            .into_iter()
            .enumerate()
            .filter(|(mode, _)| self.modes.contains(mode));
        let blocks = moving
            .zip(blocks)
            .map(|((_, factor), (start, gamma, couplings))| Block {
                start,
                factor,
                gamma,
                couplings,
            })
            .collect();
        Ok(Local {
            objective: loss * loss / 2.0,
            noise,
            gradient,
            blocks,
        })
    }
}

impl<T: Real> LeastSquares for Objective<'_, T> {
    type Local = Local;

    fn linearize(&self, point: &[f64]) -> tensor_core::Result<Local> {
        self.local(point).map_err(Error::into_tensor_error)
    }

    fn normalize(&self, point: &mut [f64]) {
        let mut factors = self.factors(point);
        self.problem.balance(&mut factors);
        point.copy_from_slice(&self.point(&factors));
    }
}

struct Local {
    objective: f64,
    noise: f64,
    gradient: Vec<f64>,
    blocks: Vec<Block>,
}

/// One moving mode `n`.
struct Block {
    /// Where its entries start in a point.
    start: usize,
    factor: Matrix,
    /// The product of the Gram matrices but for mode `n`, plus the ridge.
    gamma: Matrix,
    /// For each other moving mode `m`, that product but for `n` and `m`.
    couplings: Vec<Option<Matrix>>,
}

impl Block {
    fn of<'a>(&self, point: &'a [f64]) -> tensor_core::Result<MatrixRef<'a>> {
        MatrixRef::new(
            self.factor.rows(),
            self.factor.cols(),
            &point[self.start..][..self.factor.as_slice().len()],
        )
    }

    fn of_mut<'a>(&self, point: &'a mut [f64]) -> tensor_core::Result<MatrixMut<'a>> {
        MatrixMut::new(
            self.factor.rows(),
            self.factor.cols(),
            &mut point[self.start..][..self.factor.as_slice().len()],
        )
    }
}

impl Linearization for Local {
    fn objective(&self) -> f64 {
        self.objective
    }

    fn noise(&self) -> f64 {
        self.noise
    }

    fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    fn largest_curvature(&self) -> f64 {
        self.blocks
            .iter()
            .flat_map(|block| block.gamma.diagonal())
            .fold(0.0, f64::max)
    }

    /// `(JᵀJ·Z)ₙ = Zₙ·Γₙ + Aₙ · Σₘ Γₙₘ ∗ (Zₘᵀ·Aₘ)`.
    fn curvature(&self, direction: &[f64]) -> tensor_core::Result<Vec<f64>> {
        let overlaps = self
            .blocks
            .iter()
            .map(|block| block.of(direction)?.t().matmul(block.factor.view()));
        let overlaps = overlaps.collect::<tensor_core::Result<Vec<_>>>()?;
        let mut image = vec![0.0; direction.len()];
        for block in &self.blocks {
            let mut mixed = Matrix::zeros(block.gamma.rows(), block.gamma.cols())?;
            for (coupling, overlap) in block.couplings.iter().zip(&overlaps) {
                let terms = coupling
                    .iter()
                    .flat_map(Matrix::as_slice)
                    .zip(overlap.as_slice());
                mixed
                    .as_mut_slice()
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, (a, b))| *sum += a * b);
            }
            block
                .of_mut(&mut image)?
                .assign_product(block.of(direction)?, block.gamma.view());
            block
                .of_mut(&mut image)?
                .add_product(1.0, block.factor.view(), mixed.view());
        }
        Ok(image)
    }

    /// The diagonal blocks, `Zₙ ↦ Zₙ·(Γₙ + μI)⁻¹`: what a simultaneous ALS step would be.
    fn preconditioner(
        &self,
        damping: f64,
    ) -> tensor_core::Result<impl Fn(&[f64]) -> tensor_core::Result<Vec<f64>>> {
        let inverses = self
            .blocks
            .iter()
            .map(|block| damped_inverse(&block.gamma, damping))
            .collect::<tensor_core::Result<Vec<_>>>()?;
        Ok(move |residual: &[f64]| {
            let mut step = vec![0.0; residual.len()];
            for (block, inverse) in self.blocks.iter().zip(&inverses) {
                block
                    .of_mut(&mut step)?
                    .assign_product(block.of(residual)?, inverse.view());
            }
            Ok(step)
        })
    }
}
