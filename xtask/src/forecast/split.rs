//! Training and test windows, and the error of a forecast.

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
        let (forecast, truth) = (forecast.view(), self.test.y.view());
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
