//! Data with its names, as the readers and Python give it and as the verbs answer.

mod align;
mod array;
mod bags;
mod classes;
mod dataset;
mod density;
mod documents;
mod graphs;
mod input;
mod note;
mod ragged;
mod slabs;
mod slices;
mod sparse;
mod strings;
mod trees;
mod values;

pub use align::pair_rows;
pub(crate) use align::{Alignment, Unseen, match_modes, pair_with, place_of};
pub use array::{Array, Pass};
pub(crate) use array::{label_of, labelled, per_component};
pub(crate) use bags::Bags;
pub use classes::{Classes, Classified};
pub use dataset::{Dataset, Diagram, Ragged, Slices};
pub(crate) use density::cells;
pub use documents::{Documents, SparseRows};
pub(crate) use graphs::Graphs;
pub use input::{Input, Reading};
pub use note::{Listener, Note};
pub(crate) use ragged::{Stack, Vectors};
pub(crate) use slabs::explain_nan;
pub use slabs::is_beyond_memory;
pub(crate) use sparse::AnyTensor;
pub use sparse::SparseArray;
pub use values::Values;
