//! The pairwise steps of a contraction, before their memory layouts are worked out.

use super::TensorNetwork;

/// A network, and the order in which its operands are joined.
#[derive(Debug, Clone)]
pub(super) struct Schedule {
    pub network: TensorNetwork,
    /// The open indices of each node: the operands, then the steps, with the root last.
    pub open: Vec<Vec<usize>>,
    /// Each node with its two children, in the order of the work.
    pub steps: Vec<[usize; 3]>,
}
