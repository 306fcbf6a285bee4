//! A classifier with a linear head on Stein features.

use polyad_tensor_core::{Matrix, MatrixRef, record};

use super::expansion::expand;
use super::extract::DIMENSIONS;
use super::head::likeliest;
use super::search::Judge;
use super::training::Training;
use crate::error::check_model;
use crate::score::Inputs;
use crate::{
    ClassScore, GaussianMixture, Head, LinearClassifier, LinearClassifierParams, Reported, Result,
    ScoreFunction, SteinFeatures, SteinFeaturesParams, samples,
};

/// The mixture of the posteriors need only find regions, so it is blurred and stopped early.
const MIXTURE_RIDGE: f64 = 0.1;
const MIXTURE_STEPS: usize = 10;

/// A linear classifier on [`SteinFeatures`], on the whitened input and, if asked for, on the
/// posteriors of a Gaussian mixture. With unlabelled samples, a few labels suffice.
///
/// The number of features, the shrinkage and the ridge are chosen by cross-validation unless they
/// are given. Where features do not help, none is used, which leaves logistic regression on the
/// standardised columns.
///
/// ```
/// use polyad_moments::{
///     SteinClassifier, SteinFeatures,
///     tensor_core::{Matrix, Random},
/// };
///
/// // No line separates these classes.
/// let x: Matrix = Random::new(0).normal_matrix(3000, 4)?;
/// let classes = Vec::from_iter(x.iter_rows().map(|x| u32::from(x[0] * x[1] > 0.0)));
/// let train = x.view().row_range(0..1000);
/// let test = x.view().row_range(1000..3000);
/// let model =
///     SteinClassifier::params(SteinFeatures::params(None)).fit(train, &classes[..1000])?;
/// let score = model.score(test, &classes[1000..])?;
/// assert!(score.error < 0.1 && score.baseline_error > 0.45);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SteinClassifier {
    features: SteinFeatures,
    mixture: Option<GaussianMixture>,
    head: LinearClassifier,
}

record!(
    SteinClassifier {
        features: SteinFeatures,
        mixture: Option<GaussianMixture>,
        head: LinearClassifier,
    }
    => |features: SteinFeatures, mixture: Option<GaussianMixture>, head: LinearClassifier| {
        let size = features.whitening.outputs();
let posteriors = mixture
                .as_ref()
                .map_or(0, |mixture| mixture.weights().len());
        let valid = head.weights().rows() == features.count() - features.linear + size + posteriors
            && mixture.iter().all(|mixture| mixture.dimension() == size);
        check_model("a classifier", valid, &[]).map(|()| SteinClassifier {
            features,
            mixture,
            head,
        })
    }
);

/// The parameters of a classifier on Stein features. Start from [`SteinClassifier::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SteinClassifierParams {
    features: SteinFeaturesParams,
    posteriors: usize,
    head: LinearClassifierParams,
}

impl SteinClassifierParams {
    /// The number of components of a Gaussian mixture that is fitted without labels, and whose
    /// posteriors join the features. Default: 0, for no mixture. With a mixture, at most 50
    /// dimensions are kept unless more are asked for.
    pub fn posteriors(self, posteriors: usize) -> Self {
        Self { posteriors, ..self }
    }

    /// How the linear classifier on the features, the head, is fitted. Default: softmax.
    pub fn head(self, head: Head) -> Self {
        Self {
            head: self.head.head(head),
            ..self
        }
    }

    /// The penalty on the head's weights, as in [`LinearClassifierParams::ridge`], except that by
    /// default a softmax head chooses it by cross-validation.
    pub fn ridge(self, ridge: f64) -> Self {
        Self {
            head: self.head.ridge(ridge),
            ..self
        }
    }

    /// The most steps of L-BFGS for a softmax head, as in [`LinearClassifierParams::max_steps`].
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self {
            head: self.head.max_steps(max_steps),
            ..self
        }
    }

    /// Fits the rows of `x` and their classes, which count from 0. The features are computed anew
    /// in each pass, and never stored.
    ///
    /// # Errors
    /// Those of [`SteinFeaturesParams::fit`] and [`LinearClassifierParams::fit`].
    pub fn fit(&self, x: MatrixRef<'_>, classes: &[u32]) -> Result<SteinClassifier> {
        Ok(self.fit_reported(x, classes, None)?.model)
    }

    /// Like [`fit`](Self::fit), but the whitening, the score function and the mixture also learn
    /// from the `unlabeled` samples.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_unlabeled(
        &self,
        x: MatrixRef<'_>,
        classes: &[u32],
        unlabeled: MatrixRef<'_>,
    ) -> Result<SteinClassifier> {
        Ok(self.fit_reported(x, classes, Some(unlabeled))?.model)
    }

    /// Fits with or without `unlabeled` samples, and also reports the steps of L-BFGS that the head
    /// took. The ridge head takes no steps.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_reported(
        &self,
        x: MatrixRef<'_>,
        classes: &[u32],
        unlabeled: Option<MatrixRef<'_>>,
    ) -> Result<Reported<SteinClassifier>> {
        let inputs = Inputs { x, unlabeled };
        self.head.check()?;
        let observer = &self.features.observer;
        let mut params = self.features.clone();
        if self.posteriors > 0 {
            params.widest = DIMENSIONS;
        }
        let judge = Judge {
            head: self.head.clone(),
            sees_input: true,
            is_kept: true,
        };
        let (found, chosen_ridge) = params.solve(inputs, classes.into(), &judge)?;
        let features = found.model;
        let params = GaussianMixture::params(self.posteriors)
            .ridge(MIXTURE_RIDGE)
            .restarts(0)
            .max_steps(MIXTURE_STEPS)
            .seed(self.features.seed)
            .observer(observer.clone());
        let mixture = (self.posteriors > 0)
            .then(|| params.fit(inputs.projected(&features.whitening)?.view()))
            .transpose()?
            .map(|fit| fit.model);
        let mut head = judge.head.observer(observer.clone());
        head.ridge = head.ridge.or(chosen_ridge);
        let head = head.solve(&Training {
            features: &|rows| expand(&features, mixture.as_ref(), inputs.x.row_range(rows)),
            labels: classes.into(),
        })?;
        Ok(head.map(|head| SteinClassifier {
            features,
            mixture,
            head,
        }))
    }
}

impl SteinClassifier {
    /// The default parameters on these `features`, whose seed and observer serve the whole fit.
    pub fn params(features: SteinFeaturesParams) -> SteinClassifierParams {
        SteinClassifierParams {
            features,
            posteriors: 0,
            head: LinearClassifier::params(),
        }
    }

    /// The features.
    pub fn features(&self) -> &SteinFeatures {
        &self.features
    }

    /// The mixture of the whitened inputs, if there is one.
    pub fn mixture(&self) -> Option<&GaussianMixture> {
        self.mixture.as_ref()
    }

    /// The linear classifier. Its inputs are the non-linear features, 0.3 times the whitened input,
    /// and 3 times the posteriors, in that order.
    pub fn head(&self) -> &LinearClassifier {
        &self.head
    }

    /// The probability of each class for each row of `x`, as in
    /// [`LinearClassifier::probabilities`].
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn probabilities(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.features.whitening.inputs())?;
        samples::map(x.rows(), self.head.biases().len(), |rows| {
            self.head
                .decide(expand(&self.features, self.mixture.as_ref(), x.row_range(rows))?.view())
        })
    }

    /// The likeliest class of each row.
    ///
    /// # Errors
    /// As [`probabilities`](Self::probabilities).
    pub fn predict(&self, x: MatrixRef<'_>) -> Result<Vec<u32>> {
        Ok(likeliest(&self.probabilities(x)?))
    }

    /// The error on labelled samples.
    ///
    /// # Errors
    /// As [`probabilities`](Self::probabilities); not one class for each row.
    pub fn score(&self, x: MatrixRef<'_>, classes: &[u32]) -> Result<ClassScore> {
        self.head.judge(&self.predict(x)?, classes)
    }
}
