//! Dense and sparse tensors of any order in `f32` and `f64`, and the kernels that tensor methods
//! are made of.
//!
//! Tensors are row-major, like NumPy's, and modes count from 0. [`Tensor`] owns its entries and
//! [`TensorRef`] borrows them; every operation takes the borrowed form, which may be strided.
//! [`SparseTensor`] stores only the entries that it is given.
//!
//! ```
//! use polyad_tensor_core::{Matrix, Tensor, mode_gram, mode_product};
//!
//! let x = Tensor::from_fn(&[2, 3, 4], |i| (i[0] + i[1] * i[2]) as f64)?;
//! let sum = Matrix::from_vec(1, 3, vec![1.0, 1.0, 1.0])?;
//!
//! let y = mode_product(x.view(), sum.view(), 1)?;
//! assert_eq!(y.shape(), [2, 1, 4]);
//! assert_eq!(y[[1, 0, 2]], 1.0 + 3.0 + 5.0);
//! assert_eq!(mode_gram(x.view(), 2)?.rows(), 4);
//! # Ok::<(), polyad_tensor_core::Error>(())
//! ```
//!
//! Large operations run on the current `rayon` pool and pick their vector instructions at run
//! time. On one machine, one input and one thread count give the same bits.
//!
//! Whatever returns a [`Result`] reports a lack of memory as [`Error::TooLarge`]. A copy that cannot
//! return an error, such as `clone`, panics with that message, and does not abort the process.
//!
//! # Features
//! `faer-0_24` and `ndarray-0_17` add `From` and `TryFrom` conversions that do not copy.

mod compressed;
mod error;
mod hold_out;
mod interop;
mod kernel;
pub mod linalg;
mod matrix;
#[doc(hidden)]
pub mod memory;
pub mod network;
mod observer;
mod ops;
#[doc(hidden)]
pub mod parallel;
mod parameter;
pub mod passes;
#[doc(hidden)]
pub mod processor;
mod random;
mod real;
mod record;
mod sparse;
#[doc(hidden)]
pub mod supervision;
mod tensor;
pub mod vector;

pub use error::{Error, Result};
pub use matrix::{Matrix, MatrixMut, MatrixRef};
pub use observer::{Observer, Progress, Stop};
pub use ops::{
    contract, distance, inner, khatri_rao, kronecker, mode_cross, mode_gram, mode_product,
    mode_product_into, mode_products, mode_vector_product, mode_vector_products, outer,
};
pub use random::Random;
pub use real::{Precision, Real};
pub use sparse::{Allotment, Entry, Groups, Repeats, SparseMatrix, SparseTensor};
pub use tensor::{MAX_ORDER, Tensor, TensorCow, TensorRef, Unfolding};

// What is hidden serves Polyad's other crates, which depend on exactly this version, and may
// change.
#[doc(hidden)]
pub use {compressed::CompressedRows, error::ShapeDisplay, hold_out::HoldOut, ops::Scaled};
