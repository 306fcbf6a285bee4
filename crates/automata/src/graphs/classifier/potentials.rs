//! A labelled graph as a network with an index for each vertex, and the logits that it yields.

use polyad_optim::softmax;
use polyad_tensor_core::network::{Gradients, Plan, Search, TensorNetwork};
use polyad_tensor_core::{Matrix, Observer, Precision, TensorRef};
use rayon::prelude::*;

use super::GraphClassifier;
use crate::Result;
use crate::graphs::gwm::divide;
use crate::graphs::{GraphError, LabeledGraph};

/// A graph with its order of contraction.
pub(super) struct Prepared {
    pub plan: Plan,
    /// For each operand, its place in a row of the weights and its order. A vertex of an unknown
    /// label has the place after the row, and an edge of one is left out.
    pub operands: Vec<(usize, usize)>,
    vertices: usize,
}

impl Prepared {
    pub(super) fn all(
        model: &GraphClassifier,
        graphs: &[LabeledGraph],
        search: &Search,
        gradients: bool,
        observer: &Observer,
    ) -> Result<Vec<Self>> {
        let prepare = |(number, graph)| {
            observer.report("contraction orders", number, graphs.len(), None)?;
            let prepared = Self::new(model, graph, search)?;
            prepared
                .plan
                .check_memory::<f64>(gradients)
                .map_err(|cause| GraphError::Contraction {
                    graph: number,
                    states: model.states,
                    cause,
                })?;
            Ok(prepared)
        };
        graphs.iter().enumerate().map(prepare).collect()
    }

    fn new(model: &GraphClassifier, graph: &LabeledGraph, search: &Search) -> Result<Self> {
        let n = model.states;
        let vertices = graph.vertex_labels().len();
        let nodes = graph
            .vertex_labels()
            .iter()
            .enumerate()
            .map(|(vertex, label)| {
                (
                    vec![vertex],
                    (
                        model
                            .vertex_labels
                            .binary_search(label)
                            .map_or(model.weights.cols(), |label| 1 + label * n),
                        1,
                    ),
                )
            });
        let edges = graph
            .edges()
            .iter()
            .zip(graph.edge_labels())
            .filter_map(|(ends, label)| {
                Some((
                    ends.to_vec(),
                    (
                        model.first_edge() + model.edge_labels.binary_search(label).ok()? * n * n,
                        2,
                    ),
                ))
            });
        let (indices, operands) = nodes.chain(edges).unzip();
        Ok(Self {
            plan: search.plan(&TensorNetwork::new(vec![n; vertices], indices, Vec::new())?),
            operands,
            vertices,
        })
    }
}

/// The exponentials of a model's weights, each vector and matrix divided by its largest entry.
pub(super) struct Potentials {
    states: usize,
    /// For each class after the first, and each weight: the exponential, and the log of its
    /// divisor. The bias is all divisor. A vector of ones follows, for unknown labels.
    rows: Vec<(Vec<f64>, Vec<f64>)>,
}

impl Potentials {
    pub(super) fn new(model: &GraphClassifier) -> Self {
        let n = model.states;
        let first_edge = model.first_edge();
        let row = |weights: &[f64]| {
            let unknown = vec![0.0; n];
            let blocks = weights[1..first_edge]
                .chunks(n)
                .chain(weights[first_edge..].chunks(n.saturating_mul(n)));
            let entries = [&weights[..1]]
                .into_iter()
                .chain(blocks)
                .chain([&unknown[..]])
                .flat_map(|block| {
                    let top = block.iter().copied().fold(f64::MIN, f64::max);
                    block.iter().map(move |weight| ((weight - top).exp(), top))
                });
            entries.unzip()
        };
        Self {
            states: n,
            rows: model.weights.iter_rows().map(row).collect(),
        }
    }

    /// A row for each graph, and a column for each class.
    pub(super) fn logits(&self, graphs: &[&Prepared]) -> Result<Matrix> {
        let row = |graph: &&Prepared| {
            let logit = |row: usize| {
                self.logit(
                    row,
                    graph,
                    graph
                        .plan
                        .contract(&self.operands(row, graph)?)?
                        .log_value()
                        .1,
                )
            };
            [Ok(0.0)]
                .into_iter()
                .chain((0..self.rows.len()).map(logit))
                .collect()
        };
        let rows: Vec<Vec<f64>> = if are_small(graphs) {
            graphs.par_iter().map(row).collect::<Result<_>>()?
        } else {
            graphs.iter().map(row).collect::<Result<_>>()?
        };
        Ok(Matrix::from_vec(
            graphs.len(),
            self.rows.len() + 1,
            rows.concat(),
        )?)
    }

    /// Adds to `gradient` that of `−ln P(class)`, and gives that loss.
    pub(super) fn add_gradient(
        &self,
        graph: &Prepared,
        class: usize,
        gradient: &mut Matrix,
    ) -> Result<f64> {
        let mut chances = vec![0.0];
        let mut passes = Vec::new();
        for row in 0..self.rows.len() {
            let pass = graph.plan.gradients(&self.operands(row, graph)?)?;
            chances.push(self.logit(row, graph, pass.value.log_value().1)?);
            passes.push(pass);
        }
        softmax(&mut chances);
        for (
            row,
            Gradients {
                value, operands, ..
            },
        ) in passes.into_iter().enumerate()
        {
            let excess = chances[row + 1] - f64::from(row + 1 == class);
            let sums = gradient.row_mut(row);
            sums[0] += excess;
            for (&(start, _), mut slopes) in graph.operands.iter().zip(operands) {
                divide(&mut slopes, &value);
                // An exponential times the slope of `ln f` in it is the chance of its states.
                for ((sum, slope), potential) in sums[start..]
                    .iter_mut()
                    .zip(slopes.into_tensor()?.as_slice())
                    .zip(&self.rows[row].0[start..])
                {
                    *sum += excess * slope * potential;
                }
            }
        }
        Ok(-chances[class].max(f64::MIN_POSITIVE).ln())
    }

    fn operands(&self, row: usize, graph: &Prepared) -> Result<Vec<TensorRef<'_>>> {
        let mut operands = Vec::with_capacity(graph.operands.len());
        for &(start, order) in &graph.operands {
            operands.push(TensorRef::new(
                &[self.states; 2][..order],
                &self.rows[row].0[start..][..self.states.pow(order as u32)],
            )?);
        }
        Ok(operands)
    }

    fn logit(&self, row: usize, graph: &Prepared, log_sum: f64) -> Result<f64> {
        let tops = &self.rows[row].1;
        let logit = tops[0]
            + graph
                .operands
                .iter()
                .map(|&(start, _)| tops[start])
                .sum::<f64>()
            + log_sum
            - graph.vertices as f64 * (self.states as f64).ln();
        if logit.is_finite() {
            Ok(logit)
        } else {
            Err(polyad_tensor_core::Error::Overflow {
                precision: Precision::Double,
            }
            .into())
        }
    }
}

/// Whether each thread can take graphs of its own. A wide graph needs the memory to itself, and
/// threads its own steps.
pub(super) fn are_small(graphs: &[&Prepared]) -> bool {
    graphs.iter().all(|graph| graph.plan.log2_width() <= 18.0)
}
