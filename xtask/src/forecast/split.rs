//! The two ways to split windows into training and test ones, and the error of a forecast.

use anyhow::Result;
use polyad_tensor_core::Tensor;

use super::Windows;
use crate::measure::{mean, rmse};

/// Learns from the training windows of a split, and forecasts the responses of its test windows.
pub type Forecaster = fn(&Split) -> Result<Tensor>;

/// Windows to learn from, and windows to forecast.
#[derive(Debug, Clone)]
pub struct Split {
    /// The windows to learn from.
    pub train: Windows,
    /// The windows to forecast. Their responses are for scoring alone.
    pub test: Windows,
}

impl Split {
    /// The RMSE of a forecast of the test responses.
    ///
    /// # Errors
    /// If it has another shape.
    pub fn rmse(&self, forecast: &Tensor) -> Result<f64> {
        rmse(forecast.view(), self.test.y.view())
    }

    /// The RMSE one month ahead, two months ahead, and so on.
    ///
    /// # Errors
    /// As [`rmse`](Self::rmse).
    pub fn rmse_by_horizon(&self, forecast: &Tensor) -> Result<Vec<f64>> {
        if self.test.horizon() == 1 {
            return Ok(vec![self.rmse(forecast)?]);
        }
        let forecast = forecast.view();
        let truth = self.test.y.view();
        (0..self.test.horizon())
            .map(|ahead| rmse(forecast.select(1, ahead)?, truth.select(1, ahead)?))
            .collect()
    }
}

/// The mean over `splits` of the test RMSE of `forecast`.
///
/// # Errors
/// That of `forecast`, or as [`Split::rmse`].
pub fn mean_rmse(splits: &[Split], forecast: impl Fn(&Split) -> Result<Tensor>) -> Result<f64> {
    let errors = splits.iter().map(|split| split.rmse(&forecast(split)?));
    Ok(mean(errors.collect::<Result<Vec<_>>>()?))
}

impl Windows {
    /// Tests on the last fifth of the windows, and trains on the earlier ones whose responses
    /// share no month with a test response.
    ///
    /// # Errors
    /// If there are too few windows to fill both sides.
    pub fn chronological(&self) -> Result<Split> {
        let cut = 4 * self.starts.len() / 5;
        self.split(|i| i + self.horizon <= cut, |i| i >= cut)
    }

    /// Ten splits, of which the `r`-th tests on the windows with `i mod 10 = r` and trains on the
    /// rest. Neighbouring windows overlap, so this is kinder than
    /// [`chronological`](Self::chronological).
    ///
    /// # Errors
    /// If there are fewer than ten windows.
    pub fn interleaved(&self) -> Result<Vec<Split>> {
        (0..10)
            .map(|r| self.split(|i| i % 10 != r, |i| i % 10 == r))
            .collect()
    }

    fn split(&self, train: impl Fn(usize) -> bool, test: impl Fn(usize) -> bool) -> Result<Split> {
        Ok(Split {
            train: self.subset(train)?,
            test: self.subset(test)?,
        })
    }
}
