//! Graphs with labelled vertices and edges.

use std::borrow::Cow;

use anyhow::{Result, bail};
use polyad_automata::LabeledGraph;
use polyad_io::Mode;
use polyad_io::tu::read_graphs;

use super::dataset::Dataset;
use super::input::{Input, Source};
use super::note::Note;

/// Graphs that have been read.
pub(crate) struct Graphs<'a> {
    pub graphs: Cow<'a, [LabeledGraph]>,
    /// The name and the labels of the samples.
    pub modes: [Mode; 1],
    /// The class of each, if they came with the graphs.
    pub classes: Option<Vec<i64>>,
}

impl Input<'_> {
    /// The input as graphs, with a note on what of it plays no part.
    pub(crate) fn graphs(&self) -> Result<Graphs<'_>> {
        match &self.source {
            Source::File(path, _) => {
                let set = read_graphs(path)?;
                for file in set.skipped {
                    let note = format!("{}: attributes are not used, only labels", file.display());
                    (self.listener)(Note::Info(note));
                }
                Ok(Graphs {
                    graphs: set.graphs.into(),
                    modes: [Mode::default()],
                    classes: set.classes,
                })
            }
            Source::Memory(Dataset::Graphs(graphs, samples)) => Ok(Graphs {
                graphs: graphs.into(),
                modes: [samples.clone()],
                classes: None,
            }),
            Source::Memory(_) => bail!(self.is_not("graphs")),
        }
    }
}
