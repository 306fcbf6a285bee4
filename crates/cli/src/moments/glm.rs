use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{GlmMixture, GlmMixtureParams, Link};
use polyad_tensor_core::{Matrix, Tensor};

use super::labeled::{Labeled, LabeledArgs, SearchArgs, errors, evidence};
use super::spread::Spread;
use super::{choices, describe, samples, spelt};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

choices!(LinkArg => Link { Linear, Logistic });

#[derive(Args)]
pub(crate) struct GlmMixtureArgs {
    #[command(flatten)]
    files: LabeledArgs,
    /// The number of components
    #[arg(long)]
    components: usize,
    /// Linear regressions, or logistic classifiers of labels 0 and 1
    #[arg(long, default_value = "linear")]
    link: LinkArg,
    #[command(flatten)]
    search: SearchArgs,
}

impl GlmMixtureArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Labeled {
            x,
            y,
            unlabeled,
            score,
            mut metadata,
            found,
        } = self.files.read(context)?;
        let labels = labels(self.link.into(), &y)?;
        let params = GlmMixture::params(self.components)
            .link(self.link.into())
            .score_model(score)
            .start(self.search.start())
            .seed(context.seed)
            .with(self.files.dimensions, GlmMixtureParams::dimensions)
            .with(self.search.max_steps, GlmMixtureParams::max_steps)
            .with(self.search.tolerance, GlmMixtureParams::tolerance);
        let fit = watch(|observer| match (params.observer(observer), &unlabeled) {
            (params, Some(more)) => params.fit_with_unlabeled(x.view(), labels, more.view()),
            (params, None) => params.fit(x.view(), labels),
        })?;
        let baseline = Spread::of(&y);
        baseline.record(&mut metadata);
        let found = found
            .join(evidence(
                fit.evidence.as_ref(),
                self.components,
                "components",
            ))
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string())
            .join(quality(&fit.model, "train_rmse", &x, &y, &baseline)?);
        finish(&fit.model, found, metadata, &self.files.output, context)
    }
}

fn labels(link: Link, y: &Matrix) -> Result<&[f64]> {
    let labels = samples::single(y)?;
    match labels
        .iter()
        .position(|&label| link == Link::Logistic && label != 0.0 && label != 1.0)
    {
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
    x: &Matrix,
    y: &Matrix,
    baseline: &Spread,
) -> Result<Report> {
    let (labels, share) = (labels(model.link(), y)?, baseline.means[0]);
    let constant = match model.link() {
        Link::Logistic => {
            labels
                .iter()
                .map(|&label| {
                    if label == 1.0 {
                        share.ln()
                    } else {
                        (-share).ln_1p()
                    }
                })
                .sum::<f64>()
                / labels.len() as f64
        }
        _ => baseline.log_likelihood(y),
    };
    Ok(Report::default()
        .put("log_likelihood", model.log_likelihood(x.view(), labels)?)
        .put("baseline_log_likelihood", constant)
        .join(errors(key, model.score(x.view(), labels)?)))
}

impl Model for GlmMixture {
    fn describe(&self) -> Report {
        describe("glm-mixture", self.coefficients().cols())
            .put("components", self.weights().len())
            .put("link", spelt(self.link()))
            .put("weights", self.weights())
            .put("biases", self.biases())
            .put(
                "deviations",
                Some(self.deviations()).filter(|all| !all.is_empty()),
            )
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let mut arrays = vec![
            listed("weights", self.weights())?,
            named("coefficients", self.coefficients())?,
            listed("biases", self.biases())?,
        ];
        if !self.deviations().is_empty() {
            arrays.push(listed("deviations", self.deviations())?);
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![
            spectrum_chart("Weights", [(String::new(), self.weights().to_vec())]),
            factor_chart("Coefficients", &self.coefficients().t().to_matrix()),
        ])
    }

    fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
        samples::write_labels(
            self.predict(samples::inputs(input, call)?.view())?,
            output,
            call,
        )
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let (x, y) = samples::scored_pair(inputs, reading, call)?;
        quality(
            self,
            "rmse",
            &x,
            &y,
            &Spread::recorded_or(call.metadata, &y),
        )
    }
}
