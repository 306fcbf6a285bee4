//! Graph weighted models: a tensor on each vertex, contracted along the edges.

mod classifier;
mod error;
mod graph;
mod gwm;
mod labeled;
mod learn;
mod shapes;

pub use classifier::{GraphClassifier, GraphClassifierFit, GraphClassifierParams, GraphScore};
pub use error::GraphError;
pub use graph::{Graph, Port};
pub use gwm::Gwm;
pub use labeled::LabeledGraph;
pub use learn::{GwmFit, GwmParams};
