//! Second-order recurrent networks, on sequences of vectors.

use anyhow::{Result, bail};
use polyad_automata::{Activation, Recovery, Rnn2, Rnn2Params, Sequences, Targets};
use polyad_io::Mode;
use polyad_io::plot::Chart;
use polyad_tensor_core::{Matrix, MatrixRef, Tensor, vector};
use serde_json::{Value, json};

use crate::call::{Call, Face, Optionally};
use crate::charts;
use crate::data::{Alignment, Array, Dataset, Vectors, pair_with};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE, word_for};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static RNN2: Estimator = Estimator {
    name: "rnn2",
    command: "fit rnn2",
    class: "SecondOrderRNN",
    about: "A second-order RNN on sequences of vectors, by spectral learning and then L-BFGS",
    ports: &[
        Port::new("X", "X")
            .help("The inputs, of shape sequences x steps x features. NaN pads shorter sequences."),
        Port::new("y", "Y").help(
            "The targets: a row of last outputs for each sequence, or sequences x steps x outputs.",
        ),
    ],
    params: &[PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<Rnn2>()],
    fit,
};

const ACTIVATIONS: [(&str, Activation); 4] = [
    ("linear", Activation::Linear),
    ("tanh", Activation::Tanh),
    ("sigmoid", Activation::Sigmoid),
    ("relu", Activation::Relu),
];

const RECOVERIES: [(&str, Recovery); 5] = [
    ("auto", Recovery::Auto),
    ("least_squares", Recovery::LeastSquares),
    ("iht", Recovery::Iht),
    ("tiht", Recovery::Tiht),
    ("als", Recovery::Als),
];

const PARAMS: &[Param] = &[
    Param::new("rank", "rank", Type::Positive)
        .unset("chosen on held-out sequences")
        .help("The number of states."),
    Param::new("activation", "activation", Type::Choice(&ACTIVATIONS))
        .default("linear")
        .help("The activation of the states. Only a linear network has a spectral start."),
    Param::new("recovery", "recovery", Type::Choice(&RECOVERIES))
        .default("auto")
        .help(
            "How the Hankel tensors are estimated: by least squares, by iterative hard \
             thresholding to a low-rank matrix (iht) or a tensor train (tiht), or by alternating \
             least squares (als).",
        ),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("1000")
        .help("The maximum number of L-BFGS steps; 0 keeps the spectral estimate."),
    SEED,
    VERBOSE,
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank")).help("The number of states."),
    Attribute::new("initial_", "ndarray", Origin::Array("initial"))
        .help("The state before the first step."),
    Attribute::new("transitions_", "ndarray", Origin::Array("transitions"))
        .help("The transition tensor, indexed by (state, input feature, next state)."),
    Attribute::new("outputs_", "ndarray", Origin::Array("outputs"))
        .help("The weights from each state to each output."),
    Attribute::new("error_", "float", Origin::Key("train_error"))
        .help("The mean squared training error, divided by the mean square of the targets."),
    Attribute::new(
        "singular_values_",
        "ndarray",
        Origin::Key("singular_values"),
    )
    .help("The singular values of the Hankel block; empty if the fit had a random start."),
    Attribute::steps("steps"),
    Attribute::STOP,
];

/// What sequences should give.
enum Outputs {
    Last(Matrix),
    Steps(Sequences),
}

impl Outputs {
    /// The `y` for the sequences `x`, in either form, and its modes.
    fn read(x: &Vectors, schema: &Schema, call: &Call) -> Result<(Self, Vec<Mode>)> {
        let input = call.input("y")?;
        let y = if input.is_ragged() {
            input.vectors(&output_modes(schema, 3))?
        } else {
            let y = pair_with(&call.input("X")?.name(), &x.modes[0], input.array()?)?;
            let order = y.shape().len();
            let y = y.aligned(&output_modes(schema, order.max(2)), Alignment::SAMPLES)?;
            if order < 3 {
                let y = y.read::<f64>()?;
                return Ok((Self::Last(y.rows()?.try_to_matrix()?), y.modes));
            }
            Vectors::padded(y)?
        };
        Ok((Self::Steps(y.sequences), y.modes))
    }

    fn targets(&self) -> Targets<'_> {
        match self {
            Self::Last(rows) => rows.view().into(),
            Self::Steps(steps) => steps.into(),
        }
    }

    fn rows(&self) -> MatrixRef<'_> {
        match self {
            Self::Last(rows) => rows.view(),
            Self::Steps(steps) => steps.steps(),
        }
    }

    /// The squared error of always answering `means`, over that of answering 0.
    fn error_of(&self, means: &[f64]) -> Result<f64> {
        let rows = self.rows().try_to_matrix()?;
        let norm = vector::norm(rows.as_slice());
        let square = |(value, mean): (&f64, &f64)| ((value - mean) / norm).powi(2);
        let entries = rows.as_slice().iter();
        Ok(entries.zip(means.iter().cycle()).map(square).sum())
    }
}

/// The modes of outputs of this `order`. Only the last is the model's.
fn output_modes(schema: &Schema, order: usize) -> Vec<Mode> {
    let outputs = schema.response_modes.iter().skip(1).next_back();
    let mut modes = vec![Mode::default(); order - 1];
    modes.push(outputs.cloned().unwrap_or_default());
    modes
}

fn fit(call: &Call) -> Result<Fit> {
    let x = call.input("X")?.vectors(&[])?;
    let (y, y_modes) = Outputs::read(&x, &Schema::default(), call)?;
    let fit = Rnn2::params()
        .with(call.optional("rank")?, Rnn2Params::rank)
        .activation(call.choice("activation", &ACTIVATIONS)?)
        .recovery(call.choice("recovery", &RECOVERIES)?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(&x.sequences, y.targets())?;
    let count = y.rows().rows();
    let means = y.rows().t().matvec(&vec![1.0 / count as f64; count])?;
    let candidate = |(rank, error): &(usize, f64)| json!({ "rank": rank, "held_out_error": error });
    let candidates = Vec::from_iter(fit.candidates.iter().map(candidate));
    let is_spectral = !fit.singular_values.is_empty();
    let report = Report::of("sequences", x.sequences.len())
        .put("every_step", matches!(y, Outputs::Steps(_)))
        .put("start", if is_spectral { "spectral" } else { "random" })
        .put("singular_values", fit.singular_values)
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .put("train_error", fit.error)
        .put("baseline_error", y.error_of(&means)?)
        .put("candidates", (!candidates.is_empty()).then_some(candidates));
    let mut fit = Fit::new(fit.model, report).of_samples(&x.modes);
    fit.schema.baseline.means = Some(means);
    Ok(fit.with_responses(&y_modes))
}

/// The outputs after each step, with NaN after the end of a sequence.
fn every_step(model: &Rnn2, x: &Vectors) -> Result<Tensor> {
    let width = model.outputs().cols();
    let mut padded = Tensor::from_fn(&[x.sequences.len(), x.room, width], |_| f64::NAN)?;
    let rooms = padded.as_mut_slice().chunks_exact_mut(x.room * width);
    for (index, room) in rooms.enumerate() {
        let outputs = model.run(x.sequences.get(index))?.into_vec();
        room[..outputs.len()].copy_from_slice(&outputs);
    }
    Ok(padded)
}

impl Model for Rnn2 {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "rnn2")
            .put("inputs", self.inputs())
            .put("rank", self.states())
            .put("output_count", self.outputs().cols())
            .put("activation", word_for(&ACTIVATIONS, self.activation()))
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::EveryStep, Verb::Transform, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.modes.get(2).cloned().unwrap_or_default();
        let modes = vec![Mode::default(), inputs, Mode::default()];
        let transitions = Array::from(self.transitions().clone()).with_modes(modes);
        let outputs = output_modes(schema, 1).remove(0);
        Ok(vec![
            Array::vector(self.initial())
                .named("initial")
                .of_components(),
            transitions.named("transitions"),
            Array::loadings("outputs", self.outputs(), outputs),
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let listed = schema
            .report
            .get("singular_values")
            .and_then(Value::as_array);
        let values = Vec::from_iter(listed.into_iter().flatten().filter_map(Value::as_f64));
        let values = (!values.is_empty()).then_some(values);
        Ok(Vec::from_iter(values.map(|values| {
            charts::spectrum("Hankel singular values", values)
        })))
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = call.input("X")?.vectors(&schema.modes)?;
        // The command predicts in the form that the targets had.
        let by_step = call.face == Face::Command
            && schema.report.get("every_step") == Some(&Value::Bool(true));
        let answer = match verb {
            Verb::Transform => Array::from(self.transform(&x.sequences)?),
            Verb::Predict if !by_step => {
                Array::from(self.predict(&x.sequences)?).with_modes(output_modes(schema, 2))
            }
            _ => {
                let mut modes = output_modes(schema, 3);
                if let [_, steps, _] = &x.modes[..] {
                    modes[1] = steps.clone();
                }
                Array::from(every_step(self, &x)?).with_modes(modes)
            }
        };
        Ok(answer.for_samples(&x.modes).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        if call.inputs.len() != 2 {
            bail!(Usage(
                "this model is scored on two files: sequences and targets".into()
            ));
        }
        let x = call.input("X")?.vectors(&schema.modes)?;
        let (y, _) = Outputs::read(&x, schema, call)?;
        let error = self.score(&x.sequences, y.targets())?;
        let baseline = schema
            .baseline
            .means
            .as_ref()
            .map(|means| y.error_of(means));
        Ok(Report::of("error", error).put("baseline_error", baseline.transpose()?))
    }
}
