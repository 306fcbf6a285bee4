//! Regression whose responses are tensors.
//!
//! Given inputs `X` (`N × d₀`) and responses `Y` (`N × d₁ × ⋯ × dₚ`), each estimator minimises
//! `‖W ×₀ X − Y‖² + ridge·‖W‖²` over coefficient tensors `W` of some structure:
//!
//! | Estimator | Constraint on `W` |
//! |---|---|
//! | [`Ridge`] | none |
//! | [`Rrr`] | low rank as a `d₀ × (d₁⋯dₚ)` matrix |
//! | [`Holrr`] | low rank in every mode |
//!
//! ```
//! use polyad_regression::Holrr;
//! use polyad_regression::tensor_core::{Random, Tensor, mode_product};
//!
//! // Twelve inputs drive an 8 x 6 field through coefficients of ranks (2, 2, 2).
//! let w = Tensor::from_fn(&[12, 8, 6], |i| ((i[0] + 2 * i[1] + 3 * i[2]) as f64).sin())?;
//! let x: Tensor = Random::new(0).normal_tensor(&[100, 12])?;
//! let y = mode_product(w.view(), x.view().as_matrix(1)?, 0)?;
//!
//! let fit = Holrr::params()
//!     .ranks([2, 2, 2])
//!     .ridge(1e-9)
//!     .fit(x.view(), y.view())?;
//! assert!(fit.model.score(x.view(), y.view())?.rmse < 1e-8);
//! # Ok::<(), polyad_regression::Error>(())
//! ```
//!
//! Ranks, a ridge or a [`Kernel`]'s width that are not given are chosen together by
//! cross-validation, which a [`Search`] reports. [`Statistics`] fit data that does not fit in
//! memory, and a [`Forecaster`] continues a series. Where the inputs are the tensors,
//! [`CpRegressor`] and [`CpClassifier`] give their weights a low CP rank.
//!
//! Data may be `f32` or `f64`. Products with the responses, which are nearly all the work, run in
//! the data's precision; the solves and the fitted [`Regressor`] are always `f64`.

mod cp;
mod error;
mod fit;
mod fitted;
mod gaps;
mod inner_products;
mod kernel;
mod leading;
mod map;
mod model;
mod params;
mod problem;
mod reduction;
mod responses;
mod route;
mod sample_gram;
mod samples;
mod search;
mod series;
mod spectrum;
mod statistics;
mod sums;
mod training;

pub use cp::{
    ClassErrors, CpClassifier, CpFit, CpParams, CpRegressor, CpSearch, CpTrial, CpWeights,
};
pub use error::{Error, Result};
pub use fitted::Fit;
pub use kernel::Kernel;
pub use model::{Method, Regressor, Score};
pub use params::{Holrr, Params, Ridge, Rrr, Subspaces};
pub use polyad_tensor_core as tensor_core;
pub use search::{Folds, Search, Split, Trial};
pub use series::{Backtest, ForecastErrors, Forecaster, Lagged, Tied};
pub use statistics::{Pass, Statistics, Stream};
