//! Data with its names, as the readers and Python give it and as the verbs answer.

mod align;
mod array;
mod bags;
mod classes;
mod dataset;
mod documents;
mod input;
mod note;
mod strings;
mod values;

pub use align::pair_rows;
pub(crate) use align::{Alignment, match_modes, pair, place_of};
pub use array::Array;
pub(crate) use bags::Bags;
pub use classes::{Classes, Classified};
pub use dataset::{Dataset, Diagram};
pub use documents::{Documents, SparseRows};
pub use input::{Input, Reading};
pub use note::{Listener, Note};
pub use values::Values;
