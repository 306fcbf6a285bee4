//! EM to convergence, with squared extrapolation (Varadhan and Roland, 2008).
//!
//! A cycle takes two steps of EM, leaps along the parabola through its three points, and keeps the
//! leap if it is likelier. Where clusters overlap, plain EM gains so little in a step that it looks
//! converged long before it is.
//!
//! A tally is the result of an E step. The caller computes each tally, by one pass over the data,
//! and hands it to [`Climb::advance`].

use polyad_tensor_core::{Stop, vector};

use super::em::{Maximizer, Numbers, Tally};
use super::{Model, ranges};
use crate::Result;

/// The longest leap at first, in steps of EM, and the factor by which that limit changes.
const REACH: f64 = 4.0;
/// A climb has converged after this many cycles in a row that gain less than the tolerance.
const QUIET_CYCLES: usize = 2;
/// A climb has also converged if a cycle's first step gains less than this share of the
/// tolerance.
const STANDSTILL: f64 = 1e-3;

#[derive(Debug, Clone)]
pub(super) struct Climb {
    /// The mixture whose tally is wanted.
    pub model: Model,
    phase: Phase,
    steps: usize,
    max_steps: usize,
    tolerance: f64,
    /// The longest leap that is now allowed, in steps of EM.
    reach: f64,
    /// The log-likelihood at the start of the last cycle.
    level: f64,
    quiet_cycles: usize,
}

/// Which point of the cycle the next tally belongs to.
#[derive(Debug, Clone)]
enum Phase {
    /// The start of the cycle.
    First,
    /// The point after one step of EM. The field is the mixture at the start of the cycle.
    Second(Model),
    /// The extrapolated point. It must reach the `log_likelihood` of `before`, the mixture after
    /// one step. Otherwise the climb goes on from `plain`, the mixture after two steps.
    Leap {
        before: Model,
        log_likelihood: f64,
        plain: Model,
    },
}

/// Where a climb ended.
pub(super) struct Summit {
    pub model: Model,
    pub log_likelihood: f64,
    pub steps: usize,
    pub stop: Stop,
}

impl Climb {
    pub(super) fn new(model: Model, max_steps: usize, tolerance: f64) -> Self {
        Self {
            model,
            phase: Phase::First,
            steps: 0,
            max_steps,
            tolerance,
            reach: REACH,
            level: f64::NEG_INFINITY,
            quiet_cycles: 0,
        }
    }

    /// Takes the `tally` of the present mixture, and ends or moves on to the next.
    pub(super) fn advance(&mut self, tally: Tally, em: &Maximizer) -> Result<Option<Summit>> {
        let now = tally.log_likelihood;
        let phase = std::mem::replace(&mut self.phase, Phase::First);
        let has_converged = match phase {
            Phase::First => {
                let is_quiet = now - self.level <= self.tolerance;
                self.quiet_cycles = if is_quiet { self.quiet_cycles + 1 } else { 0 };
                self.level = now;
                self.quiet_cycles == QUIET_CYCLES
            }
            Phase::Second(_) => (now - self.level).abs() <= STANDSTILL * self.tolerance,
            Phase::Leap { .. } => false,
        };
        if has_converged || self.steps == self.max_steps {
            let (model, log_likelihood) = match phase {
                Phase::Leap {
                    before,
                    log_likelihood,
                    ..
                } if now.is_nan() || now < log_likelihood => (before, log_likelihood),
                _ => (self.model.clone(), now),
            };
            return Ok(Some(Summit {
                model,
                log_likelihood,
                steps: self.steps,
                stop: match (has_converged, self.steps) {
                    (true, _) => Stop::Converged,
                    (false, 0) => Stop::Direct,
                    (false, _) => Stop::Limit,
                },
            }));
        }
        self.steps += 1;
        let next = em.maximize(em.moments(tally, self.model.center()))?;
        let present = std::mem::replace(&mut self.model, next);
        match phase {
            Phase::First => self.phase = Phase::Second(present),
            Phase::Second(start) => {
                if let Some(far) = self.leap(&start, &present, em)? {
                    self.phase = Phase::Leap {
                        before: present,
                        log_likelihood: now,
                        plain: std::mem::replace(&mut self.model, far),
                    };
                }
            }
            Phase::Leap {
                log_likelihood,
                plain,
                ..
            } if now.is_nan() || now < log_likelihood => {
                self.model = plain;
                // One factor undoes the growth that `leap` may have granted, and one shrinks.
                self.reach = (self.reach / REACH.powi(2)).max(REACH);
            }
            Phase::Leap { .. } => {}
        }
        Ok(None)
    }

    /// The extrapolation from `start` through `middle` and the present mixture, if it is worth a
    /// pass.
    fn leap(&mut self, start: &Model, middle: &Model, em: &Maximizer) -> Result<Option<Model>> {
        let points = [start.numbers()?, middle.numbers()?, self.model.numbers()?];
        // With `r = θ₁ − θ₀` and `v = θ₂ − 2θ₁ + θ₀`, a stride `s` leaps to `θ₀ + 2s·r + s²·v`.
        // The first stride is `‖r‖/‖v‖`, and a stride of 1 gives the plain `θ₂`.
        let speed = length(&combine(&points, [1.0, 0.0], false), middle, em);
        let bend = length(&combine(&points, [-2.0, 1.0], false), middle, em);
        let mut stride = speed / bend;
        if stride >= self.reach {
            stride = self.reach;
            self.reach *= REACH;
        }
        while stride > 1.0 {
            let far = combine(
                &points,
                [2.0 * stride * (1.0 - stride), stride * stride],
                true,
            );
            let has_variances =
                |spread: &[f64]| (0..em.views.len()).all(|view| spread[em.place(view)] > 0.0);
            if far.weights.iter().all(|&weight| weight >= 0.0)
                && far.spreads.iter_rows().all(has_variances)
            {
                return Ok(em.assemble(far).ok());
            }
            stride /= 2.0;
        }
        Ok(None)
    }
}

/// `factors[0]·(θ₁ − θ₀) + factors[1]·(θ₂ − θ₀)` for the three `points`, plus `θ₀` if `from_first`.
/// In this form a parameter that is equal at all three points keeps every bit.
fn combine(points: &[Numbers; 3], factors: [f64; 2], from_first: bool) -> Numbers {
    let mut result = points[0].clone();
    let mix = |entries: &mut [f64], second: &[f64], third: &[f64]| {
        for ((first, second), third) in entries.iter_mut().zip(second).zip(third) {
            let shift = factors[0] * (second - *first) + factors[1] * (third - *first);
            *first = if from_first { *first + shift } else { shift };
        }
    };
    let [_, second, third] = points;
    mix(&mut result.weights, &second.weights, &third.weights);
    mix(
        result.means.as_mut_slice(),
        second.means.as_slice(),
        third.means.as_slice(),
    );
    mix(
        result.spreads.as_mut_slice(),
        second.spreads.as_slice(),
        third.spreads.as_slice(),
    );
    result
}

/// The length of a `change` of `model`, roughly in Fisher's metric, which has no units.
fn length(change: &Numbers, model: &Model, em: &Maximizer) -> f64 {
    let mut square = 0.0;
    for (c, weight) in model.weights.iter().enumerate() {
        square += change.weights[c].powi(2) / weight.max(1e-10);
        for (view, range) in ranges(&model.views).enumerate() {
            let variance = model.variances[[c, view]];
            let shift = &change.means.row(c)[range];
            let growth = change.spreads[[c, em.place(view)]] / variance;
            square += weight * vector::dot(shift, shift) / variance;
            square += weight * shift.len() as f64 * growth * growth / 2.0;
        }
    }
    square.sqrt()
}
