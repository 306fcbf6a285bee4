//! Files of mergeable statistics, whatever their kind.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use polyad_io::{Metadata, ModelFile, Stored};
use polyad_moments::{CrossMoments, Moments};
use polyad_regression::Statistics;

use crate::arrays::{INPUT_COLUMNS, RESPONSE_COLUMNS, check_destination};
use crate::context::Context;
use crate::model::{Model, finish};
use crate::report::Report;

/// `polyad merge`.
pub(crate) fn merge(paths: &[PathBuf], output: &Path, context: &Context) -> Result<()> {
    fn save(
        loaded: (impl Model + Stored, Metadata),
        output: &Path,
        context: &Context,
    ) -> Result<()> {
        finish(&loaded.0, Report::default(), loaded.1, output, context)
    }
    check_destination(output)?;
    let first = paths.first().map(ModelFile::open).transpose()?;
    match first.as_ref().map(ModelFile::kind) {
        Some(Moments::KIND) => save(load(paths, Moments::merge)?, output, context),
        Some(CrossMoments::KIND) => save(load(paths, CrossMoments::merge)?, output, context),
        _ => save(load(paths, Statistics::merge)?, output, context),
    }
}

/// The merged statistics of several files, and their column names.
pub(crate) fn load<S: Stored, E: Into<anyhow::Error>>(
    paths: &[PathBuf],
    merge: fn(&mut S, &S) -> Result<(), E>,
) -> Result<(S, Metadata)> {
    let (mut total, mut names) = (None, Metadata::new());
    for path in paths {
        let file = ModelFile::open(path)?;
        for (key, columns) in file
            .metadata()
            .iter()
            .filter(|(key, _)| [INPUT_COLUMNS, RESPONSE_COLUMNS].contains(&key.as_str()))
        {
            if names.entry(key).or_insert(columns.clone()) != columns {
                bail!(
                    "cannot merge {}: its {} differ from those before it",
                    path.display(),
                    key.replace('_', " ")
                );
            }
        }
        let part = file.load()?;
        match &mut total {
            Some(total) => merge(total, &part)
                .map_err(Into::into)
                .with_context(|| format!("cannot merge {}", path.display()))?,
            None => total = Some(part),
        }
    }
    Ok((total.context("there are no statistics")?, names))
}
