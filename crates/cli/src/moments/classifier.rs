//! Classifiers as models.

use std::path::{Path, PathBuf};

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{ClassScore, LinearClassifier, SteinClassifier};
use polyad_tensor_core::Tensor;

use super::classes::Classes;
use super::{describe, samples, spelt};
use crate::args::Reading;
use crate::arrays::{Output, RESPONSE_COLUMNS};
use crate::model::{Call, Model, Slices, factor_chart, listed, named};
use crate::report::Report;

pub(super) fn errors(key: &str, score: ClassScore) -> Report {
    Report::default()
        .put(key, score.error)
        .put("baseline_error", score.baseline_error)
}

pub(super) fn describe_head(head: &LinearClassifier) -> Report {
    Report::default()
        .put("class_count", head.biases().len())
        .put("head", spelt(head.head()))
        .put("ridge", head.ridge())
}

pub(super) fn classes(head: &LinearClassifier, call: &Call) -> Result<Classes> {
    Classes::recorded(call.metadata, head.biases().len())
}

/// The commands that classify, for a model whose last layer `$head` gives, and whose inputs
/// `$read` reads.
macro_rules! classify {
    ($head:expr, $read:expr) => {
        fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
            let found = self.predict($read(input, call)?.view())?;
            samples::write_labels(classes($head(self), call)?.decode(&found), output, call)
        }

        fn probabilities(&self, input: &Path, output: &Output, call: &Call) -> Result<()> {
            let found = self.probabilities($read(input, call)?.view())?;
            samples::write(found, Some(&classes($head(self), call)?.names()), output)
        }

        fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
            let [x, y] = samples::scored(inputs, reading, "two files, as it was fitted")?;
            let x = $read(x, call)?;
            let y = samples::read_as(y, RESPONSE_COLUMNS, call)?;
            let truth = classes($head(self), call)?.encode(samples::single(&y)?)?;
            Ok(errors("error", self.score(x.view(), &truth)?))
        }
    };
}
pub(super) use classify;

impl Model for LinearClassifier {
    fn describe(&self) -> Report {
        describe("linear classifier", self.weights().rows()).join(describe_head(self))
    }

    fn commands(&self) -> &'static str {
        "`predict` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            named("head_weights", self.weights())?,
            listed("head_biases", self.biases())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Weights of the classes", self.weights())])
    }

    classify!(std::convert::identity, samples::inputs);
}

impl Model for SteinClassifier {
    fn describe(&self) -> Report {
        self.features()
            .describe()
            .put(
                "posteriors",
                self.mixture().map(|mixture| mixture.weights().len()),
            )
            .join(describe_head(self.head()))
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform` and `score`"
    }

    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>> {
        let mut arrays = [self.features().arrays(dense)?, self.head().arrays(dense)?].concat();
        if let Some(mixture) = self.mixture() {
            arrays.extend(
                mixture
                    .arrays(dense)?
                    .into_iter()
                    .map(|(name, array)| (format!("mixture_{name}"), array)),
            );
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(self
            .features()
            .charts()?
            .into_iter()
            .chain(self.head().charts()?)
            .collect())
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        Model::transform(self.features(), slices, output, call)
    }

    classify!(Self::head, samples::inputs);
}
