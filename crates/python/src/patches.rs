//! Stein features of patches, and the classifier on them.

use anyhow::Result;
use polyad_moments::{Directions, Labels, PatchClassifier, PatchFeatures, PatchFeaturesParams};

use crate::object::model;
use crate::request::{Request, given};
use crate::value::{Value, fitted, map};

fn features(r: &Request<'_>) -> Result<PatchFeaturesParams> {
    let directions = [
        ("second_order", Directions::SecondOrder),
        ("random", Directions::Random),
    ];
    Ok(given!(
        r,
        PatchFeatures::params(),
        "patch_size" => patch,
        "n_filters" => filters,
        "grid" => grid,
        "channel_mode" => channel_mode,
        "shrinkage" => shrinkage
    )
    .directions(r.choice("directions", &directions)?)
    .seed(r.seed()?)
    .observer(r.observer()))
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(match name {
        "patch_features" if r.has("classes") => fitted(
            features(r)?.fit(r.tensor("x")?, &r.indices("classes")?)?,
            map!(),
        ),
        "patch_features" => fitted(
            features(r)?.fit(r.tensor("x")?, Labels::Values(r.matrix("y")?))?,
            map!(),
        ),
        "patch_classifier" => {
            let params = given!(r, PatchClassifier::params(features(r)?), "alpha" => ridge);
            fitted(params.fit(r.tensor("x")?, &r.indices("classes")?)?, map!())
        }
        _ => return Ok(None),
    }))
}

/// What both models tell of their `features`, and any more.
macro_rules! attributes {
    ($features:expr $(, $name:literal => $value:expr)*) => {
        map!(
            "n_components" => $features.count(),
            "n_filters" => $features.filter_count(),
            "filters" => $features.filters()?,
            "patch_shape" => $features.patch().as_slice(),
            "grid_shape" => $features.grid().as_slice(),
            "channel_axis" => $features.channel_mode()
            $(, $name => $value)*
        )
    };
}

model!(PatchFeatures, |model, r| {
    "attributes" => attributes!(model),
    "transform" => model.transform(r.tensor("x")?)?,
});

model!(PatchClassifier, |model, r| {
    "attributes" => attributes!(
        model.features(),
        "n_classes" => model.head().biases().len(),
        "alpha" => model.head().ridge()
    ),
    "predict_proba" => model.probabilities(r.tensor("x")?)?,
});
