//! The boundary outside which a row is a stray.

use polyad_tensor_core::Matrix;
use serde::{Deserialize, Serialize};

/// A gap is wide if the rows beyond it are this many times as far out as any before it.
pub(super) const GAP: f64 = 2.5;

/// A ball around the bulk of the rows, and one around each row of a far cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Fence {
    /// The median of each column.
    pub center: Vec<f64>,
    /// What each column is multiplied by in a distance.
    pub units: Vec<f64>,
    /// The distance from the centre of the farthest row before the gap.
    pub bulk: f64,
    pub havens: Matrix,
}

impl Fence {
    pub(super) fn distance(&self, row: &[f64], other: &[f64]) -> f64 {
        // Sums side by side do not wait for each other.
        let mut squares = [0.0; 4];
        let (rows, row_rest) = row.as_chunks::<4>();
        let (others, other_rest) = other.as_chunks::<4>();
        let (units, unit_rest) = self.units.as_chunks::<4>();
        let mut add = |row: &[f64], other: &[f64], units: &[f64]| {
            for (((square, a), b), unit) in squares.iter_mut().zip(row).zip(other).zip(units) {
                *square += ((a - b) * unit).powi(2);
            }
        };
        for ((row, other), units) in rows.iter().zip(others).zip(units) {
            add(row, other, units);
        }
        add(row_rest, other_rest, unit_rest);
        squares.iter().sum::<f64>().sqrt().min(f64::MAX)
    }

    /// Whether `row` is no stray.
    pub(super) fn holds(&self, row: &[f64]) -> bool {
        let is_near = |other: &[f64]| self.distance(row, other) <= GAP * self.bulk;
        is_near(&self.center) || self.havens.iter_rows().any(is_near)
    }
}
