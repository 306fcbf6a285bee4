//! One real value for each string or picture, and the baseline that predicts their mean.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use polyad_io::Metadata;
use polyad_tensor_core::Tensor;

use crate::args::Reading;
use crate::arrays::Output;
use crate::context::Context;
use crate::failure::Usage;
use crate::report::Report;

/// The key in a model file's metadata of the mean training value.
const MEAN: &str = "mean_value";

/// The finite values of `count` inputs, as one column or one row.
pub(crate) fn read(path: &Path, count: usize, what: &str, context: &Context) -> Result<Vec<f64>> {
    let input = context.open(path)?;
    let (name, rows, width) = (input.name(), input.rows(), input.width());
    ensure!(
        rows == 1 || width == 1,
        "{name}: there are {width} columns, but this model takes one value for each of the {what}"
    );
    ensure!(
        rows * width == count,
        "{name}: there are {} values for {count} {what}",
        rows * width
    );
    let values: Tensor = input.read()?;
    values.view().check_finite().context(name)?;
    Ok(values.into_vec())
}

pub(crate) fn write(values: Vec<f64>, output: &Output) -> Result<()> {
    output.write(&Tensor::from_vec(&[values.len()], values)?, None)
}

/// Keeps the baseline of these training values.
pub(crate) fn record(values: &[f64], metadata: &mut Metadata) {
    let mean: f64 = values.iter().map(|value| value / values.len() as f64).sum();
    metadata.insert(MEAN.to_owned(), mean.into());
}

/// A model's error under `key`, and that of the baseline if one was kept.
pub(crate) fn errors(key: &str, rmse: f64, values: &[f64], metadata: &Metadata) -> Report {
    let baseline = |mean: f64| {
        values
            .iter()
            .fold(0.0, |sum, value| (value - mean).hypot(sum))
            / (values.len() as f64).sqrt()
    };
    Report::default().put(key, rmse).put(
        "baseline_rmse",
        metadata
            .get(MEAN)
            .and_then(|mean| mean.as_f64())
            .map(baseline),
    )
}

/// Refuses the flags of regressions.
pub(crate) fn refuse(reading: Reading) -> Result<()> {
    ensure!(
        reading.start == 0 && !reading.missing,
        Usage("this model has no --start and no --missing".into())
    );
    Ok(())
}
