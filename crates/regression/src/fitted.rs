//! A fitted model, with what its fit chose and found.

use polyad_tensor_core::Stop;

use crate::{Folds, Regressor, Search, Subspaces};

/// A fitted model, and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit<M = Regressor> {
    /// The model, which tells the ranks, ridge and kernel that were given or chosen.
    pub model: M,
    /// The weighted sum of squared errors plus `ridge·‖W‖²`, accurate to the rounding of `‖Y‖²`.
    pub objective: f64,
    /// For HOLRR, where its subspaces came from.
    pub subspaces: Option<Subspaces>,
    /// The results of cross-validation, or `None` if no parameter was left for it to choose.
    pub search: Option<Search>,
    /// The folds that cross-validation used: blocked, shuffled, forward or given.
    pub folds: Option<Folds>,
    /// Whether the inputs were scaled to unit variance. The ridge and the kernel then refer to the
    /// scaled inputs.
    pub standardized: bool,
    /// The number of sweeps spent on filling gaps.
    pub sweeps: usize,
    /// Why the filling of gaps stopped: [`Stop::Direct`] if there was none to do.
    pub stop: Stop,
}

impl Fit {
    /// With the search that led to it, if any, and the folds of that.
    pub(crate) fn after(self, search: Option<(Search, Folds)>) -> Self {
        let (search, folds) = search.unzip();
        Self {
            search,
            folds,
            ..self
        }
    }
}
