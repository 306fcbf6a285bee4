//! Which rows are strays, that a fit leaves out.
//!
//! One far point would take a component for itself, or widen one until it swallows its neighbour.
//! A stray lies beyond a wide gap that only a few rows have crossed, and has no company there. A
//! heavy tail has no such gap, and a small far cluster has company.

use std::sync::Arc;

use polyad_tensor_core::Matrix;
use polyad_tensor_core::parallel::grain;
use rayon::prelude::*;

use super::fence::{Fence, GAP};
use super::kinds::Shape;
use super::sample::Sample;
use crate::{Result, samples};

/// The most that may lie beyond the gap: this share, or else so many rows, up to a tenth of all.
const FAR_SHARE: f64 = 0.02;
const FAR_ROWS: f64 = 10.0;
/// Distinct far rows near each other are a cluster if they are this share of all, or this many.
const COMPANY_SHARE: f64 = 0.025;
const COMPANY: f64 = 5.0;
/// Among more columns than this, and than rows, no one column matters much.
const MANY_COLUMNS: usize = 500;
/// So many rows then place the centre.
const MEASURED_ROWS: usize = 32;

/// The row numbers of `sample`, in pieces that are worth a thread.
fn par_rows(sample: &Sample) -> impl IndexedParallelIterator<Item = usize> {
    (0..sample.x.rows())
        .into_par_iter()
        .with_min_len(grain(8 * sample.x.cols()))
}

impl Fence {
    pub(super) fn around(sample: &Sample, shape: Shape) -> Result<Self> {
        let rows = sample.x.rows();
        let some =
            (sample.x.cols() > rows.max(MANY_COLUMNS) && rows > MEASURED_ROWS && sample.is_even())
                .then(|| sample.select(&samples::spread(rows, MEASURED_ROWS)))
                .transpose()?;
        let measure = |j: usize| {
            let mut quantile = some.as_ref().unwrap_or(sample).quantiles(j);
            let median = quantile(0.5);
            // A column that is mostly one value has no width but that of its other values.
            let tails = [0.1, 0.0].into_iter();
            let mut widths = tails.map(|tail| quantile(1.0 - tail - 2e-9) - quantile(tail));
            (median, widths.find(|&width| width > 0.0).unwrap_or(0.0))
        };
        let columns = (0..sample.x.cols()).into_par_iter().with_min_len(16);
        let (center, widths): (Vec<f64>, Vec<f64>) = columns.map(measure).unzip();
        let widest = widths.iter().copied().fold(0.0, f64::max);
        let unit = |&width: &f64| {
            let width = if shape == Shape::Spherical {
                widest
            } else {
                width
            };
            if width.is_normal() {
                width.recip()
            } else {
                0.0
            }
        };
        let unplaced = Self {
            center,
            units: widths.iter().map(unit).collect(),
            bulk: 0.0,
            havens: Matrix::zeros(0, sample.x.cols())?,
        };
        unplaced.redrawn(sample)
    }

    /// The fence with the same centre and units around another sample.
    pub(super) fn redrawn(self, sample: &Sample) -> Result<Self> {
        let radii: Vec<f64> = par_rows(sample)
            .map(|row| self.distance(sample.x.row(row), &self.center))
            .collect();
        let order = samples::falling(&radii);
        let most = FAR_SHARE.max((FAR_ROWS / sample.population).min(0.1)) + 1e-9;
        let mut far = 0;
        let mut share = 0.0;
        for (place, pair) in order.windows(2).enumerate() {
            share += sample.weights[pair[0]];
            if share > most {
                break;
            }
            if radii[pair[0]] > GAP * radii[pair[1]] && radii[pair[1]] > 0.0 {
                far = place + 1;
            }
        }
        let bulk = radii[order[far]];
        let far = &order[..far];
        let company = (COMPANY_SHARE * sample.population).clamp(2.0, COMPANY);
        let has_company = |&row: &usize| {
            let is_near = |&&other: &&usize| {
                self.distance(sample.x.row(row), sample.x.row(other)) <= 2.0 * bulk
            };
            far.iter().filter(is_near).count() as f64 >= company
        };
        let havens = Vec::from_iter(far.iter().copied().filter(has_company));
        Ok(Self {
            bulk,
            havens: samples::take(sample.x.view(), &havens)?,
            ..self
        })
    }

    /// The rows of `sample` that are no strays.
    pub(super) fn inside(&self, sample: &Arc<Sample>) -> Result<Arc<Sample>> {
        let rows: Vec<usize> = par_rows(sample)
            .filter(|&row| self.holds(sample.x.row(row)))
            .collect();
        if rows.len() == sample.x.rows() {
            return Ok(sample.clone());
        }
        sample.select(&rows).map(Arc::new)
    }
}
