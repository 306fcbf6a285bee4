//! The catalog, as a face calls it.

mod alignment;
mod files;
mod tables;
