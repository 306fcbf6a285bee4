//! `fit grammar`, and the commands on a grammar.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_automata::{Grammar, GrammarParams, SyntaxNode, SyntaxTree, TaggedWord};
use polyad_io::plot::Chart;
use polyad_io::treebank::{read_sentences, read_treebank};
use polyad_io::{Metadata, Stored};
use polyad_tensor_core::Tensor;

use super::{candidates, names_trees, refuse, search_chart, write};
use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::automata::Sampling;
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Model, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

const CANDIDATE: [&str; 2] = ["states", "held_out_f1"];
/// Parsing time is cubic in the length: one sentence of this many words takes minutes.
const MAX_WORDS: usize = 500;

#[derive(Args)]
pub(crate) struct GrammarArgs {
    /// Files of trees in Penn brackets
    #[arg(required = true)]
    treebanks: Vec<PathBuf>,
    /// The most latent states of a label; 1 gives the plain PCFG [default: chosen on held-out
    /// trees]
    #[arg(long)]
    states: Option<NonZeroUsize>,
    /// The trees to choose the states on [default: a tenth of the short training trees]
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl GrammarArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let trees = self
            .treebanks
            .iter()
            .map(read_treebank)
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        let dev = self.dev.as_deref().map(read_to_parse).transpose()?;
        let params = Grammar::params()
            .seed(context.seed)
            .with(self.states.map(usize::from), GrammarParams::states);
        let fit = watch(|observer| match (params.observer(observer), &dev) {
            (params, Some(dev)) => params.fit_with_dev(&trees, dev),
            (params, None) => params.fit(&trees),
        })?;
        let found = Report::default()
            .put("trees", trees.len())
            .put("states", fit.states)
            .put("candidates", candidates(&fit.candidates, CANDIDATE));
        let names = [
            ("tags", fit.model.tags().into()),
            ("labels", fit.model.labels().into()),
        ];
        finish(
            &fit.model,
            found,
            Metadata::from_iter(names.map(|(key, names)| (key.to_owned(), names))),
            &self.output,
            context,
        )
    }
}

fn check_lengths(path: &Path, lengths: impl Iterator<Item = usize>) -> Result<()> {
    match (1..).zip(lengths).find(|&(_, len)| len > MAX_WORDS) {
        Some((number, len)) => bail!(
            "{}: sentence {number} has {len} words, but at most {MAX_WORDS} are parsed; split it",
            path.display()
        ),
        None => Ok(()),
    }
}

fn read_to_parse(path: &Path) -> Result<Vec<SyntaxTree>> {
    let trees = read_treebank(path)?;
    check_lengths(path, trees.iter().map(|tree| tree.words().count())).map(|()| trees)
}

/// What stands for a sentence without a parse.
fn flat(sentence: &[TaggedWord]) -> Result<String> {
    if sentence.is_empty() {
        return Ok(String::new());
    }
    let nodes = sentence
        .iter()
        .cloned()
        .map(SyntaxNode::Word)
        .chain([SyntaxNode::Phrase("ROOT".to_owned(), sentence.len())]);
    Ok(SyntaxTree::new(nodes.collect())?.to_string())
}

fn wrapped(tree: &SyntaxTree) -> String {
    match tree.nodes().last() {
        Some(SyntaxNode::Phrase(label, _)) if label == "ROOT" => tree.to_string(),
        _ => format!("(ROOT {tree})"),
    }
}

impl Model for Grammar {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", Self::KIND)
            .put("tag_count", self.tags().len())
            .put("label_count", self.pcfg().states())
            .put("binary_rules", self.pcfg().rules().count())
            .put("total_states", self.states().iter().sum::<usize>())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `score` and `sample`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let rules = Vec::from_iter(self.pcfg().rules().map(|rule| {
            [
                rule.parent as f64,
                rule.left as f64,
                rule.right as f64,
                rule.weight,
            ]
        }));
        let states = Vec::from_iter(self.states().into_iter().map(|states| states as f64));
        let mut arrays = vec![
            listed("root", self.pcfg().root())?,
            named("leaves", self.pcfg().leaves())?,
            listed("label_states", &states)?,
        ];
        if !rules.is_empty() {
            arrays.push((
                "rules".to_owned(),
                Tensor::from_vec(&[rules.len(), 4], rules.concat())?,
            ));
        }
        let latent = ["latent_root", "latent_leaves", "latent_rules"]
            .into_iter()
            .zip(self.latent_weights().unwrap_or_default());
        for (name, weights) in latent.filter(|(_, weights)| !weights.is_empty()) {
            arrays.push(listed(name, weights)?);
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![spectrum_chart(
            "Singular values of the PCFG",
            [(String::new(), self.pcfg().singular_value_form()?.1)],
        )])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        search_chart("Held-out F1", CANDIDATE, call)
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        refuse(start, false)?;
        if let Some(path) = output.path().filter(|path| !names_trees(path)) {
            bail!(Usage(format!(
                "parses are trees, so {} should end in .ptb, .mrg or .txt",
                path.display()
            )));
        }
        let sentences = read_sentences(input)?;
        check_lengths(input, sentences.iter().map(Vec::len))?;
        if let Some(word) = sentences
            .iter()
            .flatten()
            .find(|word| !self.tags().contains(&word.tag))
        {
            eprintln!(
                "note: {}: training did not see the tag {:?}; the input needs tags, as in word/TAG",
                input.display(),
                word.tag
            );
        }
        let parses = watch(|observer| self.parse_all(&sentences, &observer))?;
        if let failed @ 1.. = parses.iter().filter(|parse| parse.is_none()).count() {
            eprintln!(
                "note: {}: sentences without a parse are left flat: {failed} of {}",
                input.display(),
                parses.len()
            );
        }
        let trees = parses.iter().zip(&sentences).map(|(parse, sentence)| {
            parse
                .as_ref()
                .map_or_else(|| flat(sentence), |tree| Ok(wrapped(tree)))
        });
        write(trees.collect::<Result<_>>()?, "parses", output.path(), call)
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, _: &Call) -> Result<Report> {
        refuse(reading.start, reading.missing)?;
        let trees = inputs
            .iter()
            .map(|path| read_to_parse(path))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let [score, baseline] = watch(|observer| self.score(&trees, &observer))?;
        Ok(Report::default()
            .put("sentences", score.sentences)
            .put("unparsed", score.unparsed)
            .put("precision", score.precision())
            .put("recall", score.recall())
            .put("f1", score.f1())
            .put("baseline_f1", baseline.f1()))
    }

    fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
        let trees = self.sample(
            sampling.count.get(),
            sampling.max_length.get(),
            call.context.seed,
        )?;
        write(
            trees.iter().map(wrapped).collect(),
            "samples",
            sampling.output.as_deref(),
            call,
        )
    }
}
