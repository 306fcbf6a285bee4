//! Samples of any order as the rows of a matrix, on their way in and out.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::Metadata;
use polyad_tensor_core::{Matrix, Tensor};

use crate::args::Reading;
use crate::arrays::{INPUT_COLUMNS, Input, Output, RESPONSE_COLUMNS, columns};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Slices};

/// Opens a file for a fit. Its columns follow the names under `key`, or else become those names.
pub(super) fn open(
    path: &Path,
    key: &str,
    names: &mut Metadata,
    context: &Context,
) -> Result<Input> {
    let input = context.open(path)?.matching_columns(names, key)?;
    if !names.contains_key(key) {
        input.record_columns(names, key);
    }
    Ok(input)
}

/// One finite row for each index of mode 0.
pub(super) fn flatten(x: Tensor) -> Result<Matrix> {
    x.view().check_finite()?;
    let rows = x.shape().first().copied().unwrap_or(1);
    Ok(Matrix::from_vec(rows, x.len() / rows, x.into_vec())?)
}

pub(super) fn read(input: Input) -> Result<Matrix> {
    let name = input.name();
    flatten(input.read()?).context(name)
}

/// Reads a file for a fitted model, with its columns in the order of the names under `key`.
pub(super) fn read_as(path: &Path, key: &str, call: &Call) -> Result<Matrix> {
    read(
        call.context
            .open(path)?
            .matching_columns(call.metadata, key)?,
    )
}

pub(super) fn inputs(path: &Path, call: &Call) -> Result<Matrix> {
    read_as(path, INPUT_COLUMNS, call)
}

/// The file of `transform`, which for these models holds whole samples.
pub(super) fn whole(slices: &Slices) -> Result<&Path> {
    ensure!(
        slices.mode == 0 && !slices.missing,
        Usage("this model takes whole samples along mode 0; leave out --mode and --missing".into())
    );
    Ok(&slices.input)
}

/// The files of `score`, which must be the `N` that `what` names.
pub(super) fn scored<'a, const N: usize>(
    paths: &'a [PathBuf],
    reading: Reading,
    what: &str,
) -> Result<&'a [PathBuf; N]> {
    ensure!(
        !reading.missing,
        Usage("this model has no --missing".into())
    );
    paths
        .try_into()
        .map_err(|_| Usage(format!("this model is scored on {what}")).into())
}

/// The inputs and the labels of `score`.
pub(super) fn scored_pair(
    paths: &[PathBuf],
    reading: Reading,
    call: &Call,
) -> Result<(Matrix, Matrix)> {
    let [x, y] = scored(paths, reading, "two files, as it was fitted")?;
    Ok((inputs(x, call)?, read_as(y, RESPONSE_COLUMNS, call)?))
}

/// Labels that must be one number for each sample.
pub(super) fn single(y: &Matrix) -> Result<&[f64]> {
    if y.cols() != 1 {
        bail!(
            "the labels have {} columns, but this model takes one number for each sample",
            y.cols()
        );
    }
    Ok(y.as_slice())
}

pub(super) fn write(rows: Matrix, names: Option<&[String]>, output: &Output) -> Result<()> {
    let shape = rows.shape();
    output.write(&rows.into_tensor(&shape)?, names)
}

/// Writes one number for each sample, under the name of the training labels if they had one.
pub(super) fn write_labels(labels: Vec<f64>, output: &Output, call: &Call) -> Result<()> {
    let names = columns(call.metadata, RESPONSE_COLUMNS);
    output.write(
        &Tensor::from_vec(&[labels.len()], labels)?,
        names.as_deref(),
    )
}

/// The `transform` that applies `map` to the samples.
pub(super) fn transform(
    slices: &Slices,
    output: &Output,
    call: &Call,
    map: impl FnOnce(&Matrix) -> polyad_moments::Result<Matrix>,
) -> Result<()> {
    write(map(&inputs(whole(slices)?, call)?)?, None, output)
}
