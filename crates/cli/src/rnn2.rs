//! Second-order recurrent networks, on arrays of `sequences × steps × entries`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use polyad_automata::{Activation, Recovery, Rnn2, Rnn2Params, Sequences, Targets};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_tensor_core::{Matrix, Tensor};
use serde_json::{Value, json};

use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, FIT, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::moments::{choices, spelt};
use crate::progress::watch;
use crate::report::Report;

choices!(ActivationArg => Activation { Linear, Tanh, Sigmoid, Relu });
choices!(RecoveryArg => Recovery { Auto, LeastSquares, Iht, Tiht, Als });

#[derive(Args)]
pub(crate) struct Rnn2Args {
    /// Sequences x steps x entries; NaN fills up the shorter ones
    x: PathBuf,
    /// The last output of each sequence, or sequences x steps x outputs
    y: PathBuf,
    /// The number of states [default: chosen on held-out sequences]
    #[arg(long)]
    rank: Option<usize>,
    /// The function of the states; only the linear one has a spectral start
    #[arg(long, default_value = "linear")]
    activation: ActivationArg,
    /// How the Hankel tensors are estimated
    #[arg(long, default_value = "auto")]
    recovery: RecoveryArg,
    /// The most steps of refining; 0 keeps the spectral estimate [default: 1000]
    #[arg(long)]
    max_steps: Option<usize>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

/// The sequences of a file, and the steps that it has room for. A table has one number a step,
/// unless `--shape` says otherwise.
fn read(path: &Path, context: &Context) -> Result<(Sequences, usize)> {
    let array: Tensor = context.open_shaped(path)?.read()?;
    let padded = match *array.shape() {
        [count, steps] => array.reshape(&[count, steps, 1])?,
        _ => array,
    };
    let sequences =
        Sequences::from_padded(padded.view()).with_context(|| path.display().to_string())?;
    Ok((sequences, padded.shape()[1]))
}

enum Labels {
    Last(Matrix),
    Steps(Sequences),
}

impl Labels {
    fn read(path: &Path, context: &Context) -> Result<Self> {
        let array: Tensor = context.open(path)?.read()?;
        if array.order() < 3 {
            return Ok(Self::Last(array.into_matrix()));
        }
        Ok(Self::Steps(
            Sequences::from_padded(array.view()).with_context(|| path.display().to_string())?,
        ))
    }

    fn targets(&self) -> Targets<'_> {
        match self {
            Self::Last(rows) => rows.view().into(),
            Self::Steps(steps) => steps.into(),
        }
    }

    /// The model's error under `key`, beside that of the mean of these targets.
    fn errors(&self, key: &str, error: f64) -> Result<Report> {
        let rows = match self {
            Self::Last(rows) => rows.view(),
            Self::Steps(steps) => steps.steps(),
        };
        let mean = rows
            .t()
            .matvec(&vec![1.0 / rows.rows() as f64; rows.rows()])?;
        let explained = rows.rows() as f64
            * (polyad_tensor_core::vector::norm(&mean) / rows.as_tensor()?.norm()).powi(2);
        Ok(Report::default()
            .put(key, error)
            .put("baseline_error", (1.0 - explained).max(0.0)))
    }
}

impl Rnn2Args {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let ((sequences, _), labels) = (read(&self.x, context)?, Labels::read(&self.y, context)?);
        let params = Rnn2::params()
            .activation(self.activation.into())
            .recovery(self.recovery.into())
            .seed(context.seed)
            .with(self.rank, Rnn2Params::rank)
            .with(self.max_steps, Rnn2Params::max_steps);
        let fit = watch(|observer| params.observer(observer).fit(&sequences, labels.targets()))?;
        let candidates = Vec::from_iter(
            fit.candidates
                .iter()
                .map(|(rank, error)| json!({ "rank": rank, "held_out_error": error })),
        );
        let found = Report::default()
            .put("sequences", sequences.len())
            .put("every_step", matches!(labels, Labels::Steps(_)))
            .put(
                "start",
                if fit.singular_values.is_empty() {
                    "random"
                } else {
                    "spectral"
                },
            )
            .put(
                "singular_values",
                &fit.singular_values[..fit.singular_values.len().min(fit.model.states() + 5)],
            )
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string())
            .join(labels.errors("train_error", fit.error)?)
            .put("candidates", (!candidates.is_empty()).then_some(candidates));
        finish(&fit.model, found, Metadata::new(), &self.output, context)
    }
}

fn recorded<'a>(call: &'a Call, key: &str) -> Option<&'a Value> {
    call.metadata.get(FIT)?.get(key)
}

impl Model for Rnn2 {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", "rnn2")
            .put("inputs", self.inputs())
            .put("rank", self.states())
            .put("output_count", self.outputs().cols())
            .put("activation", spelt(self.activation()))
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("initial", self.initial())?,
            ("transitions".into(), self.transitions().clone()),
            named("outputs", self.outputs())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Weights of the outputs", self.outputs())])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        let values = recorded(call, "singular_values")?
            .as_array()
            .filter(|values| !values.is_empty())?;
        Some(spectrum_chart(
            "Hankel singular values",
            [(
                String::new(),
                values.iter().filter_map(Value::as_f64).collect(),
            )],
        ))
    }

    /// In the form that the targets had.
    fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
        let ((sequences, steps), width) = (read(input, call.context)?, self.outputs().cols());
        if recorded(call, "every_step") != Some(&Value::Bool(true)) {
            return output.write(
                &Self::predict(self, &sequences)?.into_tensor(&[sequences.len(), width])?,
                None,
            );
        }
        let mut padded = Tensor::from_fn(&[sequences.len(), steps, width], |_| f64::NAN)?;
        for (index, room) in padded
            .as_mut_slice()
            .chunks_exact_mut(steps * width)
            .enumerate()
        {
            let outputs = self.run(sequences.get(index))?;
            room[..outputs.as_slice().len()].copy_from_slice(outputs.as_slice());
        }
        output.write(&padded, None)
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        if slices.mode != 0 || slices.missing {
            bail!(Usage("--mode and --missing are for decompositions".into()));
        }
        let states = Self::transform(self, &read(&slices.input, call.context)?.0)?;
        output.write(&named("", &states)?.1, None)
    }

    fn score(&self, inputs: &[PathBuf], _: Reading, call: &Call) -> Result<Report> {
        let [x, y] = inputs else {
            bail!(Usage(
                "this model is scored on two files: sequences and targets".into()
            ))
        };
        let labels = Labels::read(y, call.context)?;
        labels.errors(
            "error",
            Self::score(self, &read(x, call.context)?.0, labels.targets())?,
        )
    }
}
