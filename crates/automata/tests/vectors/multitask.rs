use polyad_automata::{MultitaskWa, SequenceModel, StochasticWa, Strings};
use proptest::prelude::*;

use crate::{assert_fails, config};

proptest! {
    #![proptest_config(config(16))]


    /// A sample of short strings is its own distribution, so the counts are exact blocks of
    /// unrelated tasks.
    #[test]
    fn exact_blocks_return_every_task(
        samples in prop::collection::vec(prop::collection::vec(prop::collection::vec(0..2u32, 0..4), 1..6), 1..4),
    ) {
        let tasks = samples
            .iter()
            .map(|sample| Strings::from_iter(2, sample))
            .collect::<Result<Vec<_>, _>>()?;
        let fit = |rank| StochasticWa::params().rank(rank).fit_tasks(&tasks);
        let model = (1..).map_while(|rank| fit(rank).ok()).last().unwrap().model;
        for (task, sample) in samples.iter().enumerate() {
            let own = (1..)
                .take_while(|&rank| StochasticWa::params().rank(rank).fit(&tasks[task]).is_ok())
                .count();
            let projected = model.projected_task(task, own)?.to_wa()?;
            for string in Strings::up_to(2, 5)?.iter() {
                let frequency = sample.iter().filter(|other| *other == string).count() as f64
                    / sample.len() as f64;
                prop_assert!((model.automaton().value(string)?[task] - frequency).abs() < 1e-8);
                prop_assert!((projected.value(string)? - frequency).abs() < 1e-8);
            }
        }
        prop_assert_eq!(
            serde_json::from_str::<MultitaskWa>(&serde_json::to_string(&model)?)?,
            model
        );
    }
}

#[test]
fn one_task_is_plain_spectral_learning() {
    let strings = Strings::from_iter(
        3,
        (0..200u32).map(|n| Vec::from_iter((0..n % 5).map(|i| (n / 7 + i * i) % 3))),
    )
    .unwrap();
    let params = StochasticWa::params().rank(4);
    let alone = params.fit(&strings).unwrap().model;
    let joint = params
        .fit_tasks(std::slice::from_ref(&strings))
        .unwrap()
        .model;
    assert!(
        (alone.score(&strings).unwrap().perplexity
            / joint.task(0).unwrap().score(&strings).unwrap().perplexity
            - 1.0)
            .abs()
            < 1e-4
    );
    assert_fails(joint.task(1), "number of outputs");
    assert_fails(joint.projected_task(0, 5), "shared rank");
    assert_fails(params.fit_tasks(&[]), "no strings");
    assert_fails(
        params.fit_tasks(&[strings.clone(), Strings::from_iter(2, [[0]]).unwrap()]),
        "alphabets differ",
    );
    assert_fails(params.refine(true).fit_tasks(&[strings]), "refined");
}
