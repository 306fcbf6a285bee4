//! `fit gmm`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{MixtureStart, SphericalMixture, SphericalMixtureParams};
use polyad_tensor_core::{Matrix, Tensor};

use super::spread::Spread;
use super::unlabeled::{Files, leading, recorded_spectrum};
use super::{choices, describe, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::{INPUT_COLUMNS, Output, columns};
use crate::automata::Sampling;
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named};
use crate::progress::watch;
use crate::report::Report;

choices!(StartArg => MixtureStart { Moments, KMeans, Random });

#[derive(Args)]
pub(crate) struct GmmArgs {
    #[command(flatten)]
    files: Files,
    /// The number of components
    #[arg(long)]
    components: usize,
    /// Take the columns as three views of these widths, independent given the component
    #[arg(long, value_delimiter = ',', value_name = "A,B,C")]
    views: Option<Vec<usize>>,
    /// Allow negative weights; there is then no EM
    #[arg(long, conflicts_with_all = ["views", "start", "max_steps"])]
    signed: bool,
    /// Where EM begins; the moments need a dimension for each component
    #[arg(long, default_value = "moments")]
    start: StartArg,
    /// The most steps of EM [default: 100]
    #[arg(long)]
    max_steps: Option<usize>,
}

fn quality(model: &SphericalMixture, x: &Matrix, baseline: &Spread) -> Result<Report> {
    Ok(Report::default()
        .put("log_likelihood", model.score(x.view())?)
        .put("baseline_log_likelihood", baseline.log_likelihood(x)))
}

impl GmmArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Ok(views) = self.views.map(<[usize; 3]>::try_from).transpose() else {
            bail!(Usage("--views takes three widths".into()))
        };
        let params = SphericalMixture::params(self.components)
            .signed(self.signed)
            .start(self.start.into())
            .seed(context.seed)
            .with(views, SphericalMixtureParams::views)
            .with(self.max_steps, SphericalMixtureParams::max_steps);
        let (x, mut metadata) = self.files.read(context)?;
        let (fit, baseline) = (
            watch(|observer| params.observer(observer).fit(x.view()))?,
            Spread::of(&x),
        );
        baseline.record(&mut metadata);
        let found = leading(&fit.spectrum, self.components)
            .put("samples", x.rows())
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string());
        finish(
            &fit.model,
            found.join(quality(&fit.model, &x, &baseline)?),
            metadata,
            &self.files.output,
            context,
        )
    }
}

impl Model for SphericalMixture {
    fn describe(&self) -> Report {
        describe("gmm", self.means().cols())
            .put("components", self.weights().len())
            .put("views", self.views())
            .put("weights", self.weights())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform`, `score` and `sample`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("weights", self.weights())?,
            named("means", self.means())?,
            named("variances", self.variances())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Means", &self.means().t().to_matrix())])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        recorded_spectrum(call)
    }

    fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
        samples::write_labels(
            self.predict(samples::inputs(input, call)?.view())?
                .into_iter()
                .map(f64::from)
                .collect(),
            output,
            call,
        )
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }

    fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
        let output = Output::reserved(sampling.output.as_deref(), call.context)?;
        samples::write(
            self.sample(sampling.count.get(), call.context.seed)?,
            columns(call.metadata, INPUT_COLUMNS).as_deref(),
            &output,
        )
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x] = samples::scored(inputs, reading, "one file")?;
        let x = samples::inputs(x, call)?;
        quality(self, &x, &Spread::recorded_or(call.metadata, &x))
    }
}
