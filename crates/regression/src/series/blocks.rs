//! Folds of neighbouring windows, and the steps that each of them may learn from.

use std::ops::Range;

use crate::Split;

const FOLDS: usize = 5;

/// The windows of a series: window `i` forecasts `horizon` steps from step `i + lags`.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub steps: usize,
    pub lags: usize,
    pub horizon: usize,
}

impl Frame {
    pub(super) fn windows(self) -> usize {
        self.steps + 1 - self.lags - self.horizon
    }

    /// The first step that each of `windows` forecasts.
    pub(super) fn origins(self, windows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        windows
            .into_iter()
            .map(|window| window + self.lags)
            .collect()
    }

    /// Five runs of windows, or one for each window if there are fewer.
    pub(super) fn blocks(self) -> Vec<Range<usize>> {
        let count = FOLDS.min(self.windows());
        let bound = |block: usize| block * self.windows() / count;
        (0..count)
            .map(|block| bound(block)..bound(block + 1))
            .collect()
    }

    /// The fold that holds out `block`. Windows that forecast some of the same steps are not learnt
    /// from either, unless that leaves less than half.
    pub(super) fn split(self, block: Range<usize>) -> Split {
        let outside = |margin: usize| {
            let near = block.start.saturating_sub(margin)..block.end + margin;
            Vec::from_iter((0..self.windows()).filter(|window| !near.contains(window)))
        };
        let apart = outside(self.horizon - 1);
        Split {
            train: if 2 * apart.len() >= self.windows() {
                apart
            } else {
                outside(0)
            },
            test: block.collect(),
        }
    }

    /// Whether each step is covered by a training window of `split`, and not forecast by it.
    pub(super) fn known(self, split: &Split) -> Vec<bool> {
        let mut known = vec![false; self.steps];
        for &start in &split.train {
            known[start..][..self.lags + self.horizon].fill(true);
        }
        for &start in &split.test {
            known[start + self.lags..][..self.horizon].fill(false);
        }
        known
    }
}
