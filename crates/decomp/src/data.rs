//! The tensor that a fit works on: checked, at a safe scale, and with its gaps marked.

use std::ops::Range;

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Real, Scaled, Tensor, TensorCow, TensorRef, distance, vector};
use rayon::prelude::*;

use crate::empty::empty_slices;
use crate::{EmptySlice, Error, Result};

/// Which entries of a tensor are gaps.
#[derive(Clone, Copy)]
pub(crate) struct Mask<'a> {
    /// In row-major order, false at a gap.
    pub observed: Option<&'a [bool]>,
    /// Whether NaN is a gap too.
    pub missing: bool,
}

impl Mask<'_> {
    pub(crate) const NONE: Self = Self {
        observed: None,
        missing: false,
    };
}

/// Checks `x` and passes it to `fit`.
pub(crate) fn with_data<T: Real, R>(
    x: TensorRef<'_, T>,
    mask: Mask<'_>,
    fit: impl FnOnce(Data<'_, T>) -> Result<R>,
) -> Result<R> {
    if x.order() < 2 {
        return Err(Error::OrderTooSmall {
            order: x.order(),
            least: 2,
        });
    }
    let observed = observed(x, mask)?;
    let zeroed = match &observed {
        Some(observed) => TensorCow::Owned(zero_gaps(x, observed)?),
        None => TensorCow::Borrowed(x),
    };
    let scaled = Scaled::new(zeroed.view())?;
    fit(Data {
        x: scaled.view(),
        observed: observed.as_deref(),
        norm: scaled.norm(),
        scale: scaled.scale(),
    })
}

/// Which entries are observed, in row-major order, unless all are.
fn observed<T: Real>(x: TensorRef<'_, T>, mask: Mask<'_>) -> Result<Option<Vec<bool>>> {
    let missing = mask.missing;
    let mut observed = match mask.observed {
        Some(mask) if mask.len() != x.len() => {
            return Err(Error::MaskLength {
                entries: x.len(),
                found: mask.len(),
            });
        }
        Some(mask) => mask.to_vec(),
        None if missing => vec![true; x.len()],
        None => return Ok(None),
    };
    if missing {
        observed
            .iter_mut()
            .zip(x.iter())
            .for_each(|(observed, value)| *observed &= !value.is_nan());
    }
    Ok(observed.contains(&false).then_some(observed))
}

/// Selects rather than multiplies, as a gap may hold NaN.
fn zero_gaps<T: Real>(x: TensorRef<'_, T>, observed: &[bool]) -> Result<Tensor<T>> {
    let mut copy = x.to_tensor()?;
    let gaps = copy
        .as_mut_slice()
        .iter_mut()
        .zip(observed)
        .filter(|(_, observed)| !**observed);
    gaps.for_each(|(value, _)| *value = T::ZERO);
    Ok(copy)
}

/// A finite tensor of order 2 or more. The caller's is `scale · x`.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a, T: Real> {
    /// Zero in the gaps, and contiguous if there are any.
    pub x: TensorRef<'a, T>,
    pub observed: Option<&'a [bool]>,
    pub norm: f64,
    pub scale: f64,
}

impl<'a, T: Real> Data<'a, T> {
    /// A tensor that is already known to be safe.
    pub(crate) fn trusted(x: TensorRef<'a, T>) -> Self {
        Self {
            x,
            observed: None,
            norm: x.norm(),
            scale: 1.0,
        }
    }

    /// The number of observed entries.
    pub(crate) fn readings(&self) -> usize {
        let count = |observed: &[bool]| observed.iter().filter(|&&is_seen| is_seen).count();
        self.observed.map_or(self.x.len(), count)
    }

    /// Checks that some entry is observed.
    pub(crate) fn check_observed(&self) -> Result<()> {
        if self.readings() == 0 {
            return Err(Error::EmptySlice { mode: 0, index: 0 });
        }
        Ok(())
    }

    /// The slices without an observed entry, which is an error if they all are.
    pub(crate) fn empty_slices(&self) -> Result<Vec<EmptySlice>> {
        self.check_observed()?;
        Ok(empty_slices(self.x.shape(), self.observed))
    }

    /// `size/‖x‖`; a model of the zero tensor has no error.
    pub(crate) fn relative(&self, size: f64) -> f64 {
        if self.norm > 0.0 {
            size / self.norm
        } else {
            0.0
        }
    }

    /// Each sample's sum of squared residuals over its observed entries, or NaN if it has none.
    ///
    /// `part(range)` reconstructs those samples of the model.
    pub(crate) fn residuals(
        &self,
        part: impl Fn(Range<usize>) -> Result<Tensor<T>> + Sync,
    ) -> Result<Vec<f64>> {
        /// So many entries are expanded at a time, and stay in the cache.
        const BLOCK: usize = 1 << 16;
        let samples = self.x.shape()[0];
        let width = self.x.len() / samples;
        let of_block = |range: Range<usize>| -> Result<Vec<f64>> {
            let mut misfit = part(range.clone())?.into_vec();
            let readings = self.x.slice(0, range.clone())?.to_contiguous()?;
            let readings = readings.view().as_slice().expect("it is contiguous");
            vector::add_scaled(&mut misfit, -T::ONE, readings);
            let of_sample = |(sample, misfit): (usize, &[T])| {
                let Some(observed) = self.observed else {
                    return vector::dot(misfit, misfit);
                };
                let pairs = misfit.iter().zip(&observed[sample * width..]);
                let seen = pairs.filter(|(_, is_seen)| **is_seen);
                let squares = seen.map(|(misfit, _)| misfit.to_f64().powi(2));
                squares.reduce(|a, b| a + b).unwrap_or(f64::NAN)
            };
            Ok(range.zip(misfit.chunks(width)).map(of_sample).collect())
        };
        let blocks = Vec::from_iter(steps(0..samples, BLOCK.div_ceil(width)));
        let sums = blocks.into_par_iter().map(of_block);
        Ok(sums.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The relative error over the observed entries, from the differences themselves.
    ///
    /// `part(mode, range)` reconstructs those slices of the model, which is never held whole.
    pub(crate) fn error_of(
        &self,
        part: impl Fn(usize, Range<usize>) -> Result<Tensor<T>>,
    ) -> Result<f64> {
        const PARTS: usize = 16;
        let shape = self.x.shape();
        let mode = shape
            .iter()
            .position(|&size| size >= PARTS / 2)
            .unwrap_or(0);
        let size = shape[mode];
        let inner = shape[mode + 1..].iter().product::<usize>();
        let step = size.div_ceil(PARTS).max((1 << 16) / (self.x.len() / size));
        let mut squares = 0.0;
        for range in steps(0..size, step) {
            let mut model = part(mode, range.clone())?;
            if let Some(observed) = self.observed {
                let runs = observed
                    .chunks(size * inner)
                    .flat_map(|block| &block[range.start * inner..range.end * inner]);
                model
                    .as_mut_slice()
                    .iter_mut()
                    .zip(runs)
                    .filter(|(_, seen)| !**seen)
                    .for_each(|(value, _)| *value = T::ZERO);
            }
            squares += distance(self.x.slice(mode, range)?, model.view())?.powi(2);
        }
        Ok(self.relative(squares.sqrt()))
    }
}
