//! Automata on circular strings.

use std::borrow::Cow;

use anyhow::{Result, bail};
use polyad_automata::{CircularParams, CircularWa, Strings};
use polyad_io::plot::Chart;
use polyad_io::sequences::Alphabet;
use polyad_tensor_core::linalg;

use super::training::{self, COMMON, N_STATES, STRINGS};
use super::verbs;
use crate::call::{Call, Face, Optionally};
use crate::charts;
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::targets::{self, RMSE};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;

/// The symbols whose spectra are drawn.
const PLOTTED: usize = 6;

pub(crate) static CIRCULAR: Estimator = Estimator {
    name: "circular",
    command: "fit circular",
    class: "CircularWA",
    about: "A function of circular strings: the trace of a product of matrices",
    ports: &[STRINGS, VALUES],
    params: &[PARAMS, COMMON],
    attributes: &[ATTRIBUTES, Attribute::ALPHABET],
    kinds: &[Kind::of::<CircularWa>()],
    fit,
};

const VALUES: Port =
    Port::new("y", "VALUES").help("The value of each string. No string may be empty.");

const PARAMS: &[Param] = &[
    Param::new("n_states", "states", Type::Count)
        .unset("chosen from 1 to 8")
        .help("The number of states, which is the side of each matrix."),
    Param::new("n_restarts", "restarts", Type::Count)
        .default("8")
        .help("The maximum number of random starts. An exact fit ends the search."),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("200")
        .help(
            "The maximum number of Levenberg-Marquardt steps from each start; 0 keeps the start.",
        ),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("transitions_", "ndarray", Origin::Array("transitions"))
        .help("The matrix of each symbol, in an array of shape (symbols, states, states)."),
    N_STATES,
    RMSE,
    Attribute::steps("steps"),
    Attribute::STOP,
];

fn fit(call: &Call) -> Result<Fit> {
    let (strings, alphabet) = training::read(call)?;
    refuse_blank_lines(&strings, &alphabet, call)?;
    let values = targets::read(call.input("y")?, strings.len(), "strings")?;
    let fit = CircularWa::params()
        .with(call.optional("n_states")?, CircularParams::states)
        .restarts(call.get("n_restarts")?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(&strings, &values)?;
    let tried = training::candidates(&fit.candidates, ["states", "train_rmse"]);
    let found = Report::of("format", alphabet.format().name())
        .put("strings", strings.len())
        .put("start", fit.start.to_string())
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .put("candidates", tried);
    Ok(targets::conclude(fit.model, found, fit.rmse, &values).over(&alphabet))
}

/// Tells where a text has an empty string, which the library refuses too.
fn refuse_blank_lines(strings: &Strings, alphabet: &Alphabet, call: &Call) -> Result<()> {
    match strings.iter().position(<[u32]>::is_empty) {
        Some(index) if call.face == Face::Command && !alphabet.is_numeric() => bail!(
            "{}: line {} is blank, but a circular string needs at least one token",
            call.input("X")?.name(),
            index + 1
        ),
        _ => Ok(()),
    }
}

/// The strings of a verb, read as in training.
fn read<'a>(model: &CircularWa, schema: &Schema, call: &'a Call) -> Result<Cow<'a, Strings>> {
    let alphabet = schema.alphabet.of_size(model.alphabet_size())?;
    let strings = call.input("X")?.strings(&alphabet, false)?;
    refuse_blank_lines(&strings, &alphabet, call).map(|()| strings)
}

impl Model for CircularWa {
    fn describe(&self, _: &Schema) -> Report {
        let parameters = self.alphabet_size() * self.states().pow(2);
        training::describe("circular", self.alphabet_size(), self.states(), parameters)
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![verbs::transitions(self.transitions(), schema)?])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let alphabet = schema.alphabet.of_size(self.alphabet_size())?;
        let mut spectra = Vec::new();
        for (symbol, matrix) in self.transitions().iter().enumerate().take(PLOTTED) {
            let token = alphabet.token(symbol).into_owned();
            spectra.push((token, linalg::svd(matrix.view())?.values));
        }
        let title = "Singular values of each symbol's matrix";
        Ok(vec![charts::spectra(title, spectra)])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let strings = read(self, schema, call)?;
        Ok(Array::vector(self.predict(&strings)?).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let strings = read(self, schema, call)?;
        let values = targets::read(call.input("y")?, strings.len(), "strings")?;
        let errors = targets::errors("rmse", self.score(&strings, &values)?, &values, schema);
        Ok(Report::of("strings", strings.len()).join(errors))
    }
}
