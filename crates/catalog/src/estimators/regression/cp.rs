//! Regression and classification from tensor inputs, with weights of low CP rank.

use anyhow::{Result, ensure};
use polyad_io::Mode;
use polyad_regression::{ClassErrors, CpClassifier, CpFit, CpParams, CpRegressor, CpWeights};

use super::model::scores;
use super::params::{CV, SPLIT, with_folds};
use crate::call::{Call, Face, Optionally};
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::classes::{self, CLASSES};
use crate::estimators::samples::{SAMPLES, Samples};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::{Schema, flattened};

pub(crate) static REGRESSOR: Estimator = Estimator {
    name: "cp-regressor",
    command: "fit cp-regression",
    class: "CPRegressor",
    about: "Regression from images or other tensors to numbers or classes, with weights of low CP rank",
    ports: &[SAMPLES, TARGETS],
    params: &[PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<CpRegressor>()],
    fit: fit_regressor,
};

pub(crate) static CLASSIFIER: Estimator = Estimator {
    name: "cp-classifier",
    command: "fit cp-regression",
    class: "CPClassifier",
    about: "Logistic regression from images or other tensors, with weights of low CP rank",
    ports: &[SAMPLES, TARGETS, AS_CLASSES],
    params: &[PARAMS],
    attributes: &[&[CLASSES], ATTRIBUTES],
    kinds: &[Kind::of::<CpClassifier>()],
    fit: fit_classifier,
};

const TARGETS: Port = Port::new("y", "Y").help("The responses or the class of each sample.");
const AS_CLASSES: Port = Port::new("as_classes", "")
    .flag("as-classes")
    .help("Treat whole numbers in Y as classes. Names are always treated as classes.");

const PARAMS: &[Param] = &[
    Param::new("rank", "rank", Type::Count)
        .unset("cross-validated")
        .help("The CP rank of the weights, which is their number of components."),
    Param::new("alpha", "ridge", Type::Number)
        .unset("cross-validated")
        .help(
            "The strength of the penalty on the sum of the components' norms. The penalty is \
             added to the mean loss on data scaled to unit variance.",
        ),
    Param::new("standardize", "standardize", Type::Switch)
        .unset("cross-validated where scales differ widely, unless a ridge is given")
        .help("Bring the slices along each mode of the inputs to the same scale."),
    CV.excludes(&[]),
    SPLIT.excludes(&[]),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("1000")
        .help("The maximum number of L-BFGS steps in a descent at the final penalty."),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-6")
        .help("Stop once two steps in a row lower the objective by less than this share."),
    SEED,
    VERBOSE,
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank")).help("The number of components."),
    Attribute::new("alpha_", "float", Origin::Key("ridge"))
        .help("The penalty that was given or chosen."),
    Attribute::new(
        "weights_",
        "ndarray of shape (rank_,)",
        Origin::Array("weights"),
    )
    .help("The norm of each component, in decreasing order."),
    Attribute::new("factors_", "list of ndarray", Origin::Numbered("factor_")).help(
        "One factor matrix for each mode of an input, and a last one for the outputs. Each column \
         has unit length.",
    ),
    Attribute::new(
        "coef_",
        "ndarray of shape (outputs, *input_shape)",
        Origin::Python,
    )
    .help(
        "The dense weights, with the outputs along the first mode. That mode is left out if each \
         response is a single number.",
    ),
    Attribute::new(
        "intercept_",
        "ndarray of shape (outputs,)",
        Origin::Array("intercept"),
    )
    .help("The outputs for an input of zeros."),
    Attribute::steps("steps"),
    Attribute::STOP,
];

fn configured<M>(params: CpParams<M>, call: &Call) -> Result<CpParams<M>> {
    let params = params
        .with(call.optional("rank")?, CpParams::rank)
        .with(call.optional("alpha")?, CpParams::ridge)
        .with(call.optional("standardize")?, CpParams::standardize)
        .max_steps(call.get("max_iter")?)
        .tolerance(call.get("tol")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    with_folds(params, CpParams::folds, CpParams::splits, call)
}

fn fit_regressor(call: &Call) -> Result<Fit> {
    if call.input("y")?.holds_names()? {
        let mut fit = fit_classifier(call)?;
        fit.schema.estimator = Some(CLASSIFIER.name.to_owned());
        return Ok(fit);
    }
    let (x, y) = Samples::paired(&Schema::default(), call)?;
    let fit = configured(CpRegressor::params(), call)?.fit(x.tensor(), y.tensor())?;
    // This takes a further pass, which only the command makes.
    let score = (call.face == Face::Command).then(|| fit.model.score(x.tensor(), y.tensor()));
    let score = score.transpose()?;
    let errors = Report::of("train_rmse", score.map(|score| score.rmse))
        .put("baseline_rmse", score.map(|score| score.baseline_rmse));
    Ok(conclude(fit, &x, errors, call).with_responses(y.modes()))
}

fn fit_classifier(call: &Call) -> Result<Fit> {
    let x = Samples::training(call)?;
    let y = classes::paired(x.modes(), call)?;
    let count = y.classes.names().len();
    let samples = y.indices.len();
    ensure!(
        call.face == Face::Python || count <= (samples / 2).max(2),
        "the {samples} labels have {count} different values, which are too many to be classes"
    );
    let fit = configured(CpClassifier::params(), call)?.fit(x.tensor(), &y.indices)?;
    let errors = class_errors("train_error", fit.model.score(x.tensor(), &y.indices)?);
    let mut fit = conclude(fit, &x, errors, call).with_responses(&y.modes);
    fit.schema.classes = Some(y.classes);
    Ok(fit)
}

fn conclude<M: Model>(fit: CpFit<M>, x: &Samples<'_>, errors: Report, call: &Call) -> Fit {
    let search = fit.search.as_ref();
    let report = Report::of("standardized", fit.standardized)
        .put("samples", x.rows().rows())
        .join(errors)
        .put("cv_loss", search.map(|search| search.best.loss))
        .put(
            "cv_baseline_loss",
            search.map(|search| search.baseline_loss),
        )
        .put("split", search.map(|search| search.folds.name()))
        .put("folds", search.map(|search| search.folds.count()))
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string());
    let mut fit = Fit::new(fit.model, report).of_samples(x.modes());
    // Listed folds are as large as the data, and mean nothing without it.
    if call.params["cv"].is_array() {
        fit.schema.params.insert("cv".to_owned(), ().into());
    }
    fit
}

fn class_errors(key: &str, errors: ClassErrors) -> Report {
    Report::of(key, errors.error).put("baseline_error", errors.baseline_error)
}

fn describe(weights: &CpWeights) -> Report {
    let cp = weights.cp();
    Report::of("method", "cp-regression")
        .put("input_shape", weights.input_shape())
        .put("rank", cp.rank())
        .put("weights", cp.weights())
        .put("ridge", weights.ridge())
        .put("parameters", cp.parameter_count() + weights.output_count())
}

/// The arrays of the decomposition, whose last mode is that of the `outputs`, and the intercepts.
fn arrays(
    weights: &CpWeights,
    outputs: Mode,
    schema: &Schema,
    dense: bool,
) -> Result<Vec<Array<'static>>> {
    let cp = weights.cp();
    let mut modes = schema.modes_of_order(cp.factors().len()).split_off(1);
    modes.push(outputs.clone());
    let of_weights = Schema {
        modes: modes.clone(),
        ..Schema::default()
    };
    let mut arrays = cp.arrays(&of_weights, false)?;
    let intercepts = Array::vector(weights.intercepts()?).named("intercept");
    arrays.push(intercepts.with_modes(vec![outputs]));
    if dense {
        let coefficients = Array::from(cp.reconstruct()?).named("coefficients");
        arrays.push(coefficients.with_modes(modes));
    }
    Ok(arrays)
}

impl Model for CpRegressor {
    fn describe(&self, _: &Schema) -> Report {
        describe(self.weights()).put("response_shape", self.response_shape())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let responses = flattened(&schema.response_modes, self.weights().output_count());
        arrays(self.weights(), responses, schema, dense)
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = Samples::later(schema, call)?;
        let y = Array::from(self.predict(x.tensor())?);
        Ok(x.answer(y.with_modes(schema.response_modes.clone())))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (x, y) = Samples::paired(schema, call)?;
        Ok(scores(self.score(x.tensor(), y.tensor())?))
    }
}

impl Model for CpClassifier {
    fn describe(&self, _: &Schema) -> Report {
        describe(self.weights()).put("class_count", self.class_count())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Probabilities, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let known = classes::of_model(schema, self.class_count())?;
        let labels = match &known.names()[..] {
            [_, second] => polyad_io::Labels::Text(vec![second.clone()]),
            _ => known.labels(),
        };
        let outputs = Mode {
            name: Some("class".to_owned()),
            labels: Some(labels),
        };
        arrays(self.weights(), outputs, schema, dense)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = Samples::later(schema, call)?;
        let known = classes::of_model(schema, self.class_count())?;
        if verb == Verb::Predict {
            return classes::predicted(known, self.predict(x.tensor())?, x.modes(), schema);
        }
        let probabilities = self.probabilities(x.tensor())?;
        Ok(classes::probabilities(
            &known,
            probabilities,
            x.modes(),
            call,
        ))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let x = Samples::of(call.input("X")?.array()?, &schema.modes)?;
        let known = classes::of_model(schema, self.class_count())?;
        let truth = classes::truth(&classes::paired(x.modes(), call)?, &known, call);
        Ok(class_errors("error", self.score(x.tensor(), &truth)?))
    }
}
