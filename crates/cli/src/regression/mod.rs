//! `ridge`, `rrr` and `holrr`.

mod fit;
mod model;

pub(crate) use fit::{HolrrArgs, RidgeArgs, RrrArgs};

/// The keys in a model file's metadata of the tables' column names.
const INPUT_COLUMNS: &str = "input_columns";
const RESPONSE_COLUMNS: &str = "response_columns";
