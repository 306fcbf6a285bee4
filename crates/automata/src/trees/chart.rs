//! The inside and outside passes over the spans of a string, for any form of rules.

use std::ops::Range;

use polyad_tensor_core::{Matrix, vector};

use super::scaled::{log_form, rescale};
use crate::{Error, Result};

/// One way to cut a span in two: the cells of the parts, and the factor that brings their product
/// to the scale of the whole.
pub(super) struct Split {
    pub left: usize,
    pub right: usize,
    pub weight: f64,
}

/// Rules, as the two passes use them. The matrices have a row for each [`cell`].
pub(super) trait ChartRules {
    fn root(&self) -> &[f64];

    /// Writes the inside vector of one symbol.
    fn leaf(&self, cell: usize, symbol: u32, out: &mut [f64]);

    /// Writes the inside vector of a longer span over zeros.
    fn up(&self, cell: usize, splits: &[Split], inside: &Matrix, out: &mut [f64]);

    /// Adds what the span with the outside vector `above` passes to its parts.
    fn down(
        &self,
        cell: usize,
        splits: &[Split],
        inside: &Matrix,
        above: &[f64],
        outside: &mut Matrix,
    );
}

/// The place of a span that is not empty.
pub(super) fn cell(span: Range<usize>) -> usize {
    span.end * (span.end - 1) / 2 + span.start
}

/// The spans of a string, the narrowest first.
pub(super) fn spans(len: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (1..=len).flat_map(move |width| (0..=len - width).map(move |start| start..start + width))
}

/// The inside and outside vectors of every span of a string. Start from
/// [`Wta::chart`](super::Wta::chart).
///
/// Each inside vector has its own scale, and each outside vector the matching one, so that their
/// product is a marginal and no string is too long.
#[derive(Debug, Clone)]
pub struct TreeChart {
    len: usize,
    inside: Matrix,
    outside: Matrix,
    logs: Vec<f64>,
    /// The sign of the total, and the log of its magnitude.
    total: (f64, f64),
}

impl TreeChart {
    pub(super) fn new(rules: &impl ChartRules, symbols: &[u32]) -> Result<Self> {
        let mut chart = Self::inside_only(rules, symbols)?;
        chart.outside = Matrix::zeros(chart.inside.rows(), chart.inside.cols())?;
        let (sign, _) = chart.total;
        if sign == 0.0 {
            return Ok(chart);
        }
        let top = cell(0..chart.len);
        let total = vector::dot(rules.root(), chart.inside.row(top));
        vector::add_scaled(chart.outside.row_mut(top), total.recip(), rules.root());
        for span in spans(chart.len).rev().filter(|span| span.len() > 1) {
            let place = cell(span.clone());
            if chart.logs[place].is_finite() {
                let splits = splits(&chart.logs, span, chart.logs[place]);
                let above = chart.outside.row(place).to_vec();
                rules.down(place, &splits, &chart.inside, &above, &mut chart.outside);
            }
        }
        Ok(chart)
    }

    pub(super) fn inside_only(rules: &impl ChartRules, symbols: &[u32]) -> Result<Self> {
        let len = symbols.len();
        let width = rules.root().len();
        if len == 0 {
            return Err(Error::Unsupported(
                "a tree has at least one leaf, but the string is empty",
            ));
        }
        let mut inside = Matrix::zeros(len.saturating_mul(len + 1) / 2, width)?;
        let mut logs = vec![f64::NEG_INFINITY; inside.rows()];
        for span in spans(len) {
            let place = cell(span.clone());
            let mut out = vec![0.0; width];
            let mut log = 0.0;
            if span.len() == 1 {
                rules.leaf(place, symbols[span.start], &mut out);
            } else {
                let parts = (span.start + 1..span.end)
                    .map(|cut| logs[cell(span.start..cut)] + logs[cell(cut..span.end)]);
                log = parts.fold(f64::NEG_INFINITY, f64::max);
                rules.up(place, &splits(&logs, span, log), &inside, &mut out);
            }
            logs[place] = log + rescale(&mut out)?;
            inside.row_mut(place).copy_from_slice(&out);
        }
        let top = cell(0..len);
        let total = log_form(vector::dot(rules.root(), inside.row(top)), logs[top])?;
        Ok(Self {
            len,
            inside,
            outside: Matrix::zeros(0, 0)?,
            logs,
            total,
        })
    }

    /// The sign of the sum of `f` over the trees of the string, and the log of its magnitude.
    pub fn log_total(&self) -> (f64, f64) {
        self.total
    }

    /// The share of the total that comes from trees with a node over `span`. It is 0 if the total
    /// is, and for a span that is empty or reaches outside the string.
    pub fn marginal(&self, span: Range<usize>) -> f64 {
        self.state_marginals(span).sum()
    }

    /// The [`marginal`](Self::marginal), divided among the states of that node.
    pub fn state_marginals(&self, span: Range<usize>) -> impl Iterator<Item = f64> {
        let place = (!span.is_empty() && span.end <= self.len).then(|| cell(span));
        place
            .into_iter()
            .flat_map(|place| self.inside.row(place).iter().zip(self.outside.row(place)))
            .map(|(inside, outside)| inside * outside)
    }
}

/// The splits of `span` whose parts are not zero, for a whole whose scale is `log`.
fn splits(logs: &[f64], span: Range<usize>, log: f64) -> Vec<Split> {
    let parts = (span.start + 1..span.end).map(|cut| (cell(span.start..cut), cell(cut..span.end)));
    parts
        .filter(|&(left, right)| (logs[left] + logs[right]).is_finite())
        .map(|(left, right)| Split {
            left,
            right,
            weight: (logs[left] + logs[right] - log).exp(),
        })
        .collect()
}
