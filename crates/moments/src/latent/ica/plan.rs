//! ICA as passes over the samples: one to whiten, and one for each step.

use polyad_optim::Activation;
use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Stop, linalg, vector};

use super::{Ica, IcaFit, IcaParams};
use crate::error::{check_not_negative, check_positive, check_supported};
use crate::latent::sums::Task;
use crate::latent::{SPARE, run};
use crate::linear::principal::{self, FEW_COLUMNS};
use crate::linear::{Span, Whitened, orient};
use crate::samples::flatten;
use crate::{Error, LatentSums, Moments, Pca, Projection, Result, samples};

/// A fit of [`Ica`] in passes, for samples that come in batches or lie in several places. The sums
/// of each pass are updated with rows of samples.
#[derive(Debug, Clone)]
pub struct IcaPlan {
    params: IcaParams,
    state: Option<State>,
}

#[derive(Debug, Clone)]
struct State {
    whitened: Whitened,
    spectrum: Vec<f64>,
    /// From the whitened samples to the sources.
    rotation: Matrix,
    /// Whether the passes take whitened samples.
    is_given_white: bool,
    /// From the rows that the passes take to the sources.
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
    /// Starts a fit in passes, and returns the plan of its first pass.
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
    /// Fits samples in memory, which are whitened once for all steps.
    pub(super) fn run(mut self, x: MatrixRef<'_>) -> Result<IcaFit> {
        let observer = self.params.observer.clone();
        observer.report("moments", 0, 1, None)?;
        let mut state = if principal::prefers_covariance(x.shape(), self.components()) {
            self.begin(&Moments::of(2, x)?)?
        } else {
            let pca = Pca::params().rank(self.components()).leading(x)?;
            self.begin_among(&pca, x.rows() as u64)?
        };
        state.is_given_white = true;
        state.aim()?;
        let z = state.whitened.map.transform(x)?;
        self.state = Some(state);
        run(self, z.view(), &observer)
    }

    /// The principal components that the sources and the spectrum need.
    fn components(&self) -> usize {
        let rank = self.params.rank.unwrap_or(usize::MAX);
        rank.saturating_add(SPARE)
    }

    /// The number of sources among so many `directions` that vary.
    fn rank(&self, directions: usize, samples: u64, dimensions: usize) -> Result<usize> {
        // In all their directions, so few samples would whiten to the corners of a simplex.
        let is_simplex = |rank: usize| rank as u64 + 1 >= samples;
        let rank = self.params.rank.unwrap_or(if is_simplex(directions) {
            directions.div_ceil(2)
        } else {
            directions
        });
        let advice = "the samples vary in no more directions, so lower the rank";
        check_supported("sources", rank, directions, advice)?;
        if is_simplex(rank) {
            return Err(Error::TooFewSamples {
                samples,
                dimensions,
            });
        }
        Ok(rank)
    }

    fn begin(&self, moments: &Moments) -> Result<State> {
        let count = moments.count();
        let size = moments.mean()?.len();
        if size > FEW_COLUMNS.max(self.components()) || size as u64 > count {
            let pca = Pca::params().rank(self.components()).leading_of(moments)?;
            return self.begin_among(&pca, count);
        }
        let mut whitened = Whitened::of_moments(moments)?;
        let rank = self.rank(whitened.map.outputs(), count, size)?;
        if rank < whitened.map.outputs() {
            let pca = Pca::params().rank(rank).fit_moments(moments)?;
            whitened = Span::of_components(&pca, rank, count).whitened()?;
        }
        let spectrum = linalg::symmetric_eigen(moments.covariance()?.view())?.values;
        State::new(whitened, spectrum, self.params.seed)
    }

    /// Begins among the leading components of `count` samples.
    fn begin_among(&self, pca: &Pca, count: u64) -> Result<State> {
        let rank = self.rank(pca.rank(), count, pca.mean().len())?;
        let mut spectrum = pca.variances().to_vec();
        vector::scale(&mut spectrum, 1.0 - (count as f64).recip());
        let whitened = Span::of_components(pca, rank, count).whitened()?;
        State::new(whitened, spectrum, self.params.seed)
    }
}

impl State {
    fn new(whitened: Whitened, spectrum: Vec<f64>, seed: u64) -> Result<Self> {
        let rank = whitened.map.outputs();
        let mut state = Self {
            rotation: Random::new(seed).orthonormal(rank, rank)?,
            sources: whitened.map.clone(),
            is_given_white: false,
            whitened,
            spectrum,
            robust: None,
            steps: 0,
        };
        state.aim().map(|()| state)
    }

    /// Brings `sources` up to date with the rotation.
    fn aim(&mut self) -> Result<()> {
        self.sources = if self.is_given_white {
            Projection::new(vec![0.0; self.rotation.rows()], self.rotation.clone())?
        } else {
            self.whitened.map.then(self.rotation.view())?
        };
        Ok(())
    }

    fn conclude(self, stop: Stop) -> Result<IcaFit> {
        let unmixing = self.whitened.map.then(self.rotation.view())?;
        let mixing = self.rotation.t().matmul(self.whitened.inverse.view())?;
        let order = samples::falling(&Vec::from_iter(mixing.iter_rows().map(vector::norm)));
        let mut columns = samples::take(mixing.view(), &order)?.t().to_matrix();
        let mut matrix = samples::take(unmixing.matrix().t(), &order)?
            .t()
            .to_matrix();
        matrix.scale_columns(&orient(&mut columns));
        let model = Ica {
            unmixing: Projection::new(unmixing.mean().to_vec(), matrix)?,
            mixing: columns.t().to_matrix(),
        };
        Ok(IcaFit {
            model,
            spectrum: self.spectrum,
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
        state.rotation = state.rotation.view().matmul(turn.view())?;
        state.aim()?;
        state.steps += 1;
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
