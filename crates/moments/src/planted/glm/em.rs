//! EM for a mixture of GLMs, in whitened coordinates and for standardised labels.

use polyad_optim::{Momentum, softmax};
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Observer, Stop, vector};

use crate::linear::solve;
use crate::planted::LabelScale;
use crate::{Error, Link, Projection, Result, samples};

/// The least precision of the prior on logistic coefficients, without which separable labels would
/// drive them to infinity. With fewer samples for each coefficient it grows, up to 1.
const PRIOR: f64 = 1e-2;
const PRIOR_GROWTH: f64 = 8.0;
/// The least deviation of a linear component's noise.
const LEAST_DEVIATION: f64 = 1e-6;

/// The numbers of a mixture, in a form that can be extrapolated freely.
#[derive(Clone)]
pub(super) struct State {
    /// A row for each component: its bias, and then its coefficients.
    pub functions: Matrix,
    /// The log of each component's share, up to a constant.
    pub log_shares: Vec<f64>,
    /// The log of the deviation of each component's noise.
    pub log_deviations: Vec<f64>,
}

/// One step of EM.
pub(super) struct Step {
    next: State,
    /// The mean log-posterior of the state before the step.
    pub objective: f64,
}

/// Where EM ended.
pub(super) struct Climbed {
    pub state: State,
    pub steps: usize,
    pub stop: Stop,
}

/// The labelled samples that a mixture is fitted to.
pub(super) struct Problem<'a> {
    pub link: Link,
    pub whitening: &'a Projection,
    pub x: MatrixRef<'a>,
    pub y: &'a [f64],
    pub scale: LabelScale,
}

/// Sums over the samples, under the posterior of each component.
struct Tally {
    /// A row for each component: the flattened curvature of its log-likelihood.
    grams: Matrix,
    /// A row for each component: the gradient of its log-likelihood.
    slopes: Matrix,
    /// The samples that each component claims.
    masses: Vec<f64>,
    /// The squared residuals of those samples.
    squares: Vec<f64>,
    log_likelihood: f64,
}

impl State {
    pub(super) fn shares(&self) -> Vec<f64> {
        let mut shares = self.log_shares.clone();
        softmax(&mut shares);
        shares
    }

    pub(super) fn deviations(&self) -> Vec<f64> {
        let deviation = |log: &f64| log.exp().max(LEAST_DEVIATION);
        self.log_deviations.iter().map(deviation).collect()
    }

    /// The same mixture, with its largest component first.
    pub(super) fn by_falling_share(&self) -> Result<Self> {
        let order = samples::falling(&self.log_shares);
        let sorted = |values: &[f64]| order.iter().map(|&c| values[c]).collect();
        Ok(Self {
            functions: samples::take(self.functions.view(), &order)?,
            log_shares: sorted(&self.log_shares),
            log_deviations: sorted(&self.log_deviations),
        })
    }

    /// Moves every number further along its last step.
    fn extrapolate(&mut self, momentum: &mut Momentum) {
        let parts = [
            self.functions.as_mut_slice(),
            &mut self.log_shares,
            &mut self.log_deviations,
        ];
        let mut point = parts.concat();
        momentum.extrapolate(&mut point);
        for (value, moved) in parts.into_iter().flatten().zip(point) {
            *value = moved;
        }
    }
}

impl Problem<'_> {
    /// EM with momentum, which is dropped wherever it would lower the likelihood. Returns the best
    /// state.
    pub(super) fn climb(
        &self,
        mut state: State,
        max_steps: usize,
        tolerance: f64,
        observer: &Observer,
    ) -> Result<Climbed> {
        let mut momentum = Momentum::default();
        let mut best = state.clone();
        let mut best_objective = f64::NEG_INFINITY;
        // The plain step from the best state, while an extrapolated one is being tried.
        let mut fallback = None;
        for step in 0..max_steps {
            observer.report("EM", step, max_steps, None)?;
            let Step { next, objective } = self.step(&state)?;
            let gain = objective - best_objective;
            if gain > 0.0 {
                best = state;
                best_objective = objective;
            }
            if gain > tolerance {
                state = next.clone();
                fallback = Some(next);
                state.extrapolate(&mut momentum);
            } else if let Some(plain) = fallback.take() {
                state = if gain > 0.0 { next } else { plain };
                momentum.restart();
            } else {
                return Ok(Climbed {
                    state: best,
                    steps: step,
                    stop: Stop::Converged,
                });
            }
        }
        Ok(Climbed {
            state: fallback.unwrap_or(state),
            steps: max_steps,
            stop: if max_steps == 0 {
                Stop::Direct
            } else {
                Stop::Limit
            },
        })
    }

    /// The E-step: one pass over the samples.
    fn tally(&self, state: &State) -> Result<Tally> {
        let [count, size] = state.functions.shape();
        let weights = state.shares();
        let deviations = state.deviations();
        let shapes = [
            [count, size * size],
            [count, size],
            [1, count],
            [1, count],
            [1, 1],
        ];
        let [grams, slopes, masses, squares, total] = samples::sum(
            self.x.rows(),
            shapes,
            |rows, [grams, slopes, masses, squares, total]| {
                let masses = masses.as_mut_slice();
                let squares = squares.as_mut_slice();
                let u = samples::with_ones(&self.whitening.apply(self.x.row_range(rows.clone()))?)?;
                let t = u.view().matmul(state.functions.t())?;
                let y = Vec::from_iter(self.y[rows].iter().map(|&y| self.scale.standardize(y)));
                let mut shares = t.clone();
                total[[0, 0]] +=
                    self.link
                        .posteriors(&mut shares, y.iter().copied(), &weights, &deviations);
                // Each posterior gives way to its product with the residual.
                for c in 0..count {
                    let mut weighted = u.clone();
                    for (i, row) in weighted.iter_rows_mut().enumerate() {
                        let (mean, slope) = self.link.mean(t[[i, c]]);
                        let share = shares[[i, c]];
                        let curvature = share * slope;
                        let residual = y[i] - mean;
                        vector::scale(row, if curvature > 1e-30 { curvature } else { 0.0 });
                        shares[[i, c]] = if share > 1e-30 { share * residual } else { 0.0 };
                        masses[c] += share;
                        squares[c] += shares[[i, c]] * residual;
                    }
                    MatrixMut::new(size, size, grams.row_mut(c))?.add_product(
                        1.0,
                        weighted.t(),
                        u.view(),
                    );
                }
                slopes.view_mut().add_product(1.0, shares.t(), u.view());
                Ok::<_, Error>(())
            },
        )?;
        Ok(Tally {
            grams,
            slopes,
            masses: masses.into_vec(),
            squares: squares.into_vec(),
            log_likelihood: total[[0, 0]],
        })
    }

    /// A pass over the samples, and then one Newton step for each component.
    pub(super) fn step(&self, state: &State) -> Result<Step> {
        let [count, size] = state.functions.shape();
        let sample_count = self.x.rows() as f64;
        let tally = self.tally(state)?;
        let mut next = state.clone();
        let mut objective = tally.log_likelihood;
        let prior = if self.link == Link::Logistic {
            (PRIOR_GROWTH * (count * size) as f64 / sample_count).clamp(PRIOR, 1.0)
        } else {
            0.0
        };
        for (c, function) in next.functions.iter_rows_mut().enumerate() {
            let mut gram = Matrix::from_vec(size, size, tally.grams.row(c).to_vec())?;
            let mut slope = tally.slopes.row(c).to_vec();
            gram.add_diagonal(prior + 1e-9);
            vector::add_scaled(&mut slope, -prior, function);
            objective -= prior * vector::dot(function, function) / 2.0;
            let change = solve(&gram, MatrixRef::from_row(&slope).t())?.into_vec();
            // Far from its optimum, Newton's step on a logistic likelihood overshoots.
            let trust = if self.link == Link::Logistic {
                (2.0 / vector::norm(&change)).min(1.0)
            } else {
                1.0
            };
            vector::add_scaled(function, trust, &change);
            let mass = tally.masses[c].max(1e-10);
            next.log_shares[c] = (mass / sample_count).ln();
            // Each coefficient uses up a sample, so that no component can shrink onto a few.
            if mass > 2.0 * size as f64 {
                let variance = (tally.squares[c] - vector::dot(&slope, &change)) / mass;
                next.log_deviations[c] = variance.max(LEAST_DEVIATION.powi(2)).ln() / 2.0;
            }
        }
        Ok(Step {
            next,
            objective: objective / sample_count,
        })
    }
}
