//! Linear classifiers, on features that are computed a panel at a time.

use polyad_tensor_core::{Matrix, MatrixRef, Observer, record, vector};
use serde::{Deserialize, Serialize};

use super::softmax;
use super::summary::Summary;
use super::training::Training;
use crate::error::{check_model, check_parameter};
use crate::{Labels, Pca, Reported, Result, samples};

/// How a linear classifier is fitted.
// Model files hold the variants by their places.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Head {
    /// Multinomial logistic regression, by L-BFGS.
    #[default]
    Softmax,
    /// Ridge regression on one-hot labels. It takes one pass, and with few labels it is as good as
    /// softmax.
    Ridge,
}

/// A classifier that predicts the class with the largest `x·weights + biases`.
///
/// ```
/// use polyad_moments::{LinearClassifier, tensor_core::Matrix};
///
/// let x = Matrix::from_fn(90, 1, |i, _| i as f64)?;
/// let classes = Vec::from_iter((0..90).map(|i| i / 30));
/// let model = LinearClassifier::params()
///     .ridge(1e-5)
///     .fit(x.view(), &classes)?;
/// assert_eq!(model.predict(x.view())?, classes);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct LinearClassifier {
    head: Head,
    weights: Matrix,
    biases: Vec<f64>,
    ridge: f64,
    commonest: u32,
}

record!(
    LinearClassifier { head: Head, weights: Matrix, biases: Vec<f64>, ridge: f64, commonest: u32 }
    => |head, weights: Matrix, biases: Vec<f64>, ridge, commonest: u32| {
        let valid = weights.rows() > 0
            && weights.cols() == biases.len()
            && (commonest as usize) < biases.len();
        check_model(
            "a classifier",
            valid,
            &[weights.as_slice(), &biases, &[ridge]],
        )
        .map(|()| LinearClassifier {
            head,
            weights,
            biases,
            ridge,
            commonest,
        })
    }
);

/// The shares of samples that are put in a wrong class.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassScore {
    /// The error rate of the model.
    pub error: f64,
    /// The error rate of always predicting the commonest training class.
    pub baseline_error: f64,
}

/// The parameters of a linear classifier. Start from [`LinearClassifier::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct LinearClassifierParams {
    pub(super) head: Head,
    pub(super) ridge: Option<f64>,
    max_steps: usize,
    observer: Observer,
}

impl LinearClassifierParams {
    /// How to fit. Default: softmax.
    pub fn head(self, head: Head) -> Self {
        Self { head, ..self }
    }

    /// The penalty on the weights that is added to the mean loss, as a share of the columns' mean
    /// variance. Default: `60/N` for softmax; the ridge head chooses it by generalised
    /// cross-validation.
    pub fn ridge(self, ridge: f64) -> Self {
        Self {
            ridge: Some(ridge),
            ..self
        }
    }

    /// The most steps of L-BFGS, each a pass over the samples. Default: 30.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x` and their classes, which count from 0.
    ///
    /// # Errors
    /// One class only; equal samples; sizes that disagree; an entry that is not finite; a ridge
    /// that is not positive.
    pub fn fit(&self, x: MatrixRef<'_>, classes: &[u32]) -> Result<LinearClassifier> {
        Ok(self.fit_reported(x, classes)?.model)
    }

    /// Like [`fit`](Self::fit), but also reports the steps of L-BFGS. The ridge head takes no
    /// steps.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_reported(
        &self,
        x: MatrixRef<'_>,
        classes: &[u32],
    ) -> Result<Reported<LinearClassifier>> {
        samples::check(x)?;
        Labels::Classes(classes)
            .check(x.rows())
            .and_then(|()| Labels::Classes(classes).check_varied())?;
        if x.rows() < x.cols() {
            return self.solve_in_span(x, classes);
        }
        self.solve(&Training {
            features: &|rows| Ok(x.row_range(rows).try_to_matrix()?),
            labels: classes.into(),
        })
    }

    /// The ridge keeps the weights within the span of the centred rows.
    fn solve_in_span(
        &self,
        x: MatrixRef<'_>,
        classes: &[u32],
    ) -> Result<Reported<LinearClassifier>> {
        self.check()?;
        let pca = Pca::params().fit(x)?;
        let z = pca.transform(x)?;
        let training = Training {
            features: &|rows| Ok(z.view().row_range(rows).try_to_matrix()?),
            labels: classes.into(),
        };
        let mut summary = Summary::of(&training, &self.observer)?;
        summary.columns = x.cols();
        let mut fit = self.solve_summed(&training, summary)?;
        let model = &mut fit.model;
        model.weights = pca.components().view().matmul(model.weights.view())?;
        let shifts = model.weights.t().matvec(pca.mean())?;
        vector::add_scaled(&mut model.biases, -1.0, &shifts);
        Ok(fit)
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.ridge.map_or(Ok(()), |ridge| {
            check_parameter("the ridge", ridge, ridge >= 1e-12, "at least 1e-12")
        })
    }

    pub(super) fn solve(&self, training: &Training<'_>) -> Result<Reported<LinearClassifier>> {
        self.check()?;
        self.solve_summed(training, Summary::of(training, &self.observer)?)
    }

    fn solve_summed(
        &self,
        training: &Training<'_>,
        summary: Summary,
    ) -> Result<Reported<LinearClassifier>> {
        let count = training.labels.count();
        let (Head::Softmax, Labels::Classes(classes)) = (self.head, training.labels) else {
            return Ok(Reported::direct(match self.ridge {
                Some(ridge) => LinearClassifier::regression(&summary, ridge)?,
                None => self.regress(&summary, count)?.0,
            }));
        };
        let ridge = self.ridge.unwrap_or((60.0 / count as f64).min(0.1));
        let penalty = ridge * summary.unit()?;
        let Reported {
            model: (weights, biases),
            steps,
            stop,
        } = softmax::fit(
            training,
            classes,
            &summary,
            penalty,
            self.max_steps,
            &self.observer,
        )?;
        let model = LinearClassifier::new(Head::Softmax, weights, biases, ridge, &summary)?;
        Ok(Reported { model, steps, stop })
    }

    /// The ridge head of `count` samples, and their mean leverage.
    pub(crate) fn regress(
        &self,
        summary: &Summary,
        count: usize,
    ) -> Result<(LinearClassifier, f64)> {
        let settled = summary.settle_ridge(self.ridge, count)?;
        Ok((
            LinearClassifier::regression(summary, settled.ridge)?,
            settled.leverage,
        ))
    }
}

impl LinearClassifier {
    /// The default parameters.
    pub fn params() -> LinearClassifierParams {
        LinearClassifierParams {
            head: Head::Softmax,
            ridge: None,
            max_steps: 30,
            observer: Observer::default(),
        }
    }

    /// From `biases` for the centred features of `summary`.
    fn new(
        head: Head,
        weights: Matrix,
        mut biases: Vec<f64>,
        ridge: f64,
        summary: &Summary,
    ) -> Result<Self> {
        vector::add_scaled(&mut biases, -1.0, &weights.t().matvec(&summary.mean)?);
        Ok(Self {
            head,
            weights,
            biases,
            ridge,
            commonest: samples::arg_max(&summary.shares) as u32,
        })
    }

    fn regression(summary: &Summary, ridge: f64) -> Result<Self> {
        let weights = summary.regress(ridge * summary.unit()?)?;
        Self::new(Head::Ridge, weights, summary.shares.clone(), ridge, summary)
    }

    /// How the classifier was fitted.
    pub fn head(&self) -> Head {
        self.head
    }

    /// The weights, with a row for each input and a column for each class.
    pub fn weights(&self) -> &Matrix {
        &self.weights
    }

    /// The constant of each class.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }

    /// The ridge that was given or chosen.
    pub fn ridge(&self) -> f64 {
        self.ridge
    }

    pub(crate) fn decide(&self, features: MatrixRef<'_>) -> Result<Matrix> {
        let mut values = features.matmul(self.weights.view())?;
        samples::add_to_rows(&mut values, 1.0, &self.biases);
        values
            .iter_rows_mut()
            .filter(|_| self.head == Head::Softmax)
            .for_each(|row| _ = polyad_optim::softmax(row));
        Ok(values)
    }

    /// The probability of each class, for each row of `x`. The ridge head's probabilities sum to 1,
    /// but can lie outside `[0, 1]`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn probabilities(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.weights.rows())?;
        samples::map(x.rows(), self.biases.len(), |rows| {
            self.decide(x.row_range(rows))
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
        self.judge(&self.predict(x)?, classes)
    }

    pub(crate) fn judge(&self, predictions: &[u32], classes: &[u32]) -> Result<ClassScore> {
        samples::check_count("labels", predictions.len(), classes.len())?;
        let error = |predicted: &dyn Fn(usize) -> u32| {
            (0..classes.len())
                .filter(|&i| predicted(i) != classes[i])
                .count() as f64
                / classes.len() as f64
        };
        Ok(ClassScore {
            error: error(&|i| predictions[i]),
            baseline_error: error(&|_| self.commonest),
        })
    }
}

pub(crate) fn likeliest(probabilities: &Matrix) -> Vec<u32> {
    probabilities
        .iter_rows()
        .map(|row| samples::arg_max(row) as u32)
        .collect()
}
