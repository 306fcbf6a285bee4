use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use polyad_decomp::{Tucker, TuckerParams, TuckerStart};
use polyad_io::plot::Chart;
use polyad_tensor_core::{Real, Tensor};

use super::{
    Files, describe, errors, evidence, observed, open_beside, score, suggest_missing, write_dense,
};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::{Context, in_precision};
use crate::model::{Call, Model, Slices, factor_chart, finish, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct TuckerArgs {
    #[command(flatten)]
    files: Files,
    /// One rank for each mode; with --max-error, upper limits [default: what stands above the
    /// noise]
    #[arg(long, value_delimiter = ',')]
    ranks: Option<Vec<usize>>,
    /// Choose the ranks so that the relative error is at most this
    #[arg(long, allow_negative_numbers = true)]
    max_error: Option<f64>,
    /// Modes that get no factor
    #[arg(long, value_delimiter = ',', value_name = "MODES")]
    uncompressed: Vec<usize>,
    /// Treat NaN as a gap
    #[arg(long)]
    missing: bool,
    /// How the first factors are found
    #[arg(long, default_value = "auto")]
    start: Start,
    /// The most HOOI sweeps; 0 keeps the start [default: 100, or 2000 with gaps]
    #[arg(long)]
    max_sweeps: Option<usize>,
    /// Stop once a sweep lowers the error by less than this share [default: 1e-6]
    #[arg(long, allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Start {
    Auto,
    Hosvd,
    Sequential,
    Randomized,
}

impl TuckerArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let start = match self.start {
            Start::Auto => TuckerStart::Auto,
            Start::Hosvd => TuckerStart::Hosvd,
            Start::Sequential => TuckerStart::Sequential,
            Start::Randomized => TuckerStart::Randomized,
        };
        let params = Tucker::params()
            .start(start)
            .uncompressed(self.uncompressed)
            .missing(self.missing)
            .seed(context.seed)
            .with(self.ranks, TuckerParams::ranks)
            .with(self.max_error, TuckerParams::max_error)
            .with(self.max_sweeps, TuckerParams::max_sweeps)
            .with(self.tolerance, TuckerParams::tolerance);
        let (input, precision, metadata) = self.files.open(self.max_error, context)?;
        in_precision!(
                    precision,
                    T => {
                        let x = input.read::<T>()?;
                        let fit = watch(|observer| params.observer(observer).fit(x.view()))
                            .map_err(suggest_missing)?;
                        let found = errors(fit.error, x.view())
                            .put("sweeps", fit.sweeps)
                            .put("stop", fit.stop.to_string())
        .join(evidence::of_empty_slices(&fit.empty_slices));
                        finish(
                            &fit.model,
                            found.put("capped", self.max_error.map(|_| fit.capped)),
                            metadata,
                            &self.files.output,
                            context,
                        )
                    }
                )
    }
}

impl<T: Real> Model for Tucker<T> {
    fn describe(&self) -> Report {
        describe::<T>(
            "tucker",
            &self.shape(),
            Report::default().put("ranks", self.ranks()),
            self.parameter_count(),
        )
    }

    fn commands(&self) -> &'static str {
        "`reconstruct`, `transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let factors = self
            .factors()
            .iter()
            .enumerate()
            .filter_map(|(mode, factor)| Some(named(format!("factor_{mode}"), factor.as_ref()?)));
        [Ok(("core".to_owned(), self.core().cast()))]
            .into_iter()
            .chain(factors)
            .collect()
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let compressed = || {
            self.factors()
                .iter()
                .enumerate()
                .filter_map(|(mode, factor)| Some((mode, factor.as_ref()?)))
        };
        let spectra = self.spectra();
        let spectra = spectrum_chart(
            "Singular values",
            compressed().map(|(mode, _)| (format!("mode {mode}"), spectra[mode].clone())),
        );
        Ok([spectra]
            .into_iter()
            .chain(
                compressed()
                    .map(|(mode, factor)| factor_chart(format!("Factor of mode {mode}"), factor)),
            )
            .collect())
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        let (input, precision) = open_beside::<T>(&slices.input, call)?;
        in_precision!(
            precision,
            U => {
                let x = input.read::<U>()?;
                let model = self.cast::<U>()?;
                let observed = observed(&x, slices.missing);
                let coordinates = model.transform_masked(x.view(), &observed, slices.mode);
                output.write(&coordinates.map_err(suggest_missing)?, None)
            }
        )
    }

    fn reconstruct(&self, output: &Output, call: &Call) -> Result<()> {
        write_dense(&self.reconstruct()?, output, call)
    }

    fn score(&self, inputs: &[PathBuf], _: Reading, call: &Call) -> Result<Report> {
        score(self.reconstruct()?, inputs, call)
    }
}
