//! Higher-order orthogonal iteration: each factor in turn becomes the best for the others.

use polyad_tensor_core::{Matrix, Random, Real, Scaled, Stop, Tensor, TensorRef, mode_product};

use super::{TuckerFit, TuckerParams, compress, present, views};
use crate::basis::Keep;
use crate::convergence::Convergence;
use crate::data::Data;
use crate::error::check_shape;
use crate::source::Source;
use crate::{ModeBasis, Result, Tucker};

const MAX_SWEEPS: usize = 100;

/// The result of one sweep.
pub(super) struct Sweep<T: Real> {
    pub model: Tucker<T>,
    /// What an update discarded for each degree of freedom, in the mode where that was most. For
    /// white noise it is the variance of an entry.
    pub discarded_variance: f64,
}

/// Improves `fit` until it converges.
pub(super) fn iterate<T: Real>(
    params: &TuckerParams,
    source: &Source<'_, T>,
    mut fit: TuckerFit<T>,
) -> Result<TuckerFit<T>> {
    let max_sweeps = params.max_sweeps.unwrap_or(MAX_SWEEPS);
    if max_sweeps == 0 || fit.mode_order.is_empty() {
        return Ok(fit);
    }
    let convergence = Convergence::new::<T>(params.tolerance);
    fit.stop = if convergence.is_exact(fit.error) {
        Stop::Converged
    } else {
        Stop::Limit
    };
    while fit.stop == Stop::Limit && fit.sweeps < max_sweeps {
        let model = fit.model.sweep(source, params.seed)?.model;
        let error = model.projection_error(source, params.max_error)?;
        if convergence.is_reached(fit.error, error) {
            fit.stop = Stop::Converged;
        }
        // Rounding alone can make a sweep worse.
        if error <= fit.error {
            (fit.model, fit.error) = (model, error);
        }
        fit.sweeps += 1;
        params
            .observer
            .report("HOOI", fit.sweeps, max_sweeps, Some(fit.error))?;
    }
    Ok(fit)
}

impl<T: Real> Tucker<T> {
    /// The model after one sweep of higher-order orthogonal iteration on `x`, at the same ranks.
    /// It is at least as close to `x` as any tensor with the present factors. A non-negative model
    /// takes a sweep of hierarchical ALS instead, and is at least as close as before.
    ///
    /// # Errors
    /// A shape that differs from the model's; an entry that is not finite.
    pub fn refine(&self, x: TensorRef<'_, T>) -> Result<Self> {
        check_shape(&self.shape(), x.shape(), None)?;
        let x = Scaled::new(x)?;
        let source = Source::Dense(Data {
            x: x.view(),
            observed: None,
            norm: x.norm(),
            scale: x.scale(),
        });
        if self.is_nonnegative() {
            return self.refine_nonnegative(&source);
        }
        let (core, factors) = self.sweep(&source, 0)?.model.into_parts();
        Ok(Self::orthonormal(core.rescale(x.scale())?, factors))
    }

    pub(super) fn sweep(&self, source: &Source<'_, T>, seed: u64) -> Result<Sweep<T>> {
        let modes: Vec<usize> = present(&self.factors).map(|(mode, _)| mode).collect();
        let mut updates = Updates {
            factors: self.factors.clone(),
            ranks: self.ranks(),
            norm: source.norm(),
            seed,
            discarded_variance: 0.0,
        };
        let core = match updates.update_from(source, &modes)? {
            Some(core) => core,
            None => source.compress(&views(&updates.factors))?,
        };
        Ok(Sweep {
            model: Self::orthonormal(core, updates.factors),
            discarded_variance: updates.discarded_variance,
        })
    }
}

/// A sweep in progress.
struct Updates<'a, T: Real> {
    factors: Vec<Option<Matrix<T>>>,
    ranks: &'a [usize],
    norm: f64,
    seed: u64,
    discarded_variance: f64,
}

impl<T: Real> Updates<'_, T> {
    /// Updates the factors of `modes`, halving them until `source`, compressed in the other modes,
    /// can be held. Returns the core if that came with the last update.
    fn update_from(
        &mut self,
        source: &Source<'_, T>,
        modes: &[usize],
    ) -> Result<Option<Tensor<T>>> {
        let mut others = views(&self.factors);
        modes.iter().for_each(|&mode| others[mode] = None);
        if let Some(y) = source.partial(&others)? {
            return self.update(y.view(), modes).map(Some);
        }
        match *modes {
            [] => Ok(None),
            [mode] => {
                let keep = Keep::Rank(self.ranks[mode]);
                let guess = self.factors[mode].as_ref().map(Matrix::view);
                let random = Random::stream(self.seed, mode as u64);
                let basis = source.partial_basis(&others, mode, keep, guess, random)?;
                self.factors[mode] = Some(basis.vectors);
                Ok(None)
            }
            _ => {
                let (first, second) = modes.split_at(modes.len() / 2);
                self.update_from(source, first)?;
                self.update_from(source, second)
            }
        }
    }

    /// Updates the factors of `modes`, given `y` compressed in all other modes, and returns the
    /// core.
    ///
    /// Halving the modes shares products between them: only two of a sweep touch the whole tensor.
    fn update(&mut self, y: TensorRef<'_, T>, modes: &[usize]) -> Result<Tensor<T>> {
        match *modes {
            [] => Ok(y.to_tensor()?),
            [mode] => {
                let rank = self.ranks[mode];
                let basis = ModeBasis::of(y, mode, Keep::Rank(rank), self.norm)?;
                let rows = y.shape()[mode];
                let freedom = (rows - rank) * (y.len() / rows).saturating_sub(rank);
                if freedom > 0 {
                    let variance = basis.discarded / freedom as f64;
                    self.discarded_variance = self.discarded_variance.max(variance);
                }
                let factor = self.factors[mode].insert(basis.vectors);
                Ok(mode_product(y, factor.t(), mode)?)
            }
            _ => {
                let (first, second) = modes.split_at(modes.len() / 2);
                let mut update_half = |half, other: &[usize]| {
                    let held = present(&self.factors).filter(|(mode, _)| other.contains(mode));
                    let partial = compress(y, held)?;
                    self.update(partial.view(), half)
                };
                update_half(first, second)?;
                update_half(second, first)
            }
        }
    }
}
