//! `fit ica` and `fit dictionary`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{Dictionary, DictionaryParams, Ica, IcaParams, Moments, Start};
use polyad_tensor_core::{Matrix, Tensor};

use super::unlabeled::{Files, leading, recorded_spectrum};
use super::{choices, describe, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named};
use crate::progress::watch;
use crate::report::Report;

choices!(StartArg => Start { Moments, Random });

#[derive(Args)]
pub(crate) struct IcaArgs {
    #[command(flatten)]
    files: Files,
    /// The number of sources [default: one for each direction that varies]
    #[arg(long)]
    rank: Option<usize>,
    /// Keep the solution of the fourth cumulant, without the polish on log cosh
    #[arg(long)]
    no_refine: bool,
    /// The most steps of each kind [default: 200]
    #[arg(long)]
    max_steps: Option<usize>,
}

/// How far the sources are from Gaussian, beside the columns that mix them.
fn kurtoses(model: &Ica, x: &Matrix) -> Result<Report> {
    let column = |j: usize| {
        let moments = Moments::of(4, x.view().columns(j..j + 1)).ok()?;
        Some(
            moments.central(4).ok()?.as_slice()[0] / moments.central(2).ok()?.as_slice()[0].powi(2)
                - 3.0,
        )
        .filter(|kurtosis| kurtosis.is_finite())
    };
    let size =
        |values: &[f64]| values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64;
    let own = model.score(x.view())?;
    Ok(Report::default()
        .put("kurtoses", &own[..])
        .put("mean_kurtosis", size(&own))
        .put(
            "baseline_mean_kurtosis",
            size(&Vec::from_iter((0..x.cols()).filter_map(column))),
        ))
}

impl IcaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let params = Ica::params()
            .refine(!self.no_refine)
            .seed(context.seed)
            .with(self.rank, IcaParams::rank)
            .with(self.max_steps, IcaParams::max_steps);
        let (x, metadata) = self.files.read(context)?;
        let fit = watch(|observer| params.observer(observer).fit(x.view()))?;
        let found = leading(&fit.spectrum, fit.model.mixing().rows())
            .put("samples", x.rows())
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string());
        finish(
            &fit.model,
            found.join(kurtoses(&fit.model, &x)?),
            metadata,
            &self.files.output,
            context,
        )
    }
}

impl Model for Ica {
    fn describe(&self) -> Report {
        describe("ica", self.mixing().cols()).put("rank", self.mixing().rows())
    }

    fn commands(&self) -> &'static str {
        "`transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", self.unmixing().mean())?,
            named("unmixing", self.unmixing().matrix())?,
            named("mixing", self.mixing())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Mixing", &self.mixing().t().to_matrix())])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        recorded_spectrum(call)
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x] = samples::scored(inputs, reading, "one file")?;
        kurtoses(self, &samples::inputs(x, call)?)
    }
}

#[derive(Args)]
pub(crate) struct DictionaryArgs {
    #[command(flatten)]
    files: Files,
    /// The number of atoms, which may exceed that of the columns
    #[arg(long)]
    atoms: usize,
    /// The most atoms in a code [default: a quarter of the atoms or of the columns]
    #[arg(long)]
    sparsity: Option<usize>,
    /// Where the atoms start
    #[arg(long, default_value = "moments")]
    start: StartArg,
    /// The most steps of sparse coding and least squares [default: 20]
    #[arg(long)]
    max_steps: Option<usize>,
}

/// The error of the codes, beside that of keeping as many of each sample's largest entries.
fn errors(model: &Dictionary, x: &Matrix) -> Result<Report> {
    let error = model.score(x.view())?;
    Ok(Report::default().put("error", error).put(
        "baseline_error",
        Dictionary::new(Matrix::identity(x.cols())?, model.sparsity())?.score(x.view())?,
    ))
}

impl DictionaryArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let params = Dictionary::params(self.atoms)
            .start(self.start.into())
            .seed(context.seed)
            .with(self.sparsity, DictionaryParams::sparsity)
            .with(self.max_steps, DictionaryParams::max_steps);
        let (x, metadata) = self.files.read(context)?;
        let fit = watch(|observer| params.observer(observer).fit(x.view()))?;
        let found = leading(&fit.spectrum, self.atoms)
            .put("samples", x.rows())
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string());
        finish(
            &fit.model,
            found.join(errors(&fit.model, &x)?),
            metadata,
            &self.files.output,
            context,
        )
    }
}

impl Model for Dictionary {
    fn describe(&self) -> Report {
        describe("dictionary", self.atoms().cols())
            .put("atom_count", self.atoms().rows())
            .put("sparsity", self.sparsity())
    }

    fn commands(&self) -> &'static str {
        "`transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![named("atoms", self.atoms())?])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Atoms", &self.atoms().t().to_matrix())])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        recorded_spectrum(call)
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x] = samples::scored(inputs, reading, "one file")?;
        errors(self, &samples::inputs(x, call)?)
    }
}
