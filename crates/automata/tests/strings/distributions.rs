use polyad_automata::tensor_core::{Matrix, Random};
use polyad_automata::{Repair, SequenceModel, StochasticWa, Wa};
use proptest::prelude::*;

use crate::cases::*;

/// The forward algorithm: in each state, stop or else emit and move.
fn forward(
    initial: &[f64],
    stop: Option<&[f64]>,
    emissions: &Matrix,
    moves: &Matrix,
    string: &[u32],
) -> f64 {
    let states = 0..initial.len();
    let belief = string.iter().fold(initial.to_vec(), |belief, &symbol| {
        let leaving = |i: usize| {
            belief[i] * (1.0 - stop.map_or(0.0, |stop| stop[i])) * emissions[[i, symbol as usize]]
        };
        states
            .clone()
            .map(|j| states.clone().map(|i| leaving(i) * moves[[i, j]]).sum())
            .collect()
    });
    stop.map_or(belief.iter().sum(), |stop| dot(&belief, stop))
}

proptest! {
    #![proptest_config(config(40))]


    #[test]
    fn imported_hmms_match_the_forward_algorithm(
        states in 1..5usize,
        symbols in 1..4usize,
        seed: u64,
    ) {
        let random = &mut Random::new(seed);
        let initial = stochastic_matrix(1, states, random).into_vec();
        let emissions = stochastic_matrix(states, symbols, random);
let moves = stochastic_matrix(states, states, random);
        let stop = Vec::from_iter((0..states).map(|_| 0.05 + 0.9 * random.uniform()));

        let stopping = Wa::from_hmm(initial.clone(), Some(stop.clone()), &emissions, &moves)?;
        assert_computes(
            &stopping,
            |x| forward(&initial, Some(&stop), &emissions, &moves, x),
            1e-12,
        );
        assert_near(stopping.total()?, 1.0, 1e-12);

        let endless = Wa::from_hmm(initial.clone(), None, &emissions, &moves)?;
        let prefix = |x: &[u32]| forward(&initial, None, &emissions, &moves, x);
        assert_computes(&endless, prefix, 1e-12);
        assert_fails(endless.total(), "diverges");
        let process = StochasticWa::from_prefixes(&endless, Repair::Exact)?;
        let next = process.distribution(&[0, 0])?;
        (0..symbols)
            .for_each(|a| assert_near(next[a], prefix(&[0, 0, a as u32]) / prefix(&[0, 0]), 1e-12));
        prop_assert_eq!(next[symbols], 0.0);
        prop_assert!(process.sample(5, 20, seed)?.iter().all(|x| x.len() == 20));
    }

    #[test]
    fn next_symbol_probabilities_multiply_to_the_value(
        states in 1..6usize,
        symbols in 1..4usize,
        seed: u64,
    ) {
        let pfa = random_pfa(states, symbols, seed);
        assert_near(pfa.total()?, 1.0, 1e-12);
        // Any multiple of a distribution stands for that distribution.
        let model = exact(&pfa.scale(-3.0)?);
let strings = up_to(symbols, 4);
        let rows = model.transform(&strings)?;
        for ((x, log), row) in strings
            .iter()
            .zip(model.predict(&strings)?)
            .zip(rows.iter_rows())
        {
            let token = |i: usize| x.get(i).map_or(symbols, |&symbol| symbol as usize);
            let product: f64 = (0..=x.len())
                .map(|i| model.distribution(&x[..i]).unwrap()[token(i)])
                .product();
            assert_near(product / naive(&pfa, x), 1.0, 1e-11);
            assert_near(log, naive(&pfa, x).ln(), 1e-11);
            let state = naive_state(&pfa, x);
            assert_near(dot(row, &state) / dot(&state, &state).sqrt(), 1.0, 1e-11);
        }
    }
}

#[test]
fn samples_have_the_frequencies_of_the_model() {
    let pfa = random_pfa(3, 2, 5);
    let count = 20_000;
    let sample = draw(&pfa, count, 0);
    for x in up_to(2, 3).iter() {
        let expected = count as f64 * naive(&pfa, x);
        // Four standard deviations.
        assert_near(
            sample.iter().filter(|&drawn| drawn == x).count() as f64,
            expected,
            4.0 * expected.sqrt(),
        );
    }
    assert_eq!(draw(&pfa, 50, 1), draw(&pfa, 50, 1));
    assert_ne!(draw(&pfa, 50, 1), draw(&pfa, 50, 2));
}

#[test]
fn repairs_turn_negative_and_zero_weights_into_probabilities() {
    // τ = 1, so the weights of the tokens are 0.7, −0.2, 0 and 0.5.
    let wa = one_state(&[0.7, -0.2, 0.0], 0.5);
    for (repair, weights) in [
        (Repair::Exact, [0.7, 0.0, 0.0, 0.5]),
        (Repair::Absolute, [0.7, 0.2, 1e-6, 0.5]),
        (Repair::Clip, [0.7, 1e-3, 1e-3, 0.5]),
    ] {
        let model = StochasticWa::new(wa.clone(), repair).unwrap();
        // Symbol 1 turns the sign of the state, and symbol 2 makes it vanish.
        for prefix in [&[][..], &[1], &[2]] {
            for (found, weight) in model.distribution(prefix).unwrap().into_iter().zip(weights) {
                assert_near(found, weight / weights.iter().sum::<f64>(), 1e-12);
            }
        }
    }
}
