//! `fit wa`, `fit nlwa` and `fit rnn`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use polyad_automata::{
    NeuralFit, NonlinearWa, Rnn, SequenceModel, SpectralParams, Statistic, StochasticWa, Strings,
};
use polyad_io::sequences::{Alphabet, Format, read_sequences};
use serde_json::{Value, json};

use super::model::Automaton;
use super::note_blank_ending;
use super::unigram::Unigram;
use crate::args::Optionally;
use crate::arrays::check_destination;
use crate::context::Context;
use crate::model::finish;
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
struct Files {
    /// A PAutomaC or SPiCe file, or text with one sequence a line
    strings: PathBuf,
    /// How to read it [default: detected]
    #[arg(long, value_parser = format())]
    format: Option<Format>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

pub(crate) fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(
        [
            Format::Pautomac,
            Format::Words,
            Format::Chars,
            Format::Commas,
        ]
        .map(Format::name),
    )
    .try_map(|name| Format::from_name(&name).ok_or("unknown format"))
}

impl Files {
    fn read(&self) -> Result<(Strings, Alphabet)> {
        check_destination(&self.output)?;
        let (strings, alphabet) = read_sequences(&self.strings, self.format)?;
        note_blank_ending(&self.strings, &strings, &alphabet);
        Ok((strings, alphabet))
    }

    /// Saves `model` with its alphabet and its baseline, and prints how the two compare.
    fn finish(
        &self,
        model: &impl Automaton,
        (strings, alphabet): &(Strings, Alphabet),
        chosen: Report,
        context: &Context,
    ) -> Result<()> {
        let unigram = Unigram::fit(strings);
        let found = Report::default()
            .put("format", alphabet.format().name())
            .put("strings", strings.len())
            .put("train_perplexity", model.score(strings)?.perplexity)
            .put("baseline_perplexity", unigram.score(strings)?.perplexity)
            .join(chosen);
        let mut metadata = alphabet.to_metadata();
        unigram.record(&mut metadata);
        finish(model, found, metadata, &self.output, context)
    }
}

#[derive(Args)]
pub(crate) struct WaArgs {
    #[command(flatten)]
    files: Files,
    /// The rank of the Hankel factorization, for an automaton alone [default: chosen on held-out
    /// tokens, as are the order and the weight of an n-gram to back off to]
    #[arg(long)]
    rank: Option<NonZeroUsize>,
    /// Choose the rank, but keep the automaton alone, with no n-gram
    #[arg(long)]
    no_backoff: bool,
    /// Go on from the spectral solution to raise the likelihood
    #[arg(long)]
    refine: bool,
    /// Strings of a related task, in the same tokens, to share the states with; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "refine")]
    related: Vec<PathBuf>,
    /// What the Hankel matrix counts [default: marked]
    #[arg(long)]
    statistic: Option<StatisticArg>,
    /// The most tokens in a context of the Hankel matrix, from 1 to 32 [default: 5]
    #[arg(long, value_name = "L")]
    context_length: Option<usize>,
    /// How many of the most frequent contexts give rows, and how many columns [default: 2000]
    #[arg(long, value_name = "K")]
    contexts: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum StatisticArg {
    /// Substrings, with marks for the start and the end of a string
    Marked,
    /// Whole strings
    String,
    /// Prefixes
    Prefix,
    /// Substrings
    Substring,
}

impl From<StatisticArg> for Statistic {
    fn from(statistic: StatisticArg) -> Self {
        match statistic {
            StatisticArg::Marked => Self::Marked,
            StatisticArg::String => Self::String,
            StatisticArg::Prefix => Self::Prefix,
            StatisticArg::Substring => Self::Substring,
        }
    }
}

impl WaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let params = StochasticWa::params()
            .with(self.rank.map(usize::from), SpectralParams::rank)
            .with(self.statistic.map(Into::into), SpectralParams::statistic)
            .with(self.context_length, SpectralParams::context_length)
            .with(self.contexts.map(usize::from), SpectralParams::contexts)
            .refine(self.refine)
            .backoff(!self.no_backoff)
            .seed(context.seed);
        let data = self.files.read()?;
        let related = self
            .related
            .iter()
            .map(|path| super::read(path, &data.1))
            .collect::<Result<Vec<_>>>()?;
        let (model, rank, candidates) = watch(|observer| {
            let params = params.observer(observer);
            if related.is_empty() {
                return params
                    .fit(&data.0)
                    .map(|fit| (fit.model, fit.rank, fit.candidates));
            }
            let fit = params.fit_tasks(&[vec![data.0.clone()], related].concat())?;
            Ok((fit.task(0)?, fit.model.rank(), fit.candidates))
        })?;
        let candidates: Vec<Value> = (candidates.iter())
            .map(|(rank, perplexity)| json!({ "rank": rank, "held_out_perplexity": perplexity }))
            .collect();
        let chosen = Report::default()
            .put("rank", rank)
            .put("related", self.related.len())
            .put("refined", self.refine)
            .put("candidates", (!candidates.is_empty()).then_some(candidates));
        self.files.finish(&model, &data, chosen, context)
    }
}

#[derive(Args)]
pub(crate) struct RnnArgs {
    #[command(flatten)]
    files: Files,
    /// The size of the state [default: 32]
    #[arg(long)]
    states: Option<NonZeroUsize>,
    /// The most passes over the strings; held-out tokens may stop training sooner [default: 60]
    #[arg(long)]
    max_epochs: Option<NonZeroUsize>,
}

impl RnnArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let params = Rnn::params()
            .with(self.states, |params, states| params.states(states.get()))
            .with(self.max_epochs, |params, most| {
                params.max_epochs(most.get())
            })
            .seed(context.seed);
        let data = self.files.read()?;
        let fit = watch(|observer| params.observer(observer).fit(&data.0))?;
        self.files
            .finish(&fit.model, &data, training(&fit), context)
    }
}

#[derive(Args)]
pub(crate) struct NlwaArgs {
    #[command(flatten)]
    network: RnnArgs,
    /// Keep the automaton as it was learnt from the Hankel matrix
    #[arg(long)]
    no_fine_tune: bool,
}

impl NlwaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let RnnArgs {
            files,
            states,
            max_epochs,
        } = self.network;
        let params = NonlinearWa::params()
            .with(states, |params, states| params.states(states.get()))
            .with(max_epochs, |params, most| params.max_epochs(most.get()))
            .fine_tune(!self.no_fine_tune)
            .seed(context.seed);
        let data = files.read()?;
        let fit = watch(|observer| params.observer(observer).fit(&data.0))?;
        let chosen = training(&fit).put("fine_tuned", !self.no_fine_tune);
        files.finish(&fit.model, &data, chosen, context)
    }
}

fn training<M>(fit: &NeuralFit<M>) -> Report {
    Report::default()
        .put("held_out_perplexity", fit.held_out_perplexity)
        .put("epochs", fit.epochs)
        .put("stop", fit.stop.to_string())
}
