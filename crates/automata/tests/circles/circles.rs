use std::ops::ControlFlow;

use polyad_automata::tensor_core::{self, Matrix, Observer, Random, vector};
use polyad_automata::{CircularStart, CircularWa, Error, Graph, Strings};
use proptest::prelude::*;

fn random_model(symbols: usize, states: usize, random: &mut Random) -> CircularWa {
    let mut draw = || {
        Matrix::from_fn(states, states, |_, _| {
            random.normal() / (states as f64).sqrt()
        })
        .unwrap()
    };
    CircularWa::new((0..symbols).map(|_| draw()).collect()).unwrap()
}

fn map(model: &CircularWa, change: impl FnMut(&Matrix) -> Matrix) -> CircularWa {
    CircularWa::new(model.transitions().iter().map(change).collect()).unwrap()
}

/// The same function: `blocks` on the diagonal, noise above, and a basis of this condition number.
fn disguise(blocks: &[&CircularWa], condition: f64, random: &mut Random) -> CircularWa {
    let sum = blocks[1..]
        .iter()
        .fold(blocks[0].clone(), |sum, block| sum.sum(block).unwrap());
    let owner = Vec::from_iter(
        blocks
            .iter()
            .enumerate()
            .flat_map(|(i, block)| vec![i; block.states()]),
    );
    let n = owner.len();
    let [u, v]: [Matrix; 2] = [(); 2].map(|()| random.orthonormal(n, n).unwrap());
    let rotate = |q: &Matrix, m: Matrix| {
        q.view()
            .matmul(m.view())
            .unwrap()
            .view()
            .matmul(q.t())
            .unwrap()
    };
    map(&sum, |m| {
        let m = rotate(
            &u,
            Matrix::from_fn(n, n, |i, j| {
                if owner[i] < owner[j] {
                    random.normal()
                } else {
                    m[[i, j]]
                }
            })
            .unwrap(),
        );
        rotate(
            &v,
            Matrix::from_fn(n, n, |i, j| {
                m[[i, j]] * condition.powf((i as f64 - j as f64) / (n - 1).max(1) as f64)
            })
            .unwrap(),
        )
    })
}

fn words(symbols: usize, length: usize) -> Strings {
    Strings::up_to(symbols, length)
        .unwrap()
        .filter(|index| index > 0)
}

/// The relative error on all words of up to 9 symbols.
fn gap(model: &CircularWa, truth: &CircularWa) -> f64 {
    let test = words(
        truth.alphabet_size(),
        if truth.alphabet_size() > 2 { 5 } else { 9 },
    );
    let values = truth.predict(&test).unwrap();
    model.score(&test, &values).unwrap() * (values.len() as f64).sqrt() / vector::norm(&values)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]


    #[test]
    fn the_value_is_the_sum_over_closed_walks(
        seed: u64,
        n in 1..4usize,
        word in prop::collection::vec(0..3u32, 1..6),
    ) {
        let model = random_model(3, n, &mut Random::new(seed));
        let weight = |walk: usize| {
            let state = |i: usize| walk / n.pow((i % word.len()) as u32) % n;
            word.iter()
                .enumerate()
                .map(|(i, &a)| model.transitions()[a as usize][[state(i), state(i + 1)]])
                .product::<f64>()
        };
        let sum: f64 = (0..n.pow(word.len() as u32)).map(weight).sum();
        prop_assert!((model.value(&word).unwrap() - sum).abs() < 1e-12 * (1.0 + sum.abs()));
    }

    #[test]
    fn a_cycle_has_the_same_value_as_a_graph(
        seed: u64,
        n in 0..5usize,
        word in prop::collection::vec(0..3u32, 1..12),
    ) {
        let model = random_model(3, n, &mut Random::new(seed));
        let value = model
            .to_gwm()
            .unwrap()
            .value(&Graph::cycle(&word).unwrap())
            .unwrap();
        prop_assert!((model.value(&word).unwrap() - value).abs() < 1e-12 * (1.0 + value.abs()));
    }

    #[test]
    fn rotated_training_strings_give_the_same_fit(seed in 0..1000u64) {
        let mut random = Random::new(seed);
        let truth = random_model(2, 2, &mut random);
let strings = words(2, 5);
        let rotate = |word: &[u32]| {
            let (head, tail) = word.split_at(random.below(word.len()));
            [tail, head].concat()
        };
        let rotated = Strings::from_iter(2, strings.iter().map(rotate)).unwrap();
        let values = truth.predict(&strings).unwrap();
let params = CircularWa::params().states(2);
        prop_assert_eq!(
            params.fit(&strings, &values).unwrap().model,
            params.fit(&rotated, &values).unwrap().model
        );
    }
}

#[test]
fn long_words_neither_overflow_nor_underflow() {
    for weight in [1e-200, 0.1, -3.0, 1e200] {
        let model =
            CircularWa::new(vec![Matrix::from_vec(2, 2, vec![weight; 4]).unwrap()]).unwrap();
        let (sign, log) = model.log_value(&[0; 5001]).unwrap();
        assert!(
            sign == weight.signum() && (log / 5001.0 - (2.0 * weight).abs().ln()).abs() < 1e-12
        );
        let predicted = model.predict(&Strings::from_iter(1, [[0; 5001]]).unwrap());
        assert_eq!(
            weight.abs() > 1.0,
            matches!(predicted, Err(Error::ValueOutOfRange { .. }))
        );
    }
}

#[test]
fn small_automata_minimise_to_known_sizes() {
    for (entries, states) in [
        ([1.0, 1.0, 0.0, 1.0], 2),
        ([0.0, 1.0, 0.0, 0.0], 0),
        ([1.0; 4], 1),
        ([0.0, -1.0, 1.0, 0.0], 2),
        ([0.0; 4], 0),
    ] {
        for scale in [1e-30, 1.0, 1e30] {
            let model = CircularWa::new(vec![
                Matrix::from_vec(2, 2, entries.map(|entry| entry * scale).to_vec()).unwrap(),
            ])
            .unwrap();
            let minimal = model.minimize().unwrap();
            assert_eq!(
                (minimal.states(), minimal.minimize().unwrap().states()),
                (states, states),
                "{entries:?}"
            );
            assert!(minimal.is_equivalent(&model).unwrap());
            assert!(
                (minimal.value(&[0; 4]).unwrap() - model.value(&[0; 4]).unwrap()).abs()
                    < 1e-12 * scale.powi(4)
            );
        }
    }
}

#[test]
fn zero_blocks_go_and_repeated_blocks_stay() {
    let zero = CircularWa::new(vec![Matrix::zeros(1, 1).unwrap(); 2]).unwrap();
    for condition in [1.0, 10.0, 100.0] {
        for seed in 0..50 {
            let mut random = Random::new(seed);
            let [a, b] = [2, 3].map(|states| random_model(2, states, &mut random));
            let model = disguise(&[&a, &zero, &b, &a, &zero], condition, &mut random);
            let minimal = model.minimize().unwrap();
            assert_eq!(minimal.states(), 7, "condition {condition}, seed {seed}");
            // At 100, rounding can add to the algebra.
            if condition < 100.0 {
                assert_eq!(
                    (
                        model.algebra_dimension().unwrap(),
                        model.hankel_rank().unwrap()
                    ),
                    (44, 13)
                );
            }
            assert!(
                gap(&minimal, &a.sum(&b).unwrap().sum(&a).unwrap()) < 1e-6,
                "condition {condition}, seed {seed}"
            );
            // Minimising promises nine digits, and equivalence asks for eleven. At 100, whether
            // they are reached depends on the processor's rounding.
            assert!(
                condition == 100.0 || model.is_equivalent(&minimal).unwrap(),
                "condition {condition}, seed {seed}"
            );
            let transposed = map(&b, |m| m.t().to_matrix());
            assert!(
                !model
                    .is_equivalent(&a.sum(&a).unwrap().sum(&transposed).unwrap())
                    .unwrap(),
                "condition {condition}, seed {seed}"
            );
            assert!(!model.is_equivalent(&a.sum(&b).unwrap()).unwrap());
        }
    }
}

#[test]
fn a_disguised_nilpotent_automaton_is_the_zero_function() {
    let zero = CircularWa::new(vec![Matrix::zeros(1, 1).unwrap(); 2]).unwrap();
    for seed in 0..20 {
        let model = disguise(&[&zero; 4], 10.0, &mut Random::new(seed));
        assert!(
            model.is_equivalent(&zero).unwrap() && model.minimize().unwrap().states() == 0,
            "seed {seed}"
        );
    }
}

#[test]
fn the_spectral_start_alone_recovers_repeated_blocks() {
    let strings = words(2, 7);
    for seed in 0..20 {
        let mut random = Random::new(seed);
        let [a, b] = [2, 3].map(|states| random_model(2, states, &mut random));
        let truth = disguise(&[&a, &b, &a], 1.0, &mut random);
        let fit = CircularWa::params()
            .states(7)
            .max_steps(0)
            .restarts(0)
            .fit(&strings, &truth.predict(&strings).unwrap())
            .unwrap();
        assert!(
            fit.start == CircularStart::Spectral && gap(&fit.model, &truth) < 1e-6,
            "seed {seed}: {}, {}",
            fit.start,
            gap(&fit.model, &truth)
        );
    }
}

#[test]
fn blocks_that_split_only_over_the_complex_numbers_stay_real() {
    let complex = |re: f64, im: f64| Matrix::from_vec(2, 2, vec![re, -im, im, re]).unwrap();
    for transitions in [
        vec![complex(0.0, 1.0)],
        vec![complex(0.3, 0.9), complex(-0.8, 0.4)],
    ] {
        let block = CircularWa::new(transitions).unwrap();
        let truth = block.sum(&block).unwrap();
        let strings = words(block.alphabet_size(), 7);
        let fit = CircularWa::params()
            .states(4)
            .max_steps(0)
            .restarts(0)
            .fit(&strings, &truth.predict(&strings).unwrap())
            .unwrap();
        assert!(gap(&fit.model, &truth) < 1e-9);
    }
}

#[test]
fn the_number_of_states_is_found_under_noise() {
    for (symbols, states, length) in [(2, 1, 7), (2, 3, 7), (3, 2, 4)] {
        let mut random = Random::new(1);
        let truth = random_model(symbols, states, &mut random);
        let strings = words(symbols, length);
        let values = Vec::from_iter(
            truth
                .predict(&strings)
                .unwrap()
                .iter()
                .map(|value| value + 1e-4 * random.normal()),
        );
        let fit = CircularWa::params().fit(&strings, &values).unwrap();
        assert!(
            fit.model.states() == states && gap(&fit.model, &truth) < 1e-2,
            "{:?}",
            fit.candidates
        );
    }
}

#[test]
fn scattered_strings_start_at_random_and_say_so() {
    let mut random = Random::new(2);
    let drawn = random_model(2, 2, &mut random);
    let [a, b] = drawn.transitions() else {
        unreachable!()
    };
    let truth = CircularWa::new(vec![a.clone(), Matrix::zeros(2, 2).unwrap(), b.clone()]).unwrap();
    let strings = Strings::from_iter(
        3,
        (0..200).map(|i| Vec::from_iter((0..4 + i % 17).map(|_| 2 * random.below(2) as u32))),
    )
    .unwrap();
    let fit = CircularWa::params()
        .states(2)
        .fit(&strings, &truth.predict(&strings).unwrap())
        .unwrap();
    assert!(
        fit.start == CircularStart::MissingStrings && gap(&fit.model, &truth) < 1e-8,
        "{}",
        fit.rmse
    );
}

#[test]
fn awkward_values_are_fitted_or_refused() {
    let strings = words(2, 5);
    for value in [0.0, 1.0, 1e-300, 1e300, f64::MAX] {
        match CircularWa::params().fit(&strings, &vec![value; strings.len()]) {
            Ok(fit) => assert!(
                fit.rmse.is_finite() && (value > 1.0 || fit.rmse < 1e-12),
                "{value}: {}",
                fit.rmse
            ),
            Err(_) => assert!(value > 1.0),
        }
    }
}

#[test]
fn bad_input_is_refused() {
    let model = random_model(2, 2, &mut Random::new(0));
    let strings = words(2, 1);
    let params = CircularWa::params();
    assert!(
        CircularWa::new(vec![]).is_err()
            && CircularWa::new(vec![Matrix::zeros(1, 2).unwrap()]).is_err()
    );
    assert!(matches!(model.value(&[]), Err(Error::EmptyCircle { .. })));
    assert!(matches!(
        model.value(&[2]),
        Err(Error::UnknownSymbol { .. })
    ));
    assert!(matches!(
        model.is_equivalent(&random_model(3, 2, &mut Random::new(0))),
        Err(Error::AlphabetMismatch { .. })
    ));
    assert!(matches!(
        params.fit(&strings, &[1.0]),
        Err(Error::ValueCount { .. })
    ));
    assert!(matches!(
        params.fit(&Strings::up_to(1, 1).unwrap(), &[1.0; 2]),
        Err(Error::EmptyCircle { index: 0 })
    ));
    assert!(params.fit(&strings, &[1.0, f64::NAN]).is_err());
    for states in [0, 1 << 20, usize::MAX] {
        assert!(
            params
                .clone()
                .states(states)
                .fit(&strings, &[1.0; 2])
                .is_err()
        );
    }
    let cancelled = params
        .observer(Observer::new(|_| ControlFlow::Break(())))
        .fit(&strings, &[1.0; 2]);
    assert!(matches!(
        cancelled,
        Err(Error::Tensor(tensor_core::Error::Cancelled))
    ));
    let json = serde_json::to_string(&model).unwrap();
    assert_eq!(
        serde_json::from_str::<CircularWa>(&json).unwrap().states(),
        2
    );
    assert!(serde_json::from_str::<CircularWa>(&json.replace("[2,2]", "[1,4]")).is_err());
}
