//! CP of a tensor in slabs: passes compress it, the ordinary solver fits what they leave, and a few
//! sweeps over the slabs polish that fit.

use polyad_tensor_core::{Matrix, Real};

use super::solve;
use crate::error::check_shape;
use crate::slabs::compress::Compression;
use crate::slabs::{Comparison, Expansion, Reader, Slabs, Streamed};
use crate::source::{Slabbed, Source};
use crate::{Cp, CpFit, CpParams, RankReport, Result, Tucker};

impl CpParams {
    /// As [`fit`](Self::fit), for a tensor without gaps that comes in [slabs](crate::slabs).
    ///
    /// The tensor is compressed as for [Tucker](crate::TuckerParams::fit_slabs), and all starts run
    /// on the result, in memory. Sweeps of ALS then polish the best start, at one pass for each
    /// mode. As passes are costly, the sweeps stop once one gains less than the cube root of the
    /// tolerance. A fit under constraints other than non-negativity is not polished.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); any error from reading the slabs.
    pub fn fit_slabs<T: Real>(&self, slabs: &dyn Slabs<T>) -> Result<Streamed<CpFit<T>>> {
        let reader = Reader::new(slabs)?;
        self.check(slabs.shape())?;
        let compression = self.compress(&reader, Some(self.rank))?;
        Ok(reader.conclude(self.fit_compressed(&reader, &compression)?))
    }

    /// As [`choose_rank`](Self::choose_rank), for the data of [`fit_slabs`](Self::fit_slabs).
    ///
    /// The ranks are compared on the compressed tensor, without constraints. Each candidate's model
    /// and error are those of the whole tensor, and its other figures those of the compressed one.
    ///
    /// # Errors
    /// As [`choose_rank`](Self::choose_rank) and [`fit_slabs`](Self::fit_slabs).
    pub fn choose_rank_slabs<T: Real>(
        &self,
        slabs: &dyn Slabs<T>,
    ) -> Result<Streamed<RankReport<T>>> {
        let reader = Reader::new(slabs)?;
        self.check_choice(slabs.shape())?;
        let compression = self.compress(&reader, None)?;
        let free = Self {
            constraints: Vec::new(),
            positions: Vec::new(),
            ..self.clone().nonnegative(false)
        };
        let mut report = free.choose_rank(compression.core.view())?;
        for candidate in &mut report.candidates {
            lift(&mut candidate.fit, &compression)?;
        }
        let params = Self {
            rank: report.rank,
            ..self.clone()
        };
        report.candidates[report.rank - 1].fit = params.fit_compressed(&reader, &compression)?;
        Ok(reader.conclude(report))
    }

    /// A compression with room for `rank` components, or else for all that stands above the noise.
    fn compress<T: Real>(
        &self,
        reader: &Reader<'_, T>,
        rank: Option<usize>,
    ) -> Result<Compression<T>> {
        let mut tucker = Tucker::params()
            .seed(self.seed)
            .observer(self.observer.clone());
        if let Some(rank) = rank {
            let ranks = reader.shape().iter().map(|&size| size.min(rank));
            tucker = tucker.ranks(Vec::from_iter(ranks));
        }
        Ok(tucker.compress(reader)?.compression)
    }

    fn fit_compressed<T: Real>(
        &self,
        reader: &Reader<'_, T>,
        compression: &Compression<T>,
    ) -> Result<CpFit<T>> {
        // Constraints and given factors belong to the rows of the tensor, which the core does not have.
        let needs_rows = self
            .nonnegative
            .as_ref()
            .is_none_or(|modes| !modes.is_empty())
            || !self.constraints.is_empty()
            || !self.fixed.is_empty()
            || self.warm_start.is_some();
        let is_whole = compression.bases.iter().all(Option::is_none);
        let rough = if needs_rows && !is_whole {
            solve::fit(
                self,
                Source::Slabs(Slabbed::compressed(reader, compression)),
            )?
        } else {
            let mut fit = self.fit(compression.core.view())?;
            lift(&mut fit, compression)?;
            fit
        };
        // Sweeps can gain only from what the compression lost, and know no shapes.
        if self.has_shaped_mode()
            || compression.lost <= (self.tolerance.cbrt() * rough.error).max(10.0 * T::EPSILON)
        {
            return Ok(rough);
        }
        solve::polish(
            self,
            Source::Slabs(Slabbed::exact(reader, reader.norm())),
            rough,
        )
    }
}

/// From a fit to the core to one to the tensor.
fn lift<T: Real>(fit: &mut CpFit<T>, compression: &Compression<T>) -> Result<()> {
    for (mode, factor) in fit.model.factors.iter_mut().enumerate() {
        *factor = compression.lift(factor.clone(), mode)?;
    }
    if compression.bases.iter().any(Option::is_some) {
        fit.model = fit.model.clone().canonical();
    }
    fit.error = compression.whole_error(fit.error);
    Ok(())
}

impl<T: Real> Cp<T> {
    /// As [`transform`](Self::transform), in one pass over a tensor in [slabs](crate::slabs).
    ///
    /// # Errors
    /// As [`transform`](Self::transform); any error from reading the slabs.
    pub fn transform_slabs(&self, slabs: &dyn Slabs<T>, mode: usize) -> Result<Matrix<T>> {
        check_shape(&self.shape(), slabs.shape(), Some(mode))?;
        solve::scores(self, self.source(&Reader::new(slabs)?), mode)
    }

    /// Compares a tensor in [slabs](crate::slabs) with this model, as [`Tucker::compare_slabs`]
    /// does.
    ///
    /// # Errors
    /// As [`Tucker::compare_slabs`].
    pub fn compare_slabs(
        &self,
        slabs: &dyn Slabs<T>,
        new_along: Option<usize>,
    ) -> Result<Streamed<Comparison>> {
        check_shape(&self.shape(), slabs.shape(), new_along)?;
        let reader = Reader::new(slabs)?;
        let mut factors = self.factors.clone();
        if let Some(mode) = new_along {
            factors[mode] = solve::scores(self, self.source(&reader), mode)?;
        }
        factors[0].scale_columns(&self.weights);
        Ok(reader.conclude(reader.compare(Expansion::Cp(factors))?))
    }

    /// As [`core_consistency`](Self::core_consistency), in one pass over a tensor in
    /// [slabs](crate::slabs).
    ///
    /// # Errors
    /// As [`core_consistency`](Self::core_consistency); any error from reading the slabs.
    pub fn core_consistency_slabs(&self, slabs: &dyn Slabs<T>) -> Result<Streamed<Option<f64>>> {
        check_shape(&self.shape(), slabs.shape(), None)?;
        let reader = Reader::new(slabs)?;
        Ok(reader.conclude(self.consistency_with(self.source(&reader))?))
    }

    /// Slabs whose norm is not known yet, in units of the model's.
    fn source<'a>(&self, reader: &'a Reader<'a, T>) -> Source<'a, T> {
        let unit = Some(self.norm()).filter(|&norm| norm > 0.0);
        Source::Slabs(Slabbed::exact(reader, unit.unwrap_or(1.0)))
    }
}
