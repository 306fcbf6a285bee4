//! Reading samples in batches, and the files of moments that come of it.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_moments::{CrossMoments, Moments};
use polyad_tensor_core::Tensor;

use super::{describe, samples};
use crate::arrays::{BATCH_ENTRIES, INPUT_COLUMNS, Input, check_destination};
use crate::context::Context;
use crate::model::{Model, finish, listed, named};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
#[group(skip)]
pub(crate) struct AccumulateArgs {
    /// The samples, in one or more files
    #[arg(value_name = "X", required = true)]
    files: Vec<PathBuf>,
    /// The statistics file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl AccumulateArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let (inputs, names) = open_all(&self.files, context)?;
        finish(
            &accumulate(2, inputs)?,
            Report::default(),
            names,
            &self.output,
            context,
        )
    }
}

/// Opens `paths`, with the columns of all in the order of the first that names them.
pub(super) fn open_all(paths: &[PathBuf], context: &Context) -> Result<(Vec<Input>, Metadata)> {
    let mut names = Metadata::new();
    let inputs = paths
        .iter()
        .map(|path| samples::open(path, INPUT_COLUMNS, &mut names, context))
        .collect::<Result<_>>()?;
    Ok((inputs, names))
}

/// The moments up to `order` of all `inputs`, of which one batch is held at a time.
pub(super) fn accumulate(order: usize, inputs: Vec<Input>) -> Result<Moments> {
    let (mut moments, total) = (
        Moments::new(order)?,
        inputs
            .iter()
            .map(Input::rows)
            .fold(0, usize::saturating_add),
    );
    watch(|observer| {
        for mut input in inputs {
            let rows = (BATCH_ENTRIES / input.width()).max(1);
            for first in (0..input.rows()).step_by(rows) {
                observer.report("reading samples", moments.count() as usize, total, None)?;
                let batch = samples::flatten(input.next_batch(rows)?);
                batch
                    .and_then(|batch| Ok(moments.update(batch.view())?))
                    .with_context(|| match first {
                        0 => input.name(),
                        _ => format!("{}, counting from row {first}", input.name()),
                    })?;
            }
        }
        Ok(moments)
    })
}

impl Model for Moments {
    fn describe(&self) -> Report {
        describe("moments", self.mean().map_or(0, |mean| mean.len())).put("samples", self.count())
    }

    fn commands(&self) -> &'static str {
        "`merge` and `fit pca --from-stats`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", &self.mean()?)?,
            named("covariance", &self.covariance()?)?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Err(self.unsupported("inspect --plot"))
    }
}

impl Model for CrossMoments {
    fn describe(&self) -> Report {
        describe("cross-moments", self.mean().map_or(0, |mean| mean.len()))
            .put("outputs", self.outputs())
            .put("samples", self.count())
    }

    fn commands(&self) -> &'static str {
        "`merge`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let held =
            (0..=4).map_while(|order| Some((format!("cross_{order}"), self.cross(order).ok()?)));
        Ok([listed("mean", &self.mean()?)?]
            .into_iter()
            .chain(held)
            .collect())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Err(self.unsupported("inspect --plot"))
    }
}
