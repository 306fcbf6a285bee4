//! Linear maps, score functions, and the estimators on their cross-moments.

use anyhow::Result;
use polyad_moments::{
    AutoEncoder, Cca, Directions, Energy, Gaussian, GaussianMixture, GlmMixture, Head, Labels,
    Link, Network, Nonlinearity, Pca, ScoreFunction, ScoreMatching, ScoreModel, Start,
    SteinClassifier, SteinFeatures, SteinFeaturesParams, Subspace,
};

use crate::object::model;
use crate::request::{Request, given};
use crate::structured::ACTIVATIONS;
use crate::value::{Value, fitted, map};

pub(crate) const STARTS: [(&str, Start); 2] =
    [("moments", Start::Moments), ("random", Start::Random)];

fn score(r: &Request<'_>) -> Result<ScoreModel> {
    let mixture = ScoreModel::Mixture(r.get("n_score_components")?.unwrap_or(1));
    r.choice(
        "score_model",
        &[
            ("gaussian", ScoreModel::Gaussian),
            ("mixture", mixture),
            ("score_matching", ScoreModel::ScoreMatching),
            ("auto_encoder", ScoreModel::AutoEncoder),
        ],
    )
}

pub(crate) fn features(r: &Request<'_>) -> Result<SteinFeaturesParams> {
    use Nonlinearity::{Absolute, Relu, Root, Split, Square, Tanh};
    let directions = r.choice(
        "directions",
        &[
            ("second_order", Directions::SecondOrder),
            ("third_order", Directions::ThirdOrder),
            ("pairs", Directions::Pairs),
            ("random", Directions::Random),
        ],
    )?;
    let nonlinearity = r.choice(
        "nonlinearity",
        &[
            ("root", Root),
            ("split", Split),
            ("absolute", Absolute),
            ("square", Square),
            ("relu", Relu),
            ("tanh", Tanh),
        ],
    )?;
    Ok(given!(
        r,
        SteinFeatures::params(r.get::<usize>("n_components")?),
        "n_dimensions" => dimensions,
        "shrinkage" => shrinkage
    )
    .directions(directions)
    .nonlinearity(nonlinearity)
    .score_model(score(r)?)
    .seed(r.seed()?)
    .observer(r.observer()))
}

/// Fits `x` and these labels, with the unlabelled samples if there are any.
macro_rules! labelled {
    ($r:expr, $params:expr, $y:expr) => {
        if $r.has("unlabeled") {
            $params.fit_with_unlabeled($r.matrix("x")?, $y, $r.matrix("unlabeled")?)?
        } else {
            $params.fit($r.matrix("x")?, $y)?
        }
    };
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    let classes = r.has("classes").then(|| r.indices("classes")).transpose()?;
    let labels = || {
        classes.as_ref().map_or_else(
            || r.matrix("y").map(Labels::Values),
            |classes| Ok(Labels::Classes(classes)),
        )
    };
    Ok(Some(match name {
        "pca" => fitted(
            given!(r, Pca::params(), "n_components" => rank, "whiten" => whiten)
                .fit(r.matrix("x")?)?,
            map!(),
        ),
        "cca" => fitted(
            given!(r, Cca::params(), "n_components" => rank, "alpha" => ridge)
                .fit(r.matrix("x")?, r.matrix("y")?)?,
            map!(),
        ),
        "score" => match score(r)? {
            ScoreModel::Mixture(components) => fitted(
                given!(r, GaussianMixture::params(components), "alpha" => ridge)
                    .seed(r.seed()?)
                    .observer(r.observer())
                    .fit(r.matrix("x")?)?
                    .model,
                map!(),
            ),
            ScoreModel::ScoreMatching => fitted(
                given!(r, ScoreMatching::params(), "n_units" => units, "alpha" => ridge)
                    .seed(r.seed()?)
                    .observer(r.observer())
                    .fit(r.matrix("x")?)?,
                map!(),
            ),
            ScoreModel::AutoEncoder => fitted(
                given!(
                    r,
                    AutoEncoder::params(),
                    "n_units" => units,
                    "noise" => noise
                )
                .seed(r.seed()?)
                .observer(r.observer())
                .fit(r.matrix("x")?)?,
                map!(),
            ),
            _ => fitted(
                given!(r, Gaussian::params(), "alpha" => ridge).fit(r.matrix("x")?)?,
                map!(),
            ),
        },
        "stein_features" => fitted(labelled!(r, features(r)?, labels()?), map!()),
        "sample_rows" => {
            let params = SteinFeatures::params(None).seed(r.seed()?);
            let rows = params.sample_rows(r.need("n_samples")?, r.need("n_features")?);
            rows.as_slice().into()
        }
        "stein_classifier" => {
            let params = given!(
                r,
                SteinClassifier::params(features(r)?),
                "n_posteriors" => posteriors,
                "alpha" => ridge
            )
            .head(r.choice(
                "head",
                &[("softmax", Head::Softmax), ("ridge", Head::Ridge)],
            )?);
            fitted(labelled!(r, params, &r.indices("classes")?), map!())
        }
        "subspace" => {
            let params = given!(
                r,
                Subspace::params(r.need("n_components")?),
                "n_dimensions" => dimensions
            )
            .score_model(score(r)?)
            .seed(r.seed()?)
            .observer(r.observer());
            fitted(labelled!(r, params, labels()?), map!())
        }
        "network" => {
            let params = given!(
                r,
                Network::params(r.need("n_units")?),
                "bias" => bias,
                "n_dimensions" => dimensions,
                "max_iter" => max_steps
            )
            .activation(r.choice("activation", &ACTIVATIONS[1..])?);
            let params = params
                .start(r.choice("init", &STARTS)?)
                .score_model(score(r)?)
                .seed(r.seed()?)
                .observer(r.observer());
            let fit = labelled!(r, params, r.floats("y")?);
            fitted(
                fit.model,
                map!(
                    "strengths" => fit.evidence.map(|evidence| evidence.strengths),
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        "glm_mixture" => {
            let params = given!(
                r,
                GlmMixture::params(r.need("n_components")?),
                "n_dimensions" => dimensions,
                "max_iter" => max_steps
            )
            .link(r.choice(
                "link",
                &[("linear", Link::Linear), ("logistic", Link::Logistic)],
            )?);
            let params = params
                .start(r.choice("init", &STARTS)?)
                .score_model(score(r)?)
                .seed(r.seed()?)
                .observer(r.observer());
            let fit = labelled!(r, params, r.floats("y")?);
            fitted(
                fit.model,
                map!(
                    "strengths" => fit.evidence.map(|evidence| evidence.strengths),
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        _ => return Ok(None),
    }))
}

model!(Pca, |model, r| {
    "attributes" => map!(
        "n_components" => model.rank(),
        "components" => model.components().t().to_matrix(),
        "mean" => model.mean(),
        "explained_variance" => model.variances(),
        "total_variance" => model.total_variance()
    ),
    "transform" => model.transform(r.matrix("x")?)?,
    "inverse_transform" => model.reconstruct(r.matrix("x")?)?,
});

model!(Cca, |model, r| {
    "attributes" => map!(
        "n_components" => model.correlations().len(),
        "correlations" => model.correlations(),
        "x_rotations" => model.x().matrix(),
        "y_rotations" => model.y().matrix()
    ),
    "transform" => model.x().transform(r.matrix("x")?)?,
    "transform_y" => model.y().transform(r.matrix("x")?)?,
});

macro_rules! density {
    ($type:ty, |$model:ident| $attributes:expr) => {
        model!($type, |$model, request| {
            "attributes" => $attributes,
            "transform" => $model.first(request.matrix("x")?)?,
            "score_samples" => $model.log_density(request.matrix("x")?)?,
        });
    };
}
density!(Gaussian, |model| map!(
    "mean" => model.mean(),
    "covariance" => model.covariance()
));
density!(Energy, |model| map!("noise" => model.noise()));

model!(SteinFeatures, |model, r| {
    "attributes" => map!(
        "n_components" => model.count(),
        "n_linear" => model.linear(),
        "n_dimensions" => model.whitening().outputs(),
        "shrinkage" => model.shrinkage(),
        "components" => model.weights()?.t().to_matrix()
    ),
    "transform" => model.transform(r.matrix("x")?)?,
});

model!(SteinClassifier, |model, r| {
    "attributes" => map!(
        "n_components" => model.features().count(),
        "n_linear" => model.features().linear(),
        "n_dimensions" => model.features().whitening().outputs(),
        "shrinkage" => model.features().shrinkage(),
        "alpha" => model.head().ridge(),
        "n_classes" => model.head().biases().len(),
        "components" => model.features().weights()?.t().to_matrix()
    ),
    "predict_proba" => model.probabilities(r.matrix("x")?)?,
});

model!(Subspace, |model, r| {
    "attributes" => map!(
        "n_components" => model.strengths().len(),
        "components" => model.projection().matrix().t().to_matrix(),
        "strengths" => model.strengths()
    ),
    "transform" => model.transform(r.matrix("x")?)?,
});

model!(Network, |model, r| {
    "attributes" => map!(
        "n_units" => model.biases().len(),
        "weights" => model.weights(),
        "biases" => model.biases(),
        "output_weights" => model.output_weights(),
        "intercept" => model.intercept()
    ),
    "predict" => model.predict(r.matrix("x")?)?,
});

model!(GlmMixture, |model, r| {
    "attributes" => map!(
        "n_components" => model.weights().len(),
        "weights" => model.weights(),
        "coef" => model.coefficients(),
        "intercept" => model.biases(),
        "deviations" => model.deviations()
    ),
    "predict" => model.predict(r.matrix("x")?)?,
    "posteriors" => model.posteriors(r.matrix("x")?, r.floats("y")?)?,
});
