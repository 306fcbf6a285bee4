//! `fit lda`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use polyad_io::Metadata;
use polyad_io::documents::{Reader, read_vocabulary};
use polyad_io::plot::Chart;
use polyad_moments::{Counts, Start, TopicTree, TopicTreeParams, Topics, TopicsParams};
use polyad_tensor_core::Tensor;
use serde_json::{Value, json};

use super::unlabeled::{leading, recorded_spectrum};
use super::{choices, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination, columns};
use crate::context::Context;
use crate::model::{Call, Model, Slices, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

/// The key in a model file's metadata of its vocabulary.
const WORDS: &str = "words";
const LISTED_WORDS: usize = 10;

choices!(StartArg => Start { Moments, Random });

#[derive(Args)]
pub(crate) struct LdaArgs {
    /// Counts in any array file or in LDA-C, or text with one document a line
    documents: PathBuf,
    /// The number of topics
    #[arg(long, required_unless_present = "depth")]
    topics: Option<usize>,
    /// About how many topics a document has, and 0 for exactly one [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    concentration: Option<f64>,
    /// Instead split the documents in two, this many times over, for a tree of single topics
    #[arg(long, conflicts_with_all = ["topics", "concentration", "start"])]
    depth: Option<usize>,
    /// Where EM begins
    #[arg(long, default_value = "moments")]
    start: StartArg,
    /// The steps of EM [default: 10, or 5 for each split]
    #[arg(long)]
    max_steps: Option<usize>,
    /// The words, one a line
    #[arg(long, value_name = "FILE")]
    vocabulary: Option<PathBuf>,
    /// Leave out the words of a text that are in fewer documents [default: 2 of a hundred, 3 of a
    /// thousand, and so on]
    #[arg(long, value_name = "N", conflicts_with = "vocabulary")]
    min_documents: Option<usize>,
    /// Leave out those that are in a larger share of them; 1 keeps all [default: those that are
    /// nearly everywhere, such as "the"]
    #[arg(long, value_name = "SHARE", conflicts_with = "vocabulary")]
    max_share: Option<f64>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

/// The counts of a file, their words if they have any, and what was left out of a text.
struct Documents {
    counts: Counts,
    words: Option<Vec<String>>,
    is_text: bool,
    first_word: usize,
    left_out: Report,
}

fn read(
    path: &Path,
    reader: Reader,
    words: Option<Vec<String>>,
    context: &Context,
) -> Result<Documents> {
    let has_vocabulary = words.is_some();
    let reader = reader.options(context.read_options());
    let corpus = reader.with(words, Reader::vocabulary).read(path)?;
    for note in &corpus.notes {
        eprintln!(
            "note: {}: {}",
            path.display(),
            crate::terminal::printable(note, &[])
        );
    }
    if has_vocabulary && corpus.skipped > 0 {
        eprintln!(
            "note: {}: {} tokens are not in the vocabulary, and are skipped",
            path.display(),
            corpus.skipped
        );
    }
    let left_out = if corpus.is_text && !has_vocabulary {
        Report::default()
            .put("common_words_left_out", corpus.too_common.len())
            .put("common_words", corpus.too_common)
            .put("rare_words_left_out", corpus.too_rare)
    } else {
        Report::default()
    };
    Ok(Documents {
        counts: corpus.counts,
        words: corpus.words,
        is_text: corpus.is_text,
        first_word: corpus.first_word,
        left_out,
    })
}

fn read_again(path: &Path, model: &Topics, call: &Call) -> Result<Counts> {
    let known = columns(call.metadata, WORDS);
    let has_words = known.is_some();
    let reader = Reader::default().vocabulary_size(model.background().len());
    let documents = read(path, reader, known, call.context)?;
    if documents.is_text && !has_words {
        bail!(
            "{}: this is text, but the model has no words to read it by; fit it with --vocabulary",
            path.display()
        );
    }
    Ok(documents.counts)
}

fn perplexities(model: &Topics, counts: &Counts) -> Result<Report> {
    let score = model.score(counts)?;
    Ok(Report::default()
        .put("documents", counts.len())
        .put("perplexity", score.perplexity)
        .put("baseline_perplexity", score.baseline_perplexity))
}

/// Each topic's name, weight and likeliest words.
fn listing(
    model: &Topics,
    words: Option<&[String]>,
    first_word: usize,
    name: impl Fn(usize) -> String,
) -> Vec<Value> {
    let spell = |word: u32| {
        words.map_or((word as usize + first_word).to_string(), |words| {
            words[word as usize].clone()
        })
    };
    let topic = |(topic, weight)| {
        let words = Vec::from_iter(model.top_words(topic, LISTED_WORDS).into_iter().map(spell));
        json!({ "topic": name(topic), "weight": weight, "words": words })
    };
    model.weights().iter().enumerate().map(topic).collect()
}

impl LdaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let reader = Reader::default()
            .with(self.min_documents, Reader::min_documents)
            .with(self.max_share, Reader::max_share);
        let Documents {
            counts,
            words,
            first_word,
            left_out,
            ..
        } = read(
            &self.documents,
            reader,
            self.vocabulary.map(read_vocabulary).transpose()?,
            context,
        )?;
        let metadata =
            Metadata::from_iter(words.iter().map(|words| (WORDS.to_owned(), json!(words))));
        let short = left_out.put(
            "short_documents",
            (0..counts.len())
                .filter(|&index| counts.length(index) < 3)
                .count(),
        );
        if let Some(depth) = self.depth {
            let tree = watch(|observer| {
                TopicTree::params(depth)
                    .seed(context.seed)
                    .with(self.max_steps, TopicTreeParams::max_steps)
                    .observer(observer)
                    .fit(&counts)
            })?;
            let path = |leaf: usize| {
                format!(
                    "{leaf}:{}",
                    String::from_iter(tree.paths()[leaf].iter().map(|&right| if right {
                        'R'
                    } else {
                        'L'
                    }))
                )
            };
            let found = perplexities(tree.leaves(), &counts)?.join(short).put(
                "top_words",
                listing(tree.leaves(), words.as_deref(), first_word, path),
            );
            return finish(&tree, found, metadata, &self.output, context);
        }
        let params = Topics::params(self.topics.unwrap_or_default())
            .start(self.start.into())
            .seed(context.seed)
            .with(self.concentration, TopicsParams::concentration)
            .with(self.max_steps, TopicsParams::max_steps);
        let fit = watch(|observer| params.observer(observer).fit(&counts))?;
        let found = leading(&fit.spectrum, fit.model.weights().len())
            .put("from_moments", fit.from_moments)
            .put("steps", fit.steps)
            .join(perplexities(&fit.model, &counts)?)
            .join(short);
        finish(
            &fit.model,
            found.put(
                "top_words",
                listing(&fit.model, words.as_deref(), first_word, |topic| {
                    topic.to_string()
                }),
            ),
            metadata,
            &self.output,
            context,
        )
    }
}

/// A tree answers as the model of its leaves.
macro_rules! model {
    ($kind:ty, $method:literal, $topics:expr) => {
        impl Model for $kind {
            fn describe(&self) -> Report {
                let model: &Topics = $topics(self);
                Report::default()
                    .put("method", $method)
                    .put("vocabulary_size", model.background().len())
                    .put("topic_count", model.weights().len())
                    .put("concentration", model.concentration())
            }

            fn commands(&self) -> &'static str {
                "`predict`, `transform` and `score`"
            }

            fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
                let model: &Topics = $topics(self);
                Ok(vec![
                    named("topics", &model.topics().to_matrix())?,
                    listed("weights", model.weights())?,
                    listed("background", model.background())?,
                ])
            }

            fn charts(&self) -> Result<Vec<Chart>> {
                Ok(vec![spectrum_chart(
                    "Weights of the topics",
                    [(String::new(), $topics(self).weights().to_vec())],
                )])
            }

            fn search_chart(&self, call: &Call) -> Option<Chart> {
                recorded_spectrum(call)
            }

            fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
                samples::write_labels(
                    Topics::predict($topics(self), &read_again(input, $topics(self), call)?)?
                        .into_iter()
                        .map(f64::from)
                        .collect(),
                    output,
                    call,
                )
            }

            fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
                samples::write(
                    Topics::transform(
                        $topics(self),
                        &read_again(samples::whole(slices)?, $topics(self), call)?,
                    )?,
                    None,
                    output,
                )
            }

            fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
                let [documents] = samples::scored(inputs, reading, "one file")?;
                perplexities($topics(self), &read_again(documents, $topics(self), call)?)
            }
        }
    };
}
model!(Topics, "lda", std::convert::identity::<&Topics>);
model!(TopicTree, "topic-tree", TopicTree::leaves);
