//! The commands and their arguments. Each method's own flags are beside its code.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::context::Context;
use crate::{automata, decomp, moments, regression};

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
    /// Fit a model, save it, and print what was chosen and how good it is
    #[command(
        subcommand,
        subcommand_value_name = "METHOD",
        subcommand_help_heading = "Methods"
    )]
    Fit(Box<Method>),
    /// Predict the responses or classes of new inputs, or the natural log of each one's probability
    Predict {
        /// A model file
        model: PathBuf,
        /// The inputs, the series to continue, or the strings
        input: PathBuf,
        /// For a seasonal forecaster: how many steps after the training series this one begins
        #[arg(long, default_value_t = 0)]
        start: usize,
        /// Take the strings as prefixes, and list the K likeliest next tokens with their
        /// probabilities
        #[arg(long, value_name = "K", conflicts_with = "start")]
        next: Option<NonZeroUsize>,
        /// Give the probability of each class, or of each component of a Gaussian mixture
        #[arg(long, conflicts_with_all = ["start", "next"])]
        probabilities: bool,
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
        /// The mode along which they are new
        #[arg(long, default_value_t = 0)]
        mode: usize,
        /// Treat NaN as a gap (CP and Tucker only)
        #[arg(long)]
        missing: bool,
        /// Take the input as the second view (CCA only)
        #[arg(long)]
        second_view: bool,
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
        #[command(flatten)]
        reading: Reading,
    },
    /// Draw strings from a model of them, or rows from a Gaussian or a mixture
    Sample {
        /// A model file
        model: PathBuf,
        #[command(flatten)]
        sampling: automata::Sampling,
    },
    /// Sum up samples into statistics that can be merged and fitted from
    #[command(
        subcommand,
        subcommand_value_name = "METHOD",
        subcommand_help_heading = "Methods"
    )]
    Accumulate(Summed),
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
        /// Also draw its factors and spectra
        #[arg(long, value_name = "FILE.svg")]
        plot: Option<PathBuf>,
    },
    /// Write a model's arrays for other programs
    Export {
        /// A model file
        model: PathBuf,
        /// A .npz or .json file, or .dot for the graph of a weighted automaton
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

fn magnitude(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(value @ 0.0..=f64::MAX) => Ok(value),
        _ => Err("expected a number that is not negative"),
    }
}

/// How a model is to read its input.
#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Reading {
    /// Skip responses that are NaN
    #[arg(long)]
    pub missing: bool,
    /// For a seasonal forecaster: how many steps after the training series this one begins
    #[arg(long, default_value_t = 0)]
    pub start: usize,
}

#[derive(Subcommand)]
pub(crate) enum Method {
    /// Ridge regression
    Ridge(regression::RidgeArgs),
    /// Reduced-rank ridge regression
    Rrr(regression::RrrArgs),
    /// Higher-order low-rank regression: low rank in the inputs and in every response mode
    Holrr(regression::HolrrArgs),
    /// Tucker decomposition: a small core and an orthonormal factor for each mode
    Tucker(decomp::TuckerArgs),
    /// CP (PARAFAC) decomposition: a sum of rank-one components
    Cp(decomp::CpArgs),
    /// Tensor-train decomposition: a chain of three-way cores
    Tt(decomp::TrainArgs),
    /// Decomposition of a symmetric tensor into powers of vectors
    Symmetric(decomp::SymmetricArgs),
    /// Robust PCA: a matrix or tensor of low rank, apart from sparse outliers
    RobustPca(decomp::RobustArgs),
    /// Weighted automaton on strings, by spectral learning
    Wa(automata::WaArgs),
    /// Non-linear weighted automaton on strings
    Nlwa(automata::NlwaArgs),
    /// Simple recurrent network on strings
    Rnn(automata::RnnArgs),
    /// Weighted automaton on binary trees, by spectral learning
    Wta(crate::trees::WtaArgs),
    /// Grammar with spectral latent states, from a treebank; `predict` parses with it
    Grammar(crate::trees::GrammarArgs),
    /// Second-order recurrent network on sequences of vectors, by spectral learning
    Rnn2(crate::rnn2::Rnn2Args),
    /// Automaton on circular strings, from their values
    Circular(crate::circles::CircularArgs),
    /// Weighted model on pictures, from their values
    Picture(crate::pictures::PictureArgs),
    /// Graph weighted model that classifies labelled graphs
    Gwm(crate::graphs::GwmArgs),
    /// Principal components, and whitening
    Pca(moments::PcaArgs),
    /// Clusters: a mixture of Gaussians, by EM from the best of many starts
    Gmm(moments::GmmArgs),
    /// Topics of documents: latent Dirichlet allocation, single topics, or a tree of them
    Lda(moments::LdaArgs),
    /// Independent component analysis
    Ica(moments::IcaArgs),
    /// Overcomplete dictionary for sparse codes
    Dictionary(moments::DictionaryArgs),
    /// Canonical correlations between two views of the same samples
    Cca(moments::CcaArgs),
    /// A density and its score function, from samples without labels
    Score(moments::ScoreArgs),
    /// Features from the cross-moments of labels and a score function, and a classifier on them
    Stein(moments::SteinArgs),
    /// Two-layer network, by decomposing a cross-moment
    Network(moments::NetworkArgs),
    /// The few directions of the inputs on which the labels depend
    Subspace(moments::SubspaceArgs),
    /// Mixture of linear regressions or of logistic classifiers
    GlmMixture(moments::GlmMixtureArgs),
}

/// The methods that can be fitted from statistics.
#[derive(Subcommand)]
pub(crate) enum Summed {
    /// For ridge regression
    Ridge(regression::AccumulateArgs),
    /// For reduced-rank regression
    Rrr(regression::AccumulateArgs),
    /// For higher-order low-rank regression; these serve ridge and rrr too
    Holrr(regression::AccumulateArgs),
    /// For principal components
    Pca(moments::AccumulateArgs),
}

/// Lets a builder take the flags that were given, and keep its own defaults for the rest.
pub(crate) trait Optionally: Sized {
    fn with<T>(self, value: Option<T>, setter: fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, setter)
    }
}

impl<Builder> Optionally for Builder {}
