//! Stein features of the patches of images and signals, and the classifier on them.

use anyhow::Result;
use polyad_io::Mode;
use polyad_io::plot::Chart;
use polyad_moments::{
    Directions, PatchClassifier, PatchClassifierParams, PatchFeatures, PatchFeaturesParams,
};

use super::classifier::{self, Classifier, describe_head, head_arrays};
use super::features::{COUNT, DIRECTIONS, VALUES};
use super::labelled::{AS_CLASSES, LABELS, Labelled};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, place_of};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{self, SAMPLES, Samples};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE, word_for};
use crate::report::Report;
use crate::schema::{Schema, of_order};

pub(crate) static CLASSIFIER: Estimator = Estimator {
    name: "patch-classifier",
    command: "fit stein",
    class: "PatchClassifier",
    about: "Ridge regression on features of patches",
    ports: &[SAMPLES, LABELS],
    params: &[PARAMS, &[RIDGE, SEED, VERBOSE]],
    attributes: &[classifier::ATTRIBUTES, ATTRIBUTES],
    kinds: &[Kind::of::<PatchClassifier>()],
    fit: fit_classifier,
};

pub(crate) static FEATURES: Estimator = Estimator {
    name: "patch-features",
    command: "fit stein",
    class: "PatchFeatures",
    about: "Convolutional features from the cross-moments of patches and labels",
    ports: &[SAMPLES, LABELS, VALUES],
    params: &[PARAMS, &[AS_CLASSES, SEED, VERBOSE]],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<PatchFeatures>()],
    fit: fit_features,
};

const FILTERS: [(&str, Directions); 2] = [DIRECTIONS[0], DIRECTIONS[3]];

const PARAMS: &[Param] = &[
    Param::new("patch_size", "patch", Type::Count)
        .unset("about a quarter of each side, from 3 to 7 for images and to 25 for signals")
        .help("The side of the patches of images or signals on which filters are learnt. The command \
             takes patches only if it is given a side, or `auto`."),
    Param::new("n_filters", "filters", Type::Count)
        .unset("32, or as many as differ")
        .requires("patch_size")
        .help("The number of filters."),
    Param::new("grid", "grid", Type::Count)
        .unset("up to 6, or 1 if that predicts better")
        .requires("patch_size")
        .help("The number of cells along each side of the grid in which the filters' responses are \
             averaged. With 1, the features do not depend on where a pattern lies."),
    Param::new("channel_axis", "channel-mode", Type::Mode)
        .unset("the last of four modes, unless the shape is like (n, 3, 32, 32); of three, one with at most 4 entries where the other has four times as many")
        .requires("patch_size")
        .help("The mode that holds the channels, which is mode 1 or the last mode."),
    Param::new("directions", "directions", Type::Choice(&FILTERS))
        .default("second_order")
        .help("How the filters are found. Random filters serve as a baseline."),
    Param::new("shrinkage", "shrinkage", Type::Number)
        .default("0.1")
        .help("How far each variance is moved towards the mean variance before the patches are \
             whitened, from 0 to 1."),
];

const RIDGE: Param = Param::new("alpha", "ridge", Type::Number)
    .unset("chosen by generalised cross-validation")
    .help("The ridge, as a share of the features' mean variance.");

const ATTRIBUTES: &[Attribute] = &[
    COUNT,
    Attribute::new(
        "filters_",
        "ndarray of shape (n_filters_, *patch_shape_, channels)",
        Origin::Array("filters"),
    )
    .help(
        "The weights of the filters, the strongest filter first. They apply to a patch after the \
         median of each channel is subtracted.",
    ),
    Attribute::new("n_filters_", "int", Origin::Key("filters")).help("The number of filters."),
    Attribute::new("patch_shape_", "list of int", Origin::Key("patch"))
        .help("The length of each side of a patch."),
    Attribute::new("grid_shape_", "list of int", Origin::Key("grid"))
        .help("The number of cells along each side of the grid."),
    Attribute::new("channel_axis_", "int or None", Origin::Key("channel_mode"))
        .help("The mode of the channels, if there is one."),
];

/// The parameters of the features of `images`, and the start of the report of their fit.
fn params(images: &Samples<'_>, call: &Call) -> Result<(PatchFeaturesParams, Report)> {
    let modes = of_order(images.modes(), images.tensor().order());
    let channels = call
        .optional("channel_axis")?
        .map(|mode| place_of(&mode, &modes));
    let directions = call.choice("directions", &FILTERS)?;
    let params = PatchFeatures::params()
        .with(call.optional("patch_size")?, PatchFeaturesParams::patch)
        .with(call.optional("n_filters")?, PatchFeaturesParams::filters)
        .with(call.optional("grid")?, PatchFeaturesParams::grid)
        .with(channels.transpose()?, PatchFeaturesParams::channel_mode)
        .directions(directions)
        .shrinkage(call.get("shrinkage")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    Ok((
        params,
        Report::of("directions", word_for(&FILTERS, directions)),
    ))
}

fn fit_features(call: &Call) -> Result<Fit> {
    let data = Labelled::read(call)?;
    let (params, found) = params(&data.x, call)?;
    Ok(data.conclude(params.fit(data.x.tensor(), data.labels())?, found, call))
}

fn fit_classifier(call: &Call) -> Result<Fit> {
    let data = Labelled::read_as(true, call)?;
    let (features, found) = params(&data.x, call)?;
    PatchClassifier::params(features)
        .with(call.optional("alpha")?, PatchClassifierParams::ridge)
        .fit(data.x.tensor(), &data.classes()?.indices)?
        .conclude(&data, found, call)
}

impl Model for PatchFeatures {
    fn describe(&self, _: &Schema) -> Report {
        samples::describe("stein", self.sample_shape().iter().product())
            .put("sample_shape", self.sample_shape())
            .put("channel_mode", self.channel_mode())
            .put("patch", self.patch())
            .put("filters", self.filter_count())
            .put("grid", self.grid())
            .put("features", self.count())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Transform]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let modes = schema.modes_of_order(1 + self.sample_shape().len());
        let channels = self
            .channel_mode()
            .and_then(|mode| modes.get(mode).cloned());
        let channels = channels.unwrap_or_default();
        let mut sides = vec![Mode::default(); 1 + self.patch().len()];
        sides.push(channels.clone());
        Ok(vec![
            Array::from(self.filters()?)
                .named("filters")
                .with_modes(sides)
                .of_components(),
            Array::vector(self.centers())
                .named("centers")
                .with_modes(vec![channels]),
        ])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        let rows = self.filters()?.into_matrix();
        let weights = Array::loadings("Weights of the filters", &rows, Mode::default());
        Ok(Vec::from_iter(charts::of_factor(weights)?))
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let images = Samples::later(schema, call)?;
        Ok(images.answer(self.transform(images.tensor())?))
    }
}

impl Model for PatchClassifier {
    fn describe(&self, schema: &Schema) -> Report {
        let features = self.features().describe(schema);
        features
            .join(describe_head(self.head()))
            .put("temperature", self.temperature())
    }

    fn verbs(&self) -> &'static [Verb] {
        classifier::VERBS
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.features().arrays(schema, dense)?;
        arrays.extend(head_arrays(self.head(), Mode::default(), schema)?);
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        self.features().charts(schema)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Transform => self.features().answer(verb, schema, call),
            _ => self.classify(verb, schema, call),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        self.errors_at_samples(schema, call)
    }
}
