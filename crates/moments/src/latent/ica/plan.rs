//! ICA as passes over the samples: one to whiten, and one for each step.

use polyad_optim::Activation;
use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Stop, linalg, vector};

use super::{Ica, IcaFit, IcaParams};
use crate::error::{check_not_negative, check_positive, check_supported};
use crate::latent::sums::{Task, flatten};
use crate::linear::orient;
use crate::{Error, LatentSums, Moments, Pca, Projection, Result, samples};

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
pub(in crate::latent) fn terms(
    sources: &Projection,
    robust: bool,
    x: MatrixRef<'_>,
) -> Result<Vec<f64>> {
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

impl IcaParams {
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

impl IcaPlan {
    fn begin(&self, moments: &Moments) -> Result<State> {
        let (mut whitening, covariance) = (Projection::whitening(moments)?, moments.covariance()?);
        // In all their directions, so few samples would whiten to the corners of a simplex.
        let is_wide = whitening.outputs() as u64 + 1 >= moments.count();
        let most = if is_wide {
            whitening.outputs().div_ceil(2)
        } else {
            whitening.outputs()
        };
        let rank = self.params.rank.unwrap_or(most);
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
