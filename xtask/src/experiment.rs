//! What an experiment declares, and what it is given when it runs.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;

use crate::data::{DataSet, Store};
use crate::outcome::Outcome;

/// One reproducible result.
#[derive(Debug)]
pub struct Experiment {
    /// The name on the command line, in `kebab-case`.
    pub name: &'static str,
    /// The heading in the report.
    pub title: &'static str,
    /// What is measured and how, in a few sentences.
    pub protocol: &'static str,
    /// The real data that it reads.
    pub data: &'static [Need],
    /// Runs it.
    pub run: fn(&Context) -> Result<Outcome>,
}

/// How much an experiment depends on a data set.
#[derive(Debug, Clone, Copy)]
pub enum Need {
    /// Without the data the experiment does not run.
    Required(&'static DataSet),
    /// Without the data it leaves out the part that the text names, and the report says so.
    Optional(&'static DataSet, &'static str),
}

impl Need {
    /// The data set in question.
    pub fn set(self) -> &'static DataSet {
        match self {
            Self::Required(set) | Self::Optional(set, _) => set,
        }
    }
}

/// The size of the run, the data and the progress bar.
#[derive(Debug)]
pub struct Context {
    pub(crate) quick: bool,
    pub(crate) store: Store,
    pub(crate) bar: ProgressBar,
}

impl Context {
    /// Whether `--quick` was given.
    pub fn is_quick(&self) -> bool {
        self.quick
    }

    /// `full`, or `quick` under `--quick`.
    pub fn full_or_quick<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// Whether every file of `set` is there.
    pub fn has(&self, set: &DataSet) -> bool {
        self.store.has(set)
    }

    /// The folder that holds `set`.
    ///
    /// # Errors
    /// If one of its files is missing.
    pub fn folder(&self, set: &DataSet) -> Result<PathBuf> {
        ensure!(self.has(set), self.store.describe_missing(set));
        Ok(self.store.folder(set))
    }

    /// Yields `steps`, and fills the progress bar as they are taken. For outermost loops.
    pub fn progress<I>(&self, steps: I) -> impl Iterator<Item = I::Item>
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let steps = steps.into_iter();
        self.bar.set_length(steps.len() as u64);
        (0..).zip(steps).map(|(done, step)| {
            self.bar.set_position(done);
            step
        })
    }

    /// Says beside the progress bar what is being done.
    pub fn status(&self, message: impl Into<String>) {
        self.bar.set_message(message.into());
    }
}
