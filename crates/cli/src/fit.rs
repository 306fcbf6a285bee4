//! Runs a fit, and saves its model.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use polyad_catalog::{Call, Estimator, Fitted, Usage};
use polyad_io::{check_array_path, write_atomically};

use crate::context::Context;
use crate::output::{check_destination, save};
use crate::progress::watch;
use crate::report;

/// A parsed `fit` or `accumulate`.
pub(crate) struct Request {
    pub estimator: &'static Estimator,
    pub call: Call<'static>,
    /// The model file.
    pub output: PathBuf,
    /// The output ports that are wanted, with their files.
    pub further_outputs: Vec<(&'static str, PathBuf)>,
}

pub(crate) fn run(mut request: Request, context: &Context) -> Result<()> {
    check_destination(&request.output)?;
    for (name, path) in &request.further_outputs {
        check_destination(path)?;
        check_array_path(path)?;
        request.call.wanted.push(name);
    }
    let (fitted, mut arrays) = watch(request.call, |call| Fitted::fit(request.estimator, call))?;
    for (name, path) in &request.further_outputs {
        let Some(array) = arrays.extract_if(.., |array| array.name == *name).next() else {
            bail!(Usage(format!(
                "this fit has no {name} for {}",
                path.display()
            )));
        };
        save(path, array)?;
    }
    finish(&fitted, &request.output, context)
}

/// Saves `fitted`, and prints what it is and what its fit found.
pub(crate) fn finish(fitted: &Fitted, path: &Path, context: &Context) -> Result<()> {
    let bytes = fitted.to_bytes()?;
    write_atomically(path, |file| file.write_all(&bytes))?;
    report::print(&fitted.report(), context.json)
}
