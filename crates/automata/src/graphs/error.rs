use polyad_tensor_core::ShapeDisplay;

/// Why a graph, or a model of graphs, was refused. Graphs, vertices, ports and edges count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum GraphError {
    #[error("a graph needs at least one vertex")]
    NoVertices,

    #[error("there are no graphs")]
    NoGraphs,

    #[error("there are {found} {what} for {expected} graphs")]
    CountMismatch {
        what: &'static str,
        expected: usize,
        found: usize,
    },

    #[error(
        "edge {edge} ends at vertex {vertex}, but the graph's {vertices} vertices count from 0"
    )]
    NoSuchVertex {
        edge: usize,
        vertex: usize,
        vertices: usize,
    },

    #[error(
        "edge {edge} ends at port {port} of vertex {vertex}, whose label has arity {arity}; ports count from 0"
    )]
    NoSuchPort {
        edge: usize,
        vertex: usize,
        port: usize,
        arity: usize,
    },

    #[error(
        "port {port} of vertex {vertex} is used twice, by edges {first} and {second}; each port lies on exactly one edge"
    )]
    PortUsedTwice {
        vertex: usize,
        port: usize,
        first: usize,
        second: usize,
    },

    #[error("port {port} of vertex {vertex} is left open; each port lies on exactly one edge")]
    OpenPort { vertex: usize, port: usize },

    #[error("vertex {vertex} has {ports} ports, but its label {label} has arity {arity}")]
    WrongArity {
        vertex: usize,
        label: u32,
        ports: usize,
        arity: usize,
    },

    #[error("the tensor of label {label} has shape {}, but every side must be the number of states, {states}", ShapeDisplay(.shape))]
    UnequalSides {
        label: usize,
        shape: Vec<usize>,
        states: usize,
    },

    #[error("every graph is of class {class}; a classifier needs two classes or more")]
    OneClass { class: i64 },

    #[error("graph {graph} (from 0), with {states} states: {cause}")]
    Contraction {
        graph: usize,
        states: usize,
        cause: polyad_tensor_core::Error,
    },
}

/// Checks that there are graphs, and one of `what` for each.
pub(super) fn check_counts(
    what: &'static str,
    expected: usize,
    found: usize,
) -> Result<(), GraphError> {
    match expected {
        0 => Err(GraphError::NoGraphs),
        _ if found != expected => Err(GraphError::CountMismatch {
            what,
            expected,
            found,
        }),
        _ => Ok(()),
    }
}
