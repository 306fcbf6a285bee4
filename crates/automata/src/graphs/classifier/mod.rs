//! Classifying labelled graphs by the log of a positive graph weighted model.

mod params;
mod potentials;

use polyad_optim::softmax;
use polyad_tensor_core::network::Search;
use polyad_tensor_core::{Matrix, Observer, Tensor, record};

pub use params::{GraphClassifierFit, GraphClassifierParams};
use potentials::{Potentials, Prepared};

use super::LabeledGraph;
use super::error::check_counts;
use crate::{Error, Result};

/// A classifier of [`LabeledGraph`]s. The first class has the logit 0, and each other class has
/// `bias + ln f`, where `f` is the mean over all maps `s` from vertices to states of
/// `exp(Σᵥ u[label v, sᵥ] + Σₑ B[label e, sₐ, s_b])`, for edges `e = {a, b}` and symmetric `B`.
///
/// With one state this is logistic regression on the counts of labels. A label that training did
/// not see adds nothing to the exponent.
///
/// ```
/// use polyad_automata::{GraphClassifier, LabeledGraph};
///
/// // Do the labels along a path alternate? Their counts do not tell.
/// let path =
///     |labels: [i64; 4]| LabeledGraph::new(labels.to_vec(), (0..3).map(|v| ([v, v + 1], 0)));
/// let paths = [path([0, 1, 0, 1])?, path([0, 0, 1, 1])?];
/// let fit = GraphClassifier::params().states(2).fit(&paths, &[1, -1])?;
/// assert_eq!(
///     fit.model
///         .predict(&[path([1, 0, 1, 0])?, path([1, 1, 0, 0])?])?,
///     [1, -1]
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct GraphClassifier {
    classes: Vec<i64>,
    vertex_labels: Vec<i64>,
    edge_labels: Vec<i64>,
    states: usize,
    /// For each class after the first: its bias, `u` and `B`.
    weights: Matrix,
}

record!(
    GraphClassifier {
        classes: Vec<i64>,
        vertex_labels: Vec<i64>,
        edge_labels: Vec<i64>,
        states: usize,
        weights: Matrix,
    }
    => GraphClassifier::from_parts
);

/// How well a [`GraphClassifier`] does.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct GraphScore {
    /// The share of graphs whose likeliest class is the true one.
    pub accuracy: f64,
    /// The mean of `−ln P(class)`, which is infinite if a class was not seen in training.
    pub log_loss: f64,
}

impl GraphClassifier {
    fn from_parts(
        classes: Vec<i64>,
        vertex_labels: Vec<i64>,
        edge_labels: Vec<i64>,
        states: usize,
        weights: Matrix,
    ) -> Result<Self> {
        let refuse = |reason| {
            Err(Error::InvalidModel {
                what: "a graph classifier",
                reason,
            })
        };
        if classes.len() < 2
            || vertex_labels.is_empty()
            || [&classes, &vertex_labels, &edge_labels]
                .iter()
                .any(|list| !list.is_sorted_by(|a, b| a < b))
        {
            return refuse("it needs two classes and a vertex label, and its lists must rise");
        }
        if states == 0
            || weights.rows() != classes.len() - 1
            || Some(weights.cols()) != row_len(vertex_labels.len(), edge_labels.len(), states)
        {
            return refuse("the weights do not fit the classes, labels and states");
        }
        if !weights.is_finite() {
            return refuse("a weight is not finite");
        }
        let model = Self {
            classes,
            vertex_labels,
            edge_labels,
            states,
            weights,
        };
        let symmetric = |row: &[f64]| {
            row[model.first_edge()..]
                .chunks(states.saturating_mul(states))
                .all(|b| (0..b.len()).all(|i| b[i] == b[i % states * states + i / states]))
        };
        if model.weights.iter_rows().all(symmetric) {
            Ok(model)
        } else {
            refuse("an edge's matrix is not symmetric")
        }
    }

    /// The classes, in increasing order.
    pub fn classes(&self) -> &[i64] {
        &self.classes
    }

    /// The vertex labels that training saw, in increasing order.
    pub fn vertex_labels(&self) -> &[i64] {
        &self.vertex_labels
    }

    /// The edge labels that training saw, in increasing order.
    pub fn edge_labels(&self) -> &[i64] {
        &self.edge_labels
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// The bias of each class after the first.
    pub fn biases(&self) -> Vec<f64> {
        self.weights.view().column(0)
    }

    /// The vertex weights `u`, of shape (classes − 1) × vertex labels × states. The first class has
    /// no weights.
    ///
    /// # Errors
    /// Lack of memory.
    pub fn vertex_weights(&self) -> Result<Tensor> {
        let block = self
            .weights
            .view()
            .columns(1..self.first_edge())
            .to_matrix();
        Ok(block.into_tensor(&[self.weights.rows(), self.vertex_labels.len(), self.states])?)
    }

    /// The edge weights `B`, of shape (classes − 1) × edge labels × states × states, or `None` if
    /// training saw no edge.
    ///
    /// # Errors
    /// Lack of memory.
    pub fn edge_weights(&self) -> Result<Option<Tensor>> {
        if self.edge_labels.is_empty() {
            return Ok(None);
        }
        let block = self
            .weights
            .view()
            .columns(self.first_edge()..self.weights.cols())
            .to_matrix();
        Ok(Some(block.into_tensor(&[
            self.weights.rows(),
            self.edge_labels.len(),
            self.states,
            self.states,
        ])?))
    }

    /// The probability of each class, with a row for each graph.
    ///
    /// # Errors
    /// A graph that is too wide for memory.
    pub fn probabilities(&self, graphs: &[LabeledGraph]) -> Result<Matrix> {
        let mut logits = self.logits(graphs)?;
        logits.iter_rows_mut().for_each(|row| {
            softmax(row);
        });
        Ok(logits)
    }

    /// The likeliest class of each graph.
    ///
    /// # Errors
    /// As [`probabilities`](Self::probabilities).
    pub fn predict(&self, graphs: &[LabeledGraph]) -> Result<Vec<i64>> {
        Ok(self
            .logits(graphs)?
            .iter_rows()
            .map(|row| self.classes[largest(row)])
            .collect())
    }

    /// The accuracy and the loss on graphs of known classes.
    ///
    /// # Errors
    /// No graphs; counts that differ; as [`probabilities`](Self::probabilities).
    pub fn score(&self, graphs: &[LabeledGraph], classes: &[i64]) -> Result<GraphScore> {
        check_counts("classes", graphs.len(), classes.len())?;
        Ok(self.judge(&self.logits(graphs)?, classes.iter().copied()))
    }

    fn logits(&self, graphs: &[LabeledGraph]) -> Result<Matrix> {
        let prepared = Prepared::all(
            self,
            graphs,
            &Search::default(),
            false,
            &Observer::default(),
        )?;
        Potentials::new(self).logits(&Vec::from_iter(&prepared))
    }

    fn judge(&self, logits: &Matrix, classes: impl Iterator<Item = i64>) -> GraphScore {
        let mut right = 0.0;
        let mut loss = 0.0;
        let count = logits.rows() as f64;
        for (row, class) in logits.iter_rows().zip(classes) {
            let best = largest(row);
            let log_sum = row[best]
                + row
                    .iter()
                    .map(|logit| (logit - row[best]).exp())
                    .sum::<f64>()
                    .ln();
            right += f64::from(self.classes[best] == class);
            loss += self
                .classes
                .binary_search(&class)
                .map_or(f64::INFINITY, |class| log_sum - row[class]);
        }
        GraphScore {
            accuracy: right / count,
            log_loss: loss / count,
        }
    }

    /// Where `B` begins in a row of the weights.
    fn first_edge(&self) -> usize {
        1 + self.vertex_labels.len() * self.states
    }
}

fn row_len(vertex_labels: usize, edge_labels: usize, states: usize) -> Option<usize> {
    edge_labels
        .checked_mul(states)?
        .checked_add(vertex_labels)?
        .checked_mul(states)?
        .checked_add(1)
}

fn largest(row: &[f64]) -> usize {
    (0..row.len()).fold(0, |best, i| if row[i] > row[best] { i } else { best })
}
