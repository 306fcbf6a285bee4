//! Tensors that are never in memory at once, but come slab by slab from a file or a cluster.
//!
//! All that a fit needs of such a tensor is a [`Request`]. Each slab [answers](Request::answer) it
//! alone, and the [`Sums`] merge in any order. Both can be serialised. Whoever holds the slabs
//! implements [`Slabs`], and one call of [`Slabs::sum`] is one pass over the data.
//!
//! ```
//! use polyad_decomp::slabs::{Request, Slab, Slabs, Sums};
//! use polyad_decomp::{Result, Tucker, tensor_core::Tensor};
//!
//! /// The tensor `1/(1 + i + j + k)`, of which one slice exists at a time.
//! struct Hilbert;
//!
//! impl Slabs<f64> for Hilbert {
//!     fn shape(&self) -> &[usize] {
//!         &[50, 40, 30]
//!     }
//!     fn sum(&self, request: &Request<f64>) -> Result<Sums> {
//!         let mut sums = Sums::default();
//!         for i in 0..50 {
//!             let slice = Tensor::from_fn(&[1, 40, 30], |at| 1.0 / (1 + i + at[1] + at[2]) as f64)?;
//!             sums.merge(request.answer(Slab::Dense(slice.view()), &[i, 0, 0])?)?;
//!         }
//!         Ok(sums)
//!     }
//! }
//!
//! let streamed = Tucker::params().ranks([5, 5, 5]).fit_slabs(&Hilbert)?;
//! assert!(streamed.result.error < 1e-3 && streamed.passes < 10);
//! # Ok::<(), polyad_decomp::Error>(())
//! ```

mod answer;
pub(crate) mod compress;
mod dense;
mod request;
mod sparse;
mod sums;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyad_tensor_core::{Matrix, Real, SparseTensor, Tensor, TensorRef};

pub(crate) use self::request::Expansion;
use self::request::Question;
pub use self::request::Request;
use self::sums::Spread;
pub use self::sums::Sums;
use crate::{Error, Result};

/// A tensor that is cut into slabs, along any of its modes.
pub trait Slabs<T: Real>: Sync {
    /// The shape of the whole tensor.
    fn shape(&self) -> &[usize];

    /// Makes one pass: [answers](Request::answer) `request` for each slab, and merges the answers.
    /// Together the slabs must hold each entry exactly once.
    ///
    /// # Errors
    /// Any error of [`Request::answer`], or [`Error::Slabs`] if a slab cannot be read.
    fn sum(&self, request: &Request<T>) -> Result<Sums>;
}

/// The entries of a tensor within a range of indices in each mode.
#[derive(Debug, Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a view is passed on, not kept")]
pub enum Slab<'a, T: Real> {
    /// All entries in the range.
    Dense(TensorRef<'a, T>),
    /// The entries in the range that are not zero.
    Sparse(&'a SparseTensor<T>),
}

/// A result computed from slabs, with the number of passes it took and a baseline for its error.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Streamed<R> {
    /// The result, of the type that the same call returns for a tensor in memory.
    pub result: R,
    /// The number of passes over the data.
    pub passes: usize,
    /// The relative error of the constant that fits the data best.
    pub baseline_error: f64,
}

impl<R> Streamed<R> {
    /// Applies `view` to the result, and keeps the number of passes and the baseline error.
    pub fn map<S>(&self, view: impl FnOnce(&R) -> S) -> Streamed<S> {
        Streamed {
            result: view(&self.result),
            passes: self.passes,
            baseline_error: self.baseline_error,
        }
    }
}

/// How far a model is from a tensor, over the tensor's entries that are not NaN.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Comparison {
    /// The norm of the difference between the model and the tensor.
    pub distance: f64,
    /// The norm of the tensor's entries that are not NaN.
    pub norm: f64,
    /// The number of entries that are not NaN.
    pub observed: f64,
}

/// Asks questions of slabs, and counts the passes.
pub(crate) struct Reader<'a, T: Real> {
    slabs: &'a dyn Slabs<T>,
    passes: AtomicUsize,
    /// It is measured in the first pass.
    spread: OnceLock<Spread>,
}

impl<'a, T: Real> Reader<'a, T> {
    pub(crate) fn new(slabs: &'a dyn Slabs<T>) -> Result<Self> {
        let shape = slabs.shape();
        if shape.len() < 2 {
            return Err(Error::OrderTooSmall {
                order: shape.len(),
                least: 2,
            });
        }
        if let Some(mode) = shape.iter().position(|&size| size == 0) {
            let shape = shape.to_vec();
            return Err(polyad_tensor_core::Error::EmptyMode { mode, shape }.into());
        }
        Ok(Self {
            slabs,
            passes: AtomicUsize::new(0),
            spread: OnceLock::new(),
        })
    }

    pub(crate) fn shape(&self) -> &'a [usize] {
        self.slabs.shape()
    }

    /// The number of entries, which for sparse slabs may pass 2⁶⁴.
    pub(crate) fn entries(&self) -> f64 {
        compress::count(self.shape())
    }

    /// The norm of the tensor, once a pass has been made.
    pub(crate) fn norm(&self) -> f64 {
        self.spread().norm()
    }

    fn spread(&self) -> Spread {
        self.spread.get().copied().unwrap_or_default()
    }

    fn ask(&self, question: Question<T>) -> Result<Sums> {
        let request = Request {
            shape: self.shape().to_vec(),
            surveys: self.passes.fetch_add(1, Ordering::Relaxed) == 0,
            question,
        };
        let sums = self.slabs.sum(&request)?;
        if (sums.covered / self.entries() - 1.0).abs() > 1e-12 {
            return Err(Error::Slabs(format!(
                "the slabs hold {} entries, but their tensor has {}",
                sums.covered,
                self.entries()
            )));
        }
        if !self.spread.get_or_init(|| sums.spread).norm().is_finite() {
            let precision = T::PRECISION;
            return Err(polyad_tensor_core::Error::Overflow { precision }.into());
        }
        Ok(sums)
    }

    /// The tensor times the transpose of each of the `bases`.
    pub(crate) fn project(&self, bases: Vec<Option<Matrix<T>>>) -> Result<Tensor> {
        let shape = compress::core_shape(self.shape(), &bases);
        let ranges = Vec::new();
        self.ask(Question::Project { bases, ranges })?
            .take(0, &shape)
    }

    /// The unfolding along `mode` times the Khatri-Rao product of the other `factors`.
    pub(crate) fn mttkrp(&self, factors: &[Matrix], mode: usize) -> Result<Tensor> {
        let shape = [self.shape()[mode], factors[mode].cols()];
        let factors = factors.iter().map(Matrix::cast).collect();
        self.ask(Question::Mttkrp { factors, mode })?
            .take(0, &shape)
    }

    pub(crate) fn compare(&self, model: Expansion<T>) -> Result<Comparison> {
        let distance = self.ask(Question::Distance(model))?.distance;
        Ok(Comparison {
            distance,
            norm: self.norm(),
            observed: self.spread().count,
        })
    }

    /// `size/‖X‖`; a model of the zero tensor has no error.
    pub(crate) fn relative(&self, size: f64) -> f64 {
        match self.norm() {
            0.0 => 0.0,
            norm => size / norm,
        }
    }

    pub(crate) fn conclude<R>(&self, result: R) -> Streamed<R> {
        Streamed {
            result,
            passes: self.passes.load(Ordering::Relaxed),
            baseline_error: self.relative(self.spread().deviation),
        }
    }
}
