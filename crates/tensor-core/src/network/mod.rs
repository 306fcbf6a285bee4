//! Contraction of any network of tensors, as NumPy's `einsum` does it for a few.
//!
//! A [`TensorNetwork`] says which indices each operand carries. A [`Search`] finds a cheap order
//! of pairwise steps, and the resulting [`Plan`] contracts any operands of those shapes.
//!
//! ```
//! use polyad_tensor_core::Tensor;
//! use polyad_tensor_core::network::TensorNetwork;
//!
//! // The trace of the tenth power of a matrix: ten operands in a ring.
//! let ring = TensorNetwork::new(
//!     vec![2; 10],
//!     (0..10).map(|i| vec![i, (i + 1) % 10]).collect(),
//!     vec![],
//! )?;
//! let fibonacci = Tensor::from_vec(&[2, 2], vec![1.0, 1.0, 1.0, 0.0])?;
//! let trace = ring
//!     .plan()
//!     .contract(&[fibonacci.view(); 10])?
//!     .into_tensor()?;
//! assert_eq!(trace.as_slice(), [123.0]);
//! # Ok::<(), polyad_tensor_core::Error>(())
//! ```

mod anneal;
mod greedy;
mod offsets;
mod plan;
mod product;
mod program;
mod schedule;
mod search;
mod tree;
mod value;

pub use plan::{Gradients, Plan};
pub use search::{Search, Strategy};
pub use value::Contracted;

use crate::{Error, MAX_ORDER, Result};

/// The sum `y[output] = Σ Πₖ xₖ[indices of k]` over every index that is not in the output.
///
/// An index may lie on any number of operands, and twice on one, which takes a diagonal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TensorNetwork {
    sizes: Vec<usize>,
    operands: Vec<Vec<usize>>,
    output: Vec<usize>,
}

impl TensorNetwork {
    /// A network whose index `i` runs over `0..sizes[i]`, from the index of each mode of each
    /// operand and of the result. Indices that no operand carries play no part.
    ///
    /// # Errors
    /// [`Error::NoOperands`]; [`Error::OrderTooLarge`]; [`Error::BadIndex`] for an index without a
    /// positive size, or one that is twice in the output, or there and on no operand.
    pub fn new(sizes: Vec<usize>, operands: Vec<Vec<usize>>, output: Vec<usize>) -> Result<Self> {
        if operands.is_empty() {
            return Err(Error::NoOperands {
                operation: "a tensor network",
            });
        }
        let refuse = |index, reason| Err(Error::BadIndex { index, reason });
        for indices in operands.iter().chain([&output]) {
            if indices.len() > MAX_ORDER {
                return Err(Error::OrderTooLarge {
                    order: indices.len(),
                });
            }
            if let Some(&index) = indices
                .iter()
                .find(|&&index| sizes.get(index).is_none_or(|&size| size == 0))
            {
                return refuse(index, "needs a size of at least 1");
            }
        }
        for (mode, &index) in output.iter().enumerate() {
            if output[..mode].contains(&index) {
                return refuse(index, "is twice in the output, where it may be once");
            }
            if !operands.iter().any(|indices| indices.contains(&index)) {
                return refuse(index, "is in the output, but on no operand");
            }
        }
        Ok(Self {
            sizes,
            operands,
            output,
        })
    }

    /// The size of each index.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The indices of each operand.
    pub fn operands(&self) -> &[Vec<usize>] {
        &self.operands
    }

    /// The indices of the result.
    pub fn output(&self) -> &[usize] {
        &self.output
    }

    /// The plan that the default [`Search`] finds.
    pub fn plan(&self) -> Plan {
        Search::default().plan(self)
    }

    fn shape(&self, indices: &[usize]) -> Vec<usize> {
        indices.iter().map(|&index| self.sizes[index]).collect()
    }

    /// Each of `indices` once, without those of size 1, which change no offset.
    fn distinct(&self, indices: &[usize]) -> Vec<usize> {
        let counts = |&(mode, index): &(usize, &usize)| {
            self.sizes[*index] > 1 && !indices[..mode].contains(index)
        };
        indices
            .iter()
            .enumerate()
            .filter(counts)
            .map(|(_, &index)| index)
            .collect()
    }
}
