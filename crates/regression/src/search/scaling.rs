//! Whether to standardize the inputs, where the caller has not said.

use polyad_tensor_core::Real;

use crate::params::Settings;
use crate::training::Training;
use crate::{Error, Kernel, Result, Search};

/// About this many samples show the orders of magnitude of the inputs.
const PROBES: usize = 128;

/// The sizes of the inputs.
pub(crate) struct Scales {
    samples: usize,
    means: Vec<f64>,
    deviations: Vec<f64>,
}

impl Scales {
    pub(crate) fn new(samples: usize, means: Vec<f64>, variances: &[f64]) -> Self {
        Self {
            samples,
            means,
            deviations: variances.iter().map(|variance| variance.sqrt()).collect(),
        }
    }

    pub(crate) fn of<T: Real>(training: &Training<'_, T>) -> Result<Self> {
        let rows = training.rows();
        let probes = Vec::from_iter(rows.iter().copied().step_by(rows.len().div_ceil(PROBES)));
        let (means, variances) = training.subset(&probes).input_moments()?;
        Ok(Self::new(rows.len(), means, &variances))
    }

    /// Whether a polynomial kernel that has no `gamma` must standardize: far from the origin, its
    /// highest term is lost in the rounding of its values.
    pub(crate) fn overwhelm(&self, settings: &Settings) -> bool {
        match settings.kernel {
            Kernel::Polynomial {
                degree: degree @ 2..,
                gamma: None,
                ..
            } if !settings.scaling_is_given => {
                let offset = self.offset();
                offset > 100.0 && offset.powi(2 * degree as i32) > 1e12
            }
            _ => false,
        }
    }

    /// Runs `search`, also on standardized inputs if that may be much better. Returns the better
    /// search, and leaves its scaling in `settings`.
    pub(crate) fn choose(
        &self,
        settings: &mut Settings,
        search: impl Fn(&Settings) -> Result<Search>,
    ) -> Result<Search> {
        let plain = search(settings);
        // A kernel's values may overflow on the inputs as they are.
        let may_go_on = matches!(plain, Ok(_) | Err(Error::Unsupported(_)));
        if !may_go_on || !self.invite_standardizing(settings) {
            return plain;
        }
        let standardizing = Settings {
            standardize: true,
            ..settings.clone()
        };
        let standardized = search(&standardizing)?;
        match plain {
            Ok(plain) if plain.rmse() <= standardized.rmse() => Ok(plain),
            _ => {
                *settings = standardizing;
                Ok(standardized)
            }
        }
    }

    fn invite_standardizing(&self, settings: &Settings) -> bool {
        // A given ridge or `gamma` is meant in the units of the inputs.
        let ridge_is_open = settings.ridge.is_none() && settings.ridge_grid.is_none();
        let varying = || self.deviations.iter().copied().filter(|&size| size > 0.0);
        let largest = varying().fold(0.0, f64::max);
        let ratio = largest / varying().fold(f64::INFINITY, f64::min);
        match settings.kernel {
            _ if settings.scaling_is_given || settings.standardize || largest == 0.0 => false,
            // With many samples for each input, least squares is nearly the best, in any units
            // that leave it enough digits.
            Kernel::Linear => {
                let is_scarce = self.samples < 20 * self.means.len();
                ridge_is_open && ratio > if is_scarce { 100.0 } else { 1e6 }
            }
            Kernel::Rbf { gamma: None } => ratio > 10.0,
            Kernel::Polynomial { gamma: None, .. } => {
                let is_odd =
                    ratio > 10.0 || self.offset() > 10.0 || !(0.1..10.0).contains(&largest);
                ridge_is_open && is_odd
            }
            _ => false,
        }
    }

    /// The largest distance of an input's mean from 0, in its standard deviations.
    fn offset(&self) -> f64 {
        self.means
            .iter()
            .zip(&self.deviations)
            .filter(|&(_, &deviation)| deviation > 0.0)
            .map(|(mean, deviation)| mean.abs() / deviation)
            .fold(0.0, f64::max)
    }
}
