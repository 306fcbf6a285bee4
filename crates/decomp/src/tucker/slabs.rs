//! Tucker of a tensor in slabs: passes compress it, and the ordinary solver fits the core.

use polyad_tensor_core::{Observer, Real, Scaled, Stop, Tensor, mode_product};

use super::{TuckerFit, TuckerParams};
use crate::basis::{Keep, noise_variance};
use crate::convergence::Convergence;
use crate::error::check_shape;
use crate::slabs::compress::{self, Compression, SPARE, Search, count, is_affordable};
use crate::slabs::{Comparison, Expansion, Reader, Slabs, Streamed};
use crate::target::{check_max_error, enforce, is_resolved};
use crate::{Error, ModeBasis, Result, Tucker};

const MAX_SWEEPS: usize = 100;
/// The passes that follow random or widened bases before they are judged.
const SETTLING: usize = 2;
/// The width at which the bases start if the ranks are not known.
const OPENING: usize = 32;
/// Bases are widened only where the weakest direction is at least this share of the strongest
/// such direction in any mode.
const WORTH_WIDENING: f64 = 0.3;

/// A compression in which the ranks have room, and how its search went.
pub(crate) struct Found<T: Real> {
    pub compression: Compression<T>,
    sweeps: usize,
    stop: Stop,
}

impl TuckerParams {
    /// As [`fit`](Self::fit), for a tensor without gaps that comes in [slabs](crate::slabs).
    ///
    /// Each pass improves a basis of every mode, with up to ten directions more than the mode's
    /// rank. The tensor, compressed to these bases, is then fitted in memory. Each pass after the
    /// third counts as a sweep. As passes are costly, they stop once one gains less than the square
    /// root of the tolerance. Where the ranks are to be chosen, the bases widen until the ranks fit
    /// in them.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); any error from reading the slabs; [`nonnegative`](Self::nonnegative),
    /// which needs the whole tensor in memory.
    pub fn fit_slabs<T: Real>(&self, slabs: &dyn Slabs<T>) -> Result<Streamed<TuckerFit<T>>> {
        if self.nonnegative {
            return Err(Error::Unsupported(
                "non-negative Tucker needs the whole tensor in memory, but this one is read in slabs; non-negative CP can fit it",
            ));
        }
        let reader = Reader::new(slabs)?;
        self.check::<T>(slabs.shape())?;
        let found = self.compress(&reader)?;
        let compression = &found.compression;
        let mut fit = enforce::<T, _>(self.max_error, |max_error| {
            let params = Self {
                max_error,
                ..self.clone()
            };
            let mut fit = params.fit_core(&reader, compression)?;
            fit.model = fit.model.lifted(compression)?;
            if max_error.is_some() && !is_resolved::<T>(fit.error.powi(2), self.max_error) {
                fit.error = reader.relative(reader.compare(fit.model.expansion())?.distance);
            }
            let at_limit = |ranks: &Vec<usize>| {
                self.modes(ranks.len())
                    .any(|mode| fit.model.ranks()[mode] == ranks[mode])
            };
            let error = fit.error;
            let capped = self.max_error.is_some_and(|bound| error > bound)
                && self.ranks.as_ref().is_some_and(at_limit);
            Ok((TuckerFit { capped, ..fit }, error, capped))
        })?;
        if compression.bases.iter().any(Option::is_some) {
            fit.sweeps = found.sweeps;
            fit.stop = found.stop;
        }
        Ok(reader.conclude(fit))
    }

    /// Makes passes until the bases hold the ranks and no longer improve.
    pub(crate) fn compress<T: Real>(&self, reader: &Reader<'_, T>) -> Result<Found<T>> {
        let max_sweeps = self.max_sweeps.unwrap_or(MAX_SWEEPS);
        let rough = self.clone().max_sweeps(0).observer(Observer::default());
        let mut widths = self.first_widths(reader.shape());
        let mut search = Search::start(reader, &widths, self.seed)?;
        let mut previous: Option<Compression<T>> = None;
        let mut unsettled = SETTLING;
        let mut sweeps = 0;
        loop {
            let fit = rough.fit_core(reader, &search.compression)?;
            self.observer
                .report("passes", sweeps, max_sweeps, Some(fit.error))?;
            let lost = search.compression.lost;
            let before = previous.as_ref().map(|previous| previous.lost);
            let is_calm = lost == 0.0
                || before.is_some_and(|before| self.is_calm::<T>(before, lost, fit.error));
            let wider = match is_calm || unsettled == 0 {
                true => self.wider(reader, &search.compression, &fit)?,
                false => widths.clone(),
            };
            if wider != widths {
                widths = wider;
                unsettled = SETTLING;
            } else if is_calm || (unsettled == 0 && sweeps == max_sweeps) {
                // All bases move at once, so a pass can also lose a little.
                let better = previous.filter(|it| it.lost < lost && it.core.shape() == widths);
                return Ok(Found {
                    compression: better.unwrap_or(search.compression),
                    sweeps,
                    stop: if is_calm {
                        Stop::Converged
                    } else {
                        Stop::Limit
                    },
                });
            }
            match unsettled {
                0 => sweeps += 1,
                _ => unsettled -= 1,
            }
            drop(previous);
            previous = Some(search.advance(reader, &widths)?);
        }
    }

    /// Whether a pass that took the bases' error from `before` to `after` did too little for a
    /// model with this `error`.
    fn is_calm<T: Real>(&self, before: f64, after: f64, error: f64) -> bool {
        let convergence = Convergence::new::<T>(self.tolerance);
        let gain = before * before - after * after;
        let enough = 2.0 * compress::at_stake(self.tolerance.sqrt(), error) * error * error;
        convergence.is_exact(after)
            || (self.tolerance > 0.0 && gain <= enough.max(convergence.noise(after)))
    }

    fn first_widths(&self, shape: &[usize]) -> Vec<usize> {
        let known = self.ranks.as_ref().filter(|_| self.max_error.is_none());
        let mut ranks = shape.to_vec();
        for mode in self.modes(shape.len()) {
            ranks[mode] = known.map_or(1, |ranks| ranks[mode]);
        }
        let spare = known.map_or(OPENING - 1, |_| SPARE);
        let widths = compress::widths(shape, &ranks, spare).into_iter();
        let limited = |(mode, width): (usize, usize)| width.min(self.widest(shape, mode));
        widths.enumerate().map(limited).collect()
    }

    fn widest(&self, shape: &[usize], mode: usize) -> usize {
        let is_compressed = !self.uncompressed.contains(&mode);
        let ranks = self.ranks.as_ref().filter(|_| is_compressed);
        ranks.map_or(shape[mode], |ranks| shape[mode].min(ranks[mode] + SPARE))
    }

    /// The widths of the bases, raised where the ranks that `fit` chose may not have had room.
    fn wider<T: Real>(
        &self,
        reader: &Reader<'_, T>,
        compression: &Compression<T>,
        fit: &TuckerFit<T>,
    ) -> Result<Vec<usize>> {
        let shape = reader.shape();
        let widths = compression.core.shape();
        let mut wider = widths.to_vec();
        if self.ranks.is_some() && self.max_error.is_none() {
            return Ok(wider);
        }
        let mut weakest = vec![0.0; shape.len()];
        for mode in (0..shape.len()).filter(|&mode| widths[mode] < self.widest(shape, mode)) {
            let values = ModeBasis::new(compression.core.view(), mode, widths[mode])?.values;
            weakest[mode] = reader.relative(values[widths[mode] - 1]);
        }
        let least = WORTH_WIDENING * weakest.iter().copied().fold(0.0, f64::max);
        let noise = residual_variance(reader, compression).unwrap_or(f64::INFINITY);
        let rounding = 20.0 * T::EPSILON;
        for mode in (0..shape.len()).filter(|&mode| weakest[mode] > 0.0) {
            let width = widths[mode];
            let mut widened = wider.clone();
            widened[mode] = self.widest(shape, mode).min(2 * width);
            let is_crowded = fit.model.ranks()[mode] + (width / 8).max(1) > width;
            // Signal beyond the bases passes for noise, and hides the ranks. It shows in a weakest
            // direction well above the largest singular value of noise.
            let edge = (shape[mode] as f64).sqrt() + (count(widths) / width as f64).sqrt();
            let hides_signal = self.max_error.is_none()
                && weakest[mode] > (edge * (2.0 * noise).sqrt()).max(rounding)
                && is_affordable(shape, &widened);
            if (is_crowded && weakest[mode] >= least) || hides_signal {
                wider = widened;
            }
        }
        Ok(wider)
    }

    /// The fit to the core, with its error on the whole tensor.
    fn fit_core<T: Real>(
        &self,
        reader: &Reader<'_, T>,
        compression: &Compression<T>,
    ) -> Result<TuckerFit<T>> {
        let core = compression.core.view();
        let mut params = self.clone();
        if compression.bases.iter().any(Option::is_some) {
            let mut ranks = match (&self.ranks, self.max_error) {
                (Some(ranks), _) => ranks.clone(),
                (None, Some(_)) => core.shape().to_vec(),
                (None, None) => self.ranks_above_noise(reader, compression)?,
            };
            for (rank, &width) in ranks.iter_mut().zip(core.shape()) {
                *rank = width.min(*rank);
            }
            params.ranks = Some(ranks);
            // What the bases lose is spent already.
            let left = |bound: f64| (bound.powi(2) - compression.lost.powi(2)).sqrt();
            params.max_error = (self
                .max_error
                .map(|bound| left(bound) / compression.share()))
            .filter(|&bound| check_max_error::<T>(Some(bound)).is_ok());
        }
        let mut fit = params.fit(core)?;
        fit.error = compression.whole_error(fit.error);
        Ok(fit)
    }

    /// The ranks that the sequential start would choose on the whole tensor.
    fn ranks_above_noise<T: Real>(
        &self,
        reader: &Reader<'_, T>,
        compression: &Compression<T>,
    ) -> Result<Vec<usize>> {
        let mut core = compression.core.cast::<f64>();
        let unit = reader.norm().max(f64::MIN_POSITIVE);
        core.as_mut_slice().iter_mut().for_each(|x| *x /= unit);
        let beyond = residual_variance(reader, compression).unwrap_or(f64::INFINITY);
        let variance = noise_variance(core.view())?.min(beyond);
        let mut sizes = reader.shape().to_vec();
        let mut modes = Vec::from_iter(self.modes(sizes.len()));
        modes.sort_by_key(|&mode| sizes[mode]);
        for mode in modes {
            // Sparse slabs can span more entries than an integer counts.
            let size = sizes[mode];
            let columns = (count(&sizes) / size as f64).min((usize::MAX / 2 / size) as f64);
            let mut keep = Keep::above_noise::<T>(variance, [size, columns as usize], 1.0);
            if let Keep::Above(floor) = &mut keep {
                // The core lacks the noise of the columns that the other bases left out.
                *floor -= (columns - (core.len() / core.shape()[mode]) as f64) * variance;
            }
            let basis = ModeBasis::of(core.view(), mode, keep, 1.0)?.vectors;
            core = mode_product(core.view(), basis.t(), mode)?;
            sizes[mode] = basis.cols();
        }
        Ok(sizes)
    }
}

/// The variance of white noise that would leave what the bases lose, in a tensor of norm 1. It is
/// `None` if they leave too few degrees of freedom to tell.
fn residual_variance<T: Real>(reader: &Reader<'_, T>, compression: &Compression<T>) -> Option<f64> {
    let bases = compression.bases.iter().flatten();
    let turns: usize = bases.map(|u| (u.rows() - u.cols()) * u.cols()).sum();
    let freedom = reader.entries() - (compression.core.len() + turns) as f64;
    (freedom > 0.1 * reader.entries()).then(|| compression.lost.powi(2) / freedom)
}

impl<T: Real> Tucker<T> {
    /// As [`transform`](Self::transform), in one pass over a tensor in [slabs](crate::slabs).
    ///
    /// # Errors
    /// As [`transform`](Self::transform); any error from reading the slabs.
    pub fn transform_slabs(&self, slabs: &dyn Slabs<T>, mode: usize) -> Result<Tensor<T>> {
        check_shape(&self.shape(), slabs.shape(), Some(mode))?;
        let mut bases = self.factors.clone();
        bases[mode] = None;
        let coordinates = Reader::new(slabs)?.project(bases)?;
        self.coordinates(coordinates.into_cast(), mode)
    }

    /// Compares a tensor in [slabs](crate::slabs) with the tensor that the model stands for. With
    /// `new_along = Some(mode)`, the slices along `mode` are new, and are compared with the nearest
    /// slices that the model can represent.
    ///
    /// # Errors
    /// As [`transform_slabs`](Self::transform_slabs), except that NaN is an error only with
    /// `new_along`.
    pub fn compare_slabs(
        &self,
        slabs: &dyn Slabs<T>,
        new_along: Option<usize>,
    ) -> Result<Streamed<Comparison>> {
        check_shape(&self.shape(), slabs.shape(), new_along)?;
        let reader = Reader::new(slabs)?;
        let model = match new_along {
            None => self.expansion(),
            Some(mode) => {
                let mut bases = self.factors.clone();
                bases[mode] = None;
                let coordinates = reader.project(bases.clone())?;
                Expansion::Tucker(self.coordinates(coordinates.into_cast(), mode)?, bases)
            }
        };
        Ok(reader.conclude(reader.compare(model)?))
    }

    fn expansion(&self) -> Expansion<T> {
        Expansion::Tucker(self.core.clone(), self.factors.clone())
    }

    /// From a model of the core to one of the tensor.
    fn lifted(self, compression: &Compression<T>) -> Result<Self> {
        let lift = |(mode, factor): (usize, Option<_>)| {
            factor
                .map(|factor| compression.lift(factor, mode))
                .transpose()
        };
        let factors = self.factors.into_iter().enumerate().map(lift);
        let core = Scaled::new(self.core.view())?;
        let scaled = Self::orthonormal(core.view().to_tensor()?, factors.collect::<Result<_>>()?);
        let mut model = scaled.canonical()?;
        model.core = model.core.rescale(core.scale())?;
        Ok(model)
    }
}
