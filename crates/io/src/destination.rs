//! The file that a path leads to, and whether it may be replaced.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Longer chains of symbolic links are loops, which the system reports when it meets them.
const MAX_LINKS: usize = 40;

/// The regular file, existing or not, that `path` leads to.
pub(crate) fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        // The file behind a descriptor may be regular, but its owner would not see a new one.
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            break;
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder(&path).join(fs::read_link(&path)?),
            Ok(found) => return Ok(found.is_file().then_some(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

/// A rename asks only the folder's leave, so the file's own is asked here.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(old) if old.permissions().readonly() => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the file is read-only; choose another name, or make it writable",
        )),
        Ok(_) => File::options().write(true).open(path).map(drop),
        Err(_) => Ok(()),
    }
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
