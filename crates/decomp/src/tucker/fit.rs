//! Fitting a Tucker model, by the solver that suits its data and its parameters.

use polyad_tensor_core::{Real, TensorRef};

use super::params::{TuckerFit, TuckerParams};
use super::{gaps, hooi, nonnegative, start};
use crate::Result;
use crate::data::{Mask, with_data};
use crate::source::Source;
use crate::target::enforce;

impl TuckerParams {
    /// Decomposes `x`, which has at least two modes and is not copied.
    ///
    /// The start takes about `I·len(x)` flops and is within `√order` of the best error at its
    /// ranks. A sweep takes about `4·r·len(x)`.
    ///
    /// # Errors
    /// Ranks that are 0, above the size of their mode, or too many or few; a `max_error` below the
    /// precision of `T`; an entry that is not finite, with its index.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<TuckerFit<T>> {
        self.fit_with(x, None)
    }

    /// As [`fit`](Self::fit), over the entries where `observed`, in row-major order, is true. The
    /// other entries may hold anything. The gaps are filled from the model, shrunk towards the mean
    /// rows of its factors by an amount that follows from the noise.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); a mask whose length is not that of `x`, or without an observed entry.
    pub fn fit_masked<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        observed: &[bool],
    ) -> Result<TuckerFit<T>> {
        self.fit_with(x, Some(observed))
    }

    fn fit_with<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        observed: Option<&[bool]>,
    ) -> Result<TuckerFit<T>> {
        self.check::<T>(x.shape())?;
        let mask = Mask {
            observed,
            missing: self.missing,
        };
        with_data(x, mask, |data| self.fit_source(&Source::Dense(data)))
    }

    pub(super) fn fit_source<T: Real>(&self, source: &Source<'_, T>) -> Result<TuckerFit<T>> {
        if self.nonnegative {
            return nonnegative::fit(self, source);
        }
        let mut fit = enforce::<T, _>(self.max_error, |max_error| {
            let params = Self {
                max_error,
                ..self.clone()
            };
            let mut fit = match *source {
                Source::Dense(data) if let Some(observed) = data.observed => {
                    gaps::fit(&params, data, observed)?
                }
                _ => hooi::iterate(&params, source, start::start(&params, source)?)?,
            };
            let at_limit = |ranks: &Vec<usize>| {
                self.modes(ranks.len())
                    .any(|mode| fit.model.ranks()[mode] == ranks[mode])
            };
            fit.capped = self.max_error.is_some_and(|bound| fit.error > bound)
                && self.ranks.as_ref().is_some_and(at_limit);
            let error = fit.error;
            let capped = fit.capped;
            Ok((fit, error, capped))
        })?;
        fit.model = fit.model.canonical()?;
        if self.chooses_ranks() {
            fit.model = fit.model.without_idle_components()?;
        }
        fit.model.core = fit.model.core.rescale(source.scale())?;
        Ok(fit)
    }
}
