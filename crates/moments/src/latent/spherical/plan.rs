//! A spherical mixture as passes over the samples: the covariance, the third moment, and then EM.

use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, Stop};

use super::em;
use super::skew::Skew;
use super::views::Views;
use crate::error::{check_not_negative, check_parameter, check_positive};
use crate::latent::sums::Task;
use crate::{
    Error, LatentSums, MixtureStart, Result, SphericalMixture, SphericalMixtureFit,
    SphericalMixtureParams, samples,
};

/// The least variance of a component, as a share of that of all samples.
const FLOOR: f64 = 1e-9;

/// A [`SphericalMixture`] of samples that come in batches or lie in several places. Its sums take
/// rows.
#[derive(Debug, Clone)]
pub struct SphericalMixturePlan {
    params: SphericalMixtureParams,
    stage: Stage,
    floors: Vec<f64>,
    spectrum: Vec<f64>,
}

#[derive(Debug, Clone)]
enum Stage {
    /// With the centres to start from, if not from the moments.
    Covariance(Option<Matrix>),
    Skew(Skew),
    Views(Views),
    /// The steps so far, and the log-likelihood before the last.
    Em(SphericalMixture, usize, f64),
}

impl SphericalMixtureParams {
    /// The first pass of a fit.
    ///
    /// # Errors
    /// A parameter out of range; a start other than the moments, which needs the samples
    /// themselves.
    pub fn plan(&self) -> Result<SphericalMixturePlan> {
        check_positive("the number of components", self.components)?;
        check_not_negative("the tolerance", self.tolerance)?;
        self.views.iter().flatten().try_for_each(|&width| {
            check_parameter(
                "the width of a view",
                width as f64,
                (1..1 << 32).contains(&(width as u64)),
                "at least 1, and within the samples",
            )
        })?;
        match (self.start, self.signed && self.views.is_some()) {
            (MixtureStart::Moments, false) => Ok(SphericalMixturePlan {
                params: self.clone(),
                stage: Stage::Covariance(None),
                floors: Vec::new(),
                spectrum: Vec::new(),
            }),
            (_, true) => Err(Error::Unsupported(
                "a mixture of three views cannot have negative weights",
            )),
            _ => Err(Error::Unsupported(
                "a fit in passes starts from the moments",
            )),
        }
    }
}

impl SphericalMixturePlan {
    #[allow(
        clippy::wrong_self_convention,
        reason = "it reads as where the plan starts"
    )]
    pub(super) fn from_centers(self, centers: Matrix) -> Self {
        Self {
            stage: Stage::Covariance(Some(centers)),
            ..self
        }
    }

    fn after_covariance(
        mut self,
        centers: Option<Matrix>,
        sums: &LatentSums,
    ) -> Result<Step<Self, SphericalMixtureFit>> {
        let (mean, covariance, count) = (
            sums.moments.mean()?,
            sums.moments.covariance()?,
            self.params.components,
        );
        let views = self.params.views.map_or(vec![mean.len()], Vec::from);
        samples::check_columns("samples", views.iter().sum(), mean.len())?;
        let variances = em::view_variances(&covariance, &views)?;
        self.floors = variances.iter().map(|variance| FLOOR * variance).collect();
        if centers.is_some() || count == 1 {
            let means = centers.map_or_else(|| Matrix::from_vec(1, mean.len(), mean), Ok)?;
            // Narrow components make the first step of EM nearly one of k-means.
            let variances = Matrix::from_fn(count, views.len(), |_, view| {
                variances[view] / if count == 1 { 1.0 } else { 4.0 }
            })?;
            return self.polish(SphericalMixture::with_views(
                vec![1.0 / count as f64; count],
                means,
                variances,
                views,
            )?);
        }
        (self.stage, self.spectrum) = if views.len() == 1 {
            Skew::new(mean, &covariance, count, self.params.signed)
                .map(|(skew, spectrum)| (Stage::Skew(skew), spectrum))?
        } else {
            Views::new(mean, &covariance, &views, &variances, count)
                .map(|(views, spectrum)| (Stage::Views(views), spectrum))?
        };
        Ok(Step::Again(self))
    }

    fn polish(self, model: SphericalMixture) -> Result<Step<Self, SphericalMixtureFit>> {
        if self.params.signed || self.params.max_steps == 0 {
            return Ok(Step::Done(SphericalMixtureFit {
                model: model.sorted()?,
                spectrum: self.spectrum,
                log_likelihood: None,
                steps: 0,
                stop: Stop::Direct,
            }));
        }
        Ok(Step::Again(Self {
            stage: Stage::Em(model, 0, f64::NEG_INFINITY),
            ..self
        }))
    }
}

impl Plan for SphericalMixturePlan {
    type Statistics = LatentSums;
    type Output = SphericalMixtureFit;

    fn start(&self) -> LatentSums {
        LatentSums::new(match &self.stage {
            Stage::Covariance(_) => Task::Covariance,
            Stage::Skew(skew) => skew.task(),
            Stage::Views(views) => views.task(),
            Stage::Em(model, ..) => Task::MixtureEm(model.clone()),
        })
    }

    fn step(mut self, sums: LatentSums) -> Result<Step<Self, SphericalMixtureFit>> {
        sums.check_task(&self.start().task)?;
        let (seed, observer) = (self.params.seed, self.params.observer.clone());
        match std::mem::replace(&mut self.stage, Stage::Covariance(None)) {
            Stage::Covariance(centers) => self.after_covariance(centers, &sums),
            Stage::Skew(skew) => skew
                .solve(&sums, self.floors[0], seed, &observer)
                .and_then(|model| self.polish(model)),
            Stage::Views(views) => self.polish(views.solve(&sums, seed, &observer)?),
            Stage::Em(model, steps, before) => {
                let (next, now) = em::maximize(&model, &sums, &self.floors)?;
                let stop = if now - before <= self.params.tolerance {
                    Stop::Converged
                } else {
                    Stop::Limit
                };
                Ok(
                    if stop == Stop::Converged || steps == self.params.max_steps {
                        Step::Done(SphericalMixtureFit {
                            model: model.sorted()?,
                            spectrum: self.spectrum,
                            log_likelihood: Some(now),
                            steps,
                            stop,
                        })
                    } else {
                        Step::Again(Self {
                            stage: Stage::Em(next, steps + 1, now),
                            ..self
                        })
                    },
                )
            }
        }
    }
}
