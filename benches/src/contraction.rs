//! Our side of `peers/contraction.py`.

use anyhow::{Context, Result};
use polyad_automata::Graph;
use polyad_tensor_core::{Tensor, TensorRef};

/// Searches and contracts the network of `edges`, whose vertices' tensors follow each other in
/// `entries`. The value takes the place of the error.
pub(crate) fn run(edges: &Tensor, states: usize, entries: &Tensor) -> Result<()> {
    let ends = Vec::from_iter(edges.as_slice().iter().map(|&vertex| vertex as usize));
    let graph = Graph::by_degree(
        ends.iter().max().map_or(0, |last| last + 1),
        ends.as_chunks().0,
    )?;
    let (mut rest, mut operands) = (entries.as_slice(), Vec::new());
    for &degree in graph.labels() {
        let own = rest
            .split_off(..states.pow(degree))
            .context("too few entries")?;
        operands.push(TensorRef::new(&vec![states; degree as usize], own)?);
    }
    crate::measure(
        || Ok(graph.network(states)?.plan().contract(&operands)?),
        |value| Ok(value.into_tensor()?.as_slice()[0]),
    )
}
