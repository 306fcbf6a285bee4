//! The fitted regressor and classifier.

use polyad_optim::softmax;
use polyad_tensor_core::{MAX_ORDER, Matrix, Real, Tensor, TensorRef, record};

use super::CpWeights;
use crate::model::Tally;
use crate::{Error, Result, Score, samples};

/// Regression from tensors to numbers: `yₖ = ⟨Wₖ, X⟩ + bₖ`, where `W` has low CP rank.
///
/// An image of `I × J` pixels then needs about `rank · (I + J)` weights in place of `I · J`, and
/// so far fewer samples. [`CpParams`](crate::CpParams) has the objective.
///
/// ```
/// use polyad_regression::CpRegressor;
/// use polyad_regression::tensor_core::{Random, Tensor};
///
/// // The response is the sum over a patch of each image. There are fewer images than pixels.
/// let x: Tensor = Random::new(0).normal_tensor(&[150, 16, 16])?;
/// let patch = |n| (4..9).flat_map(move |i| (2..6).map(move |j| [n, i, j]));
/// let y = Tensor::from_fn(&[150], |n| patch(n[0]).map(|pixel| x[pixel]).sum())?;
///
/// let fit = CpRegressor::params().fit(x.view().slice(0, 0..100)?, y.view().slice(0, 0..100)?)?;
/// let score = fit.model.score(x.view().slice(0, 100..150)?, y.view().slice(0, 100..150)?)?;
/// assert!(score.rmse < 0.01 * score.baseline_rmse);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct CpRegressor {
    weights: CpWeights,
    response_shape: Vec<usize>,
    /// The mean training response, which is the baseline.
    means: Vec<f64>,
}

record!(CpRegressor {
    weights: CpWeights,
    response_shape: Vec<usize>,
    means: Vec<f64>,
} => CpRegressor::new);

impl CpRegressor {
    pub(super) fn new(
        weights: CpWeights,
        response_shape: Vec<usize>,
        means: Vec<f64>,
    ) -> Result<Self> {
        let responses = response_shape
            .iter()
            .copied()
            .try_fold(1, usize::checked_mul);
        let is_valid = responses == Some(weights.output_count())
            && responses == Some(means.len())
            && response_shape.len() < MAX_ORDER
            && means.iter().all(|mean| mean.is_finite());
        if !is_valid {
            return Err(Error::InvalidModel {
                what: "a CP regressor",
                reason: "each response needs one output and a finite mean",
            });
        }
        Ok(Self {
            weights,
            response_shape,
            means,
        })
    }

    /// The weights and intercepts, with one output for each entry of the flattened response.
    pub fn weights(&self) -> &CpWeights {
        &self.weights
    }

    /// The shape of one response, which is empty for a number.
    pub fn response_shape(&self) -> &[usize] {
        &self.response_shape
    }

    /// The responses for the samples of `x`.
    ///
    /// # Errors
    /// As [`CpWeights::outputs`].
    pub fn predict<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Tensor> {
        let outputs = self.weights.outputs(x)?;
        let shape = [&[outputs.rows()], self.response_shape()].concat();
        Ok(outputs.into_tensor(&shape)?)
    }

    /// Compares the predictions for `x` with `y`.
    ///
    /// # Errors
    /// As [`predict`](Self::predict), for both arrays; sample counts that differ.
    pub fn score<T: Real>(&self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<Score> {
        let count = samples::paired_count(x, y)?;
        samples::check_shape("responses", y, self.response_shape())?;
        samples::check_magnitude("responses", y)?;
        let predicted = self.weights.outputs(x)?;
        let mut tally = Tally::new(&self.means);
        for (predicted, actual) in predicted
            .iter_rows()
            .zip(samples::rows(y, 0..count)?.iter_rows())
        {
            tally.add(predicted, actual, 1.0);
        }
        tally.score()
    }
}

/// Logistic regression from tensors to classes, with weights of low CP rank.
///
/// Two classes have one output, the log-odds of the second. More classes have an output each, and
/// their probabilities are its softmax. [`CpParams`](crate::CpParams) has the objective.
///
/// ```
/// use polyad_regression::CpClassifier;
/// use polyad_regression::tensor_core::{Random, Tensor};
///
/// // The class is the one of the first three rows that is brighter.
/// let mut random = Random::new(0);
/// let classes = Vec::from_iter((0..90).map(|n| n % 3));
/// let x = Tensor::from_fn(&[90, 6, 8], |i| {
///     random.normal() + 2.0 * f64::from(classes[i[0]] == i[1] as u32)
/// })?;
///
/// let model = CpClassifier::params().fit(x.view().slice(0, 0..60)?, &classes[..60])?.model;
/// assert_eq!(model.predict(x.view().slice(0, 60..90)?)?, classes[60..]);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct CpClassifier {
    weights: CpWeights,
    /// The commonest class in training, which is the baseline.
    commonest: u32,
}

record!(CpClassifier { weights: CpWeights, commonest: u32 } => CpClassifier::new);

/// The shares of the samples that were given a wrong class.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassErrors {
    /// The share of the samples that the model classifies wrongly.
    pub error: f64,
    /// The share that is classified wrongly by always answering the commonest class in training.
    pub baseline_error: f64,
}

impl CpClassifier {
    pub(super) fn new(weights: CpWeights, commonest: u32) -> Result<Self> {
        let model = Self { weights, commonest };
        if model.weights.output_count() == 2 || commonest as usize >= model.class_count() {
            return Err(Error::InvalidModel {
                what: "a CP classifier",
                reason: "two classes need one output, and the commonest must be among the classes",
            });
        }
        Ok(model)
    }

    /// The weights and intercepts that map an input to the outputs.
    pub fn weights(&self) -> &CpWeights {
        &self.weights
    }

    /// The number of classes.
    pub fn class_count(&self) -> usize {
        self.weights.output_count().max(2)
    }

    /// The probability of each class, with a row for each sample of `x`.
    ///
    /// # Errors
    /// As [`CpWeights::outputs`].
    pub fn probabilities<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Matrix> {
        let mut outputs = self.weights.outputs(x)?;
        if outputs.cols() == 1 {
            let pair = |sample, class| class as f64 * outputs[[sample, 0]];
            outputs = Matrix::from_fn(outputs.rows(), 2, pair)?;
        }
        for row in outputs.iter_rows_mut() {
            softmax(row);
        }
        Ok(outputs)
    }

    /// The likeliest class of each sample of `x`. A tie goes to the first class.
    ///
    /// # Errors
    /// As [`CpWeights::outputs`].
    pub fn predict<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Vec<u32>> {
        let likeliest = |row: &[f64]| {
            let likelier =
                |best: usize, class: usize| if row[class] > row[best] { class } else { best };
            (1..row.len()).fold(0, likelier) as u32
        };
        Ok(self.probabilities(x)?.iter_rows().map(likeliest).collect())
    }

    /// Compares the predictions for `x` with its true `classes`.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); sample counts that differ.
    pub fn score<T: Real>(&self, x: TensorRef<'_, T>, classes: &[u32]) -> Result<ClassErrors> {
        check_class_count(x, classes)?;
        let predicted = self.predict(x)?;
        let misses = predicted.iter().zip(classes).filter(|(a, b)| a != b);
        let others = classes.iter().filter(|&&class| class != self.commonest);
        Ok(ClassErrors {
            error: misses.count() as f64 / classes.len() as f64,
            baseline_error: others.count() as f64 / classes.len() as f64,
        })
    }
}

/// Checks that each sample of `x` has one of `classes`.
pub(super) fn check_class_count<T: Real>(x: TensorRef<'_, T>, classes: &[u32]) -> Result<()> {
    match samples::count("inputs", x)? {
        inputs if inputs == classes.len() => Ok(()),
        inputs => Err(Error::SampleCount {
            what: "classes",
            inputs,
            found: classes.len(),
        }),
    }
}
