//! Score functions, Stein estimators and the method of moments, in `f64`. Samples are the rows of a
//! matrix.
//!
//! | Step | Types |
//! |---|---|
//! | Sum up samples, and find linear structure | [`Moments`], [`CrossMoments`], [`Pca`], [`Cca`], [`Projection`] |
//! | Learn a [`ScoreFunction`] without labels | [`Gaussian`], [`GaussianMixture`], [`ScoreMatching`], [`AutoEncoder`] |
//! | Form its cross-moments with labels | [`SteinMoment`] |
//! | Decompose the cross-moments, and use the directions | [`SteinFeatures`], [`SteinClassifier`], [`PatchFeatures`], [`PatchClassifier`], [`Network`], [`Subspace`], [`GlmMixture`] |
//!
//! Without labels, moments give latent variable models: [`Mixture`], [`Topics`],
//! [`TopicTree`], [`Ica`], [`Dictionary`], and the [`Components`] of your own.
//!
//! The estimators in the last row of the table take all the steps themselves:
//!
//! ```
//! use polyad_moments::{
//!     Network,
//!     tensor_core::{Matrix, Random},
//! };
//!
//! let mut random = Random::new(0);
//! let x: Matrix = random.normal_matrix(10_000, 10)?;
//! let y = Vec::from_iter(
//!     x.iter_rows()
//!         .map(|x| (2.0 * x[0]).tanh() - (x[1] + x[2]).tanh() + 0.1 * random.normal()),
//! );
//! let fit = Network::params(2).fit(x.view(), &y)?;
//! assert!(fit.error < 0.102 && fit.evidence.unwrap().supported() == 2);
//! # Ok::<(), polyad_moments::Error>(())
//! ```

mod error;
mod features;
mod labels;
mod latent;
mod linear;
mod patches;
mod planted;
mod reported;
mod samples;
mod score;
mod stein;
mod sums;

pub use error::{Error, Result};
pub use features::*;
pub use labels::Labels;
pub use latent::*;
pub use linear::*;
pub use patches::*;
pub use planted::*;
pub use polyad_tensor_core as tensor_core;
pub use reported::Reported;
pub use score::*;
pub use stein::*;
pub use sums::{CrossMoments, Moments};
