use std::ops::ControlFlow;

use polyad_automata::tensor_core::{Matrix, Observer, Random};
use polyad_automata::{Em, Repair, Result, SequenceModel, StochasticWa, Strings, Wa};

use crate::cases::*;

/// Spectral learning, the same refined, and EM.
fn each_method(strings: &Strings, seed: u64, observer: &Observer) -> [Result<StochasticWa>; 3] {
    let params = StochasticWa::params().seed(seed).observer(observer.clone());
    let em = Em::params(5)
        .max_steps(50)
        .seed(seed)
        .observer(observer.clone());
    [
        params.fit(strings).map(|fit| fit.model),
        params.refine(true).fit(strings).map(|fit| fit.model),
        em.fit(strings).map(|fit| fit.model),
    ]
}

#[track_caller]
fn assert_positive(model: &StochasticWa, prefix: &[u32]) {
    let next = model.distribution(prefix).unwrap();
    assert!(next.iter().all(|&p| p > 0.0), "{next:?}");
    assert_near(next.iter().sum(), 1.0, 1e-12);
}

#[test]
fn tiny_samples_fit_and_unseen_symbols_stay_possible() {
    for sample in [
        vec![vec![]],
        vec![vec![]; 30],
        vec![vec![0, 1, 0]],
        vec![vec![0], vec![1, 1]],
    ] {
        let strings = Strings::from_iter(3, &sample).unwrap();
        for model in each_method(&strings, 0, &Observer::default()) {
            let model = model.unwrap();
            up_to(3, 3)
                .iter()
                .for_each(|prefix| assert_positive(&model, prefix));
            // Guessing uniformly has a perplexity of 4.
            let perplexity = model.score(&strings).unwrap().perplexity;
            assert!(perplexity < 4.0, "{perplexity} on {sample:?}");
        }
    }
}

#[test]
fn an_alphabet_of_3000_symbols_fits() {
    // Any symbol but the last, then its parity.
    let firsts = random_string(2999, 6000, &mut Random::new(0));
    let strings = Strings::from_iter(3000, firsts.iter().map(|&first| [first, first % 2])).unwrap();
    let spectral = StochasticWa::params().rank(4).fit(&strings).unwrap().model;
    let em = Em::params(4).max_steps(5).fit(&strings).unwrap().model;
    assert!(spectral.distribution(&[firsts[0]]).unwrap()[firsts[0] as usize % 2] > 0.9);
    for model in [spectral, em] {
        assert_positive(&model, &[2999, 5]);
        assert!(
            model
                .score(&strings.filter(|i| i < 200))
                .unwrap()
                .perplexity
                < 100.0
        );
    }
}

#[test]
fn the_seed_alone_decides_the_bits() {
    let strings = draw(&random_pfa(3, 3, 0), 40, 0);
    let fit = |seed, threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| each_method(&strings, seed, &Observer::default()).map(Result::unwrap))
    };
    let first = fit(1, 1);
    let other = fit(2, 2);
    assert_eq!(first, fit(1, 3));
    assert!(first[1] != other[1] && first[2] != other[2]);
}

#[test]
fn every_stage_can_be_cancelled() {
    let strings = draw(&random_pfa(2, 2, 0), 10, 0);
    for (stage, methods) in [
        ("counting", 0..2),
        ("choosing the rank", 0..2),
        ("stepwise EM", 1..3),
        ("EM", 1..3),
    ] {
        let observer = Observer::new(move |progress| {
            if progress.stage == stage {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        for result in &each_method(&strings, 0, &observer)[methods] {
            assert_fails(result.clone(), "cancelled");
        }
    }
}

#[test]
fn empty_samples_and_bad_parameters_are_errors() {
    let none = Strings::new(2).unwrap();
    let some = up_to(2, 2);
    for result in each_method(&none, 0, &Observer::default()) {
        assert_fails(result, "no strings");
    }
    let params = StochasticWa::params;
    assert_fails(params().rank(1).fit(&none), "no strings");
    assert_fails(exact(&random_pfa(2, 2, 0)).score(&none), "no strings");
    assert_fails(params().rank(0).fit(&some), "the rank is 0");
    assert_fails(params().rank(usize::MAX).fit(&some), "above the rank");
    assert_fails(params().contexts(0).fit(&some), "contexts is 0");
    assert_fails(params().context_length(33).fit(&some), "from 1 to 32");
    assert_fails(params().smoothing(f64::NAN).fit(&some), "smoothing");
    assert_fails(Em::params(0).fit(&some), "states is 0");
    assert_fails(Strings::new(0), "alphabet is 0");
    assert_fails(Strings::up_to(10, 100), "more than this machine can give");
    assert_fails(Wa::from_function(|_| 1.0, &none, &some, None), "no strings");
    assert_fails(
        Wa::from_function(|_| 1.0, &some, &some, Some(0)),
        "the rank is 0",
    );
    assert_fails(
        Wa::from_function(|_| f64::NAN, &some, &some, None),
        "is NaN",
    );
}

#[test]
fn symbols_outside_the_alphabet_are_errors() {
    let wa = random_pfa(2, 2, 0);
    let wider = up_to(3, 1);
    let cause = "symbol 2 is outside the alphabet";
    assert_fails(Strings::from_iter(2, [[0, 2]]), cause);
    assert_fails(wa.value(&[0, 2]), cause);
    assert_fails(exact(&wa).distribution(&[2]), cause);
    assert_fails(exact(&wa).predict(&wider), cause);
    assert_fails(exact(&wa).transform(&wider), cause);
    assert_fails(
        Wa::from_function(|_| 1.0, &up_to(2, 1), &wider, None),
        cause,
    );

    let other = random_pfa(2, 3, 0);
    assert_fails(wa.sum(&other), "alphabets differ");
    assert_fails(wa.product(&other), "alphabets differ");
    assert_fails(wa.inner(&other), "alphabets differ");
    assert_fails(wa.is_equivalent(&other), "alphabets differ");
}

#[test]
fn divergent_automata_are_errors() {
    for weight in [1.0, -1.0, 1.001, 2.0, 1e200] {
        let wa = one_state(&[weight], 1.0);
        assert_fails(wa.total(), "diverges");
        assert_fails(wa.substring_statistic(), "diverges");
        assert_fails(wa.inner(&wa), "diverges");
        assert_fails(wa.truncate(1), "diverges");
        assert_fails(StochasticWa::new(wa, Repair::Exact), "diverges");
    }
    // The values have no sum, but their squares do.
    let wa = one_state(&[0.6, 0.6], 1.0);
    assert_fails(wa.total(), "diverges");
    assert_near(wa.inner(&wa).unwrap(), 1.0 / 0.28, 1e-12);
}

#[test]
fn parts_that_form_no_automaton_are_errors() {
    let matrix = |entry| Matrix::from_vec(1, 1, vec![entry]).unwrap();
    let one = matrix(1.0);
    let half = matrix(0.5);
    assert_fails(
        Wa::new(vec![1.0], vec![matrix(f64::NAN)], vec![1.0]),
        "not finite",
    );
    assert_fails(
        Wa::from_hmm(vec![0.5; 2], None, &one, &one),
        "states or symbols differ",
    );
    assert_fails(Wa::from_hmm(vec![0.5], None, &one, &one), "sum to 1");
    assert_fails(Wa::from_hmm(vec![1.0], None, &half, &one), "sum to 1");
    assert_fails(Wa::from_hmm(vec![1.0], None, &one, &half), "sum to 1");
    assert_fails(
        Wa::from_hmm(vec![1.0], Some(vec![-0.1]), &one, &one),
        "negative",
    );
}
