//! Spectral learning of a tree automaton.

use polyad_tensor_core::{HoldOut, Matrix, Observer, Random, Tensor, vector};

use super::counts::Event;
use super::features::{Cooccurrence, Numbering, add_outer};
use super::{Tree, TreeCounts, Wta};
use crate::error::check_parameter;
use crate::{Error, Result};

/// The ranks that are tried when none is given.
const RANKS: [usize; 13] = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24];
const MAX_RANK: usize = RANKS[RANKS.len() - 1];

/// The parameters of spectral learning on trees. Start from [`Wta::params`].
///
/// A subtree is known by its symbol or by those of its children, and a context by the side and the
/// sibling of its gap. The target is recovered if these features tell its states apart.
///
/// ```
/// use polyad_automata::{
///     Wta,
///     tensor_core::{Matrix, Tensor},
/// };
///
/// let target = Wta::new(
///     vec![1.0],
///     Tensor::from_vec(&[1, 1, 1], vec![0.3])?,
///     Matrix::from_vec(2, 1, vec![0.5, 0.2])?,
/// )?;
/// let fit = Wta::params().fit(2, &target.sample(5000, 1000, 0)?)?;
/// assert!(fit.model.distance(&target)? < 0.03);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct WtaParams {
    rank: Option<usize>,
    seed: u64,
    observer: Observer,
}

/// A learnt tree automaton, and how its rank was chosen.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WtaFit {
    /// The automaton. Its values can be negative.
    pub model: Wta,
    /// The leading singular values of the scaled Hankel matrix.
    pub singular_values: Vec<f64>,
    /// Each rank that was tried, with its [loss](Wta::loss) on held-out trees. Ranks whose automata
    /// diverge are left out.
    pub candidates: Vec<(usize, f64)>,
    /// Whether no rank was given and the highest that is tried was taken, so that a higher one may
    /// fit better.
    pub capped: bool,
}

impl Wta {
    /// The default parameters of spectral learning.
    pub fn params() -> WtaParams {
        WtaParams::default()
    }
}

impl WtaParams {
    /// The number of states. Default: the number, up to 24, with the least loss on a held-out tenth
    /// of the trees.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// The seed of the held-out trees and of the decomposition. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each stage, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns the distribution of `trees`, whose symbols are below `alphabet_size`.
    ///
    /// # Errors
    /// No trees; a symbol outside the alphabet; a rank of 0, or above that of the Hankel matrix.
    pub fn fit(&self, alphabet_size: usize, trees: &[Tree]) -> Result<WtaFit> {
        let count = if self.rank.is_none() {
            trees.len() / 10
        } else {
            0
        };
        let HoldOut { held_out, rest } = HoldOut::random(trees, count, &mut Random::new(self.seed));
        let mut counts = TreeCounts::new(alphabet_size);
        for (done, tree) in rest.iter().enumerate() {
            if done % 4096 == 0 {
                self.observer.report("counting", done, rest.len(), None)?;
            }
            counts.update(tree)?;
        }
        if self.rank.is_some() {
            return self.fit_counts(&counts);
        }

        // The automaton of a lower rank is the leading part of that of a higher one.
        let widest = self.fit_counts(&counts)?.model;
        let judges = Vec::from_iter(
            if held_out.is_empty() {
                &rest
            } else {
                &held_out
            }
            .iter()
            .map(|&tree| tree.clone()),
        );
        let mut candidates = Vec::new();
        for (done, rank) in RANKS
            .into_iter()
            .filter(|&rank| rank <= widest.states())
            .enumerate()
        {
            self.observer
                .report("choosing the rank", done, RANKS.len(), None)?;
            match widest.leading(rank)?.loss(&judges) {
                Err(Error::DivergentTrees { .. }) => {}
                loss => candidates.push((rank, loss?)),
            }
        }
        let best = candidates
            .iter()
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .ok_or(Error::DivergentTrees {
                what: "its squares",
            })?
            .0;
        held_out.iter().try_for_each(|tree| counts.update(tree))?;
        let fit = self.fit_counts(&counts)?;
        Ok(WtaFit {
            model: fit.model.leading(best)?,
            candidates,
            capped: best == MAX_RANK,
            ..fit
        })
    }

    /// Learns from counts. If no rank was given, it uses the rank of the Hankel matrix, up to 24.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_counts(&self, counts: &TreeCounts) -> Result<WtaFit> {
        let rank = self.rank.unwrap_or(1);
        check_parameter("the rank", rank as f64, rank > 0, "at least 1")?;
        if counts.events.is_empty() {
            return Err(Error::NoTrees);
        }
        self.observer.report("decomposing", 0, 1, None)?;
        let mut shapes = Numbering::new();
        let mut places = Numbering::new();
        let mut hankel = Cooccurrence::default();
        for (&(place, event), &count) in &counts.events {
            hankel.push([shapes.add(event.shape())], [places.add(place)], count);
        }
        let projections = hankel.project(rank.max(MAX_RANK), self.seed)?;
        let hankel_rank = projections.values.len();
        if rank > hankel_rank {
            return Err(Error::RankTooLarge { rank, hankel_rank });
        }
        let n = self.rank.unwrap_or(hankel_rank);
        let mut root = vec![0.0; n];
        let mut tensor = Tensor::zeros(&[n; 3])?;
        let mut leaves = Matrix::zeros(counts.alphabet_size, n)?;
        let zero = vec![0.0; n];
        let inside = |shape| {
            shapes
                .get(&shape)
                .map_or(&zero[..], |row| &projections.subtrees.row(row)[..n])
        };
        for (&(place, event), &count) in &counts.events {
            let outside = &projections.contexts.row(places.add(place))[..n];
            match event {
                Event::Leaf(symbol) => {
                    vector::add_scaled(leaves.row_mut(symbol as usize), count, outside)
                }
                Event::Inner(left, right) => add_outer(
                    tensor.as_mut_slice(),
                    count,
                    [outside, inside(left), inside(right)],
                ),
            }
            if place.is_none() {
                vector::add_scaled(&mut root, count / counts.trees, inside(event.shape()));
            }
        }
        Ok(WtaFit {
            model: Wta::new(root, tensor, leaves)?,
            singular_values: projections.values,
            candidates: Vec::new(),
            capped: self.rank.is_none() && n == MAX_RANK,
        })
    }
}
