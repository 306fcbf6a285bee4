//! Stein features of patches: convolutional filters from cross-moments, and a classifier on them.

mod classifier;
mod filters;
mod grid;
mod layout;
mod params;
mod record;

pub use classifier::{PatchClassifier, PatchClassifierParams};
use layout::{Canvas, Layout, Levels};
pub use params::PatchFeaturesParams;
use polyad_tensor_core::parallel::{steps, vectorize};
use polyad_tensor_core::{
    Matrix, MatrixMut, MatrixRef, ShapeDisplay, Tensor, TensorCow, TensorRef,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, samples};

/// Convolutional features of images or signals, learnt with no gradient descent.
///
/// The filters are the extreme eigenvectors of `E[y ⊗ S₂(patch)]` under the Gaussian score, for
/// each class and each region of the image. A feature is the square root of the mean positive or
/// negative part of one filter's response in one cell of a grid.
///
/// Samples lie along mode 0: `N × length` for signals and `N × height × width` for images, with
/// any [channels](PatchFeaturesParams::channel_mode) in one more mode.
///
/// ```
/// use polyad_moments::{
///     PatchFeatures,
///     tensor_core::{Random, Tensor},
/// };
///
/// // Stripes of any phase, which run across or down.
/// let mut random = Random::new(0);
/// let phases = Vec::from_iter((0..40).map(|_| 6.3 * random.uniform()));
/// let images = Tensor::from_fn(&[40, 12, 12], |at| (at[1 + at[0] % 2] as f64 + phases[at[0]]).sin())?;
/// let classes = Vec::from_iter((0..40).map(|i| i % 2));
/// let features = PatchFeatures::params().filters(4).grid(2).fit(images.view(), &classes)?;
/// assert_eq!(features.filters()?.shape(), [4, 3, 3, 1]);
/// assert_eq!(features.transform(images.view())?.shape(), [40, 2 * 2 * 2 * 4]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "record::Record", try_from = "record::Record")]
pub struct PatchFeatures {
    layout: Layout,
    levels: Levels,
    /// A column of weights on a centred and scaled patch for each filter.
    filters: Matrix,
}

impl PatchFeatures {
    /// The number of features: two for each filter in each cell.
    pub fn count(&self) -> usize {
        self.layout.rows.cells * self.layout.columns.cells * 2 * self.filter_count()
    }

    /// The number of filters.
    pub fn filter_count(&self) -> usize {
        self.filters.cols()
    }

    /// The shape of a sample.
    pub fn sample_shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The mode of the channels that was given or inferred, if there is one.
    pub fn channel_mode(&self) -> Option<usize> {
        self.layout.channel_mode
    }

    /// The length of a patch along each side. An image has two sides, and a signal has one.
    pub fn patch(&self) -> Vec<usize> {
        self.layout.sides().iter().map(|side| side.patch).collect()
    }

    /// The number of cells along each side.
    pub fn grid(&self) -> Vec<usize> {
        self.layout.sides().iter().map(|side| side.cells).collect()
    }

    /// The median of each channel, which is subtracted before the filters are applied. Each side is
    /// padded with the median, by `⌊(patch + 1) / 4⌋` pixels at both ends.
    pub fn centers(&self) -> &[f64] {
        &self.levels.centers
    }

    /// The filters, as a tensor `filters × patch… × channels` with the strongest filter first. They
    /// are weights on a patch from which the [centers](Self::centers) have been subtracted.
    ///
    /// # Errors
    /// The filters do not fit in memory.
    pub fn filters(&self) -> Result<Tensor> {
        let channels = self.layout.channels();
        let weights =
            Matrix::from_fn(self.filter_count(), self.filters.rows(), |filter, entry| {
                self.filters[[entry, filter]] * self.levels.scales[entry % channels]
            })?;
        Ok(weights
            .into_tensor(&[vec![self.filter_count()], self.patch(), vec![channels]].concat())?)
    }

    /// A row of features for each sample: cell by cell, the positive parts of all filters and then
    /// their negative parts. The samples may also be flattened.
    ///
    /// # Errors
    /// Samples whose shape is not that of the training samples; an entry that is not finite; too
    /// many features for memory.
    pub fn transform(&self, images: TensorRef<'_>) -> Result<Matrix> {
        let images = self.checked(images)?;
        self.apply(images.view().as_matrix(1)?)
    }

    fn checked<'a>(&self, images: TensorRef<'a>) -> Result<TensorCow<'a, f64>> {
        let shape = images.shape().get(1..).unwrap_or_default();
        if shape != self.sample_shape() && shape != [self.sample_shape().iter().product::<usize>()]
        {
            return Err(Error::SampleShapeMismatch {
                expected: ShapeDisplay(self.sample_shape()).to_string(),
                found: ShapeDisplay(shape).to_string(),
            });
        }
        let images = images.to_contiguous()?;
        samples::check(images.view().as_matrix(1)?)?;
        Ok(images)
    }

    /// The features of flattened samples that have been checked.
    fn apply(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        // The samples that share one set of buffers.
        const RUN: usize = 16;
        let mut features = Matrix::zeros(x.rows(), self.count())?;
        let runs = features.as_mut_slice().par_chunks_mut(RUN * self.count());
        runs.enumerate().try_for_each(|(run, out)| {
            self.convolve(x.row_range(run * RUN..x.rows().min((run + 1) * RUN)), out)?;
            Ok::<_, Error>(samples::check_range(out)?)
        })?;
        Ok(features)
    }

    /// Writes the features of the samples `x` to `out`, which holds zeros.
    fn convolve(&self, x: MatrixRef<'_>, out: &mut [f64]) -> Result<()> {
        let Layout { rows, columns, .. } = self.layout;
        let row_windows = rows.windows();
        let column_windows = columns.windows();
        let filters = self.filter_count();
        let panel = samples::PANEL.min(self.layout.positions());
        let mut canvas = Canvas::new(&self.layout, &self.levels)?;
        let mut patches = Matrix::zeros(panel, self.layout.patch_len())?;
        let mut responses = Matrix::zeros(panel, filters)?;
        let place = |position: usize| {
            (
                position / columns.positions(),
                position % columns.positions(),
            )
        };
        for (sample, out) in out.chunks_exact_mut(self.count()).enumerate() {
            canvas.load(x, sample);
            for positions in steps(0..self.layout.positions(), panel) {
                for (position, patch) in positions.clone().zip(patches.iter_rows_mut()) {
                    let (row, column) = place(position);
                    canvas.copy_patch(row, column, patch);
                }
                let entries = &mut responses.as_mut_slice()[..positions.len() * filters];
                MatrixMut::new(positions.len(), filters, entries)?.assign_product(
                    patches.view().row_range(0..positions.len()),
                    self.filters.view(),
                );
                vectorize(
                    #[inline(always)]
                    || {
                        for (position, response) in positions.zip(responses.iter_rows()) {
                            let (row, column) = place(position);
                            for &(cell_row, row_weight) in &row_windows[row] {
                                for &(cell_column, column_weight) in &column_windows[column] {
                                    let cell = cell_row * columns.cells + cell_column;
                                    let sums = &mut out[2 * filters * cell..][..2 * filters];
                                    add_parts(sums, row_weight * column_weight, response);
                                }
                            }
                        }
                    },
                );
            }
            out.iter_mut().for_each(|mean| *mean = mean.sqrt());
        }
        Ok(())
    }
}

/// Adds the positive parts of `weight · responses` to the first half of `sums`, and the negative
/// parts to the second. A response that has overflowed leaves a sum that is not finite.
#[inline(always)]
fn add_parts(sums: &mut [f64], weight: f64, responses: &[f64]) {
    let (positives, negatives) = sums.split_at_mut(responses.len());
    for ((positive, negative), response) in positives.iter_mut().zip(negatives).zip(responses) {
        let term = weight * response;
        let above = if term > 0.0 { term } else { 0.0 };
        *positive += above;
        *negative += above - term;
    }
}
