//! Polyad's files: arrays, fitted models and charts.
//!
//! [`ArrayFile`] reads NumPy, MATLAB, NetCDF, sparse and CSV files, and [`save_array`] writes them. [`model`]
//! is the container for fitted models. Every save is [atomic](write_atomically).
//!
//! ```
//! use polyad_io::{ArrayFile, ReadOptions, save_array};
//!
//! # let folder = tempfile::tempdir()?;
//! # let csv = folder.path().join("rain.csv");
//! # let npy = folder.path().join("rain.npy");
//! std::fs::write(&csv, "month;Oxford;Armagh\nMay;51,5;60\nJune;48;62,5\n")?;
//!
//! let file = ArrayFile::open(&csv, &ReadOptions::default())?;
//! assert_eq!(file.columns().unwrap(), ["Oxford", "Armagh"]);
//! let rain = file.read::<f64>()?;
//! assert_eq!(rain.as_slice(), [51.5, 60.0, 48.0, 62.5]);
//!
//! save_array(&npy, rain.view(), None)?;
//! # Ok::<(), polyad_io::Error>(())
//! ```
//!
//! # Features
//! `hdf5` reads NetCDF, HDF5 and MATLAB v7.3, and `compression` reads bzip2, xz and Zstandard.
//! `xlsx` and `parquet` read tables in those formats.
//! `plot` adds the module of that name, which draws line charts as SVG. `decomp`, `moments` and
//! `regression` let model files hold the types of those crates, and `moments` adds the module
//! `documents`. So does `automata`, which also
//! adds the modules `sequences` and `treebank` for files of strings and of trees.

mod array;
mod atomic;
mod binary;
mod compression;
mod coordinates;
mod destination;
#[cfg(feature = "moments")]
pub mod documents;
mod draft;
mod error;
#[cfg(feature = "hdf5")]
mod hdf5;
mod idx;
mod json;
#[doc(hidden)]
pub mod ledger;
mod limits;
mod mat;
pub mod model;
#[cfg(feature = "hdf5")]
mod netcdf;
mod npy;
mod npz;
#[cfg(feature = "plot")]
pub mod plot;
#[cfg(feature = "automata")]
pub mod sequences;
mod source;
mod sparse;
mod table;
mod text;
#[cfg(feature = "automata")]
pub mod treebank;
#[cfg(feature = "automata")]
pub mod tu;

pub use array::list_arrays;
pub use array::{ArrayFile, Calendar, DateOrder, Labels, Mode, Order, Step, in_date_order};
pub use array::{check_array_path, save_array, save_bundle, save_labelled, save_table};
pub use atomic::write_atomically;
#[doc(hidden)]
pub use draft::hold_signals;
pub use error::{Error, ErrorKind, Result};
pub use model::{Metadata, ModelFile, Stored};
pub use npy::write_npy;
pub use sparse::{Positions, Sparse};
pub use table::{Cell, ReadOptions, write_csv, write_labelled_csv, write_table};
pub use table::{RowValue, TextColumn, read_text_column};
