//! The objective of PARAFAC2, and the step that both kinds of sweep share.

use polyad_tensor_core::{Matrix, Observer};

use super::point::{Point, normalize, solve_rows};
use super::slices::Slices;
use crate::Result;
use crate::cp::solve::rows::excess;

/// A squared error below this is measured on the residual, since a difference of squares is noise.
const RESOLVED: f64 = 1e-7;

/// What is minimised.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub data: &'a Slices,
    pub nonnegative: [bool; 3],
    /// Whether the loadings and the blueprint are unknown. For new slices they are not.
    pub learns_shared: bool,
    pub observer: &'a Observer,
}

impl Problem<'_> {
    /// Solves the normal equations of the loadings, and returns the squared error less the data's
    /// squares.
    pub(super) fn update_loadings(
        self,
        point: &mut Point,
        gamma: &Matrix,
        products: &Matrix,
    ) -> Result<f64> {
        let loadings = point.loadings.as_mut_slice();
        solve_rows(loadings, gamma, products.as_slice(), self.nonnegative[2])?;
        let excess = excess(loadings, gamma, products.as_slice())?;
        point.scores.scale_columns(&normalize(&mut point.loadings));
        Ok(excess)
    }

    /// The squared error at the end of a sweep that found this `excess`. Gaps are filled anew.
    pub(super) fn squared_error(self, point: &mut Point, excess: f64) -> Result<f64> {
        match self.data.squares + excess {
            squares if squares > RESOLVED && self.data.gap_count() == 0 => Ok(squares),
            _ => point.refill(self.data),
        }
    }
}
