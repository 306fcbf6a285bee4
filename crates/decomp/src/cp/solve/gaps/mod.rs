//! The normal equations of a tensor with gaps.
//!
//! Row `i` of a factor has its own `Γᵢ = Σ zzᵀ` over the observed entries of slice `i`, where `z`
//! is the entrywise product of the other factors' rows.

mod listed;
mod masked;

use polyad_tensor_core::{Matrix, Real, vector};

use self::listed::Listed;
use self::masked::Masked;
use crate::Result;
use crate::source::Source;

pub(super) struct Gaps {
    layout: Layout,
    readings: usize,
}

enum Layout {
    Masked(Masked),
    Listed(Listed),
}

impl Gaps {
    /// The gaps of `source`, if it has any.
    pub(super) fn of<T: Real>(source: Source<'_, T>) -> Result<Option<Self>> {
        let layout = match source {
            Source::Dense(data) if let Some(observed) = data.observed => {
                Layout::Masked(Masked::new(data.x.shape(), observed))
            }
            Source::Sparse(data) if source.has_gaps() => Layout::Listed(Listed::new(data)?),
            _ => return Ok(None),
        };
        let readings = source.readings() as usize;
        Ok(Some(Self { layout, readings }))
    }

    /// The number of observed entries.
    pub(super) fn readings(&self) -> usize {
        self.readings
    }

    /// The number of observed entries in slice `index` of `mode`.
    pub(super) fn observed(&self, mode: usize, index: usize) -> usize {
        match &self.layout {
            Layout::Masked(gaps) => gaps.observed(mode, index),
            Layout::Listed(gaps) => gaps.observed(mode, index),
        }
    }

    /// About how many vectors `z` a slice of `mode` needs.
    pub(super) fn work(&self, mode: usize) -> usize {
        match &self.layout {
            Layout::Masked(gaps) => gaps.work(mode),
            Layout::Listed(gaps) => gaps.work(mode),
        }
    }

    /// The sum over the observed entries of slice `index` of `mode` of the entrywise product of
    /// their rows in `others`, given that sum over all entries.
    pub(super) fn sum(
        &self,
        mode: usize,
        index: usize,
        dense: &[f64],
        others: &[&Matrix],
    ) -> Vec<f64> {
        match &self.layout {
            Layout::Masked(gaps) => gaps.sum(mode, index, dense, others),
            Layout::Listed(gaps) => gaps.sum(mode, index, others),
        }
    }

    /// `Γᵢ` for slice `index` of `mode`, given the `dense` one and the factors of the `other`
    /// modes.
    pub(super) fn gamma(
        &self,
        mode: usize,
        index: usize,
        dense: &Matrix,
        others: &[&Matrix],
    ) -> Result<Matrix> {
        match &self.layout {
            Layout::Masked(gaps) => gaps.gamma(mode, index, dense, others),
            Layout::Listed(gaps) => gaps.gamma(mode, index, others),
        }
    }
}

/// The sum of the rows of the Khatri-Rao product of `factors`.
pub(super) fn sum_over_all(factors: &[&Matrix]) -> Vec<f64> {
    let mut product = vec![1.0; factors[0].cols()];
    for factor in factors {
        let mut sum = vec![0.0; factor.cols()];
        for row in factor.iter_rows() {
            vector::add_scaled(&mut sum, 1.0, row);
        }
        product
            .iter_mut()
            .zip(sum)
            .for_each(|(product, sum)| *product *= sum);
    }
    product
}
