//! The files that one run of a command reads and writes, kept so that it overwrites none of them.
//!
//! Every reader and every save of this crate reports here, so no name, link or flag gets round it.
//! Nothing is kept until [`start`], because a long-lived program may well save over what it read.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::destination::{check_writable, replaceable};
use crate::{Error, ErrorKind, Result};

static LEDGER: OnceLock<Mutex<HashMap<Identity, Role>>> = OnceLock::new();

/// What all names of a file have in common.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Inode { device: u64, number: u64 },
    /// The path without links, for a file that is yet to be made.
    Place(PathBuf),
}

impl Identity {
    /// `None` for a terminal or another device, which holds nothing that could be lost.
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        if let Ok(file) = fs::metadata(path) {
            use std::os::unix::fs::{FileTypeExt, MetadataExt};

            let kind = file.file_type();
            return (kind.is_file() || kind.is_fifo()).then(|| Self::Inode {
                device: file.dev(),
                number: file.ino(),
            });
        }
        let target = replaceable(path).ok()??;
        let place = fs::canonicalize(&target).ok().or_else(|| {
            Some(
                fs::canonicalize(target.parent()?)
                    .ok()?
                    .join(target.file_name()?),
            )
        });
        place.map(Self::Place)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Reserved,
    Written,
}

/// Keeps the ledger for the rest of the process.
pub fn start() {
    LEDGER.get_or_init(Mutex::default);
}

/// Names an output in advance, so that a clash shows before any long work.
///
/// # Errors
/// [`ErrorKind::OutputIsInput`], [`ErrorKind::RepeatedOutput`], or a file that is read-only.
pub fn reserve(path: &Path) -> Result<()> {
    enter(path, Role::Reserved)?;
    replaceable(path)
        .and_then(|target| target.map_or(Ok(()), |target| check_writable(&target)))
        .map_err(|error| Error::from(error).in_file(path))
}

/// Whether an output is the file or the pipe behind `path`.
pub fn is_output(path: &Path) -> bool {
    let role = LEDGER
        .get()
        .zip(Identity::of(path))
        .and_then(|(ledger, file)| {
            let ledger = ledger.lock().unwrap_or_else(PoisonError::into_inner);
            ledger.get(&file).copied()
        });
    role.is_some_and(|role| role != Role::Input)
}

pub(crate) fn note_input(path: &Path) -> Result<()> {
    enter(path, Role::Input)
}

pub(crate) fn note_output(path: &Path) -> Result<()> {
    enter(path, Role::Written)
}

/// A save gives `path` a new inode, which is as much an output as the old one.
pub(crate) fn note_replacement(path: &Path) {
    let _ = enter(path, Role::Written);
}

fn enter(path: &Path, role: Role) -> Result<()> {
    let Some((ledger, file)) = LEDGER
        .get()
        .and_then(|ledger| Some((ledger, Identity::of(path)?)))
    else {
        return Ok(());
    };
    let mut ledger = ledger.lock().unwrap_or_else(PoisonError::into_inner);
    let clash = match (ledger.get(&file), role) {
        (None, _) | (Some(Role::Input), Role::Input) | (Some(Role::Reserved), Role::Written) => {
            ledger.insert(file, role);
            return Ok(());
        }
        (Some(Role::Input), _) | (_, Role::Input) => ErrorKind::OutputIsInput,
        _ => ErrorKind::RepeatedOutput,
    };
    Err(Error::from(clash).in_file(path))
}
