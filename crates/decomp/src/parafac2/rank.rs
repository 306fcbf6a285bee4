//! Choosing the rank of a PARAFAC2 model.

use polyad_tensor_core::linalg::symmetric_eigen;
use polyad_tensor_core::{MatrixRef, Real};

use super::slices::Slices;
use crate::error::check_rank;
use crate::rank::{Choice, Gains};
use crate::{Error, Parafac2, Parafac2Fit, Parafac2Params, RankReason, Result};

/// The gain of a component of white noise stays below this multiple of its expectation.
const NOISE_MARGIN: f64 = 1.2;
/// An error that comes from a Gram matrix, or from a brief fit, is rounding below this.
const EXACT: f64 = 1e-6;

/// A fit at the rank that the data supports.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parafac2RankReport {
    /// The fit at the chosen rank, which is what [`Parafac2Params::fit`] gives at that rank.
    pub fit: Parafac2Fit,
    /// Why this rank was chosen.
    pub reason: RankReason,
}

impl Parafac2Params {
    /// Chooses the number of components, up to the rank of these parameters, and fits them.
    ///
    /// The slices, one below the other, form a matrix with the model's rank. The rank is read off
    /// that matrix's singular values or, with gaps, off the errors of brief fits. It is the rank
    /// that fits exactly or leaves white noise, or else the last whose component gains far more
    /// than the next two.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); [`Error::NoClearRank`].
    pub fn choose_rank<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<Parafac2RankReport> {
        check_rank(2, self.rank, usize::MAX)?;
        let data = Slices::new(slices, 1, self.missing)?;
        let shape = [data.rows(), data.width()];
        let readings = shape[0] * shape[1] - data.gap_count();
        let spectrum = (data.gap_count() == 0)
            .then(|| spectrum(&data))
            .transpose()?;
        let mut gains = Gains::new(&shape, readings as f64, self.rank, NOISE_MARGIN, EXACT);
        while let Some(rank) = gains.next_rank() {
            self.observer.report("ranks", rank, self.rank, None)?;
            let error = match &spectrum {
                Some(values) => values.iter().skip(rank).sum::<f64>().max(0.0).sqrt(),
                None => match self.brief(rank).fit(slices) {
                    Err(Error::BadSlice { .. } | Error::RankTooLarge { .. }) => break,
                    fit => fit?.error,
                },
            };
            gains.push(error);
        }
        let Choice { rank, reason } = gains.choice().ok_or(Error::NoClearRank)?;
        let mut params = self.clone();
        params.rank = rank;
        Ok(Parafac2RankReport {
            fit: params.fit(slices)?,
            reason,
        })
    }

    fn brief(&self, rank: usize) -> Self {
        Parafac2::params(rank)
            .nonnegative_modes([0])
            .missing(true)
            .restarts(1)
            .max_sweeps(300)
            .tolerance(1e-5)
            .seed(self.seed)
            .observer(self.observer.clone())
    }
}

/// The squared singular values of the stacked slices.
fn spectrum(data: &Slices) -> Result<Vec<f64>> {
    let stacked = data.stacked()?;
    let gram = match stacked.rows() < stacked.cols() {
        true => stacked.t().gram()?,
        false => stacked.view().gram()?,
    };
    Ok(symmetric_eigen(gram.view())?.values)
}
