//! Automata on circular strings.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_automata::{CircularParams, CircularWa, Strings};
use polyad_io::plot::Chart;
use polyad_io::sequences::{Alphabet, Format, read_sequences};
use polyad_tensor_core::{Tensor, linalg};
use serde_json::json;

use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Model, finish, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;
use crate::{automata, targets};

/// The symbols whose matrices `inspect --plot` draws.
const PLOTTED: usize = 6;

#[derive(Args)]
pub(crate) struct CircularArgs {
    /// A PAutomaC or SPiCe file, or text with one sequence a line; none may be empty
    strings: PathBuf,
    /// An array with one value for each string
    values: PathBuf,
    /// How to read the strings [default: detected]
    #[arg(long, value_parser = automata::format())]
    format: Option<Format>,
    /// The number of states [default: chosen from 1 to 8]
    #[arg(long)]
    states: Option<usize>,
    /// The most random starts [default: 8]
    #[arg(long)]
    restarts: Option<usize>,
    /// The most steps of each polish; 0 keeps the start [default: 200]
    #[arg(long)]
    max_steps: Option<usize>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl CircularArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let (strings, alphabet) = read_sequences(&self.strings, self.format)?;
        refuse_blank_lines(&self.strings, &strings, &alphabet)?;
        let values = targets::read(&self.values, strings.len(), "strings", context)?;
        let params = CircularWa::params()
            .with(self.states, CircularParams::states)
            .with(self.restarts, CircularParams::restarts)
            .with(self.max_steps, CircularParams::max_steps)
            .seed(context.seed);
        let fit = watch(|observer| params.observer(observer).fit(&strings, &values))?;
        let mut metadata = alphabet.to_metadata();
        targets::record(&values, &mut metadata);
        let candidates = Vec::from_iter(
            fit.candidates
                .iter()
                .map(|(states, rmse)| json!({ "states": states, "train_rmse": rmse })),
        );
        let found = Report::default()
            .put("format", alphabet.format().name())
            .put("strings", strings.len())
            .put("start", fit.start.to_string())
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string())
            .join(targets::errors("train_rmse", fit.rmse, &values, &metadata))
            .put("candidates", (!candidates.is_empty()).then_some(candidates));
        finish(&fit.model, found, metadata, &self.output, context)
    }
}

fn refuse_blank_lines(path: &Path, strings: &Strings, alphabet: &Alphabet) -> Result<()> {
    match strings.iter().position(<[u32]>::is_empty) {
        Some(index) if !alphabet.is_numeric() => bail!(
            "{}: line {} is blank, but a circular string needs at least one token",
            path.display(),
            index + 1
        ),
        _ => Ok(()),
    }
}

/// Reads strings as in training.
fn read(model: &CircularWa, path: &Path, call: &Call) -> Result<Strings> {
    let alphabet = Alphabet::from_metadata(call.metadata, model.alphabet_size())?;
    let strings = automata::read(path, &alphabet)?;
    refuse_blank_lines(path, &strings, &alphabet).map(|()| strings)
}

impl Model for CircularWa {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", "circular")
            .put("alphabet_size", self.alphabet_size())
            .put("states", self.states())
            .put("parameters", self.alphabet_size() * self.states().pow(2))
    }

    fn commands(&self) -> &'static str {
        "`predict` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let entries = self
            .transitions()
            .iter()
            .flat_map(|m| m.as_slice())
            .copied()
            .collect();
        Ok(vec![(
            "transitions".to_owned(),
            Tensor::from_vec(
                &[self.alphabet_size(), self.states(), self.states()],
                entries,
            )?,
        )])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let mut spectra = Vec::new();
        for (symbol, m) in self.transitions().iter().enumerate().take(PLOTTED) {
            spectra.push((symbol.to_string(), linalg::svd(m.view())?.values));
        }
        Ok(vec![spectrum_chart(
            "Singular values of each symbol's matrix",
            spectra,
        )])
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        targets::refuse(Reading {
            start,
            missing: false,
        })?;
        targets::write(self.predict(&read(self, input, call)?)?, output)
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        targets::refuse(reading)?;
        let [strings, values] = inputs else {
            bail!(Usage(
                "this model is scored on two files: strings, and their values".into()
            ))
        };
        let strings = read(self, strings, call)?;
        let values = targets::read(values, strings.len(), "strings", call.context)?;
        let errors = targets::errors(
            "rmse",
            self.score(&strings, &values)?,
            &values,
            call.metadata,
        );
        Ok(Report::default().put("strings", strings.len()).join(errors))
    }
}
