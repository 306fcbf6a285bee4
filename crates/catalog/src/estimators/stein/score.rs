//! Fitting a density without labels, for its score function.

use anyhow::Result;
use polyad_moments::{
    AutoEncoder, Energy, Gaussian, GaussianMixture, GaussianMixtureParams, GaussianParams,
    IndependentGaussian, Moments, ScoreMatching,
};
use polyad_tensor_core::Stop;

use super::density::Density;
use crate::call::{Call, Face, Optionally};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{SAMPLES, Samples, searched};
use crate::model::Kind;
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;

pub(crate) static SCORE: Estimator = Estimator {
    name: "score",
    command: "fit score",
    class: "ScoreFunction",
    about: "A density and its score function, learnt without labels",
    ports: &[SAMPLES],
    params: &[PARAMS, &[SEED, VERBOSE]],
    attributes: &[ATTRIBUTES],
    kinds: &[
        Kind::of::<Gaussian>(),
        Kind::of::<GaussianMixture>(),
        Kind::of::<Energy>(),
    ],
    fit,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Gaussian,
    Mixture,
    ScoreMatching,
    AutoEncoder,
}

pub(super) const FAMILIES: [(&str, Family); 4] = [
    ("gaussian", Family::Gaussian),
    ("mixture", Family::Mixture),
    ("score_matching", Family::ScoreMatching),
    ("auto_encoder", Family::AutoEncoder),
];

const PARAMS: &[Param] = &[
    Param::new("score_model", "model", Type::Choice(&FAMILIES))
        .default("gaussian")
        .help("The kind of density."),
    Param::new("n_score_components", "components", Type::Count)
        .unset("chosen by BIC")
        .python_default("1")
        .help("The number of Gaussians of a mixture."),
    Param::new("n_restarts", "restarts", Type::Count)
        .unset("from 2 to 17, the more the smaller the data")
        .help("The number of starts of a mixture after the first."),
    Param::new("alpha", "ridge", Type::Number)
        .unset("the model's own")
        .python_default("0.0")
        .help(
            "The regularisation. A Gaussian adds it to its variances, a mixture adds it as a \
             share of its variances, and score matching takes it as a ridge penalty.",
        ),
    Param::new("n_units", "units", Type::Count)
        .unset("200 for score matching, and 128 for an auto-encoder")
        .help("The number of `log cosh` terms of score matching or of an auto-encoder."),
    Param::new("degree", "degree", Type::Count)
        .default("2")
        .help("The highest power of each coordinate in score matching."),
    Param::new("noise", "noise", Type::Number)
        .unset("half the root of the columns' mean variance")
        .help(
            "The standard deviation of the noise that an auto-encoder adds, which smooths the \
             density.",
        ),
    Param::new("max_iter", "max-steps", Type::Count)
        .unset("1000 for a mixture, and 3000 for an auto-encoder")
        .help("The maximum number of steps that fit a mixture or an auto-encoder."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("mean_", "ndarray, optional", Origin::Array("mean")).help("A Gaussian's mean."),
    Attribute::new(
        "covariance_",
        "ndarray, optional",
        Origin::Array("covariance"),
    )
    .help("A Gaussian's covariance matrix."),
    Attribute::new("n_components_", "int, optional", Origin::Key("components"))
        .help("The number of a mixture's Gaussians."),
    Attribute::new("weights_", "ndarray, optional", Origin::Key("weights"))
        .help("The mixing weight of each Gaussian of a mixture."),
    Attribute::new("means_", "ndarray, optional", Origin::Array("means"))
        .help("The means of a mixture, with a row for each Gaussian."),
    Attribute::new(
        "covariances_",
        "ndarray, optional",
        Origin::Array("covariances"),
    )
    .help("The covariance matrix of each Gaussian of a mixture."),
    Attribute::new("noise_", "float, optional", Origin::Key("noise"))
        .help("The standard deviation of an auto-encoder's noise."),
    Attribute::new("n_iter_", "int", Origin::Python).help(
        "The number of steps that the fit took. A solution in closed form counts as one step.",
    ),
    Attribute::STOP,
];

fn fit(call: &Call) -> Result<Fit> {
    let family = call.choice("score_model", &FAMILIES)?;
    refuse_unused(family, call)?;
    let samples = Samples::training(call)?;
    let x = samples.rows();
    let ridge = call.optional("alpha")?;
    let max_steps = call.optional("max_iter")?;
    let baseline = || IndependentGaussian::of(x, None).ok();
    let direct = Report::of("stop", Stop::Direct.to_string());
    match family {
        Family::Gaussian => {
            let moments = Moments::of(2, x)?;
            let params = Gaussian::params().with(ridge, GaussianParams::ridge);
            let baseline = IndependentGaussian::from_moments(&moments).ok();
            conclude(
                params.fit_moments(&moments)?,
                direct,
                baseline,
                &samples,
                call,
            )
        }
        Family::Mixture => {
            let fit = GaussianMixture::params(call.optional::<usize>("n_score_components")?)
                .with(ridge, GaussianMixtureParams::ridge)
                .with(
                    call.optional("n_restarts")?,
                    GaussianMixtureParams::restarts,
                )
                .with(max_steps, GaussianMixtureParams::max_steps)
                .seed(call.seed()?)
                .observer(call.observer.clone())
                .fit(x)?;
            let found = searched(&fit)
                .put("steps", fit.steps)
                .put("stop", fit.stop.to_string());
            conclude(fit.model, found, baseline(), &samples, call)
        }
        Family::ScoreMatching => {
            let params = ScoreMatching::params()
                .with(ridge, ScoreMatching::ridge)
                .with(call.optional("n_units")?, ScoreMatching::units)
                .degree(call.get("degree")?)
                .seed(call.seed()?)
                .observer(call.observer.clone());
            conclude(params.fit(x)?, direct, baseline(), &samples, call)
        }
        Family::AutoEncoder => {
            let fit = AutoEncoder::params()
                .with(call.optional("noise")?, AutoEncoder::noise)
                .with(call.optional("n_units")?, AutoEncoder::units)
                .with(max_steps, AutoEncoder::max_steps)
                .seed(call.seed()?)
                .observer(call.observer.clone())
                .fit_reported(x)?;
            let found = Report::of("steps", fit.steps).put("stop", fit.stop.to_string());
            conclude(fit.model, found, baseline(), &samples, call)
        }
    }
}

fn refuse_unused(family: Family, call: &Call) -> Result<()> {
    let used: &[&str] = match family {
        Family::Gaussian => &["alpha"],
        Family::Mixture => &["alpha", "n_score_components", "n_restarts", "max_iter"],
        Family::ScoreMatching => &["alpha", "n_units", "degree"],
        Family::AutoEncoder => &["n_units", "noise", "max_iter"],
    };
    let names = PARAMS[1..].iter().map(|param| param.name);
    let unused = names.filter(|name| !used.contains(name) && !call.params[*name].is_null());
    let reason = format!("with this {}", call.spell("score_model"));
    call.refuse(&Vec::from_iter(unused), &reason)
}

fn conclude(
    model: impl Density,
    found: Report,
    baseline: Option<IndependentGaussian>,
    x: &Samples<'_>,
    call: &Call,
) -> Result<Fit> {
    let mut report = Report::of("samples", x.rows().rows()).join(found);
    // This takes as long as the fit of a Gaussian.
    if call.face == Face::Command {
        report = report.join(model.quality(x.rows(), baseline.as_ref(), call.seed()?)?);
    }
    let fit = Fit::new(model, report).of_samples(x.modes());
    Ok(fit.with(baseline.as_ref(), Fit::with_baseline))
}
