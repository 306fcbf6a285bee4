//! Stein features, from samples in memory or from sums over a cluster.

use anyhow::{Result, ensure};
use polyad_io::{Metadata, Mode};
use polyad_moments::{
    CrossMoments, Directions, Labels, Nonlinearity, ScoreModel, SteinFeatures, SteinFeaturesParams,
};
use polyad_tensor_core::passes::Step;

use super::labelled::{self, AS_CLASSES, GIVEN_SCORE, LABELS, Labelled, UNLABELED};
use crate::call::{Call, Optionally};
use crate::data::{Array, Dataset};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::samples::{self, SAMPLES, Samples, per_input};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type, word_for};
use crate::passes::Summed;
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static FEATURES: Estimator = Estimator {
    name: "stein-features",
    command: "fit stein",
    class: "SteinFeatures",
    about: "Features from the cross-moments of labels and score functions",
    ports: &[SAMPLES, LABELS, UNLABELED, GIVEN_SCORE, VALUES],
    params: &[PARAMS, &[AS_CLASSES], labelled::PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<SteinFeatures>()],
    fit,
};

pub(super) const VALUES: Port = Port::new("values", "")
    .flag("values")
    .help("Fit the features without a classifier, and take the labels as numbers.");

pub(super) const DIRECTIONS: [(&str, Directions); 4] = [
    ("second_order", Directions::SecondOrder),
    ("third_order", Directions::ThirdOrder),
    ("pairs", Directions::Pairs),
    ("random", Directions::Random),
];

const NONLINEARITIES: [(&str, Nonlinearity); 6] = [
    ("root", Nonlinearity::Root),
    ("split", Nonlinearity::Split),
    ("absolute", Nonlinearity::Absolute),
    ("square", Nonlinearity::Square),
    ("relu", Nonlinearity::Relu),
    ("tanh", Nonlinearity::Tanh),
];

pub(super) const PARAMS: &[Param] = &[
    Param::new("n_components", "features", Type::Count)
        .unset("chosen by cross-validation, and the whitened input follows them")
        .help("The number of features."),
    Param::new("directions", "directions", Type::Choice(&DIRECTIONS))
        .default("second_order")
        .help("How the directions of the features are found. Pair and random directions use no \
             score function."),
    Param::new("nonlinearity", "nonlinearity", Type::Choice(&NONLINEARITIES))
        .default("root")
        .help("The function that turns a sample's coordinate along a direction into a feature."),
    Param::new("shrinkage", "shrinkage", Type::Number)
        .unset("chosen by cross-validation; 0 with given dimensions or a given score function; 0.1 for patches")
        .help("How far the whitening of the inputs is shrunk: 0 whitens them exactly, and 1 only \
             standardises the columns."),
];

pub(super) const COUNT: Attribute =
    Attribute::new("n_components_", "int", Origin::Key("features")).help("The number of features.");

pub(super) const ATTRIBUTES: &[Attribute] = &[
    COUNT,
    Attribute::new("n_linear_", "int", Origin::Key("linear_features")).help(
        "The number of features, at the end, that are the coordinates of the whitened input.",
    ),
    Attribute::new("components_", "ndarray", Origin::Transposed("weights"))
        .help("A row for each direction, with its weights on the centred input."),
    Attribute::new("n_dimensions_", "int", Origin::Key("dimensions"))
        .help("The number of coordinates of the whitened input."),
    Attribute::new("shrinkage_", "float", Origin::Key("shrinkage"))
        .help("The shrinkage that was given or chosen."),
    Attribute::steps("steps"),
    Attribute::STOP,
];

/// The parameters of the features, and the start of the report of their fit.
pub(super) fn params(score: ScoreModel, call: &Call) -> Result<(SteinFeaturesParams, Report)> {
    let directions = call.choice("directions", &DIRECTIONS)?;
    if matches!(directions, Directions::Pairs | Directions::Random) {
        ensure!(
            matches!(score, ScoreModel::Gaussian),
            Usage("pair and random directions use no score function; leave it out".into())
        );
    }
    let params = SteinFeatures::params(call.optional::<usize>("n_components")?)
        .directions(directions)
        .nonlinearity(call.choice("nonlinearity", &NONLINEARITIES)?)
        .score_model(score)
        .with(call.optional("shrinkage")?, SteinFeaturesParams::shrinkage)
        .with(
            call.optional("n_dimensions")?,
            SteinFeaturesParams::dimensions,
        )
        .seed(call.seed()?)
        .observer(call.observer.clone());
    Ok((
        params,
        Report::of("directions", word_for(&DIRECTIONS, directions)),
    ))
}

fn fit(call: &Call) -> Result<Fit> {
    let data = Labelled::read(call)?;
    ensure!(
        call.params["directions"] != "pairs" || matches!(data.labels(), Labels::Classes(_)),
        Usage(format!(
            "{} pairs needs classes, not numbers",
            call.spell("directions")
        ))
    );
    let (params, found) = params(data.score_model(call)?, call)?;
    let fit = params.fit_reported(data.x.rows(), data.labels(), data.unlabeled())?;
    let found = found
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string());
    Ok(data.conclude(fit.model, found, call))
}

/// The rows, of so many with so many columns, on which a fit chooses what was left open.
pub fn search_rows(rows: usize, columns: usize, seed: u64) -> Vec<usize> {
    SteinFeatures::params(None)
        .seed(seed)
        .sample_rows(rows, columns)
}

/// The plan of the features of classes. Its step is given the [`search_rows`] if it needs them.
pub(crate) struct OnePass;

impl Summed for OnePass {
    type Sums = CrossMoments;

    fn plan(_: &Call, _: &Metadata) -> Result<Self> {
        Ok(Self)
    }

    fn start(&self) -> Result<CrossMoments> {
        Ok(CrossMoments::new(2)?)
    }

    fn update(sums: &mut CrossMoments, batch: &Call, _: usize) -> Result<()> {
        let classes = batch.input("y")?.classes()?;
        Ok(sums.update(Samples::training(batch)?.rows(), &classes.indices)?)
    }

    fn merge(sums: &mut CrossMoments, other: &CrossMoments) -> Result<()> {
        Ok(sums.merge(other)?)
    }

    fn step(&self, sums: CrossMoments, call: &Call) -> Result<Step<Self, Fit>> {
        let (params, found) = params(labelled::score_model(call)?, call)?;
        let model = if call.inputs.is_empty() {
            params.fit_moments(&sums)?
        } else {
            let sample = Labelled::read(call)?;
            params.fit_moments_with_sample(&sums, sample.x.rows(), &sample.classes()?.indices)?
        };
        Ok(Step::Done(Fit::new(
            model,
            found.put("samples", sums.count()),
        )))
    }
}

impl Model for SteinFeatures {
    fn describe(&self, _: &Schema) -> Report {
        samples::describe("stein", self.whitening().inputs())
            .put("dimensions", self.whitening().outputs())
            .put("shrinkage", self.shrinkage())
            .put("features", self.count())
            .put("linear_features", self.linear())
            .put(
                "nonlinearity",
                word_for(&NONLINEARITIES, self.nonlinearity()),
            )
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Transform]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.features(self.whitening().inputs());
        let whitening = Array::from(self.whitening().matrix().clone()).named("whitening");
        Ok(vec![
            per_input("mean", self.whitening().mean(), schema),
            whitening.with_modes(vec![inputs.clone(), Mode::default()]),
            Array::factor("weights", &self.weights()?, inputs),
            Array::vector(self.offsets())
                .named("offsets")
                .of_components(),
        ])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        samples::map(schema, call, |x| self.transform(x))
    }
}
