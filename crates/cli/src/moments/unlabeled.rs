//! What the latent variable models share.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_tensor_core::Matrix;
use serde_json::Value;

use super::samples;
use crate::arrays::{INPUT_COLUMNS, check_destination};
use crate::context::Context;
use crate::model::{Call, FIT, spectrum_chart};
use crate::report::Report;

#[derive(Args)]
pub(super) struct Files {
    /// The samples
    x: PathBuf,
    /// The model file to write
    #[arg(short, long)]
    pub output: PathBuf,
}

impl Files {
    /// The samples, and their column names.
    pub(super) fn read(&self, context: &Context) -> Result<(Matrix, Metadata)> {
        check_destination(&self.output)?;
        let mut names = Metadata::new();
        Ok((
            samples::read(samples::open(&self.x, INPUT_COLUMNS, &mut names, context)?)?,
            names,
        ))
    }
}

/// Enough of a spectrum to see whether `count` components are the right number.
pub(super) fn leading(spectrum: &[f64], count: usize) -> Report {
    Report::default().put("spectrum", &spectrum[..spectrum.len().min(count + 10)])
}

pub(super) fn recorded_spectrum(call: &Call) -> Option<Chart> {
    let values = call
        .metadata
        .get(FIT)?
        .get("spectrum")?
        .as_array()?
        .iter()
        .filter_map(Value::as_f64);
    let positive = Vec::from_iter(values.filter(|&value| value > 0.0));
    (!positive.is_empty()).then(|| spectrum_chart("Spectrum", [(String::new(), positive)]))
}
