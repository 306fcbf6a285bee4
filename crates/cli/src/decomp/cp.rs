use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, ValueEnum};
use polyad_decomp::{Cp, CpFit, CpParams, CpSolver, CpStart, DEFAULT_MAX_RANK};
use polyad_io::ModelFile;
use polyad_io::plot::Chart;
use polyad_tensor_core::{Precision, Real, Tensor, TensorRef, vector};

use super::{
    Files, describe, errors, evidence, observed, open_beside, score, suggest_missing, write_dense,
};
use crate::args::{Optionally, Reading};
use crate::arrays::{Input, Output};
use crate::context::{Context, in_precision};
use crate::model::{Call, Model, Slices, factor_chart, finish, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct CpArgs {
    #[command(flatten)]
    files: Files,
    /// The number of components [default: as many as the data supports]
    #[arg(long)]
    rank: Option<usize>,
    /// The highest rank to choose when --rank is left out
    #[arg(long, default_value_t = DEFAULT_MAX_RANK, conflicts_with = "rank")]
    max_rank: usize,
    /// Keep all factors non-negative
    #[arg(long)]
    nonnegative: bool,
    /// Keep the factors of these modes non-negative
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "MODES",
        conflicts_with = "nonnegative"
    )]
    nonnegative_modes: Option<Vec<usize>>,
    /// Treat NaN as a gap
    #[arg(long)]
    missing: bool,
    /// The weight of a penalty on the factors, in place of the shrinkage that is learnt
    #[arg(long, allow_negative_numbers = true, default_value_t = 0.0)]
    ridge: f64,
    /// Where to start
    #[arg(long, default_value = "auto")]
    start: Start,
    /// Start from this CP model instead
    #[arg(
        long,
        value_name = "MODEL",
        requires = "rank",
        conflicts_with = "start"
    )]
    warm_start: Option<PathBuf>,
    /// Hold the factor of a mode at the matrix in a file; may be repeated
    #[arg(long, value_name = "MODE=FILE", requires = "rank", value_parser = mode_and_file)]
    fixed: Vec<(usize, PathBuf)>,
    /// Further random starts [default: 6 with --start auto, else 0]
    #[arg(long)]
    restarts: Option<usize>,
    /// How to descend; all but auto are plain least squares
    #[arg(long, default_value = "auto")]
    solver: Solver,
    /// The most sweeps from one start [default: 2000]
    #[arg(long)]
    max_sweeps: Option<usize>,
    /// Stop once a sweep lowers the error by less than this share [default: 1e-9]
    #[arg(long, allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Start {
    Auto,
    Random,
    Svd,
    Gevd,
}

#[derive(Clone, Copy, ValueEnum)]
enum Solver {
    Auto,
    Als,
    ExtrapolatedAls,
    LevenbergMarquardt,
}

fn mode_and_file(text: &str) -> Result<(usize, PathBuf)> {
    let (mode, file) = text.split_once('=').context("expected MODE=FILE")?;
    Ok((mode.parse()?, file.into()))
}

impl CpArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let (input, precision, metadata) = self.files.open(None, context)?;
        let fixed = self
            .fixed
            .iter()
            .map(|(mode, path)| Ok((*mode, context.open(path)?)));
        let fixed = fixed.collect::<Result<Vec<(usize, Input)>>>()?;
        // A fixed factor becomes part of the model, whose precision must not round it.
        let precision = match precision {
            Precision::Single => {
                context.precision(&Vec::from_iter(fixed.iter().map(|(_, factor)| factor)))
            }
            Precision::Double => precision,
        };
        let params = self.params(fixed, context)?;
        in_precision!(
            precision,
            T => {
                let (model, found) = self.fit(params, input.read::<T>()?.view())?;
                finish(&model, found, metadata, &self.files.output, context)
            }
        )
    }

    fn params(&self, fixed: Vec<(usize, Input)>, context: &Context) -> Result<CpParams> {
        let start = match self.start {
            Start::Auto => CpStart::Auto,
            Start::Random => CpStart::Random,
            Start::Svd => CpStart::Svd,
            Start::Gevd => CpStart::Gevd,
        };
        let solver = match self.solver {
            Solver::Auto => CpSolver::Auto,
            Solver::Als => CpSolver::Als,
            Solver::ExtrapolatedAls => CpSolver::ExtrapolatedAls,
            Solver::LevenbergMarquardt => CpSolver::LevenbergMarquardt,
        };
        let mut params = Cp::params(self.rank.unwrap_or(self.max_rank))
            .start(start)
            .solver(solver)
            .nonnegative(self.nonnegative)
            .missing(self.missing)
            .ridge(self.ridge)
            .seed(context.seed)
            .with(self.nonnegative_modes.clone(), CpParams::nonnegative_modes)
            .with(self.restarts, CpParams::restarts)
            .with(self.max_sweeps, CpParams::max_sweeps)
            .with(self.tolerance, CpParams::tolerance);
        if let Some(path) = &self.warm_start {
            let file = ModelFile::open(path)?;
            params = in_precision!(
                file.precision(),
                T => params.warm_start(&file.load::<Cp<T>>()?)
            );
        }
        for (mode, factor) in fixed {
            params = params.fixed(mode, factor.read::<f64>()?.into_matrix().view());
        }
        Ok(params)
    }

    fn fit<T: Real>(&self, params: CpParams, x: TensorRef<'_, T>) -> Result<(Cp<T>, Report)> {
        let (fit, report) = watch(|observer| {
            let params = params.observer(observer);
            if self.rank.is_some() {
                return Ok((params.fit(x)?, None));
            }
            let report = params.choose_rank(x)?;
            Ok((report.fit().clone(), Some(report)))
        })
        .map_err(suggest_missing)?;
        let CpFit {
            model,
            error,
            sweeps,
            stop,
            agreement,
            divergence,
            penalty,
            empty_slices,
            ..
        } = fit;
        if let Some([r, s]) = divergence.map(|pair| pair.components) {
            eprintln!(
                "warning: components {r} and {s} cancel each other, so they mean nothing apart; \
                 the data has fewer components, or needs --nonnegative"
            );
        }
        let size = x
            .iter()
            .fold(0.0, |size: f64, value| size.max(value.to_f64().abs()));
        let vanished = model
            .weights()
            .iter()
            .filter(|weight| weight.to_f64() < 1e-9 * error * size)
            .count();
        if vanished > 0 {
            eprintln!(
                "warning: {vanished} of the components vanished; --ridge is in the units of the \
                 data, and --nonnegative needs data that is"
            );
        }
        let consistency = if x.check_finite().is_ok() {
            model.core_consistency(x)?
        } else {
            None
        };
        let found = errors(error, x)
            .put("sweeps", sweeps)
            .put("stop", stop.to_string())
            .put("core_consistency", consistency)
            .put("agreement", agreement)
            .put("diverging", divergence.map(|pair| pair.components.to_vec()))
            .put("penalty", (penalty > 0.0).then_some(penalty))
            .join(evidence::of_empty_slices(&empty_slices))
            .join(evidence::of_rank(report.as_ref()));
        Ok((model, found))
    }
}

impl<T: Real> Model for Cp<T> {
    fn describe(&self) -> Report {
        let ranks = Report::default()
            .put("rank", self.rank())
            .put("weights", vector::cast::<T, f64>(self.weights()));
        describe::<T>(
            "cp",
            &self.shape(),
            ranks.put("nonnegative_modes", self.nonnegative_modes()),
            self.parameter_count(),
        )
    }

    fn commands(&self) -> &'static str {
        "`reconstruct`, `transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let weights = (
            "weights".to_owned(),
            Tensor::from_vec(&[self.rank()], vector::cast(self.weights()))?,
        );
        [Ok(weights)]
            .into_iter()
            .chain(
                self.factors()
                    .iter()
                    .enumerate()
                    .map(|(mode, factor)| named(format!("factor_{mode}"), factor)),
            )
            .collect()
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let factors = self
            .factors()
            .iter()
            .enumerate()
            .map(|(mode, factor)| factor_chart(format!("Factor of mode {mode}"), factor));
        Ok([spectrum_chart(
            "Weights",
            [(String::new(), vector::cast(self.weights()))],
        )]
        .into_iter()
        .chain(factors)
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
                let scores = model.transform_masked(x.view(), &observed, slices.mode);
                let scores = scores.map_err(suggest_missing)?;
                let shape = scores.shape();
                output.write(&scores.into_tensor(&shape)?, None)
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
