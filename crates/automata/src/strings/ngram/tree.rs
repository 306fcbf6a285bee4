//! The contexts of an n-gram as a tree, in which a child adds an older token to its parent.

use std::ops::Range;

use polyad_tensor_core::memory;

use super::grams::{Grams, MAX_ORDER};
use crate::Result;

/// One level for each length of context, from 0.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Tree {
    levels: Vec<Level>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Level {
    contexts: Vec<Context>,
    followers: Vec<Follower>,
}

#[derive(Debug, Clone, PartialEq)]
struct Context {
    oldest: u32,
    /// In the next level, sorted by their oldest tokens.
    children: Range<usize>,
    followers: Range<usize>,
    /// The probability that is left to the parent.
    spare: f64,
}

/// A token that was seen after a context.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Follower {
    pub token: u32,
    /// Its count, until discounting makes that a probability.
    pub mass: f64,
}

impl Tree {
    /// The counts of all contexts, which are yet to be discounted.
    pub(super) fn count(grams: &Grams) -> Result<Self> {
        let mut levels = vec![Level::default(); grams.order];
        add_context(&mut levels, grams, 0..grams.counts.len(), None)?;
        Ok(Self { levels })
    }

    /// Chen and Goodman's estimates, with one added to each count of counts for small samples.
    pub(super) fn estimate_discounts(&self) -> Vec<[f64; 3]> {
        let estimate = |level: &Level| {
            let mut with_count = [1.0; 5];
            for follower in level.followers.iter().filter(|f| f.mass <= 4.0) {
                with_count[follower.mass as usize] += 1.0;
            }
            let ratio = with_count[1] / (with_count[1] + 2.0 * with_count[2]);
            [1, 2, 3].map(|c: usize| {
                let count = c as f64;
                let kept = (count + 1.0) * ratio * with_count[c + 1] / with_count[c];
                (count - kept).clamp(0.1 * count, 0.95 * count)
            })
        };
        self.levels.iter().map(estimate).collect()
    }

    /// Turns the counts into probabilities.
    pub(super) fn discount(&mut self, discounts: &[[f64; 3]]) {
        for (level, discounts) in self.levels.iter_mut().zip(discounts) {
            for context in &mut level.contexts {
                let followers = &mut level.followers[context.followers.clone()];
                let total: f64 = followers.iter().map(|follower| follower.mass).sum();
                for follower in followers {
                    let discount = discounts[follower.mass.min(3.0) as usize - 1];
                    follower.mass = (follower.mass - discount) / total;
                    context.spare += discount / total;
                }
            }
        }
    }

    /// Visits the followers of each known context that `tokens` begin with, the longest first, with
    /// the part of `weight` that reaches it. Returns the part that none takes.
    pub(super) fn spend(
        &self,
        tokens: impl Iterator<Item = u32>,
        mut weight: f64,
        mut visit: impl FnMut(&[Follower], f64),
    ) -> f64 {
        let mut path = [&self.levels[0].contexts[0]; MAX_ORDER];
        let mut longest = 0;
        for (token, level) in tokens.zip(&self.levels[1..]) {
            let children = &level.contexts[path[longest].children.clone()];
            let Ok(place) = children.binary_search_by_key(&token, |child| child.oldest) else {
                break;
            };
            longest += 1;
            path[longest] = &children[place];
        }
        for (context, level) in path[..=longest].iter().zip(&self.levels).rev() {
            visit(&level.followers[context.followers.clone()], weight);
            weight *= context.spare;
        }
        weight
    }
}

/// Adds to the first of `levels` the context that the runs in `range` share, whose oldest token is
/// `oldest`, and adds its extensions to the other levels.
fn add_context(
    levels: &mut [Level],
    grams: &Grams,
    range: Range<usize>,
    oldest: Option<u32>,
) -> Result<()> {
    let (level, deeper) = levels.split_first_mut().expect("the order is at least 1");
    let first_follower = level.followers.len();
    let mut children = 0..0;
    if deeper.is_empty() || oldest == Some(grams.alphabet_size as u32) {
        memory::grow(&mut level.followers, range.len())?;
        level.followers.extend(range.map(|index| Follower {
            token: grams.get(index)[grams.order - 1],
            mass: grams.counts[index] as f64,
        }));
    } else {
        let first_child = deeper[0].contexts.len();
        let first_below = deeper[0].followers.len();
        let place = deeper.len() - 1;
        let mut start = range.start;
        while start < range.end {
            let older = grams.get(start)[place];
            let end = (start..range.end)
                .find(|&index| grams.get(index)[place] != older)
                .unwrap_or(range.end);
            add_context(deeper, grams, start..end, Some(older))?;
            start = end;
        }
        children = first_child..deeper[0].contexts.len();
        let below = &deeper[0].followers[first_below..];
        let mut tokens = Vec::from_iter(below.iter().map(|follower| follower.token));
        tokens.sort_unstable();
        memory::grow(&mut level.followers, tokens.len())?;
        let runs = tokens.chunk_by(|a, b| a == b);
        level.followers.extend(runs.map(|run| Follower {
            token: run[0],
            mass: run.len() as f64,
        }));
    }
    memory::grow(&mut level.contexts, 1)?;
    level.contexts.push(Context {
        oldest: oldest.unwrap_or_default(),
        children,
        followers: first_follower..level.followers.len(),
        spare: 0.0,
    });
    Ok(())
}
