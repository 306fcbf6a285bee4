//! The commands on a fitted model, and their arguments.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::context::Context;
use crate::forecast::Forecast;
use crate::interval::share;

/// The flags of `predict` that ask for what no forecaster has.
const OTHER_ANSWERS: [&str; 4] = ["next", "probabilities", "log_density", "every_step"];

/// Tensor and spectral learning on files of arrays, tables and strings.
///
/// `polyad fit METHOD` learns a model and saves it, and the other commands use that model. For
/// example, `polyad fit cp data.mat -o model.polyad`, then `polyad inspect model.polyad`.
///
/// Arrays may be NumPy, MATLAB, NetCDF, HDF5, IDX, sparse, CSV, Excel or Parquet files, compressed
/// or not, or a folder with one file for each sample. FILE:NAME picks one of several arrays in a
/// file. Samples lie along mode 0. For an event log or a long table, name the columns with --modes.
/// Strings are PAutomaC or SPiCe files, or text with one string on each line.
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
    /// Forecast the next steps of a series; its season and its lags are found automatically
    Forecast(Forecast),
    /// Predict responses, classes, the next steps of a series, log probabilities, or the values of
    /// a CP or Tucker model at listed positions
    Predict {
        /// A model file
        model: PathBuf,
        /// The inputs, the series to continue, the strings, or the positions
        input: PathBuf,
        /// For a seasonal forecaster: how many steps after the training series this one begins
        #[arg(long)]
        start: Option<usize>,
        /// For a forecaster: add prediction intervals with this coverage, such as 0.9
        #[arg(long, value_name = "SHARE", value_parser = share, conflicts_with_all = OTHER_ANSWERS)]
        interval: Option<f64>,
        /// For a forecaster: draw the past, the forecast and its intervals, and write no rows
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
        /// Give the natural log of the model's density at each sample
        #[arg(long, conflicts_with_all = ["start", "next", "probabilities"])]
        log_density: bool,
        /// Give the outputs of a second-order RNN after every step, or the profiles of PARAFAC2
        #[arg(long, conflicts_with_all = ["start", "next", "probabilities", "log_density"])]
        every_step: bool,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Give the scores, coordinates or features of new samples, or an automaton's state after each
    /// string
    Transform {
        /// A model file
        model: PathBuf,
        /// The new samples or slices, or the strings
        input: PathBuf,
        /// The mode along which the slices are new, by its name or its position from 0
        #[arg(long, default_value = "0", allow_negative_numbers = true)]
        mode: String,
        /// Treat NaN as a gap (CP and Tucker only)
        #[arg(long)]
        missing: bool,
        /// Take the input as the second view (CCA only)
        #[arg(long)]
        second_view: bool,
        /// Take the input as scores or coordinates, and turn them back into data
        #[arg(long, conflicts_with = "second_view")]
        inverse: bool,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Fill the gaps of the data that a CP or Tucker model was fitted on, and keep its readings
    ///
    /// If no reading is negative, no gap gets a negative value.
    Fill {
        /// A model file
        model: PathBuf,
        /// The data with gaps
        input: PathBuf,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Expand a decomposition into the dense tensor of its values
    Reconstruct {
        /// A model file
        model: PathBuf,
        /// Where to write the array [default: CSV on standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Measure a model's errors on data, beside those of a simple baseline
    Score {
        /// A model file
        model: PathBuf,
        /// Files of the kind that the model was fitted on. A file of strings may be followed by a
        /// PAutomaC solution or by SPiCe targets
        #[arg(required = true)]
        inputs: Vec<PathBuf>,
        /// For CP and Tucker: the samples are not those of training, so compare each one with its
        /// projection onto the model
        #[arg(long)]
        new_samples: bool,
        /// Skip responses that are NaN, and treat the model's labels that the data lacks as gaps
        #[arg(long)]
        missing: bool,
        /// For a seasonal forecaster: how many steps after the training series this one begins
        #[arg(long)]
        start: Option<usize>,
        /// For a forecaster: the nominal coverage of the intervals whose actual coverage is
        /// measured [default: 0.9]
        #[arg(long, value_name = "SHARE", value_parser = share)]
        interval: Option<f64>,
    },
    /// Draw random strings, trees or rows from a model of their distribution
    Sample {
        /// A model file
        model: PathBuf,
        /// The number of samples to draw
        #[arg(short = 'n', long)]
        count: NonZeroUsize,
        /// Cut a string at this many tokens, and redraw a tree with more leaves than this
        /// [default: 10000]
        #[arg(long)]
        max_length: Option<NonZeroUsize>,
        /// Where to write the samples; strings keep the format of the training file [default:
        /// standard output]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Merge the statistics of several parts of the data into one file
    Merge {
        /// Files that `accumulate` or `merge` wrote
        #[arg(required = true)]
        stats: Vec<PathBuf>,
        /// The statistics file to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Print a model's report, parameters and labels, and optionally draw it
    Inspect {
        /// A model file
        model: PathBuf,
        /// Also draw its factors and spectra (.svg), or write a page of all its charts and
        /// diagnostics (.html)
        #[arg(long, value_name = "FILE.svg|.html")]
        plot: Option<PathBuf>,
    },
    /// Write a model's arrays for other programs
    Export {
        /// A model file
        model: PathBuf,
        /// The file to write: .npz or .json for the arrays, .csv for the factors with their labels,
        /// or .dot for the graph of a weighted automaton
        #[arg(short, long)]
        output: PathBuf,
        /// Include the dense coefficient tensor of a regression
        #[arg(long)]
        dense: bool,
        /// In a graph, leave out transitions whose magnitude is below this [default: 0.01]
        #[arg(long, allow_negative_numbers = true, value_parser = magnitude)]
        threshold: Option<f64>,
    },
}

fn magnitude(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(value @ 0.0..=f64::MAX) => Ok(value),
        _ => Err("expected a number that is not negative"),
    }
}
