//! The forecasts that a model has to beat.

use anyhow::{Result, ensure};
use polyad_tensor_core::Tensor;

use super::{Forecaster, Split};

/// The three baselines, with their names.
pub const BASELINES: [(&str, Forecaster); 3] = [
    ("training mean", training_mean),
    ("persistence", persistence),
    ("climatology", climatology),
];

/// Forecasts the mean training response.
///
/// # Errors
/// Only if the forecast does not fit in memory.
pub fn training_mean(split: &Split) -> Result<Tensor> {
    periodic_mean(split, 1)
}

/// Forecasts the mean response of the training windows that start in the same calendar month.
///
/// # Errors
/// If a calendar month has test windows and no training window.
pub fn climatology(split: &Split) -> Result<Tensor> {
    periodic_mean(split, 12)
}

/// Forecasts that every month will be like the last one seen.
///
/// # Errors
/// Only if the forecast does not fit in memory.
pub fn persistence(split: &Split) -> Result<Tensor> {
    let test = &split.test;
    let last = test.x.view().size(1)? - 1;
    let repeated = test.x.view().take(1, &vec![last; test.horizon()])?;
    Ok(repeated.reshape(test.y.shape())?)
}

/// For each test window, the mean training response over the starts that agree modulo `period`.
fn periodic_mean(Split { train, test }: &Split, period: usize) -> Result<Tensor> {
    let width = train.y.len() / train.starts.len();
    let mut sums = vec![vec![0.0; width]; period];
    let mut counts = vec![0.0; period];
    for (start, response) in train.starts.iter().zip(train.y.as_slice().chunks(width)) {
        counts[start % period] += 1.0;
        for (sum, value) in sums[start % period].iter_mut().zip(response) {
            *sum += value;
        }
    }

    let mut forecast = Vec::with_capacity(test.y.len());
    for phase in test.starts.iter().map(|start| start % period) {
        ensure!(
            counts[phase] > 0.0,
            "no training window starts in month {} of the year",
            phase + 1
        );
        forecast.extend(sums[phase].iter().map(|sum| sum / counts[phase]));
    }
    Ok(Tensor::from_vec(test.y.shape(), forecast)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::Windows;

    /// A series that rises by 1 each month.
    fn ramp(months: usize, horizon: usize) -> Result<Split> {
        let series = Tensor::from_fn(&[months, 1], |i| i[0] as f64)?;
        Windows::new(series.view(), 3, horizon)?.chronological()
    }

    #[test]
    fn persistence_falls_behind_a_ramp_by_the_horizon() -> Result<()> {
        let split = ramp(25, 3)?;
        assert_eq!(
            split.rmse_by_horizon(&persistence(&split)?)?,
            [1.0, 2.0, 3.0]
        );
        Ok(())
    }

    #[test]
    fn means_come_from_the_training_windows_alone() -> Result<()> {
        // The training responses are 3 to 26, and the test responses 27 to 32.
        let split = ramp(33, 1)?;
        assert_eq!(training_mean(&split)?.as_slice(), [14.5; 6]);
        assert_eq!(
            climatology(&split)?.as_slice(),
            [9.0, 10.0, 11.0, 12.0, 13.0, 14.0]
        );
        Ok(())
    }

    #[test]
    fn climatology_needs_every_calendar_month() -> Result<()> {
        assert!(climatology(&ramp(13, 1)?).is_err());
        Ok(())
    }
}
