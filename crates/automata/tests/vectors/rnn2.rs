use std::ops::ControlFlow;

use polyad_automata::tensor_core::{Matrix, MatrixRef, Observer, Random, Tensor};
use polyad_automata::{Activation, Recovery, Rnn2, Sequences};
use proptest::prelude::*;

use crate::{assert_fails, config};

fn plant(
    [states, inputs, outputs]: [usize; 3],
    activation: Activation,
    random: &mut Random,
) -> Rnn2 {
    let transitions = Tensor::from_fn(&[states, inputs, states], |_| {
        random.normal() / ((states * inputs) as f64).sqrt()
    })
    .unwrap();
    Rnn2::new(
        (0..states).map(|_| random.normal()).collect(),
        transitions,
        random.normal_matrix(states, outputs).unwrap(),
        activation,
    )
    .unwrap()
}

fn draw(inputs: usize, lengths: &[usize], each: usize, random: &mut Random) -> Sequences {
    let mut sequences = Sequences::new(inputs).unwrap();
    for &length in lengths.iter().cycle().take(each * lengths.len()) {
        sequences
            .push(random.normal_matrix(length, inputs).unwrap().view())
            .unwrap();
    }
    sequences
}

fn every_step(model: &Rnn2, sequences: &Sequences) -> Sequences {
    let mut outputs = Sequences::new(model.outputs().cols()).unwrap();
    (0..sequences.len()).for_each(|index| {
        outputs
            .push(model.run(sequences.get(index)).unwrap().view())
            .unwrap()
    });
    outputs
}

/// The relative squared error on fresh sequences of length 7.
fn error(model: &Rnn2, truth: &Rnn2) -> f64 {
    let test = draw(truth.inputs(), &[7], 50, &mut Random::new(99));
    model
        .score(&test, truth.predict(&test).unwrap().view())
        .unwrap()
}

proptest! {
    #![proptest_config(config(12))]


    #[test]
    fn one_hot_inputs_compute_the_automaton(
        states in 1..5usize,
        string in prop::collection::vec(0..3u32, 1..8),
        seed: u64,
    ) {
        let model = plant([states, 3, 1], Activation::Linear, &mut Random::new(seed));
        let wa = model.to_wa(0)?;
        let outputs = model.run(
            Matrix::from_fn(string.len(), 3, |t, k| f64::from(string[t] as usize == k))?.view(),
        )?;
        prop_assert!((outputs[[string.len() - 1, 0]] - wa.value(&string)?).abs() < 1e-12);
        prop_assert_eq!(&Rnn2::from_wa(&wa)?, &model);
        prop_assert_eq!(
            serde_json::from_str::<Rnn2>(&serde_json::to_string(&model)?)?,
            model
        );
    }

    /// The classical lengths, all short ones, and two that are neither.
    #[test]
    fn the_spectral_estimate_is_exact_on_enough_examples(
        states in 1..4usize,
        kind in 0..4usize,
        seed: u64,
    ) {
        let random = &mut Random::new(seed);
let lengths: &[usize] = [&[2, 4, 5][..], &[0, 1, 2, 3], &[1, 2, 3, 4, 9], &[4, 5]][kind];
        let truth = plant([states, 2, 2], Activation::Linear, random);
let sequences = draw(2, lengths, 100, random);
        let fit = Rnn2::params()
            .rank(states)
            .max_steps(0)
            .fit(&sequences, truth.predict(&sequences)?.view())?;
        prop_assert!(
            error(&fit.model, &truth) < 1e-12,
            "{}",
            error(&fit.model, &truth)
        );
        prop_assert!(
            fit.singular_values[states..]
                .iter()
                .all(|value| *value < 1e-8 * fit.singular_values[0])
        );
    }
}

#[test]
fn low_rank_recovery_needs_fewer_examples_than_least_squares() {
    let random = &mut Random::new(1);
    let truth = plant([2, 3, 1], Activation::Linear, random);
    let sequences = draw(3, &[2, 4, 5], 200, random);
    let targets = truth.predict(&sequences).unwrap();
    let error = |recovery| {
        error(
            &Rnn2::params()
                .rank(2)
                .recovery(recovery)
                .max_steps(0)
                .fit(&sequences, targets.view())
                .unwrap()
                .model,
            &truth,
        )
    };
    assert!(error(Recovery::LeastSquares) > 1e-2);
    for recovery in [Recovery::Iht, Recovery::Tiht, Recovery::Als] {
        assert!(error(recovery) < 1e-6, "{recovery:?}: {}", error(recovery));
    }
}

#[test]
fn long_sequences_with_outputs_at_every_step_train_and_choose_the_rank() {
    let random = &mut Random::new(2);
    let truth = plant([3, 2, 1], Activation::Linear, random);
    let sequences = draw(2, &[50], 100, random);
    let fit = Rnn2::params()
        .fit(&sequences, &every_step(&truth, &sequences))
        .unwrap();
    assert!(
        fit.model.states() == 3 && error(&fit.model, &truth) < 1e-12,
        "{:?}",
        fit.candidates
    );
}

#[test]
fn random_starts_learn_other_activations_and_a_single_length() {
    let random = &mut Random::new(3);
    let bent = plant([2, 2, 2], Activation::Tanh, random);
    let straight = plant([2, 2, 2], Activation::Linear, random);
    let sequences = draw(2, &[3], 300, random);
    let fit = Rnn2::params()
        .rank(2)
        .activation(Activation::Tanh)
        .fit(&sequences, &every_step(&bent, &sequences))
        .unwrap();
    assert!(error(&fit.model, &bent) < 1e-6, "{}", fit.error);
    let fit = Rnn2::params()
        .rank(2)
        .fit(&sequences, straight.predict(&sequences).unwrap().view())
        .unwrap();
    assert!(
        fit.singular_values.is_empty() && fit.error < 1e-10,
        "{}",
        fit.error
    );
}

#[test]
fn scales_and_dependent_inputs_do_not_matter() {
    let random = &mut Random::new(4);
    let truth = plant([2, 2, 1], Activation::Linear, random);
    let plain = draw(2, &[1, 2, 3, 4], 60, random);
    let mut sequences = Sequences::new(4).unwrap();
    for steps in (0..plain.len()).map(|index| plain.get(index)) {
        sequences
            .push(
                Matrix::from_fn(steps.rows(), 4, |t, k| {
                    [
                        1e100 * steps[[t, 0]],
                        1e-100 * steps[[t, 1]],
                        steps[[t, 0]],
                        0.0,
                    ][k]
                })
                .unwrap()
                .view(),
            )
            .unwrap();
    }
    let mut targets = truth.predict(&plain).unwrap();
    targets.scale_columns(&[1e100]);
    let model = Rnn2::params()
        .rank(2)
        .fit(&sequences, targets.view())
        .unwrap()
        .model;
    assert!(model.score(&sequences, targets.view()).unwrap() < 1e-14);
}

#[test]
fn bad_input_names_its_cause() {
    let random = &mut Random::new(5);
    let truth = plant([2, 2, 1], Activation::Tanh, random);
    let sequences = draw(2, &[3], 20, random);
    let targets = truth.predict(&sequences).unwrap();
    let params = Rnn2::params().rank(2);
    assert_fails(
        params.fit(&sequences, targets.view().row_range(0..5)),
        "5 targets for 20 sequences",
    );
    assert_fails(
        params.fit(&sequences, &draw(1, &[2], 20, random)),
        "sequence 0",
    );
    assert_fails(
        params.fit(&sequences, Matrix::zeros(20, 1).unwrap().view()),
        "every target is 0",
    );
    assert_fails(
        params.fit(
            &Sequences::new(2).unwrap(),
            Matrix::zeros(0, 1).unwrap().view(),
        ),
        "no targets",
    );
    assert_fails(
        params.clone().rank(0).fit(&sequences, targets.view()),
        "at least 1",
    );
    assert_fails(
        params.clone().rank(1 << 40).fit(&sequences, targets.view()),
        "GB",
    );
    assert_fails(
        params.clone().max_steps(0).fit(&sequences, targets.view()),
        "two consecutive lengths",
    );
    assert_fails(
        params
            .observer(Observer::new(|_| ControlFlow::Break(())))
            .fit(&sequences, targets.view()),
        "cancelled",
    );
    assert_fails(truth.predict(&draw(3, &[1], 1, random)), "3 entries, but 2");
    assert_fails(truth.run(MatrixRef::from_row(&[1.0, f64::NAN])), "NaN");
    assert_fails(truth.to_wa(0), "only a linear");
    assert_fails(
        Sequences::from_padded(
            Tensor::from_vec(&[1, 2, 1], vec![f64::NAN, 1.0])
                .unwrap()
                .view(),
        ),
        "[0, 0, 0]",
    );
}
