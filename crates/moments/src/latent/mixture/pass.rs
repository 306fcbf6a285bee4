//! The sums of one pass over weighted rows.

use polyad_tensor_core::parallel::{reduce, steps};
use polyad_tensor_core::{Matrix, MatrixRef};
use serde::{Deserialize, Serialize};

use super::fence::Fence;
use super::{Model, em, skew, views};
use crate::latent::sums::flatten;
use crate::samples::PANEL;
use crate::{LatentSums, Projection, Result, samples};

/// What a pass adds up, over the rows within a fence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::latent) struct Pass {
    pub(super) fence: Fence,
    pub(super) term: Term,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Term {
    /// The moments to order 2 about the centre of the fence.
    Covariance,
    /// The projection on the means' subspace, and the length that a unit has along each of its
    /// outputs, squared.
    Skew(Projection, Vec<f64>),
    /// The centre, and the map from a constant and the centred sample to the three whitened views.
    Views(Vec<f64>, Matrix),
    Em(Model),
}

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
            2 * PANEL,
            part,
            |first: Result<_>, second| {
                let (first, second) = (first?, second?);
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

impl Pass {
    pub(in crate::latent) fn stage(&self) -> &'static str {
        match self.term {
            Term::Em(_) => "EM",
            _ => "moments",
        }
    }

    /// The weight of the rows that count, and then their sums.
    pub(in crate::latent) fn terms(
        &self,
        x: MatrixRef<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        samples::check_part(x.row_range(0..x.rows().min(1)), x)?;
        samples::check_columns("samples", self.fence.center.len(), x.cols())?;
        let rows = Rows {
            x,
            weights,
            fence: Some(&self.fence),
        };
        Ok(match &self.term {
            Term::Covariance => covariance_terms(&self.fence.center, rows)?.flat(),
            Term::Skew(projection, squares) => skew::terms(projection, squares, rows)?.flat(),
            Term::Views(center, map) => views::terms(center, map, rows)?.flat(),
            Term::Em(model) => em::terms(model, rows)?.flat(),
        })
    }
}

fn covariance_terms(center: &[f64], rows: Rows<'_>) -> Result<Summed<2>> {
    let size = center.len();
    rows.sum(
        [[1, size], [size, size]],
        |mut panel, weights, [firsts, seconds]| {
            samples::add_to_rows(&mut panel, -1.0, center);
            add_powers(
                panel,
                weights,
                firsts.as_mut_slice(),
                seconds.as_mut_slice(),
            )
        },
    )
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

/// The mean and the covariance, from a pass of [`Term::Covariance`] about `center`.
pub(super) fn mean_and_covariance(center: &[f64], sums: &LatentSums) -> Result<(Vec<f64>, Matrix)> {
    let size = center.len();
    let [mut shift, mut covariance] = sums.means([[1, size], [size, size]])?;
    covariance
        .view_mut()
        .add_product(-1.0, shift.t(), shift.view());
    samples::add_to_rows(&mut shift, 1.0, center);
    Ok((shift.into_vec(), covariance))
}
