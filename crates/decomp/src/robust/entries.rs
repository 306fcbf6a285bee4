//! The tensor that a robust fit works on, and the sizes of a model's residuals.

use polyad_tensor_core::{Matrix, Random, Real, Tensor};

use crate::Result;
use crate::cp::expand;
use crate::data::Data;

/// Quantiles are read off at most about this many entries.
const SAMPLE: usize = 20_000;
/// The deviation of a Gaussian over the median of its magnitudes.
pub(super) const MEDIAN_TO_DEVIATION: f64 = 1.4826;

/// A contiguous tensor in units of its typical entry. The caller's is `unit · x`.
pub(super) struct Entries<'a> {
    /// Zero in the gaps.
    pub x: Tensor,
    pub observed: Option<&'a [bool]>,
    /// The number of observed entries.
    pub readings: usize,
    pub unit: f64,
    /// Residuals below this size are all alike.
    pub floor: f64,
    /// The row-major positions of some observed entries.
    sample: Vec<usize>,
}

impl<'a> Entries<'a> {
    /// `T` is the precision that the entries were given in.
    pub(super) fn new<T: Real>(data: Data<'a, f64>, tolerance: f64, seed: u64) -> Result<Self> {
        let mut x = data.x.to_tensor()?;
        let readings = data.readings();
        let share = SAMPLE as f64 / readings as f64;
        let mut random = Random::stream(seed, u64::MAX);
        let is_seen = |position: usize| data.observed.is_none_or(|observed| observed[position]);
        let sample: Vec<usize> = (0..x.len())
            .filter(|&position| is_seen(position) && random.uniform() < share)
            .collect();
        let sizes = sample.iter().map(|&position| x.as_slice()[position].abs());
        let mut sizes: Vec<f64> = sizes.filter(|&size| size > 0.0).collect();
        let typical = if sizes.is_empty() {
            1.0
        } else {
            quantile(&mut sizes, 0.5)
        };
        for entry in x.as_mut_slice() {
            *entry = (*entry / typical).clamp(-f64::MAX, f64::MAX);
        }
        Ok(Self {
            x,
            observed: data.observed,
            readings,
            unit: typical * data.scale,
            floor: (10.0 * tolerance).max(10.0 * T::EPSILON),
            sample,
        })
    }

    pub(super) fn is_seen(&self, position: usize) -> bool {
        self.observed.is_none_or(|observed| observed[position])
    }

    /// The dense tensor of `factors`, which is zero if there are none.
    pub(super) fn expand(&self, factors: &[Matrix]) -> Result<Tensor> {
        if factors.is_empty() {
            return Ok(Tensor::zeros(self.x.shape())?);
        }
        expand(&Vec::from_iter(factors.iter().map(Matrix::view)))
    }

    /// The entries of `tensor` at the sampled positions.
    pub(super) fn sampled(&self, tensor: &Tensor) -> Vec<f64> {
        let entries = tensor.as_slice();
        self.sample
            .iter()
            .map(|&position| entries[position])
            .collect()
    }

    /// The magnitudes of the sampled residuals of `model`.
    pub(super) fn residuals(&self, model: &Tensor) -> Vec<f64> {
        let size =
            |&position: &usize| (self.x.as_slice()[position] - model.as_slice()[position]).abs();
        self.sample.iter().map(size).collect()
    }

    /// The deviation of Gaussian noise whose magnitudes have the median of `residuals`.
    pub(super) fn deviation(&self, residuals: &[f64]) -> f64 {
        (MEDIAN_TO_DEVIATION * quantile(&mut residuals.to_vec(), 0.5)).max(self.floor)
    }
}

/// The value that this `share` of `values` lies below, or 0 if there are none.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let place = (share * values.len() as f64) as usize;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}
