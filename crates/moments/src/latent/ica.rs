//! Independent component analysis.

use polyad_optim::Activation;
use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, linalg, record, vector};

use super::run;
use super::sums::{Task, flatten};
use crate::error::{check_model, check_not_negative, check_positive, check_supported};
use crate::linear::orient;
use crate::{Error, LatentSums, Moments, Pca, Projection, Result, samples};

/// Independent sources `s` with `x = mean + s·mixing`, each of unit variance. At most one may be Gaussian.
///
/// After whitening, all sources take power steps on the fourth cumulant together, and are kept
/// orthogonal. The same steps on `log cosh`, which outliers sway less, then polish them.
///
/// ```
/// use polyad_moments::{Ica, tensor_core::{Matrix, Random}};
///
/// let sources = Random::new(0).uniform_tensor::<f64>(&[5000, 2])?.into_matrix();
/// let x = sources.view().matmul(Matrix::from_vec(2, 2, vec![3.0, 3.0, 0.0, 1.0])?.view())?;
/// let mixing = Ica::params().fit(x.view())?.model.mixing().clone();
/// assert!((mixing[[0, 0]] / mixing[[0, 1]] - 1.0).abs() < 0.02 && (mixing[[1, 0]] / mixing[[1, 1]]).abs() < 0.1);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Ica {
    unmixing: Projection,
    mixing: Matrix,
}

record!(Ica { unmixing: Projection, mixing: Matrix } => |unmixing: Projection, mixing: Matrix| {
    check_model("independent components", mixing.shape() == [unmixing.outputs(), unmixing.inputs()], &[mixing.as_slice()]).map(|()| Ica { unmixing, mixing })
});

/// The parameters of ICA. Start from [`Ica::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct IcaParams {
    rank: Option<usize>,
    refine: bool,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// Independent components, and how their fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct IcaFit {
    /// The components.
    pub model: Ica,
    /// The eigenvalues of the covariance, falling.
    pub spectrum: Vec<f64>,
    /// The steps taken.
    pub steps: usize,
    /// Why they stopped. Two nearly Gaussian sources never settle.
    pub stop: Stop,
}

impl Ica {
    /// The default parameters.
    pub fn params() -> IcaParams {
        IcaParams {
            rank: None,
            refine: true,
            max_steps: 200,
            tolerance: 1e-10,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The map from samples to sources.
    pub fn unmixing(&self) -> &Projection {
        &self.unmixing
    }

    /// A row for each source, the longest first, with its largest entry positive.
    pub fn mixing(&self) -> &Matrix {
        &self.mixing
    }

    /// The sources of each row of `x`.
    ///
    /// # Errors
    /// As [`Projection::transform`].
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.unmixing.transform(x)
    }

    /// The samples of these `sources`.
    ///
    /// # Errors
    /// Not one finite column for each source.
    pub fn reconstruct(&self, sources: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(sources, self.mixing.rows())?;
        let mut x = sources.matmul(self.mixing.view())?;
        samples::add_to_rows(&mut x, 1.0, self.unmixing.mean());
        Ok(samples::check_range(x.as_slice()).map(|()| x)?)
    }

    /// The excess kurtosis of each source on `x`. Mixing pulls it towards 0, which is that of a Gaussian.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn score(&self, x: MatrixRef<'_>) -> Result<Vec<f64>> {
        let sources = self.transform(x)?;
        let kurtosis = |j: usize| {
            let moments = Moments::of(4, sources.view().columns(j..j + 1))?;
            let (second, fourth) = (
                moments.central(2)?.as_slice()[0],
                moments.central(4)?.as_slice()[0],
            );
            Ok(if second > 0.0 {
                fourth / second / second - 3.0
            } else {
                0.0
            })
        };
        (0..sources.cols()).map(kurtosis).collect()
    }
}

impl IcaParams {
    /// The number of sources, which lie among as many principal components. Default: one for each direction that varies.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// Whether to polish on `log cosh`. Default: true.
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }

    /// The most steps of each kind. Default: 200.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once `1 − |cos|` of every step is below this. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x`, at `2·N·(d + rank)·rank` flops a step.
    ///
    /// # Errors
    /// A rank of 0, or above that of the samples; too few samples; an entry that is not finite.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<IcaFit> {
        run(self.plan()?, x, &self.observer)
    }

    /// The first pass of a fit.
    ///
    /// # Errors
    /// A parameter out of range.
    pub fn plan(&self) -> Result<IcaPlan> {
        check_positive("the rank", self.rank.unwrap_or(1))?;
        check_positive("the number of steps", self.max_steps)?;
        check_not_negative("the tolerance", self.tolerance).map(|()| IcaPlan {
            params: self.clone(),
            state: None,
        })
    }
}

/// [`Ica`] of samples that come in batches or lie in several places. Its sums take rows.
#[derive(Debug, Clone)]
pub struct IcaPlan {
    params: IcaParams,
    state: Option<State>,
}

#[derive(Debug, Clone)]
struct State {
    covariance: Matrix,
    sources: Projection,
    /// The step at which polishing began.
    robust: Option<usize>,
    steps: usize,
}

/// For the contrast's derivative `g`: the sums of `s ⊗ g(s)`, and of `g′(s)`.
pub(super) fn terms(sources: &Projection, robust: bool, x: MatrixRef<'_>) -> Result<Vec<f64>> {
    samples::check_width(x, sources.inputs())?;
    Ok(flatten(samples::sum(
        x.rows(),
        [[sources.outputs(); 2], [1, sources.outputs()]],
        |rows, [products, slopes]| {
            let s = sources.apply(x.row_range(rows))?;
            let g = samples::mapped(s.clone(), |s| {
                if robust {
                    Activation::Tanh.apply(s)
                } else {
                    s * s * s
                }
            });
            products.view_mut().add_product(1.0, s.t(), g.view());
            let own = if robust {
                samples::mapped(g, |g| 1.0 - g * g)
            } else {
                samples::mapped(s, |s| 3.0 * s * s)
            };
            samples::add_to_rows(slopes, 1.0, &samples::column_sums(&own));
            Ok::<_, Error>(())
        },
    )?))
}

impl IcaPlan {
    fn begin(&self, moments: &Moments) -> Result<State> {
        let (mut whitening, covariance) = (Projection::whitening(moments)?, moments.covariance()?);
        let rank = self.params.rank.unwrap_or(whitening.outputs());
        check_supported(
            "sources",
            rank,
            whitening.outputs(),
            "the samples vary in no more directions, so lower the rank",
        )?;
        if rank as u64 + 1 >= moments.count() {
            return Err(Error::TooFewSamples {
                samples: moments.count(),
                dimensions: covariance.rows(),
            });
        }
        if rank < whitening.outputs() {
            whitening = Pca::params()
                .rank(rank)
                .whiten(true)
                .fit_moments(moments)?
                .to_projection()?;
        }
        let sources = whitening.then(
            Random::new(self.params.seed)
                .orthonormal(rank, rank)?
                .view(),
        )?;
        // A pass divides by the number of samples, and PCA by one less.
        let unit = sources
            .matrix()
            .t()
            .matmul(covariance.view().matmul(sources.matrix().view())?.view())?[[0, 0]]
        .sqrt();
        Ok(State {
            sources: Projection::new(
                sources.mean().to_vec(),
                samples::mapped(sources.matrix().clone(), |weight| weight / unit),
            )?,
            covariance,
            robust: None,
            steps: 0,
        })
    }
}

impl State {
    fn conclude(self, stop: Stop) -> Result<IcaFit> {
        let mixing = self.sources.matrix().t().matmul(self.covariance.view())?;
        let order = samples::falling(&Vec::from_iter(mixing.iter_rows().map(vector::norm)));
        let (mut columns, mut matrix) = (
            samples::take(mixing.view(), &order)?.t().to_matrix(),
            samples::take(self.sources.matrix().t(), &order)?
                .t()
                .to_matrix(),
        );
        matrix.scale_columns(&orient(&mut columns));
        let model = Ica {
            unmixing: Projection::new(self.sources.mean().to_vec(), matrix)?,
            mixing: columns.t().to_matrix(),
        };
        Ok(IcaFit {
            model,
            spectrum: linalg::symmetric_eigen(self.covariance.view())?.values,
            steps: self.steps,
            stop,
        })
    }
}

impl Plan for IcaPlan {
    type Statistics = LatentSums;
    type Output = IcaFit;

    fn start(&self) -> LatentSums {
        LatentSums::new(self.state.as_ref().map_or(Task::Covariance, |state| {
            Task::Sources(state.sources.clone(), state.robust.is_some())
        }))
    }

    fn step(mut self, sums: LatentSums) -> Result<Step<Self, IcaFit>> {
        sums.check_task(&self.start().task)?;
        let Some(mut state) = self.state.take() else {
            return Ok(Step::Again(Self {
                state: Some(self.begin(&sums.moments)?),
                ..self
            }));
        };
        let rank = state.sources.outputs();
        let [mut images, slopes] = sums.means([[rank; 2], [1, rank]])?;
        (0..rank).for_each(|j| images[[j, j]] -= slopes[[0, j]]);
        let svd = linalg::svd(images.view())?;
        let turn = svd.u.view().matmul(svd.v.t())?;
        (state.sources, state.steps) = (state.sources.then(turn.view())?, state.steps + 1);
        // A source of negative kurtosis flips its sign at every step.
        let is_settled = turn
            .diagonal()
            .iter()
            .all(|cosine| 1.0 - cosine.abs() <= self.params.tolerance);
        if is_settled || state.steps - state.robust.unwrap_or(0) == self.params.max_steps {
            if state.robust.is_some() || !self.params.refine {
                return state
                    .conclude(if is_settled {
                        Stop::Converged
                    } else {
                        Stop::Limit
                    })
                    .map(Step::Done);
            }
            state.robust = Some(state.steps);
        }
        Ok(Step::Again(Self {
            state: Some(state),
            ..self
        }))
    }
}
