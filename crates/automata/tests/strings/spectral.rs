use polyad_automata::tensor_core::passes::{self, Plan, Step};
use polyad_automata::{SequenceModel, Statistic, StochasticWa, Strings};
use proptest::prelude::*;

use crate::cases::*;

proptest! {
    #![proptest_config(config(16))]


    /// A sample of short strings is its own distribution, and its contexts span the Hankel matrix.
    #[test]
    fn exact_counts_return_the_distribution(
        sample in prop::collection::vec(prop::collection::vec(0..3u32, 0..5), 1..12),
    ) {
        let strings = Strings::from_iter(3, &sample)?;
        let frequency = |x: &[u32]| {
            sample.iter().filter(|&string| string == x).count() as f64 / sample.len() as f64
        };
        let parts = |part: fn(&[u32], usize) -> &[u32]| {
            Strings::from_iter(
                3,
                sample
                    .iter()
                    .flat_map(|x| (0..=x.len()).map(move |cut| part(x, cut))),
            )
        };
        let rank = polyad_automata::Wa::from_function(
            frequency,
            &parts(|x, cut| &x[..cut])?,
            &parts(|x, cut| &x[cut..])?,
            None,
        )?
        .states();
        for statistic in [
            Statistic::Marked,
            Statistic::String,
            Statistic::Prefix,
            Statistic::Substring,
        ] {
            for smoothing in [0.0, 5.0, 1e4] {
                let params = StochasticWa::params()
                    .statistic(statistic)
                    .smoothing(smoothing);
                let model = params.clone().rank(rank).fit(&strings)?.model;
                assert_computes(&model.to_wa()?, frequency, 1e-8);
                // The repair gives each impossible token 1e-6.
                strings
                    .iter()
                    .zip(model.predict(&strings)?)
                    .for_each(|(x, log)| assert_near(log, frequency(x).ln(), 1e-4));
                assert_fails(
                    params.rank(rank + 1).fit(&strings),
                    &format!("Hankel matrix, which is {rank};"),
                );
            }
        }
    }

    /// With so few contexts the randomized SVD is exact.
    #[test]
    fn slicing_one_svd_equals_fitting_at_each_rank(seed: u64) {
        // So many strings are judged on every tenth.
        let strings = draw(&random_pfa(4, 3, seed), 12_000, seed);
        let train = strings.filter(|i| i % 10 != 9);
let held_out = strings.filter(|i| i % 10 == 9);
        let params = StochasticWa::params().contexts(8);
        let fit = params.fit(&strings)?;
        prop_assert!(fit.candidates.len() >= 4);
        for &(rank, perplexity) in &fit.candidates {
            assert_near(
                params
                    .clone()
                    .rank(rank)
                    .fit(&train)?
                    .model
                    .score(&held_out)?
                    .perplexity,
                perplexity,
                1e-6,
            );
        }
        prop_assert_eq!(
            fit.rank,
            fit.candidates
                .iter()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap()
                .0
        );
        prop_assert!(
            fit.model.states() == fit.rank
                && fit.model.singular_values().is_sorted_by(|a, b| a >= b)
        );
    }

    #[test]
    fn batches_merges_and_saved_counts_give_the_same_bits(
        pieces in 1..5usize,
        contexts in 5..60usize,
        seed: u64,
    ) {
        let strings = draw(&random_pfa(3, 3, seed), 300, seed);
        let batches =
            Vec::from_iter((0..=pieces).map(|piece| strings.filter(|i| i % pieces == piece)));
        let params = StochasticWa::params().rank(3).contexts(contexts).seed(seed);
        let whole = params.fit(&strings)?.model;
        prop_assert_eq!(&passes::run(params.plan(3)?, || &batches)?.model, &whole);

        let mut plan = params.plan(3)?;
        let merged = loop {
            let mut total = plan.start();
            for batch in batches.iter().rev() {
                let mut counts = through_json(&plan.start());
                counts.update(batch)?;
                total.merge(&through_json(&counts))?;
            }
            prop_assert_eq!(total.strings(), 300);
            match plan.step(total)? {
                Step::Again(next) => plan = next,
                Step::Done(fit) => break fit.model,
            }
        };
        prop_assert_eq!(merged, whole);
    }
}

#[test]
fn the_error_falls_as_the_sample_grows() {
    let target = random_pfa(3, 3, 2);
    let errors = [200, 3000, 45_000].map(|count| {
        let fit = StochasticWa::params()
            .rank(3)
            .fit(&draw(&target, count, 0))
            .unwrap();
        divergence(&target, &fit.model)
    });
    // Fifteen times the strings should leave about a fifteenth.
    assert!(
        errors[1] < errors[0] / 3.0 && errors[2] < errors[1] / 3.0 && errors[2] < 0.005,
        "{errors:?}"
    );
}

#[test]
fn the_search_goes_past_rank_80_while_the_likelihood_rises() {
    // Each symbol is followed by itself, which takes one state a symbol.
    let strings = Strings::from_iter(91, (0..1820).map(|n| [n % 91; 2])).unwrap();
    let fit = StochasticWa::params().fit(&strings).unwrap();
    assert!(fit.rank > 91, "{:?}", fit.candidates);
    assert_near(
        fit.model.score(&strings).unwrap().perplexity,
        91f64.cbrt(),
        0.01,
    );
}
