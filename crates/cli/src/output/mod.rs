//! Where an answer goes: to a file, or to standard output.

mod array;
mod classes;
mod entries;
mod slices;
mod strings;
mod trees;

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use polyad_catalog::{Array, Dataset, Report, SparseArray, Usage, Verb};
use polyad_io::plot::Chart;
use polyad_io::{check_array_path, ledger, plot, write_atomically};

pub(crate) use array::save;

use crate::context::Context;
use crate::report;

pub(crate) struct Output<'a> {
    /// The file, unless it is standard output.
    path: Option<&'a Path>,
    json: bool,
}

impl<'a> Output<'a> {
    /// Checks, before the work is done, that `path` can take an answer to `verb`.
    pub(crate) fn new(path: Option<&'a Path>, verb: Verb, context: &Context) -> Result<Self> {
        if let Some(path) = path {
            match verb {
                Verb::Sample | Verb::Graph => {}
                Verb::Predict if has_extension(path, &trees::EXTENSIONS) => {}
                Verb::Plot => ensure!(
                    has_extension(path, &["svg"]),
                    Usage(format!(
                        "--plot writes SVG, so {} should end in .svg",
                        path.display()
                    ))
                ),
                _ => check_array_path(path)?,
            }
            check_destination(path)?;
        }
        Ok(Self {
            path,
            json: context.json,
        })
    }

    pub(crate) fn write(&self, answer: Dataset<'_>) -> Result<()> {
        let written = match answer {
            // What was read from a long table is written as one.
            Dataset::Array(array) if array.row_value.is_some() && is_table(self.path) => {
                entries::write(&SparseArray::of_dense(array, true)?, self.path, self.json)?
            }
            Dataset::Array(array) => array::write(array, self.path, self.json)?,
            Dataset::Sparse(found) => entries::write(&found, self.path, self.json)?,
            Dataset::Slices(found) => slices::write(found, self.path, self.json)?,
            Dataset::Classes(found) => classes::write(found, self.path, self.json)?,
            Dataset::Strings(drawn, alphabet) => {
                strings::write(&drawn, &alphabet, self.path, self.json)?
            }
            Dataset::Rankings(rows, alphabet) => {
                strings::rankings(&rows, &alphabet, self.path, self.json)?
            }
            Dataset::Diagram(graph) => strings::diagram(graph, self.path)?,
            Dataset::Charts(charts) => self.draw(&charts)?,
            Dataset::Trees(drawn, alphabet) => {
                trees::binary(&drawn, &alphabet, self.path, self.json)?
            }
            Dataset::Treebank(drawn) => trees::treebank(&drawn, self.path, self.json)?,
            Dataset::Sentences { words, parses } => {
                trees::parses(words, parses, self.path, self.json)?
            }
            _ => bail!("this answer has no file format"),
        };
        self.announce(written)
    }

    /// Writes `array`, and prints what was `found` on the way: on standard error, if standard output
    /// has the array as CSV.
    pub(crate) fn write_with(&self, array: Array<'_>, found: Report) -> Result<()> {
        match self.path {
            Some(_) => self.announce(array::write(array, self.path, self.json)?.join(found)),
            None if self.json => array::print_json(array, found),
            None => {
                report::print_aside(&found)?;
                self.write(array.into())
            }
        }
    }

    /// Saves `charts` as SVG, and tells what was written.
    pub(crate) fn draw(&self, charts: &[Chart]) -> Result<Report> {
        let path = self.path.context("charts need a file")?;
        let svg = plot::grid(charts, 2)?;
        write_atomically(path, |file| file.write_all(svg.as_bytes()))?;
        Ok(Report::of("charts", charts.len()))
    }

    fn announce(&self, written: Report) -> Result<()> {
        match self.path {
            Some(path) => report::print(
                &Report::of("output", path.display().to_string()).join(written),
                self.json,
            ),
            None => Ok(()),
        }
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

/// Whether an answer goes to standard output or to a file of delimited text.
fn is_table(path: Option<&Path>) -> bool {
    path.is_none_or(|path| has_extension(path, &["csv", "tsv"]))
}

/// Whether the name of `path` ends in one of `extensions`, perhaps before `.gz`.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let last = name.trim_end_matches(".gz").rsplit_once('.');
    last.is_some_and(|(_, last)| extensions.contains(&last))
}
