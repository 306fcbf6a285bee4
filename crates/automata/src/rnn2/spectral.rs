//! From Hankel tensors to a linear network.
//!
//! Padding sequences with an input whose transition is the identity makes one Hankel tensor hold
//! all shorter ones. Without its repeated rows and columns, that is the block matrix here: prefixes
//! of several lengths by suffixes of several lengths.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use polyad_tensor_core::{Matrix, MatrixRef, Tensor, linalg};

use super::examples::Examples;
use super::sample::least_norm;
use crate::{Activation, Result, Rnn2};

/// The longest sequences that a start looks at, and the most blocks that it tries.
const MAX_LENGTH: usize = 16;
const MAX_BLOCKS: usize = 3;

/// The lengths of the prefixes and of the suffixes.
#[derive(Debug, Clone)]
pub(super) struct Block {
    prefixes: RangeInclusive<usize>,
    suffixes: RangeInclusive<usize>,
}

impl Block {
    /// The smallest blocks that can show `rank` states, of lengths that have examples and at most
    /// `limit` products.
    pub(super) fn candidates(examples: &Examples, rank: usize, limit: usize) -> Vec<Self> {
        let words = |length: usize| examples.inputs.saturating_pow(length as u32);
        let is_known = Vec::from_iter((0..=MAX_LENGTH).map(|length| {
            words(length) <= limit
                && examples
                    .list
                    .iter()
                    .any(|example| example.target(length).is_some())
        }));
        let block = |longest: usize| {
            let shortest = (0..=longest)
                .rev()
                .take_while(|&length| is_known[length])
                .last()
                .filter(|&shortest| shortest < longest)?;
            let spare = longest - 1 - shortest;
            let sum = |lengths: &RangeInclusive<usize>| lengths.clone().map(words).sum::<usize>();
            let split = |(prefix, shorter): (usize, usize)| {
                let suffix = longest - 1 - prefix;
                Some(Self {
                    prefixes: prefix.checked_sub(shorter)?..=prefix,
                    suffixes: suffix.checked_sub(spare - shorter)?..=suffix,
                })
            };
            let room =
                |block: &Self| sum(&block.prefixes).min(sum(&block.suffixes) * examples.outputs);
            (0..longest)
                .flat_map(|prefix| (0..=spare).map(move |shorter| (prefix, shorter)))
                .filter_map(split)
                .max_by_key(room)
                .filter(|block| room(block) >= rank)
        };
        (1..=MAX_LENGTH)
            .filter_map(block)
            .take(MAX_BLOCKS)
            .collect()
    }

    /// The lengths whose tensors it needs.
    pub(super) fn lengths(&self) -> RangeInclusive<usize> {
        self.prefixes.start() + self.suffixes.start()
            ..=self.prefixes.end() + self.suffixes.end() + 1
    }

    /// The lengths whose tensors give the initial state and the outputs directly, if they are
    /// known.
    pub(super) fn extra_lengths(&self) -> impl Iterator<Item = usize> {
        self.prefixes.clone().chain(self.suffixes.clone())
    }

    /// The network of `rank` states, and the singular values of the block.
    pub(super) fn solve(
        &self,
        tensors: &BTreeMap<usize, Matrix>,
        [inputs, outputs]: [usize; 2],
        rank: usize,
    ) -> Result<(Rnn2, Vec<f64>)> {
        let words = |lengths: &RangeInclusive<usize>, each: usize| {
            Vec::from_iter(lengths.clone().flat_map(|length| {
                (0..each * inputs.pow(length as u32)).map(move |word| (length, word))
            }))
        };
        let rows = words(&self.prefixes, 1);
        let columns = words(&self.suffixes, outputs);
        let entry = |(before, u): (usize, usize), (after, v): (usize, usize)| {
            tensors[&(before + after)].as_slice()[u * inputs.pow(after as u32) * outputs + v]
        };
        let svd = linalg::svd(
            Matrix::from_fn(rows.len(), columns.len(), |i, j| entry(rows[i], columns[j]))?.view(),
        )?;
        // `H = P·S`, with the singular values shared evenly, which suits the descent that follows.
        let roots = Vec::from_iter(svd.values[..rank].iter().map(|value| value.sqrt()));
        let inverses = Vec::from_iter(roots.iter().map(|&root| {
            if root > 1e-6 * roots[0] {
                root.recip()
            } else {
                0.0
            }
        }));
        let scaled = |vectors: &Matrix, scales: &[f64]| {
            Matrix::from_fn(vectors.rows(), rank, |i, j| vectors[[i, j]] * scales[j])
        };
        let left = scaled(&svd.u, &inverses)?;
        let right = scaled(&svd.v, &inverses)?;
        let slice = |k: usize| {
            let shifted = Matrix::from_fn(rows.len(), columns.len(), |i, j| {
                entry((rows[i].0 + 1, rows[i].1 * inputs + k), columns[j])
            })?;
            left.t().matmul(shifted.view().matmul(right.view())?.view())
        };
        let slices = (0..inputs).map(slice).collect::<Result<Vec<_>, _>>()?;

        let is_known = |lengths: &RangeInclusive<usize>| {
            lengths.clone().all(|length| tensors.contains_key(&length))
        };
        let initial = if is_known(&self.suffixes) {
            Matrix::from_fn(1, columns.len(), |_, j| entry((0, 0), columns[j]))?
                .view()
                .matmul(right.view())?
                .t()
                .to_matrix()
        } else {
            let first = *self.prefixes.start();
            unwind(
                Vec::from_iter(slices.iter().map(Matrix::t)),
                first,
                true,
                scaled(&svd.u, &roots)?
                    .view()
                    .row_range(0..inputs.pow(first as u32)),
            )?
        };
        let last = if is_known(&self.prefixes) {
            left.t().matmul(
                Matrix::from_fn(rows.len(), outputs, |i, o| entry(rows[i], (0, o)))?.view(),
            )?
        } else {
            let first = *self.suffixes.start();
            unwind(
                Vec::from_iter(slices.iter().map(Matrix::view)),
                first,
                false,
                scaled(&svd.v, &roots)?
                    .view()
                    .row_range(0..outputs * inputs.pow(first as u32)),
            )?
        };
        let transitions = Tensor::from_fn(&[rank, inputs, rank], |i| slices[i[1]][[i[0], i[2]]])?;
        Ok((
            Rnn2::new(initial.into_vec(), transitions, last, Activation::Linear)?,
            svd.values,
        ))
    }
}

/// The columns `C` for which `M[word]·C` best matches that word's rows of `images`, over all words
/// of this `length`. `M[word]` is the product of its `slices`, which is taken backwards if
/// `reversed`.
fn unwind(
    slices: Vec<MatrixRef<'_>>,
    length: usize,
    reversed: bool,
    images: MatrixRef<'_>,
) -> Result<Matrix> {
    let rank = images.cols();
    let mut products = vec![Matrix::identity(images.cols())?];
    for _ in 0..length {
        let longer = products.iter().flat_map(|product| {
            slices.iter().map(move |&slice| {
                if reversed {
                    slice.matmul(product.view())
                } else {
                    product.view().matmul(slice)
                }
            })
        });
        products = longer.collect::<Result<_, _>>()?;
    }
    let count = images.rows() / products.len();
    let mut gram = Matrix::zeros(rank, rank)?;
    let mut right = Matrix::zeros(rank, count)?;
    for (word, product) in products.iter().enumerate() {
        gram.add_scaled(1.0, &product.view().gram()?);
        right.view_mut().add_product(
            1.0,
            product.t(),
            images.row_range(word * count..(word + 1) * count).t(),
        );
    }
    least_norm(gram, right)
}
