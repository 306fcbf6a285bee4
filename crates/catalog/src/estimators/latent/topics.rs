//! Topics of documents: latent Dirichlet allocation, and trees of single topics.

use anyhow::{Result, ensure};
use polyad_io::documents::Reader;
use polyad_io::plot::Chart;
use polyad_io::{Labels, Metadata};
use polyad_moments::{Counts, LatentSums, TopicTree, Topics, TopicsFit, TopicsParams, TopicsPlan};
use polyad_tensor_core::passes::{Plan, Step};
use serde_json::{Value, json};

use super::shared::{self, ITERATION, STARTS, from_array};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Bags, Dataset, per_component};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::samples::per_input;
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::passes::Summed;
use crate::report::Report;
use crate::schema::Schema;

const LISTED_WORDS: usize = 10;
const VERBS: &[Verb] = &[Verb::Predict, Verb::Transform, Verb::Score];

pub(crate) static LDA: Estimator = Estimator {
    name: "lda",
    command: "fit lda",
    class: "LatentDirichletAllocation",
    about: "Topics of documents: latent Dirichlet allocation, single topics, or a tree of them",
    ports: PORTS,
    params: &[
        &[
            Param::new("n_components", "topics", Type::Count)
                .python_default("10")
                .help("The number of topics."),
            Param::new("concentration", "concentration", Type::Number)
                .default("1.0")
                .help(
                    "The sum of the parameters of the Dirichlet prior, which is roughly how many \
                     topics a document has. With 0, each document has exactly one.",
                ),
            Param::new("init", "start", Type::Choice(&STARTS))
                .default("moments")
                .help("Whether EM starts from the method of moments or from random topics."),
            Param::new("max_iter", "max-steps", Type::Count)
                .default("10")
                .help("The maximum number of EM steps."),
        ],
        PARAMS,
    ],
    attributes: &[
        ATTRIBUTES,
        &[
            Attribute::new("concentration_", "float", Origin::Key("concentration"))
                .help("The sum of the parameters of the Dirichlet prior."),
            Attribute::new("n_from_moments_", "int", Origin::Key("from_moments")).help(
                "The number of topics that started from the moments. The others started at \
                 random.",
            ),
        ],
        ITERATION,
    ],
    kinds: &[Kind::of::<Topics>()],
    fit: |call| {
        let params = lda_params(call)?;
        let bags = training(call)?;
        let fit = params.fit(&bags.counts)?;
        let report = of_lda(&fit, call).join(of_corpus(&fit.model, &bags, call)?);
        let listed = top_words(&fit.model, Some(bags.words()), &[]);
        Ok(Fit::new(fit.model, report.put("top_words", listed)).of_samples(&bags.modes))
    },
};

pub(crate) static TREE: Estimator = Estimator {
    name: "topic-tree",
    class: "TopicTree",
    params: &[
        &[
            Param::new("depth", "depth", Type::Count).python_default("3").help(
                "The depth of a tree of single topics, in which each level splits the documents \
                 in two. By default each split takes 5 steps of EM.",
            ),
            Param::new("max_iter", "max-steps", Type::Count)
                .default("5")
                .help("The maximum number of EM steps for each split."),
        ],
        PARAMS,
    ],
    attributes: &[
        ATTRIBUTES,
        &[
            Attribute::new("paths_", "list of list of bool", Origin::Python)
                .help("The turns from the root to each leaf, true for right."),
            Attribute::steps("steps"),
            Attribute::STOP,
        ],
    ],
    kinds: &[Kind::of::<TopicTree>()],
    fit: fit_tree,
    ..LDA
};

const PORTS: &[Port] = &[
    Port::new("X", "DOCUMENTS")
        .help("Counts with a row for each document, or text with one document on each line."),
    Port::new("vocabulary", "FILE")
        .flag("vocabulary")
        .excludes(&["min_documents", "max_share"])
        .help("The vocabulary, with one word on each line."),
];

const PARAMS: &[Param] = &[
    Param::new("min_documents", "min-documents", Type::Count)
        .unset("2 of a hundred, 3 of a thousand, and so on")
        .help("Leave out the words of a text that occur in fewer than this many documents."),
    Param::new("max_share", "max-share", Type::Number)
        .unset("leave out those that are nearly everywhere, such as \"the\"")
        .help(
            "Leave out the words of a text that occur in more than this share of the documents; 1 \
             keeps all words.",
        ),
    SEED,
    VERBOSE,
];

const ATTRIBUTES: &[Attribute] = &[
    shared::count("topic_count"),
    shared::components(Origin::Array("topics")).help("The probability of each word in each topic."),
    from_array("weights_", "weights").help("The share of each topic in the training documents."),
];

fn training(call: &Call) -> Result<Bags> {
    let words = call
        .all("vocabulary")
        .next()
        .map(|input| input.words())
        .transpose()?;
    if words.is_some() {
        call.refuse(&["min_documents", "max_share"], "beside a vocabulary")?;
    }
    let reader = Reader::default()
        .with(call.optional("min_documents")?, Reader::min_documents)
        .with(call.optional("max_share")?, Reader::max_share);
    call.input("X")?.documents(reader, words)
}

/// The documents of a verb, counted by the words of `model`.
fn later(model: &Topics, schema: &Schema, call: &Call) -> Result<Bags> {
    let words = schema.features(model.background().len()).labels;
    let input = call.only_input()?;
    let reader = Reader::default().vocabulary_size(model.background().len());
    let bags = input.documents(reader, words.as_ref().map(Labels::to_strings))?;
    ensure!(
        words.is_some() || bags.left_out.is_none(),
        "{}: this is text, but the model has no words to read it by; fit it with {}",
        input.name(),
        call.spell("vocabulary")
    );
    Ok(bags)
}

fn lda_params(call: &Call) -> Result<TopicsParams> {
    Ok(Topics::params(call.get("n_components")?)
        .concentration(call.get("concentration")?)
        .start(call.choice("init", &STARTS)?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone()))
}

fn of_lda(fit: &TopicsFit, call: &Call) -> Report {
    let count = fit.model.weights().len();
    shared::iteration(&fit.spectrum, count, fit.steps, fit.stop, call)
        .put("from_moments", fit.from_moments)
}

fn fit_tree(call: &Call) -> Result<Fit> {
    let bags = training(call)?;
    let fit = TopicTree::params(call.get("depth")?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit_reported(&bags.counts)?;
    let leaves = fit.model.leaves();
    let report = Report::of("steps", fit.steps)
        .put("stop", fit.stop.to_string())
        .join(of_corpus(leaves, &bags, call)?)
        .put(
            "top_words",
            top_words(leaves, Some(bags.words()), &paths(&fit.model)),
        );
    Ok(Fit::new(fit.model, report).of_samples(&bags.modes))
}

/// What a fit tells of its documents.
fn of_corpus(model: &Topics, bags: &Bags, call: &Call) -> Result<Report> {
    let counts = &bags.counts;
    let short = (0..counts.len()).filter(|&index| counts.length(index) < 3);
    let mut report = Report::of("documents", counts.len())
        .join(shared::costly(call, || perplexities(model, counts))?);
    if let Some(left_out) = &bags.left_out {
        report = report
            .put("common_words_left_out", left_out.common.len())
            .put("common_words", &left_out.common[..])
            .put("rare_words_left_out", left_out.rare);
    }
    Ok(report.put("short_documents", short.count()))
}

fn perplexities(model: &Topics, counts: &Counts) -> Result<Report> {
    let score = model.score(counts)?;
    Ok(Report::of("documents", counts.len())
        .put("perplexity", score.perplexity)
        .put("baseline_perplexity", score.baseline_perplexity))
}

/// Each topic's number, its path if there are `paths`, its weight and its likeliest words.
fn top_words(model: &Topics, words: Option<Vec<String>>, paths: &[String]) -> Value {
    let spell = |word: u32| {
        words
            .as_ref()
            .map_or(word.to_string(), |words| words[word as usize].clone())
    };
    let row = |(topic, weight)| {
        let name = paths
            .get(topic)
            .map_or(format!("{topic}"), |path| format!("{topic}:{path}"));
        let words = Vec::from_iter(model.top_words(topic, LISTED_WORDS).into_iter().map(spell));
        json!({ "topic": name, "weight": weight, "words": words })
    };
    model.weights().iter().enumerate().map(row).collect()
}

/// The turns to each leaf, such as `LR`.
fn paths(tree: &TopicTree) -> Vec<String> {
    let turn = |&is_right: &bool| if is_right { 'R' } else { 'L' };
    Vec::from_iter(
        tree.paths()
            .iter()
            .map(|path| path.iter().map(turn).collect()),
    )
}

impl Summed for TopicsPlan {
    type Sums = LatentSums;

    fn plan(call: &Call, _: &Metadata) -> Result<Self> {
        Ok(lda_params(call)?.plan()?)
    }

    fn start(&self) -> Result<LatentSums> {
        Ok(Plan::start(self))
    }

    fn update(sums: &mut LatentSums, batch: &Call, _: usize) -> Result<()> {
        let bags = batch.input("X")?.documents(Reader::default(), None)?;
        Ok(sums.update_counts(&bags.counts)?)
    }

    fn merge(sums: &mut LatentSums, other: &LatentSums) -> Result<()> {
        Ok(sums.merge(other)?)
    }

    fn step(&self, sums: LatentSums, call: &Call) -> Result<Step<Self, Fit>> {
        Ok(match Plan::step(self.clone(), sums)? {
            Step::Again(plan) => Step::Again(plan),
            Step::Done(fit) => {
                let report = of_lda(&fit, call).put("top_words", top_words(&fit.model, None, &[]));
                Step::Done(Fit::new(fit.model, report))
            }
        })
    }
}

impl Model for Topics {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "lda")
            .put("vocabulary_size", self.background().len())
            .put("topic_count", self.weights().len())
            .put("concentration", self.concentration())
    }

    fn implied_params(&self) -> Report {
        Report::of("n_components", self.weights().len())
    }

    fn verbs(&self) -> &'static [Verb] {
        VERBS
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let words = schema.features(self.background().len());
        Ok(vec![
            Array::loadings("topics", &self.topics().to_matrix(), words),
            per_component("weights", self.weights()),
            per_input("background", self.background(), schema),
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let mut charts = vec![charts::spectrum("Weights of the topics", self.weights())];
        charts.extend(shared::spectrum_chart(schema));
        Ok(charts)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let bags = later(self, schema, call)?;
        let answer = match verb {
            Verb::Predict => shared::assignments(self.predict(&bags.counts)?),
            _ => self.transform(&bags.counts)?.into(),
        };
        Ok(answer.for_samples(&bags.modes).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        perplexities(self, &later(self, schema, call)?.counts)
    }
}

/// A tree answers as the model of its leaves.
impl Model for TopicTree {
    fn describe(&self, schema: &Schema) -> Report {
        let leaves = self.leaves().describe(schema);
        leaves.put("method", "topic-tree").put("paths", paths(self))
    }

    fn implied_params(&self) -> Report {
        Report::of("depth", self.paths().iter().map(Vec::len).max())
    }

    fn verbs(&self) -> &'static [Verb] {
        VERBS
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        self.leaves().arrays(schema, dense)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        self.leaves().charts(schema)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        self.leaves().answer(verb, schema, call)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        Model::score(self.leaves(), schema, call)
    }
}
