use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_moments::{Cca, CcaParams};
use polyad_tensor_core::Tensor;

use super::{describe, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::{INPUT_COLUMNS, Output, RESPONSE_COLUMNS, check_destination};
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::report::Report;

#[derive(Args)]
pub(crate) struct CcaArgs {
    /// The first view of the samples
    x: PathBuf,
    /// The second view
    y: PathBuf,
    /// The number of pairs [default: all]
    #[arg(long)]
    rank: Option<usize>,
    /// Added to the variance of each column; with 0, only too few samples get a ridge
    #[arg(long, default_value_t = 0.0)]
    ridge: f64,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl CcaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let mut names = Metadata::new();
        let x = samples::read(samples::open(&self.x, INPUT_COLUMNS, &mut names, context)?)?;
        let y = samples::read(samples::open(
            &self.y,
            RESPONSE_COLUMNS,
            &mut names,
            context,
        )?)?;
        let model = Cca::params()
            .ridge(self.ridge)
            .with(self.rank, CcaParams::rank)
            .fit(x.view(), y.view())?;
        // About the largest correlation that a search finds between independent views.
        let chance =
            ((x.cols() as f64).sqrt() + (y.cols() as f64).sqrt()) / (x.rows() as f64).sqrt();
        let found = Report::default()
            .put("baseline_correlation", chance.min(1.0))
            .put("ridge", self.ridge)
            .put("samples", x.rows());
        finish(&model, found, names, &self.output, context)
    }
}

impl Model for Cca {
    fn describe(&self) -> Report {
        describe("cca", self.x().inputs())
            .put("second_inputs", self.y().inputs())
            .put("rank", self.correlations().len())
            .put("correlations", self.correlations())
    }

    fn commands(&self) -> &'static str {
        "`transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("x_mean", self.x().mean())?,
            named("x_weights", self.x().matrix())?,
            listed("y_mean", self.y().mean())?,
            named("y_weights", self.y().matrix())?,
            listed("correlations", self.correlations())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![
            spectrum_chart(
                "Correlations",
                [(String::new(), self.correlations().to_vec())],
            ),
            factor_chart("Weights of the first view", self.x().matrix()),
            factor_chart("Weights of the second view", self.y().matrix()),
        ])
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.x().transform(x.view()))
    }

    fn transform_second(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        let y = samples::read_as(samples::whole(slices)?, RESPONSE_COLUMNS, call)?;
        samples::write(self.y().transform(y.view())?, None, output)
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let (x, y) = samples::scored_pair(inputs, reading, call)?;
        Ok(Report::default()
            .put("correlations", self.score(x.view(), y.view())?)
            .put("baseline_correlation", (x.rows() as f64).sqrt().recip()))
    }
}
