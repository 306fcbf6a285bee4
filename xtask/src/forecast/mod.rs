//! The protocol for forecasting monthly series: scaling, windows, splits and baselines.
//!
//! ```
//! use polyad_tensor_core::Tensor;
//! use xtask::forecast::{Windows, climatology, standardise};
//!
//! let seasons = Tensor::from_fn(&[120, 4], |i| ((i[0] + i[1]) % 12) as f64)?;
//! let split = Windows::new(standardise(seasons)?.view(), 3, 5)?.chronological()?;
//! assert!(split.rmse(&climatology(&split)?)? < 1e-12);
//! # Ok::<(), anyhow::Error>(())
//! ```

mod baselines;
pub(crate) mod comparison;
mod split;
mod windows;

use anyhow::{Result, ensure};
use polyad_tensor_core::Tensor;

pub use baselines::{BASELINES, climatology, persistence, training_mean};
pub use split::{Forecaster, Split, mean_rmse};
pub use windows::Windows;

use crate::measure::mean;

/// Gives each series along mode 0 a mean of 0 and a variance of 1 (dividing by its length).
///
/// The protocol scales over all months, test months included. That fixes the unit of the error,
/// which is the same for every method.
///
/// # Errors
/// If a value is not finite, or a series is constant.
pub fn standardise(mut series: Tensor) -> Result<Tensor> {
    series.view().check_finite()?;
    let width = series.len() / series.view().size(0)?;
    for start in 0..width {
        let values = series.as_slice()[start..].iter().step_by(width);
        let centre = mean(values.clone().copied());
        let spread = mean(values.map(|value| (value - centre).powi(2))).sqrt();
        // Rounding in the mean leaves a constant series a spread of a few units in the last place.
        ensure!(
            spread > 1e-12 * centre.abs(),
            "series {:?} is constant, so it cannot be standardised",
            &series.view().index_at(start)[1..]
        );
        for value in series.as_mut_slice()[start..].iter_mut().step_by(width) {
            *value = (*value - centre) / spread;
        }
    }
    Ok(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_series_is_scaled_on_its_own() -> Result<()> {
        let series = Tensor::from_vec(&[2, 2], vec![1.0, 50.0, 3.0, 10.0])?;
        assert_eq!(standardise(series)?.as_slice(), [-1.0, 1.0, 1.0, -1.0]);
        Ok(())
    }

    #[test]
    fn a_constant_series_is_refused() -> Result<()> {
        let series = Tensor::from_vec(&[3, 2], vec![1.0, 0.1, 2.0, 0.1, 3.0, 0.1])?;
        let message = standardise(series).unwrap_err().to_string();
        assert!(message.contains("series [1] is constant"), "{message}");
        Ok(())
    }
}
