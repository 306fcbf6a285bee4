//! The search for an order: which candidates are tried, and for how long.

use super::anneal::anneal;
use super::tree::{HUGE, Tree};
use super::{Plan, TensorNetwork, greedy};
use crate::Random;

/// The search may make one proposal for this many multiplications of the contraction.
const PROPOSAL: f64 = 2000.0;
/// It makes no more proposals than this, which take a few seconds.
const MAX_PROPOSALS: f64 = 2e7;
/// No annealing brings an order this slow within reach.
const HOPELESS: f64 = 1e30;
/// The sweeps of the first round. Each round has twice those of the one before.
const FIRST_SWEEPS: usize = 32;
/// The inverse temperatures of a round that rebuilds an order, and of one that keeps its outline.
const HOT: [f64; 2] = [2.0, 20.0];
const COLD: [f64; 2] = [20.0, 60.0];

/// Which orders a [`Search`] tries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// The greedy order and the row order, both improved by simulated annealing for a time in
    /// proportion to that of the contraction. A small network gets no annealing.
    #[default]
    Auto,
    /// Always the step that frees the most entries.
    Greedy,
    /// The operands from first to last, which suits a chain, or a grid that is listed row by row.
    Rows,
}

/// Finds an order of contraction. It counts work and reads no clock, so a seed gives one plan.
///
/// ```
/// use polyad_tensor_core::network::{Search, Strategy, TensorNetwork};
///
/// // Two matrices and a vector: it pays to start from the vector.
/// let network =
///     TensorNetwork::new(vec![64; 3], vec![vec![0, 1], vec![1, 2], vec![2]], vec![0])?;
/// assert!(
///     Search::default()
///         .strategy(Strategy::Rows)
///         .plan(&network)
///         .log2_cost()
///         > 18.0
/// );
/// assert_eq!(Search::default().plan(&network).log2_cost(), 13.0);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Search {
    strategy: Strategy,
    uses: usize,
    seed: u64,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            strategy: Strategy::Auto,
            uses: 1,
            seed: 0,
        }
    }
}

impl Search {
    /// Which orders are tried. Default: [`Strategy::Auto`].
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// How often the plan will be run; more uses repay a longer search. Default: 1.
    pub fn uses(self, uses: usize) -> Self {
        Self { uses, ..self }
    }

    /// The seed of the annealing. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The fastest order found. It may still be too wide to run: see [`Plan::check_memory`].
    pub fn plan(&self, network: &TensorNetwork) -> Plan {
        let leaves = Tree::leaves(network);
        let greedy = || greedy::join_all(leaves.clone(), network.sizes.len());
        let tree = match self.strategy {
            Strategy::Greedy => greedy(),
            Strategy::Rows => leaves.clone().in_rows(f64::INFINITY).unwrap_or_else(greedy),
            Strategy::Auto => {
                let greedy = greedy();
                let rows = leaves.in_rows(greedy.time().min(HUGE));
                self.improve(greedy, rows)
            }
        };
        Plan::new(network.clone(), &tree)
    }

    /// `rows` is there if it beats `greedy`.
    fn improve(&self, greedy: Tree, rows: Option<Tree>) -> Tree {
        let mut best = rows.unwrap_or_else(|| greedy.clone());
        let steps = (best.nodes.len() / 2) as f64;
        if steps < 2.0 || best.time() > HOPELESS {
            return best;
        }
        let mut random = Random::new(self.seed);
        let mut wandering = greedy;
        let mut sweeps = FIRST_SWEEPS;
        let mut spent = 0.0;
        // A tree of few steps has few shapes.
        let most = MAX_PROPOSALS.min(100.0 * steps.powi(3));
        loop {
            spent += 1.25 * sweeps as f64 * steps;
            if spent > most.min(best.time() * self.uses as f64 / PROPOSAL) {
                return best;
            }
            let before = best.time();
            anneal(&mut wandering, sweeps, HOT, &mut random);
            if wandering.time() < best.time() {
                best.clone_from(&wandering);
            }
            let mut polished = best.clone();
            anneal(&mut polished, sweeps / 4, COLD, &mut random);
            if polished.time() < best.time() {
                best = polished;
            }
            // A longer search pays by finding smaller intermediate results, and here none is large.
            if best.time() >= before && best.never_grows() {
                return best;
            }
            sweeps *= 2;
        }
    }
}
