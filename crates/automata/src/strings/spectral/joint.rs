//! The Hankel matrices of several samples side by side.
//!
//! Each sample gets its own copy of the right contexts, under a root that has no count. The whole
//! is then one Hankel matrix like any other.

use polyad_tensor_core::Matrix;

use super::basis::{Basis, END};
use super::counts::{Pairs, Pass};
use super::hankel::Hankel;
use super::trie::{ROOT, Trie};
use super::{MAX_WEIGHTS, RANKS};
use crate::{Error, Result, SpectralParams, Strings, Wa};

/// The automata of all tasks, whose leading states are those of any lower rank.
pub(crate) struct Joint {
    pub shared: Wa,
    /// `ω` and `τ` of each task, as columns.
    pub terminals: Matrix,
    pub continuations: Matrix,
    pub values: Vec<f64>,
    pub grams: Vec<Matrix>,
}

impl Joint {
    /// The ranks that a search tries, as far as the Hankel matrix has them.
    pub(crate) const RANKS: &[usize] = RANKS[0];
}

impl SpectralParams {
    pub(crate) fn given_rank(&self) -> Option<usize> {
        self.rank
    }

    /// At the rank that was given, or else at the `chosen` one, or else at the highest of a search.
    pub(crate) fn join(&self, tasks: &[Strings], chosen: Option<usize>) -> Result<Joint> {
        self.check()?;
        if self.refine {
            return Err(Error::Unsupported(
                "several tasks cannot be refined together",
            ));
        }
        if tasks.is_empty() || tasks.iter().any(Strings::is_empty) {
            return Err(Error::NoStrings);
        }
        let symbols = tasks[0].alphabet_size();
        let mut pooled = self.first_pass(symbols);
        tasks.iter().try_for_each(|task| pooled.update(task))?;
        let empty = self
            .second_pass(&pooled)
            .expect("the first pass was counted");
        let total = pooled.strings();
        let mut right = Trie::new();
        let mut all = Pairs::default();
        let mut places = Vec::new();
        let mut left = None;
        for (index, task) in tasks.iter().enumerate() {
            self.observer.report("counting", index, tasks.len(), None)?;
            let mut counts = empty.clone();
            counts.update(task)?;
            let Pass::Pairs { basis, pairs } = counts.pass else {
                unreachable!("the second pass counts pairs")
            };
            let first = right.child(ROOT, index as u32);
            for (place, node) in basis.right.nodes.iter().enumerate() {
                let copy = if place == 0 {
                    first
                } else {
                    right.child(first + node.parent, node.token)
                };
                // The count that a context is expected to have in this task sets the size of its
                // noise.
                right.nodes[copy as usize].count =
                    (u128::from(node.count) * task.len() as u128).div_ceil(total.into()) as u64;
            }
            all.extend(
                pairs.into_iter().map(|((symbol, before, after), count)| {
                    ((symbol, before, first + after), count)
                }),
            );
            places.push((
                first as usize,
                (first + basis.right.longest([END])) as usize,
                basis.right.nodes.len(),
            ));
            left.get_or_insert_with(|| basis.left.clone());
        }
        let basis = Basis {
            left: left.expect("there is a task"),
            right,
        };
        let rank = self
            .rank
            .or(chosen)
            .unwrap_or(RANKS[0][RANKS[0].len() - 1].min((MAX_WEIGHTS / symbols).isqrt()));
        let most = rank.min(basis.left.nodes.len());
        polyad_tensor_core::memory::checked_len::<[f64; 3]>(&[symbols, most, most])?;
        let nested = Hankel::new(&basis, &all, symbols, total, self.smoothing)?.solve(
            rank,
            self.seed,
            &self.observer,
        )?;
        let found = &nested.values;
        let hankel_rank = nested.values.len();
        if hankel_rank < self.rank.unwrap_or(1) {
            return Err(Error::RankTooLarge { rank, hankel_rank });
        }
        let columns = |row: &dyn Fn(usize) -> usize| {
            Matrix::from_fn(hankel_rank, tasks.len(), |i, task| {
                nested.columns[[row(task), i]] * total as f64 / tasks[task].len() as f64
            })
        };
        let gram = |&(first, _, len): &(usize, usize, usize)| {
            let scale = |count: u64| {
                if count > 0 {
                    (count as f64 + self.smoothing).sqrt().recip()
                } else {
                    0.0
                }
            };
            Matrix::from_fn(len, hankel_rank, |v, i| {
                nested.columns[[first + v, i]]
                    * found[i]
                    * scale(basis.right.nodes[first + v].count)
            })?
            .view()
            .gram()
        };
        Ok(Joint {
            terminals: columns(&|task| places[task].1)?,
            continuations: columns(&|task| places[task].0)?,
            grams: places.iter().map(gram).collect::<Result<_, _>>()?,
            shared: nested.whole.wa,
            values: nested.values,
        })
    }
}
