//! Features for a settled number and shrinkage.

use std::sync::Mutex;

use polyad_tensor_core::{Matrix, vector};

use super::directions::{self, Classes, Direction};
use super::whitening::{Axes, Shrunken};
use crate::score::{Inputs, Space};
use crate::{
    CrossMoments, Directions, Labels, Moments, Nonlinearity, Projection, Reported, Result,
    ScoreModel, SteinFeatures, SteinFeaturesParams,
};

/// The most dimensions that an exact whitening keeps unless more are asked for or needed, and the
/// labels that each of them needs in each class.
pub(super) const DIMENSIONS: usize = 50;
const LABELS_PER_DIMENSION: usize = 3;
/// Under shrinkage, the Gaussian cross-moments of order 2 cover so many leading coordinates.
const SHRUNKEN_DIMENSIONS: usize = 200;

/// How many features to find.
#[derive(Clone, Copy)]
pub(super) enum Count {
    Exactly(usize),
    /// Fewer, if the dimensions give no more.
    AtMost(usize),
}

/// The sizes of a fit.
struct Sizes<'a> {
    params: &'a SteinFeaturesParams,
    count: Count,
    /// The classes, pairs or outputs that take turns.
    groups: usize,
    labels_per_class: usize,
}

impl<'a> Sizes<'a> {
    fn new(params: &'a SteinFeaturesParams, count: Count, outputs: usize, labels: usize) -> Self {
        let groups = match params.directions {
            Directions::Pairs => (outputs * (outputs - 1)).max(1),
            Directions::Random => usize::MAX,
            _ => outputs,
        };
        Self {
            params,
            count,
            groups,
            labels_per_class: labels,
        }
    }

    /// The features that one direction gives.
    fn copies(&self) -> usize {
        1 + usize::from(self.params.nonlinearity == Nonlinearity::Split)
    }

    /// The dimensions that the features cannot do without.
    fn needed(&self) -> usize {
        match self.count {
            Count::Exactly(count) => count.div_ceil(self.copies()).div_ceil(self.groups),
            Count::AtMost(_) => 1,
        }
    }

    /// The dimensions to seek directions in, where nothing but their number guards against noise.
    fn supported(&self, most: usize) -> usize {
        let supported = (self.labels_per_class / LABELS_PER_DIMENSION).min(most);
        let dimensions = self.params.dimensions;
        dimensions.unwrap_or(supported.max(self.needed()))
    }

    /// The same for the Gaussian moments of classes under shrinkage.
    fn shrunken(&self, whitening: &Shrunken) -> usize {
        let most = SHRUNKEN_DIMENSIONS.max(self.needed());
        whitening.variances.len().min(most)
    }

    fn features(&self, dimensions: usize) -> usize {
        match self.count {
            Count::Exactly(count) => count,
            Count::AtMost(count) => {
                count.min(self.groups.saturating_mul(dimensions * self.copies()))
            }
        }
    }

    /// The features along the directions that `find` gives in the first `dimensions` coordinates.
    fn assemble(
        &self,
        whitening: Projection,
        shrinkage: f64,
        dimensions: usize,
        find: impl FnOnce(usize) -> Result<Vec<Direction>>,
    ) -> Result<SteinFeatures> {
        let count = self.features(dimensions);
        let copies = self.copies();
        let mut directions = Matrix::zeros(count, whitening.outputs())?;
        let mut offsets = Vec::new();
        let found = if count == 0 {
            Vec::new()
        } else {
            find(count.div_ceil(copies))?
        };
        for (feature, row) in directions.iter_rows_mut().enumerate() {
            let sign = if feature % copies == 0 { 1.0 } else { -1.0 };
            let (direction, offset) = &found[feature / copies];
            vector::add_scaled(&mut row[..dimensions], sign, direction);
            offsets.push(sign * offset);
        }
        Ok(SteinFeatures {
            whitening,
            directions,
            offsets,
            nonlinearity: self.params.nonlinearity,
            shrinkage,
            linear: 0,
        })
    }
}

impl SteinFeaturesParams {
    /// The features of samples. `axes` gives theirs, and is called only if there is `shrinkage`.
    pub(super) fn extract<A: std::borrow::Borrow<Axes>>(
        &self,
        inputs: Inputs<'_>,
        y: Labels<'_>,
        count: Count,
        shrinkage: f64,
        axes: impl FnOnce() -> Result<A>,
    ) -> Result<Reported<SteinFeatures>> {
        let report = Mutex::new(Reported::direct(()));
        let reported = |features| {
            report
                .lock()
                .expect("counting cannot panic")
                .clone()
                .map(|()| features)
        };
        y.check_varied()?;
        let present = directions::present(y)?;
        let is_classes = matches!(y, Labels::Classes(_));
        let labels = inputs.x.rows() / if is_classes { present.len() } else { 1 };
        let sizes = Sizes::new(self, count, present.len(), labels);
        if shrinkage == 0.0 {
            let kept = Some(sizes.supported(DIMENSIONS));
            let space = Space::new(&self.score, kept, inputs, self.seed, &self.observer)?;
            return sizes
                .assemble(space.whitening.clone(), 0.0, space.dimension(), |count| {
                    directions::find(
                        self.directions,
                        count,
                        &space,
                        inputs.x,
                        y,
                        &present,
                        &report,
                    )
                })
                .map(reported);
        }

        self.observer.report("whitening", 0, 1, None)?;
        let whitening = self.shrink(axes()?.borrow(), shrinkage)?;
        if is_classes && self.follows_from_class_moments() {
            let kept = sizes.shrunken(&whitening);
            let mut sums = CrossMoments::projected(2, whitening.leading(kept)?)?;
            sums.update(inputs.x, y)?;
            let moments = Classes::new(&sums, None)?.shrunken(&whitening.variances);
            return sizes
                .assemble(whitening.map, shrinkage, kept, |count| {
                    directions::of_classes(
                        self.directions,
                        count,
                        &moments,
                        &present,
                        &self.observer,
                    )
                })
                .map(Reported::direct);
        }

        // Other moments need an exact whitening, which the leading coordinates get for themselves.
        let is_cheap = self.follows_from_class_moments();
        let most = if is_cheap {
            SHRUNKEN_DIMENSIONS
        } else {
            DIMENSIONS
        };
        let kept = sizes.supported(most).min(whitening.variances.len());
        let leading = whitening.leading(kept)?;
        let z = leading.transform(inputs.x)?;
        let more = inputs.unlabeled.map(|x| leading.transform(x)).transpose()?;
        let unlabeled = more.as_ref().map(Matrix::view);
        let x = z.view();
        let space = Space::new(
            &self.score,
            None,
            Inputs { x, unlabeled },
            self.seed,
            &self.observer,
        )?;
        sizes
            .assemble(whitening.map, shrinkage, kept, |count| {
                let found =
                    directions::find(self.directions, count, &space, x, y, &present, &report)?;
                let pull_back = |(direction, offset): Direction| {
                    let mut direction = space.whitening.matrix().view().matvec(&direction)?;
                    let length = vector::norm(&direction);
                    vector::scale(&mut direction, length.recip());
                    Ok((direction, offset / length))
                };
                found.into_iter().map(pull_back).collect()
            })
            .map(reported)
    }

    /// The features of the classes that are `present` in `sums`.
    pub(super) fn extract_from_sums(
        &self,
        sums: &CrossMoments,
        present: &[usize],
        count: Count,
        shrinkage: f64,
    ) -> Result<SteinFeatures> {
        let labels = sums.count() as usize / present.len();
        let sizes = Sizes::new(self, count, present.len(), labels);
        let inputs = Moments::of_inputs(sums);
        let (whitening, moments) = if shrinkage == 0.0 {
            let kept = Some(sizes.supported(DIMENSIONS));
            let space = Space::gaussian(&inputs, kept, self.seed, &self.observer)?;
            let moments = Classes::new(sums, Some(&space.whitening))?;
            (space.whitening, moments)
        } else {
            let whitening = self.shrink(&Axes::of_moments(&inputs)?, shrinkage)?;
            let leading = whitening.leading(sizes.shrunken(&whitening))?;
            let moments = Classes::new(sums, Some(&leading))?.shrunken(&whitening.variances);
            (whitening.map, moments)
        };
        sizes.assemble(whitening, shrinkage, moments.dimension(), |count| {
            directions::of_classes(self.directions, count, &moments, present, &self.observer)
        })
    }

    /// Whether the directions of classes need nothing but their moments up to order 2.
    pub(super) fn follows_from_class_moments(&self) -> bool {
        matches!(self.directions, Directions::SecondOrder | Directions::Pairs)
            && matches!(self.score, ScoreModel::Gaussian)
    }

    fn shrink(&self, axes: &Axes, shrinkage: f64) -> Result<Shrunken> {
        axes.shrunken(shrinkage, self.dimensions.unwrap_or(self.widest))
    }
}
