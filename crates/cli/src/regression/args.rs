//! The flags of a regression, and the parameters that they stand for.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use polyad_regression::{Folds, Holrr, Kernel, Params, Ridge, Rrr, Subspaces};

use crate::args::Optionally;
use crate::context::Context;
use crate::failure::Usage;

#[derive(Args)]
pub(crate) struct RidgeArgs {
    /// The inputs and the responses; several pairs make one model
    #[arg(value_name = "X Y", required_unless_present_any = ["series", "from_stats"])]
    #[arg(conflicts_with_all = ["series", "from_stats"])]
    pub(super) files: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long)]
    pub(super) output: PathBuf,
    /// The weight of the penalty on the coefficients [default: cross-validated]
    #[arg(long, allow_negative_numbers = true)]
    ridge: Option<f64>,
    /// Fit no constant term
    #[arg(long)]
    no_intercept: bool,
    /// Scale each input to unit variance [default: cross-validated where the scales differ widely]
    #[arg(long)]
    standardize: bool,
    /// Keep the inputs in their own units
    #[arg(long, conflicts_with = "standardize")]
    no_standardize: bool,
    /// One weight for each sample; repeat it for each pair of files
    #[arg(long, value_name = "FILE", conflicts_with_all = ["series", "from_stats"])]
    pub(super) weights: Vec<PathBuf>,
    /// Treat NaN in the responses as a gap
    #[arg(long, conflicts_with_all = ["series", "from_stats"])]
    pub(super) missing: bool,
    /// Fit from statistics that `accumulate` or `merge` wrote
    #[arg(long, value_name = "STATS", num_args = 1.., conflicts_with_all = ["series", "folds", "split"])]
    pub(super) from_stats: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) series: SeriesArgs,
    #[command(flatten)]
    kernel: KernelArgs,
    #[command(flatten)]
    pub(super) search: SearchArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Forecasting")]
pub(super) struct SeriesArgs {
    /// Forecast this series, whose mode 0 is time, in place of X and Y
    #[arg(long, value_name = "FILE", requires = "lags")]
    pub series: Option<PathBuf>,
    /// The steps that a forecast looks back
    #[arg(long, requires = "series", conflicts_with_all = ["files", "from_stats"])]
    pub lags: Option<usize>,
    /// The steps that it looks ahead [default: 1]
    #[arg(long, requires = "series", conflicts_with_all = ["files", "from_stats"])]
    pub horizon: Option<usize>,
    /// Remove a seasonal mean of this period
    #[arg(long, requires = "series", conflicts_with_all = ["files", "from_stats"])]
    pub period: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Kernel")]
struct KernelArgs {
    /// With `precomputed`, X is the kernel matrix
    #[arg(long, default_value = "linear")]
    kernel: KernelName,
    /// exp(-gamma |x-z|^2), or (gamma x.z + coef0)^degree [default: cross-validated for rbf,
    /// 1/inputs for poly]
    #[arg(long, allow_negative_numbers = true)]
    gamma: Option<f64>,
    /// The degree of poly [default: 3]
    #[arg(long)]
    degree: Option<u32>,
    /// The constant of poly [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    coef0: Option<f64>,
    /// Approximate the kernel through this many random samples
    #[arg(long, value_name = "LANDMARKS")]
    nystrom: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum KernelName {
    Linear,
    Rbf,
    Poly,
    Precomputed,
}

#[derive(Args)]
#[command(next_help_heading = "Cross-validation")]
pub(super) struct SearchArgs {
    /// The number of folds [default: 5]
    #[arg(long)]
    folds: Option<usize>,
    /// How the samples are split [default: auto]
    #[arg(long)]
    split: Option<Split>,
    /// Write the RMSE of everything that was tried, one row each
    #[arg(long, value_name = "FILE")]
    pub cv_table: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Split {
    /// Blocked for rows in time order, shuffled for sorted ones
    Auto,
    /// Consecutive blocks
    Blocked,
    /// Random parts
    Shuffled,
    /// Each block from those before it
    Forward,
}

impl Split {
    pub(super) fn folds(self, count: usize) -> Folds {
        match self {
            Self::Auto => Folds::Automatic(count),
            Self::Blocked => Folds::Blocked(count),
            Self::Shuffled => Folds::Shuffled(count),
            Self::Forward => Folds::Forward(count),
        }
    }
}

#[derive(Args)]
pub(crate) struct RrrArgs {
    /// The rank of the coefficients [default: cross-validated]
    #[arg(long)]
    rank: Option<usize>,
    #[command(flatten)]
    common: RidgeArgs,
}

#[derive(Args)]
pub(crate) struct HolrrArgs {
    /// The rank of the inputs, then of each response mode, as in 10,3,4,3 [default:
    /// cross-validated]
    #[arg(long, value_delimiter = ',')]
    ranks: Option<Vec<usize>>,
    /// Where the subspaces come from [default: cross-validated if anything is, else responses]
    #[arg(long)]
    subspaces: Option<SubspacesName>,
    /// Lower the objective further by HOOI, from the fitted subspaces
    #[arg(long)]
    refine: bool,
    #[command(flatten)]
    common: RidgeArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum SubspacesName {
    Responses,
    Fitted,
}

impl RrrArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.common
            .fit(Rrr::params().with(self.rank, Params::rank), context)
    }
}

impl HolrrArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let subspaces = self.subspaces.map(|name| match name {
            SubspacesName::Responses => Subspaces::Responses,
            SubspacesName::Fitted => Subspaces::Fitted,
        });
        self.common.fit(
            Holrr::params()
                .with(self.ranks, Params::ranks)
                .with(subspaces, Params::subspaces)
                .refine(self.refine),
            context,
        )
    }
}

impl RidgeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.fit(Ridge::params(), context)
    }

    /// Adds the flags that all three estimators share.
    pub(super) fn params<E>(&self, params: Params<E>, context: &Context) -> Result<Params<E>> {
        let standardize = (self.standardize || self.no_standardize).then_some(self.standardize);
        Ok(params
            .intercept(!self.no_intercept)
            .with(standardize, Params::standardize)
            .missing(self.missing)
            .kernel(self.kernel.kernel()?)
            .seed(context.seed)
            .with(self.ridge, Params::ridge)
            .with(self.kernel.nystrom, Params::nystrom)
            .with(self.search.folds(), Params::folds))
    }

    /// Whether statistics can stand in for the samples. A pipe cannot be read a second time.
    pub(super) fn can_stream(&self) -> bool {
        let is_pipe = |path: &PathBuf| path.metadata().is_ok_and(|file| !file.is_file());
        self.kernel.kernel == KernelName::Linear
            && !self.missing
            && self.search.split != Some(Split::Shuffled)
            && !self.files.iter().chain(&self.weights).any(is_pipe)
    }
}

impl KernelArgs {
    fn kernel(&self) -> Result<Kernel> {
        Ok(match (self.kernel, self.gamma) {
            (KernelName::Poly, gamma) => Kernel::Polynomial {
                degree: self.degree.unwrap_or(3),
                gamma,
                coef0: self.coef0.unwrap_or(1.0),
            },
            _ if self.degree.is_some() || self.coef0.is_some() => {
                bail!(Usage("--degree and --coef0 need --kernel poly".into()))
            }
            (KernelName::Rbf, gamma) => Kernel::Rbf { gamma },
            (_, Some(_)) => bail!(Usage("--gamma needs --kernel rbf or poly".into())),
            (KernelName::Linear, None) => Kernel::Linear,
            (KernelName::Precomputed, None) => Kernel::Precomputed,
        })
    }
}

impl SearchArgs {
    fn folds(&self) -> Option<Folds> {
        let split = self.split.unwrap_or(Split::Auto);
        (split != Split::Auto || self.folds.is_some()).then(|| split.folds(self.folds.unwrap_or(5)))
    }
}
