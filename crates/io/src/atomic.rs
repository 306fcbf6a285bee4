//! Replacing a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::destination::{check_writable, folder, replaceable};
use crate::{Error, Result, draft, ledger};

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
