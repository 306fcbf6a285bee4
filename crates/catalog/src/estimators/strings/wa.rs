//! Weighted automata, by spectral learning.

use anyhow::Result;
use polyad_automata::{
    Backoff, HankelCounts, SequenceModel, SpectralParams, SpectralPlan, Statistic, StochasticWa,
    Unigram,
};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_io::sequences::Alphabet;
use polyad_tensor_core::Matrix;
use polyad_tensor_core::passes::{Plan, Step};

use super::training::{self, COMMON, N_STATES, STRINGS};
use super::{scores, verbs};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, Diagram};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::passes::Summed;
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static WA: Estimator = Estimator {
    name: "wa",
    command: "fit wa",
    class: "SpectralWA",
    about: "A weighted automaton for the distribution of strings, by spectral learning",
    ports: &[STRINGS, RELATED],
    params: &[PARAMS, COMMON],
    attributes: &[ATTRIBUTES, Attribute::ALPHABET],
    kinds: &[Kind::of::<StochasticWa>()],
    fit,
};

const RELATED: Port = Port::new("related", "FILE")
    .flag("related")
    .repeated()
    .excludes(&["refine"])
    .help("Strings from a related source, with the same tokens, which help to learn the states.");

const STATISTICS: [(&str, Statistic); 4] = [
    ("marked", Statistic::Marked),
    ("string", Statistic::String),
    ("prefix", Statistic::Prefix),
    ("substring", Statistic::Substring),
];

const PARAMS: &[Param] = &[
    Param::new("rank", "rank", Type::Positive)
        .unset("chosen on held-out tokens")
        .help(
            "The number of states of the spectral automaton. If it is given, no n-gram is added.",
        ),
    Param::switch("refine", "refine")
        .help("Raise the likelihood by EM, starting from the spectral solution. This is slower."),
    Param::switch("backoff", "backoff").default("true").help(
        "If the rank is chosen, mix in a Kneser-Ney n-gram where that helps held-out tokens.",
    ),
    Param::new("statistic", "statistic", Type::Choice(&STATISTICS))
        .default("marked")
        .help(
            "What the Hankel matrix counts: whole strings, prefixes, substrings, or substrings \
             with markers for the start and the end, which include the other three.",
        ),
    Param::new("context_length", "context-length", Type::Count)
        .default("5")
        .help("The maximum number of tokens in a context of the Hankel matrix, from 1 to 32."),
    Param::new("n_contexts", "contexts", Type::Positive)
        .default("2000")
        .help("The maximum side of the Hankel matrix. The most frequent contexts are kept."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank"))
        .help("The rank that was given or chosen. A refined model has more states."),
    N_STATES,
    Attribute::new("singular_values_", "ndarray", Origin::Array(SPECTRUM))
        .help("The leading singular values of the Hankel matrix."),
    Attribute::new("candidates_", "list", Origin::Python)
        .help("A pair for each rank that was tried: the rank and its held-out perplexity."),
    Attribute::new("ngram_order_", "int", Origin::Python)
        .help("The order of the n-gram, or 0 if there is none."),
    Attribute::new("ngram_weight_", "float", Origin::Python)
        .help("The weight of the n-gram in each prediction. The automaton has the rest."),
];

const SPECTRUM: &str = "singular_values";
const CANDIDATE: [&str; 2] = ["rank", "held_out_perplexity"];

fn params(call: &Call) -> Result<SpectralParams> {
    Ok(StochasticWa::params()
        .with(call.optional("rank")?, SpectralParams::rank)
        .refine(call.get("refine")?)
        .backoff(call.get("backoff")?)
        .statistic(call.choice("statistic", &STATISTICS)?)
        .context_length(call.get("context_length")?)
        .contexts(call.get("n_contexts")?)
        .seed(call.seed()?)
        .observer(call.observer.clone()))
}

fn chosen(rank: usize, tried: &[(usize, f64)], call: &Call) -> Report {
    Report::of("rank", rank)
        .put("related", call.all(RELATED.name).count())
        .put("refined", call.is_given("refine"))
        .put("candidates", training::candidates(tried, CANDIDATE))
}

fn fit(call: &Call) -> Result<Fit> {
    let params = params(call)?;
    training::fit(call, |strings, alphabet| {
        let related = call.all(RELATED.name);
        let related = related.map(|task| Ok(task.strings(alphabet, false)?.into_owned()));
        let mut tasks = related.collect::<Result<Vec<_>>>()?;
        if tasks.is_empty() {
            let fit = params.fit(strings)?;
            return Ok((fit.model, chosen(fit.rank, &fit.candidates, call)));
        }
        tasks.insert(0, strings.clone());
        let fit = params.fit_tasks(&tasks)?;
        Ok((
            fit.task(0)?,
            chosen(fit.model.rank(), &fit.candidates, call),
        ))
    })
}

/// A pass of a fit from counts.
pub(crate) struct Counting {
    plan: SpectralPlan,
    alphabet: Alphabet,
}

impl Summed for Counting {
    /// Beside the counts for the automaton are those of the tokens, for its baseline.
    type Sums = (HankelCounts, Vec<u64>);

    fn plan(call: &Call, known: &Metadata) -> Result<Self> {
        let size = serde_json::from_value(known.get("alphabet_size").cloned().into())?;
        let alphabet = Alphabet::from_metadata(known, size)?;
        training::check_format(call, &alphabet)?;
        let plan = params(call)?.plan(size)?;
        Ok(Self { plan, alphabet })
    }

    fn start(&self) -> Result<Self::Sums> {
        Ok((self.plan.start(), vec![0; self.alphabet.size() + 1]))
    }

    fn update((hankel, tokens): &mut Self::Sums, batch: &Call, _: usize) -> Result<()> {
        let (strings, _) = batch.input("X")?.training_strings(None)?;
        add(tokens, Unigram::fit(&strings).counts());
        Ok(hankel.update(&strings)?)
    }

    fn merge((hankel, tokens): &mut Self::Sums, other: &Self::Sums) -> Result<()> {
        let (other_hankel, other_tokens) = other;
        add(tokens, other_tokens);
        Ok(hankel.merge(other_hankel)?)
    }

    fn step(&self, (hankel, tokens): Self::Sums, call: &Call) -> Result<Step<Self, Fit>> {
        let alphabet = self.alphabet.clone();
        Ok(match self.plan.clone().step(hankel)? {
            Step::Again(plan) => Step::Again(Self { plan, alphabet }),
            Step::Done(fit) => {
                let chosen = chosen(fit.rank, &[], call);
                let baseline = Unigram::from_counts(tokens)?;
                Step::Done(training::conclude(
                    fit.model, chosen, &alphabet, &baseline, None,
                )?)
            }
        })
    }
}

fn add(totals: &mut [u64], counts: &[u64]) {
    for (total, count) in totals.iter_mut().zip(counts) {
        *total += count;
    }
}

fn describe_ngram(backoff: Option<&Backoff>) -> Report {
    Report::of("ngram_order", backoff.map(|backoff| backoff.ngram.order()))
        .put("ngram_weight", backoff.map(|backoff| backoff.weight))
}

impl Model for StochasticWa {
    fn describe(&self, _: &Schema) -> Report {
        training::describe(
            "wa",
            self.alphabet_size(),
            self.states(),
            self.parameter_count(),
        )
        .join(describe_ngram(self.backoff()))
    }

    fn verbs(&self) -> &'static [Verb] {
        verbs::VERBS
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let wa = self.to_wa()?;
        let mut arrays = vec![
            Array::vector(wa.initial()).named("initial"),
            verbs::transitions(wa.transitions(), schema)?,
            Array::vector(wa.terminal()).named("terminal"),
        ];
        if !self.singular_values().is_empty() {
            arrays.extend(self.attributes(schema)?);
        }
        if let Some(Backoff { ngram, weight, .. }) = self.backoff() {
            let tokens = ngram
                .counts()
                .flat_map(|(run, _)| run)
                .copied()
                .map(f64::from);
            let runs = Matrix::from_vec(ngram.counts().len(), ngram.order(), tokens.collect())?;
            let counts = Vec::from_iter(ngram.counts().map(|(_, count)| count as f64));
            let discounts = Matrix::from_vec(ngram.order(), 3, ngram.discounts().concat())?;
            arrays.extend([
                Array::from(runs).named("ngrams"),
                Array::vector(counts).named("ngram_counts"),
                Array::from(discounts).named("ngram_discounts"),
                Array::vector([1.0 - weight, *weight]).named("shares"),
            ]);
        }
        Ok(arrays)
    }

    fn attributes(&self, _: &Schema) -> Result<Vec<Array<'static>>> {
        Ok(vec![Array::vector(self.singular_values()).named(SPECTRUM)])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let first = match self.singular_values() {
            [] => verbs::first_token(self)?,
            values => charts::spectrum("Singular values", values),
        };
        let [rank, perplexity] = CANDIDATE;
        let search = charts::of_search("Held-out perplexity", &schema.report, rank, perplexity);
        Ok([first].into_iter().chain(search).collect())
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        if verb != Verb::Graph {
            return verbs::answer(self, Self::transform, verb, schema, call);
        }
        if self.backoff().is_some() {
            call.note("the graph is of the automaton alone, without the model's n-gram".to_owned());
        }
        Ok(Dataset::Diagram(Diagram {
            wa: self.to_wa()?,
            alphabet: schema.alphabet.of_size(self.alphabet_size())?,
            threshold: call.get("threshold")?,
            report: describe_ngram(self.backoff()),
        }))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        scores::score(self, schema, call)
    }
}
