//! A list of the positions at which a tensor's values are wanted.

use crate::Mode;

/// Positions in a tensor, in the order of a file's rows. They may repeat.
///
/// ```
/// use polyad_io::{Positions, ReadOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("wanted.csv");
/// std::fs::write(&path, "user,film\nBo,Up\nAl,Up\n")?;
/// let wanted = Positions::read(&path, 2, &ReadOptions::default().modes(["user", "film"]))?;
/// assert_eq!(wanted.indices, [1, 0, 0, 0]);
/// # Ok::<(), polyad_io::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Positions {
    /// The modes, with the labels that the rows of a table have.
    pub modes: Vec<Mode>,
    /// The indices of each row in turn, one for each mode and counted from 0.
    pub indices: Vec<u32>,
    /// The number that the file gives to the first index of a mode.
    pub first_index: u32,
    /// What was skipped or assumed, in words for the user.
    pub notes: Vec<String>,
}
