use polyad_automata::tensor_core::{Matrix, Random, Stop};
use polyad_automata::{Em, Repair, SequenceModel, StochasticWa, Strings, Wa};
use proptest::prelude::*;

use crate::cases::*;

/// The log-likelihood, plus the log-prior of one pseudo-count spread over each distribution.
fn objective(wa: &Wa, strings: &Strings) -> f64 {
    let states = wa.states() as f64;
    let tokens = wa.alphabet_size() as f64 + 1.0;
    let logs = |weights: &[f64]| weights.iter().map(|weight| weight.ln()).sum::<f64>();
    let moves: f64 = wa.transitions().iter().map(|a| logs(a.as_slice())).sum();
    let likelihood: f64 = strings.iter().map(|x| naive(wa, x).ln()).sum();
    likelihood
        + logs(wa.initial()) / states
        + logs(wa.terminal()) / tokens
        + moves / (tokens * states)
}

/// Each state and symbol lead to two states, so that the past matters for long.
fn sparse_pfa(states: usize, symbols: usize, seed: u64) -> Wa {
    let random = &mut Random::new(seed);
    let emissions = stochastic_matrix(states, symbols, random);
    let moves = |_| {
        let ends = random_string(states, 2 * states, random);
        let share = |i: usize, j: usize| {
            ends[2 * i..][..2]
                .iter()
                .filter(|&&end| end as usize == j)
                .count() as f64
                / 2.0
        };
        Matrix::from_fn(states, states, share).unwrap()
    };
    Wa::from_pfa(
        vec![1.0 / states as f64; states],
        vec![0.15; states],
        &emissions,
        (0..symbols).map(moves).collect(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(config(12))]


    #[test]
    fn batch_em_never_lowers_its_objective(states in 1..11usize, symbols in 1..4usize, seed: u64) {
        let strings = draw(&random_pfa(3, symbols, seed), 100, seed);
        let after = |steps| {
            let fit = Em::params(states)
                .stepwise(false)
                .max_steps(steps)
                .seed(seed)
                .fit(&strings)
                .unwrap();
            assert_eq!((fit.steps, fit.stop), (steps, Stop::Limit));
            let wa = fit.model.to_wa().unwrap();
            assert_near(wa.total().unwrap(), 1.0, 1e-10);
            objective(&wa, &strings)
        };
        let objectives = Vec::from_iter((0..12).map(after));
        // The steps are taken in `f32`.
        prop_assert!(
            objectives.is_sorted_by(|a, b| *b >= a - 1e-4) && objectives[11] > objectives[0],
            "{objectives:?}"
        );
    }
}

#[test]
fn stepwise_em_approaches_a_planted_automaton() {
    let target = random_pfa(3, 3, 2);
    let fit = Em::params(6)
        .max_steps(300)
        .fit(&draw(&target, 5000, 0))
        .unwrap();
    let error = divergence(&target, &fit.model);
    assert!(error < 0.02, "{error}");
}

#[test]
fn stepwise_em_stops_when_it_overfits() {
    let strings = draw(&one_state(&[0.09; 10], 0.1), 60, 0);
    let fit = Em::params(24).fit(&strings).unwrap();
    assert!(
        fit.stop == Stop::Converged && fit.steps < 500,
        "{}",
        fit.steps
    );
}

#[test]
fn refining_beats_its_spectral_start() {
    let target = sparse_pfa(12, 4, 0);
    let strings = draw(&target, 10_000, 0);
    let params = StochasticWa::params().rank(6);
    let start = params.fit(&strings).unwrap().model;
    let refined = params.refine(true).fit(&strings).unwrap().model;
    let errors = [&start, &refined].map(|model| divergence(&target, model));
    assert!(errors[1] < 0.7 * errors[0], "{errors:?}");
    assert_eq!(
        (refined.states(), refined.repair()),
        (3 * 16, Repair::Exact)
    );
    assert_near(refined.to_wa().unwrap().total().unwrap(), 1.0, 1e-10);
    assert_eq!(through_json(&refined), refined);
}

#[test]
fn a_rank_beyond_the_reach_of_em_keeps_the_spectral_automaton_in_an_average() {
    // Each symbol is followed by itself, which takes more states than EM is given.
    let strings = Strings::from_iter(130, (0..3930).map(|n| [n % 131 % 130; 2])).unwrap();
    let model = StochasticWa::params()
        .rank(132)
        .refine(true)
        .fit(&strings)
        .unwrap()
        .model;
    assert!(model.is_average());
    let nexts = Vec::from_iter((0..130).map(|symbol| model.distribution(&[symbol]).unwrap()));
    for (symbol, next) in nexts.iter().enumerate() {
        assert_near(next.iter().sum(), 1.0, 1e-12);
        assert!(next[symbol] > 0.5, "{}", next[symbol]);
    }
    assert_eq!(through_json(&model), model);
}
