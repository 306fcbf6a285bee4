//! Files built byte by byte, and what the readers and writers make of them.

#[cfg(feature = "compression")]
mod compression;
mod csv;
mod dates;
#[cfg(feature = "moments")]
mod documents;
mod fixture;
mod identifiers;
mod idx;
mod labels;
mod long;
mod mat;
mod mat_values;
mod model;
#[cfg(feature = "hdf5")]
mod netcdf;
mod npy;
mod npz;
#[cfg(feature = "plot")]
mod plot;
mod rows;
mod save;
#[cfg(feature = "automata")]
mod sequences;
mod slabs;
mod sparse;
#[cfg(feature = "automata")]
mod tu;
