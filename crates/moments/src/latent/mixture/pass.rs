//! The sums of one pass over weighted rows.

use polyad_tensor_core::{Matrix, MatrixRef};
use serde::{Deserialize, Serialize};

use super::fence::Fence;
use super::rows::{Rows, Summed, add_powers};
use super::term::Term;
use super::{em, skew, views};
use crate::{LatentSums, Result, samples};

/// What a pass adds up, over the rows within a fence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::latent) struct Pass {
    pub(super) fence: Fence,
    pub(super) term: Term,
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
