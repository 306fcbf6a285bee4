//! The parameters of a PARAFAC2 fit, and its result.

use polyad_tensor_core::{Observer, Stop};

use crate::Parafac2;

/// How to fit a [`Parafac2`]. The fit runs in `f64`, whatever the precision of the slices.
#[derive(Debug, Clone)]
#[must_use]
pub struct Parafac2Params {
    pub(super) rank: usize,
    pub(super) nonnegative_modes: Vec<usize>,
    pub(super) missing: bool,
    pub(super) restarts: usize,
    pub(super) max_sweeps: usize,
    pub(super) tolerance: f64,
    pub(super) seed: u64,
    pub(super) observer: Observer,
}

/// A fitted [`Parafac2`], and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parafac2Fit {
    /// The decomposition.
    pub model: Parafac2,
    /// The relative error over the observed entries of all slices.
    pub error: f64,
    /// The number of sweeps from the best start.
    pub sweeps: usize,
    /// Why the fit stopped.
    pub stop: Stop,
}

impl Parafac2Params {
    pub(super) fn new(rank: usize) -> Self {
        Self {
            rank,
            nonnegative_modes: Vec::new(),
            missing: false,
            restarts: 7,
            max_sweeps: 5000,
            tolerance: 1e-8,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// Keeps all three factors non-negative, or none.
    pub fn nonnegative(self, nonnegative: bool) -> Self {
        self.nonnegative_modes((0..3).filter(|_| nonnegative))
    }

    /// Keeps the scores (mode 0), the profiles (1) or the loadings (2) non-negative.
    ///
    /// Non-negative profiles have [nearly](Parafac2::cross_product_deviation) equal cross-products.
    /// If the profiles are unconstrained, the scores are kept non-negative even without mode 0 in
    /// `modes`, unless scores of both signs fit clearly better.
    pub fn nonnegative_modes(mut self, modes: impl IntoIterator<Item = usize>) -> Self {
        self.nonnegative_modes = modes.into_iter().collect();
        self
    }

    /// Treats NaN as a gap. By default it is an error.
    pub fn missing(mut self, missing: bool) -> Self {
        self.missing = missing;
        self
    }

    /// How many further random starts to try; 7 by default. Starts that lag are dropped early.
    pub fn restarts(mut self, restarts: usize) -> Self {
        self.restarts = restarts;
        self
    }

    /// The most sweeps from one start; 5000 by default.
    pub fn max_sweeps(mut self, max_sweeps: usize) -> Self {
        self.max_sweeps = max_sweeps;
        self
    }

    /// Stops once a sweep lowers the error by less than this share; `1e-8` by default.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// The seed of the starts; 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// An observer that sees each sweep, and can cancel the fit.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.observer = observer;
        self
    }
}
