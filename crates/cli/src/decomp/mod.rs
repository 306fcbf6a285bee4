//! `tucker`, `cp`, `tt`, `symmetric` and `robust-pca`, and what they share.

mod cp;
mod evidence;
mod robust;
mod symmetric;
mod train;
mod tucker;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_io::Metadata;
use polyad_tensor_core::{Precision, Real, ShapeDisplay, Tensor, TensorRef, distance};

pub(crate) use cp::CpArgs;
pub(crate) use robust::RobustArgs;
pub(crate) use symmetric::SymmetricArgs;
pub(crate) use train::TrainArgs;
pub(crate) use tucker::TuckerArgs;

use crate::arrays::{Input, Output, check_destination, columns};
use crate::context::{Context, in_precision};
use crate::failure::Usage;
use crate::model::Call;
use crate::report::Report;

/// The key in a model file's metadata of a table's column names.
const COLUMNS: &str = "columns";
/// A smaller error than this is out of the reach of `f32`, or nearly.
const SINGLE_REACH: f64 = 1e-5;

#[derive(Args)]
struct Files {
    /// The tensor
    x: PathBuf,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl Files {
    /// The tensor, the precision in which it can be fitted to `max_error`, and the names to keep.
    fn open(
        &self,
        max_error: Option<f64>,
        context: &Context,
    ) -> Result<(Input, Precision, Metadata)> {
        check_destination(&self.output)?;
        let (input, mut metadata) = (context.open_shaped(&self.x)?, Metadata::new());
        input.record_columns(&mut metadata, COLUMNS);
        let needs_double =
            !context.has_precision() && max_error.is_some_and(|error| error < SINGLE_REACH);
        let precision = if needs_double {
            Precision::Double
        } else {
            context.precision(&[&input])
        };
        Ok((input, precision, metadata))
    }
}

/// Points to `--missing` when a NaN stops a method that has it.
fn suggest_missing(error: polyad_decomp::Error) -> anyhow::Error {
    match error {
        polyad_decomp::Error::Tensor(polyad_tensor_core::Error::NonFinite { value, .. })
            if value.is_nan() =>
        {
            anyhow::anyhow!("{error}; --missing treats NaN as a gap")
        }
        error => error.into(),
    }
}

fn describe<T: Real>(method: &str, shape: &[usize], ranks: Report, parameters: usize) -> Report {
    let entries: f64 = shape.iter().map(|&size| size as f64).product();
    Report::default()
        .put("method", method)
        .put("precision", T::PRECISION.to_string())
        .shape("shape", shape)
        .join(ranks)
        .put("parameters", parameters)
        .put("compression", entries / parameters as f64)
}

/// The error of a fit, beside that of the constant that fits best.
fn errors<T: Real>(error: f64, x: TensorRef<'_, T>) -> Report {
    let observed = || x.iter().map(T::to_f64).filter(|value| !value.is_nan());
    let unit = observed().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let mean = observed().map(|value| value / unit).sum::<f64>() / observed().count() as f64;
    let squares = |center: f64| {
        observed()
            .map(|value| (value / unit - center).powi(2))
            .sum::<f64>()
    };
    Report::default().put("error", error).put(
        "baseline_error",
        (squares(mean) / squares(0.0).max(f64::MIN_POSITIVE)).sqrt(),
    )
}

/// Data for a model of precision `T`, and the precision that rounds neither of the two.
fn open_beside<T: Real>(path: &Path, call: &Call) -> Result<(Input, Precision)> {
    let input = call.context.open_shaped(path)?;
    let input = input.matching_columns(call.metadata, COLUMNS)?;
    let precision = match T::PRECISION {
        Precision::Single => call.context.precision(&[&input]),
        Precision::Double => Precision::Double,
    };
    Ok((input, precision))
}

/// Which entries of new slices are observed.
fn observed<T: Real>(x: &Tensor<T>, missing: bool) -> Vec<bool> {
    let entries = x.as_slice().iter();
    entries.map(|value| !(missing && value.is_nan())).collect()
}

fn write_dense<T: Real>(dense: &Tensor<T>, output: &Output, call: &Call) -> Result<()> {
    output.write(dense, columns(call.metadata, COLUMNS).as_deref())
}

/// Compares a reconstruction with the one tensor in `inputs`, over its entries that are not NaN.
fn score<T: Real>(dense: Tensor<T>, inputs: &[PathBuf], call: &Call) -> Result<Report> {
    let [path] = inputs else {
        bail!(Usage("a decomposition is scored on one file".into()))
    };
    let (input, precision) = open_beside::<T>(path, call)?;
    in_precision!(precision, U => compare::<U>(dense.into_cast(), &input.read()?, path))
}

fn compare<T: Real>(mut dense: Tensor<T>, x: &Tensor<T>, path: &Path) -> Result<Report> {
    if x.shape() != dense.shape() {
        bail!(
            "the model has shape {}, but {} has {}",
            ShapeDisplay(dense.shape()),
            path.display(),
            ShapeDisplay(x.shape())
        );
    }
    let mut zeroed = x.clone();
    let gaps = zeroed
        .as_mut_slice()
        .iter_mut()
        .zip(dense.as_mut_slice())
        .filter(|(entry, _)| entry.is_nan());
    let observed = x.len()
        - gaps
            .map(|(entry, value)| (*entry, *value) = (T::ZERO, T::ZERO))
            .count();
    zeroed.view().check_finite()?;
    let (gap, norm) = (distance(zeroed.view(), dense.view())?, zeroed.view().norm());
    if observed == 0 || (norm == 0.0 && gap > 0.0) {
        bail!(
            "{} holds only zeros and gaps, so an error relative to it is not defined",
            path.display()
        );
    }
    Ok(errors(gap / norm.max(f64::MIN_POSITIVE), x.view())
        .put("rmse", gap / (observed as f64).sqrt())
        .put("observed", observed))
}
