//! The scaled Hankel matrix as an operator, and the automaton that its singular vectors give.
//!
//! With `C` the counts of longest contexts, and `L` and `R` the matrices that list each context's
//! shorter ones, `H = Lᵀ·C·R`. Products with `L` and `R` are running sums along the tries.
//!
//! A cut is a place between two tokens of a string. `H` counts the left and right contexts that
//! meet at a cut, and `Hₐ = Lᵀ·Cₐ·R` counts the contexts that have the symbol `a` between them.

use polyad_decomp::{LinearOperator, TruncatedSvd};
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef, Observer, SparseMatrix, vector};
use rayon::prelude::*;

use super::basis::{Basis, END, START};
use super::counts::{CUT, Pairs};
use super::trie::{ROOT, Trie};
use crate::strings::stochastic::Component;
use crate::strings::wa::RANK_TOLERANCE;
use crate::{Repair, Result, StochasticWa, Wa};

pub(super) struct Hankel<'a> {
    left: Side<'a>,
    right: Side<'a>,
    /// `C` for each symbol.
    blocks: Vec<Block>,
    /// `C` for the cuts, and its transpose.
    cuts: SparseMatrix,
    transposed: SparseMatrix,
    /// The number of strings that were counted.
    strings: f64,
}

/// The counts around one symbol, for only the left contexts that it follows.
struct Block {
    /// For each row of `counts`, its left context's node in the trie.
    contexts: Vec<u32>,
    counts: SparseMatrix,
}

impl Block {
    /// From sorted `(left, right, count)`.
    fn new(entries: &[(u32, u32, f64)], cols: usize) -> tensor_core::Result<Self> {
        let runs = entries.chunk_by(|a, b| a.0 == b.0);
        let contexts = Vec::from_iter(runs.clone().map(|run| run[0].0));
        let entries = runs.enumerate().flat_map(|(row, run)| {
            run.iter()
                .map(move |&(_, right, count)| (row, right, count))
        });
        Ok(Self {
            counts: SparseMatrix::from_entries(contexts.len(), cols, entries)?,
            contexts,
        })
    }
}

/// The left or the right contexts, which index the rows or the columns of `H`.
struct Side<'a> {
    trie: &'a Trie,
    /// `1/√(count + smoothing)`, which evens out the noise of frequent and rare contexts. A context
    /// of count 0 only leads to others or gives `α`, `ω` or `τ`. Its scale of 0 hides it from the
    /// SVD.
    scales: Vec<f64>,
}

impl<'a> Side<'a> {
    fn new(trie: &'a Trie, smoothing: f64) -> Self {
        let scale = |count: u64| {
            if count > 0 {
                (count as f64 + smoothing).sqrt().recip()
            } else {
                0.0
            }
        };
        Self {
            trie,
            scales: trie.nodes.iter().map(|node| scale(node.count)).collect(),
        }
    }

    /// `L·z` or `R·z` after scaling `z`: each context's row gains the rows of its shorter contexts.
    fn spread(&self, z: MatrixRef<'_>) -> Matrix {
        let width = z.cols();
        let mut z = z.to_matrix();
        z.scale_rows(&self.scales);
        for (i, node) in self.trie.nodes.iter().enumerate().skip(1) {
            let (earlier, rest) = z.as_mut_slice().split_at_mut(i * width);
            vector::add_scaled(
                &mut rest[..width],
                1.0,
                &earlier[node.parent as usize * width..][..width],
            );
        }
        z
    }

    /// `Lᵀ·z` or `Rᵀ·z`: each context's row gains the rows of its longer contexts.
    fn gather(&self, mut z: Matrix) -> Matrix {
        let width = z.cols();
        for (i, node) in self.trie.nodes.iter().enumerate().skip(1).rev() {
            let (earlier, rest) = z.as_mut_slice().split_at_mut(i * width);
            vector::add_scaled(
                &mut earlier[node.parent as usize * width..][..width],
                1.0,
                &rest[..width],
            );
        }
        z
    }

    /// Finishes a product with `H` or its transpose, given a `z` that the other side has spread.
    /// The result has one row for each context of this side, and is not yet scaled.
    fn times(&self, counts: &SparseMatrix, z: &Matrix) -> tensor_core::Result<Matrix> {
        Ok(self.gather(counts.matmul(z.view())?))
    }
}

impl<'a> Hankel<'a> {
    pub(super) fn new(
        basis: &'a Basis,
        pairs: &Pairs,
        alphabet_size: usize,
        strings: u64,
        smoothing: f64,
    ) -> Result<Self> {
        let mut blocks = vec![Vec::new(); alphabet_size + 1];
        for (&(symbol, left, right), &count) in pairs {
            blocks[if symbol == CUT {
                alphabet_size
            } else {
                symbol as usize
            }]
            .push((left, right, count as f64));
        }
        blocks
            .par_iter_mut()
            .for_each(|block| block.sort_unstable_by_key(|&(left, right, _)| (left, right)));
        let rows = basis.left.nodes.len();
        let cols = basis.right.nodes.len();
        let cuts = blocks.pop().unwrap_or_default();
        let by_left = cuts
            .iter()
            .map(|&(left, right, count)| (left as usize, right, count));
        let by_right = cuts
            .iter()
            .map(|&(left, right, count)| (right as usize, left, count));
        Ok(Self {
            left: Side::new(&basis.left, smoothing),
            right: Side::new(&basis.right, smoothing),
            blocks: blocks
                .into_par_iter()
                .map(|block| Block::new(&block, cols))
                .collect::<Result<_, _>>()?,
            cuts: SparseMatrix::from_entries(rows, cols, by_left)?,
            transposed: SparseMatrix::from_entries(cols, rows, by_right)?,
            strings: strings as f64,
        })
    }

    /// The automaton of `rank` states, or of the Hankel rank if that is lower. Its leading states
    /// are the automaton of any lower rank.
    pub(super) fn solve(&self, rank: usize, seed: u64, observer: &Observer) -> Result<Nested> {
        let [rows, cols] = self.shape();
        let svd = TruncatedSvd::params(rank.min(rows).min(cols))
            .seed(seed)
            .observer(observer.clone())
            .fit(self)?;
        let values: Vec<f64> = svd
            .values
            .iter()
            .copied()
            .take_while(|&value| value > RANK_TOLERANCE * svd.values[0])
            .collect();
        let rank = values.len();
        let mut p = self.left.spread(svd.u.view().columns(0..rank));
        let q = self.right.spread(svd.v.view().columns(0..rank));
        p.scale_columns(&values.iter().map(|value| value.recip()).collect::<Vec<_>>());

        // `p` and `q` already include `L` and `R`, so `A[a] = pᵀ·Cₐ·q`. Only the left contexts that
        // the symbol follows contribute.
        let transition = |block: &Block| {
            let mut before = Matrix::zeros(block.contexts.len(), rank)?;
            for (&context, row) in block.contexts.iter().zip(before.iter_rows_mut()) {
                row.copy_from_slice(p.row(context as usize));
            }
            before.t().matmul(block.counts.matmul(q.view())?.view())
        };
        let transitions = self
            .blocks
            .par_iter()
            .map(transition)
            .collect::<Result<_, _>>()?;
        // A row of `forward` is the state after a left context, times that context's count, so
        // `^` gives the initial weights `α`. A row of `backward` weighs a right context from
        // each state, so `$` gives the final weights `ω` and the empty context gives `τ`.
        let forward = self.left.times(&self.cuts, &q)?;
        let backward = self.right.times(&self.transposed, &p)?;
        let initial = forward
            .row(self.left.trie.longest([START]) as usize)
            .iter()
            .map(|weight| weight / self.strings)
            .collect();
        let wa = Wa::new(
            initial,
            transitions,
            backward
                .row(self.right.trie.longest([END]) as usize)
                .to_vec(),
        )?;
        Ok(Nested {
            whole: Component {
                wa,
                continuation: backward.row(ROOT as usize).to_vec(),
            },
            columns: backward,
            values,
        })
    }
}

impl LinearOperator for Hankel<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.left.scales.len(), self.right.scales.len()]
    }

    fn apply(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let mut image = self.left.times(&self.cuts, &self.right.spread(z))?;
        image.scale_rows(&self.left.scales);
        Ok(image)
    }

    fn apply_transpose(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let mut image = self.right.times(&self.transposed, &self.left.spread(z))?;
        image.scale_rows(&self.right.scales);
        Ok(image)
    }
}

/// The automata of all ranks up to the number of singular values.
pub(super) struct Nested {
    pub whole: Component,
    /// One row for each right context, which holds that context's weight from each state.
    pub columns: Matrix,
    /// The singular values of the scaled Hankel matrix, one for each state.
    pub values: Vec<f64>,
}

impl Nested {
    /// The automaton of `rank` states, or of all if those are fewer.
    pub(super) fn at_most(&self, rank: usize, repair: Repair) -> Result<StochasticWa> {
        let rank = rank.min(self.values.len());
        let part = Component {
            wa: self.whole.wa.leading(rank),
            continuation: self.whole.continuation[..rank].to_vec(),
        };
        StochasticWa::from_components(vec![part], repair, self.values.clone())
    }
}
