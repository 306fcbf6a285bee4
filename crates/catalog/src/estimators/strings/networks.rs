//! Non-linear weighted automata, and the recurrent network that is their baseline.

use anyhow::Result;
use polyad_automata::{NeuralFit, NonlinearWa, NonlinearWaParams, Rnn, RnnParams, SequenceModel};
use polyad_io::Stored;
use polyad_io::plot::Chart;

use super::training::{self, COMMON, N_STATES, STRINGS};
use super::{scores, verbs};
use crate::call::{Call, Optionally};
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static NLWA: Estimator = Estimator {
    name: "nlwa",
    command: "fit nlwa",
    class: "NonlinearWA",
    about: "A non-linear weighted automaton, whose transitions are small neural networks",
    ports: &[STRINGS],
    params: &[PARAMS, &[FINE_TUNE], COMMON],
    attributes: &[ATTRIBUTES, Attribute::ALPHABET],
    kinds: &[Kind::of::<NonlinearWa>()],
    fit: fit_nlwa,
};

pub(crate) static RNN: Estimator = Estimator {
    name: "rnn",
    command: "fit rnn",
    class: "RNN",
    about: "A simple recurrent network, as a baseline for automata",
    params: &[PARAMS, COMMON],
    kinds: &[Kind::of::<Rnn>()],
    fit: fit_rnn,
    ..NLWA
};

const PARAMS: &[Param] = &[
    Param::new("n_states", "states", Type::Positive)
        .default("32")
        .help("The length of the state vector."),
    Param::new("max_iter", "max-epochs", Type::Count)
        .unset("60")
        .help(
            "The maximum number of epochs. Training stops once held-out perplexity stops falling.",
        ),
];

const FINE_TUNE: Param = Param::switch("fine_tune", "fine-tune")
    .default("true")
    .help("Fine-tune all weights for likelihood, after learning them from the Hankel matrix.");

const ATTRIBUTES: &[Attribute] = &[
    N_STATES,
    Attribute::new("held_out_perplexity_", "float", Origin::Key(HELD_OUT))
        .help("The perplexity of the tokens that were held out of training."),
    Attribute::steps("epochs"),
    Attribute::STOP,
];

const HELD_OUT: &str = "held_out_perplexity";

fn fit_nlwa(call: &Call) -> Result<Fit> {
    let fine_tune = call.get("fine_tune")?;
    let params = NonlinearWa::params()
        .states(call.get("n_states")?)
        .with(call.optional("max_iter")?, NonlinearWaParams::max_epochs)
        .fine_tune(fine_tune)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    training::fit(call, |strings, _| {
        let (model, report) = trained(params.fit(strings)?);
        Ok((model, report.put("fine_tuned", fine_tune)))
    })
}

fn fit_rnn(call: &Call) -> Result<Fit> {
    let params = Rnn::params()
        .states(call.get("n_states")?)
        .with(call.optional("max_iter")?, RnnParams::max_epochs)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    training::fit(call, |strings, _| Ok(trained(params.fit(strings)?)))
}

fn trained<M>(fit: NeuralFit<M>) -> (M, Report) {
    let report = Report::of(HELD_OUT, fit.held_out_perplexity).put("epochs", fit.epochs);
    (fit.model, report.put("stop", fit.stop.to_string()))
}

macro_rules! network {
    ($model:ty) => {
        impl Model for $model {
            fn describe(&self, _: &Schema) -> Report {
                let symbols = self.alphabet_size();
                training::describe(Self::KIND, symbols, self.states(), self.parameter_count())
            }

            fn verbs(&self) -> &'static [Verb] {
                &verbs::VERBS[1..]
            }

            fn arrays(&self, _: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
                let layers = self.arrays().into_iter();
                let arrays = layers.map(|(name, weights)| Array::from(weights).named(name));
                Ok(arrays.collect())
            }

            fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
                Ok(vec![verbs::first_token(self)?])
            }

            fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
                verbs::answer(self, Self::transform, verb, schema, call)
            }

            fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
                scores::score(self, schema, call)
            }
        }
    };
}

network!(NonlinearWa);
network!(Rnn);
