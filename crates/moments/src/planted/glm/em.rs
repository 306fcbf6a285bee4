//! EM for a mixture of GLMs, in whitened coordinates and for standardised labels.

use polyad_optim::{Momentum, softmax};
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Observer, Stop, vector};

use crate::linear::solve;
use crate::{Error, Link, Projection, Result, samples};

/// The least precision of the prior on logistic coefficients, without which separable labels would
/// drive them to infinity. With fewer samples for each coefficient it grows, up to 1.
const PRIOR: f64 = 1e-2;
const PRIOR_GROWTH: f64 = 8.0;
/// The least deviation of a linear component's noise.
const LEAST_DEVIATION: f64 = 1e-6;

/// A state has a row for each component: its bias and coefficients, the log of its share, and the
/// log of its deviation.
pub(super) struct Problem<'a> {
    pub link: Link,
    pub whitening: &'a Projection,
    pub x: MatrixRef<'a>,
    pub y: &'a [f64],
    /// What standardises the labels.
    pub scale: (f64, f64),
}

/// The shares and the deviations of a state.
pub(super) fn spreads(state: &Matrix) -> (Vec<f64>, Vec<f64>) {
    let mut weights = state.view().column(state.cols() - 2);
    softmax(&mut weights);
    (
        weights,
        state
            .view()
            .column(state.cols() - 1)
            .iter()
            .map(|log| log.exp().max(LEAST_DEVIATION))
            .collect(),
    )
}

impl Problem<'_> {
    /// EM with momentum, which is dropped wherever it would lower the likelihood. Returns the best
    /// state.
    pub(super) fn climb(
        &self,
        mut state: Matrix,
        max_steps: usize,
        tolerance: f64,
        observer: &Observer,
    ) -> Result<(Matrix, usize, Stop)> {
        let (mut momentum, mut best) = (Momentum::default(), (f64::NEG_INFINITY, state.clone()));
        // The plain step from the best state, while an extrapolated one is being tried.
        let mut fallback = None;
        for step in 0..max_steps {
            observer.report("EM", step, max_steps, None)?;
            let (next, objective) = self.step(&state)?;
            let gain = objective - best.0;
            if gain > 0.0 {
                best = (objective, state);
            }
            if gain > tolerance {
                (state, fallback) = (next.clone(), Some(next));
                momentum.extrapolate(state.as_mut_slice());
            } else if let Some(plain) = fallback.take() {
                state = if gain > 0.0 { next } else { plain };
                momentum.restart();
            } else {
                return Ok((best.1, step, Stop::Converged));
            }
        }
        Ok((
            fallback.unwrap_or(state),
            max_steps,
            if max_steps == 0 {
                Stop::Direct
            } else {
                Stop::Limit
            },
        ))
    }

    /// The next state, by one Newton step for each component, and the mean log-posterior of this
    /// one.
    pub(super) fn step(&self, state: &Matrix) -> Result<(Matrix, f64)> {
        let (count, size, (weights, deviations)) = (state.rows(), state.cols() - 2, spreads(state));
        let coefficients = state.view().columns(0..size);
        let shapes = [[count, size * size], [count, size], [count, 2], [1, 1]];
        let [grams, slopes, masses, total] = samples::sum(
            self.x.rows(),
            shapes,
            |rows, [grams, slopes, masses, total]| {
                let u = samples::with_ones(&self.whitening.apply(self.x.row_range(rows.clone()))?)?;
                let (t, y) = (
                    u.view().matmul(coefficients.t())?,
                    Vec::from_iter(
                        self.y[rows]
                            .iter()
                            .map(|y| (y - self.scale.0) / self.scale.1),
                    ),
                );
                let mut shares = t.clone();
                total[[0, 0]] +=
                    self.link
                        .posteriors(&mut shares, y.iter().copied(), &weights, &deviations);
                for c in 0..count {
                    let mut weighted = u.clone();
                    for (i, row) in weighted.iter_rows_mut().enumerate() {
                        let ((mean, slope), share) = (self.link.mean(t[[i, c]]), shares[[i, c]]);
                        vector::scale(
                            row,
                            if share * slope > 1e-30 {
                                share * slope
                            } else {
                                0.0
                            },
                        );
                        shares[[i, c]] = if share > 1e-30 {
                            share * (y[i] - mean)
                        } else {
                            0.0
                        };
                        masses[[c, 0]] += share;
                        masses[[c, 1]] += shares[[i, c]] * (y[i] - mean);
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
        let (mut next, mut objective) = (state.clone(), total[[0, 0]]);
        let prior = if self.link == Link::Logistic {
            (PRIOR_GROWTH * (count * size) as f64 / self.x.rows() as f64).clamp(PRIOR, 1.0)
        } else {
            0.0
        };
        for (c, row) in next.iter_rows_mut().enumerate() {
            let (mut gram, mut slope) = (
                Matrix::from_vec(size, size, grams.row(c).to_vec())?,
                slopes.row(c).to_vec(),
            );
            gram.add_diagonal(prior + 1e-9);
            vector::add_scaled(&mut slope, -prior, &row[..size]);
            objective -= prior * vector::dot(&row[..size], &row[..size]) / 2.0;
            let change = solve(&gram, MatrixRef::from_row(&slope).t())?.into_vec();
            // Far from its optimum, Newton's step on a logistic likelihood overshoots.
            let trust = if self.link == Link::Logistic {
                (2.0 / vector::norm(&change)).min(1.0)
            } else {
                1.0
            };
            vector::add_scaled(&mut row[..size], trust, &change);
            let mass = masses[[c, 0]].max(1e-10);
            row[size] = (mass / self.x.rows() as f64).ln();
            // Each coefficient uses up a sample, so that no component can shrink onto a few.
            row[size + 1] = if mass > 2.0 * size as f64 {
                ((masses[[c, 1]] - vector::dot(&slope, &change)) / mass)
                    .max(LEAST_DEVIATION.powi(2))
                    .ln()
                    / 2.0
            } else {
                row[size + 1]
            };
        }
        Ok((next, objective / self.x.rows() as f64))
    }
}
