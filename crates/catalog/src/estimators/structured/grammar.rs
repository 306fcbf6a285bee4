//! Grammars with latent states, and their parser.

use anyhow::{Result, bail};
use polyad_automata::{Grammar, GrammarParams, SyntaxTree};
use polyad_io::Labels;
use polyad_io::plot::Chart;
use polyad_tensor_core::Matrix;
use serde_json::{Value, json};

use crate::call::{Call, Face, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, Input, labelled};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

/// Parsing time is cubic in the length: one sentence of this many words takes minutes.
const MAX_WORDS: usize = 500;

pub(crate) static GRAMMAR: Estimator = Estimator {
    name: "grammar",
    command: "fit grammar",
    class: "Grammar",
    about: "A grammar with latent states, learnt from a treebank, that parses tagged sentences",
    ports: &[TREEBANKS, DEV],
    params: &[&[STATES, SEED, VERBOSE]],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<Grammar>()],
    fit,
};

const TREEBANKS: Port = Port::new("X", "TREEBANKS")
    .repeated()
    .help("Files of trees in Penn Treebank brackets.");

const DEV: Port = Port::new("dev", "FILE").flag("dev").help(
    "Trees for choosing the number of states, in place of a tenth of the short training trees.",
);

const STATES: Param = Param::new("n_states", "states", Type::Positive)
    .unset("chosen on held-out trees")
    .help("The maximum number of latent states for each label; 1 gives the plain PCFG.");

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("n_states_", "int", Origin::Key("states"))
        .help("The maximum number of latent states for each label, as given or chosen."),
    Attribute::new("tags_", "list of str", Origin::Key("tags"))
        .help("The part-of-speech tags, which are the terminals of the grammar."),
    Attribute::new("labels_", "list of str", Origin::Key("labels"))
        .help("The labels of the binarised trees, which are the nonterminals."),
];

fn fit(call: &Call) -> Result<Fit> {
    let mut trees = Vec::new();
    for input in call.all("X") {
        trees.extend(input.treebank()?);
    }
    let params = Grammar::params()
        .with(call.optional("n_states")?, GrammarParams::states)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let fit = match call.all("dev").next() {
        Some(dev) => params.fit_with_dev(&trees, &to_parse(dev, call)?)?,
        None => params.fit(&trees)?,
    };
    let candidate = |(states, f1): &(usize, f64)| json!({ "states": states, "held_out_f1": f1 });
    let candidates = Value::from_iter(fit.candidates.iter().map(candidate));
    let report = Report::of("trees", trees.len())
        .put("states", fit.states)
        .put("candidates", candidates);
    Ok(Fit::new(fit.model, report))
}

/// Keeps the command from a file whose sentences were never split.
fn check_lengths(lengths: impl Iterator<Item = usize>, input: &Input, call: &Call) -> Result<()> {
    match (1..).zip(lengths).find(|&(_, len)| len > MAX_WORDS) {
        Some((number, len)) if call.face == Face::Command => bail!(
            "{}: sentence {number} has {len} words, but at most {MAX_WORDS} are parsed; split it",
            input.name()
        ),
        _ => Ok(()),
    }
}

/// Trees whose sentences are going to be parsed.
fn to_parse(input: &Input, call: &Call) -> Result<Vec<SyntaxTree>> {
    let trees = input.treebank()?;
    check_lengths(trees.iter().map(|tree| tree.words().count()), input, call)?;
    Ok(trees)
}

fn parse(grammar: &Grammar, call: &Call) -> Result<Dataset<'static>> {
    let input = call.input("X")?;
    let words = input.sentences()?;
    check_lengths(words.iter().map(Vec::len), input, call)?;
    let mut tags = words.iter().flatten().map(|word| &word.tag);
    if let Some(tag) = tags.find(|tag| !grammar.tags().contains(tag)) {
        input.note(&format!(
            "training did not see the tag {tag:?}; the input needs tags, as in word/TAG"
        ));
    }
    let parses = grammar.parse_all(&words, &call.observer)?;
    if let failed @ 1.. = parses.iter().filter(|parse| parse.is_none()).count() {
        let all = parses.len();
        input.note(&format!(
            "sentences without a parse are left flat: {failed} of {all}"
        ));
    }
    Ok(Dataset::Sentences { words, parses })
}

impl Model for Grammar {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "grammar")
            .put("tag_count", self.tags().len())
            .put("label_count", self.pcfg().states())
            .put("binary_rules", self.pcfg().rules().count())
            .put("total_states", self.states().iter().sum::<usize>())
            .put("tags", self.tags())
            .put("labels", self.labels())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Score, Verb::Sample]
    }

    fn arrays(&self, _: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let pcfg = self.pcfg();
        let tags = labelled("tag", Labels::Text(self.tags().to_vec()));
        let labels = labelled("label", Labels::Text(self.labels()));
        let by_label = |name, entries: Vec<f64>| {
            Array::vector(entries)
                .named(name)
                .with_modes(vec![labels.clone()])
        };
        let states = self.states().into_iter().map(|states| states as f64);
        let leaves = Array::from(pcfg.leaves().clone()).named("leaves");
        let mut arrays = vec![
            by_label("root", pcfg.root().to_vec()),
            leaves.with_modes(vec![tags, labels.clone()]),
            by_label("label_states", states.collect()),
        ];
        let mut rules = Vec::new();
        for rule in pcfg.rules() {
            rules.extend([rule.parent, rule.left, rule.right].map(|label| label as f64));
            rules.push(rule.weight);
        }
        if !rules.is_empty() {
            arrays.push(Array::from(Matrix::from_vec(rules.len() / 4, 4, rules)?).named("rules"));
        }
        let names = ["latent_root", "latent_leaves", "latent_rules"];
        let latent = self
            .latent_weights()
            .unwrap_or_default()
            .into_iter()
            .zip(names);
        for (weights, name) in latent.filter(|(weights, _)| !weights.is_empty()) {
            arrays.push(Array::vector(weights).named(name));
        }
        Ok(arrays)
    }

    fn attributes(&self, _: &Schema) -> Result<Vec<Array<'static>>> {
        Ok(Vec::new())
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let (_, values) = self.pcfg().singular_value_form()?;
        let spectrum = charts::spectrum("Singular values of the PCFG", values);
        let search = charts::of_search("Held-out F1", &schema.report, "states", "held_out_f1");
        Ok([spectrum].into_iter().chain(search).collect())
    }

    fn answer(&self, verb: Verb, _: &Schema, call: &Call) -> Result<Dataset<'static>> {
        if verb == Verb::Predict {
            return parse(self, call);
        }
        let trees = self.sample(call.get("count")?, call.get("max_length")?, call.seed()?)?;
        Ok(Dataset::Treebank(trees))
    }

    fn score(&self, _: &Schema, call: &Call) -> Result<Report> {
        let mut trees = Vec::new();
        for input in &call.inputs {
            trees.extend(to_parse(input, call)?);
        }
        let [score, baseline] = self.score(&trees, &call.observer)?;
        Ok(Report::of("sentences", score.sentences)
            .put("unparsed", score.unparsed)
            .put("precision", score.precision())
            .put("recall", score.recall())
            .put("f1", score.f1())
            .put("baseline_f1", baseline.f1()))
    }
}
