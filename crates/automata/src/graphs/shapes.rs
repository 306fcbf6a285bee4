//! Strings, circles, trees and grids as graphs, and their automata as graph weighted models.
//!
//! The symbols keep their numbers as labels, and the labels that close a graph come after them.

use polyad_tensor_core::Tensor;

use super::{Graph, GraphError, Gwm};
use crate::error::{check_parameter, check_symbols};
use crate::{Result, Tree, TreeNode, Wa, Wta};

impl Graph {
    /// A string between the labels `alphabet_size`, its start, and `alphabet_size + 1`, its end.
    /// A symbol's port 0 faces the start. [`Gwm::from_wa`] reads such graphs.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    pub fn path(alphabet_size: usize, string: &[u32]) -> Result<Self> {
        let start = first_free_label(alphabet_size, string)?;
        let mut graph = Self {
            labels: vec![start],
            ports: vec![vec![0]],
        };
        string
            .iter()
            .enumerate()
            .for_each(|(i, &symbol)| graph.push(symbol, vec![i, i + 1]));
        graph.push(start + 1, vec![string.len()]);
        Ok(graph)
    }

    /// A string whose last symbol leads back to its first. Under [`Gwm::from_wa`] its value is the
    /// trace of the product of its matrices.
    ///
    /// # Errors
    /// The empty string.
    pub fn cycle(string: &[u32]) -> Result<Self> {
        if string.is_empty() {
            return Err(GraphError::NoVertices.into());
        }
        Ok(Self {
            labels: string.to_vec(),
            ports: (0..string.len())
                .map(|i| vec![i, (i + 1) % string.len()])
                .collect(),
        })
    }

    /// A tree whose inner nodes have the label `alphabet_size` and the ports parent, left and
    /// right, under a root of label `alphabet_size + 1`. [`Gwm::from_wta`] reads such graphs.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    pub fn tree(alphabet_size: usize, tree: &Tree) -> Result<Self> {
        let inner = first_free_label(alphabet_size, &Vec::from_iter(tree.leaves()))?;
        let mut graph = Self {
            labels: Vec::new(),
            ports: Vec::new(),
        };
        for (above, node) in tree.nodes().iter().enumerate() {
            match *node {
                TreeNode::Leaf(symbol) => graph.push(symbol, vec![above]),
                TreeNode::Inner(left, right) => graph.push(inner, vec![above, left, right]),
            }
        }
        graph.push(inner + 1, vec![tree.nodes().len() - 1]);
        Ok(graph)
    }

    /// A picture of `width` columns, row by row. A cell has the ports north, east, south and west;
    /// on the border these end at the labels from `alphabet_size` to `alphabet_size + 3`.
    ///
    /// # Errors
    /// No cells; a width that does not divide their number; a symbol outside the alphabet.
    pub fn grid(alphabet_size: usize, width: usize, cells: &[u32]) -> Result<Self> {
        let north = first_free_label(alphabet_size, cells)?;
        if cells.is_empty() {
            return Err(GraphError::NoVertices.into());
        }
        check_parameter(
            "width",
            width as f64,
            cells.len().is_multiple_of(width),
            "a divisor of the number of cells",
        )?;
        let mut graph = Self {
            labels: Vec::new(),
            ports: Vec::new(),
        };
        for (cell, &symbol) in cells.iter().enumerate() {
            let row = cell / width;
            let column = cell % width;
            // The vertical edges come first, then `width + 1` horizontal ones for each row.
            let west = cells.len() + width + cell + row;
            let edges = [cell, west + 1, cell + width, west];
            graph.push(symbol, edges.to_vec());
            let outside = [
                row == 0,
                column + 1 == width,
                cell + width >= cells.len(),
                column == 0,
            ];
            for side in (0..4).filter(|&side| outside[side]) {
                graph.push(north + side as u32, vec![edges[side]]);
            }
        }
        Ok(graph)
    }
}

fn first_free_label(alphabet_size: usize, symbols: &[u32]) -> Result<u32> {
    check_parameter(
        "the alphabet's size",
        alphabet_size as f64,
        alphabet_size < 1 << 31,
        "below 2^31",
    )?;
    check_symbols(symbols, alphabet_size)?;
    Ok(alphabet_size as u32)
}

impl Gwm {
    /// The model that gives [`Graph::path`] the value that `wa` gives the string.
    ///
    /// # Errors
    /// Lack of memory.
    pub fn from_wa(wa: &Wa) -> Result<Self> {
        let symbols = wa.transitions().iter().map(|matrix| (2, matrix.as_slice()));
        Self::from_entries(
            wa.states(),
            symbols.chain([(1, wa.initial()), (1, wa.terminal())]),
        )
    }

    /// The model that gives [`Graph::tree`] the value that `wta` gives the tree.
    ///
    /// # Errors
    /// Lack of memory for the dense tensor of the rules.
    pub fn from_wta(wta: &Wta) -> Result<Self> {
        let rules = if wta.states() == 0 {
            Vec::new()
        } else {
            wta.tensor()?.into_vec()
        };
        let leaves = (0..wta.alphabet_size()).map(|symbol| (1, wta.leaves().row(symbol)));
        Self::from_entries(
            wta.states(),
            leaves.chain([(3, &rules[..]), (1, wta.root())]),
        )
    }

    /// From each label's arity and entries. An automaton without states becomes one state of weight
    /// 0.
    fn from_entries<'a>(
        states: usize,
        labels: impl Iterator<Item = (usize, &'a [f64])>,
    ) -> Result<Self> {
        let tensor = |(arity, entries): (usize, &[f64])| match states {
            0 => Tensor::zeros(&vec![1; arity]),
            _ => Tensor::from_vec(&vec![states; arity], entries.to_vec()),
        };
        Self::new(labels.map(tensor).collect::<Result<_, _>>()?)
    }
}
