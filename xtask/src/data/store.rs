//! The folder in which data sets are kept.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{DataFile, DataSet, sha256};

/// A folder with one subfolder for each data set.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The store at `root`, which need not exist yet.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The store that `POLYAD_DATA` names, or else `target/data`.
    pub fn from_env() -> Self {
        match env::var_os("POLYAD_DATA") {
            Some(root) if !root.is_empty() => Self::new(root),
            _ => Self::new(crate::target_folder().join("data")),
        }
    }

    /// The folder that holds all the sets.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of `set`.
    pub fn folder(&self, set: &DataSet) -> PathBuf {
        self.root.join(set.name)
    }

    /// Whether every file of `set` is there.
    pub fn has(&self, set: &DataSet) -> bool {
        self.missing(set).is_empty()
    }

    /// The names of the files of `set` that are there, but not with the expected content.
    pub fn altered(&self, set: &DataSet) -> Vec<String> {
        self.names_where(set, |path, file| {
            fs::read(path).is_ok_and(|content| {
                !super::download::unpacked(content).is_ok_and(|plain| sha256(&plain) == file.sha256)
            })
        })
    }

    /// Says which files of an incomplete `set` are missing.
    pub(crate) fn describe_missing(&self, set: &DataSet) -> String {
        let missing = self.missing(set);
        let folder = self.folder(set);
        if missing.len() == (set.files)().len() {
            format!("the {} data is not in {}", set.name, folder.display())
        } else {
            format!("{} lacks {}", folder.display(), missing.join(", "))
        }
    }

    fn missing(&self, set: &DataSet) -> Vec<String> {
        self.names_where(set, |path, _| !path.is_file())
    }

    fn names_where(&self, set: &DataSet, test: impl Fn(&Path, &DataFile) -> bool) -> Vec<String> {
        let folder = self.folder(set);
        let files = (set.files)().into_iter();
        files
            .filter(|file| test(&folder.join(&file.name), file))
            .map(|file| file.name)
            .collect()
    }
}
