//! The decompositions against planted answers, explicit reconstructions and known spectra.

mod awkward;
mod cases;
mod constraints;
mod cp;
mod divergence;
mod evidence;
mod gaps;
mod inverse;
mod large;
mod nonnegative_tucker;
mod operator;
mod parafac2;
mod poisson;
mod preprocess;
mod rank;
mod robust;
mod slabs;
mod sparse_cp;
mod sparse_tucker;
mod symmetric;
mod train;
mod tucker;
