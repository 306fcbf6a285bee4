//! The roughness `‖D·a‖²` of a column, where `D` takes second differences, and smoothing by it.

use super::system::Column;
use crate::cp::solve::rows::short_dot;

/// The weights that are compared for a column run over these powers of `√10`.
const WEIGHTS: std::ops::RangeInclusive<i32> = -16..=20;

#[derive(Clone)]
pub(super) struct Roughness {
    /// The rows of `D`, each over three neighbours.
    stencils: Vec<[f64; 3]>,
}

/// `L·diag(pivots)·Lᵀ`, for a unit lower triangle `L` with two bands.
pub(super) struct Banded {
    pivots: Vec<f64>,
    /// For each column of `L`, the two entries under the diagonal.
    below: Vec<[f64; 2]>,
}

impl Roughness {
    /// For entries at the rising `positions`, whose mean step counts as 1. A straight line over the
    /// positions has no roughness.
    pub(super) fn new(positions: &[f64]) -> Self {
        let last = positions.len() - 1;
        let unit = positions[last] / last as f64 - positions[0] / last as f64;
        let stencil = |near: &[f64]| {
            let before = (near[1] - near[0]) / unit;
            let after = (near[2] - near[1]) / unit;
            let size = (2.0 / (before + after)).sqrt();
            [size / before, -size / before - size / after, size / after]
        };
        Self {
            stencils: positions.windows(3).map(stencil).collect(),
        }
    }

    pub(super) fn of(&self, values: &[f64]) -> f64 {
        let pairs = self.stencils.iter().zip(values.windows(3));
        pairs
            .map(|(stencil, near)| short_dot(stencil, near).powi(2))
            .sum()
    }

    /// Factors `diag(curvatures) + weight·DᵀD`.
    ///
    /// The rows of `D` are rotated in one at a time, without square roots (Gentleman, 1973). Forming
    /// `DᵀD` would round the curvatures away under a large weight.
    pub(super) fn factor(&self, curvatures: &[f64], weight: f64) -> Banded {
        let len = curvatures.len();
        let mut pivots = vec![0.0; len];
        let mut below = vec![[0.0; 2]; len];
        for (first, &curvature) in curvatures.iter().enumerate() {
            let rough = self.stencils.get(first).map(|&stencil| (weight, stencil));
            for (mut weight, mut row) in [(curvature, [1.0, 0.0, 0.0])].into_iter().chain(rough) {
                for i in first..len.min(first + 3) {
                    let [lead, next, last] = row;
                    row = [next - lead * below[i][0], last - lead * below[i][1], 0.0];
                    let pivot = pivots[i] + weight * lead * lead;
                    if pivot > 0.0 {
                        let kept = pivots[i] / pivot;
                        let taken = weight * lead / pivot;
                        below[i] = [
                            kept * below[i][0] + taken * next,
                            kept * below[i][1] + taken * last,
                        ];
                        pivots[i] = pivot;
                        weight *= kept;
                    }
                }
            }
        }
        Banded { pivots, below }
    }

    /// The weight under which the `column` is likeliest, if its readings have the variance `noise`
    /// (restricted maximum likelihood). It is in units of `unit`.
    pub(super) fn likeliest_weight(&self, column: &Column, unit: f64, noise: f64) -> f64 {
        let deviance = |&weight: &f64| {
            let banded = self.factor(&column.curvatures, unit * weight);
            let smooth = banded.solve(column.pulls.clone());
            let misfit = |i: usize| {
                (column.pulls[i] - column.curvatures[i] * smooth[i]).powi(2) / column.curvatures[i]
            };
            let cost =
                (0..smooth.len()).map(misfit).sum::<f64>() + unit * weight * self.of(&smooth);
            let volume: f64 = banded.pivots.iter().map(|pivot| pivot.ln()).sum();
            cost / noise + volume - self.stencils.len() as f64 * weight.ln()
        };
        let weights = WEIGHTS.map(|power| 10f64.powf(f64::from(power) / 2.0));
        let scored = weights.map(|weight| (deviance(&weight), weight));
        scored
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0.0, |(_, weight)| weight)
    }
}

impl Banded {
    pub(super) fn solve(&self, mut values: Vec<f64>) -> Vec<f64> {
        let len = values.len();
        for i in 0..len {
            for (later, entry) in (i + 1..len).zip(self.below[i]) {
                values[later] -= entry * values[i];
            }
        }
        for i in (0..len).rev() {
            values[i] = values[i] / self.pivots[i] - short_dot(&self.below[i], &values[i + 1..]);
        }
        values
    }
}
