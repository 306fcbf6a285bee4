//! Fetching files with `curl`, and keeping only those with the right checksum.

use std::fs;
use std::io::Read;
use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

use super::set::Origin;
use super::{DataFile, Store, sha256};

/// Fills a [`Store`].
#[derive(Debug)]
pub struct Downloader<'a> {
    store: &'a Store,
    mirror: Option<&'a str>,
}

impl<'a> Downloader<'a> {
    /// A downloader into `store`. With a `mirror`, it asks only for `<mirror>/<set>/<file>`.
    pub fn new(store: &'a Store, mirror: Option<&'a str>) -> Self {
        Self { store, mirror }
    }

    /// Puts `file` into the folder of the set named `set`, unless it is there already.
    ///
    /// # Errors
    /// If no address, or no derivation, gives content with the right checksum. Nothing is written
    /// then.
    pub fn fetch(&self, set: &str, file: &DataFile) -> Result<()> {
        let folder = self.store.root().join(set);
        let path = folder.join(&file.name);
        if path.is_file() {
            return Ok(());
        }
        let content = match (&file.origin, self.mirror) {
            (Origin::Fetched(addresses), None) => first_good_copy(addresses, &file.sha256),
            (Origin::Joined(parts), None) => {
                join(parts).and_then(|content| verified(content, &file.sha256))
            }
            (Origin::Converted { address, convert }, None) => curl(address)
                .and_then(convert)
                .and_then(|content| verified(content, &file.sha256))
                .with_context(|| address.clone()),
            (Origin::Fetched(_) | Origin::Joined(_) | Origin::Converted { .. }, Some(mirror)) => {
                let address = format!("{}/{set}/{}", mirror.trim_end_matches('/'), file.name);
                first_good_copy(&[address], &file.sha256)
            }
            (Origin::Derived { original, derive }, _) => derive(&folder.join(original))
                .and_then(|content| verified(content, &file.sha256))
                .with_context(|| format!("deriving it from {original}")),
        };
        let content = content.with_context(|| format!("cannot get {set}/{}", file.name))?;

        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(polyad_io::write_atomically(&path, |out| {
            if !file.name.ends_with(".gz") {
                return out.write_all(&content);
            }
            let mut packer = GzEncoder::new(out, Compression::default());
            packer
                .write_all(&content)
                .and_then(|()| packer.try_finish())
        })?)
    }
}

fn first_good_copy(addresses: &[String], expected: &str) -> Result<Vec<u8>> {
    let mut failures = Vec::new();
    for address in addresses {
        let copy = curl(address).and_then(unpacked);
        match copy.and_then(|content| verified(content, expected)) {
            Ok(content) => return Ok(content),
            Err(error) => failures.push(format!("{address}: {error:#}")),
        }
    }
    bail!(failures.join("; "))
}

fn join(parts: &[String]) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    for address in parts {
        let part = curl(address).with_context(|| address.clone())?;
        content.extend(part.trim_ascii().iter().chain(b"\n\n"));
    }
    Ok(content)
}

fn curl(address: &str) -> Result<Vec<u8>> {
    let mut curl = Command::new("curl");
    curl.args([
        "--fail",
        "--silent",
        "--show-error",
        "--location",
        "--globoff",
    ]);
    // Gives up on a stalled server, but not on a slow one.
    curl.args([
        "--connect-timeout",
        "30",
        "--speed-limit",
        "1",
        "--speed-time",
        "60",
    ]);
    if address.starts_with("http://127.0.0.1:") {
        curl.args(["--noproxy", "127.0.0.1"]);
    }
    let output = curl.args(["--url", address]).output();
    let output = output.context("cannot run curl, which downloads need")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", complaint.trim());
    Ok(output.stdout)
}

pub(super) fn unpacked(content: Vec<u8>) -> Result<Vec<u8>> {
    const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
    if !content.starts_with(GZIP_MAGIC) {
        return Ok(content);
    }
    let mut plain = Vec::new();
    MultiGzDecoder::new(content.as_slice())
        .read_to_end(&mut plain)
        .context("damaged gzip data")?;
    Ok(plain)
}

fn verified(content: Vec<u8>, expected: &str) -> Result<Vec<u8>> {
    let found = sha256(&content);
    ensure!(found == expected, "the sha256 is {found}, not {expected}");
    Ok(content)
}
