//! Graphs as data sets have them: undirected, without ports.

use super::GraphError;
use crate::Result;

/// An undirected graph with an integer label on each vertex and edge, such as a molecule.
///
/// ```
/// use polyad_automata::LabeledGraph;
///
/// // Carbon dioxide, by atomic numbers and bond orders.
/// let molecule = LabeledGraph::new(vec![8, 6, 8], [([0, 1], 2), ([1, 2], 2)])?;
/// assert_eq!(molecule.edges(), [[0, 1], [1, 2]]);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabeledGraph {
    vertex_labels: Vec<i64>,
    edges: Vec<[usize; 2]>,
    edge_labels: Vec<i64>,
}

impl LabeledGraph {
    /// A graph from the label of each vertex, and the ends and label of each edge, listed once.
    ///
    /// # Errors
    /// No vertices, or an end that is not one of them.
    pub fn new(
        vertex_labels: Vec<i64>,
        edges: impl IntoIterator<Item = ([usize; 2], i64)>,
    ) -> Result<Self> {
        let vertices = vertex_labels.len();
        let (edges, edge_labels): (Vec<_>, _) = edges.into_iter().unzip();
        if vertices == 0 {
            return Err(GraphError::NoVertices.into());
        }
        match edges
            .iter()
            .map(|&[a, b]| a.max(b))
            .enumerate()
            .find(|&(_, vertex)| vertex >= vertices)
        {
            Some((edge, vertex)) => Err(GraphError::NoSuchVertex {
                edge,
                vertex,
                vertices,
            }
            .into()),
            None => Ok(Self {
                vertex_labels,
                edges,
                edge_labels,
            }),
        }
    }

    /// The label of each vertex.
    pub fn vertex_labels(&self) -> &[i64] {
        &self.vertex_labels
    }

    /// The ends of each edge.
    pub fn edges(&self) -> &[[usize; 2]] {
        &self.edges
    }

    /// The label of each edge.
    pub fn edge_labels(&self) -> &[i64] {
        &self.edge_labels
    }
}
