//! Arrays in any format: choosing the reader by content, and the writer by name.

mod calendar;
pub(crate) mod date_order;
pub(crate) mod dates;
mod file;
mod folder;
pub(crate) mod format;
pub(crate) mod loaded;
pub(crate) mod member;
pub(crate) mod mode;
mod parse_labels;
mod positions;
mod rows;
pub(crate) mod save;
mod series;
mod summary;

pub use calendar::{Calendar, Step};
pub use date_order::DateOrder;
pub use file::ArrayFile;
pub use folder::list_arrays;
#[cfg(feature = "moments")]
pub(crate) use format::Format;
pub(crate) use loaded::{Content, Loaded, numeric_labels, only_axis};
pub(crate) use member::choose_member;
#[cfg(feature = "moments")]
pub(crate) use member::split_member;
pub use mode::{Labels, Mode};
pub use rows::Order;
pub use save::{check_array_path, save_array, save_bundle, save_labelled, save_table};
pub use series::in_date_order;
