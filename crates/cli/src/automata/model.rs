//! The commands on a model of strings.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use polyad_automata::{Backoff, OpenAlphabet, SequenceModel, Strings, Wa};
use polyad_io::Stored;
use polyad_io::plot::{Chart, Series};
use polyad_io::sequences::save_dot;
use polyad_tensor_core::{Matrix, Tensor};
use serde_json::Value;

use super::{Sampling, alphabet, next, read_open, score};
use crate::args::Reading;
use crate::arrays::Output;
use crate::failure::Usage;
use crate::model::{Call, FIT, Model, Slices, spectrum_chart};
use crate::report::Report;

/// Lighter transitions would bury a graph.
const THRESHOLD: f64 = 0.01;

/// What the commands need beyond a distribution over strings.
pub(crate) trait Automaton: SequenceModel + Stored {
    /// The numbers of states and of parameters.
    fn size(&self) -> (usize, usize);

    /// The state after each string, as a row.
    fn embed(&self, strings: &Strings) -> Result<Matrix>;

    /// What `export` writes.
    fn weights(&self) -> Result<Vec<(String, Tensor)>>;

    /// The singular values of the Hankel matrix, if they were kept.
    fn spectrum(&self) -> &[f64] {
        &[]
    }

    /// The weighted automaton, if the model is one.
    fn linear(&self) -> Result<Option<Wa>> {
        Ok(None)
    }

    /// The n-gram that shares its predictions.
    fn ngram(&self) -> Option<&Backoff> {
        None
    }
}

/// The order and the weight of the n-gram of `model`, if it has one.
fn describe_ngram(model: &impl Automaton) -> Report {
    let backoff = model.ngram();
    Report::default()
        .put("ngram_order", backoff.map(|backoff| backoff.ngram.order()))
        .put("ngram_weight", backoff.map(|backoff| backoff.weight))
}

impl<M: Automaton> Model for M {
    fn describe(&self) -> Report {
        let (states, parameters) = self.size();
        Report::default()
            .put("method", M::KIND)
            .put("alphabet_size", self.alphabet_size())
            .put("states", states)
            .put("parameters", parameters)
            .join(describe_ngram(self))
    }

    fn commands(&self) -> &'static str {
        "`predict`, `score`, `sample` and `transform`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        self.weights()
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let chart = if self.spectrum().is_empty() {
            let mut first = self.distribution(&[])?;
            first.sort_by(|a, b| b.total_cmp(a));
            spectrum_chart("Probability of the first token", [(String::new(), first)])
                .x_label("token, likeliest first")
        } else {
            spectrum_chart(
                "Singular values",
                [(String::new(), self.spectrum().to_vec())],
            )
        };
        Ok(vec![chart])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        let point = |candidate: &Value| {
            let number = |key: &str| candidate[key].as_f64();
            Some((number("rank")?, number("held_out_perplexity")?))
        };
        let candidates = call.metadata.get(FIT)?["candidates"].as_array()?;
        let mut points: Vec<_> = candidates.iter().filter_map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let chart = Chart::new("Held-out perplexity").x_label("rank");
        Some(chart.series(Series::line("", points).markers()))
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        refuse(&[("--start", start != 0)])?;
        let logs = OpenAlphabet(self).predict(&read_open(input, &alphabet(self, call)?)?)?;
        output.write(&Tensor::from_vec(&[logs.len()], logs)?, None)
    }

    fn predict_next(&self, input: &Path, count: usize, output: &Output, call: &Call) -> Result<()> {
        next::run(self, input, count, output, call)
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        refuse(&[("--mode", slices.mode != 0), ("--missing", slices.missing)])?;
        let strings = read_open(&slices.input, &alphabet(self, call)?)?;
        let states = self.embed(&OpenAlphabet(self).known_suffixes(&strings)?)?;
        let shape = states.shape();
        output.write(&states.into_tensor(&shape)?, None)
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        refuse(&[
            ("--start", reading.start != 0),
            ("--missing", reading.missing),
        ])?;
        score::run(self, inputs, call)
    }

    fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
        sampling.run(self, call)
    }

    fn graph(&self, path: &Path, threshold: Option<f64>, call: &Call) -> Result<Report> {
        let wa = self.linear()?.context(
            "a non-linear model has no graph of transitions; export it to .npz or .json",
        )?;
        let threshold = threshold.unwrap_or(THRESHOLD);
        let left_out = save_dot(path, &wa, &alphabet(self, call)?, threshold)?;
        if self.ngram().is_some() {
            eprintln!("note: the graph is of the automaton alone, without the model's n-gram");
        }
        Ok(Report::default()
            .put("threshold", threshold)
            .put("transitions_left_out", left_out)
            .join(describe_ngram(self)))
    }
}

/// Refuses flags that were given but are for arrays.
fn refuse(flags: &[(&str, bool)]) -> Result<()> {
    match flags.iter().find(|(_, given)| *given) {
        Some((flag, _)) => bail!(Usage(format!("{flag} does not apply to strings"))),
        None => Ok(()),
    }
}
