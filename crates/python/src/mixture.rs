//! Gaussian mixtures.

use anyhow::{Result, ensure};
use polyad_moments::{
    CovarianceKind, DiagonalMixture, Gaussian, GaussianMixture, Mixture, MixtureFit, MixtureParams,
    MixtureStart, ScoreFunction, SphericalMixture,
};
use polyad_tensor_core::Tensor;

use crate::object::{Object, model};
use crate::passes;
use crate::request::{Request, given};
use crate::value::{Value, fitted, map};

const STARTS: [(&str, MixtureStart); 4] = [
    ("auto", MixtureStart::Auto),
    ("moments", MixtureStart::Moments),
    ("kmeans", MixtureStart::KMeans),
    ("random", MixtureStart::Random),
];

/// Answers `gmm` with a fit, and `plan_gmm` with its first pass.
pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Value> {
    let count: Option<usize> = r.get("n_components")?;
    let kind = r.choice(
        "covariance_type",
        &["spherical", "diag", "full"].map(|kind| (kind, kind)),
    )?;
    if kind == "spherical" {
        let params =
            given!(r, SphericalMixture::params(count), "views" => views, "signed" => signed);
        return answer(name, r, params);
    }
    ensure!(
        r.get::<Vec<usize>>("views")?.is_none() && r.get("signed")? != Some(true),
        "views and negative weights need spherical components"
    );
    if kind == "diag" {
        answer(name, r, DiagonalMixture::params(count))
    } else {
        answer(name, r, GaussianMixture::params(count))
    }
}

fn answer<Kind: CovarianceKind>(
    name: &str,
    r: &Request<'_>,
    params: MixtureParams<Kind>,
) -> Result<Value>
where
    Mixture<Kind>: Object,
{
    let mut params = given!(r, params, "max_iter" => max_steps, "tol" => tolerance)
        .start(r.choice("init_params", &STARTS)?)
        .seed(r.seed()?)
        .observer(r.observer());
    if let Some(starts) = r.get::<usize>("n_init")? {
        ensure!(starts > 0, "n_init is 0, but must be at least 1");
        params = params.restarts(starts - 1);
    }
    if name == "plan_gmm" {
        return Ok(Value::Object(passes::latent_plan(params.plan()?, conclude)));
    }
    let x = r.matrix("x")?;
    Ok(conclude(if r.has("weights") {
        params.fit_weighted(x, r.floats("weights")?)?
    } else {
        params.fit(x)?
    }))
}

fn conclude<Kind: CovarianceKind>(fit: MixtureFit<Kind>) -> Value
where
    Mixture<Kind>: Object,
{
    let tried = Vec::from_iter(fit.counts.iter().map(|trial| trial.components as u32));
    let found = map!(
        "n_components_tried" => tried,
        "bic" => Vec::from_iter(fit.counts.iter().map(|trial| trial.bic)),
        "n_strays" => fit.strays,
        "spectrum" => fit.spectrum,
        "n_iter" => fit.steps,
        "stop" => fit.stop
    );
    fitted(fit.model, found)
}

fn attributes<Kind: CovarianceKind>(model: &Mixture<Kind>, covariances: Value) -> Value {
    map!(
        "n_components" => model.weights().len(),
        "covariance_type" => Value::json(Kind::NAME),
        "weights" => model.weights(),
        "means" => model.means(),
        "covariances" => covariances
    )
}

macro_rules! mixture {
    ($type:ty, |$model:ident, $r:ident| $covariances:expr $(, $name:literal => $answer:expr)*) => {
        model!($type, |$model, $r| {
            "attributes" => attributes($model, $covariances),
            "n_parameters" => $model.free_parameters(),
            "predict_proba" => $model.transform($r.matrix("x")?)?,
            "score_samples" => $model.log_density($r.matrix("x")?)?,
            "sample" => $model.sample($r.need("n_samples")?, $r.seed()?)?,
            $($name => $answer),*
        });
    };
}
mixture!(SphericalMixture, |model, r| match model.views() {
    [_] => model.variances().as_slice().into(),
    _ => model.variances().into(),
});
mixture!(DiagonalMixture, |model, r| model.variances().into());
mixture!(
    GaussianMixture,
    |model, r| stacked(model.components())?.into(),
    "transform" => model.first(r.matrix("x")?)?
);

/// The covariances, as one array.
fn stacked(parts: &[Gaussian]) -> Result<Tensor> {
    let size = parts[0].dimension();
    let entries = parts.iter().flat_map(|part| part.covariance().as_slice());
    Ok(Tensor::from_vec(
        &[parts.len(), size, size],
        entries.copied().collect(),
    )?)
}
