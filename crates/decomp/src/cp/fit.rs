//! Fitting CP to a dense tensor.

use polyad_tensor_core::{Real, TensorRef};

use super::params::{CpFit, CpParams};
use super::solve;
use crate::data::{Mask, with_data};
use crate::source::Source;
use crate::{Cp, Result};

impl CpParams {
    /// Decomposes `x`, which has at least two modes and is copied only if it is strided or small.
    ///
    /// A sweep takes `4·rank·len(x)` flops, and never forms the Khatri-Rao product of all other
    /// modes.
    ///
    /// # Errors
    /// A rank of 0; a fixed factor or warm start of the wrong shape; an entry that is not finite,
    /// with its index.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<CpFit<T>> {
        self.fit_with(x, None)
    }

    /// As [`fit`](Self::fit), over the entries where `observed`, in row-major order, is true. The
    /// other entries may hold anything. A slice with no observed entry gets the mean row of its
    /// factor.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); a mask whose length is not that of `x`, or without an observed entry.
    pub fn fit_masked<T: Real>(&self, x: TensorRef<'_, T>, observed: &[bool]) -> Result<CpFit<T>> {
        self.fit_with(x, Some(observed))
    }

    fn fit_with<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        observed: Option<&[bool]>,
    ) -> Result<CpFit<T>> {
        self.check(x.shape())?;
        let mask = Mask {
            observed,
            missing: self.missing,
        };
        with_data(x, mask, |data| solve::fit(self, Source::Dense(data)))
    }
}

impl<T: Real> Cp<T> {
    /// The best rank-one approximation of `x` that several starts of the higher-order power method
    /// find. Its weight is the largest value that `x` takes on unit vectors.
    ///
    /// # Errors
    /// As [`CpParams::fit`].
    pub fn best_rank_one(x: TensorRef<'_, T>) -> Result<CpFit<T>> {
        // At rank one, a sweep of ALS is a step of the power method.
        Cp::params(1).restarts(16).fit(x)
    }
}
