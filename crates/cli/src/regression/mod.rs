//! `ridge`, `rrr` and `holrr`: on samples, on a series, or from statistics.

mod args;
mod fit;
mod forecaster;
mod model;
mod statistics;

pub(crate) use args::{HolrrArgs, RidgeArgs, RrrArgs};
pub(crate) use statistics::AccumulateArgs;

use crate::arrays::{INPUT_COLUMNS, RESPONSE_COLUMNS};
