//! The non-linear automaton and the recurrent network, on planted languages and awkward samples.

use std::fmt::Debug;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use polyad_automata::tensor_core::{self, Observer, Random, Stop};
use polyad_automata::{Error, NonlinearWa, Rnn, SequenceModel, Strings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Strings `a 2…2 a` with `a` 0 or 1 and at least one 2. No n-gram predicts the last symbol.
struct Brackets;

impl SequenceModel for Brackets {
    type State = Vec<u32>;

    fn alphabet_size(&self) -> usize {
        3
    }

    fn start(&self) -> Vec<u32> {
        Vec::new()
    }

    fn advance(&self, prefix: &mut Vec<u32>, symbol: u32) {
        prefix.push(symbol);
    }

    fn next(&self, prefix: &Vec<u32>, probabilities: &mut [f64]) {
        probabilities.copy_from_slice(&match prefix[..] {
            [] => [0.5, 0.5, 0.0, 0.0],
            [_] => [0.0, 0.0, 1.0, 0.0],
            [0, .., 2] => [0.5, 0.0, 0.5, 0.0],
            [1, .., 2] => [0.0, 0.5, 0.5, 0.0],
            _ => [0.0, 0.0, 0.0, 1.0],
        });
    }
}

fn brackets(count: usize, seed: u64) -> Strings {
    Brackets.sample(count, usize::MAX, seed).unwrap()
}

/// Forgetting the first symbol would raise the perplexity by 15%.
fn check_brackets(model: &impl SequenceModel, excess: f64) {
    let test = brackets(500, 2);
    let ratio = model.score(&test).unwrap().perplexity / Brackets.score(&test).unwrap().perplexity;
    assert!(ratio < 1.0 + excess, "{ratio} times the least perplexity");
    let next = model.distribution(&[1, 2, 2, 2]).unwrap();
    assert!(next[1] > 5.0 * next[0], "{next:?}");
}

/// Whatever was learnt, distributions are proper and positive, and the model can be saved.
fn check_model<M>(model: &M)
where
    M: SequenceModel + Serialize + DeserializeOwned + PartialEq + Debug,
{
    let last = model.alphabet_size() as u32 - 1;
    for prefix in [&[][..], &[last], &[0, last, 0].repeat(50)] {
        let next = model.distribution(prefix).unwrap();
        assert!(next.iter().all(|&probability| probability > 0.0));
        assert!((next.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    }
    let saved = serde_json::to_string(model).unwrap();
    assert_eq!(&serde_json::from_str::<M>(&saved).unwrap(), model);
}

fn check_sample(strings: &Strings, seed: u64) {
    let params = NonlinearWa::params()
        .states(2)
        .max_epochs(seed as usize % 2)
        .seed(seed);
    check_model(&params.fit(strings).unwrap().model);
    let params = Rnn::params().states(2).max_epochs(2).seed(seed);
    check_model(&params.fit(strings).unwrap().model);
}

#[test]
fn a_planted_language_is_learnt() {
    let strings = brackets(400, 1);
    let params = NonlinearWa::params().states(8).max_epochs(15);
    check_brackets(&params.fit(&strings).unwrap().model, 0.03);
    check_brackets(&Rnn::params().states(8).fit(&strings).unwrap().model, 0.03);
}

#[test]
fn the_hankel_matrix_alone_gives_a_language_whose_prefixes_repeat() {
    let params = NonlinearWa::params().states(8).fine_tune(false);
    let fit = params.fit(&brackets(1000, 1)).unwrap();
    assert_eq!((fit.epochs, fit.stop), (0, Stop::Direct));
    check_brackets(&fit.model, 0.06);
    check_model(&fit.model);
}

#[test]
fn the_state_is_carried_through_one_long_string() {
    // The period divides no power of two, so pieces begin at every phase.
    let strings = Strings::from_iter(2, [[0, 0, 1].repeat(3000)]).unwrap();
    let params = NonlinearWa::params().states(4).max_epochs(4);
    let wa = params.fit(&strings).unwrap().model;
    let rnn = Rnn::params().states(8).max_epochs(20).fit(&strings);
    let scores = [wa.score(&strings), rnn.unwrap().model.score(&strings)];
    let perplexities = scores.map(|score| score.unwrap().perplexity);
    // Guessing the phase once in each piece would cost over 1%.
    assert!(perplexities.iter().all(|&p| p < 1.01), "{perplexities:?}");
}

#[test]
fn the_best_epoch_on_held_out_strings_is_kept() {
    let mut random = Random::new(3);
    let mut string = |_| [(); 8].map(|()| (6.0 * random.uniform()) as u32);
    let noise = Strings::from_iter(6, (0..30).map(&mut string)).unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let observer = Observer::new(move |progress| {
        log.lock().unwrap().extend(progress.error);
        ControlFlow::Continue(())
    });
    let fit = Rnn::params()
        .max_epochs(500)
        .observer(observer)
        .fit(&noise)
        .unwrap();
    let seen = seen.lock().unwrap();
    assert_eq!((fit.stop, fit.epochs), (Stop::Converged, seen.len()));
    assert!(seen.iter().all(|&other| fit.held_out_perplexity <= other));
    let score = fit
        .model
        .score(&noise.filter(|index| index % 10 == 9))
        .unwrap();
    assert_eq!(score.perplexity, fit.held_out_perplexity);

    let short = Rnn::params().max_epochs(2).fit(&noise).unwrap();
    assert_eq!((short.stop, short.epochs), (Stop::Limit, 2));
}

#[test]
fn the_seed_decides_the_model() {
    let strings = brackets(5, 1);
    let wa = |seed| {
        NonlinearWa::params()
            .states(2)
            .max_epochs(2)
            .seed(seed)
            .fit(&strings)
    };
    let rnn = |seed| {
        Rnn::params()
            .states(2)
            .max_epochs(2)
            .seed(seed)
            .fit(&strings)
    };
    assert!(wa(1) == wa(1) && wa(1) != wa(2));
    assert!(rnn(1) == rnn(1) && rnn(1) != rnn(2));
}

#[test]
fn empty_strings_and_a_large_alphabet_work() {
    check_sample(&Strings::from_iter(1, [[0; 0]]).unwrap(), 0);
    check_sample(&Strings::from_iter(2, [[0; 0]; 3]).unwrap(), 1);
    check_sample(&Strings::from_iter(1000, [[7, 900], [7, 8]]).unwrap(), 1);
}

#[test]
fn the_arrays_give_the_states() {
    let params = NonlinearWa::params().states(3).max_epochs(2);
    let model = params.fit(&brackets(10, 1)).unwrap().model;
    let arrays = model.arrays();
    let entries: usize = arrays.iter().map(|(_, array)| array.as_slice().len()).sum();
    assert_eq!((model.states(), model.parameter_count()), (3, entries));

    let array = |name: &str| &arrays.iter().find(|pair| pair.0 == name).unwrap().1;
    let mut state = array("start").as_slice().to_vec();
    for (symbol, layer) in [(1, 0), (1, 1), (2, 0), (2, 1)] {
        let sums = array(&format!("transition_weights_{layer}"))
            .t()
            .matvec(&state)
            .unwrap();
        let biases = array(&format!("transition_biases_{layer}")).row(symbol);
        state = sums
            .iter()
            .zip(biases)
            .map(|(sum, bias)| (sum + bias).tanh())
            .collect();
    }
    let states = model
        .transform(&Strings::from_iter(3, [&[][..], &[1, 2]]).unwrap())
        .unwrap();
    assert_eq!(states.row(0), array("start").as_slice());
    assert!(
        states
            .row(1)
            .iter()
            .zip(state)
            .all(|(a, b)| (a - b).abs() < 1e-12)
    );
}

#[test]
fn bad_input_is_refused() {
    let strings = brackets(5, 1);
    let refusals = |states, strings: &Strings| {
        [
            NonlinearWa::params()
                .states(states)
                .fit(strings)
                .unwrap_err(),
            Rnn::params().states(states).fit(strings).unwrap_err(),
        ]
    };
    assert_eq!(
        refusals(2, &Strings::new(3).unwrap()),
        [Error::NoStrings, Error::NoStrings]
    );
    for error in refusals(0, &strings) {
        assert!(matches!(
            error,
            Error::InvalidParameter { name: "states", .. }
        ));
    }
    for error in refusals(usize::MAX, &strings) {
        assert!(matches!(
            error,
            Error::Tensor(tensor_core::Error::TooLarge { .. })
        ));
    }
    let model = Rnn::params().max_epochs(0).fit(&strings).unwrap().model;
    let foreign = model.transform(&Strings::from_iter(4, [[3]]).unwrap());
    assert!(matches!(
        foreign,
        Err(Error::UnknownSymbol { symbol: 3, .. })
    ));
}

#[test]
fn every_stage_can_be_cancelled() {
    for stage in ["encoding prefixes", "fitting transitions", "epochs"] {
        let observer = Observer::new(move |progress| match progress.stage == stage {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        let fit = NonlinearWa::params()
            .states(2)
            .observer(observer)
            .fit(&brackets(3, 1));
        assert_eq!(fit, Err(tensor_core::Error::Cancelled.into()));
    }
}

#[test]
fn damaged_records_are_refused() {
    let model = Rnn::params()
        .states(2)
        .max_epochs(1)
        .fit(&brackets(5, 1))
        .unwrap()
        .model;
    let record = serde_json::to_value(&model).unwrap();
    let zeros =
        |rows: usize, cols: usize| json!({"shape": [rows, cols], "data": vec![0.0; rows * cols]});
    let damage: [(&str, Value); 8] = [
        ("start", zeros(1, 3)),
        ("start/data/0", json!(1e300)),
        ("transition", json!([])),
        ("transition/0/weights", zeros(3, 2)),
        ("transition/0/biases", zeros(2, 2)),
        ("transition/0/biases", zeros(0, 2)),
        ("decoder/0/weights", zeros(3, 4)),
        ("decoder/0/biases", zeros(2, 4)),
    ];
    for (path, value) in damage {
        let mut damaged = record.clone();
        *damaged.pointer_mut(&format!("/V1/parts/{path}")).unwrap() = value;
        let error = serde_json::from_value::<Rnn>(damaged)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("do not form a recurrent network"),
            "{path}: {error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]


    #[test]
    fn any_small_sample_gives_a_proper_model(
        strings in prop::collection::vec(prop::collection::vec(0..3u32, 0..5), 1..6),
        unseen in 0..3usize,
        seed: u64,
    ) {
        check_sample(&Strings::from_iter(3 + unseen, strings).unwrap(), seed);
    }
}
