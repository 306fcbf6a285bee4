//! Closed graphs whose vertices have numbered ports.

use polyad_tensor_core::MAX_ORDER;
use polyad_tensor_core::network::TensorNetwork;

use super::GraphError;
use crate::Result;
use crate::error::{check_parameter, check_symbols};

/// A vertex, and the number of one of its ports.
pub type Port = (usize, usize);

/// A graph on a ranked alphabet: a vertex has as many ports as its label's arity, and each port
/// lies on exactly one edge. Loops, parallel edges and separate parts are allowed.
///
/// ```
/// use polyad_automata::Graph;
///
/// // Label 0 has one port and label 1 has two.
/// let edges = [[(0, 0), (1, 0)], [(1, 1), (2, 0)]];
/// assert_eq!(Graph::new(&[1, 2], vec![0, 1, 0], &edges)?.ports(1), [0, 1]);
///
/// let open = Graph::new(&[1, 2], vec![0, 1], &edges[..1]).unwrap_err();
/// assert!(
///     open.to_string()
///         .starts_with("port 1 of vertex 1 is left open")
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    pub(super) labels: Vec<u32>,
    /// The edge at each port of each vertex.
    pub(super) ports: Vec<Vec<usize>>,
}

impl Graph {
    /// A graph from the arity of each label, the label of each vertex, and the two ends of each
    /// edge.
    ///
    /// # Errors
    /// No vertices; a label without an arity; an arity above 32; an end that does not exist; a
    /// port that is left open or used twice.
    pub fn new(arities: &[usize], labels: Vec<u32>, edges: &[[Port; 2]]) -> Result<Self> {
        if labels.is_empty() {
            return Err(GraphError::NoVertices.into());
        }
        check_symbols(&labels, arities.len())?;
        if let Some(order) = labels
            .iter()
            .map(|&label| arities[label as usize])
            .find(|&arity| arity > MAX_ORDER)
        {
            return Err(polyad_tensor_core::Error::OrderTooLarge { order }.into());
        }
        let mut ports = Vec::from_iter(
            labels
                .iter()
                .map(|&label| vec![None; arities[label as usize]]),
        );
        for (edge, ends) in edges.iter().enumerate() {
            for &(vertex, port) in ends {
                let own = ports.get_mut(vertex).ok_or(GraphError::NoSuchVertex {
                    edge,
                    vertex,
                    vertices: labels.len(),
                })?;
                let arity = own.len();
                if let Some(first) = own
                    .get_mut(port)
                    .ok_or(GraphError::NoSuchPort {
                        edge,
                        vertex,
                        port,
                        arity,
                    })?
                    .replace(edge)
                {
                    return Err(GraphError::PortUsedTwice {
                        vertex,
                        port,
                        first,
                        second: edge,
                    }
                    .into());
                }
            }
        }
        let closed = |(vertex, own): (usize, &Vec<Option<usize>>)| {
            own.iter()
                .enumerate()
                .map(|(port, edge)| edge.ok_or(GraphError::OpenPort { vertex, port }))
                .collect()
        };
        Ok(Self {
            labels,
            ports: ports
                .iter()
                .enumerate()
                .map(closed)
                .collect::<Result<_, GraphError>>()?,
        })
    }

    /// An ordinary graph, with each vertex labelled by its degree and its ports in the order of
    /// `edges`. Symmetric tensors give it a value that does not depend on that order.
    ///
    /// # Errors
    /// No vertices; an end that does not exist; a degree above 32.
    pub fn by_degree(vertices: usize, edges: &[[usize; 2]]) -> Result<Self> {
        let mut degrees =
            vec![0u32; polyad_tensor_core::memory::checked_len::<[usize; 8]>(&[vertices])?];
        let mut port = |vertex: usize| {
            let taken = degrees
                .get_mut(vertex)
                .map(|degree| std::mem::replace(degree, *degree + 1));
            (vertex, taken.unwrap_or(0) as usize)
        };
        let edges = Vec::from_iter(edges.iter().map(|ends| ends.map(&mut port)));
        let arities = Vec::from_iter(0..=degrees.iter().max().map_or(0, |&degree| degree as usize));
        Self::new(&arities, degrees, &edges)
    }

    /// The graph with a vertex of `label`, of arity 2, in the middle of each edge. Its port 0
    /// faces the end that comes first among the vertices.
    #[must_use]
    pub fn subdivide(&self, label: u32) -> Self {
        let count = self.edge_count();
        let mut graph = Self {
            labels: Vec::new(),
            ports: Vec::new(),
        };
        let mut seen = vec![false; count];
        for (&own, edges) in self.labels.iter().zip(&self.ports) {
            let half = |&edge: &usize| {
                if !std::mem::replace(&mut seen[edge], true) {
                    return edge;
                }
                graph.push(label, vec![edge, count + edge]);
                count + edge
            };
            let halves = edges.iter().map(half).collect();
            graph.push(own, halves);
        }
        graph
    }

    /// The label of each vertex.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The edge at each port of `vertex`. Panics if there is no such vertex.
    pub fn ports(&self, vertex: usize) -> &[usize] {
        &self.ports[vertex]
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.ports.iter().map(Vec::len).sum::<usize>() / 2
    }

    /// The network with an operand for each vertex and an index of size `states` for each edge.
    ///
    /// # Errors
    /// No states.
    pub fn network(&self, states: usize) -> Result<TensorNetwork> {
        check_parameter("states", states as f64, states > 0, "at least 1")?;
        Ok(TensorNetwork::new(
            vec![states; self.edge_count()],
            self.ports.clone(),
            Vec::new(),
        )?)
    }

    pub(super) fn push(&mut self, label: u32, edges: Vec<usize>) {
        self.labels.push(label);
        self.ports.push(edges);
    }

    pub(super) fn check_arities(&self, arities: &[usize]) -> Result<()> {
        check_symbols(&self.labels, arities.len())?;
        for (vertex, (&label, edges)) in self.labels.iter().zip(&self.ports).enumerate() {
            let ports = edges.len();
            let arity = arities[label as usize];
            if ports != arity {
                return Err(GraphError::WrongArity {
                    vertex,
                    label,
                    ports,
                    arity,
                }
                .into());
            }
        }
        Ok(())
    }
}
