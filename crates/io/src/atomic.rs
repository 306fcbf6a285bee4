//! Replacing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Longer chains of symbolic links are loops, which the system reports when it meets them.
const MAX_LINKS: usize = 40;

/// Creates or replaces the file at `path` with what `write` writes.
///
/// The bytes go to a temporary file in the same folder, which is synced and then renamed. A
/// replaced file keeps its permissions, and a symbolic link is followed. Pipes, devices and open
/// descriptors such as `/dev/stdout` cannot be replaced, so they are written directly.
///
/// # Errors
/// Any error of `write` or of the system. An existing file is then as it was.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    let written = replaceable(path).and_then(|target| match target {
        Some(target) => replace(&target, write),
        None => fill(&File::options().append(true).open(path)?, write),
    });
    written.map_err(|error| Error::from(error).in_file(path))
}

/// The regular file, existing or not, that `path` leads to.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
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

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Created by hand, because `tempfile`'s own files are readable by their owner alone.
    let temporary = tempfile::Builder::new()
        .prefix(".polyad-")
        .make_in(folder(path), |name| File::create_new(name))?;
    let file = temporary.as_file();
    if let Ok(old) = fs::metadata(path) {
        file.set_permissions(old.permissions())?;
    }
    fill(file, write)?;
    file.sync_all()?;
    temporary.persist(path)?;
    // Makes the rename durable where folders can be synced; the new file is in place either way.
    let _ = File::open(folder(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    writer.flush()
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
