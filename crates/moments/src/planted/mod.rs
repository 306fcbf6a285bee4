//! Models whose labels depend on a few directions of the inputs, which cross-moments reveal.

mod directions;
mod glm;
mod neighbors;
mod network;
mod subspace;

pub use glm::{GlmMixture, GlmMixtureFit, GlmMixtureParams, Link};
pub use network::{Activation, Network, NetworkFit, NetworkParams};
use polyad_tensor_core::{Matrix, MatrixRef};
pub use subspace::{Subspace, SubspaceParams};

use crate::score::Inputs;
use crate::{Labels, Moments, Projection, Result};

/// Where the local search of a fit begins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// At the directions that the cross-moments give. If the directions are in doubt, or the
    /// samples are few, the fit also tries other starts, and keeps the best.
    #[default]
    Moments,
    /// At random directions: the baseline.
    Random,
}

/// How clearly the cross-moments showed the components.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The order of the moment that was decomposed.
    pub order: usize,
    /// The moment's singular values within the components' subspace, in descending order, each
    /// divided by the value that noise alone would reach.
    pub strengths: Vec<f64>,
}

impl Evidence {
    /// How many components stand out of the noise. The others may be wrong: ask for fewer, or bring
    /// more samples.
    pub fn supported(&self) -> usize {
        self.strengths
            .iter()
            .filter(|&&strength| strength > 1.0)
            .count()
    }
}

/// The errors of predictions.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The RMSE of the baseline, which always predicts the mean training label.
    pub baseline_rmse: f64,
}

impl Score {
    fn new(predictions: &[f64], mean: f64, y: &[f64]) -> Result<Self> {
        Labels::from(y).check(predictions.len())?;
        let rmse = |predicted: &dyn Fn(usize) -> f64| {
            Ok::<_, crate::Error>(
                Matrix::from_fn(y.len(), 1, |i, _| y[i] - predicted(i))?
                    .view()
                    .as_tensor()?
                    .norm()
                    / (y.len() as f64).sqrt(),
            )
        };
        Ok(Self {
            rmse: rmse(&|i| predictions[i])?,
            baseline_rmse: rmse(&|_| mean)?,
        })
    }
}

/// The further starts of a fit whose moments are in doubt.
const RIVALS: usize = 4;

/// The principal components to keep: those that were `asked` for, or else, if there are too few
/// labelled samples to fit a weight for each column, one for every three samples.
fn kept_dimensions(asked: Option<usize>, inputs: Inputs<'_>) -> Option<usize> {
    let [rows, columns] = inputs.x.shape();
    asked.or((rows <= columns + 1).then_some(rows.div_ceil(3)))
}

/// Fewer rows than columns, whitened once so that no step of a fit reads all the columns again,
/// and the map that leaves them as they are. More rows are not worth a copy.
fn whitened_once(x: MatrixRef<'_>, whitening: &Projection) -> Result<Option<(Matrix, Projection)>> {
    if x.rows() >= x.cols() {
        return Ok(None);
    }
    let size = whitening.outputs();
    let identity = Projection::new(vec![0.0; size], Matrix::identity(size)?)?;
    Ok(Some((whitening.transform(x)?, identity)))
}

/// The mean and the deviation by which labels are standardised.
#[derive(Clone, Copy)]
struct LabelScale {
    mean: f64,
    deviation: f64,
}

impl LabelScale {
    /// Leaves labels as they are.
    const UNIT: Self = Self {
        mean: 0.0,
        deviation: 1.0,
    };

    fn standardize(self, label: f64) -> f64 {
        (label - self.mean) / self.deviation
    }
}

/// Checks one label for each row of `x`, and returns their mean and deviation.
fn measure_labels(x: MatrixRef<'_>, y: &[f64]) -> Result<LabelScale> {
    crate::samples::check(x)?;
    Labels::from(y).check(x.rows())?;
    Labels::from(y).check_varied()?;
    let moments = Moments::of(2, MatrixRef::from_row(y).t())?;
    match moments.covariance()?[[0, 0]] {
        variance if variance.is_normal() && variance > 0.0 => Ok(LabelScale {
            mean: moments.mean()?[0],
            deviation: variance.sqrt(),
        }),
        _ => Err(crate::Error::Constant { what: "labels" }),
    }
}
