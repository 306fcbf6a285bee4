//! Summing over weighted rows, a panel at a time.

use polyad_tensor_core::parallel::{reduce, steps};
use polyad_tensor_core::{Matrix, MatrixRef};

use super::fence::Fence;
use crate::samples::{PANEL, flatten};
use crate::{Result, samples};

/// Weighted rows, less those of weight 0 and those outside the fence.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub x: MatrixRef<'a>,
    pub weights: Option<&'a [f64]>,
    /// None for the rows of a sample, which are inside it and known to be finite.
    pub fence: Option<&'a Fence>,
}

/// Sums over rows, and the weight of those rows.
pub(super) struct Summed<const N: usize> {
    pub weight: f64,
    pub sums: [Matrix; N],
}

/// The rows of a panel: few of many `columns`, unless sums of these `shapes` outweigh them.
pub(super) fn panel_rows(columns: usize, shapes: &[[usize; 2]]) -> usize {
    let sums: usize = shapes.iter().map(|[rows, cols]| rows * cols).sum();
    (4 * (sums / columns)).clamp(samples::cached_rows(columns), PANEL)
}

impl Rows<'_> {
    /// Adds every panel, with its weights, to sums of these `shapes`, on all threads.
    pub(super) fn sum<const N: usize>(
        self,
        shapes: [[usize; 2]; N],
        add: impl Fn(Matrix, &[f64], &mut [Matrix; N]) -> Result<()> + Sync,
    ) -> Result<Summed<N>> {
        let height = panel_rows(self.x.cols(), &shapes);
        let part = |range| {
            let mut sums = samples::zeros(shapes)?;
            let mut weight = 0.0;
            for rows in steps(range, height) {
                let weight_of = |i| self.weights.map_or(1.0, |all| all[rows.start + i]);
                let mut panel = self.x.row_range(rows.clone()).try_to_matrix()?;
                if self.fence.is_some() {
                    samples::check_part(panel.view(), self.x)?;
                }
                let kept = Vec::from_iter((0..rows.len()).filter(|&i| {
                    weight_of(i) > 0.0 && self.fence.is_none_or(|fence| fence.holds(panel.row(i)))
                }));
                if kept.len() < rows.len() {
                    panel = samples::take_rows(&panel, &kept)?;
                }
                if !kept.is_empty() {
                    let weights = Vec::from_iter(kept.into_iter().map(weight_of));
                    weight += weights.iter().sum::<f64>();
                    add(panel, &weights, &mut sums)?;
                }
            }
            Ok(Summed { weight, sums })
        };
        reduce(
            self.x.rows(),
            2 * height,
            part,
            |first: Result<_>, second| {
                let first = first?;
                let second = second?;
                Ok(Summed {
                    weight: first.weight + second.weight,
                    sums: samples::added(first.sums, &second.sums),
                })
            },
        )
    }
}

impl<const N: usize> Summed<N> {
    pub(super) fn flat(self) -> Vec<f64> {
        [vec![self.weight], flatten(self.sums)].concat()
    }

    pub(super) fn means(self) -> [Matrix; N] {
        self.sums
            .map(|sum| samples::mapped(sum, |entry| entry / self.weight))
    }
}

/// Adds the weighted sums of the `rows` and of their outer squares.
pub(super) fn add_powers(
    mut rows: Matrix,
    weights: &[f64],
    firsts: &mut [f64],
    seconds: &mut [f64],
) -> Result<()> {
    use polyad_tensor_core::vector::add_scaled;
    add_scaled(firsts, 1.0, &rows.t().matvec(weights)?);
    rows.scale_rows(&Vec::from_iter(weights.iter().map(|weight| weight.sqrt())));
    add_scaled(seconds, 1.0, rows.view().gram()?.as_slice());
    Ok(())
}
