//! The parameters of the regressions, and the builders that they stand for.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_regression::{Folds, Holrr, Kernel, Params, Ridge, Rrr, Split, Subspaces};
use serde_json::Value;

use crate::call::{Call, Face, Optionally};
use crate::error::{Usage, WrongType};
use crate::param::{Param, SEED, Type, VERBOSE};

const DEFAULT_FOLDS: usize = 5;

const KERNELS: [(&str, ()); 4] = [
    ("linear", ()),
    ("rbf", ()),
    ("poly", ()),
    ("precomputed", ()),
];

/// A kind of folds, from their number.
type Splitter = fn(usize) -> Folds;

pub(super) const SPLITS: [(&str, Splitter); 4] = [
    ("auto", Folds::Automatic),
    ("blocked", Folds::Blocked),
    ("shuffled", Folds::Shuffled),
    ("forward", Folds::Forward),
];

const SUBSPACES: [(&str, Subspaces); 2] = [
    ("responses", Subspaces::Responses),
    ("fitted", Subspaces::Fitted),
];

pub(super) const RANK: Param = Param::new("rank", "rank", Type::Count)
    .unset("cross-validated")
    .help("The rank of the coefficients, as a matrix of inputs by responses.");

pub(super) const RANKS: &[Param] = &[
    Param::new("ranks", "ranks", Type::Counts)
        .unset("cross-validated")
        .help("The rank of the inputs, then that of each response mode."),
    Param::new("subspaces", "subspaces", Type::Choice(&SUBSPACES))
        .unset("cross-validated if anything is, and else responses")
        .help(
            "Whether the response subspaces come from the responses themselves, as published, or \
             from the fitted values of ridge regression, which suits structured noise.",
        ),
];

pub(super) const REFINE: Param = Param::switch("refine", "refine").help(
    "Lower the objective further by sweeps of HOOI, which start from the fitted subspaces. \
     This helps under structured noise, and can overfit heavy white noise.",
);

pub(super) const ALPHA: Param = Param::new("alpha", "ridge", Type::Number)
    .unset("cross-validated")
    .python_default("1.0")
    .help("The weight of the penalty on the coefficients.");

pub(super) const MISSING: Param = Param::switch("missing", "missing")
    .excludes(&["statistics"])
    .help("Treat NaN in the responses as a gap.");

pub(super) const CV: Param = Param::new("cv", "folds", Type::Other("int, splitter or iterable"))
    .unset("5")
    .excludes(&["statistics"])
    .help("The number of cross-validation folds, or the training and test rows of each fold.");

pub(super) const SPLIT: Param = Param::new("split", "split", Type::Choice(&SPLITS))
    .default("auto")
    .excludes(&["statistics"])
    .help(
        "How the samples are split into folds: into blocks, at random, or forward, each block \
         being predicted from those before it. Auto shuffles only rows that were sorted.",
    );

pub(super) const SHARED: &[Param] = &[
    Param::new("kernel", "kernel", Type::Choice(&KERNELS))
        .default("linear")
        .help("The kernel between inputs. If it is precomputed, X is the kernel matrix."),
    Param::new("gamma", "gamma", Type::Number)
        .unset("cross-validated for rbf, and one over the number of inputs for poly")
        .help("The scale in exp(-gamma |x-z|^2), or in (gamma x.z + coef0)^degree."),
    Param::switch("fit_intercept", "intercept")
        .default("true")
        .help("Fit a constant term, which is not penalised."),
    Param::new("degree", "degree", Type::Count)
        .default("3")
        .help("The degree of the polynomial kernel."),
    Param::new("coef0", "coef0", Type::Number)
        .default("1.0")
        .help("The constant of the polynomial kernel."),
    Param::new("standardize", "standardize", Type::Switch)
        .unset("cross-validated where scales differ widely, unless a ridge or gamma is given")
        .help("Scale each input to unit variance."),
    Param::new("n_landmarks", "nystrom", Type::Count)
        .unset("the exact kernel")
        .help(
            "Use the Nystrom approximation of the kernel, with this many random samples as \
             landmarks.",
        ),
    Param::new("alphas", "ridges", Type::Numbers)
        .unset("a grid that follows the spectrum of the inputs")
        .help(
            "The values of the ridge among which cross-validation chooses, in place of a single \
             one.",
        ),
    CV,
    SPLIT,
    Param::switch("store_cv_results", "").help("Keep the table of the search in `cv_results_`."),
    SEED,
    VERBOSE,
];

/// One of the three regressions.
pub(super) trait Method: Sized + Send + Sync + 'static {
    /// A builder with the parameters that only this method has.
    fn own(call: &Call) -> Result<Params<Self>>;

    /// A builder with all parameters of `call`.
    fn builder(call: &Call) -> Result<Params<Self>> {
        let params = Self::own(call)?
            .kernel(kernel(call)?)
            .intercept(call.get("fit_intercept")?)
            .with(call.optional("standardize")?, Params::standardize)
            .with(call.optional("n_landmarks")?, Params::nystrom)
            .seed(call.seed()?)
            .observer(call.observer.clone());
        let params = match call.optional::<Vec<f64>>("alphas")? {
            Some(grid) => {
                if call.params.get("alpha").is_some_and(Value::is_number) {
                    call.refuse(&["alpha"], &format!("beside {}", call.spell("alphas")))?;
                }
                params.ridge_grid(grid)
            }
            None => params.with(
                call.params.get("alpha").and_then(Value::as_f64),
                Params::ridge,
            ),
        };
        with_folds(params, Params::folds, Params::splits, call)
    }
}

impl Method for Ridge {
    fn own(_: &Call) -> Result<Params<Self>> {
        Ok(Self::params())
    }
}

impl Method for Rrr {
    fn own(call: &Call) -> Result<Params<Self>> {
        Ok(Self::params().with(call.optional("rank")?, Params::rank))
    }
}

impl Method for Holrr {
    fn own(call: &Call) -> Result<Params<Self>> {
        let params = Self::params().refine(call.get("refine")?);
        // The search of all ranks has neither of these in its table.
        if !call.params.contains_key("ranks") {
            return Ok(params);
        }
        Ok(params
            .with(call.optional::<Vec<usize>>("ranks")?, Params::ranks)
            .with(
                call.optional_choice("subspaces", &SUBSPACES)?,
                Params::subspaces,
            ))
    }
}

fn kernel(call: &Call) -> Result<Kernel> {
    let gamma = call.optional("gamma")?;
    let name = call.get::<String>("kernel")?;
    // scikit-learn ignores what a kernel does not have, and its grid searches rely on that.
    if call.face == Face::Command && name != "poly" {
        ensure!(
            !call.is_given("degree") && !call.is_given("coef0"),
            Usage("--degree and --coef0 need --kernel poly".into())
        );
        ensure!(
            gamma.is_none() || name == "rbf",
            Usage("--gamma needs --kernel rbf or poly".into())
        );
    }
    Ok(match name.as_str() {
        "linear" => Kernel::Linear,
        "rbf" => Kernel::Rbf { gamma },
        "poly" => Kernel::Polynomial {
            degree: call.get("degree")?,
            gamma,
            coef0: call.get("coef0")?,
        },
        _ => Kernel::Precomputed,
    })
}

/// Gives `params` the folds of `call`, by its setter for a kind of folds or that for listed ones.
pub(super) fn with_folds<P>(
    params: P,
    set_folds: fn(P, Folds) -> P,
    set_splits: fn(P, Vec<Split>) -> P,
    call: &Call,
) -> Result<P> {
    let folds = call.choice("split", &SPLITS)?;
    Ok(match &call.params["cv"] {
        Value::Null if !call.is_given("split") => params,
        Value::Null => set_folds(params, folds(DEFAULT_FOLDS)),
        Value::Number(_) => set_folds(params, folds(call.get("cv")?)),
        Value::Array(_) => {
            call.refuse(&["split"], "on folds that are listed")?;
            let listed = call.get::<Vec<[Vec<usize>; 2]>>("cv");
            let listed =
                listed.context("a fold is a list of training rows and one of test rows")?;
            let split = |[train, test]: [Vec<usize>; 2]| Split { train, test };
            set_splits(params, listed.into_iter().map(split).collect())
        }
        other => bail!(WrongType(format!(
            "{} is {other}, but must be a number of folds or a list of them",
            call.spell("cv")
        ))),
    })
}
