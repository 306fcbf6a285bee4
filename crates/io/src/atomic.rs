//! Replacing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result, draft, ledger};

/// Longer chains of symbolic links are loops, which the system reports when it meets them.
const MAX_LINKS: usize = 40;

/// Creates or replaces the file at `path` with what `write` writes.
///
/// The bytes go to a temporary file in the same folder, which is synced and then renamed. On
/// Linux it has no name until it is whole, so a process that is ended leaves nothing behind. A
/// replaced file keeps its permissions, and a symbolic link is followed. Pipes, devices and open
/// descriptors such as `/dev/stdout` cannot be replaced, so they are written directly.
///
/// # Errors
/// A read-only file, or any error of `write` or of the system. An existing file is then as it
/// was.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    ledger::note_output(path)?;
    let written = replaceable(path).and_then(|target| match target {
        Some(target) => replace(&target, write),
        None => fill(&File::options().append(true).open(path)?, write),
    });
    written.map_err(|error| Error::from(error).in_file(path))?;
    ledger::note_replacement(path);
    Ok(())
}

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

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    check_writable(path)?;
    draft::publish(folder(path), path, |file| {
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        fill(file, write)?;
        file.sync_all()
    })?;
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
