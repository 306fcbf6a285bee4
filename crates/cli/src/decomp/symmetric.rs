use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use polyad_decomp::{SymmetricCp, SymmetricCpParams, SymmetricMethod, symmetrize};
use polyad_io::plot::Chart;
use polyad_tensor_core::{Real, Tensor, distance, vector};

use super::{Files, describe, errors, score, write_dense};
use crate::args::{Optionally, Reading};
use crate::arrays::Output;
use crate::context::{Context, in_precision};
use crate::model::{Call, Model, factor_chart, finish, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct SymmetricArgs {
    #[command(flatten)]
    files: Files,
    /// The number of components
    #[arg(long)]
    rank: usize,
    /// `power` needs orthogonal components; `subspace` needs order 4
    #[arg(long, default_value = "least-squares")]
    solver: Solver,
    /// Average over the orders of the modes first, instead of refusing an unsymmetric tensor
    #[arg(long)]
    symmetrize: bool,
    /// Further random starts for each component
    #[arg(long)]
    restarts: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Solver {
    LeastSquares,
    Power,
    Subspace,
}

impl SymmetricArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let method = match self.solver {
            Solver::LeastSquares => SymmetricMethod::LeastSquares,
            Solver::Power => SymmetricMethod::Power,
            Solver::Subspace => SymmetricMethod::Subspace,
        };
        let params = SymmetricCp::params(self.rank)
            .method(method)
            .seed(context.seed)
            .with(self.restarts, SymmetricCpParams::restarts);
        let (input, precision, metadata) = self.files.open(None, context)?;
        in_precision!(
            precision,
            T => {
                let x = input.read::<T>()?;
                x.view().check_finite()?;
                let symmetric = self.symmetrize.then(|| symmetrize(x.view())).transpose()?;
                let fit = watch(|observer| {
                    params
                        .observer(observer)
                        .fit(symmetric.as_ref().unwrap_or(&x).view())
                })?;
                // Against the input, of which the unsymmetric part is error too.
                let error = distance(x.view(), fit.model.reconstruct()?.view())?
                    / x.view().norm().max(f64::MIN_POSITIVE);
                let found = errors(error, x.view());
                finish(
                    &fit.model,
                    found
                        .put("steps", fit.steps)
                        .put("stop", fit.stop.to_string()),
                    metadata,
                    &self.files.output,
                    context,
                )
            }
        )
    }
}

impl<T: Real> Model for SymmetricCp<T> {
    fn describe(&self) -> Report {
        let (size, ranks) = (
            self.vectors().rows(),
            Report::default().put("rank", self.rank()),
        );
        let ranks = ranks.put("weights", vector::cast::<T, f64>(self.weights()));
        describe::<T>(
            "symmetric",
            &vec![size; self.order()],
            ranks,
            self.rank() * (size + 1),
        )
    }

    fn commands(&self) -> &'static str {
        "`reconstruct` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let weights = Tensor::from_vec(&[self.rank()], vector::cast(self.weights()))?;
        Ok(vec![
            ("weights".to_owned(), weights),
            named("vectors", self.vectors())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let sizes = self
            .weights()
            .iter()
            .map(|weight| weight.to_f64().abs())
            .collect();
        Ok(vec![
            spectrum_chart("Magnitudes of the weights", [(String::new(), sizes)]),
            factor_chart("Vectors", self.vectors()),
        ])
    }

    fn reconstruct(&self, output: &Output, call: &Call) -> Result<()> {
        write_dense(&self.reconstruct()?, output, call)
    }

    fn score(&self, inputs: &[PathBuf], _: Reading, call: &Call) -> Result<Report> {
        score(self.reconstruct()?, inputs, call)
    }
}
