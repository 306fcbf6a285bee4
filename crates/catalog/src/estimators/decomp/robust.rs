//! Robust PCA, whose model is a CP model.

use anyhow::Result;
use polyad_decomp::RobustPca;
use polyad_tensor_core::Real;

use super::baseline;
use super::shared::{self, COMPONENTS, ERROR, FACTORS, MISSING, TENSOR, Target};
use super::{cp, evidence};
use crate::call::Call;
use crate::data::Array;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::in_precision;
use crate::param::{Param, SEED, Type, VERBOSE};

pub(crate) static ROBUST: Estimator = Estimator {
    name: "robust-pca",
    command: "fit robust-pca",
    class: "RobustPCA",
    about: "Robust PCA: a matrix or tensor of low rank, apart from sparse outliers",
    ports: &[TENSOR, OUTLIERS],
    params: &[evidence::RANK, &[MAX_STEPS, MISSING, SEED, VERBOSE]],
    attributes: &[COMPONENTS, ATTRIBUTES, evidence::OF_RANK],
    kinds: cp::KINDS,
    fit,
};

const OUTLIERS: Port = Port::new("outliers", "FILE")
    .flag("outliers")
    .output()
    .help("Also write the outliers, as an array with 0 elsewhere.");

const MAX_STEPS: Param = Param::new("max_iter", "max-steps", Type::Count)
    .default("500")
    .help("The most steps that the fit may take.");

const ATTRIBUTES: &[Attribute] = &[
    FACTORS,
    Attribute::new("outliers_", "ndarray or None", Origin::Array("outliers")).help(
        "The outliers, with 0 elsewhere. A model file holds the part of low rank only, so a \
         loaded model has None.",
    ),
    Attribute::new("noise_", "float", Origin::Key("noise"))
        .help("A robust standard deviation of the residuals that are not outliers."),
    ERROR,
    Attribute::steps("steps"),
    Attribute::STOP,
    evidence::EMPTY_SLICES,
];

fn fit(call: &Call) -> Result<Fit> {
    let (target, x) = Target::open(call)?;
    in_precision!(target.precision, T => solve::<T>(target, x, call))
}

fn solve<T: Real>(target: Target, x: Array<'_>, call: &Call) -> Result<Fit> {
    let params = RobustPca::params(call.optional("rank")?.unwrap_or(call.get("max_rank")?))
        .max_steps(call.get("max_iter")?)
        .missing(target.has_gaps)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let x = x.read::<T>()?;
    let explain = |error| shared::suggest_missing(error, call);
    let (fit, search) = if call.is_given("rank") {
        (params.fit(x.view()).map_err(explain)?, None)
    } else {
        let report = params.choose_rank(x.view()).map_err(explain)?;
        (report.fit, Some(report.evidence))
    };
    let modes = x.modes.clone();
    let mut inliers = x.into_tensor()?;
    for (entry, outlier) in inliers
        .as_mut_slice()
        .iter_mut()
        .zip(fit.outliers.as_slice())
    {
        if *outlier != T::ZERO {
            *entry = T::from_f64(f64::NAN);
        }
    }
    let report = baseline::errors(fit.error, inliers.as_slice())
        .put("outlier_count", fit.outlier_count)
        .put("noise", fit.noise)
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .join(evidence::of_empty_slices(&fit.empty_slices, &target.modes))
        .join(evidence::of_rank(search.as_ref(), call));
    let mut concluded = target.conclude::<T>(fit.model, report);
    concluded.outputs.push(
        Array::from(fit.outliers)
            .named(OUTLIERS.name)
            .with_modes(modes),
    );
    Ok(concluded)
}
