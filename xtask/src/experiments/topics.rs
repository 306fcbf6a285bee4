//! Topic models by the method of moments.

use std::collections::HashMap;

use anyhow::Result;
use polyad_moments::{Start, TopicTree, Topics};
use polyad_tensor_core::{Matrix, Random};

use crate::corpus::{draw, sparse_topics};
use crate::data::kos;
use crate::measure::{mean, timed};
use crate::outcome::{Best, Bound, Outcome, Table, fixed, row, talks};
use crate::recovery::matching;
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "topics",
    title: "Topics from moments",
    protocol: "Synthetic documents have 50 tokens from 10 sparse topics over 1000 words, at a concentration of 1. The tree \
        has eight leaves, each with 15% words of its own and the rest from its ancestors, and documents of one \
        topic. Of KOS, every fifth document is held out: its proportions are inferred from alternate tokens, \
        and the perplexity is that of the others. Every fit has the default settings.",
    data: &[Need::Optional(&kos::SET, "the blog entries")],
    run,
};

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    planted(context, &mut outcome)?;
    tree(context, &mut outcome)?;
    if context.has(&kos::SET) {
        blog(context, &mut outcome)?;
    }
    Ok(outcome)
}

fn planted(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let random = &mut Random::new(0);
    let mut errors = Vec::new();
    let truth = sparse_topics(10, 1000, random)?;
    let mut table = Table::new(
        "The mean L1 distance from a planted topic to its match.",
        [
            "documents",
            "moments",
            "moments and EM",
            "random start and EM",
        ],
    )
    .best_in_rows(Best::Lowest, 1..4);
    for count in context.full_or_quick(vec![500, 5000, 50_000], vec![500, 5000]) {
        let counts = draw(&truth, 1.0, count, 50, random)?.0;
        let error = |start, steps| {
            let found = Topics::params(10)
                .start(start)
                .max_steps(steps)
                .fit(&counts)?
                .model
                .topics()
                .to_matrix();
            Ok::<_, anyhow::Error>(-mean(
                matching(10, 10, |i, j| {
                    -truth
                        .row(i)
                        .iter()
                        .zip(found.row(j))
                        .map(|(a, b)| (a - b).abs())
                        .sum::<f64>()
                })
                .iter()
                .map(|pair| pair.1),
            ))
        };
        errors.push(error(Start::Moments, 0)?);
        table.push(row![
            count,
            fixed(errors[errors.len() - 1], 3),
            fixed(error(Start::Moments, 10)?, 3),
            fixed(error(Start::Random, 10)?, 3)
        ]);
    }
    outcome.table(table);
    outcome.at_most(
        "ten times the documents leave less than half the error (ratio)",
        errors[1] / errors[0],
        0.5,
    );
    Ok(())
}

/// The adjusted Rand index: 1 for equal partitions, and about 0 for unrelated ones.
fn adjusted_rand(first: &[u32], second: &[u32]) -> f64 {
    let pairs = |key: &dyn Fn(usize) -> (u32, u32)| {
        let mut sizes = HashMap::<_, u64>::new();
        (0..first.len()).for_each(|i| *sizes.entry(key(i)).or_default() += 1);
        sizes
            .values()
            .map(|size| size * (size - 1) / 2)
            .sum::<u64>() as f64
    };
    let both = pairs(&|i| (first[i], second[i]));
    let left = pairs(&|i| (first[i], 0));
    let right = pairs(&|i| (0, second[i]));
    let chance = left * right / pairs(&|_| (0, 0));
    (both - chance) / ((left + right) / 2.0 - chance)
}

fn tree(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let seeds = context.full_or_quick(3, 1);
    let mut scores = [const { Vec::new() }; 3];
    for seed in 0..seeds {
        let random = &mut Random::new(seed);
        let nodes = sparse_topics(15, 1000, random)?;
        let leaves = Matrix::from_fn(8, 1000, |leaf, word| {
            [0.15, 0.25, 0.3, 0.3]
                .iter()
                .enumerate()
                .map(|(up, share)| share * nodes[[((8 + leaf) >> up) - 1, word]])
                .sum()
        })?;
        let (counts, truth) = draw(&leaves, 0.0, 4000, 80, random)?;
        let flat = |start| {
            Topics::params(8)
                .concentration(0.0)
                .start(start)
                .fit(&counts)
                .map(|fit| fit.model)
        };
        for (scores, model) in scores.iter_mut().zip([
            TopicTree::params(3).fit(&counts)?.leaves(),
            &flat(Start::Moments)?,
            &flat(Start::Random)?,
        ]) {
            scores.push(adjusted_rand(&truth, &model.predict(&counts)?));
        }
    }
    let scores = scores.map(mean);
    let mut table = Table::new(
        format!(
            "4000 documents from a tree of topics: the adjusted Rand index, as the mean \
            of {seeds} seeds."
        ),
        [
            "hierarchy",
            "flat, from moments",
            "flat, from a random start",
        ],
    )
    .best_in_rows(Best::Highest, 0..3);
    table.push(scores.map(|score| fixed(score, 3)));
    outcome.table(table);
    outcome.at_least(
        "the hierarchy finds the eight leaves (adjusted Rand index)",
        scores[0],
        0.95,
    );
    Ok(())
}

fn blog(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let (counts, words) = kos::read(&context.folder(&kos::SET)?)?;
    let train = counts.filter(|index| index % 5 > 0);
    let test = counts.filter(|index| index % 5 == 0);
    let mut table = Table::new(
        "KOS, with 20 topics.",
        ["start", "steps of EM", "perplexity", "unigram", "time"],
    )
    .best_in_columns(Best::Lowest, [2]);
    let mut listing = Table::new(
        "The first topics of the default fit.",
        ["weight", "likeliest words"],
    );
    let runs = [
        (Start::Moments, 0),
        (Start::Moments, 10),
        (Start::Random, 10),
        (Start::Moments, 50),
        (Start::Random, 50),
    ];
    let mut from_moments = HashMap::new();
    for &(start, steps) in context.progress(&runs[..context.full_or_quick(5, 2)]) {
        let (fit, time) = timed(|| Topics::params(20).start(start).max_steps(steps).fit(&train))?;
        let score = fit.model.score(&test)?;
        table.push(row![
            if start == Start::Moments {
                "moments"
            } else {
                "random"
            },
            steps,
            fixed(score.perplexity, 0),
            fixed(score.baseline_perplexity, 0),
            time
        ]);
        if start == Start::Moments {
            from_moments.insert(steps, score.perplexity);
        } else {
            outcome.evidence(
                &talks::BETTER_THAN_EM,
                format!("KOS: the perplexity after {steps} steps of EM from the moments, against a random start"),
                from_moments[&steps],
                Bound::Below(score.perplexity),
            );
        }
        match (start, steps) {
            (Start::Moments, 0) => outcome.at_most(
                "KOS: the perplexity from the moments alone",
                score.perplexity,
                1900.0,
            ),
            (Start::Moments, 10) => {
                outcome.at_most(
                    "KOS: the perplexity after ten steps of EM",
                    score.perplexity,
                    1660.0,
                );
                for topic in 0..8 {
                    listing.push(row![
                        fixed(fit.model.weights()[topic], 3),
                        Vec::from_iter(
                            fit.model
                                .top_words(topic, 8)
                                .iter()
                                .map(|&word| words[word as usize].as_str())
                        )
                        .join(" ")
                    ]);
                }
            }
            _ => {}
        }
    }
    outcome.table(table);
    outcome.note(
        "The moments alone are far better than the unigram, but on these texts EM \
            does as well from a random start, and in the end better.",
    );
    outcome.table(listing);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rand_index_ignores_names_and_discounts_chance() {
        assert_eq!(adjusted_rand(&[0, 0, 1, 1], &[5, 5, 2, 2]), 1.0);
        assert!((adjusted_rand(&[0, 0, 1, 1], &[0, 1, 0, 1]) + 0.5).abs() < 1e-12);
    }
}
