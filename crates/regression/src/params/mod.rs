//! The estimators and their parameters.

mod settings;

use std::marker::PhantomData;

use polyad_tensor_core::Observer;

pub use settings::Subspaces;
pub(crate) use settings::{Choice, LONG_MODE, Settings};

use crate::{Folds, Kernel, Method, Split};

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
/// use polyad_regression::{
///     Rrr,
///     tensor_core::{Random, Tensor},
/// };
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

/// The parameters of the estimator `E`. Start from [`Ridge::params`], [`Rrr::params`] or
/// [`Holrr::params`].
///
/// The ridge, the ranks and the width of an RBF kernel are chosen by cross-validation unless they
/// are given.
#[derive(Debug, Clone)]
#[must_use]
pub struct Params<E> {
    pub(crate) settings: Settings,
    estimator: PhantomData<E>,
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
        Self {
            settings: Settings::new(method),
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

    /// Whether to scale each input to unit variance first, so that the ridge and the kernel treat
    /// all inputs alike. The fitted model still takes unscaled inputs. By default cross-validation
    /// tries both ways where the scales differ widely, unless a ridge or a `gamma` is given in the
    /// inputs' own units; [`Fit::standardized`](crate::Fit::standardized) tells the outcome.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.settings.standardize = standardize;
        self.settings.scaling_is_given = true;
        self
    }

    /// The kernel between inputs. Default: [`Kernel::Linear`].
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.settings.kernel = kernel;
        self
    }

    /// Approximates an RBF or polynomial kernel through this many random training inputs (the
    /// Nyström method). Memory is then quadratic in the number of landmarks, instead of samples.
    pub fn nystrom(mut self, landmarks: usize) -> Self {
        self.settings.nystrom = Some(landmarks);
        self
    }

    /// Whether NaN in the responses marks a gap, instead of being an error. The objective then runs
    /// over the observed entries. Default: false.
    pub fn missing(mut self, missing: bool) -> Self {
        self.settings.missing = missing;
        self
    }

    /// How cross-validation splits the samples. Default: five [automatic](Folds::Automatic) folds,
    /// or one for each sample if there are fewer.
    pub fn folds(mut self, folds: Folds) -> Self {
        self.settings.folds = Some(folds);
        self.settings.splits = None;
        self
    }

    /// Cross-validates on exactly these splits, in place of [`folds`](Self::folds). They need not
    /// cover the samples nor be disjoint, and the error is the mean over all their test entries
    /// together. In a series the samples are the windows. A fit from statistics keeps no samples,
    /// and so refuses splits.
    pub fn splits(mut self, splits: impl IntoIterator<Item = Split>) -> Self {
        let splits = Vec::from_iter(splits);
        self.settings.folds = Some(Folds::Given(splits.len()));
        self.settings.splits = Some(splits.into());
        self
    }

    /// The ridges that cross-validation tries. Default: a grid that follows the spectrum of the
    /// inputs, and grows while its best value is at an end.
    pub fn ridge_grid(mut self, ridges: impl Into<Vec<f64>>) -> Self {
        self.settings.ridge_grid = Some(ridges.into());
        self
    }

    /// The seed of shuffled folds and of Nyström's landmarks. Default: 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// An observer that sees the progress of cross-validation and of filling gaps, and can cancel
    /// the fit.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.settings.observer = observer;
        self
    }
}

impl Params<Rrr> {
    /// The rank of the coefficients. A rank above what the data has is lowered; the model tells the
    /// rank used.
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

    /// Where the subspaces of the responses come from. By default cross-validation chooses, if it
    /// runs at all; otherwise they are [`Subspaces::Responses`], or [`Subspaces::Fitted`] when
    /// refining.
    pub fn subspaces(mut self, subspaces: Subspaces) -> Self {
        self.settings.subspaces = Some(subspaces);
        self
    }

    /// Whether to lower the objective further by five sweeps of HOOI, after any cross-validation.
    /// It helps most against structured noise, and can overfit heavy white noise. Default: false.
    pub fn refine(mut self, refine: bool) -> Self {
        self.settings.refine = refine;
        self
    }
}
