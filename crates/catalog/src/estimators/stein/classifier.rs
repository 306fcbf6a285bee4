//! The classifier on Stein features, and what all models that end in a linear head answer.

use anyhow::Result;
use polyad_io::Mode;
use polyad_moments::{ClassScore, Head, LinearClassifier, SteinClassifier, SteinClassifierParams};
use polyad_tensor_core::Matrix;

use super::features;
use super::labelled::{self, Labelled};
use crate::call::{Call, Face, Optionally};
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::classes::{self, CLASSES};
use crate::estimators::samples::{self, Samples};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type, word_for};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static CLASSIFIER: Estimator = Estimator {
    name: "stein-classifier",
    command: "fit stein",
    class: "SteinClassifier",
    about: "Features from the cross-moments of labels and score functions, and a classifier on them",
    ports: labelled::PORTS,
    params: &[features::PARAMS, PARAMS, labelled::PARAMS],
    attributes: &[ATTRIBUTES, features::ATTRIBUTES],
    kinds: &[Kind::of::<SteinClassifier>()],
    fit,
};

const HEADS: [(&str, Head); 2] = [("softmax", Head::Softmax), ("ridge", Head::Ridge)];

const PARAMS: &[Param] = &[
    Param::new("head", "head", Type::Choice(&HEADS))
        .default("softmax")
        .help(
            "The kind of linear classifier on the features. The probabilities of the ridge \
             classifier can fall outside [0, 1].",
        ),
    Param::new("alpha", "ridge", Type::Number)
        .unset("chosen from the samples")
        .help("The ridge penalty on the weights of the linear classifier."),
    Param::new("n_posteriors", "posteriors", Type::Count)
        .default("0")
        .help(
            "Fit a Gaussian mixture of this many components without the labels, and add its \
             posteriors to the features. This helps most when labels are few.",
        ),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("30")
        .help("The maximum number of L-BFGS steps that fit the softmax classifier."),
];

pub(super) const ATTRIBUTES: &[Attribute] = &[
    CLASSES,
    Attribute::new("n_classes_", "int", Origin::Key("class_count")).help("The number of classes."),
    Attribute::new("alpha_", "float", Origin::Key("ridge"))
        .help("The penalty that was given or chosen."),
];

pub(super) const VERBS: &[Verb] = &[
    Verb::Predict,
    Verb::Probabilities,
    Verb::Score,
    Verb::Transform,
];

fn fit(call: &Call) -> Result<Fit> {
    let data = Labelled::read_as(true, call)?;
    let (features, found) = features::params(data.score_model(call)?, call)?;
    let fit = SteinClassifier::params(features)
        .head(call.choice("head", &HEADS)?)
        .with(call.optional("alpha")?, SteinClassifierParams::ridge)
        .posteriors(call.get("n_posteriors")?)
        .max_steps(call.get("max_iter")?)
        .fit_reported(data.x.rows(), &data.classes()?.indices, data.unlabeled())?;
    let found = found
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string());
    fit.model.conclude(&data, found, call)
}

/// A model whose last layer is a [`LinearClassifier`].
pub(super) trait Classifier: Model + Sized {
    fn last_layer(&self) -> &LinearClassifier;

    fn likeliest(&self, x: &Samples<'_>) -> polyad_moments::Result<Vec<u32>>;

    fn chances(&self, x: &Samples<'_>) -> polyad_moments::Result<Matrix>;

    fn errors(&self, x: &Samples<'_>, truth: &[u32]) -> polyad_moments::Result<ClassScore>;

    /// Its fit to `data`, whose classes it remembers.
    fn conclude(self, data: &Labelled<'_>, mut found: Report, call: &Call) -> Result<Fit> {
        let y = data.classes()?;
        // This computes all features again, which can be half the work of the fit.
        if call.face == Face::Command {
            found = found.join(errors("train_error", self.errors(&data.x, &y.indices)?));
        }
        let mut fit = data.conclude(self, found, call);
        fit.schema.classes = Some(y.classes.clone());
        Ok(fit)
    }

    fn classify(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = Samples::later(schema, call)?;
        let known = classes::of_model(schema, self.last_layer().biases().len())?;
        match verb {
            Verb::Predict => classes::predicted(known, self.likeliest(&x)?, x.modes(), schema),
            _ => Ok(classes::probabilities(
                &known,
                self.chances(&x)?,
                x.modes(),
                call,
            )),
        }
    }

    fn errors_at_samples(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let x = Samples::of(call.input("X")?.array()?, &schema.modes)?;
        let known = classes::of_model(schema, self.last_layer().biases().len())?;
        let truth = classes::truth(&classes::paired(x.modes(), call)?, &known, call);
        Ok(errors("error", self.errors(&x, &truth)?))
    }
}

/// Makes `$model` a [`Classifier`] whose last layer is `$head`, and that takes its samples as `$x`.
macro_rules! classifier {
    ($model:ty, $head:expr, $x:ident) => {
        impl Classifier for $model {
            fn last_layer(&self) -> &LinearClassifier {
                $head(self)
            }

            fn likeliest(&self, x: &Samples<'_>) -> polyad_moments::Result<Vec<u32>> {
                self.predict(x.$x())
            }

            fn chances(&self, x: &Samples<'_>) -> polyad_moments::Result<Matrix> {
                self.probabilities(x.$x())
            }

            fn errors(&self, x: &Samples<'_>, truth: &[u32]) -> polyad_moments::Result<ClassScore> {
                self.score(x.$x(), truth)
            }
        }
    };
}
classifier!(LinearClassifier, std::convert::identity, rows);
classifier!(SteinClassifier, Self::head, rows);
classifier!(polyad_moments::PatchClassifier, Self::head, tensor);

fn errors(key: &str, score: ClassScore) -> Report {
    Report::of(key, score.error).put("baseline_error", score.baseline_error)
}

pub(super) fn describe_head(head: &LinearClassifier) -> Report {
    Report::of("class_count", head.biases().len())
        .put("head", word_for(&HEADS, head.head()))
        .put("ridge", head.ridge())
}

/// The weights of `head`, with a row for each of its `inputs`, and its biases.
pub(super) fn head_arrays(
    head: &LinearClassifier,
    inputs: Mode,
    schema: &Schema,
) -> Result<Vec<Array<'static>>> {
    let classes = Mode {
        name: Some("class".to_owned()),
        labels: Some(classes::of_model(schema, head.biases().len())?.labels()),
    };
    let mut weights = Array::factor("head_weights", head.weights(), inputs);
    weights.modes[1] = classes.clone();
    let biases = Array::vector(head.biases()).named("head_biases");
    Ok(vec![weights, biases.with_modes(vec![classes])])
}

impl Model for LinearClassifier {
    fn describe(&self, _: &Schema) -> Report {
        samples::describe("linear classifier", self.weights().rows()).join(describe_head(self))
    }

    fn verbs(&self) -> &'static [Verb] {
        &VERBS[..3]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        head_arrays(self, schema.features(self.weights().rows()), schema)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        self.classify(verb, schema, call)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        self.errors_at_samples(schema, call)
    }
}

impl Model for SteinClassifier {
    fn describe(&self, schema: &Schema) -> Report {
        let posteriors = self.mixture().map(|mixture| mixture.weights().len());
        let features = self.features().describe(schema);
        features
            .put("posteriors", posteriors)
            .join(describe_head(self.head()))
    }

    fn verbs(&self) -> &'static [Verb] {
        VERBS
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.features().arrays(schema, dense)?;
        arrays.extend(head_arrays(self.head(), Mode::default(), schema)?);
        if let Some(mixture) = self.mixture() {
            // It lives in the whitened space, which has no names.
            for mut array in mixture.arrays(&Schema::default(), dense)? {
                array.name.insert_str(0, "mixture_");
                arrays.push(array);
            }
        }
        Ok(arrays)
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
