//! What each pass adds up over the documents.
//!
//! The moments are means over the documents of at least three tokens. In one of `n` tokens, each
//! token, ordered pair and ordered triple weighs `1/n`, `1/(n·(n − 1))` and
//! `1/(n·(n − 1)·(n − 2))`.

use polyad_tensor_core::parallel::{reduce, steps, vectorize};
use polyad_tensor_core::{Matrix, vector};

use super::infer::Inference;
use crate::latent::sums::{Task, flatten};
use crate::sums::powers;
use crate::{Counts, Error, Result, samples};

/// The steps on each document's proportions within one step of EM.
const INNER_STEPS: usize = 12;

/// The total weight of the documents, and then the sums.
pub(in crate::latent) fn terms(task: &Task, counts: &Counts) -> Result<Vec<f64>> {
    let size = counts.vocabulary_size();
    let (total, sums) = match task {
        Task::Words => (
            long_weight(counts),
            flatten(sum(counts, [[size, 3]], |documents, [sums]| {
                for index in documents {
                    let [first, second, _] = weights(counts, index);
                    counts.get(index).iter().for_each(|&(word, count)| {
                        vector::add_scaled(
                            sums.row_mut(word as usize),
                            count.into(),
                            &[first, second, counts.weight(index)],
                        )
                    });
                }
                Ok(())
            })?),
        ),
        Task::WordPairs(block) => (long_weight(counts), pairs(counts, block)?),
        Task::WordTriples(map) => (long_weight(counts), triples(counts, map)?),
        Task::TopicsEm(model) => {
            counts.check_vocabulary(model.words.rows())?;
            let sums = sum(
                counts,
                [model.words.shape(), [1, model.weights.len()]],
                |documents, [expected, shares]| {
                    let mut inference = Inference::new(model);
                    for index in documents {
                        vector::add_scaled(
                            shares.as_mut_slice(),
                            counts.weight(index),
                            inference.run(counts.get(index), INNER_STEPS),
                        );
                        inference.add_expected(counts.get(index), counts.weight(index), expected);
                    }
                    Ok(())
                },
            )?;
            (
                (0..counts.len()).map(|index| counts.weight(index)).sum(),
                flatten(sums),
            )
        }
        _ => {
            return Err(Error::Unsupported(
                "this pass takes rows, not counts of words",
            ));
        }
    };
    Ok([vec![total], sums].concat())
}

/// As [`samples::sum`], but a task must have enough words to earn sums as long as the vocabulary.
fn sum<const N: usize>(
    counts: &Counts,
    shapes: [[usize; 2]; N],
    add: impl Fn(std::ops::Range<usize>, &mut [Matrix; N]) -> Result<()> + Sync,
) -> Result<[Matrix; N]> {
    let tasks =
        (counts.entries() / (16 * counts.vocabulary_size())).max(rayon::current_num_threads());
    let part = |range: std::ops::Range<usize>| {
        let mut sums = samples::zeros(shapes)?;
        steps(range, samples::PANEL)
            .try_for_each(|documents| add(documents, &mut sums))
            .map(|()| sums)
    };
    reduce(
        counts.len(),
        (counts.len() / tasks).max(64),
        part,
        |first, second| Ok(samples::added(first?, &second?)),
    )
}

/// The weight of a token, of a pair and of a triple.
fn weights(counts: &Counts, index: usize) -> [f64; 3] {
    let (n, weight) = (counts.length(index) as f64, counts.weight(index));
    if n < 3.0 {
        [0.0; 3]
    } else {
        [
            weight / n,
            weight / (n * (n - 1.0)),
            weight / (n * (n - 1.0) * (n - 2.0)),
        ]
    }
}

fn long_weight(counts: &Counts) -> f64 {
    (0..counts.len())
        .filter(|&index| counts.length(index) >= 3)
        .map(|index| counts.weight(index))
        .sum()
}

/// `Wᵀc` for the counts `c` of a document.
fn project(document: &[(u32, u32)], map: &Matrix, image: &mut [f64]) {
    image.fill(0.0);
    vectorize(
        #[inline(always)]
        || {
            for &(word, count) in document {
                add_scaled(image, count.into(), map.row(word as usize));
            }
        },
    );
}

/// Rows are too short to choose the instructions anew for each.
#[inline(always)]
fn add_scaled(y: &mut [f64], alpha: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += alpha * x);
}

/// `Σ ω₂·c·cᵀ·block`. It still pairs each token with itself.
fn pairs(counts: &Counts, block: &Matrix) -> Result<Vec<f64>> {
    counts.check_vocabulary(block.rows())?;
    Ok(flatten(sum(
        counts,
        [block.shape()],
        |documents, [sums]| {
            let mut image = vec![0.0; block.cols()];
            for index in documents {
                let weight = weights(counts, index)[1];
                project(counts.get(index), block, &mut image);
                vectorize(
                    #[inline(always)]
                    || {
                        for &(word, count) in counts.get(index) {
                            add_scaled(
                                sums.row_mut(word as usize),
                                weight * f64::from(count),
                                &image,
                            );
                        }
                    },
                );
            }
            Ok(())
        },
    )?))
}

/// The whitened triples of different tokens, up to the order of their modes.
///
/// They are `p⊗p⊗p` for `p = Wᵀc`, less the triples that use a token twice:
/// `W[j] ⊗ W[j] ⊗ c[j]·(3p − 2W[j])` for each word.
fn triples(counts: &Counts, map: &Matrix) -> Result<Vec<f64>> {
    counts.check_vocabulary(map.rows())?;
    let rank = map.cols();
    let [all, repeats] = sum(
        counts,
        [powers::packed_shape(rank, 3, 1), map.shape()],
        |documents, [all, repeats]| {
            let (mut images, mut shares) = (
                Matrix::zeros(documents.len(), rank)?,
                Matrix::zeros(documents.len(), 1)?,
            );
            for ((index, image), share) in documents
                .zip(images.iter_rows_mut())
                .zip(shares.as_mut_slice())
            {
                *share = weights(counts, index)[2];
                project(counts.get(index), map, image);
                for &(word, count) in counts.get(index) {
                    let (sums, weight) =
                        (repeats.row_mut(word as usize), *share * f64::from(count));
                    sums.iter_mut()
                        .zip(image.iter().zip(map.row(word as usize)))
                        .for_each(|(sum, (p, own))| *sum += weight * (3.0 * p - 2.0 * own));
                }
            }
            Ok(powers::add(all, &images, &shares, 3)?)
        },
    )?;
    let [twice] = samples::sum(
        map.rows(),
        [powers::packed_shape(rank, 2, rank)],
        |words, [twice]| {
            powers::add(
                twice,
                &map.view().row_range(words.clone()).to_matrix(),
                &repeats.view().row_range(words).to_matrix(),
                2,
            )
        },
    )?;
    let mut cube = powers::unpack(&all, rank, 3)?.into_vec();
    vector::add_scaled(&mut cube, -1.0, powers::unpack(&twice, rank, 2)?.as_slice());
    Ok(cube)
}
