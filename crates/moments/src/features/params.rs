use polyad_tensor_core::{Matrix, MatrixRef, Observer, memory};

use super::directions;
use crate::error::check_positive;
use crate::score::{Inputs, Space};
use crate::{
    CrossMoments, Error, Labels, Moments, Nonlinearity, Result, ScoreModel, SteinFeatures,
};

/// The most dimensions that are kept unless more are asked for or needed, and the labels that each
/// of them needs in each class.
const DIMENSIONS: usize = 50;
const LABELS_PER_DIMENSION: usize = 3;

/// Where the directions of features come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Directions {
    /// Eigenvectors of `E[y ⊗ S₂]`: for a class, those of the lowest eigenvalues, along which it is
    /// narrow, measured from its mean; for a number, those of the largest magnitude.
    #[default]
    SecondOrder,
    /// The rank-one terms of `E[y ⊗ S₃]`.
    ThirdOrder,
    /// For each ordered pair of classes, those that maximise the ratio of their second moments
    /// (Karampatziakis and Mineiro, 2014). They use no score function.
    Pairs,
    /// Random ones, which favour the leading principal components: the baseline.
    Random,
}

/// The parameters of Stein features. Start from [`SteinFeatures::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SteinFeaturesParams {
    count: usize,
    directions: Directions,
    nonlinearity: Nonlinearity,
    score: ScoreModel,
    dimensions: Option<usize>,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

impl SteinFeatures {
    /// The default parameters for `count` features.
    pub fn params(count: usize) -> SteinFeaturesParams {
        SteinFeaturesParams {
            count,
            directions: Directions::SecondOrder,
            nonlinearity: Nonlinearity::Root,
            score: ScoreModel::Gaussian,
            dimensions: None,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl SteinFeaturesParams {
    /// Where the directions come from. Default: the second-order cross-moments.
    pub fn directions(self, directions: Directions) -> Self {
        Self { directions, ..self }
    }

    /// The function of each direction. Default: `√|t|`.
    pub fn nonlinearity(self, nonlinearity: Nonlinearity) -> Self {
        Self {
            nonlinearity,
            ..self
        }
    }

    /// The score function of the inputs. Default: Gaussian.
    pub fn score_model(self, score: ScoreModel) -> Self {
        Self { score, ..self }
    }

    /// Keep only so many principal components of the inputs. Default: a third of the labels of a
    /// class, up to 50, or as many as the features need.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self {
            dimensions: Some(dimensions),
            ..self
        }
    }

    /// The seed of every random choice. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x` and their labels, in time linear in their number and memory that is
    /// not.
    ///
    /// # Errors
    /// One class only, or constant labels; more directions for a class than there are dimensions;
    /// no more samples than dimensions; pairs without classes; sizes that disagree; a number that
    /// is not finite.
    pub fn fit<'a>(&self, x: MatrixRef<'_>, y: impl Into<Labels<'a>>) -> Result<SteinFeatures> {
        self.solve(Inputs { x, unlabeled: None }, y.into())
    }

    /// The same, with more samples for the whitening and the score function.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_unlabeled<'a>(
        &self,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
        unlabeled: MatrixRef<'_>,
    ) -> Result<SteinFeatures> {
        self.solve(
            Inputs {
                x,
                unlabeled: Some(unlabeled),
            },
            y.into(),
        )
    }

    pub(super) fn solve(&self, inputs: Inputs<'_>, y: Labels<'_>) -> Result<SteinFeatures> {
        check_positive("the number of features", self.count)?;
        memory::checked_len::<[f64; 2]>(&[self.count, inputs.x.cols().min(DIMENSIONS)])?;
        crate::samples::check(inputs.x)?;
        y.check(inputs.x.rows()).and_then(|()| y.check_varied())?;
        let present = directions::present(y)?;
        let score = if matches!(self.directions, Directions::Pairs | Directions::Random) {
            &ScoreModel::Gaussian
        } else {
            &self.score
        };
        let classes = if matches!(y, Labels::Classes(_)) {
            present.len()
        } else {
            1
        };
        let space = Space::new(
            score,
            Some(self.kept(inputs.x.rows() / classes, present.len())),
            inputs,
            self.seed,
            &self.observer,
        )?;
        self.assemble(
            &directions::find(
                self.directions,
                self.wanted(),
                &space,
                inputs.x,
                y,
                &present,
            )?,
            space,
        )
    }

    /// Fits samples with classes that were summed up to order 2, which takes `classes·d²` numbers.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); a score other than the Gaussian, or directions other than those of
    /// order 2 or of pairs.
    pub fn fit_moments(&self, sums: &CrossMoments) -> Result<SteinFeatures> {
        check_positive("the number of features", self.count)?;
        let shares = sums.cross(0)?.into_vec();
        let is_classes = shares.iter().all(|&share| share >= 0.0)
            && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        if !matches!(
            (self.directions, &self.score, is_classes),
            (Directions::Pairs, _, true) | (Directions::SecondOrder, ScoreModel::Gaussian, true)
        ) {
            return Err(Error::Unsupported(
                "a fit from sums needs classes, the Gaussian score, and directions of order 2 or of pairs",
            ));
        }
        let present = Vec::from_iter((0..shares.len()).filter(|&class| shares[class] > 0.0));
        if present.len() < 2 {
            return Err(Error::OneClass);
        }
        let kept = self.kept(sums.count() as usize / present.len(), present.len());
        let space = Space::gaussian(
            &Moments::of_inputs(sums),
            Some(kept),
            self.seed,
            &self.observer,
        )?;
        self.assemble(
            &directions::of_classes(
                self.directions,
                self.wanted(),
                &space,
                &directions::Classes::new(sums, Some(&space.whitening))?,
                &present,
            )?,
            space,
        )
    }

    /// The features that one direction gives.
    fn copies(&self) -> usize {
        if self.nonlinearity == Nonlinearity::Split {
            2
        } else {
            1
        }
    }

    /// The number of directions.
    fn wanted(&self) -> usize {
        self.count.div_ceil(self.copies())
    }

    /// The dimensions to keep, for so many `labels` in each of so many classes or `outputs`.
    fn kept(&self, labels: usize, outputs: usize) -> usize {
        let groups = match self.directions {
            Directions::Pairs => outputs * (outputs - 1),
            Directions::Random => self.wanted(),
            _ => outputs,
        };
        self.dimensions.unwrap_or(
            (labels / LABELS_PER_DIMENSION)
                .min(DIMENSIONS)
                .max(self.wanted().div_ceil(groups.max(1))),
        )
    }

    fn assemble(&self, found: &[directions::Direction], space: Space) -> Result<SteinFeatures> {
        let copies = self.copies();
        let sign = |feature: usize| {
            if feature.is_multiple_of(copies) {
                1.0
            } else {
                -1.0
            }
        };
        Ok(SteinFeatures {
            directions: Matrix::from_fn(self.count, space.dimension(), |feature, j| {
                sign(feature) * found[feature / copies].0[j]
            })?,
            offsets: (0..self.count)
                .map(|feature| sign(feature) * found[feature / copies].1)
                .collect(),
            whitening: space.whitening,
            nonlinearity: self.nonlinearity,
        })
    }
}
