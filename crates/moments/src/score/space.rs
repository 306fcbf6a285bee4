//! The whitened coordinates that estimators work in, and the score function there.

use std::fmt;
use std::sync::Arc;

use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Tensor, mode_products};

use crate::error::check_positive;
use crate::linear::{Whitened, principal};
use crate::{
    AutoEncoder, Error, Gaussian, GaussianMixture, Moments, Pca, Projection, Result, ScoreFunction,
    ScoreMatching, samples,
};

/// The most samples, evenly spread, that a density other than the Gaussian is learnt from.
const MAX_SAMPLES: usize = 500_000;

/// Where an estimator gets the score function of its inputs. A density is learnt from the whitened
/// inputs, labelled or not.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum ScoreModel {
    /// A [`Gaussian`].
    #[default]
    Gaussian,
    /// A [`GaussianMixture`] of this many components.
    Mixture(usize),
    /// [`ScoreMatching`] with its defaults.
    ScoreMatching,
    /// An [`AutoEncoder`] with its defaults.
    AutoEncoder,
    /// A given score function of the original, unwhitened inputs. All their dimensions are then
    /// kept.
    Given(Arc<dyn ScoreFunction>),
}

impl fmt::Debug for ScoreModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gaussian => f.write_str("Gaussian"),
            Self::Mixture(components) => write!(f, "Mixture({components})"),
            Self::ScoreMatching => f.write_str("ScoreMatching"),
            Self::AutoEncoder => f.write_str("AutoEncoder"),
            Self::Given(_) => f.write_str("Given(..)"),
        }
    }
}

/// The labelled inputs, and any others.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub x: MatrixRef<'a>,
    pub unlabeled: Option<MatrixRef<'a>>,
}

impl<'a> Inputs<'a> {
    fn parts(self) -> impl Iterator<Item = MatrixRef<'a>> {
        [self.x].into_iter().chain(self.unlabeled)
    }

    pub(crate) fn shape(self) -> [usize; 2] {
        [self.parts().map(MatrixRef::rows).sum(), self.x.cols()]
    }

    fn check_columns(self) -> Result<()> {
        let columns = self.unlabeled.unwrap_or(self.x).cols();
        samples::check_columns("unlabelled samples", self.x.cols(), columns)
    }

    /// What `work` makes of the samples of both kinds, as one matrix.
    pub(crate) fn together<T>(self, work: impl FnOnce(MatrixRef<'_>) -> Result<T>) -> Result<T> {
        self.check_columns()?;
        let Some(more) = self.unlabeled else {
            return work(self.x);
        };
        let [rows, columns] = self.shape();
        let entry = |i: usize, j| match i.checked_sub(self.x.rows()) {
            Some(i) => more[[i, j]],
            None => self.x[[i, j]],
        };
        work(Matrix::from_fn(rows, columns, entry)?.view())
    }

    pub(crate) fn moments(self) -> Result<Moments> {
        self.check_columns()?;
        let mut moments = Moments::new(2)?;
        self.parts()
            .try_for_each(|part| moments.update(part))
            .map(|()| moments)
    }

    /// Evenly spread samples of both kinds, projected.
    pub(crate) fn projected(self, projection: &Projection) -> Result<Matrix> {
        let rows = samples::spread(self.shape()[0], MAX_SAMPLES);
        let entry = |row: usize, j| match (row.checked_sub(self.x.rows()), self.unlabeled) {
            (Some(row), Some(more)) => more[[row, j]],
            _ => self.x[[row, j]],
        };
        samples::map(rows.len(), projection.outputs(), |panel| {
            Ok(projection.apply(
                Matrix::from_fn(panel.len(), self.x.cols(), |i, j| {
                    entry(rows[panel.start + i], j)
                })?
                .view(),
            )?)
        })
    }
}

pub(crate) struct Space {
    pub whitening: Projection,
    pub score: Arc<dyn ScoreFunction>,
    pub is_gaussian: bool,
    /// The variance of the inputs along each coordinate, if those are principal components.
    pub variances: Option<Vec<f64>>,
    pub seed: u64,
    pub observer: Observer,
}

impl Space {
    /// Whitens `inputs`, keeping at most so many principal `dimensions`, and learns their score.
    pub(crate) fn new(
        model: &ScoreModel,
        dimensions: Option<usize>,
        inputs: Inputs<'_>,
        seed: u64,
        observer: &Observer,
    ) -> Result<Self> {
        observer.report("whitening", 0, 1, None)?;
        let dimensions = dimensions.filter(|_| !matches!(model, ScoreModel::Given(_)));
        check_positive("the number of dimensions", dimensions.unwrap_or(1))?;
        let [count, size] = inputs.shape();
        let kept = dimensions.filter(|&kept| kept < size);
        let is_summed = principal::prefers_covariance([count, size], kept.unwrap_or(size));
        let mut inverse = None;
        let space = if let Some(kept) = kept {
            let params = Pca::params().rank(kept).whiten(true);
            let pca = if is_summed {
                params.leading_of(&inputs.moments()?)?
            } else {
                inputs.together(|x| params.leading(x))?
            };
            Self::of_components(&pca, count as u64, seed, observer)?
        } else {
            let whitened = if is_summed {
                Whitened::of_moments(&inputs.moments()?)?
            } else {
                inputs.together(Whitened::of_samples)?
            };
            inverse = Some(whitened.inverse);
            Self::of_whitening(whitened.map, None, count as u64, seed, observer)?
        };
        let whitening = &space.whitening;
        let z = || inputs.projected(whitening);
        let watch = observer.clone();
        let score: Arc<dyn ScoreFunction> = match model {
            ScoreModel::Gaussian => return Ok(space),
            ScoreModel::Mixture(components) => {
                // A component of few samples would otherwise have huge scores.
                let ridge = (*components as f64 * whitening.outputs() as f64 / count as f64)
                    .clamp(1e-6, 0.1);
                Arc::new(
                    GaussianMixture::params(*components)
                        .ridge(ridge)
                        .seed(seed)
                        .observer(watch)
                        .fit(z()?.view())?
                        .model,
                )
            }
            ScoreModel::ScoreMatching => Arc::new(
                ScoreMatching::params()
                    .seed(seed)
                    .observer(watch)
                    .fit(z()?.view())?,
            ),
            ScoreModel::AutoEncoder => Arc::new(
                AutoEncoder::params()
                    .seed(seed)
                    .observer(watch)
                    .fit(z()?.view())?,
            ),
            ScoreModel::Given(score) => {
                samples::check_columns("samples", score.dimension(), inputs.x.cols())?;
                Arc::new(InWhiteCoordinates {
                    score: score.clone(),
                    inverse: inverse.expect("a given score keeps all dimensions"),
                    whitening: whitening.clone(),
                })
            }
        };
        Ok(Self {
            score,
            is_gaussian: false,
            ..space
        })
    }

    /// The same with the Gaussian score, which needs only the `moments`.
    pub(crate) fn gaussian(
        moments: &Moments,
        dimensions: Option<usize>,
        seed: u64,
        observer: &Observer,
    ) -> Result<Self> {
        check_positive("the number of dimensions", dimensions.unwrap_or(1))?;
        let size = moments.mean()?.len();
        let count = moments.count();
        match dimensions.filter(|&kept| kept < size) {
            Some(kept) => {
                let pca = Pca::params().rank(kept).whiten(true).leading_of(moments)?;
                Self::of_components(&pca, count, seed, observer)
            }
            None => {
                Self::of_whitening(Projection::whitening(moments)?, None, count, seed, observer)
            }
        }
    }

    fn of_components(pca: &Pca, count: u64, seed: u64, observer: &Observer) -> Result<Self> {
        let variances = Some(pca.variances().to_vec());
        Self::of_whitening(pca.to_projection()?, variances, count, seed, observer)
    }

    /// With the Gaussian score, for `count` samples.
    fn of_whitening(
        whitening: Projection,
        variances: Option<Vec<f64>>,
        count: u64,
        seed: u64,
        observer: &Observer,
    ) -> Result<Self> {
        // Such samples would whiten to the corners of a simplex, whatever they are.
        if whitening.outputs() as u64 + 1 >= count {
            return Err(Error::TooFewSamples {
                samples: count,
                dimensions: variances.map_or(whitening.inputs(), |variances| variances.len()),
            });
        }
        Ok(Self {
            score: Arc::new(Gaussian::standard(whitening.outputs())?),
            whitening,
            is_gaussian: true,
            variances,
            seed,
            observer: observer.clone(),
        })
    }

    /// Checks that there are enough labelled samples to fit weights in every dimension.
    pub(crate) fn check_labelled(&self, x: MatrixRef<'_>) -> Result<()> {
        if x.rows() > self.dimension() {
            Ok(())
        } else {
            Err(Error::TooFewSamples {
                samples: x.rows() as u64,
                dimensions: self.dimension(),
            })
        }
    }

    pub(crate) fn dimension(&self) -> usize {
        self.whitening.outputs()
    }
}

/// A score function of `x = mean + z·inverse`, as one of `z`. By the chain rule, each mode is
/// multiplied by `inverse`.
struct InWhiteCoordinates {
    score: Arc<dyn ScoreFunction>,
    whitening: Projection,
    inverse: Matrix,
}

impl InWhiteCoordinates {
    fn original(&self, z: MatrixRef<'_>) -> Result<Matrix> {
        let mut x = z.matmul(self.inverse.view())?;
        samples::add_to_rows(&mut x, 1.0, self.whitening.mean());
        Ok(x)
    }
}

impl ScoreFunction for InWhiteCoordinates {
    fn dimension(&self) -> usize {
        self.inverse.rows()
    }

    fn first(&self, z: MatrixRef<'_>) -> Result<Matrix> {
        Ok(self
            .score
            .first(self.original(z)?.view())?
            .view()
            .matmul(self.inverse.t())?)
    }

    fn contracted(&self, order: usize, z: MatrixRef<'_>, v: &[f64]) -> Result<Matrix> {
        Ok(self
            .score
            .contracted(
                order,
                self.original(z)?.view(),
                &self.inverse.t().matvec(v)?,
            )?
            .view()
            .matmul(self.inverse.t())?)
    }

    fn dense(&self, order: usize, z: MatrixRef<'_>, weights: MatrixRef<'_>) -> Result<Tensor> {
        let sums = self.score.dense(order, self.original(z)?.view(), weights)?;
        Ok(mode_products(
            sums.view(),
            &Vec::from_iter((1..=order).map(|mode| (mode, self.inverse.view()))),
        )?)
    }

    fn draw_noise(&self, random: &mut Random) -> Option<Vec<f64>> {
        self.whitening
            .matrix()
            .t()
            .matvec(&self.score.draw_noise(random)?)
            .ok()
    }
}
