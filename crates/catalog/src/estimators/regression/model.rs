//! What a fitted regression answers.

use anyhow::{Result, ensure};
use polyad_io::Mode;
use polyad_io::plot::Chart;
use polyad_regression::{Kernel, Regressor, Score};
use polyad_tensor_core::Precision;

use super::findings::{suggest, was_single};
use super::pairs::{self, Whole};
use crate::call::Call;
use crate::data::{Alignment, Array, Dataset};
use crate::error::Usage;
use crate::model::{Model, Verb};
use crate::report::Report;
use crate::schema::{Schema, flattened, of_order};
use crate::{charts, in_precision};

/// Inputs in `f32` must not round the predictions of responses that had more digits.
pub(super) fn prediction_precision(x: &Array<'_>, schema: &Schema, call: &Call) -> Precision {
    if was_single(schema) {
        call.precision(&[x])
    } else {
        call.forced_precision.unwrap_or(Precision::Double)
    }
}

pub(super) fn scores(score: Score) -> Report {
    Report::of("rmse", score.rmse)
        .put("mae", score.mae)
        .put("r2", score.r2)
        .put("mean_r2", score.mean_r2)
        .put("baseline_rmse", score.baseline_rmse)
}

/// The modes of the coefficients: the flattened inputs or the landmarks, then those of a response.
fn coefficient_modes(model: &Regressor, schema: &Schema) -> Vec<Mode> {
    let mut modes = of_order(&schema.response_modes, model.ranks().len());
    modes[0] = match model.kernel() {
        Kernel::Linear => flattened(&schema.modes, model.input_shape().iter().product()),
        _ => Mode::default(),
    };
    modes
}

impl Model for Regressor {
    fn describe(&self, _: &Schema) -> Report {
        let (kernel, polynomial) = match self.kernel() {
            Kernel::Linear => ("linear", None),
            Kernel::Rbf { .. } => ("rbf", None),
            Kernel::Polynomial { degree, coef0, .. } => ("poly", Some((degree, coef0))),
            _ => ("precomputed", None),
        };
        let (degree, coef0) = polynomial.unzip();
        Report::of("method", self.method().to_string())
            .put("input_shape", self.input_shape())
            .put("response_shape", self.response_shape())
            .put("ranks", self.ranks())
            .put("ridge", self.ridge())
            .put("kernel", kernel)
            .put("gamma", self.kernel().gamma())
            .put("degree", degree)
            .put("coef0", coef0)
            .put("intercept", self.has_intercept())
            .put("parameters", self.parameter_count())
    }

    fn implied_params(&self) -> Report {
        Report::of("rank", self.ranks()[0])
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Score]
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["missing"]
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let modes = coefficient_modes(self, schema);
        let mut core_modes = modes.clone();
        let mut arrays = Vec::new();
        let factors = self.response_factors().iter().map(Option::as_ref);
        for (index, factor) in [self.input_factor()].into_iter().chain(factors).enumerate() {
            let Some(factor) = factor else { continue };
            let mut factor = Array::factor(format!("factor_{index}"), factor, modes[index].clone());
            factor.modes[1].name = Some(format!("component_{index}"));
            core_modes[index] = factor.modes[1].clone();
            arrays.push(factor);
        }
        arrays.extend(self.attributes(schema)?);
        if let Some((landmarks, shift, scale)) = self.landmarks() {
            let inputs = schema.features(shift.len());
            let modes = vec![Mode::default(), inputs.clone()];
            arrays.push(
                Array::from(landmarks.clone())
                    .named("landmarks")
                    .with_modes(modes),
            );
            for (name, entries) in [("shift", shift), ("scale", scale)] {
                arrays.push(
                    Array::vector(entries)
                        .named(name)
                        .with_modes(vec![inputs.clone()]),
                );
            }
        }
        if dense {
            arrays.push(
                Array::from(self.coefficients()?)
                    .named("coefficients")
                    .with_modes(modes),
            );
        }
        let core = Array::from(self.core().clone()).named("core");
        arrays.insert(0, core.with_modes(core_modes));
        Ok(arrays)
    }

    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        let modes = coefficient_modes(self, schema).split_off(1);
        Ok(vec![
            Array::from(self.intercept()?)
                .named("intercept")
                .with_modes(modes),
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let core = self.core().view();
        let norms = |(index, mode): (usize, Mode)| {
            let norm = |slice| Some(core.select(index, slice).ok()?.norm());
            let norms = (0..core.shape()[index]).filter_map(norm).collect();
            (mode.name.unwrap_or(format!("mode {index}")), norms)
        };
        let modes = coefficient_modes(self, schema).into_iter().enumerate();
        Ok(vec![charts::spectra(
            "Norms of the core's slices",
            modes.map(norms),
        )])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = call.input("X")?.array()?;
        let x = x.aligned(&schema.modes, Alignment::SAMPLES)?;
        in_precision!(prediction_precision(&x, schema, call), T => {
            let x = x.read::<T>()?;
            let y = Array::from(self.predict(x.view())?).with_modes(schema.response_modes.clone());
            Ok(y.for_samples(&x.modes).into())
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        ensure!(
            call.all("X").count() == 1 && call.all("y").count() == 1,
            Usage("a regression is scored on two files: the inputs and the responses".into())
        );
        let pairs = pairs::open(call, &mut schema.clone())?;
        let have_gaps = pairs::have_gaps(&pairs, call);
        let score = in_precision!(pairs::precision(&pairs, call), T => {
            let Whole { x, y, weights } = pairs::read::<T>(pairs)?;
            match (weights, have_gaps) {
                (None, false) => self.score(x.view(), y.view()),
                (None, true) => self.score_observed(x.view(), y.view()),
                (Some(weights), false) => self.score_weighted(x.view(), y.finite()?.view(), &weights),
                (Some(weights), true) => self.score_weighted(x.view(), y.view(), &weights),
            }
        });
        Ok(scores(score.map_err(|error| suggest(error, call))?))
    }
}
