//! Densities as models: `predict` gives `log p`, and `transform` the score `S₁ = −∇ log p`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use polyad_io::plot::Chart;
use polyad_moments::{Energy, Gaussian, GaussianMixture, ScoreFunction};
use polyad_tensor_core::{Matrix, Random, Tensor};

use super::spread::Spread;
use super::{describe, samples};
use crate::args::Reading;
use crate::arrays::{INPUT_COLUMNS, Output, columns};
use crate::automata::Sampling;
use crate::model::{Call, Model, Slices, factor_chart, listed, named, spectrum_chart};
use crate::report::Report;

/// The step of finite differences, in deviations of each column.
const STEP: f64 = 1e-4;

pub(super) trait Density: Model + ScoreFunction {
    /// The commands that apply.
    const COMMANDS: &str = "`predict`, `transform`, `score` and `sample`";

    fn summary(&self) -> Report;

    fn parts(&self) -> Result<Vec<(String, Tensor)>>;

    fn pictures(&self) -> Result<Vec<Chart>>;

    fn logs(&self, x: &Matrix) -> Result<Vec<f64>>;

    fn draw(&self, count: usize, seed: u64) -> Result<Matrix>;

    /// How well it and the `baseline` describe `x`.
    fn quality(&self, x: &Matrix, baseline: &Spread, _seed: u64) -> Result<Report> {
        let mean = self.logs(x)?.iter().sum::<f64>() / x.rows() as f64;
        Ok(Report::default()
            .put("log_likelihood", mean)
            .put("baseline_log_likelihood", baseline.log_likelihood(x)))
    }

    fn posteriors(&self, _x: &Matrix) -> Result<Matrix> {
        bail!("only a classifier or a mixture has --probabilities")
    }
}

/// Only one trait can make all its types models, and the automata's does.
macro_rules! model {
    ($density:ty) => {
        impl Model for $density {
            fn describe(&self) -> Report {
                self.summary()
            }

            fn commands(&self) -> &'static str {
                Self::COMMANDS
            }

            fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
                self.parts()
            }

            fn charts(&self) -> Result<Vec<Chart>> {
                self.pictures()
            }

            fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
                samples::write_labels(self.logs(&samples::inputs(input, call)?)?, output, call)
            }

            fn probabilities(&self, input: &Path, output: &Output, call: &Call) -> Result<()> {
                samples::write(
                    self.posteriors(&samples::inputs(input, call)?)?,
                    None,
                    output,
                )
            }

            fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
                samples::transform(slices, output, call, |x| self.first(x.view()))
            }

            fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
                let output = Output::reserved(sampling.output.as_deref(), call.context)?;
                let rows = self.draw(sampling.count.get(), call.context.seed)?;
                let names = columns(call.metadata, INPUT_COLUMNS);
                samples::write(rows, names.as_deref(), &output)
            }

            fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
                let [x] = samples::scored(inputs, reading, "one file")?;
                let x = samples::inputs(x, call)?;
                self.quality(
                    &x,
                    &Spread::recorded_or(call.metadata, &x),
                    call.context.seed,
                )
            }
        }
    };
}
model!(Gaussian);
model!(GaussianMixture);
model!(Energy);

/// The covariance matrices of a mixture, under the name that `export` gives them.
pub(super) fn covariances(mixture: &GaussianMixture) -> Result<(String, Tensor)> {
    let parts = mixture.components();
    let size = mixture.dimension();
    let matrices = Tensor::from_fn(&[parts.len(), size, size], |i| {
        parts[i[0]].covariance()[[i[1], i[2]]]
    })?;
    Ok(("covariances".to_owned(), matrices))
}

/// The means and the deviations of each of the `gaussians`.
fn gaussian_charts(gaussians: &[Gaussian], size: usize) -> Result<Vec<Chart>> {
    let means = Matrix::from_fn(size, gaussians.len(), |i, k| gaussians[k].mean()[i])?;
    let deviations = Matrix::from_fn(size, gaussians.len(), |i, k| {
        gaussians[k].covariance()[[i, i]].sqrt()
    })?;
    Ok(vec![
        factor_chart("Means", &means),
        factor_chart("Deviations", &deviations),
    ])
}

impl Density for Gaussian {
    fn summary(&self) -> Report {
        describe("gaussian", self.dimension())
    }

    fn parts(&self) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", self.mean())?,
            named("covariance", self.covariance())?,
        ])
    }

    fn pictures(&self) -> Result<Vec<Chart>> {
        gaussian_charts(std::slice::from_ref(self), self.dimension())
    }

    fn logs(&self, x: &Matrix) -> Result<Vec<f64>> {
        Ok(self.log_density(x.view())?)
    }

    fn draw(&self, count: usize, seed: u64) -> Result<Matrix> {
        Ok(self.sample(count, seed)?)
    }
}

impl Density for GaussianMixture {
    fn summary(&self) -> Report {
        describe("mixture", self.dimension())
            .put("components", self.weights().len())
            .put("weights", self.weights())
    }

    fn parts(&self) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("weights", self.weights())?,
            named("means", self.means())?,
            covariances(self)?,
        ])
    }

    fn pictures(&self) -> Result<Vec<Chart>> {
        let mut charts = gaussian_charts(self.components(), self.dimension())?;
        charts.push(spectrum_chart(
            "Weights",
            [(String::new(), self.weights().to_vec())],
        ));
        Ok(charts)
    }

    fn logs(&self, x: &Matrix) -> Result<Vec<f64>> {
        Ok(self.log_density(x.view())?)
    }

    fn draw(&self, count: usize, seed: u64) -> Result<Matrix> {
        Ok(self.sample(count, seed)?)
    }

    fn posteriors(&self, x: &Matrix) -> Result<Matrix> {
        Ok(self.transform(x.view())?)
    }
}

impl Density for Energy {
    const COMMANDS: &str = "`predict`, `transform` and `score`";

    fn summary(&self) -> Report {
        let noise = Some(self.noise()).filter(|&noise| noise > 0.0);
        describe(
            noise.map_or("score-matching", |_| "auto-encoder"),
            self.dimension(),
        )
        .put("terms", self.weights().len())
        .put("noise", noise)
    }

    fn parts(&self) -> Result<Vec<(String, Tensor)>> {
        let mut parts = vec![
            listed("center", self.center())?,
            named("quadratic", self.quadratic())?,
            listed("linear", self.linear())?,
        ];
        if !self.weights().is_empty() {
            let powers = Vec::from_iter(self.powers().iter().map(|&power| f64::from(power)));
            parts.extend([
                named("directions", self.directions())?,
                listed("offsets", self.offsets())?,
                listed("weights", self.weights())?,
                listed("powers", &powers)?,
            ]);
        }
        Ok(parts)
    }

    fn pictures(&self) -> Result<Vec<Chart>> {
        let terms = (!self.weights().is_empty()).then(|| {
            factor_chart(
                "Directions of the terms",
                &self.directions().t().to_matrix(),
            )
        });
        Ok([factor_chart("Quadratic term", self.quadratic())]
            .into_iter()
            .chain(terms)
            .collect())
    }

    fn logs(&self, x: &Matrix) -> Result<Vec<f64>> {
        Ok(self.log_density(x.view())?)
    }

    fn draw(&self, _: usize, _: u64) -> Result<Matrix> {
        Err(self.unsupported("sample"))
    }

    /// Without a normaliser there is no likelihood. The mean of `½‖S₁‖² − div S₁` stands in, with
    /// the divergence taken along one vector of random signs for each sample (Hutchinson's
    /// estimator).
    fn quality(&self, x: &Matrix, baseline: &Spread, seed: u64) -> Result<Report> {
        let (here, mut random) = (self.first(x.view())?, Random::new(seed));
        let steps = Matrix::from_fn(x.rows(), x.cols(), |_, j| {
            [STEP, -STEP][random.below(2)] * baseline.variances[j].sqrt().max(f64::MIN_POSITIVE)
        })?;
        let mut moved = x.clone();
        moved.add_scaled(1.0, &steps);
        let there = self.first(moved.view())?;
        let entries = here
            .as_slice()
            .iter()
            .zip(there.as_slice())
            .zip(steps.as_slice());
        let total: f64 = entries
            .map(|((here, there), step)| 0.5 * here * here - (there - here) / step)
            .sum();
        Ok(Report::default()
            .put("matching_loss", total / x.rows() as f64)
            .put("baseline_matching_loss", baseline.matching_loss(x)))
    }
}
