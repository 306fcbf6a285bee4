//! `fit wta`, and the commands on a tree automaton.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use polyad_automata::{Tree, TreeCounts, Wta, WtaParams};
use polyad_io::Stored;
use polyad_io::plot::Chart;
use polyad_io::sequences::Alphabet;
use polyad_io::treebank::{format_tree, read_trees, read_trees_with};
use polyad_tensor_core::Tensor;

use super::{candidates, refuse, search_chart, write};
use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::automata::Sampling;
use crate::context::Context;
use crate::model::{Call, Model, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

const CANDIDATE: [&str; 2] = ["rank", "held_out_loss"];

#[derive(Args)]
pub(crate) struct WtaArgs {
    /// Binary trees in brackets, such as ((a b) c)
    trees: PathBuf,
    /// The number of states [default: chosen on held-out trees]
    #[arg(long)]
    rank: Option<NonZeroUsize>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl WtaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let (trees, alphabet) = read_trees(&self.trees)?;
        let params = Wta::params()
            .seed(context.seed)
            .with(self.rank.map(usize::from), WtaParams::rank);
        let fit = watch(|observer| params.observer(observer).fit(alphabet.size(), &trees))?;
        let found = Report::default()
            .put("trees", trees.len())
            .put("train_loss", fit.model.loss(&trees)?)
            .put("baseline_loss", baseline_loss(alphabet.size(), &trees)?)
            .put("candidates", candidates(&fit.candidates, CANDIDATE));
        finish(
            &fit.model,
            found,
            alphabet.to_metadata(),
            &self.output,
            context,
        )
    }
}

/// The loss of the relative frequencies in `trees` themselves, with one state.
fn baseline_loss(alphabet_size: usize, trees: &[Tree]) -> Result<f64> {
    let mut counts = TreeCounts::new(alphabet_size);
    trees.iter().try_for_each(|tree| counts.update(tree))?;
    Ok(counts.baseline()?.loss(trees)?)
}

fn read(wta: &Wta, path: &Path, call: &Call) -> Result<Vec<Tree>> {
    let alphabet = Alphabet::from_metadata(call.metadata, wta.alphabet_size())?;
    let trees = read_trees_with(path, &alphabet)?;
    let unseen = trees
        .iter()
        .filter(|tree| {
            tree.leaves()
                .any(|symbol| symbol as usize + 1 == alphabet.size())
        })
        .count();
    if unseen > 0 && !alphabet.is_numeric() {
        eprintln!(
            "note: {}: trees with a token not seen in training: {unseen} of {}",
            path.display(),
            trees.len()
        );
    }
    Ok(trees)
}

impl Model for Wta {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", Self::KIND)
            .put("alphabet_size", self.alphabet_size())
            .put("states", self.states())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `score` and `sample`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("root", self.root())?,
            ("tensor".to_owned(), self.tensor()?),
            named("leaves", self.leaves())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![spectrum_chart(
            "Singular values",
            [(String::new(), self.singular_value_form()?.1)],
        )])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        search_chart("Held-out loss", CANDIDATE, call)
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        refuse(start, false)?;
        let rows: Vec<[f64; 2]> = read(self, input, call)?
            .iter()
            .map(|tree| self.log_value(tree).map(<[f64; 2]>::from))
            .collect::<Result<_, _>>()?;
        output.write(
            &Tensor::from_vec(&[rows.len(), 2], rows.concat())?,
            Some(&["sign".to_owned(), "log_magnitude".to_owned()]),
        )
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        refuse(reading.start, reading.missing)?;
        let trees = inputs
            .iter()
            .map(|path| read(self, path, call))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let values: Vec<_> = trees
            .iter()
            .map(|tree| self.log_value(tree))
            .collect::<Result<_, _>>()?;
        let count = |sign: f64| values.iter().filter(|value| value.0 == sign).count();
        Ok(Report::default()
            .put("trees", trees.len())
            .put("loss", self.loss(&trees)?)
            .put(
                "baseline_loss",
                baseline_loss(self.alphabet_size(), &trees)?,
            )
            .put("negative", count(-1.0))
            .put("zero", count(0.0)))
    }

    fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
        let alphabet = Alphabet::from_metadata(call.metadata, self.alphabet_size())?;
        let trees = self.sample(
            sampling.count.get(),
            sampling.max_length.get(),
            call.context.seed,
        )?;
        write(
            trees
                .iter()
                .map(|tree| format_tree(tree, &alphabet))
                .collect(),
            "samples",
            sampling.output.as_deref(),
            call,
        )
    }
}
