use polyad_optim::softmax_cross_entropy;
use polyad_tensor_core::{Matrix, TensorRef, record};

use crate::error::check_model;
use crate::features::{Summary, Training, likeliest, sample_rows};
use crate::{
    ClassScore, Head, LinearClassifier, LinearClassifierParams, PatchFeatures, PatchFeaturesParams,
    Result, samples,
};

/// Temperatures are tried from 1 down, each this share of the last. The least is about 0.03.
const COOLING: f64 = 0.8;
const TEMPERATURES: i32 = 17;

/// Ridge regression on [`PatchFeatures`], which are computed a block at a time and never stored.
///
/// ```
/// use polyad_moments::{
///     PatchClassifier, PatchFeatures,
///     tensor_core::{Random, Tensor},
/// };
///
/// // Noisy signals of two frequencies and any phase, which no linear classifier tells apart.
/// let mut random = Random::new(0);
/// let classes = Vec::from_iter((0..200).map(|i| i % 2));
/// let phases = Vec::from_iter((0..200).map(|_| 6.3 * random.uniform()));
/// let signals = Tensor::from_fn(&[200, 64], |at| {
///     ([0.5, 0.8][at[0] % 2] * at[1] as f64 + phases[at[0]]).sin() + 0.5 * random.normal()
/// })?;
/// let train = signals.view().slice(0, 0..100)?;
/// let test = signals.view().slice(0, 100..200)?;
/// let model = PatchClassifier::params(PatchFeatures::params()).fit(train, &classes[..100])?;
/// assert!(model.score(test, &classes[100..])?.error < 0.05);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct PatchClassifier {
    features: PatchFeatures,
    head: LinearClassifier,
    temperature: f64,
}

record!(
    PatchClassifier { features: PatchFeatures, head: LinearClassifier, temperature: f64 }
    => |features: PatchFeatures, head: LinearClassifier, temperature: f64| {
        let valid = head.weights().rows() == features.count()
            && head.head() == Head::Ridge
            && temperature > 0.0;
        check_model("a classifier", valid, &[&[temperature]]).map(|()| PatchClassifier {
            features,
            head,
            temperature,
        })
    }
);

/// The parameters of a classifier on features of patches. Start from [`PatchClassifier::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct PatchClassifierParams {
    features: PatchFeaturesParams,
    head: LinearClassifierParams,
}

impl PatchClassifierParams {
    /// The penalty on the weights, as a share of the features' mean variance. Default: by
    /// generalised cross-validation.
    pub fn ridge(self, ridge: f64) -> Self {
        Self {
            head: self.head.ridge(ridge),
            ..self
        }
    }

    /// Fits the samples along mode 0 of `images` and their classes, which count from 0. For `F`
    /// features it takes `N·F²` flops, and room for a few `F × F` matrices.
    ///
    /// # Errors
    /// Those of [`PatchFeaturesParams::fit`]; a ridge that is not positive.
    pub fn fit(&self, images: TensorRef<'_>, classes: &[u32]) -> Result<PatchClassifier> {
        self.head.check()?;
        let features = self.features.fit(images, classes)?;
        let images = images.to_contiguous()?;
        let x = images.view().as_matrix(1)?;
        let training = Training {
            features: &|rows| features.apply(x.row_range(rows)),
            labels: classes.into(),
        };
        let summary = Summary::of(&training, &self.features.observer)?;
        self.features.observer.report("ridge", 0, 1, None)?;
        let (head, leverage) = self.head.regress(&summary, x.rows())?;

        let rows = sample_rows(x.rows(), x.cols().max(features.count()), self.features.seed);
        let scores = samples::map(rows.len(), head.biases().len(), |panel| {
            head.decide(
                features
                    .apply(samples::take(x, &rows[panel])?.view())?
                    .view(),
            )
        })?;
        let classes = Vec::from_iter(rows.iter().map(|&row| classes[row]));
        Ok(PatchClassifier {
            temperature: temperature(scores, &classes, leverage),
            features,
            head,
        })
    }
}

/// The temperature of least log loss. A training sample pulls its own `scores` to its class, so its
/// residual is first divided by one less the mean `leverage`, about as if it had been left out.
fn temperature(mut scores: Matrix, classes: &[u32], leverage: f64) -> f64 {
    for (row, &class) in scores.iter_rows_mut().zip(classes) {
        for (j, score) in row.iter_mut().enumerate() {
            let target = f64::from(j == class as usize);
            *score = target + (*score - target) / (1.0 - leverage).max(1e-6);
        }
    }
    let gains = Vec::from_iter((0..TEMPERATURES).map(|step| {
        let mut logits = samples::mapped(scores.clone(), |score| score / COOLING.powi(step));
        -softmax_cross_entropy(&mut logits, classes)
    }));
    COOLING.powi(samples::arg_max(&gains) as i32)
}

impl PatchClassifier {
    /// The default parameters on these `features`, whose seed and observer serve the whole fit.
    pub fn params(features: PatchFeaturesParams) -> PatchClassifierParams {
        PatchClassifierParams {
            features,
            head: LinearClassifier::params().head(Head::Ridge),
        }
    }

    /// The features.
    pub fn features(&self) -> &PatchFeatures {
        &self.features
    }

    /// The ridge regression on the features.
    pub fn head(&self) -> &LinearClassifier {
        &self.head
    }

    /// The number by which the head's outputs are divided before a softmax turns them into
    /// probabilities.
    pub fn temperature(&self) -> f64 {
        self.temperature
    }

    /// The probability of each class, for each sample.
    ///
    /// # Errors
    /// As [`PatchFeatures::transform`].
    pub fn probabilities(&self, images: TensorRef<'_>) -> Result<Matrix> {
        let images = self.features.checked(images)?;
        let x = images.view().as_matrix(1)?;
        samples::map(x.rows(), self.head.biases().len(), |rows| {
            let scores = self
                .head
                .decide(self.features.apply(x.row_range(rows))?.view())?;
            let mut logits = samples::mapped(scores, |score| score / self.temperature);
            logits
                .iter_rows_mut()
                .for_each(|row| _ = polyad_optim::softmax(row));
            Ok(logits)
        })
    }

    /// The likeliest class of each sample.
    ///
    /// # Errors
    /// As [`PatchFeatures::transform`].
    pub fn predict(&self, images: TensorRef<'_>) -> Result<Vec<u32>> {
        Ok(likeliest(&self.probabilities(images)?))
    }

    /// The error on labelled samples.
    ///
    /// # Errors
    /// As [`PatchFeatures::transform`]; not one class for each sample.
    pub fn score(&self, images: TensorRef<'_>, classes: &[u32]) -> Result<ClassScore> {
        self.head.judge(&self.predict(images)?, classes)
    }
}
