//! Sliding windows over a series.

use anyhow::{Result, ensure};
use polyad_regression::Lagged;
use polyad_tensor_core::{Tensor, TensorRef};

/// Pairs of some months and the months that follow them.
#[derive(Debug, Clone)]
pub struct Windows {
    /// The inputs: window × lag × the modes of a month.
    pub x: Tensor,
    /// The responses: window × horizon × the modes of a month. A horizon of 1 has no mode.
    pub y: Tensor,
    /// The month of the series, from 0, in which each window starts.
    pub starts: Vec<usize>,
    pub(super) horizon: usize,
}

impl Windows {
    /// Every window of `lags` input months and the next `horizon` months of `series`, whose mode 0
    /// is time.
    ///
    /// # Errors
    /// If `lags` or `horizon` is 0, or the series is too short for one window.
    pub fn new(series: TensorRef<'_>, lags: usize, horizon: usize) -> Result<Self> {
        let (x, y) = Lagged::new(lags, horizon).windows(series)?;
        let y = if horizon == 1 { y.select(1, 0)? } else { y };
        let y = y.to_tensor()?;
        let starts = Vec::from_iter(0..x.shape()[0]);
        let x = x.to_tensor()?;
        Ok(Self {
            x,
            y,
            starts,
            horizon,
        })
    }

    /// How many months each response holds.
    pub fn horizon(&self) -> usize {
        self.horizon
    }

    pub(super) fn subset(&self, keep: impl Fn(usize) -> bool) -> Result<Self> {
        let count = self.starts.len();
        let kept = Vec::from_iter((0..count).filter(|&i| keep(i)));
        ensure!(!kept.is_empty(), "{count} windows are too few to split");
        Ok(Self {
            x: self.x.view().take(0, &kept)?,
            y: self.y.view().take(0, &kept)?,
            starts: kept.iter().map(|&i| self.starts[i]).collect(),
            horizon: self.horizon,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::Split;

    /// Windows over two series whose value is the number of the month.
    fn calendar(months: usize, horizon: usize) -> Result<Windows> {
        Windows::new(
            Tensor::from_fn(&[months, 2], |i| i[0] as f64)?.view(),
            3,
            horizon,
        )
    }

    #[test]
    fn a_response_follows_its_input() -> Result<()> {
        let windows = calendar(10, 2)?;
        assert_eq!(
            windows.x,
            Tensor::from_fn(&[6, 3, 2], |i| (i[0] + i[1]) as f64)?
        );
        assert_eq!(
            windows.y,
            Tensor::from_fn(&[6, 2, 2], |i| (i[0] + 3 + i[1]) as f64)?
        );
        assert_eq!(
            calendar(10, 1)?.y,
            Tensor::from_fn(&[7, 2], |i| (i[0] + 3) as f64)?
        );
        Ok(())
    }

    #[test]
    fn training_responses_end_just_before_the_test_responses() -> Result<()> {
        let Split { train, test } = calendar(57, 5)?.chronological()?;
        assert_eq!(test.starts, Vec::from_iter(40..50));
        assert_eq!(train.y.as_slice().last(), Some(&42.0));
        assert_eq!(test.y.as_slice().first(), Some(&43.0));
        Ok(())
    }

    #[test]
    fn interleaving_tests_on_every_tenth_window() -> Result<()> {
        let splits = calendar(28, 1)?.interleaved()?;
        assert_eq!(splits.len(), 10);
        assert_eq!(splits[4].test.starts, [4, 14, 24]);
        assert_eq!(splits[4].train.starts.len(), 22);
        assert!(splits[4].train.starts.iter().all(|start| start % 10 != 4));
        Ok(())
    }

    #[test]
    fn short_series_are_refused() -> Result<()> {
        assert!(calendar(7, 5).is_err());
        assert!(calendar(20, 0).is_err());
        assert!(calendar(9, 5)?.chronological().is_err());
        assert!(calendar(9, 5)?.interleaved().is_err());
        Ok(())
    }
}
