//! Densities as models: a prediction is `log p`, and a transform the score `S₁ = −∇ log p`.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Energy, Gaussian, GaussianMixture, IndependentGaussian, ScoreFunction};
use polyad_tensor_core::{Matrix, MatrixRef, Random};

use crate::call::Call;
use crate::charts;
use crate::data::{Array, Dataset};
use crate::estimators::samples::{self, Samples, describe, like_training, per_input};
use crate::model::{Model, Verb};
use crate::report::Report;
use crate::schema::Schema;

/// The step of finite differences, in deviations of each column.
const STEP: f64 = 1e-4;
/// Those of a mixture. A Gaussian lacks the last, and an energy the last two.
const VERBS: &[Verb] = &[
    Verb::Predict,
    Verb::LogDensity,
    Verb::Transform,
    Verb::Score,
    Verb::Sample,
    Verb::Probabilities,
];

pub(super) trait Density: Model + ScoreFunction {
    fn logs(&self, x: MatrixRef<'_>) -> polyad_moments::Result<Vec<f64>>;

    /// How well it and any `baseline` describe `x`.
    fn quality(
        &self,
        x: MatrixRef<'_>,
        baseline: Option<&IndependentGaussian>,
        _seed: u64,
    ) -> Result<Report> {
        let mean = self.logs(x)?.iter().sum::<f64>() / x.rows() as f64;
        let baseline = baseline.map(|baseline| baseline.log_likelihood(x, None));
        Ok(
            Report::of("log_likelihood", mean)
                .put("baseline_log_likelihood", baseline.transpose()?),
        )
    }

    /// The score function at the samples of `call`, or for any other `verb` their `log p`.
    fn at_samples(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        samples::map(schema, call, |x| match verb {
            Verb::Transform => Ok(like_training(self.first(x)?, schema)),
            _ => Ok(Array::vector(self.logs(x)?)),
        })
    }

    fn quality_at_samples(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let x = Samples::later(schema, call)?;
        self.quality(x.rows(), samples::baseline(schema).as_ref(), call.seed()?)
    }
}

/// A matrix with a row and a column for each input.
fn between_inputs(name: &str, matrix: &Matrix, schema: &Schema) -> Array<'static> {
    let inputs = schema.features(matrix.rows());
    Array::from(matrix.clone())
        .named(name)
        .with_modes(vec![inputs; 2])
}

/// The chart of an `entry` for each input of each of the `gaussians`.
fn chart(
    title: &str,
    gaussians: &[Gaussian],
    entry: fn(&Gaussian, usize) -> f64,
    schema: &Schema,
) -> Result<Option<Chart>> {
    let size = gaussians[0].dimension();
    let columns = Matrix::from_fn(size, gaussians.len(), |i, k| entry(&gaussians[k], i))?;
    charts::of_factor(Array::factor(title, &columns, schema.features(size)))
}

fn deviation(gaussian: &Gaussian, input: usize) -> f64 {
    gaussian.covariance()[[input, input]].sqrt()
}

impl Density for Gaussian {
    fn logs(&self, x: MatrixRef<'_>) -> polyad_moments::Result<Vec<f64>> {
        self.log_density(x)
    }
}

impl Model for Gaussian {
    fn describe(&self, _: &Schema) -> Report {
        describe("gaussian", self.dimension())
    }

    fn verbs(&self) -> &'static [Verb] {
        &VERBS[..5]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let covariance = between_inputs("covariance", self.covariance(), schema);
        Ok(vec![per_input("mean", self.mean(), schema), covariance])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let only = std::slice::from_ref(self);
        let means = chart("Means", only, |gaussian, i| gaussian.mean()[i], schema)?;
        let deviations = chart("Deviations", only, deviation, schema)?;
        Ok(means.into_iter().chain(deviations).collect())
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        if verb != Verb::Sample {
            return self.at_samples(verb, schema, call);
        }
        Ok(like_training(self.sample(call.get("count")?, call.seed()?)?, schema).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        self.quality_at_samples(schema, call)
    }
}

impl Density for GaussianMixture {
    fn logs(&self, x: MatrixRef<'_>) -> polyad_moments::Result<Vec<f64>> {
        self.log_density(x)
    }
}

impl Model for GaussianMixture {
    fn describe(&self, _: &Schema) -> Report {
        describe("mixture", self.dimension())
            .put("components", self.weights().len())
            .put("weights", self.weights())
    }

    fn implied_params(&self) -> Report {
        Report::of("score_model", "mixture")
    }

    fn verbs(&self) -> &'static [Verb] {
        VERBS
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![
            Array::vector(self.weights())
                .named("weights")
                .of_components(),
            Array::loadings("means", self.means(), schema.features(self.dimension())),
            samples::covariances(self, schema)?,
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let weights = charts::spectrum("Weights", self.weights());
        let deviations = chart("Deviations", self.components(), deviation, schema)?;
        Ok([weights].into_iter().chain(deviations).collect())
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Sample => {
                Ok(like_training(self.sample(call.get("count")?, call.seed()?)?, schema).into())
            }
            Verb::Probabilities => samples::map(schema, call, |x| self.transform(x)),
            _ => self.at_samples(verb, schema, call),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        self.quality_at_samples(schema, call)
    }
}

impl Density for Energy {
    fn logs(&self, x: MatrixRef<'_>) -> polyad_moments::Result<Vec<f64>> {
        self.log_density(x)
    }

    /// Without a normaliser there is no likelihood. The mean of `½‖S₁‖² − div S₁` stands in, with
    /// the divergence taken along one vector of random signs for each sample (Hutchinson's
    /// estimator).
    fn quality(
        &self,
        x: MatrixRef<'_>,
        baseline: Option<&IndependentGaussian>,
        seed: u64,
    ) -> Result<Report> {
        let here = self.first(x)?;
        let scale = baseline
            .cloned()
            .map_or_else(|| IndependentGaussian::of(x, None), Ok)?;
        let mut random = Random::new(seed);
        let step = |_, j: usize| [STEP, -STEP][random.below(2)] * scale.variances()[j].sqrt();
        let baseline = baseline
            .map(|baseline| baseline.matching_loss(x))
            .transpose()?;
        let steps = Matrix::from_fn(x.rows(), x.cols(), step)?;
        let mut moved = x.to_matrix();
        moved.add_scaled(1.0, &steps);
        let there = self.first(moved.view())?;
        let entries = here
            .as_slice()
            .iter()
            .zip(there.as_slice())
            .zip(steps.as_slice());
        let terms = entries.map(|((here, there), step)| 0.5 * here * here - (there - here) / step);
        Ok(
            Report::of("matching_loss", terms.sum::<f64>() / x.rows() as f64)
                .put("baseline_matching_loss", baseline),
        )
    }
}

impl Model for Energy {
    fn describe(&self, _: &Schema) -> Report {
        let noise = Some(self.noise()).filter(|&noise| noise > 0.0);
        let family = noise.map_or("score-matching", |_| "auto-encoder");
        describe(family, self.dimension())
            .put("terms", self.weights().len())
            .put("noise", noise)
    }

    fn implied_params(&self) -> Report {
        Report::of(
            "score_model",
            self.describe(&Schema::default())["method"].clone(),
        )
    }

    fn verbs(&self) -> &'static [Verb] {
        &VERBS[..4]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = vec![
            per_input("center", self.center(), schema),
            between_inputs("quadratic", self.quadratic(), schema),
            per_input("linear", self.linear(), schema),
        ];
        if !self.weights().is_empty() {
            let powers = Vec::from_iter(self.powers().iter().copied().map(f64::from));
            let inputs = schema.features(self.dimension());
            arrays.push(Array::loadings("directions", self.directions(), inputs));
            let lists = [
                ("offsets", self.offsets()),
                ("weights", self.weights()),
                ("powers", &powers),
            ];
            arrays
                .extend(lists.map(|(name, list)| Array::vector(list).named(name).of_components()));
        }
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let inputs = schema.features(self.dimension());
        let quadratic = Array::factor("Quadratic term", self.quadratic(), inputs);
        Ok(Vec::from_iter(charts::of_factor(quadratic)?))
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        self.at_samples(verb, schema, call)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        self.quality_at_samples(schema, call)
    }
}
