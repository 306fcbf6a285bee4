//! Classifiers of the labelled graphs of a TU data set.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::Args;
use polyad_automata::{GraphClassifier, GraphClassifierParams, LabeledGraph};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_io::tu::{TuData, read_graphs};
use polyad_tensor_core::Tensor;
use serde_json::{Value, json};

use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, FIT, Model, factor_chart, finish, listed};
use crate::progress::watch;
use crate::report::Report;

/// The key among what `fit` reported of the commonest class, which the baseline always answers.
const MAJORITY: &str = "majority_class";

#[derive(Args)]
pub(crate) struct GwmArgs {
    /// A data set in the TU format: its folder, or one of its files
    graphs: PathBuf,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
    /// The number of states; 1 only counts labels [default: 1, 2 or 4, chosen on held-out graphs]
    #[arg(long)]
    states: Option<usize>,
    /// The passes over the graphs [default: 40, or more for few graphs]
    #[arg(long)]
    max_epochs: Option<usize>,
}

impl GwmArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let data = read(&self.graphs, None)?;
        let classes = classes(&data, &self.graphs)?;
        let params = GraphClassifier::params()
            .seed(context.seed)
            .with(self.states, GraphClassifierParams::states)
            .with(self.max_epochs, GraphClassifierParams::max_epochs);
        let fit = watch(|observer| params.observer(observer).fit(&data.graphs, classes))?;
        let majority = fit
            .model
            .classes()
            .iter()
            .copied()
            .max_by(|&a, &b| share(classes, a).total_cmp(&share(classes, b)));
        let candidates = fit.candidates.iter().map(|(states, score)| {
            json!({
                "states": states,
                "held_out_log_loss": score.log_loss,
                "held_out_accuracy": score.accuracy,
            })
        });
        let found = Report::default()
            .put("graphs", data.graphs.len())
            .put("epochs", fit.epochs)
            .put("train_log_loss", fit.train.log_loss)
            .put("train_accuracy", fit.train.accuracy)
            .put(
                "baseline_accuracy",
                majority.map(|class| share(classes, class)),
            )
            .put(MAJORITY, majority)
            .put(
                "candidates",
                (!fit.candidates.is_empty()).then(|| Value::from_iter(candidates)),
            );
        finish(&fit.model, found, Metadata::new(), &self.output, context)
    }
}

/// Reads a set, and notes what of it plays no part.
fn read(path: &Path, model: Option<&GraphClassifier>) -> Result<TuData> {
    let data = read_graphs(path)?;
    data.skipped.iter().for_each(|file| {
        eprintln!(
            "note: {}: attributes are not used, only labels",
            file.display()
        )
    });
    if let Some(model) = model {
        let unknown = |labels: &[i64], known: &[i64]| {
            labels
                .iter()
                .filter(|label| known.binary_search(label).is_err())
                .count()
        };
        let in_graph = |graph: &LabeledGraph| {
            unknown(graph.vertex_labels(), model.vertex_labels())
                + unknown(graph.edge_labels(), model.edge_labels())
        };
        if let count @ 1.. = data.graphs.iter().map(in_graph).sum::<usize>() {
            eprintln!(
                "note: vertices and edges whose labels were not seen in training carry no weight: {count}"
            );
        }
    }
    Ok(data)
}

fn classes<'a>(data: &'a TuData, path: &Path) -> Result<&'a [i64]> {
    data.classes.as_deref().with_context(|| {
        format!(
            "{}: the data set has no NAME_graph_labels.txt with the class of each graph",
            path.display()
        )
    })
}

fn share(classes: &[i64], class: i64) -> f64 {
    classes.iter().filter(|&&other| other == class).count() as f64 / classes.len() as f64
}

impl Model for GraphClassifier {
    fn describe(&self) -> Report {
        let n = self.states();
        let each = 1 + self.vertex_labels().len() * n + self.edge_labels().len() * n * (n + 1) / 2;
        Report::default()
            .put("method", "gwm")
            .put("states", n)
            .put("classes", self.classes())
            .put("vertex_labels", self.vertex_labels())
            .put("edge_labels", self.edge_labels())
            .put("parameters", (self.classes().len() - 1) * each)
    }

    fn commands(&self) -> &'static str {
        "`predict` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let mut arrays = vec![
            listed("biases", &self.biases())?,
            ("vertex_weights".to_owned(), self.vertex_weights()?),
        ];
        arrays.extend(
            self.edge_weights()?
                .map(|weights| ("edge_weights".to_owned(), weights)),
        );
        for (name, labels) in [
            ("classes", self.classes()),
            ("vertex_labels", self.vertex_labels()),
            ("edge_labels", self.edge_labels()),
        ] {
            if !labels.is_empty() {
                arrays.push(listed(
                    name,
                    &Vec::from_iter(labels.iter().map(|&label| label as f64)),
                )?);
            }
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let weights = self.vertex_weights()?;
        let chart = |(row, class)| {
            Ok(factor_chart(
                format!("Class {class}: vertex weights by state"),
                &weights.view().select(0, row)?.to_tensor()?.into_matrix(),
            ))
        };
        self.classes()[1..]
            .iter()
            .enumerate()
            .take(6)
            .map(chart)
            .collect()
    }

    fn predict(&self, input: &Path, _: usize, output: &Output, _: &Call) -> Result<()> {
        let classes = self.predict(&read(input, Some(self))?.graphs)?;
        output.write(
            &Tensor::from_fn(&[classes.len()], |i| classes[i[0]] as f64)?,
            None,
        )
    }

    fn probabilities(&self, input: &Path, output: &Output, _: &Call) -> Result<()> {
        let chances = self.probabilities(&read(input, Some(self))?.graphs)?;
        let (shape, names) = (
            chances.shape(),
            Vec::from_iter(self.classes().iter().map(|class| format!("class {class}"))),
        );
        output.write(&chances.into_tensor(&shape)?, Some(&names))
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let (
            [input],
            Reading {
                missing: false,
                start: 0,
            },
        ) = (inputs, reading)
        else {
            bail!(Usage(
                "a model of graphs is scored on one TU data set, without --missing or --start"
                    .to_owned()
            ));
        };
        let data = read(input, Some(self))?;
        let classes = classes(&data, input)?;
        let score = self.score(&data.graphs, classes)?;
        if score.log_loss.is_infinite() {
            eprintln!("note: classes not seen in training count as errors, and leave no log loss");
        }
        let majority = call
            .metadata
            .get(FIT)
            .and_then(|fit| fit.get(MAJORITY)?.as_i64());
        Ok(Report::default()
            .put("graphs", classes.len())
            .put("accuracy", score.accuracy)
            .put(
                "baseline_accuracy",
                majority.map(|class| share(classes, class)),
            )
            .put("log_loss", score.log_loss))
    }
}
