//! The ranks of a tensor of whose spectra only the leading values can be had.

use polyad_tensor_core::{Random, Real};

use super::TuckerParams;
use crate::Result;
use crate::basis::{Keep, noise_threshold, resolution};
use crate::source::Source;

/// The most that a rank can be, and that the ranks can multiply to.
const LARGEST_RANK: usize = 32;
const LARGEST_CORE: usize = 1 << 16;
/// At a cliff the squared singular values fall by this factor, and along a plateau by less.
const CLIFF: f64 = 4.0;

/// For each compressed mode, the number of singular values that stand above the noise, up to a cap.
pub(super) fn ranks<T: Real>(params: &TuckerParams, source: &Source<'_, T>) -> Result<Vec<usize>> {
    let mut ranks = source.shape().to_vec();
    let modes = Vec::from_iter(params.modes(ranks.len()));
    let core = |cap: usize| {
        let capped = modes.iter().map(|&mode| ranks[mode].min(cap));
        capped.fold(1, usize::saturating_mul)
    };
    let cap = (2..=LARGEST_RANK).rfind(|&cap| core(cap) <= LARGEST_CORE);
    let cap = cap.unwrap_or(1);
    let mut spectra = Vec::new();
    for (step, &mode) in modes.iter().enumerate() {
        params.observer.report("spectra", step, modes.len(), None)?;
        spectra.push(Spectrum::new(source, mode, cap + 1, params.seed)?);
    }
    // A short mode may be all signal, so the least estimate counts.
    let estimates = spectra.iter().map(Spectrum::noise);
    let noise = estimates.fold(f64::INFINITY, f64::min);
    for (&mode, spectrum) in modes.iter().zip(&spectra) {
        let rank = spectrum.above(noise).clamp(1, cap);
        ranks[mode] = spectrum.cliff(cap).map_or(rank, |cliff| cliff.min(rank));
    }
    Ok(ranks)
}

/// The leading squared singular values of an unfolding without its empty columns.
struct Spectrum {
    squares: Vec<f64>,
    /// The sum of all the squares.
    total: f64,
    /// The squares up to this are rounding.
    rounding: f64,
    short: usize,
    long: usize,
}

impl Spectrum {
    fn new<T: Real>(source: &Source<'_, T>, mode: usize, count: usize, seed: u64) -> Result<Self> {
        let rows = source.shape()[mode];
        let cols = source.fibres(mode)?.max(1);
        let none = vec![None; source.shape().len()];
        let keep = Keep::Rank(count.min(rows));
        let random = Random::stream(seed, mode as u64);
        let basis = source.partial_basis(&none, mode, keep, None, random)?;
        let total = source.norm().powi(2);
        Ok(Self {
            squares: basis.values.iter().map(|value| value * value).collect(),
            total,
            rounding: resolution::<T>() * total,
            short: rows.min(cols),
            long: rows.max(cols),
        })
    }

    /// The squared norm of the noise, if that is white: what the tail implies beyond the last value
    /// that stands above its own tail. Half of the values must be left, or else only rounding.
    fn noise(&self) -> f64 {
        let mut noise = self.total;
        let mut tail = self.total;
        for (signal, &square) in (1..self.short).zip(&self.squares) {
            tail -= square;
            if tail <= self.rounding {
                return 0.0;
            }
            let freedom = (self.short - signal) as f64 * (self.long - signal) as f64;
            let implied = tail * self.cells() / freedom;
            if 2 * signal <= self.short && square > self.threshold(implied) {
                noise = implied;
            }
        }
        noise
    }

    fn cells(&self) -> f64 {
        self.short as f64 * self.long as f64
    }

    fn threshold(&self, noise: f64) -> f64 {
        noise_threshold(noise / self.cells(), self.short, self.short * self.long)
    }

    /// The number of values that white noise of the squared norm `noise` cannot produce.
    fn above(&self, noise: f64) -> usize {
        let floor = self.threshold(noise).max(self.rounding);
        self.squares.partition_point(|&square| square > floor)
    }

    /// The number of values above a cliff, if a plateau runs from its foot to beyond the cap.
    /// Scattered entries make such a plateau, which is higher than white noise of their norm.
    fn cliff(&self, cap: usize) -> Option<usize> {
        let end = *self.squares.get(cap)?;
        (1..=cap / 2).rfind(|&rank| {
            let foot = self.squares[rank];
            self.squares[rank - 1] > CLIFF * foot && foot < CLIFF * end
        })
    }
}
