//! An order of contraction, what it will take, and the checks before it runs.

use std::sync::OnceLock;

use super::program::{Backward, Forward};
use super::schedule::Schedule;
use super::tree::Tree;
use super::{Contracted, TensorNetwork};
use crate::{Error, Real, Result, TensorRef, memory};

/// A network with an order of pairwise steps. It serves any operands of the right shapes.
///
/// ```
/// use polyad_tensor_core::Tensor;
/// use polyad_tensor_core::network::TensorNetwork;
///
/// let plan = TensorNetwork::new(vec![2], vec![vec![0], vec![0]], vec![])?.plan();
/// let (x, y) = (
///     Tensor::from_vec(&[2], vec![1.0, 2.0])?,
///     Tensor::from_vec(&[2], vec![3.0, 4.0])?,
/// );
/// let mut dot = plan.gradients(&[x.view(), y.view()])?;
/// assert_eq!(dot.value.into_tensor()?.as_slice(), [11.0]);
/// assert_eq!(dot.operands.remove(0).into_tensor()?, y);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Plan {
    schedule: Schedule,
    log2_cost: f64,
    log2_width: f64,
    /// The most entries that a contraction holds at once.
    held: f64,
    /// The same, if its gradients are taken.
    held_with_gradients: f64,
    forward: OnceLock<Forward>,
    backward: OnceLock<Backward>,
}

/// What [`Plan::gradients`] gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Gradients<T: Real = f64> {
    /// The contraction.
    pub value: Contracted<T>,
    /// The gradient for each operand, in its shape.
    pub operands: Vec<Contracted<T>>,
}

impl Plan {
    pub(super) fn new(network: TensorNetwork, tree: &Tree) -> Self {
        let steps = tree.steps();
        let open = Vec::from_iter(
            tree.nodes
                .iter()
                .map(|node| Vec::from_iter(node.legs.iter().map(|leg| leg.index))),
        );
        let logs = Vec::from_iter(network.sizes.iter().map(|&size| (size as f64).log2()));
        let widths = Vec::from_iter(
            open.iter()
                .map(|indices| indices.iter().map(|&index| logs[index]).sum::<f64>()),
        );
        let cost = |&[node, a, _]: &[usize; 3]| {
            let summed = open[a]
                .iter()
                .filter(|index| open[node].binary_search(index).is_err());
            widths[node] + summed.map(|&index| logs[index]).sum::<f64>()
        };
        let costs = Vec::from_iter(steps.iter().map(cost));
        let dearest = costs.iter().copied().fold(0.0, f64::max);
        let log2_cost = dearest
            + costs
                .iter()
                .map(|cost| (cost - dearest).exp2())
                .sum::<f64>()
                .max(1.0)
                .log2();
        let log2_width = widths.iter().copied().fold(0.0, f64::max);

        // Any operand may be copied. A step also packs its smaller operand, and one buffer is
        // spare.
        let size = |node: usize| tree.nodes[node].size;
        let operands: f64 = network
            .operands
            .iter()
            .map(|indices| {
                indices
                    .iter()
                    .map(|&index| network.sizes[index] as f64)
                    .product::<f64>()
            })
            .sum();
        let mut live = operands;
        let mut most = operands;
        let mut all = 2.0 * operands;
        for &[node, a, b] in &steps {
            most = most.max(live + size(node) + size(a).min(size(b)));
            live += size(node) - size(a) - size(b);
            all += size(node);
        }

        Self {
            schedule: Schedule {
                network,
                open,
                steps,
            },
            log2_cost,
            log2_width,
            held: most + log2_width.exp2(),
            held_with_gradients: all + 3.0 * log2_width.exp2(),
            forward: OnceLock::new(),
            backward: OnceLock::new(),
        }
    }

    /// The base-2 log of the multiplications: the sum, over steps, of the product of all sizes
    /// involved.
    pub fn log2_cost(&self) -> f64 {
        self.log2_cost
    }

    /// The base-2 log of the number of entries of the largest tensor on the way.
    pub fn log2_width(&self) -> f64 {
        self.log2_width
    }

    /// Checks that the machine can hold what a contraction in `T` holds at once, with or without
    /// `gradients`. Both passes begin with this.
    ///
    /// # Errors
    /// [`Error::TooWide`].
    pub fn check_memory<T: Real>(&self, gradients: bool) -> Result<()> {
        let held = if gradients {
            self.held_with_gradients
        } else {
            self.held
        };
        match memory::checked_len::<T>(&[held as usize]) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::TooWide {
                log2_width: self.log2_width,
                bytes: held * size_of::<T>() as f64,
            }),
        }
    }

    /// Contracts `operands`. Powers of two are set aside on the way, so nothing overflows, and
    /// sums of integers are exact as long as `T` can hold them.
    ///
    /// # Errors
    /// [`Error::TooWide`], before any work; [`Error::OperandCount`] and [`Error::OperandShape`] if
    /// the operands do not fit the network; [`Error::NonFinite`].
    pub fn contract<T: Real>(&self, operands: &[TensorRef<'_, T>]) -> Result<Contracted<T>> {
        let forward = self.prepare(operands, false)?;
        forward.result(
            &self.schedule,
            &forward.run(&self.schedule, operands, false)?,
        )
    }

    /// Contracts `operands`, and differentiates the sum of the result's entries by a reverse pass.
    /// To weight that sum, add the weights as an operand. This takes about three times as long as
    /// [`contract`](Self::contract), and keeps every intermediate tensor.
    ///
    /// # Errors
    /// As [`contract`](Self::contract).
    pub fn gradients<T: Real>(&self, operands: &[TensorRef<'_, T>]) -> Result<Gradients<T>> {
        let forward = self.prepare(operands, true)?;
        let values = forward.run(&self.schedule, operands, true)?;
        let value = forward.result(&self.schedule, &values)?;
        let backward = self
            .backward
            .get_or_init(|| Backward::new(&self.schedule, forward));
        Ok(Gradients {
            value,
            operands: backward.run(&self.schedule, operands, values)?,
        })
    }

    fn prepare<T: Real>(&self, operands: &[TensorRef<'_, T>], gradients: bool) -> Result<&Forward> {
        let network = &self.schedule.network;
        if operands.len() != network.operands.len() {
            return Err(Error::OperandCount {
                expected: network.operands.len(),
                found: operands.len(),
            });
        }
        for (operand, (tensor, indices)) in operands.iter().zip(&network.operands).enumerate() {
            if !tensor
                .shape()
                .iter()
                .eq(indices.iter().map(|&index| &network.sizes[index]))
            {
                return Err(Error::OperandShape {
                    operand,
                    expected: network.shape(indices),
                    found: tensor.shape().to_vec(),
                });
            }
        }
        self.check_memory::<T>(gradients)?;
        Ok(self.forward.get_or_init(|| Forward::new(&self.schedule)))
    }
}
