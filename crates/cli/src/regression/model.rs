use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_regression::{Kernel, Regressor, Score};
use polyad_tensor_core::{Precision, Tensor};

use super::fit::suggest;
use super::{INPUT_COLUMNS, RESPONSE_COLUMNS};
use crate::args::Reading;
use crate::arrays::{Input, Output, columns};
use crate::context::in_precision;
use crate::failure::Usage;
use crate::model::{Call, Model, factor_chart, named, spectrum_chart};
use crate::report::Report;

/// The key in a model file's metadata of the precision in which it was fitted.
pub(super) const PRECISION: &str = "precision";

pub(super) fn record_precision(metadata: &mut Metadata, precision: Precision) {
    metadata.insert(PRECISION.to_owned(), precision.to_string().into());
}

/// Inputs in `f32` must not round the predictions of responses that had more digits.
pub(super) fn prediction_precision(x: &Input, call: &Call) -> Precision {
    let was_single = call
        .metadata
        .get(PRECISION)
        .is_some_and(|name| name == "f32");
    if was_single || call.context.has_precision() {
        call.context.precision(&[x])
    } else {
        Precision::Double
    }
}

impl Model for Regressor {
    fn describe(&self) -> Report {
        let (kernel, polynomial) = match self.kernel() {
            Kernel::Linear => ("linear", None),
            Kernel::Rbf { .. } => ("rbf", None),
            Kernel::Polynomial { degree, coef0, .. } => ("poly", Some((degree, coef0))),
            _ => ("precomputed", None),
        };
        Report::default()
            .put("method", self.method().to_string())
            .shape("input_shape", self.input_shape())
            .shape("response_shape", self.response_shape())
            .put("ranks", self.ranks())
            .put("ridge", self.ridge())
            .put("kernel", kernel)
            .put("gamma", self.kernel().gamma())
            .put("degree", polynomial.map(|(degree, _)| degree))
            .put("coef0", polynomial.map(|(_, coef0)| coef0))
            .put("intercept", self.has_intercept())
            .put("parameters", self.parameter_count())
    }

    fn commands(&self) -> &'static str {
        "`predict` and `score`"
    }

    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>> {
        let mut arrays = vec![("core".to_owned(), self.core().clone())];
        let factors = [self.input_factor()]
            .into_iter()
            .chain(self.response_factors().iter().map(Option::as_ref));
        for (mode, factor) in factors.enumerate() {
            arrays.extend(
                factor
                    .map(|factor| named(format!("factor_{mode}"), factor))
                    .transpose()?,
            );
        }
        arrays.push(("intercept".to_owned(), self.intercept()?));
        if let Some((landmarks, shift, scale)) = self.landmarks() {
            arrays.push(named("landmarks", landmarks)?);
            for (name, values) in [("shift", shift), ("scale", scale)] {
                arrays.push((
                    name.to_owned(),
                    Tensor::from_vec(&[values.len()], values.to_vec())?,
                ));
            }
        }
        if dense {
            arrays.push(("coefficients".to_owned(), self.coefficients()?));
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let core = self.core().view();
        let norms = |mode: usize| {
            (0..core.shape()[mode])
                .filter_map(|i| Some(core.select(mode, i).ok()?.norm()))
                .collect()
        };
        let mut charts = vec![spectrum_chart(
            "Norms of the core's slices",
            (0..core.order()).map(|mode| (format!("mode {mode}"), norms(mode))),
        )];
        charts.extend(
            self.input_factor()
                .map(|factor| factor_chart("Input factor", factor)),
        );
        for (mode, factor) in (1..).zip(self.response_factors()) {
            charts.extend(
                factor
                    .as_ref()
                    .map(|factor| factor_chart(format!("Factor of response mode {mode}"), factor)),
            );
        }
        Ok(charts)
    }

    fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
        let x = call
            .context
            .open(input)?
            .matching_columns(call.metadata, INPUT_COLUMNS)?;
        let names = columns(call.metadata, RESPONSE_COLUMNS);
        in_precision!(
            prediction_precision(&x, call),
            T => output.write(&self.predict(x.read::<T>()?.view())?, names.as_deref())
        )
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x, y] = inputs else {
            bail!(Usage(
                "a regression is scored on two files: the inputs and the responses".into()
            ))
        };
        let x = call
            .context
            .open(x)?
            .matching_columns(call.metadata, INPUT_COLUMNS)?;
        let y = call
            .context
            .open(y)?
            .matching_columns(call.metadata, RESPONSE_COLUMNS)?;
        in_precision!(
            call.context.precision(&[&x, &y]),
            T => {
                let score = if reading.missing {
                    Self::score_observed::<T>
                } else {
                    Self::score
                };
                Ok(scores(
                    score(self, x.read()?.view(), y.read()?.view()).map_err(suggest)?,
                ))
            }
        )
    }
}

pub(super) fn scores(score: Score) -> Report {
    Report::default()
        .put("rmse", score.rmse)
        .put("mae", score.mae)
        .put("r2", score.r2)
        .put("baseline_rmse", score.baseline_rmse)
}
