//! What each pass adds up over the documents.
//!
//! The moments are means over the documents of at least three tokens. In one of `n` tokens, each
//! token, ordered pair and ordered triple weighs `1/n`, `1/(n·(n − 1))` and
//! `1/(n·(n − 1)·(n − 2))`. Tokens of other sizes than 1 weigh in proportion.

use polyad_tensor_core::parallel::{reduce, steps, vectorize};
use polyad_tensor_core::{Matrix, vector};

use super::counts::Term;
use super::infer::Inference;
use super::words::{MOST_REPEATS, WordSums};
use crate::latent::sums::Task;
use crate::samples::flatten;
use crate::sums::powers;
use crate::{Counts, Error, Result, samples};

/// The steps on each document's proportions within one step of EM.
const INNER_STEPS: usize = 12;

/// The total weight of the documents, and then the sums.
pub(in crate::latent) fn terms(task: &Task, counts: &Counts) -> Result<Vec<f64>> {
    let (total, sums) = match task {
        Task::Words => (long_weight(counts), words(counts)?),
        Task::WordPairs(block) => (long_weight(counts), pairs(counts, block)?),
        Task::WordTriples(map) => (long_weight(counts), triples(counts, map)?),
        Task::TopicsEm(model, most_repeats) => {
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
                            inference.run(counts.terms(index), INNER_STEPS),
                        );
                        inference.add_expected(
                            counts.terms(index),
                            most_repeats,
                            counts.weight(index),
                            expected,
                        );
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

/// What a token, an ordered pair and an ordered triple of a document count for, over their sizes.
#[derive(Default)]
struct Weights {
    token: f64,
    pair: f64,
    triple: f64,
}

impl Weights {
    fn of(counts: &Counts, index: usize) -> Self {
        if counts.length(index) < 3 {
            return Self::default();
        }
        let mut total = 0.0;
        let mut squares = 0.0;
        let mut cubes = 0.0;
        for term in counts.terms(index) {
            total += term.amount();
            squares += term.amount() * term.size;
            cubes += term.amount() * term.size * term.size;
        }
        // Tokens of very unequal sizes can leave less than rounding.
        let share = |sum: f64, all: f64| match sum.max(1e-9 * all) {
            sum if sum.is_normal() => counts.weight(index) / sum,
            _ => 0.0,
        };
        Self {
            token: share(total, total),
            pair: share(total * total - squares, total * total),
            triple: share(
                total.powi(3) - 3.0 * total * squares + 2.0 * cubes,
                total.powi(3),
            ),
        }
    }
}

/// The [`WordSums`] of each word.
fn words(counts: &Counts) -> Result<Vec<f64>> {
    let shape = [counts.vocabulary_size(), WordSums::LEN];
    Ok(flatten(sum(counts, [shape], |documents, [sums]| {
        for index in documents.filter(|&index| counts.weight(index) > 0.0) {
            let weight = counts.weight(index);
            let weights = Weights::of(counts, index);
            for term in counts.terms(index) {
                let share = term.amount() * weights.token / weight;
                let own = WordSums {
                    share,
                    share_squared: share.powi(2),
                    share_to_the_fourth: share.powi(4),
                    self_pairs: term.amount() * term.size * weights.pair / weight,
                    count: term.amount(),
                    capped_count: term.amount().min(MOST_REPEATS),
                };
                add_scaled(sums.row_mut(term.word), weight, &own.to_row());
            }
        }
        Ok(())
    })?))
}

fn long_weight(counts: &Counts) -> f64 {
    (0..counts.len())
        .filter(|&index| counts.length(index) >= 3)
        .map(|index| counts.weight(index))
        .sum()
}

/// `Wᵀc` for the counts `c` of a document.
fn project(document: impl Iterator<Item = Term>, map: &Matrix, image: &mut [f64]) {
    image.fill(0.0);
    vectorize(
        #[inline(always)]
        || {
            for term in document {
                add_scaled(image, term.amount(), map.row(term.word));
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
                let weight = Weights::of(counts, index).pair;
                project(counts.terms(index), block, &mut image);
                vectorize(
                    #[inline(always)]
                    || {
                        for term in counts.terms(index) {
                            add_scaled(sums.row_mut(term.word), weight * term.amount(), &image);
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
/// `W[j] ⊗ W[j] ⊗ c[j]·u·(3p − 2u·W[j])` for each word, whose tokens have the size `u`.
fn triples(counts: &Counts, map: &Matrix) -> Result<Vec<f64>> {
    counts.check_vocabulary(map.rows())?;
    let rank = map.cols();
    let [all, repeats] = sum(
        counts,
        [powers::packed_shape(rank, 3, 1), map.shape()],
        |documents, [all, repeats]| {
            let mut images = Matrix::zeros(documents.len(), rank)?;
            let mut shares = Matrix::zeros(documents.len(), 1)?;
            for ((index, image), share) in documents
                .zip(images.iter_rows_mut())
                .zip(shares.as_mut_slice())
            {
                *share = Weights::of(counts, index).triple;
                project(counts.terms(index), map, image);
                for term in counts.terms(index) {
                    let weight = *share * term.amount() * term.size;
                    let pairs = image.iter().zip(map.row(term.word));
                    for (sum, (p, own)) in repeats.row_mut(term.word).iter_mut().zip(pairs) {
                        *sum += weight * (3.0 * p - 2.0 * term.size * own);
                    }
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
