use polyad_tensor_core::{MatrixRef, Observer, memory};

use super::extract::{Count, DIMENSIONS};
use super::folds::{self, Part};
use super::search::{Choice, Judge};
use super::whitening::Axes;
use crate::error::{check_parameter, check_positive};
use crate::score::Inputs;
use crate::{
    CrossMoments, Error, Head, Labels, LinearClassifier, Nonlinearity, Reported, Result,
    ScoreModel, SteinFeatures, samples,
};

/// Where the directions of features come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Directions {
    /// Eigenvectors of `E[y ⊗ S₂]`. For a class they are the eigenvectors of the lowest
    /// eigenvalues, along which the class is narrow, and features are measured from the class's
    /// mean. For a numeric label they are the eigenvectors whose eigenvalues have the largest
    /// magnitude.
    #[default]
    SecondOrder,
    /// The rank-one terms of `E[y ⊗ S₃]`.
    ThirdOrder,
    /// For each ordered pair of classes, the directions that maximise the ratio of the two classes'
    /// second moments (Karampatziakis and Mineiro, 2014). They use no score function.
    Pairs,
    /// Random directions, which favour the leading principal components. They are the baseline.
    Random,
}

/// The parameters of Stein features. Start from [`SteinFeatures::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SteinFeaturesParams {
    pub(super) count: Option<usize>,
    pub(super) directions: Directions,
    pub(super) nonlinearity: Nonlinearity,
    pub(super) score: ScoreModel,
    pub(super) dimensions: Option<usize>,
    pub(super) shrinkage: Option<f64>,
    /// The most dimensions of a shrunken whitening, unless they are given.
    pub(super) widest: usize,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

impl SteinFeatures {
    /// The default parameters for `count` features. With `None` their number is chosen by
    /// cross-validation, and the whitened input follows them as [linear](Self::linear) features.
    pub fn params(count: impl Into<Option<usize>>) -> SteinFeaturesParams {
        SteinFeaturesParams {
            count: count.into(),
            directions: Directions::SecondOrder,
            nonlinearity: Nonlinearity::Root,
            score: ScoreModel::Gaussian,
            dimensions: None,
            shrinkage: None,
            widest: usize::MAX,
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

    /// The function that turns the coordinate `t` along each direction into a feature.
    /// Default: `√|t|`.
    pub fn nonlinearity(self, nonlinearity: Nonlinearity) -> Self {
        Self {
            nonlinearity,
            ..self
        }
    }

    /// The score function of the inputs. Default: Gaussian. Pair and random directions use no score
    /// function, and refuse any model but the default.
    pub fn score_model(self, score: ScoreModel) -> Self {
        Self { score, ..self }
    }

    /// The number of principal components of the inputs to keep. With shrinkage, the default is all
    /// of them. Without shrinkage, it is one for every three labelled samples of a class, up to 50,
    /// or more if the features need more.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self {
            dimensions: Some(dimensions),
            ..self
        }
    }

    /// How far the whitening assumes uncorrelated columns, from 0 to 1. Above 0 it whitens the
    /// standardised columns by `(1 − shrinkage)·C + shrinkage·I`, for their correlation matrix `C`.
    /// At 0 it whitens the leading principal components of the columns as they are. Default: 0 if
    /// the dimensions or the score function are given, and else by cross-validation.
    pub fn shrinkage(self, shrinkage: f64) -> Self {
        Self {
            shrinkage: Some(shrinkage),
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

    /// Fits the rows of `x` and their labels, in time linear in the number of rows. The memory does
    /// not grow with the rows, except under shrinkage with numeric labels, a score other than the
    /// Gaussian, or third-order or random directions: such a fit stores the leading whitened
    /// coordinates of every row.
    ///
    /// # Errors
    /// One class only, or constant labels; more directions for a class than there are dimensions;
    /// no more samples than dimensions, without shrinkage; pair directions for labels that are not
    /// classes; a score model that the directions do not use; sizes that disagree; a number that is
    /// not finite.
    pub fn fit<'a>(&self, x: MatrixRef<'_>, y: impl Into<Labels<'a>>) -> Result<SteinFeatures> {
        Ok(self.fit_reported(x, y, None)?.model)
    }

    /// Like [`fit`](Self::fit), but the whitening and the score function also learn from the
    /// `unlabeled` samples.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_unlabeled<'a>(
        &self,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
        unlabeled: MatrixRef<'_>,
    ) -> Result<SteinFeatures> {
        Ok(self.fit_reported(x, y, Some(unlabeled))?.model)
    }

    /// Fits with or without `unlabeled` samples, and also reports the most power steps that
    /// directions of order 3 took. Other directions take no steps.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_reported<'a>(
        &self,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
        unlabeled: Option<MatrixRef<'_>>,
    ) -> Result<Reported<SteinFeatures>> {
        let inputs = Inputs { x, unlabeled };
        let y = y.into();
        Ok(self.solve(inputs, y, &self.judge(y))?.0)
    }

    /// The features, and the ridge that was chosen for the `judge`.
    pub(super) fn solve(
        &self,
        inputs: Inputs<'_>,
        y: Labels<'_>,
        judge: &Judge,
    ) -> Result<(Reported<SteinFeatures>, Option<f64>)> {
        let x = inputs.x;
        self.check(x.cols())?;
        samples::check(x)?;
        y.check(x.rows())?;
        y.check_varied()?;
        if let Some(more) = inputs.unlabeled {
            samples::check_columns("unlabelled samples", x.cols(), more.cols())?;
            samples::check(more)?;
        }
        let sample = || Part::new(x, y, &self.sample_rows(x.rows(), x.cols()));
        let Choice {
            count,
            shrinkage,
            ridge,
        } = self.choose(sample, x.shape(), inputs.unlabeled, judge)?;
        let fit = self.extract(inputs, y, count, shrinkage, || Axes::of_samples(inputs))?;
        let model = self.complete(fit.model)?;
        Ok((Reported { model, ..fit }, ridge))
    }

    /// Fits the cross-moments, up to order 2, of samples and their classes. These sums hold
    /// `classes·d²` numbers. They allow no cross-validation, so the number of features must be
    /// given, and the shrinkage defaults to 0.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); no number of features; a score other than the Gaussian; directions
    /// that are neither second-order nor of pairs.
    pub fn fit_moments(&self, sums: &CrossMoments) -> Result<SteinFeatures> {
        let present = self.check_sums(sums)?;
        let count = self.count.ok_or(Error::Unsupported(
            "sums alone cannot tell the number of features; give it, or a sample of the rows",
        ))?;
        let shrinkage = self.shrinkage.unwrap_or(0.0);
        self.extract_from_sums(sums, &present, Count::Exactly(count), shrinkage)
    }

    /// Like [`fit_moments`](Self::fit_moments), but cross-validation on some of the summed rows,
    /// `x`, and their `classes` chooses the settings that were not given. With the rows that
    /// [`sample_rows`](Self::sample_rows) names, the result is the same as from `fit`.
    ///
    /// # Errors
    /// As [`fit_moments`](Self::fit_moments), except that the number of features may be left out.
    pub fn fit_moments_with_sample(
        &self,
        sums: &CrossMoments,
        x: MatrixRef<'_>,
        classes: &[u32],
    ) -> Result<SteinFeatures> {
        let present = self.check_sums(sums)?;
        let y = Labels::Classes(classes);
        samples::check_width(x, sums.mean()?.len())?;
        y.check(x.rows())?;
        let sample = || Part::new(x, y, &Vec::from_iter(0..x.rows()));
        let shape = [sums.count() as usize, x.cols()];
        let choice = self.choose(sample, shape, None, &self.judge(y))?;
        self.complete(self.extract_from_sums(sums, &present, choice.count, choice.shrinkage)?)
    }

    /// The indices, in ascending order, of the rows on which cross-validation runs for inputs of
    /// this size: all rows, or between 2000 and 10,000 random ones.
    pub fn sample_rows(&self, rows: usize, columns: usize) -> Vec<usize> {
        folds::sample_rows(rows, columns, self.seed)
    }

    /// Features on their own are judged by a linear model on all that `transform` will give.
    fn judge(&self, y: Labels<'_>) -> Judge {
        let head = match y {
            Labels::Classes(_) => Head::Softmax,
            Labels::Values(_) => Head::Ridge,
        };
        Judge {
            head: LinearClassifier::params().head(head),
            sees_input: self.count.is_none(),
            is_kept: false,
        }
    }

    fn complete(&self, features: SteinFeatures) -> Result<SteinFeatures> {
        match self.count {
            Some(_) => Ok(features),
            None => features.with_linear(),
        }
    }

    fn check(&self, columns: usize) -> Result<()> {
        let count = self.count.unwrap_or(1);
        check_positive("the number of features", count)?;
        check_positive("the number of dimensions", self.dimensions.unwrap_or(1))?;
        memory::checked_len::<[f64; 2]>(&[count, columns.min(DIMENSIONS)])?;
        let shrinkage = self.shrinkage.unwrap_or(0.0);
        let is_share = (0.0..=1.0).contains(&shrinkage);
        check_parameter("the shrinkage", shrinkage, is_share, "from 0 to 1")?;
        match (&self.score, self.directions) {
            (ScoreModel::Gaussian, _) => Ok(()),
            (_, Directions::Pairs | Directions::Random) => Err(Error::Unsupported(
                "pair and random directions use no score function; leave out the score model, or \
                 take directions of order 2 or 3",
            )),
            (ScoreModel::Given(_), _) if shrinkage > 0.0 => Err(Error::Unsupported(
                "a given score function needs the exact whitening; leave out the shrinkage",
            )),
            _ => Ok(()),
        }
    }

    /// The classes that have samples, if these parameters can be fitted from `sums`.
    fn check_sums(&self, sums: &CrossMoments) -> Result<Vec<usize>> {
        self.check(sums.mean()?.len())?;
        let shares = sums.cross(0)?.into_vec();
        let is_classes = shares.iter().all(|&share| share >= 0.0)
            && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        if !(is_classes && self.follows_from_class_moments()) {
            return Err(Error::Unsupported(
                "a fit from sums needs classes, the Gaussian score, and directions of order 2 or of pairs",
            ));
        }
        let present = Vec::from_iter((0..shares.len()).filter(|&class| shares[class] > 0.0));
        if present.len() < 2 {
            return Err(Error::OneClass);
        }
        Ok(present)
    }
}
