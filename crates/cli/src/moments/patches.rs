//! `fit stein --patch`: features of the patches of images and signals, and their classifier.

use std::num::ParseIntError;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{PatchClassifier, PatchFeatures, PatchFeaturesParams};
use polyad_tensor_core::Tensor;

use super::classifier::{classes, classify, describe_head, errors};
use super::{describe, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::{INPUT_COLUMNS, Output, RESPONSE_COLUMNS};
use crate::model::{Call, Model, Slices, factor_chart, listed};
use crate::report::Report;

/// The side of a patch, unless it is left to the shape of the samples.
#[derive(Clone, Copy)]
struct Side(Option<usize>);

fn side(text: &str) -> Result<Side, ParseIntError> {
    (text != "auto").then(|| text.parse()).transpose().map(Side)
}

#[derive(Args)]
pub(super) struct PatchArgs {
    /// Take the samples as images or signals, and learn filters on patches with this side, or `auto`
    #[arg(
        long,
        value_name = "SIDE",
        value_parser = side,
        conflicts_with_all = [
            "features", "nonlinearity", "head", "posteriors", "max_steps", "unlabeled", "score",
            "score_components", "score_file", "dimensions",
        ]
    )]
    patch: Option<Side>,
    /// The number of filters [default: 32, or as many as differ]
    #[arg(long, requires = "patch")]
    filters: Option<usize>,
    /// The cells along each side in which responses are averaged [default: up to 6, or 1 if that
    /// predicts better]
    #[arg(long, requires = "patch")]
    grid: Option<usize>,
    /// The mode of the channels: 1 or the last [default: by the shape]
    #[arg(long, value_name = "MODE", requires = "patch")]
    channel_mode: Option<usize>,
}

impl PatchArgs {
    /// The parameters, if patches were asked for.
    pub(super) fn params(&self) -> Option<PatchFeaturesParams> {
        let Side(side) = self.patch?;
        let params = PatchFeatures::params()
            .with(side, PatchFeaturesParams::patch)
            .with(self.filters, PatchFeaturesParams::filters)
            .with(self.grid, PatchFeaturesParams::grid)
            .with(self.channel_mode, PatchFeaturesParams::channel_mode);
        Some(params)
    }
}

/// The samples of a file, which keep their shape.
fn images(path: &Path, call: &Call) -> Result<Tensor> {
    let input = call.context.open(path)?;
    let input = input.matching_columns(call.metadata, INPUT_COLUMNS)?;
    let name = input.name();
    let images = input.read()?;
    images.view().check_finite().context(name)?;
    Ok(images)
}

impl Model for PatchFeatures {
    fn describe(&self) -> Report {
        describe("stein", self.sample_shape().iter().product())
            .shape("sample_shape", self.sample_shape())
            .put("channel_mode", self.channel_mode())
            .shape("patch", &self.patch())
            .put("filters", self.filter_count())
            .shape("grid", &self.grid())
            .put("features", self.count())
    }

    fn commands(&self) -> &'static str {
        "`transform`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            ("filters".to_owned(), self.filters()?),
            listed("centers", self.centers())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let weights = self.filters()?.into_matrix().t().to_matrix();
        Ok(vec![factor_chart("Weights of the filters", &weights)])
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        let images = images(samples::whole(slices)?, call)?;
        samples::write(self.transform(images.view())?, None, output)
    }
}

impl Model for PatchClassifier {
    fn describe(&self) -> Report {
        let features = self.features().describe();
        features
            .join(describe_head(self.head()))
            .put("temperature", self.temperature())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform` and `score`"
    }

    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>> {
        Ok([self.features().arrays(dense)?, self.head().arrays(dense)?].concat())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        self.features().charts()
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        Model::transform(self.features(), slices, output, call)
    }

    classify!(Self::head, images);
}
