//! Tensor decompositions in `f32` and `f64`.
//!
//! | Type | What it is | Use it to |
//! |---|---|---|
//! | [`Tucker`] | a small core and an orthonormal or non-negative factor for each mode | compress, denoise, find subspaces |
//! | [`Cp`] | a sum of rank-one components, usually unique | separate and interpret sources |
//! | [`RobustPca`] | CP plus sparse outliers | find entries that do not belong |
//! | [`Parafac2`] | CP in which one factor varies from slice to slice | separate sources that shift, or slices of unequal length |
//! | [`TensorTrain`] | a chain of three-way cores | work with very many modes |
//! | [`SymmetricCp`], [`Eigenpair`] | powers of vectors | decompose moments |
//! | [`TruncatedSvd`], [`TruncatedEigen`] | leading vectors of an operator | handle sparse and implicit matrices |
//!
//! Each starts from `params()`, and `fit` returns the decomposition with what the fit found:
//!
//! ```
//! use polyad_decomp::{Cp, tensor_core::Tensor};
//!
//! // Two decaying sources, seen by 5 sensors at 30 times in 4 trials.
//! let x = Tensor::from_fn(&[5, 30, 4], |i| {
//!     let sensor = i[0] as f64;
//!     let time = i[1] as f64;
//!     let trial = i[2] as f64;
//!     sensor * (-0.1 * time).exp() * (1.0 + trial) + (4.0 - sensor) * (-0.5 * time).exp()
//! })?;
//! let fit = Cp::params(2).nonnegative(true).fit(x.view())?;
//! println!(
//!     "error {:.1e} after {} sweeps: {}",
//!     fit.error, fit.sweeps, fit.stop
//! );
//!
//! let time = &fit.model.factors()[1];
//! assert!((time[[1, 0]] / time[[0, 0]] - (-0.1f64).exp()).abs() < 1e-6);
//! # Ok::<(), polyad_decomp::Error>(())
//! ```
//!
//! The error of a decomposition is `‖X − X̂‖/‖X‖` in the Frobenius norm, over the observed entries.
//! [`fill_gaps`] writes a model's values into the entries that were not observed.

mod basis;
mod convergence;
mod cp;
mod data;
mod empty;
mod error;
mod fill;
mod operator;
mod parafac2;
mod preprocess;
mod rank;
mod robust;
mod sign;
pub mod slabs;
mod source;
mod symmetric;
mod target;
mod train;
mod tucker;

pub use basis::{ModeBasis, leading_eigen};
pub use cp::{
    Constraint, Cp, CpFit, CpParams, CpSolver, CpStart, Divergence, RankCandidate, RankReport,
};
pub use cp::{CpEvidence, SplitHalf, Unusual, leverage, unusual_samples};
pub use cp::{PoissonFit, PoissonParams, PoissonRankCandidate, PoissonRankReport};
pub use empty::EmptySlice;
pub use error::{Error, Result};
pub use fill::{FilledGaps, fill_gaps};
pub use operator::{EigenFit, LinearOperator, Select, TruncatedEigen, TruncatedSvd};
pub use parafac2::{Parafac2, Parafac2Evidence, Parafac2Fit, Parafac2Params, Parafac2RankReport};
pub use polyad_tensor_core as tensor_core;
pub use preprocess::Preprocessing;
pub use rank::{DEFAULT_MAX_RANK, RankReason};
pub use robust::{RobustPca, RobustPcaFit, RobustRankReport};
pub use symmetric::{
    Eigenpair, EigenpairParams, SymmetricCp, SymmetricCpFit, SymmetricCpParams, SymmetricMethod,
    SymmetricOperator, symmetrize,
};
pub use train::{TensorTrain, TensorTrainFit, TensorTrainParams};
pub use tucker::{Tucker, TuckerFit, TuckerParams, TuckerStart};

// What is hidden serves Polyad's other crates, which depend on exactly this version, and may
// change.
#[doc(hidden)]
pub use operator::Lanczos;
