//! The commands on a fitted model, and their arguments.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::context::Context;
use crate::forecast::Forecast;

/// The flags of `predict` that ask for what no forecaster has.
const OTHER_ANSWERS: [&str; 4] = ["next", "probabilities", "log_density", "every_step"];

/// Tensor and spectral learning on files of arrays and of strings.
///
/// Arrays are .npy, .npz, .mat, IDX or CSV files, gzipped or not; FILE:NAME picks one from an
/// archive. Samples lie along mode 0. Strings are PAutomaC or SPiCe files, or text with one a line.
#[derive(Parser)]
#[command(name = "polyad", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub context: Context,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Forecast a series, whose season, lags and weights are found from the series itself
    Forecast(Forecast),
    /// Predict the responses or classes of new inputs, the natural log of each one's probability,
    /// or the values of a CP or Tucker model at listed positions
    Predict {
        /// A model file
        model: PathBuf,
        /// The inputs, the series to continue, the strings, or the positions
        input: PathBuf,
        /// For a seasonal forecaster: how many steps after the training series this one begins
        #[arg(long)]
        start: Option<usize>,
        /// For a forecaster: add the ends of intervals that hold this share of the readings, such
        /// as 0.9
        #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with_all = OTHER_ANSWERS)]
        interval: Option<f64>,
        /// For a forecaster: draw the past, the forecast and its intervals, in place of the rows
        #[arg(long, value_name = "FILE.svg", conflicts_with_all = OTHER_ANSWERS, conflicts_with = "output")]
        plot: Option<PathBuf>,
        /// Take the strings as prefixes, and list the K likeliest next tokens with their
        /// probabilities
        #[arg(long, value_name = "K", conflicts_with = "start")]
        next: Option<NonZeroUsize>,
        /// Give the probability of each class, or of each component of a mixture
        #[arg(long, conflicts_with_all = ["start", "next"])]
        probabilities: bool,
        /// For a mixture of regressions: the labels of the inputs, which its probabilities need
        #[arg(long, value_name = "FILE", requires = "probabilities")]
        labels: Option<PathBuf>,
        /// Give the natural log of a density at each sample
        #[arg(long, conflicts_with_all = ["start", "next", "probabilities"])]
        log_density: bool,
        /// Give the outputs of a second-order RNN after every step, or the profiles of PARAFAC2
        #[arg(long, conflicts_with_all = ["start", "next", "probabilities", "log_density"])]
        every_step: bool,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Give the coordinates, features or scores of new slices, or the state after each string
    Transform {
        /// A model file
        model: PathBuf,
        /// The new slices, or the strings
        input: PathBuf,
        /// The mode along which they are new, by its name or its place
        #[arg(long, default_value = "0", allow_negative_numbers = true)]
        mode: String,
        /// Treat NaN as a gap (CP and Tucker only)
        #[arg(long)]
        missing: bool,
        /// Take the input as the second view (CCA only)
        #[arg(long)]
        second_view: bool,
        /// Take the input as coordinates, and give the data that has them
        #[arg(long, conflicts_with = "second_view")]
        inverse: bool,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Expand a decomposition to the dense tensor
    Reconstruct {
        /// A model file
        model: PathBuf,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Measure a model on data, beside a baseline
    Score {
        /// A model file
        model: PathBuf,
        /// The same kind of files as the model was fitted on; after strings, a PAutomaC solution or
        /// SPiCe targets may follow
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// For CP and Tucker: take the samples as new, and compare them with their projections
        #[arg(long)]
        new_samples: bool,
        /// Skip responses that are NaN, and take labels that the data lacks for gaps
        #[arg(long)]
        missing: bool,
        /// For a seasonal forecaster: how many steps after the training series this one begins
        #[arg(long)]
        start: Option<usize>,
        /// For a forecaster: the share of the readings that its intervals are asked to hold
        /// [default: 0.9]
        #[arg(long, value_name = "SHARE", value_parser = share)]
        interval: Option<f64>,
    },
    /// Draw strings from a model of them, or rows from a Gaussian or a mixture
    Sample {
        /// A model file
        model: PathBuf,
        /// How many to draw
        #[arg(short = 'n', long)]
        count: NonZeroUsize,
        /// Cut a string at this many tokens; draw a tree with more leaves anew [default: 10000]
        #[arg(long)]
        max_length: Option<NonZeroUsize>,
        /// Where to write them; strings keep the format of the training file [default: standard
        /// output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Merge statistics
    Merge {
        /// Files that `accumulate` or `merge` wrote
        #[arg(required = true)]
        stats: Vec<PathBuf>,
        /// The statistics file to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Describe a model
    Inspect {
        /// A model file
        model: PathBuf,
        /// Also draw its factors and spectra, or write a page of them and of its evidence
        #[arg(long, value_name = "FILE.svg|.html")]
        plot: Option<PathBuf>,
    },
    /// Write a model's arrays for other programs
    Export {
        /// A model file
        model: PathBuf,
        /// A .npz or .json file; .csv for its factors with their labels; .dot for the graph of a
        /// weighted automaton
        #[arg(short, long)]
        output: PathBuf,
        /// Include the dense coefficient tensor of a regression
        #[arg(long)]
        dense: bool,
        /// Leave transitions of a smaller magnitude out of a graph [default: 0.01]
        #[arg(long, allow_negative_numbers = true, value_parser = magnitude)]
        threshold: Option<f64>,
    },
}

pub(crate) fn share(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(value) if 0.0 < value && value < 1.0 => Ok(value),
        _ => Err("expected a number between 0 and 1, such as 0.9"),
    }
}

fn magnitude(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(value @ 0.0..=f64::MAX) => Ok(value),
        _ => Err("expected a number that is not negative"),
    }
}
