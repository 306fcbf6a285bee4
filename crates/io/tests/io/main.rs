//! Files built byte by byte, and what the readers and writers make of them.

mod csv;
#[cfg(feature = "moments")]
mod documents;
mod fixture;
mod idx;
mod long;
mod mat;
mod model;
mod npy;
mod npz;
#[cfg(feature = "plot")]
mod plot;
mod rows;
mod save;
#[cfg(feature = "automata")]
mod sequences;
#[cfg(feature = "automata")]
mod tu;
