//! Fitting PARAFAC2: the checks, the search, and the model that it gives.

use polyad_tensor_core::{MatrixRef, Real};

use super::params::{Parafac2Fit, Parafac2Params};
use super::search::search;
use super::slices::Slices;
use crate::Result;
use crate::error::{check_mode, check_rank, check_tolerance};

impl Parafac2Params {
    /// Fits `slices`, which have the same columns and any number of rows.
    ///
    /// A sweep takes `4·rank` flops for each entry. Before the first sweep, a slice with more
    /// complete rows than columns is compressed to a square, unless the profiles are non-negative.
    /// If there are no gaps and far more columns than rows in all, the columns are compressed too,
    /// unless the loadings are non-negative. Neither compression changes the solution. A large fit
    /// without gaps runs all but its last sweeps on a low-dimensional sketch of the data.
    ///
    /// # Errors
    /// [`Error::BadSlice`](crate::Error::BadSlice) for a slice of another width than the first,
    /// with fewer rows than the rank, or with an entry that is not finite; a rank above the width;
    /// a bad parameter.
    pub fn fit<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<Parafac2Fit> {
        let data = Slices::new(slices, self.rank, self.missing)?;
        check_rank(2, self.rank, data.width())?;
        let run = search(self, &data)?;
        let model = run.point.into_model(data.scale, run.nonnegative)?;
        Ok(Parafac2Fit {
            error: model.error(slices)?,
            model,
            sweeps: run.sweeps,
            stop: run.stop,
        })
    }

    /// Checks the parameters, and tells whether each mode is to be non-negative.
    pub(super) fn checked_modes(&self) -> Result<[bool; 3]> {
        check_tolerance(self.tolerance)?;
        for &mode in &self.nonnegative_modes {
            check_mode(mode, 3)?;
        }
        Ok([0, 1, 2].map(|mode| self.nonnegative_modes.contains(&mode)))
    }
}
