//! Arrays in any format: choosing the reader by content, and the writer by name.

mod file;
mod format;
mod member;
mod mode;
pub(crate) mod save;

pub use file::ArrayFile;
pub(crate) use member::choose_member;
pub use mode::{Labels, Mode};
pub use save::{check_array_path, save_array, save_bundle};
