//! Networks with one hidden layer.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Activation, Network, NetworkParams};

use super::labelled::{self, Labelled};
use super::planted::{self, MAX_STEPS, START, STARTS, errors};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, per_component};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{self, Samples};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type, word_for};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static NETWORK: Estimator = Estimator {
    name: "network",
    command: "fit network",
    class: "TwoLayerNetwork",
    about: "A network with one hidden layer, started from the moments",
    ports: labelled::PORTS,
    params: &[PARAMS, labelled::PARAMS],
    attributes: &[ATTRIBUTES, planted::ATTRIBUTES],
    kinds: &[Kind::of::<Network>()],
    fit,
};

const ACTIVATIONS: [(&str, Activation); 3] = [
    ("tanh", Activation::Tanh),
    ("sigmoid", Activation::Sigmoid),
    ("relu", Activation::Relu),
];

const PARAMS: &[Param] = &[
    Param::new("n_units", "units", Type::Count)
        .python_default("1")
        .help("The number of hidden units."),
    Param::new("activation", "activation", Type::Choice(&ACTIVATIONS))
        .default("tanh")
        .help("The activation function of the hidden units."),
    Param::switch("bias", "bias")
        .default("true")
        .help("Give the hidden units biases."),
    START,
    MAX_STEPS.default("200"),
    Param::new("tol", "tolerance", Type::Number)
        .default("5e-5")
        .help("Stop once a step lowers the error by less than this share."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("n_units_", "int", Origin::Key("units")).help("The number of hidden units."),
    Attribute::new("weights_", "ndarray", Origin::Array("weights"))
        .help("The weights of each unit, as a row."),
    Attribute::new("biases_", "ndarray", Origin::Array("biases")).help("The bias of each unit."),
    Attribute::new(
        "output_weights_",
        "ndarray",
        Origin::Array("output_weights"),
    )
    .help("The weight of each unit in the output."),
    Attribute::new("intercept_", "float", Origin::Array("intercept"))
        .help("The constant term of the output."),
];

fn fit(call: &Call) -> Result<Fit> {
    let data = Labelled::read(call)?;
    let x = data.x.rows();
    let y = data.numbers()?.single()?;
    let units = call.get("n_units")?;
    let params = Network::params(units)
        .activation(call.choice("activation", &ACTIVATIONS)?)
        .bias(call.get("bias")?)
        .score_model(data.score_model(call)?)
        .with(call.optional("n_dimensions")?, NetworkParams::dimensions)
        .start(call.choice("init", &STARTS)?)
        .max_steps(call.get("max_iter")?)
        .tolerance(call.get("tol")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let fit = match data.unlabeled() {
        Some(more) => params.fit_with_unlabeled(x, y, more)?,
        None => params.fit(x, y)?,
    };
    let found = planted::evidence(fit.evidence.as_ref(), units, "units", call)
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .join(errors("train_rmse", fit.model.score(x, y)?));
    Ok(data.conclude(fit.model, found, call))
}

impl Model for Network {
    fn describe(&self, _: &Schema) -> Report {
        let activation = word_for(&ACTIVATIONS, self.activation());
        samples::describe("network", self.weights().cols())
            .put("units", self.weights().rows())
            .put("activation", activation.as_deref().unwrap_or("linear"))
            .put("output_weights", self.output_weights())
            .put("biases", self.biases())
            .put("intercept", self.intercept())
    }

    fn implied_params(&self) -> Report {
        Report::of("bias", self.biases().iter().any(|&bias| bias != 0.0))
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Transform, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![
            Array::loadings(
                "weights",
                self.weights(),
                schema.features(self.weights().cols()),
            ),
            per_component("biases", self.biases()),
            per_component("output_weights", self.output_weights()),
            Array::vector([self.intercept()]).named("intercept"),
        ])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        let sizes = Vec::from_iter(self.output_weights().iter().map(|weight| weight.abs()));
        Ok(vec![charts::spectrum(
            "Magnitudes of the output weights",
            sizes,
        )])
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        samples::map(schema, call, |x| match verb {
            Verb::Predict => Ok(planted::predictions(self.predict(x)?, schema)),
            _ => Ok(self.transform(x)?.into()),
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (x, y) = Samples::paired(schema, call)?;
        Ok(errors("rmse", self.score(x.rows(), y.single()?)?))
    }
}
