use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_decomp::{TensorTrain, TensorTrainParams};
use polyad_io::plot::Chart;
use polyad_tensor_core::{Real, Tensor};

use super::{Files, describe, errors, score, write_dense};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::{Context, in_precision};
use crate::model::{Call, Model, factor_chart, finish, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct TrainArgs {
    #[command(flatten)]
    files: Files,
    /// The rank at each cut between modes, with or without the 1s at the ends; with --max-error,
    /// upper limits [default: what stands above the noise]
    #[arg(long, value_delimiter = ',')]
    ranks: Option<Vec<usize>>,
    /// Choose the ranks so that the relative error is at most this
    #[arg(long, allow_negative_numbers = true)]
    max_error: Option<f64>,
}

impl TrainArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let params = TensorTrain::params()
            .with(self.ranks, TensorTrainParams::ranks)
            .with(self.max_error, TensorTrainParams::max_error);
        let (input, precision, metadata) = self.files.open(self.max_error, context)?;
        in_precision!(precision, T => {
            let x = input.read::<T>()?;
            let fit = watch(|observer| params.observer(observer).fit(x.view()))?;
            let found = errors(fit.error, x.view()).put("capped", self.max_error.map(|_| fit.capped));
            finish(&fit.model, found, metadata, &self.files.output, context)
        })
    }
}

impl<T: Real> Model for TensorTrain<T> {
    fn describe(&self) -> Report {
        describe::<T>(
            "tt",
            &self.shape(),
            Report::default().put("ranks", self.ranks()),
            self.parameter_count(),
        )
    }

    fn commands(&self) -> &'static str {
        "`reconstruct` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(self
            .cores()
            .iter()
            .enumerate()
            .map(|(k, core)| (format!("core_{k}"), core.cast()))
            .collect())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let spectra = self
            .spectra()?
            .into_iter()
            .enumerate()
            .map(|(k, values)| (format!("cut {k}"), values));
        let mut charts = vec![spectrum_chart("Singular values", spectra)];
        // Only the cores at the ends are matrices.
        for k in [0, self.cores().len() - 1] {
            charts.push(factor_chart(
                format!("Core {k}"),
                &self.cores()[k].view().unfold(1)?,
            ));
        }
        Ok(charts)
    }

    fn reconstruct(&self, output: &Output, call: &Call) -> Result<()> {
        write_dense(&self.reconstruct()?, output, call)
    }

    fn score(&self, inputs: &[PathBuf], _: Reading, call: &Call) -> Result<Report> {
        score(self.reconstruct()?, inputs, call)
    }
}
