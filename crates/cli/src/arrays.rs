//! Arrays on their way in and out.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{ArrayFile, Metadata, Order, ledger, save_array, write_csv};
use polyad_tensor_core::{Precision, Real, Tensor};
use serde_json::{Value, json};

use crate::context::Context;
use crate::report::Report;
use crate::terminal;

/// The keys in a model file's metadata of the tables' column names.
pub(crate) const INPUT_COLUMNS: &str = "input_columns";
pub(crate) const RESPONSE_COLUMNS: &str = "response_columns";
/// The entries that are read at once.
pub(crate) const BATCH_ENTRIES: usize = 1 << 21;

/// An array file and its name.
pub(crate) struct Input {
    path: PathBuf,
    file: ArrayFile,
}

impl Input {
    pub(crate) fn new(path: &Path, file: ArrayFile) -> Self {
        Self {
            path: path.to_owned(),
            file,
        }
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(crate) fn precision(&self) -> Precision {
        self.file.precision()
    }

    /// The size of mode 0.
    pub(crate) fn rows(&self) -> usize {
        self.file.shape().first().copied().unwrap_or(1)
    }

    /// The entries of each row in the file.
    pub(crate) fn width(&self) -> usize {
        self.file.shape().iter().skip(1).product()
    }

    pub(crate) fn with_row_shape(self, shape: &[usize], order: Option<Order>) -> Result<Self> {
        Ok(Self {
            file: self.file.fold_rows(shape, order)?,
            ..self
        })
    }

    /// Keeps the file's column names, if it has any, under `key`.
    pub(crate) fn record_columns(&self, metadata: &mut Metadata, key: &str) {
        if let Some(columns) = self.file.columns() {
            metadata.insert(key.to_owned(), json!(columns));
        }
    }

    /// Reads the columns in the order of the names recorded under `key`, if both sides have names.
    pub(crate) fn matching_columns(self, metadata: &Metadata, key: &str) -> Result<Self> {
        let (Some(expected), Some(found)) = (columns(metadata, key), self.file.columns()) else {
            return Ok(self);
        };
        if expected == found {
            return Ok(self);
        }
        let path = self.path.display();
        let place = |name: &String| match found.iter().filter(|&other| other == name).count() {
            0 | 1 => found
                .iter()
                .position(|other| other == name)
                .with_context(|| {
                    format!("{path}: there is no column {name:?}, which the model was fitted on")
                }),
            _ => bail!(
                "{path}: the columns differ from the model's, and {name:?} names more than one"
            ),
        };
        let order = expected.iter().map(place).collect::<Result<Vec<_>>>()?;
        if order.len() < found.len() {
            eprintln!(
                "note: {path}: using the model's {} columns of the {}",
                order.len(),
                found.len()
            );
        }
        Ok(Self {
            file: self.file.take_columns(&order)?,
            ..self
        })
    }

    /// The next `rows` rows.
    pub(crate) fn next_batch<T: Real>(&mut self, rows: usize) -> Result<Tensor<T>> {
        self.file
            .next_batch(rows)?
            .with_context(|| format!("{} has no more rows", self.path.display()))
    }

    pub(crate) fn read<T: Real>(self) -> Result<Tensor<T>> {
        Ok(self.file.read()?)
    }
}

/// The column names recorded under `key`.
pub(crate) fn columns(metadata: &Metadata, key: &str) -> Option<Vec<String>> {
    serde_json::from_value(metadata.get(key)?.clone()).ok()
}

/// Where a command's array goes: to a file, or to standard output.
pub(crate) struct Output<'a> {
    path: Option<&'a Path>,
    json: bool,
}

impl<'a> Output<'a> {
    /// Checks `path` before the work is done.
    pub(crate) fn new(path: Option<&'a Path>, context: &Context) -> Result<Self> {
        let output = Self::reserved(path, context)?;
        path.into_iter().try_for_each(check_destination)?;
        Ok(output)
    }

    /// As [`new`](Self::new), for a `path` that has passed [`check_destination`].
    pub(crate) fn reserved(path: Option<&'a Path>, context: &Context) -> Result<Self> {
        path.into_iter().try_for_each(polyad_io::check_array_path)?;
        Ok(Self {
            path,
            json: context.json,
        })
    }

    /// As [`new`](Self::new), for a result that may also be trees.
    pub(crate) fn of_prediction(path: Option<&'a Path>, context: &Context) -> Result<Self> {
        match path {
            Some(trees) if crate::trees::names_trees(trees) => {
                check_destination(trees).map(|()| Self {
                    path,
                    json: context.json,
                })
            }
            _ => Self::new(path, context),
        }
    }

    /// The file, unless it is standard output.
    pub(crate) fn path(&self) -> Option<&'a Path> {
        self.path
    }

    pub(crate) fn write<T: Real>(
        &self,
        array: &Tensor<T>,
        columns: Option<&[String]>,
    ) -> Result<()> {
        if let Some(path) = self.path {
            save_array(path, array.view(), columns)?;
            return Report::default()
                .put("output", path.display().to_string())
                .shape("shape", array.shape())
                .print(self.json);
        }
        if !self.json {
            return Ok(terminal::print(|out| {
                write_csv(out, array.view(), columns)
            })?);
        }
        let width = array.shape().iter().skip(1).product();
        let row = |row: &[T]| row.iter().map(|value| value.to_f64()).collect();
        let rows: Vec<Value> = array.as_slice().chunks(width).map(row).collect();
        let table = json!({ "shape": array.shape(), "rows": rows });
        Ok(terminal::print(|out| writeln!(out, "{table}"))?)
    }
}

/// Checks, before any long work, that `path` can be written, and reserves it for one output. An
/// input that turns out to be the same file is then refused as it is opened.
pub(crate) fn check_destination(path: &Path) -> Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        bail!(
            "cannot write {}: there is no folder {}",
            path.display(),
            folder.display()
        );
    }
    ensure!(
        !path.is_dir(),
        "cannot write {}: it is a folder",
        path.display()
    );
    Ok(ledger::reserve(path)?)
}
