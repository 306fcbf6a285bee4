//! `ridge`, `rrr` and `holrr`: on samples, on a series, or from statistics.

mod args;
mod fit;
mod forecaster;
mod model;
mod statistics;

pub(crate) use args::{HolrrArgs, RidgeArgs, RrrArgs};
pub(crate) use statistics::{AccumulateArgs, merge};

/// The keys in a model file's metadata of the tables' column names.
const INPUT_COLUMNS: &str = "input_columns";
const RESPONSE_COLUMNS: &str = "response_columns";
