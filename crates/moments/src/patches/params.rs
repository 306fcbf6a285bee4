use polyad_tensor_core::{Matrix, Observer, Random, TensorRef, vector};

use super::filters::Patches;
use super::layout::{Layout, Levels, likely_channel_mode};
use crate::error::{check_parameter, check_positive, check_supported};
use crate::linear::orient;
use crate::{Directions, Error, Labels, PatchFeatures, Result, samples};

const FILTERS: usize = 32;

/// The parameters of features of patches. Start from [`PatchFeatures::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct PatchFeaturesParams {
    patch: Option<usize>,
    filters: Option<usize>,
    grid: Option<usize>,
    channel_mode: Option<usize>,
    directions: Directions,
    shrinkage: f64,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

impl PatchFeatures {
    /// The default parameters.
    pub fn params() -> PatchFeaturesParams {
        PatchFeaturesParams {
            patch: None,
            filters: None,
            grid: None,
            channel_mode: None,
            directions: Directions::SecondOrder,
            shrinkage: 0.1,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl PatchFeaturesParams {
    /// The side of a patch. Default: about a quarter of each side, from 3 to 7 for images and to 25
    /// for signals.
    pub fn patch(self, patch: usize) -> Self {
        Self {
            patch: Some(patch),
            ..self
        }
    }

    /// The number of filters. Default: 32, or fewer if there are not so many distinct filters.
    pub fn filters(self, filters: usize) -> Self {
        Self {
            filters: Some(filters),
            ..self
        }
    }

    /// The number of cells along each side. Responses are averaged within each cell, so a single
    /// cell ignores their position. Default: one cell for every two positions of a patch, up to 6;
    /// or a single cell, if that predicts better.
    pub fn grid(self, grid: usize) -> Self {
        Self {
            grid: Some(grid),
            ..self
        }
    }

    /// The mode of the channels, which is 1 or the last. For a tensor of four modes the default is
    /// the last, unless the shape is like `N × 3 × 32 × 32`. A tensor of three modes has no
    /// channels by default, unless one mode of a sample has at most 4 entries and the other at
    /// least four times as many.
    pub fn channel_mode(self, mode: usize) -> Self {
        Self {
            channel_mode: Some(mode),
            ..self
        }
    }

    /// Where the filters come from: the second-order cross-moments, which is the default, or
    /// [`Directions::Random`] as the baseline.
    pub fn directions(self, directions: Directions) -> Self {
        Self { directions, ..self }
    }

    /// How far the whitening of the patches moves each variance to their mean, from 0 to 1.
    /// Default: 0.1.
    pub fn shrinkage(self, shrinkage: f64) -> Self {
        Self { shrinkage, ..self }
    }

    /// The seed of every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns filters from the samples along mode 0 of `images`, and from their labels, which are
    /// classes or numbers. Each moment is estimated from some thousands of random patches, however
    /// many samples there are.
    ///
    /// # Errors
    /// Samples that are not signals or images, or are smaller than a patch; one class only, or
    /// constant labels or samples; more filters asked for than there are distinct ones; directions
    /// of order 3 or of pairs; sizes that disagree; a number that is not finite.
    pub fn fit<'a>(
        &self,
        images: TensorRef<'_>,
        y: impl Into<Labels<'a>>,
    ) -> Result<PatchFeatures> {
        let y = y.into();
        let count = self.filters.unwrap_or(FILTERS);
        check_positive("the number of filters", count)?;
        let is_share = (0.0..=1.0).contains(&self.shrinkage);
        check_parameter("the shrinkage", self.shrinkage, is_share, "from 0 to 1")?;
        if !matches!(
            self.directions,
            Directions::SecondOrder | Directions::Random
        ) {
            return Err(Error::Unsupported(
                "the filters of patches are of order 2, or random",
            ));
        }
        let shape = images.shape().get(1..).unwrap_or_default();
        let channel_mode = self.channel_mode.or(likely_channel_mode(shape));
        let layout = Layout::new(shape, channel_mode, self.patch, self.grid)?;
        let images = images.to_contiguous()?;
        let x = images.view().as_matrix(1)?;
        samples::check(x)?;
        y.check(x.rows())?;
        y.check_varied()?;

        self.observer.report("whitening", 0, 1, None)?;
        let levels = Levels::of(x, &layout, self.seed)?;
        let patches = Patches {
            x,
            layout: &layout,
            levels: &levels,
            seed: self.seed,
        };
        let whitening = patches.whitening(self.shrinkage)?;
        let directions = if self.directions == Directions::Random {
            let mut directions: Matrix =
                Random::new(self.seed).normal_matrix(count, whitening.cols())?;
            directions
                .iter_rows_mut()
                .for_each(|row| _ = vector::normalize(row));
            directions
        } else {
            let found = patches.directions(y, &whitening, count, &self.observer)?;
            let advice = "the others would be copies; ask for fewer, or take larger patches";
            check_supported("filters", self.filters.unwrap_or(0), found.len(), advice)?;
            Matrix::from_vec(found.len(), whitening.cols(), found.concat())?
        };
        let mut filters = whitening.view().matmul(directions.t())?;
        orient(&mut filters);
        let features = PatchFeatures {
            layout,
            levels,
            filters,
        };
        match self.grid {
            Some(_) => Ok(features),
            None => features.choose_grid(x, y, self.seed, &self.observer),
        }
    }
}
