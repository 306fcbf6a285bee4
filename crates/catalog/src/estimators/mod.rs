//! The adapters, and the one list of them.

mod decomp {
    pub(super) mod cp;
    mod evidence;
    pub(super) mod robust;
    mod scores;
    mod shared;
    pub(super) mod symmetric;
    pub(super) mod tensor;
    pub(super) mod train;
    pub(super) mod tucker;
}

mod statistics;

// regression: modules

// strings: modules
mod targets;

// structured: modules

mod samples;

// latent: modules

mod classes;

// stein: modules

use polyad_tensor_core::Tensor;

use crate::estimator::Estimator;
use crate::model::Kind;
use crate::passes::Entry;

/// Every estimator, in the order of the command's help.
pub static ESTIMATORS: &[&Estimator] = &[
    // Regression and forecasts

    // Decompositions
    &decomp::tucker::TUCKER,
    &decomp::cp::CP,
    &decomp::train::TRAIN,
    &decomp::symmetric::SYMMETRIC,
    &decomp::robust::ROBUST,
    // Strings

    // Trees, graphs, pictures and sequences of vectors

    // Linear maps and latent variables

    // Score functions
];

/// The estimators that are sums over samples, and can therefore fit on a cluster.
pub(crate) static SUMMED: &[Entry] = &[
    // Regression

    // Strings

    // Latent variables

    // Score functions
];

/// The kinds of model that only the library fits.
pub(crate) static LIBRARY_KINDS: &[Kind] = &[
    Kind::of::<Tensor<f64>>(),
    Kind::of::<Tensor<f32>>(),
    // Strings

    // Graphs

    // Linear maps

    // Score functions
];
