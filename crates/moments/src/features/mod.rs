//! Discriminative features from cross-moments, and classifiers on them.

mod classifier;
mod directions;
mod expansion;
mod extract;
mod folds;
mod head;
mod params;
mod record;
mod search;
mod softmax;
mod summary;
mod training;
mod whitening;

pub use classifier::{SteinClassifier, SteinClassifierParams};
pub(crate) use folds::{Part, sample_rows};
pub(crate) use head::likeliest;
pub use head::{ClassScore, Head, LinearClassifier, LinearClassifierParams};
pub use params::{Directions, SteinFeaturesParams};
use polyad_tensor_core::{Matrix, MatrixRef};
use serde::{Deserialize, Serialize};
pub(crate) use summary::Summary;
pub(crate) use training::Training;

use crate::{Projection, Result, samples};

/// The function that turns the coordinate `t` along a direction into a feature. Directions of order
/// 2 need a function with an even part.
// Model files hold the variants by their places.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Nonlinearity {
    /// `√|t|`.
    #[default]
    Root,
    /// `√max(t, 0)`, with each direction and its negative as two features.
    Split,
    /// `|t|`.
    Absolute,
    /// `t²`.
    Square,
    /// `max(t, 0)`.
    Relu,
    /// `tanh t`.
    Tanh,
}

/// Features `g(u·z − offset)` of the whitened input `z`, along directions `u` in which the label's
/// derivatives are large. The score function, and so the directions, can draw on unlabelled
/// samples.
///
/// ```
/// use polyad_moments::{
///     SteinFeatures,
///     tensor_core::{Matrix, Random},
/// };
///
/// // The classes have equal means, and differ in the spread of one input.
/// let x: Matrix = Random::new(0).normal_matrix(4000, 6)?;
/// let classes = Vec::from_iter(x.iter_rows().map(|x| u32::from(x[2].abs() > 0.7)));
/// let features = SteinFeatures::params(1).fit(x.view(), &classes)?;
/// assert!(features.weights()?[[2, 0]].abs() > 0.95);
/// assert_eq!(features.transform(x.view())?.shape(), [4000, 1]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "record::Record", try_from = "record::Record")]
pub struct SteinFeatures {
    whitening: Projection,
    /// A row for each feature.
    directions: Matrix,
    offsets: Vec<f64>,
    nonlinearity: Nonlinearity,
    shrinkage: f64,
    linear: usize,
}

impl SteinFeatures {
    /// The number of features, including the linear ones.
    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    /// The number of linear features, which come last and skip `g`. They are the coordinates of
    /// `z`, which is the Gaussian score of order 1. They are present only if the number of features
    /// was not given.
    pub fn linear(&self) -> usize {
        self.linear
    }

    /// The [shrinkage](SteinFeaturesParams::shrinkage) that was given or chosen.
    pub fn shrinkage(&self) -> f64 {
        self.shrinkage
    }

    /// The map from the input to the whitened input `z`.
    pub fn whitening(&self) -> &Projection {
        &self.whitening
    }

    /// The directions, with a unit row `u` for each feature. The rows cycle through the classes,
    /// pairs of classes or outputs, beginning with the best direction of each.
    pub fn directions(&self) -> &Matrix {
        &self.directions
    }

    /// The offset of each feature.
    pub fn offsets(&self) -> &[f64] {
        &self.offsets
    }

    /// The non-linearity `g`.
    pub fn nonlinearity(&self) -> Nonlinearity {
        self.nonlinearity
    }

    /// The directions as weights on the centred input, a column for each feature.
    ///
    /// # Errors
    /// The weights do not fit in memory.
    pub fn weights(&self) -> Result<Matrix> {
        Ok(self.whitening.matrix().view().matmul(self.directions.t())?)
    }

    /// The features of each row of `x`.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.whitening.inputs())?;
        samples::map(x.rows(), self.count(), |rows| {
            let z = self.whitening.apply(x.row_range(rows))?;
            let bent = self.bent(&z)?;
            Ok(if self.linear == 0 {
                bent
            } else {
                samples::beside(&[&bent, &z])?
            })
        })
    }

    /// The features that are not linear.
    fn bent(&self, z: &Matrix) -> Result<Matrix> {
        let bent = self.count() - self.linear;
        let mut t = z
            .view()
            .matmul(self.directions.view().row_range(0..bent).t())?;
        samples::add_to_rows(&mut t, -1.0, &self.offsets[..bent]);
        Ok(match self.nonlinearity {
            Nonlinearity::Root => samples::mapped(t, |t| t.abs().sqrt()),
            Nonlinearity::Split => samples::mapped(t, |t| t.max(0.0).sqrt()),
            Nonlinearity::Absolute => samples::mapped(t, f64::abs),
            Nonlinearity::Square => samples::mapped(t, |t| t * t),
            Nonlinearity::Relu => samples::mapped(t, |t| t.max(0.0)),
            Nonlinearity::Tanh => samples::mapped(t, f64::tanh),
        })
    }

    /// The first `count` features, none of which is linear.
    fn first(&self, count: usize) -> Self {
        Self {
            whitening: self.whitening.clone(),
            directions: self.directions.view().row_range(0..count).to_matrix(),
            offsets: self.offsets[..count].to_vec(),
            ..*self
        }
    }

    /// These features, followed by the coordinates of `z`.
    fn with_linear(mut self) -> Result<Self> {
        let linear = self.whitening.outputs();
        self.offsets.extend(std::iter::repeat_n(0.0, linear));
        let entries = [
            self.directions.as_slice(),
            Matrix::identity(linear)?.as_slice(),
        ]
        .concat();
        Ok(Self {
            directions: Matrix::from_vec(self.count(), linear, entries)?,
            linear,
            ..self
        })
    }
}
