//! Random trees.

use polyad_tensor_core::{Random, memory, vector};

use super::Wta;
use crate::trees::Tree;
use crate::trees::scaled::rescale;
use crate::{Error, Result};

/// How often one tree is drawn anew before sampling gives up.
const ATTEMPTS: usize = 10_000;

impl Wta {
    /// Draws `count` trees in proportion to `f`, among those of at most `max_leaves` leaves.
    ///
    /// Each node is drawn given all before it, so the weights may have any sign. Where `f` itself
    /// is negative, as a learnt one can be, a choice of negative weight is never made.
    ///
    /// # Errors
    /// [`Error::DivergentTrees`]; hardly any weight on trees of that size.
    pub fn sample(&self, count: usize, max_leaves: usize, seed: u64) -> Result<Vec<Tree>> {
        let totals = self.state_totals()?;
        let [left, right] = self.rules.downwards()?;
        let inner = self.rules.joined(&totals, &totals);
        let mut random = Random::new(seed);
        let draw = || -> Result<Option<Tree>> {
            // For each unfinished node: its outside vector and, once that is drawn, its left
            // child's vector.
            let mut open: Vec<(Vec<f64>, Option<Vec<f64>>)> = Vec::new();
            let mut outside = self.root.clone();
            let mut steps = Vec::new();
            let mut leaves = 1;
            while leaves <= max_leaves {
                rescale(&mut outside)?;
                let choices = self.leaves.iter_rows().chain([&inner[..]]);
                let weights =
                    Vec::from_iter(choices.map(|choice| vector::dot(choice, &outside).max(0.0)));
                let choice = random.choose(&weights);
                if weights[choice] == 0.0 {
                    break;
                }
                if choice == self.alphabet_size() {
                    let below = left.joined(&totals, &outside);
                    open.push((std::mem::replace(&mut outside, below), None));
                    leaves += 1;
                    continue;
                }
                steps.push(Some(choice as u32));
                let mut state = self.leaves.row(choice).to_vec();
                while let Some((_, Some(sibling))) = open.pop_if(|node| node.1.is_some()) {
                    state = self.rules.joined(&sibling, &state);
                    rescale(&mut state)?;
                    steps.push(None);
                }
                let Some((above, first)) = open.last_mut() else {
                    return Tree::from_postfix(steps).map(Some);
                };
                outside = right.joined(&state, above);
                *first = Some(state);
            }
            Ok(None)
        };
        draw_many(count, draw)
    }
}

/// Collects `count` draws that succeed.
pub(in crate::trees) fn draw_many<T>(
    count: usize,
    mut draw: impl FnMut() -> Result<Option<T>>,
) -> Result<Vec<T>> {
    memory::checked_len::<T>(&[count])?;
    let failure = Error::Unsupported(
        "cannot draw a tree: those within the limit on leaves have hardly any positive weight",
    );
    (0..count)
        .map(|_| {
            (0..ATTEMPTS)
                .find_map(|_| draw().transpose())
                .unwrap_or_else(|| Err(failure.clone()))
        })
        .collect()
}
