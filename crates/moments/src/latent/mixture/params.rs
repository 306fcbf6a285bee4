use std::marker::PhantomData;

use polyad_tensor_core::{MatrixRef, Observer, Stop};

use super::kinds::Shape;
use crate::error::{check_not_negative, check_parameter, check_positive};
use crate::latent::run;
use crate::{CountTrial, CovarianceKind, Error, Mixture, MixturePlan, Result, Spherical};

/// Where EM begins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MixtureStart {
    /// At the solution of the moments, which needs no more components than dimensions.
    Moments,
    /// At the centres of k-means.
    KMeans,
    /// At random samples.
    Random,
    /// At the best start among the moments and several runs of k-means, improved by moves that drop
    /// one component and split another. With three views or without EM, the start is the solution
    /// of the moments, if they have one.
    #[default]
    Auto,
}

/// The parameters of a mixture's fit. Start from [`Mixture::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct MixtureParams<Kind> {
    settings: Settings,
    kind: PhantomData<Kind>,
}

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub shape: Shape,
    pub components: Option<usize>,
    pub views: Option<[usize; 3]>,
    pub signed: bool,
    pub start: MixtureStart,
    pub restarts: Option<usize>,
    pub ridge: f64,
    pub max_steps: usize,
    pub tolerance: f64,
    pub seed: u64,
    pub observer: Observer,
}

/// A mixture, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MixtureFit<Kind> {
    /// The mixture.
    pub model: Mixture<Kind>,
    /// The numbers of components that were tried, in ascending order. Empty if the number was
    /// given.
    pub counts: Vec<CountTrial>,
    /// The eigenvalues of the second moment, in descending order. With `k` components, `k − 1`
    /// eigenvalues stand apart from the rest, or `k` with three views. Empty if the moments were
    /// not solved. With over 200 columns, or with over 100 columns and fewer rows than columns,
    /// only the first `2·k` are computed, and they may be approximate.
    pub spectrum: Vec<f64>,
    /// The number of samples, or their total weight, that lay so far from all others that the fit
    /// left them out.
    pub strays: f64,
    /// The mean log-density of the samples, without the strays.
    pub log_likelihood: f64,
    /// The steps of EM on all samples.
    pub steps: usize,
    /// Why the steps stopped.
    pub stop: Stop,
}

impl<Kind: CovarianceKind> Mixture<Kind> {
    /// The default parameters for this many `components`. With `None`, BIC chooses up to 100.
    pub fn params(components: impl Into<Option<usize>>) -> MixtureParams<Kind> {
        MixtureParams {
            settings: Settings {
                shape: Kind::SHAPE,
                components: components.into(),
                views: None,
                signed: false,
                start: MixtureStart::Auto,
                restarts: None,
                ridge: 0.0,
                max_steps: 1000,
                tolerance: 1e-6,
                seed: 0,
                observer: Observer::default(),
            },
            kind: PhantomData,
        }
    }
}

impl MixtureParams<Spherical> {
    /// Splits the columns into three views of these widths, which are independent given the
    /// component. The moments then assume nothing else about the noise; EM still takes the noise to
    /// be spherical within each view.
    pub fn views(mut self, views: [usize; 3]) -> Self {
        self.settings.views = Some(views);
        self
    }

    /// Whether weights may be negative. There is then no EM. Default: false.
    pub fn signed(mut self, signed: bool) -> Self {
        self.settings.signed = signed;
        self
    }
}

impl<Kind: CovarianceKind> MixtureParams<Kind> {
    /// Where EM begins. Default: [`MixtureStart::Auto`].
    pub fn start(mut self, start: MixtureStart) -> Self {
        self.settings.start = start;
        self
    }

    /// The number of k-means or random starts beyond the first. With 0, `Auto` is one start of
    /// k-means, and no search. Default: for `Auto` from 2 to 17, with more for smaller data, and
    /// otherwise 0.
    pub fn restarts(mut self, restarts: usize) -> Self {
        self.settings.restarts = Some(restarts);
        self
    }

    /// Each component's variances gain this share of the variances of all samples. Default: 0.
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.ridge = ridge;
        self
    }

    /// The most steps of EM on all samples. With 0, the result is the start. Default: 1000.
    pub fn max_steps(mut self, max_steps: usize) -> Self {
        self.settings.max_steps = max_steps;
        self
    }

    /// Stop once two cycles in a row raise the mean log-density by less than this tolerance. A
    /// cycle is two steps of EM and an extrapolation. Default: 1e-6.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sees the progress, and can cancel.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.settings.observer = observer;
        self
    }

    /// Fits the rows of `x`. The moments take `N·(d² + k³)` flops, and a step `4·N·d·k`, or with
    /// full covariances `3·N·d²·k`. Starts are compared on a few thousand rows.
    ///
    /// # Errors
    /// More components than samples; if the moments are the only start, more components than
    /// dimensions or than the moments show; equal samples; views that do not add up to the columns;
    /// an entry that is not finite; as [`plan`](Self::plan).
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<MixtureFit<Kind>> {
        run(self.plan()?, x, &self.settings.observer)
    }

    /// Like [`fit`](Self::fit), but each row counts as many times as its weight says. Weights whose
    /// mean is below 1 are scaled up to a mean of 1.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); not one weight for each row; a negative weight; no weight above 0.
    pub fn fit_weighted(&self, x: MatrixRef<'_>, weights: &[f64]) -> Result<MixtureFit<Kind>> {
        if !weights.is_empty() && weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Unsupported(
                "every sample weight is zero; at least one must be above zero",
            ));
        }
        run(self.plan()?, (x, weights), &self.settings.observer)
    }

    /// Starts a fit in passes, and returns the plan of its first pass.
    ///
    /// # Errors
    /// A parameter out of range; negative weights with views, without a number of components, or
    /// from another start than the moments.
    pub fn plan(&self) -> Result<MixturePlan<Kind>> {
        self.settings.checked().map(MixturePlan::new)
    }
}

impl Settings {
    fn checked(&self) -> Result<Self> {
        check_positive("the number of components", self.components.unwrap_or(1))?;
        check_not_negative("the tolerance", self.tolerance)?;
        check_not_negative("the ridge", self.ridge)?;
        for &width in self.views.iter().flatten() {
            check_parameter(
                "the width of a view",
                width as f64,
                (1..1 << 32).contains(&(width as u64)),
                "at least 1, and within the samples",
            )?;
        }
        let mut settings = self.clone();
        if self.signed {
            let refusal = match self.start {
                _ if self.views.is_some() => {
                    "a mixture of three views cannot have negative weights"
                }
                _ if self.components.is_none() => "negative weights need a number of components",
                MixtureStart::KMeans | MixtureStart::Random => {
                    "negative weights come from the moments only"
                }
                MixtureStart::Auto | MixtureStart::Moments => {
                    settings.start = MixtureStart::Moments;
                    settings.max_steps = 0;
                    return Ok(settings);
                }
            };
            return Err(Error::Unsupported(refusal));
        }
        if self.start == MixtureStart::Auto && self.restarts == Some(0) {
            settings.start = MixtureStart::KMeans;
        }
        Ok(settings)
    }
}
