//! The scores of new slices of counts.

use polyad_tensor_core::{Matrix, Real, SparseTensor, parallel, vector};

use super::events::count_events;
use crate::error::check_shape;
use crate::{Cp, Error, Result};

const MAX_STEPS: usize = 2000;
/// A slice is done once a step moves no more than this share of its events to any component.
const TOLERANCE: f64 = 1e-7;

impl<T: Real> Cp<T> {
    /// The maximum-likelihood scores of the slices of counts `x` along `mode`: the Poisson
    /// counterpart of [`transform`](Self::transform). Passing the scores to
    /// [`inverse_transform`](Self::inverse_transform) gives the expected counts. A slice without
    /// events gets zeros.
    ///
    /// # Errors
    /// Another shape along the other modes; [`Error::NotACount`]; no events; a model with a
    /// negative number.
    pub fn transform_counts(&self, x: &SparseTensor<T>, mode: usize) -> Result<Matrix<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        count_events(x)?;
        let others = Vec::from_iter((0..x.order()).filter(|&other| other != mode));
        let rank = self.rank();
        // The events that a score of 1 stands for, over the weight of its component.
        let mut masses = vec![1.0f64; rank];
        for &other in &others {
            let factor = self.factors()[other].view();
            for (r, mass) in masses.iter_mut().enumerate() {
                let column = factor.column(r);
                if column.iter().any(|&entry| entry < T::ZERO) {
                    return Err(Error::Unsupported(
                        "only a model without negative numbers gives counts a likelihood",
                    ));
                }
                *mass *= column.into_iter().map(T::to_f64).sum::<f64>();
            }
        }
        let groups = x.groups(mode)?;
        let score = |slice: usize, scores: &mut [T]| {
            let mut counts = Vec::new();
            let mut chances = Vec::new();
            for entry in groups.get(slice) {
                counts.push(entry.value.to_f64());
                chances.extend((0..rank).map(|r| {
                    let at = |&other: &usize| self.factors()[other][[entry.index(other), r]];
                    others.iter().map(at).map(T::to_f64).product::<f64>()
                        / masses[r].max(f64::MIN_POSITIVE)
                }));
            }
            if counts.is_empty() {
                return;
            }
            for (r, events) in share_out(&counts, &chances).into_iter().enumerate() {
                let unit = masses[r] * self.weights()[r].to_f64();
                scores[r] = T::from_f64(if unit > 0.0 { events / unit } else { 0.0 });
            }
        };
        let mut scores = Matrix::zeros(x.shape()[mode], rank)?;
        parallel::for_rows(scores.as_mut_slice(), rank, 16, |slices, rows| {
            for (slice, row) in slices.zip(rows.chunks_mut(rank)) {
                score(slice, row);
            }
        });
        Ok(scores)
    }
}

/// The events of one slice that each component accounts for, by EM. `chances` has a row for each
/// of the `counts`, with the probability of its entry under each component.
fn share_out(counts: &[f64], chances: &[f64]) -> Vec<f64> {
    let rank = chances.len() / counts.len();
    let total: f64 = counts.iter().sum();
    let mut events = vec![total / rank as f64; rank];
    let mut gains = vec![0.0; rank];
    for _ in 0..MAX_STEPS {
        gains.fill(0.0);
        for (count, chances) in counts.iter().zip(chances.chunks_exact(rank)) {
            let expected = vector::dot(&events, chances);
            if expected > 0.0 {
                let ratio = count / expected;
                for (gain, chance) in gains.iter_mut().zip(chances) {
                    *gain += ratio * chance;
                }
            }
        }
        let mut moved = 0.0;
        for (events, gain) in events.iter_mut().zip(&gains) {
            moved = f64::max(moved, (*events * (gain - 1.0)).abs());
            // Subnormal numbers are slow.
            *events = if *events > 1e-100 {
                *events * gain
            } else {
                0.0
            };
        }
        if moved <= TOLERANCE * total {
            break;
        }
    }
    events
}
