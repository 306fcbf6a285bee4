//! How well each rank predicts entries that its fit never saw.

use polyad_tensor_core::{Random, Real, Tensor};

use crate::cp::solve;
use crate::data::Data;
use crate::{Cp, CpParams, Result};

/// The share of the observed entries that is hidden, and the most that are.
const HIDDEN: f64 = 0.1;
const MOST_HIDDEN: f64 = 10_000.0;
/// Each fit continues the one before it, so few sweeps do.
const SWEEPS: usize = 30;
const TOLERANCE: f64 = 1e-4;

/// Fits of rising rank to the data without some of its entries.
pub(super) struct Blind<'a, T: Real> {
    data: Data<'a, T>,
    /// The data with zeros at the hidden entries too, and where it is still observed.
    shown: Tensor<T>,
    is_shown: Vec<bool>,
    /// The row-major positions and the values of the hidden entries.
    hidden: Vec<(usize, f64)>,
    last: Option<Cp<T>>,
}

impl<'a, T: Real> Blind<'a, T> {
    pub(super) fn new(data: Data<'a, T>, seed: u64) -> Result<Self> {
        let mut shown = data.x.to_tensor()?;
        let mut is_shown = data
            .observed
            .map_or_else(|| vec![true; shown.len()], <[bool]>::to_vec);
        let mut unseen = data.readings();
        let wanted = (HIDDEN * unseen as f64).ceil().min(MOST_HIDDEN) as usize;
        let wanted = wanted.min(unseen.saturating_sub(1));
        let mut random = Random::stream(seed, u64::MAX);
        let mut hidden = Vec::with_capacity(wanted);
        for (position, entry) in shown.as_mut_slice().iter_mut().enumerate() {
            if !is_shown[position] {
                continue;
            }
            if random.below(unseen) < wanted - hidden.len() {
                hidden.push((position, std::mem::replace(entry, T::ZERO).to_f64()));
                is_shown[position] = false;
            }
            unseen -= 1;
        }
        Ok(Self {
            data,
            shown,
            is_shown,
            hidden,
            last: None,
        })
    }

    /// The relative error on the hidden entries at `rank`, which is one above the last.
    pub(super) fn error_at(&mut self, params: &CpParams, rank: usize) -> Result<f64> {
        let params = params.brief(rank, self.last.as_ref());
        let params = params.restarts(0).max_sweeps(SWEEPS).tolerance(TOLERANCE);
        let data = Data {
            x: self.shown.view(),
            observed: Some(&self.is_shown),
            norm: self.shown.view().norm(),
            scale: self.data.scale,
        };
        let model = self.last.insert(solve::fit(&params, data)?.model);
        let mut misfit = 0.0;
        let mut squares = 0.0;
        for &(position, value) in &self.hidden {
            let index = self.data.x.index_at(position);
            let term = |(r, weight): (usize, &T)| {
                let entries = model.factors().iter().zip(&index);
                let product: f64 = entries
                    .map(|(factor, &i)| factor[[i, r]].to_f64())
                    .product();
                product * (weight.to_f64() / self.data.scale)
            };
            let predicted: f64 = model.weights().iter().enumerate().map(term).sum();
            misfit += (predicted - value).powi(2);
            squares += value * value;
        }
        Ok(if squares > 0.0 {
            (misfit / squares).sqrt()
        } else {
            f64::from(misfit > 0.0)
        })
    }
}
