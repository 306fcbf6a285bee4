use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{Activation, Network, NetworkParams};
use polyad_tensor_core::Tensor;

use super::labeled::{Labeled, LabeledArgs, SearchArgs, errors, evidence};
use super::{choices, describe, samples, spelt};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

choices!(ActivationArg => Activation { Tanh, Sigmoid, Relu });

#[derive(Args)]
pub(crate) struct NetworkArgs {
    #[command(flatten)]
    files: LabeledArgs,
    /// The number of hidden units
    #[arg(long)]
    units: usize,
    /// Their function
    #[arg(long, default_value = "tanh")]
    activation: ActivationArg,
    /// Give the hidden units no biases
    #[arg(long)]
    no_bias: bool,
    #[command(flatten)]
    search: SearchArgs,
}

impl NetworkArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Labeled {
            x,
            y,
            unlabeled,
            score,
            metadata,
            found,
        } = self.files.read(context)?;
        let (x, y) = (x.view(), samples::single(&y)?);
        let params = Network::params(self.units)
            .activation(self.activation.into())
            .bias(!self.no_bias)
            .score_model(score)
            .start(self.search.start())
            .seed(context.seed)
            .with(self.files.dimensions, NetworkParams::dimensions)
            .with(self.search.max_steps, NetworkParams::max_steps)
            .with(self.search.tolerance, NetworkParams::tolerance);
        let fit = watch(|observer| match (params.observer(observer), &unlabeled) {
            (params, Some(more)) => params.fit_with_unlabeled(x, y, more.view()),
            (params, None) => params.fit(x, y),
        })?;
        let found = found
            .join(evidence(fit.evidence.as_ref(), self.units, "units"))
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string())
            .join(errors("train_rmse", fit.model.score(x, y)?));
        finish(&fit.model, found, metadata, &self.files.output, context)
    }
}

impl Model for Network {
    fn describe(&self) -> Report {
        describe("network", self.weights().cols())
            .put("units", self.weights().rows())
            .put("activation", spelt(self.activation()))
            .put("output_weights", self.output_weights())
            .put("biases", self.biases())
            .put("intercept", self.intercept())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            named("weights", self.weights())?,
            listed("biases", self.biases())?,
            listed("output_weights", self.output_weights())?,
            listed("intercept", &[self.intercept()])?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let sizes = self
            .output_weights()
            .iter()
            .map(|weight| weight.abs())
            .collect();
        Ok(vec![
            spectrum_chart("Magnitudes of the output weights", [(String::new(), sizes)]),
            factor_chart("Weights of the units", &self.weights().t().to_matrix()),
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
        Ok(errors("rmse", self.score(x.view(), samples::single(&y)?)?))
    }
}
