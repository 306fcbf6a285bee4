//! The estimators and their parameters.

use std::marker::PhantomData;

use crate::error::check_parameter;
use crate::{Error, Method, Result};

/// Ridge regression: every response is fitted on its own.
///
/// ```
/// use polyad_regression::{Ridge, tensor_core::Tensor};
///
/// let x = Tensor::from_vec(&[3, 1], vec![0.0, 1.0, 2.0])?;
/// let y = Tensor::from_vec(&[3], vec![1.0, 3.0, 5.0])?;
/// let line = Ridge::params().ridge(0.0).fit(x.view(), y.view())?.model;
/// assert!((line.coefficients()?[[0]] - 2.0).abs() < 1e-12);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Ridge;

/// Reduced-rank ridge regression: the responses share `rank` linear functions of the inputs.
/// The solution is the exact optimum.
///
/// ```
/// use polyad_regression::{Rrr, tensor_core::{Random, Tensor}};
///
/// let x: Tensor = Random::new(0).normal_tensor(&[30, 5])?;
/// let y: Tensor = Random::new(1).normal_tensor(&[30, 4, 3])?;
/// let fit = Rrr::params().rank(2).ridge(0.1).fit(x.view(), y.view())?;
/// assert_eq!(fit.model.ranks(), [2, 4, 3]);
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Rrr;

/// Higher-order low-rank regression (Rabusseau and Kadri, 2016): the coefficients have low rank in
/// every mode.
///
/// With `p` response modes, its objective is at most `p + 1` times the least possible at those
/// ranks. The [crate's example](crate) fits one.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Holrr;

/// The parameters of the estimator `E`. Start from [`Ridge::params`], [`Rrr::params`] or [`Holrr::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Params<E> {
    pub(crate) settings: Settings,
    estimator: PhantomData<E>,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub method: Method,
    /// One for RRR, one for each mode for HOLRR.
    pub ranks: Option<Vec<usize>>,
    pub ridge: Option<f64>,
    pub intercept: bool,
}

impl Ridge {
    /// The default parameters.
    pub fn params() -> Params<Self> {
        Params::new(Method::Ridge)
    }
}

impl Rrr {
    /// The default parameters.
    pub fn params() -> Params<Self> {
        Params::new(Method::Rrr)
    }
}

impl Holrr {
    /// The default parameters.
    pub fn params() -> Params<Self> {
        Params::new(Method::Holrr)
    }
}

impl<E> Params<E> {
    fn new(method: Method) -> Self {
        let settings = Settings {
            method,
            ranks: None,
            ridge: None,
            intercept: true,
        };
        Self {
            settings,
            estimator: PhantomData,
        }
    }

    /// The weight of `‖W‖²` beside the sum of squared errors, like scikit-learn's `alpha`. At 0,
    /// dependent inputs get the solution of least norm.
    pub fn ridge(mut self, ridge: f64) -> Self {
        self.settings.ridge = Some(ridge);
        self
    }

    /// Whether to fit a constant term, which is not penalised. Default: true.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.settings.intercept = intercept;
        self
    }
}

impl Params<Rrr> {
    /// The rank of the coefficients. More than the data has is lowered; the model tells the rank used.
    pub fn rank(mut self, rank: usize) -> Self {
        self.settings.ranks = Some(vec![rank]);
        self
    }
}

impl Params<Holrr> {
    /// The rank of the inputs, then of each response mode. An input rank above what the data has is
    /// lowered; the model tells the ranks used.
    pub fn ranks(mut self, ranks: impl Into<Vec<usize>>) -> Self {
        self.settings.ranks = Some(ranks.into());
        self
    }
}

impl Settings {
    pub(crate) fn check(&self, response_shape: &[usize]) -> Result<()> {
        if let Some(ridge) = self.ridge {
            check_parameter("the ridge", ridge, ridge >= 0.0, "finite and not negative")?;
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

    /// For each response mode, whether the fit needs its Gram matrix.
    pub(crate) fn needed_grams(&self, response_shape: &[usize]) -> Vec<bool> {
        let compressed = |(k, &size): (usize, &usize)| {
            self.ranks.as_ref().is_none_or(|ranks| ranks[k + 1] < size)
        };
        response_shape
            .iter()
            .enumerate()
            .map(|mode| self.method == Method::Holrr && compressed(mode))
            .collect()
    }
}
