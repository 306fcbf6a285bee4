//! Regression from tensor inputs, with weights of low CP rank.
//!
//! `data` brings the samples to a standard form. `objective` is the penalised loss on some of them,
//! which `path` lowers along falling ridges with the help of `curvature`. `search` runs such a path
//! on each fold.

mod component;
mod curvature;
mod data;
mod loss;
mod models;
mod objective;
mod params;
mod path;
mod search;
mod weights;

pub use models::{ClassErrors, CpClassifier, CpRegressor};
pub use params::{CpFit, CpParams};
pub use search::{CpSearch, CpTrial};
pub use weights::CpWeights;
