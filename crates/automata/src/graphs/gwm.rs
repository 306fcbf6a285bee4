//! The model, its values and their gradients.

use polyad_tensor_core::network::{Contracted, Gradients, Plan};
use polyad_tensor_core::{Tensor, TensorRef, record, vector};

use super::{Graph, GraphError};
use crate::{Error, Result};

/// A graph weighted model: a label of arity `k` has a tensor of order `k`, and the value of a
/// [`Graph`] is the sum, over all ways to give each edge a state, of the product of the entries
/// that its vertices then select.
///
/// ```
/// use polyad_automata::tensor_core::Tensor;
/// use polyad_automata::{Graph, Gwm};
///
/// // State 1 marks an edge as chosen, and each vertex wants exactly one: perfect matchings.
/// let one = |degree| {
///     Tensor::from_fn(&vec![2; degree], |states| {
///         f64::from(states.iter().sum::<usize>() == 1)
///     })
/// };
/// let matchings = Gwm::new((0..4).map(one).collect::<Result<_, _>>()?)?;
/// let tetrahedron = Graph::by_degree(4, &[[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]])?;
/// assert_eq!(matchings.value(&tetrahedron)?, 3.0);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Gwm {
    tensors: Vec<Tensor>,
    arities: Vec<usize>,
    states: usize,
}

record!(Gwm { tensors: Vec<Tensor> } => Gwm::new);

impl Gwm {
    /// The model with one tensor for each label, whose order is that label's arity.
    ///
    /// # Errors
    /// No tensors; sides of different sizes; an entry that is not finite.
    pub fn new(tensors: Vec<Tensor>) -> Result<Self> {
        if tensors.is_empty() {
            return Err(Error::InvalidModel {
                what: "a graph weighted model",
                reason: "there are no labels",
            });
        }
        let states = tensors
            .iter()
            .find_map(|tensor| tensor.shape().first().copied())
            .unwrap_or(1);
        for (label, tensor) in tensors.iter().enumerate() {
            if tensor.shape().iter().any(|&side| side != states) {
                return Err(GraphError::UnequalSides {
                    label,
                    shape: tensor.shape().to_vec(),
                    states,
                }
                .into());
            }
            tensor.view().check_finite()?;
        }
        Ok(Self {
            arities: tensors.iter().map(Tensor::order).collect(),
            tensors,
            states,
        })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// The arity of each label.
    pub fn arities(&self) -> &[usize] {
        &self.arities
    }

    /// The tensor of each label, with a mode for each port.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// `f(graph)`. Only the result need be within the range of `f64`;
    /// [`log_value`](Self::log_value) has no limit.
    ///
    /// # Errors
    /// An unknown label; a vertex whose ports are not its label's arity; a contraction that is too
    /// wide for memory; a value that overflows.
    pub fn value(&self, graph: &Graph) -> Result<f64> {
        Ok(scalar(self.contract(graph)?)?)
    }

    /// The sign of `f(graph)`, as −1, 0 or 1, and the natural log of its magnitude.
    ///
    /// # Errors
    /// As [`value`](Self::value), without overflow.
    pub fn log_value(&self, graph: &Graph) -> Result<(f64, f64)> {
        Ok(self.contract(graph)?.log_value())
    }

    /// The value of each graph.
    ///
    /// # Errors
    /// As [`value`](Self::value).
    pub fn predict(&self, graphs: &[Graph]) -> Result<Vec<f64>> {
        graphs.iter().map(|graph| self.value(graph)).collect()
    }

    /// `f(graph)`, and its gradient for each label's tensor.
    ///
    /// # Errors
    /// As [`value`](Self::value).
    pub fn gradient(&self, graph: &Graph) -> Result<(f64, Vec<Tensor>)> {
        let Gradients {
            value, operands, ..
        } = self.plan(graph)?.gradients(&self.operands(graph))?;
        Ok((scalar(value)?, self.by_label(graph, operands)?))
    }

    /// `ln |f(graph)|`, and its gradient for each label's tensor, also where `f` itself overflows.
    ///
    /// # Errors
    /// As [`log_value`](Self::log_value); a value of 0.
    pub fn log_gradient(&self, graph: &Graph) -> Result<(f64, Vec<Tensor>)> {
        let Gradients {
            value,
            mut operands,
            ..
        } = self.plan(graph)?.gradients(&self.operands(graph))?;
        let (sign, log) = value.log_value();
        if sign == 0.0 {
            return Err(Error::Unsupported(
                "the graph's value is 0, so its log has no gradient",
            ));
        }
        operands
            .iter_mut()
            .for_each(|gradient| divide(gradient, &value));
        Ok((log, self.by_label(graph, operands)?))
    }

    fn plan(&self, graph: &Graph) -> Result<Plan> {
        graph.check_arities(&self.arities)?;
        Ok(graph.network(self.states)?.plan())
    }

    fn contract(&self, graph: &Graph) -> Result<Contracted> {
        Ok(self.plan(graph)?.contract(&self.operands(graph))?)
    }

    fn operands(&self, graph: &Graph) -> Vec<TensorRef<'_>> {
        graph
            .labels
            .iter()
            .map(|&label| self.tensors[label as usize].view())
            .collect()
    }

    fn by_label(&self, graph: &Graph, gradients: Vec<Contracted>) -> Result<Vec<Tensor>> {
        let mut sums = self
            .tensors
            .iter()
            .map(|tensor| Tensor::zeros(tensor.shape()))
            .collect::<Result<Vec<_>, _>>()?;
        for (&label, gradient) in graph.labels.iter().zip(gradients) {
            vector::add_scaled(
                sums[label as usize].as_mut_slice(),
                1.0,
                gradient.into_tensor()?.as_slice(),
            );
        }
        Ok(sums
            .into_iter()
            .map(Tensor::into_finite)
            .collect::<Result<_, _>>()?)
    }
}

pub(super) fn scalar(value: Contracted) -> polyad_tensor_core::Result<f64> {
    Ok(value.into_tensor()?.as_slice()[0])
}

/// Turns the gradient of `value` into that of its log.
pub(super) fn divide(gradient: &mut Contracted, value: &Contracted) {
    vector::scale(
        gradient.mantissa.as_mut_slice(),
        value.mantissa.as_slice()[0].recip(),
    );
    gradient.exponent -= value.exponent;
}
