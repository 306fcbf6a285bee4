use polyad_moments::tensor_core::{Matrix, Random};
use polyad_moments::{Counts, TopicTree, Topics};
use proptest::prelude::*;

use crate::*;

fn random_topics(count: usize, size: usize, random: &mut Random) -> Matrix {
    let mut topics = Matrix::from_fn(count, size, |_, _| random.uniform().powi(6)).unwrap();
    topics.scale_rows(&Vec::from_iter(
        topics
            .iter_rows()
            .map(|row| row.iter().sum::<f64>().recip()),
    ));
    topics
}

/// Pólya's urn: the chance of each topic for the next token, after those `drawn`.
fn urn(weights: &[f64], alpha: f64, drawn: &[usize]) -> Vec<f64> {
    let share = |topic: usize| {
        (alpha * weights[topic] + drawn.iter().filter(|&&other| other == topic).count() as f64)
            / (alpha + drawn.len() as f64)
    };
    if drawn.is_empty() {
        weights.to_vec()
    } else {
        (0..weights.len()).map(share).collect()
    }
}

fn corpus(
    topics: &Matrix,
    weights: &[f64],
    alpha: f64,
    count: usize,
    random: &mut Random,
) -> Counts {
    let mut counts = Counts::new(topics.cols()).unwrap();
    for document in 0..count {
        let mut drawn = Vec::new();
        (0..document % 25).for_each(|_| drawn.push(random.choose(&urn(weights, alpha, &drawn))));
        counts
            .push(
                drawn
                    .iter()
                    .map(|&topic| (random.choose(topics.row(topic)) as u32, 1)),
            )
            .unwrap();
    }
    counts
}

proptest! {
    #![proptest_config(config(12))]


    /// Every document of three tokens, weighted by its probability.
    #[test]
    fn exact_moments_give_the_topics(
        count in 1..5usize,
        size in 6..24usize,
        kind in 0..3usize,
        seed: u64,
    ) {
        let topics = random_topics(count, size, &mut Random::new(seed));
let alpha = [0.0, 0.3, 4.0][kind];
        let weights =
            Vec::from_iter((1..=count).map(|c| 2.0 * c as f64 / (count * (count + 1)) as f64));
        let triples = |size: usize| {
            (0..size.pow(3)).map(move |n| [n / size / size, n / size % size, n % size])
        };
        let chances = Vec::from_iter(triples(count).map(|z| {
            (
                z,
                (0..3)
                    .map(|i| urn(&weights, alpha, &z[..i])[z[i]])
                    .product::<f64>(),
            )
        }));
        let mut counts = Counts::new(size)?;
        for words in triples(size) {
            counts.push_weighted(
                words.map(|word| (word as u32, 1)),
                chances
                    .iter()
                    .map(|(z, chance)| {
                        chance * (0..3).map(|i| topics[[z[i], words[i]]]).product::<f64>()
                    })
                    .sum(),
            )?;
        }
        let params = |count| Topics::params(count).concentration(alpha).max_steps(0);
        let model = params(count).fit(&counts)?.model;
        let (matches, worst) = nearest(&topics, &model.topics().to_matrix());
        prop_assert!(
            worst < 1e-9
                && (0..count).all(|c| (model.weights()[matches[c]] - weights[c]).abs() < 1e-9),
            "{worst}"
        );
        assert_fails(params(count + 1).fit(&counts), "positive eigenvalues");
    }
}

proptest! {
    #![proptest_config(config(4))]

    /// So many topics are found all at once.
    #[test]
    fn exact_moments_give_many_topics(count in 21..30usize, seed: u64) {
        const WORDS: usize = 40;
        let topics = random_topics(count, WORDS, &mut Random::new(seed));
        let weight = |topic: usize| 2.0 * (topic + 1) as f64 / (count * (count + 1)) as f64;
        let mut counts = Counts::new(WORDS)?;
        for number in 0..WORDS.pow(3) {
            let words = [number / WORDS / WORDS, number / WORDS % WORDS, number % WORDS];
            let chance = |topic: usize| {
                weight(topic) * words.iter().map(|&word| topics[[topic, word]]).product::<f64>()
            };
            counts.push_weighted(words.map(|word| (word as u32, 1)), (0..count).map(chance).sum())?;
        }
        let fit = Topics::params(count).concentration(0.0).max_steps(0).seed(seed).fit(&counts)?;
        let (matches, worst) = nearest(&topics, &fit.model.topics().to_matrix());
        prop_assert!(worst < 1e-8, "{worst}");
        for (topic, &found) in matches.iter().enumerate() {
            prop_assert!((fit.model.weights()[found] - weight(topic)).abs() < 1e-8);
        }
    }
}

proptest! {
    #![proptest_config(config(8))]

    /// The junk is one word of its own for each of several groups, or a common word.
    #[test]
    fn junk_documents_displace_no_topic(
        groups in 1..8u32,
        copies in 1..3usize,
        repeats in prop_oneof![Just(10), Just(5000)],
        is_common: bool,
        seed: u64,
    ) {
        let random = &mut Random::new(seed);
        let planted = random_topics(5, 150, random);
        let topics = Matrix::from_fn(5, 160, |topic, word| if word < 150 { planted[[topic, word]] } else { 0.0 })?;
        let mut counts = corpus(&topics, &[0.2; 5], 0.5, 3000, random);
        let error = |counts: &Counts| {
            let model = Topics::params(5).concentration(0.5).fit(counts).unwrap().model;
            nearest(&topics, &model.topics().to_matrix()).1
        };
        let clean = error(&counts);
        for group in (0..groups).cycle().take(copies * groups as usize) {
            counts.push([(if is_common { group } else { 150 + group }, repeats)])?;
        }
        prop_assert!(error(&counts) < 1.5 * clean, "{} against {clean}", error(&counts));
    }

    /// A count between 1 and 2 is two tokens of half that size, which the moments do not depend on.
    /// Smaller counts are scaled up.
    #[test]
    fn fractional_counts_have_the_moments_of_whole_ones(size in 0.01..0.99, seed: u64) {
        let random = &mut Random::new(seed);
        let tokens = corpus(&random_topics(3, 60, random), &[0.5, 0.3, 0.2], 0.5, 600, random);
        let scaled = |size: f64| {
            let mut counts = Counts::new(60).unwrap();
            for index in 0..tokens.len() {
                let document = tokens.get(index).iter().map(|&(word, _)| (word, size));
                counts.push_fractional(document).unwrap();
            }
            counts.filter(|index| index % 7 > 0)
        };
        let params = Topics::params(3).concentration(0.5);
        let fit = |size, steps| params.clone().max_steps(steps).fit(&scaled(size)).unwrap().model;
        prop_assert_eq!(scaled(size), scaled(1.0));
        let whole = fit(2.0, 0).topics().to_matrix();
        prop_assert!(nearest(&whole, &fit(1.0 + size, 0).topics().to_matrix()).1 < 1e-8);
        let score = fit(1.0 + size, 10).score(&scaled(1.0 + size))?;
        prop_assert!(score.perplexity < score.baseline_perplexity);
    }
}

#[test]
fn topics_that_the_moments_do_not_show_start_at_random() {
    let mut counts = Counts::new(12).unwrap();
    for document in 0..3 {
        counts
            .push((0..4).map(|word| (4 * document + word, 2)))
            .unwrap();
    }
    let fit = Topics::params(5).fit(&counts).unwrap();
    assert_eq!((fit.from_moments, fit.model.weights().len()), (3, 5));
    let score = fit.model.score(&counts).unwrap();
    assert!(score.perplexity < 0.5 * score.baseline_perplexity);
}

#[test]
fn errors_fall_as_documents_grow_and_batches_change_nothing() {
    let random = &mut Random::new(0);
    let topics = random_topics(3, 40, random);
    for alpha in [0.0, 0.5] {
        let counts = corpus(&topics, &[0.5, 0.3, 0.2], alpha, 20_000, random);
        let params = Topics::params(3).concentration(alpha);
        let few = counts.filter(|index| index < 500);
        let error = |counts, steps| {
            nearest(
                &topics,
                &params
                    .clone()
                    .max_steps(steps)
                    .fit(counts)
                    .unwrap()
                    .model
                    .topics()
                    .to_matrix(),
            )
            .1
        };
        assert!(
            error(&counts, 0) < error(&few, 0) / 3.0 && error(&few, 10) < error(&few, 0),
            "{:?}",
            [error(&counts, 0), error(&few, 0), error(&few, 10)]
        );
        let model = params.fit(&few).unwrap().model;
        let split = distributed(
            params.plan().unwrap(),
            &[&few.filter(|i| i % 3 == 0), &few.filter(|i| i % 3 > 0)],
        )
        .model;
        assert!(nearest(&model.topics().to_matrix(), &split.topics().to_matrix()).1 < 1e-6);
        let score = through_json(&model)
            .score(&counts.filter(|index| index >= 19_000))
            .unwrap();
        assert!(
            score.perplexity < 0.85 * score.baseline_perplexity,
            "{score:?}"
        );
    }
}

#[test]
fn the_score_predicts_every_other_token() {
    let model = Topics::new(
        &Matrix::from_vec(1, 3, vec![0.5, 0.3, 0.2]).unwrap(),
        vec![1.0],
        1.0,
    )
    .unwrap();
    // Of the tokens 0 0 0 1 2 2, it sees the first, third and fifth.
    let score = model
        .score(
            &Counts::from_dense(Matrix::from_vec(1, 3, vec![3.0, 1.0, 2.0]).unwrap().view())
                .unwrap(),
        )
        .unwrap();
    assert!(
        (score.perplexity - (0.5 * 0.3 * 0.2f64).powf(-1.0 / 3.0)).abs() < 1e-6
            && (score.perplexity - score.baseline_perplexity).abs() < 1e-6
    );
}

#[test]
fn a_branch_ends_where_its_documents_are_alike() {
    let mut counts = Counts::new(4).unwrap();
    (0..60).for_each(|n| {
        counts
            .push([(0, 6 * u32::from(n % 3 > 0)), (1 + n % 3, 3)])
            .unwrap()
    });
    let tree = through_json(&TopicTree::params(5).fit(&counts).unwrap());
    assert_eq!(
        tree.paths(),
        [vec![false, false], vec![false, true], vec![true]]
    );
    assert_eq!(tree.leaves().predict(&counts).unwrap()[0], 2);
}

#[test]
fn bad_input_names_its_cause() {
    let dense = |entries: [f64; 4]| {
        Counts::from_dense(Matrix::from_vec(2, 2, entries.to_vec()).unwrap().view())
    };
    assert_fails(dense([1.0, 0.0, -2.0, 1.0]), "word 0 in document 1 is -2");
    assert_fails(dense([1.0, f64::NAN, 2.0, 1.0]), "NaN");
    assert_fails(
        Counts::new(3).unwrap().push([(3, 1)]),
        "outside the vocabulary",
    );
    assert_fails(
        Topics::params(1).fit(&dense([1.0, 1.0, 0.0, 0.0]).unwrap()),
        "3 tokens",
    );
    assert_fails(Topics::params(1).fit(&Counts::new(3).unwrap()), "3 tokens");
    let counts = dense([4.0, 1.0, 0.0, 0.0]).unwrap();
    assert_fails(Topics::params(3).fit(&counts), "different words");
    assert_fails(
        Topics::params(1).concentration(-1.0).fit(&counts),
        "concentration",
    );
    let model = Topics::params(1).fit(&counts).unwrap().model;
    assert_eq!(model.transform(&counts).unwrap().as_slice(), [1.0, 1.0]);
    assert_fails(
        model.transform(&Counts::new(3).unwrap()),
        "3 words, but the model has 2",
    );
    assert_fails(
        model.score(&dense([1.0, 0.0, 0.0, 1.0]).unwrap()),
        "2 tokens",
    );
}
