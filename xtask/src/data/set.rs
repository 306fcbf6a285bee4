//! The description of a data set and of its files.

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

/// Files that belong together, and the terms on which they are published.
#[derive(Debug)]
pub struct DataSet {
    /// The name of its folder.
    pub name: &'static str,
    /// What it holds, in a few words.
    pub title: &'static str,
    /// Who made it.
    pub credit: &'static str,
    /// Its licence, shown before a download.
    pub terms: &'static str,
    /// The publisher's page.
    pub homepage: &'static str,
    /// Its files. One that is derived comes after its original.
    pub files: fn() -> Vec<DataFile>,
}

/// Makes the content of a file from the original at a path.
pub type Derivation = fn(&Path) -> Result<Vec<u8>>;

/// Makes the content of a file from that of a download.
pub(super) type Conversion = fn(Vec<u8>) -> Result<Vec<u8>>;

/// One file of a data set.
#[derive(Debug, Clone)]
pub struct DataFile {
    pub(super) name: String,
    pub(super) sha256: String,
    pub(super) origin: Origin,
}

#[derive(Debug, Clone)]
pub(super) enum Origin {
    Fetched(Vec<String>),
    Joined(Vec<String>),
    Converted {
        address: String,
        convert: Conversion,
    },
    Derived {
        original: String,
        derive: Derivation,
    },
}

impl DataFile {
    /// A file that is at each of `addresses`, plain or gzipped. `sha256` is that of the plain file.
    pub fn fetched(name: &str, sha256: &str, addresses: impl IntoIterator<Item = String>) -> Self {
        Self {
            name: name.to_owned(),
            sha256: sha256.to_owned(),
            origin: Origin::Fetched(addresses.into_iter().collect()),
        }
    }

    /// The texts at the addresses `parts` in turn, each trimmed and followed by a blank line. A
    /// mirror holds the result.
    pub fn joined(name: &str, sha256: &str, parts: impl IntoIterator<Item = String>) -> Self {
        Self {
            origin: Origin::Joined(parts.into_iter().collect()),
            ..Self::fetched(name, sha256, [])
        }
    }

    /// What `convert` makes of the download from `address`, which is not kept. A mirror holds the
    /// result.
    pub(super) fn converted(
        name: &str,
        sha256: &str,
        address: String,
        convert: Conversion,
    ) -> Self {
        Self {
            origin: Origin::Converted { address, convert },
            ..Self::fetched(name, sha256, [])
        }
    }

    /// A file that `derive` makes from `original`, another file of the same set.
    pub fn derived(name: &str, sha256: &str, original: &str, derive: Derivation) -> Self {
        let original = original.to_owned();
        Self {
            name: name.to_owned(),
            sha256: sha256.to_owned(),
            origin: Origin::Derived { original, derive },
        }
    }

    /// Its name inside the folder of the set.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// The address of `path` in a GitHub repository, at a commit, tag or branch.
pub(super) fn github(repository: &str, revision: &str, path: &str) -> String {
    format!("https://raw.githubusercontent.com/{repository}/{revision}/{path}")
}

/// The `(name, sha256)` pairs in the output of `sha256sum`.
pub(super) fn checksums(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = listing.lines().filter_map(|line| line.split_once("  "));
    pairs.map(|(sha256, name)| (name, sha256))
}

/// The SHA-256 of `content`, in lower-case hexadecimal.
pub fn sha256(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}
