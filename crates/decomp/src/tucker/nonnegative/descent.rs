//! Sweeps of hierarchical ALS over the factors and the core, with momentum.

use polyad_optim::Momentum;
use polyad_tensor_core::{Matrix, Real, Tensor, mode_cross, vector};

use super::super::{present, views};
use super::nnls::{self, clip, grams, times};
use crate::convergence::Convergence;
use crate::cp::RowSolver;
use crate::source::Source;
use crate::{Result, Tucker};

/// The steps that the core takes in a sweep.
const CORE_STEPS: usize = 12;
/// A descent ends after this many sweeps in a row that gain too little. Momentum needs a few to
/// build up.
const CALM_SWEEPS: usize = 8;

const ROWS: RowSolver = RowSolver {
    nonnegative: true,
    ridge: 0.0,
    epsilon: f64::EPSILON,
    thorough: false,
};

/// A non-negative model of a tensor of norm 1.
#[derive(Clone)]
pub(super) struct Parts {
    pub core: Tensor,
    pub factors: Vec<Option<Matrix>>,
}

impl Parts {
    /// The model of a tensor of this `norm`.
    pub(super) fn model<T: Real>(&self, norm: f64) -> Result<Tucker<T>> {
        let factors = self.factors.iter().map(|it| it.as_ref().map(Matrix::cast));
        let core = self.core.clone().rescale(norm)?.into_cast();
        Tucker::new_nonnegative(core.into_finite()?, factors.collect())
    }

    /// The same tensor with the slices of the core falling in norm, in each mode with a factor.
    pub(super) fn sorted(mut self) -> Result<Self> {
        let spectra = self.model::<f64>(1.0)?.spectra();
        for (mode, (factor, norms)) in self.factors.iter_mut().zip(spectra).enumerate() {
            let Some(factor) = factor else { continue };
            let mut order = Vec::from_iter(0..norms.len());
            order.sort_by(|&a, &b| norms[b].total_cmp(&norms[a]));
            self.core = self.core.view().take(mode, &order)?;
            *factor = factor.view().as_tensor()?.take(1, &order)?.into_matrix();
        }
        Ok(self)
    }

    /// Takes the columns of `updated` at unit length, and moves their lengths to the core. A column
    /// that has vanished keeps its direction, from which the core can revive it.
    fn adopt(&mut self, mode: usize, mut updated: Matrix) {
        let norms = updated.column_norms();
        if let Some(factor) = &self.factors[mode] {
            for (new, old) in updated.iter_rows_mut().zip(factor.iter_rows()) {
                for ((new, &old), &norm) in new.iter_mut().zip(old).zip(&norms) {
                    *new = if norm > 0.0 { *new / norm } else { old };
                }
            }
        }
        self.factors[mode] = Some(updated);
        let inner = self.core.shape()[mode + 1..].iter().product();
        let runs = self.core.as_mut_slice().chunks_mut(inner);
        for (run, norm) in runs.zip(norms.iter().cycle()) {
            run.iter_mut().for_each(|entry| *entry *= norm);
        }
    }

    fn blocks(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let factors = self.factors.iter_mut().flatten().map(Matrix::as_mut_slice);
        factors.chain([self.core.as_mut_slice()])
    }
}

/// The tensor `source ×ₙ Qₙ / unit`, for the orthonormal `bases` that there are.
pub(super) struct Problem<'a, T: Real> {
    pub source: Source<'a, T>,
    pub bases: &'a [Option<Matrix>],
    pub unit: f64,
}

impl<T: Real> Problem<'_, T> {
    /// A factor in the coordinates of the source.
    fn lowered(&self, mode: usize, factor: &Matrix) -> Result<Matrix<T>> {
        Ok(match self.bases.get(mode) {
            Some(Some(basis)) => basis.t().matmul(factor.view())?.into_cast(),
            _ => factor.cast(),
        })
    }

    fn all_lowered(&self, factors: &[Option<Matrix>]) -> Result<Vec<Option<Matrix<T>>>> {
        let lower = |(mode, factor): (usize, &Option<Matrix>)| {
            factor.as_ref().map(|it| self.lowered(mode, it)).transpose()
        };
        factors.iter().enumerate().map(lower).collect()
    }

    fn compress(&self, lowered: &[Option<Matrix<T>>]) -> Result<Tensor> {
        let mut compressed = self.source.compress(&views(lowered))?.into_cast();
        vector::scale(compressed.as_mut_slice(), self.unit.recip());
        Ok(compressed)
    }

    /// The tensor times the transpose of each factor.
    pub(super) fn project(&self, factors: &[Option<Matrix>]) -> Result<Tensor> {
        self.compress(&self.all_lowered(factors)?)
    }

    /// `‖X − X̂‖² − ‖X‖²`.
    pub(super) fn excess(&self, parts: &Parts) -> Result<f64> {
        let projection = self.project(&parts.factors)?;
        nnls::excess(&parts.core, &grams(&parts.factors)?, &projection)
    }

    /// Updates each factor and then the core, and returns the new [`excess`](Self::excess).
    pub(super) fn sweep(&self, parts: &mut Parts) -> Result<f64> {
        let mut lowered = self.all_lowered(&parts.factors)?;
        let mut grams = grams(&parts.factors)?;
        let mut last = None;
        for mode in 0..lowered.len() {
            let Some(mut factor) = parts.factors[mode].clone() else {
                continue;
            };
            lowered[mode] = None;
            grams[mode] = None;
            let partial = self.compress(&lowered)?;
            let mut products = mode_cross(partial.view(), parts.core.view(), mode)?;
            if let Some(Some(basis)) = self.bases.get(mode) {
                products = basis.view().matmul(products.view())?;
            }
            let gamma = mode_cross(times(&parts.core, &grams)?.view(), parts.core.view(), mode)?;
            ROWS.update(factor.as_mut_slice(), &gamma, products.as_slice())?;
            parts.adopt(mode, factor);
            if let Some(factor) = &parts.factors[mode] {
                lowered[mode] = Some(self.lowered(mode, factor)?);
                grams[mode] = Some(factor.view().gram()?);
            }
            last = Some(partial);
        }
        let projection = match last.zip(present(&lowered).last()) {
            Some((partial, (mode, factor))) => {
                let factor = factor.to_matrix().into_cast::<f64>();
                polyad_tensor_core::mode_product(partial.view(), factor.t(), mode)?
            }
            None => self.compress(&lowered)?,
        };
        nnls::descend(&mut parts.core, &grams, &projection, CORE_STEPS, 0.0)?;
        nnls::excess(&parts.core, &grams, &projection)
    }
}

/// The best model so far, and the point beyond it from which the next sweep sets out.
pub(super) struct Descent {
    pub best: Parts,
    pub error: f64,
    ahead: Parts,
    momenta: Vec<Momentum>,
    calm_sweeps: usize,
}

impl Descent {
    pub(super) fn new(start: Parts, error: f64) -> Self {
        Self {
            momenta: vec![Momentum::default(); start.factors.len() + 1],
            ahead: start.clone(),
            best: start,
            error,
            calm_sweeps: 0,
        }
    }

    pub(super) fn is_converged(&self, convergence: Convergence) -> bool {
        self.calm_sweeps >= CALM_SWEEPS || convergence.is_exact(self.error)
    }

    /// Tries one `sweep`, which returns its error, and keeps the result unless it is worse.
    pub(super) fn advance(
        &mut self,
        convergence: Convergence,
        sweep: impl FnOnce(&mut Parts) -> Result<f64>,
    ) -> Result<()> {
        let error = sweep(&mut self.ahead)?;
        self.calm_sweeps = match convergence.is_reached(self.error, error) {
            true => self.calm_sweeps + 1,
            false => 0,
        };
        if error <= self.error {
            self.error = error;
            self.best.clone_from(&self.ahead);
            for (block, momentum) in self.ahead.blocks().zip(&mut self.momenta) {
                momentum.extrapolate(block);
                clip(block);
            }
        } else {
            self.ahead.clone_from(&self.best);
            self.momenta.iter_mut().for_each(Momentum::restart);
        }
        Ok(())
    }
}
