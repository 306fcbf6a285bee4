//! Trees, graphs and samples of any size, from Python and back.

use anyhow::Result;
use polyad_automata::{LabeledGraph, SyntaxTree, TaggedWord, Tree, TreeNode};
use polyad_catalog::{Array, Dataset, Ragged};
use polyad_io::Mode;

use crate::parts::Parts;
use crate::value::Value;

/// Each tree is in post-order, with −1 for an inner node.
pub(crate) fn trees(parts: &Parts) -> Result<Dataset<'static>> {
    let nodes = parts.whole("symbols")?;
    let symbol = |&node: &i64| (node >= 0).then(|| u32::try_from(node).unwrap_or(u32::MAX));
    let runs = parts.runs(nodes.len())?.into_iter();
    let trees = runs.map(|run| Tree::from_postfix(nodes[run].iter().map(symbol)));
    Ok(Dataset::Trees(
        trees.collect::<Result<_, _>>()?,
        parts.alphabet()?,
    ))
}

/// Each tree in post-order, with `None` for an inner node.
pub(crate) fn postfix(trees: &[Tree]) -> Result<Value> {
    let symbol = |node: &TreeNode| match *node {
        TreeNode::Leaf(symbol) => Some(symbol),
        TreeNode::Inner(..) => None,
    };
    let nodes = |tree: &Tree| Vec::from_iter(tree.nodes().iter().map(symbol));
    Value::json(Vec::from_iter(trees.iter().map(nodes)))
}

pub(crate) fn sentences(parts: &Parts) -> Result<Dataset<'static>> {
    let tagged = |(word, tag)| TaggedWord { tag, word };
    let sentences: Vec<Vec<(String, String)>> = parts.get("sentences")?;
    let words = sentences
        .into_iter()
        .map(|pairs| pairs.into_iter().map(tagged).collect());
    Ok(Dataset::Sentences {
        words: words.collect(),
        parses: Vec::new(),
    })
}

/// Each tree that there is, in Penn's brackets.
pub(crate) fn brackets(trees: impl IntoIterator<Item = Option<SyntaxTree>>) -> Result<Value> {
    let texts = trees.into_iter().map(|tree| Some(tree?.to_string()));
    Value::json(Vec::from_iter(texts))
}

pub(crate) fn graphs(parts: &Parts) -> Result<Dataset<'static>> {
    type Graph = (Vec<i64>, Vec<(usize, usize, i64)>);
    let graph = |(labels, edges): Graph| {
        let edges = edges
            .into_iter()
            .map(|(from, to, label)| ([from, to], label));
        LabeledGraph::new(labels, edges)
    };
    let graphs = parts.get::<Vec<Graph>>("graphs")?.into_iter().map(graph);
    let [samples] = parts.get("modes")?;
    Ok(Dataset::Graphs(graphs.collect::<Result<_, _>>()?, samples))
}

pub(crate) fn ragged<'a>(parts: &Parts<'a>) -> Result<Dataset<'a>> {
    let [samples, columns]: [Mode; 2] = parts.get("modes")?;
    let joined = Array::lent(
        parts.tensor::<f64>("values")?.shape(),
        parts.floats::<f64>("values")?,
    )?;
    Ok(Dataset::Ragged(Ragged {
        runs: parts.runs(joined.rows())?,
        heights: parts.get::<Option<_>>("heights")?.unwrap_or_default(),
        joined: joined.with_modes(vec![Mode::default(), columns]),
        samples,
    }))
}
