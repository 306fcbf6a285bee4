use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop};

use crate::error::check_supported;
use crate::latent::run;
use crate::{Error, Moments, Result, SphericalMixture, samples};

/// The samples and the steps of a k-means start.
const K_MEANS_SAMPLES: usize = 50_000;
const K_MEANS_STEPS: usize = 30;

/// Where EM begins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MixtureStart {
    /// At the solution of the moments, which needs no more components than dimensions.
    #[default]
    Moments,
    /// At the centres of k-means.
    KMeans,
    /// At random samples.
    Random,
}

/// The parameters of a spherical mixture's fit. Start from [`SphericalMixture::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SphericalMixtureParams {
    pub(super) components: usize,
    pub(super) views: Option<[usize; 3]>,
    pub(super) signed: bool,
    pub(super) start: MixtureStart,
    pub(super) max_steps: usize,
    pub(super) tolerance: f64,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

/// A spherical mixture, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SphericalMixtureFit {
    /// The mixture.
    pub model: SphericalMixture,
    /// The eigenvalues of the second moment, falling. Of `k` components, `k − 1` stand apart from
    /// the rest, or `k` with three views. Empty if the moments were not solved.
    pub spectrum: Vec<f64>,
    /// The mean `log p` of the samples, unless there was no EM.
    pub log_likelihood: Option<f64>,
    /// The steps of EM.
    pub steps: usize,
    /// Why they stopped.
    pub stop: Stop,
}

impl SphericalMixture {
    /// The default parameters for this many `components`.
    pub fn params(components: usize) -> SphericalMixtureParams {
        SphericalMixtureParams {
            components,
            views: None,
            signed: false,
            start: MixtureStart::Moments,
            max_steps: 100,
            tolerance: 1e-4,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl SphericalMixtureParams {
    /// Takes the columns as three views of these widths, independent given the component. The
    /// moments then assume nothing else of the noise; EM still takes it to be spherical within each
    /// view.
    pub fn views(self, views: [usize; 3]) -> Self {
        Self {
            views: Some(views),
            ..self
        }
    }

    /// Whether weights may be negative. There is then no EM. Default: false.
    pub fn signed(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// Where EM begins. Default: at the moments.
    pub fn start(self, start: MixtureStart) -> Self {
        Self { start, ..self }
    }

    /// Its most steps. With 0, the result is the start. Default: 100.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a step raises the mean `log p` by less than this. Default: 1e-4.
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

    /// Fits the rows of `x`. The moments take `N·(d² + k³)` flops, and a step `4·N·d·k`.
    ///
    /// # Errors
    /// More components than samples or, for the moments, than dimensions or than they show; equal
    /// samples; views that do not add up to the columns; an entry that is not finite.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<SphericalMixtureFit> {
        let mut plan = self.clone().start(MixtureStart::Moments).plan()?;
        samples::check(x)?;
        check_supported(
            "components",
            self.components,
            x.rows(),
            "each needs samples of its own",
        )?;
        if self.start != MixtureStart::Moments {
            if self.signed {
                return Err(Error::Unsupported(
                    "negative weights come from the moments only",
                ));
            }
            plan = plan.from_centers(self.centers(x)?);
        }
        run(plan, x, &self.observer)
    }

    fn centers(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        let (mut rows, mut random) = (
            samples::spread(x.rows(), K_MEANS_SAMPLES.max(self.components)),
            Random::new(self.seed),
        );
        if self.start == MixtureStart::Random {
            random.shuffle(&mut rows);
            return Ok(samples::take(x, &rows[..self.components])?);
        }
        let (mut points, mean) = (samples::take(x, &rows)?, Moments::of(1, x)?.mean()?);
        samples::add_to_rows(&mut points, -1.0, &mean);
        let mut centers =
            polyad_optim::k_means(&points, self.components, K_MEANS_STEPS, &mut random)?;
        samples::add_to_rows(&mut centers, 1.0, &mean);
        Ok(centers)
    }
}
