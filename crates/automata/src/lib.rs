//! Weighted automata on strings, and their spectral learning.
//!
//! | Type | What it is | Use it to |
//! |---|---|---|
//! | [`Wa`] | a real function on strings, as a product of matrices | evaluate, combine, minimise, compare and compress |
//! | [`StochasticWa`] | an automaton as a distribution over strings | learn from a sample, predict and generate |
//! | [`MultitaskWa`], [`VectorWa`] | automata that share their states | learn several distributions together |
//! | [`Rnn2`] | an automaton on sequences of vectors | learn real outputs from real inputs |
//! | [`CircularWa`], [`PictureModel`] | real functions on circular strings and on grids | learn from values; compare and minimise the former |
//! | [`Em`] | expectation-maximisation from a random start | compare with spectral learning |
//! | [`Ngram`] | the next symbol by smoothed counts of the last few | compare, and back off to where strings are few |
//! | [`NonlinearWa`], [`Rnn`] | automata whose steps are small neural networks | model what few linear states cannot |
//! | [`Wta`] | a real function on binary trees | learn, sample, sum over parses, minimise and compress |
//! | [`Grammar`] | a treebank's grammar with latent states | parse tagged sentences |
//! | [`Gwm`], [`GraphClassifier`] | a tensor on each vertex of a graph, contracted along its edges | count, learn values, and classify molecules |
//!
//! Symbols are the numbers from 0, and a sample is a [`Strings`]. Every learnt distribution is a
//! [`SequenceModel`]:
//!
//! ```
//! use polyad_automata::{SequenceModel, StochasticWa, Strings};
//!
//! // Up to six 0s, then a 1 if their number is odd and a 2 if it is even.
//! let strings = Strings::from_iter(
//!     3,
//!     (0..700).map(|n| [vec![0; n % 7], vec![2 - n as u32 % 7 % 2]].concat()),
//! )?;
//! let fit = StochasticWa::params().fit(&strings)?;
//! println!(
//!     "rank {}, perplexity {:.3}",
//!     fit.rank,
//!     fit.model.score(&strings)?.perplexity
//! );
//!
//! let next = fit.model.distribution(&[0, 0, 0])?;
//! assert!((next[1] - 0.25).abs() < 0.01 && next[2] < 0.01);
//! # Ok::<(), polyad_automata::Error>(())
//! ```

mod circles;
mod error;
mod graphs;
mod multitask;
mod pictures;
mod rnn2;
mod strings;
mod trees;

pub use circles::{CircularFit, CircularParams, CircularStart, CircularWa};
pub use error::{Error, Result};
pub use graphs::*;
pub use multitask::*;
pub use pictures::{Picture, PictureFit, PictureModel, PictureParams};
pub use polyad_tensor_core as tensor_core;
pub use rnn2::*;
pub use strings::*;
pub use trees::*;
