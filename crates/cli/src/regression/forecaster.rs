use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use polyad_io::plot::Chart;
use polyad_regression::Forecaster;
use polyad_tensor_core::Tensor;

use super::RESPONSE_COLUMNS;
use super::model::{prediction_precision, scores};
use crate::args::Reading;
use crate::arrays::{Output, columns};
use crate::context::in_precision;
use crate::failure::Usage;
use crate::model::{Call, Model, factor_chart};
use crate::report::Report;

impl Model for Forecaster {
    fn describe(&self) -> Report {
        let period = self.season().map(|season| season.shape()[0]);
        self.regressor()
            .describe()
            .put("lags", self.lags())
            .put("horizon", self.horizon())
            .put("period", period)
    }

    fn commands(&self) -> &'static str {
        self.regressor().commands()
    }

    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>> {
        let season = self
            .season()
            .map(|season| ("season".to_owned(), season.clone()));
        Ok(self
            .regressor()
            .arrays(dense)?
            .into_iter()
            .chain(season)
            .collect())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let season = self.season().map(|season| {
            factor_chart(
                "Seasonal means of the first series",
                &season.clone().into_matrix(),
            )
        });
        Ok(self
            .regressor()
            .charts()?
            .into_iter()
            .chain(season)
            .collect())
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        let series = call
            .context
            .open_series(input)?
            .matching_columns(call.metadata, RESPONSE_COLUMNS)?;
        let names = columns(call.metadata, RESPONSE_COLUMNS);
        in_precision!(
            prediction_precision(&series, call),
            T => output.write(
                &self.predict(series.read::<T>()?.view(), start)?,
                names.as_deref()
            )
        )
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [series] = inputs else {
            bail!(Usage("a forecaster is scored on one file: a series".into()))
        };
        let series = call
            .context
            .open_series(series)?
            .matching_columns(call.metadata, RESPONSE_COLUMNS)?;
        in_precision!(
            call.context.precision(&[&series]),
            T => Ok(scores(
                self.score(series.read::<T>()?.view(), reading.start)?
            ))
        )
    }
}
