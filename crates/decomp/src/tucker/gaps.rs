//! Tucker with missing entries: fill the gaps from the model, sweep, and repeat.
//!
//! The ranks grow from 1. Full ranks at once would spend their weak components on the arbitrary
//! first fill, and take very long to let go of it.

use polyad_optim::Momentum;
use polyad_tensor_core::{Real, Stop, Tensor};

use super::{TuckerFit, TuckerParams, TuckerStart, start};
use crate::basis::Keep;
use crate::convergence::Convergence;
use crate::data::Data;
use crate::{ModeBasis, Result, Tucker};

const MAX_SWEEPS: usize = 2000;
/// Below the final ranks, a rough fill is enough.
const STAGE_SWEEPS: usize = 30;
const STAGE_TOLERANCE: f64 = 1e-3;

pub(super) fn fit<T: Real>(
    params: &TuckerParams,
    data: Data<'_, T>,
    observed: &[bool],
) -> Result<TuckerFit<T>> {
    let mut filled = Filled::new(params, data, observed)?;
    let max_sweeps = params.max_sweeps.unwrap_or(MAX_SWEEPS);
    let limits = params.ranks.clone().unwrap_or(data.x.shape().to_vec());
    let by_noise = params.ranks.is_none() && params.max_error.is_none();
    let modes: Vec<usize> = params.modes(limits.len()).collect();
    let mut ranks = if max_sweeps == 0 && params.max_error.is_none() && !by_noise {
        limits.clone()
    } else {
        vec![1; limits.len()]
    };
    let mut sweeps = 0;
    loop {
        let mut open: Vec<usize> = modes
            .iter()
            .copied()
            .filter(|&mode| ranks[mode] < limits[mode])
            .collect();
        let mut fit = filled.start(&ranks)?;
        fit.sweeps = sweeps;
        // The rough stages leave at least half of the sweeps to the last.
        filled.iterate(
            &mut fit,
            (sweeps + STAGE_SWEEPS).min(max_sweeps / 2),
            STAGE_TOLERANCE,
        )?;
        if by_noise {
            // Until the fill has settled, its own errors would pass for signal.
            filled.iterate(
                &mut fit,
                (sweeps + 8 * STAGE_SWEEPS).min(max_sweeps / 2),
                STAGE_TOLERANCE / 10.0,
            )?;
            let wanted = start::start(params, Data::trusted(filled.x.view()))?.model;
            open.retain(|&mode| ranks[mode] < wanted.ranks()[mode]);
        }
        if open.is_empty() || params.max_error.is_some_and(|bound| fit.error <= bound) {
            filled.iterate(&mut fit, max_sweeps, params.tolerance)?;
            return Ok(fit);
        }
        sweeps = fit.sweeps;
        if by_noise {
            open.iter().for_each(|&mode| {
                ranks[mode] += (ranks[mode] / 8).max(1).min(limits[mode] - ranks[mode])
            });
        } else if params.max_error.is_some() {
            let mode = filled.most_promising(&open, &ranks)?;
            ranks[mode] = (ranks[mode] + (ranks[mode] / 4).max(1)).min(limits[mode]);
        } else {
            open.iter().for_each(|&mode| {
                ranks[mode] = (ranks[mode] + ranks[mode].div_ceil(2)).min(limits[mode])
            });
        }
    }
}

/// The data with the current guesses in its gaps.
struct Filled<'a, T: Real> {
    params: &'a TuckerParams,
    data: Data<'a, T>,
    observed: &'a [bool],
    x: Tensor<T>,
}

impl<'a, T: Real> Filled<'a, T> {
    fn new(params: &'a TuckerParams, data: Data<'a, T>, observed: &'a [bool]) -> Result<Self> {
        let count = observed.iter().filter(|&&observed| observed).count();
        let mean = data.x.iter().map(T::to_f64).sum::<f64>() / count as f64;
        let mut filled = Self {
            params,
            data,
            observed,
            x: data.x.to_tensor()?,
        };
        filled.fill(&vec![T::from_f64(mean); observed.len() - count]);
        Ok(filled)
    }

    fn fill(&mut self, guesses: &[T]) {
        let gaps = self
            .x
            .as_mut_slice()
            .iter_mut()
            .zip(self.observed)
            .filter(|(_, observed)| !**observed);
        gaps.zip(guesses)
            .for_each(|((entry, _), &guess)| *entry = guess);
    }

    /// The model's error on the observed entries, and its values in the gaps.
    fn evaluate(&self, model: &Tucker<T>) -> Result<(f64, Vec<T>)> {
        let (mut squares, mut guesses) = (0.0, Vec::new());
        for ((&value, &entry), &observed) in model
            .reconstruct()?
            .as_slice()
            .iter()
            .zip(self.x.as_slice())
            .zip(self.observed)
        {
            if observed {
                squares += (value - entry).to_f64().powi(2);
            } else {
                guesses.push(value);
            }
        }
        Ok((self.data.relative(squares.sqrt()), guesses))
    }

    fn start(&self, ranks: &[usize]) -> Result<TuckerFit<T>> {
        let params = TuckerParams {
            ranks: Some(ranks.to_vec()),
            max_error: None,
            ..self.params.clone()
        };
        let params = if params.start == TuckerStart::Auto {
            params.start(TuckerStart::Sequential)
        } else {
            params
        };
        let fit = start::start(&params, Data::trusted(self.x.view()))?;
        Ok(TuckerFit {
            error: self.evaluate(&fit.model)?.0,
            ..fit
        })
    }

    /// Sweeps until `fit` converges or has had `max_sweeps`, and leaves its values in the gaps.
    fn iterate(&mut self, fit: &mut TuckerFit<T>, max_sweeps: usize, tolerance: f64) -> Result<()> {
        let convergence = Convergence::new::<T>(tolerance);
        let (mut momentum, mut guesses) = (Momentum::default(), self.evaluate(&fit.model)?.1);
        let mut calm_sweeps = 0;
        fit.stop = if max_sweeps == 0 {
            Stop::Direct
        } else {
            Stop::Limit
        };
        while fit.stop == Stop::Limit && fit.sweeps < max_sweeps {
            let mut ahead = guesses.clone();
            momentum.extrapolate(&mut ahead);
            self.fill(&ahead);
            let model = fit.model.sweep(self.x.view(), self.data.norm)?;
            let (error, values) = self.evaluate(&model)?;
            // Speed takes a few sweeps to build up, so one small gain is not yet the end.
            calm_sweeps = if convergence.is_reached(fit.error, error) {
                calm_sweeps + 1
            } else {
                0
            };
            if calm_sweeps == 5 {
                fit.stop = Stop::Converged;
            }
            if error <= fit.error {
                (fit.model, fit.error, guesses) = (model, error, values);
            } else {
                momentum.restart();
            }
            fit.sweeps += 1;
            self.params.observer.report(
                "HOOI with gaps",
                fit.sweeps,
                max_sweeps,
                Some(fit.error),
            )?;
        }
        self.fill(&guesses);
        Ok(())
    }

    /// The mode among `open` whose unfolding has the largest singular value beyond its rank.
    fn most_promising(&self, open: &[usize], ranks: &[usize]) -> Result<usize> {
        let mut best = (open[0], 0.0);
        for &mode in open {
            let basis = ModeBasis::of(
                self.x.view(),
                mode,
                Keep::Rank(ranks[mode] + 1),
                self.data.norm,
            )?;
            let next = basis.values[ranks[mode]];
            if next > best.1 {
                best = (mode, next);
            }
        }
        Ok(best.0)
    }
}
