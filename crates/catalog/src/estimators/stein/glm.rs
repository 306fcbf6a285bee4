//! Mixtures of linear regressions or of logistic classifiers.

use anyhow::{Result, bail};
use polyad_io::plot::Chart;
use polyad_moments::{GlmMixture, GlmMixtureParams, IndependentGaussian, Link};

use super::labelled::{self, Labelled};
use super::planted::{self, MAX_STEPS, START, STARTS, errors};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, per_component};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{self, Samples};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type, word_for};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static GLM_MIXTURE: Estimator = Estimator {
    name: "glm-mixture",
    command: "fit glm-mixture",
    class: "GLMMixture",
    about: "A mixture of linear regressions or of logistic classifiers",
    ports: labelled::PORTS,
    params: &[PARAMS, labelled::PARAMS],
    attributes: &[ATTRIBUTES, planted::ATTRIBUTES],
    kinds: &[Kind::of::<GlmMixture>()],
    fit,
};

const LINKS: [(&str, Link); 2] = [("linear", Link::Linear), ("logistic", Link::Logistic)];

const PARAMS: &[Param] = &[
    Param::new("n_components", "components", Type::Count)
        .python_default("1")
        .help("The number of components."),
    Param::new("link", "link", Type::Choice(&LINKS))
        .default("linear")
        .help(
            "Whether the components are linear regressions, or logistic classifiers of labels 0 \
             and 1.",
        ),
    START,
    MAX_STEPS.default("300"),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-7")
        .help("Stop once a step raises the mean log-likelihood by less than this."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("n_components_", "int", Origin::Key("components"))
        .help("The number of components."),
    Attribute::new("weights_", "ndarray", Origin::Array("weights"))
        .help("The mixing weight of each component."),
    Attribute::new("coef_", "ndarray", Origin::Array("coefficients"))
        .help("The coefficients, with a row for each component."),
    Attribute::new("intercept_", "ndarray", Origin::Array("biases"))
        .help("The intercept of each component."),
    Attribute::new("deviations_", "ndarray", Origin::Python)
        .help("The standard deviation of each regression's noise. Logistic components have none."),
];

fn fit(call: &Call) -> Result<Fit> {
    let data = Labelled::read(call)?;
    let x = data.x.rows();
    let y = data.numbers()?;
    let link = call.choice("link", &LINKS)?;
    let components = call.get("n_components")?;
    let params = GlmMixture::params(components)
        .link(link)
        .score_model(data.score_model(call)?)
        .with(call.optional("n_dimensions")?, GlmMixtureParams::dimensions)
        .start(call.choice("init", &STARTS)?)
        .max_steps(call.get("max_iter")?)
        .tolerance(call.get("tol")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let fit = match data.unlabeled() {
        Some(more) => params.fit_with_unlabeled(x, labels(link, y)?, more)?,
        None => params.fit(x, labels(link, y)?)?,
    };
    let baseline = IndependentGaussian::of(y.rows(), None).ok();
    let found = planted::evidence(fit.evidence.as_ref(), components, "components", call)
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .join(quality(
            &fit.model,
            "train_rmse",
            &data.x,
            y,
            baseline.as_ref(),
        )?);
    Ok(data
        .conclude(fit.model, found, call)
        .with(baseline.as_ref(), Fit::with_baseline))
}

/// The library would take a wrong label for the fault of a parameter.
fn labels<'a>(link: Link, y: &'a Samples<'_>) -> Result<&'a [f64]> {
    let labels = y.single()?;
    let is_wrong = |&label: &f64| link == Link::Logistic && label != 0.0 && label != 1.0;
    match labels.iter().position(is_wrong) {
        Some(row) => bail!(
            "label {row} is {}, but logistic components take 0 or 1",
            labels[row]
        ),
        None => Ok(labels),
    }
}

/// The likelihood and the error, beside those of one component that ignores the inputs.
fn quality(
    model: &GlmMixture,
    key: &str,
    x: &Samples<'_>,
    y: &Samples<'_>,
    baseline: Option<&IndependentGaussian>,
) -> Result<Report> {
    let labels = labels(model.link(), y)?;
    let constant = |baseline: &IndependentGaussian| match model.link() {
        Link::Logistic => {
            let expected = baseline.means()[0];
            let found = labels.iter().sum::<f64>() / labels.len() as f64;
            Ok(found * expected.ln() + (1.0 - found) * (-expected).ln_1p())
        }
        _ => baseline.log_likelihood(y.rows(), None),
    };
    Ok(
        Report::of("log_likelihood", model.log_likelihood(x.rows(), labels)?)
            .put(
                "baseline_log_likelihood",
                baseline.map(constant).transpose()?,
            )
            .join(errors(key, model.score(x.rows(), labels)?)),
    )
}

impl Model for GlmMixture {
    fn describe(&self, _: &Schema) -> Report {
        samples::describe("glm-mixture", self.coefficients().cols())
            .put("components", self.weights().len())
            .put("link", word_for(&LINKS, self.link()))
            .put("weights", self.weights())
            .put("biases", self.biases())
            .put(
                "deviations",
                Some(self.deviations()).filter(|all| !all.is_empty()),
            )
    }

    fn verbs(&self) -> &'static [Verb] {
        &[
            Verb::Predict,
            Verb::Probabilities,
            Verb::Transform,
            Verb::Score,
        ]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.features(self.coefficients().cols());
        let mut arrays = vec![
            per_component("weights", self.weights()),
            Array::loadings("coefficients", self.coefficients(), inputs),
            per_component("biases", self.biases()),
        ];
        if !self.deviations().is_empty() {
            arrays.push(per_component("deviations", self.deviations()));
        }
        Ok(arrays)
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        Ok(vec![charts::spectrum("Weights", self.weights())])
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        if verb == Verb::Probabilities {
            if call.all("y").next().is_none() {
                bail!(Usage(
                    "the probability of a component needs --labels".into()
                ));
            }
            let (x, y) = Samples::paired(schema, call)?;
            return Ok(x.answer(self.posteriors(x.rows(), labels(self.link(), &y)?)?));
        }
        samples::map(schema, call, |x| match verb {
            Verb::Predict => Ok(planted::predictions(self.predict(x)?, schema)),
            _ => Ok(self.transform(x)?.into()),
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (x, y) = Samples::paired(schema, call)?;
        quality(self, "rmse", &x, &y, samples::baseline(schema).as_ref())
    }
}
