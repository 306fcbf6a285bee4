//! The parameters as the solvers see them.

use std::fmt;
use std::sync::Arc;

use polyad_tensor_core::Observer;

use crate::error::check_parameter;
use crate::{Error, Folds, Kernel, Method, Result, Split};

/// Beyond this size, a response mode's Gram matrix is avoided.
pub(crate) const LONG_MODE: usize = 1024;

/// Where HOLRR finds the subspace of each response mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subspaces {
    /// The subspaces come from the responses themselves, as in the published method.
    Responses,
    /// The subspaces come from the fitted values of ridge regression. Noise that the inputs do not
    /// explain then counts for much less, and [HOLRR's](crate::Holrr) bound of `p + 1` times the
    /// optimum holds for the excess over ridge's objective alone.
    Fitted,
}

impl fmt::Display for Subspaces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Responses => "responses",
            Self::Fitted => "fitted",
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub method: Method,
    /// One for RRR, one for each mode for HOLRR.
    pub ranks: Option<Vec<usize>>,
    pub ridge: Option<f64>,
    pub subspaces: Option<Subspaces>,
    pub refine: bool,
    pub intercept: bool,
    pub standardize: bool,
    /// Whether the caller set `standardize`. If not, the fit may.
    pub scaling_is_given: bool,
    pub kernel: Kernel,
    pub nystrom: Option<usize>,
    pub missing: bool,
    pub folds: Option<Folds>,
    /// The samples of folds that are given.
    pub splits: Option<Arc<[Split]>>,
    /// Whether the samples are known to be in time order.
    pub is_series: bool,
    pub ridge_grid: Option<Vec<f64>>,
    pub seed: u64,
    pub observer: Observer,
}

/// A value for everything that cross-validation may choose.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Choice {
    /// None for ridge regression, one for RRR, one for each mode for HOLRR.
    pub ranks: Vec<usize>,
    pub ridge: f64,
    pub subspaces: Subspaces,
    pub kernel: Kernel,
}

impl Settings {
    pub(crate) fn new(method: Method) -> Self {
        Self {
            method,
            ranks: (method == Method::Ridge).then(Vec::new),
            ridge: None,
            subspaces: None,
            refine: false,
            intercept: true,
            standardize: false,
            scaling_is_given: false,
            kernel: Kernel::Linear,
            nystrom: None,
            missing: false,
            folds: None,
            splits: None,
            is_series: false,
            ridge_grid: None,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The same settings for ridge regression.
    pub(crate) fn as_ridge(&self) -> Self {
        Self {
            method: Method::Ridge,
            ranks: Some(Vec::new()),
            subspaces: None,
            refine: false,
            ..self.clone()
        }
    }

    pub(crate) fn check(&self, response_shape: &[usize]) -> Result<()> {
        for &ridge in self.ridge.iter().chain(self.ridge_grid.iter().flatten()) {
            check_parameter("the ridge", ridge, ridge >= 0.0, "finite and not negative")?;
        }
        check_parameter(
            "the number of ridges to try",
            0.0,
            self.ridge_grid.as_ref().is_none_or(|grid| !grid.is_empty()),
            "at least 1",
        )?;
        check_parameter(
            "the number of landmarks",
            0.0,
            self.nystrom != Some(0),
            "at least 1",
        )?;
        self.folds.map_or(Ok(()), Folds::check)?;
        self.kernel.check()?;
        if self.nystrom.is_some() && matches!(self.kernel, Kernel::Linear | Kernel::Precomputed) {
            return Err(Error::Unsupported(
                "the Nystrom approximation is for RBF and polynomial kernels",
            ));
        }
        if self.standardize && self.kernel == Kernel::Precomputed {
            return Err(Error::Unsupported(
                "a precomputed kernel has no inputs to standardize",
            ));
        }
        let Some(ranks) = &self.ranks else {
            return Ok(());
        };
        if self.method == Method::Holrr && ranks.len() != response_shape.len() + 1 {
            return Err(Error::RankCount {
                response_shape: response_shape.to_vec(),
                found: ranks.len(),
            });
        }
        if let Some(mode) = ranks.iter().position(|&rank| rank == 0) {
            return Err(Error::ZeroRank { mode });
        }
        match (1..ranks.len()).find(|&mode| ranks[mode] > response_shape[mode - 1]) {
            Some(mode) => Err(Error::RankTooLarge {
                mode,
                rank: ranks[mode],
                size: response_shape[mode - 1],
            }),
            None => Ok(()),
        }
    }

    /// The choice, if nothing is left to cross-validation.
    pub(crate) fn given(&self) -> Option<Choice> {
        let subspaces = self.subspaces.unwrap_or(if self.refine {
            Subspaces::Fitted
        } else {
            Subspaces::Responses
        });
        let choice = Choice {
            ranks: self.ranks.clone()?,
            ridge: self.ridge?,
            subspaces,
            kernel: self.kernel,
        };
        (self.kernel != Kernel::Rbf { gamma: None }).then_some(choice)
    }

    /// These settings for responses of `shape`. With a long mode, a search keeps to the fitted
    /// subspaces, which are far cheaper.
    pub(crate) fn for_shape(&self, shape: &[usize]) -> Self {
        let is_long = self.given().is_none() && shape.iter().any(|&size| size > LONG_MODE);
        Self {
            subspaces: self.subspaces.or(is_long.then_some(Subspaces::Fitted)),
            ..self.clone()
        }
    }

    /// The subspaces that the fit may use.
    pub(crate) fn candidate_subspaces(&self) -> Vec<Subspaces> {
        match (self.given(), self.subspaces) {
            (Some(Choice { subspaces, .. }), _) | (_, Some(subspaces)) => vec![subspaces],
            _ if self.method != Method::Holrr || self.refine => vec![Subspaces::Fitted],
            _ => vec![Subspaces::Responses, Subspaces::Fitted],
        }
    }

    /// Whether the fit may take its subspaces from the responses.
    pub(crate) fn may_use_grams(&self) -> bool {
        self.method == Method::Holrr && self.candidate_subspaces().contains(&Subspaces::Responses)
    }

    /// The input rank, if the fit can do without the directions beyond it, as the published
    /// estimators can.
    pub(crate) fn sufficient_rank(&self, choice: &Choice) -> Option<usize> {
        let is_published =
            choice.ranks.len() == 1 || (choice.subspaces == Subspaces::Responses && !self.refine);
        choice.ranks.first().copied().filter(|_| is_published)
    }

    /// For each response mode, whether the fit needs its Gram matrix.
    pub(crate) fn needed_grams(&self, response_shape: &[usize]) -> Vec<bool> {
        // A search tabulates the lower ranks too.
        let compressed = |(k, &size): (usize, &usize)| {
            self.given()
                .is_none_or(|choice| choice.ranks[k + 1] < size && size <= LONG_MODE)
        };
        response_shape
            .iter()
            .enumerate()
            .map(|mode| self.may_use_grams() && compressed(mode))
            .collect()
    }
}

impl Folds {
    pub(crate) fn check(self) -> Result<()> {
        check_parameter(
            "the number of folds",
            self.count() as f64,
            self.parts() >= 2 || self == Self::Given(1),
            "at least 2, or 1 forward in time",
        )
    }
}
