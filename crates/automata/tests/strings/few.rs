//! The defaults on few, long and repeated strings.

use polyad_automata::tensor_core::{Matrix, Random};
use polyad_automata::{Em, Ngram, Repair, Result, Rnn, SequenceModel, StochasticWa, Strings, Wa};

use crate::cases::*;

/// A hidden Markov chain of two states that never ends.
fn chain() -> Result<StochasticWa> {
    let emissions = Matrix::from_vec(2, 3, vec![0.75, 0.15, 0.1, 0.1, 0.15, 0.75])?;
    let moves = Matrix::from_vec(2, 2, vec![0.85, 0.15, 0.1, 0.9])?;
    let wa = Wa::from_hmm(vec![0.5, 0.5], None, &emissions, &moves)?;
    StochasticWa::from_prefixes(&wa, Repair::Exact)
}

/// The perplexity of `model` on a new recording of the chain, over that of the chain itself.
fn excess(model: &impl SequenceModel) -> Result<f64> {
    let chain = chain()?;
    let test = chain.sample(1, 3000, 99)?;
    let mut state = chain.start();
    let mut next = [0.0; 4];
    let mut log = 0.0;
    for &symbol in test.get(0) {
        chain.next(&state, &mut next);
        log += next[symbol as usize].ln();
        chain.advance(&mut state, symbol);
    }
    Ok(model.score(&test)?.perplexity / (-log / 3000.0).exp())
}

/// Each string as many times in a row as `copies` says for its number.
fn repeated(strings: &Strings, copies: impl Fn(usize) -> usize) -> Result<Strings> {
    let runs = (0..strings.len()).flat_map(|index| vec![strings.get(index); copies(index)]);
    Strings::from_iter(strings.alphabet_size(), runs)
}

/// Words of four to nine letters out of twelve, each of which depends on the one before.
fn words(count: usize, seed: u64) -> Result<Strings> {
    let random = &mut Random::new(seed);
    let word = |index: usize| {
        let steps = (0..4 + index % 6).map(|_| (12.0 * random.uniform().powi(3)) as u32);
        Vec::from_iter(steps.scan(0, |letter, step| {
            *letter = (5 * *letter + step + 1) % 12;
            Some(*letter)
        }))
    };
    Strings::from_iter(12, (0..count).map(word))
}

#[test]
fn one_recording_gives_a_small_model_that_is_nearly_right() -> Result<()> {
    for seed in 0..4 {
        let recording = chain()?.sample(1, 500, seed)?;
        for refine in [false, true] {
            let fit = StochasticWa::params().refine(refine).fit(&recording)?;
            let excess = excess(&fit.model)?;
            assert!(fit.rank <= 4 && excess < 1.05, "{}, {excess}", fit.rank);
        }
    }
    Ok(())
}

#[test]
fn no_other_learner_is_judged_on_the_recording_that_it_learnt() -> Result<()> {
    for seed in 0..2 {
        let recording = chain()?.sample(1, 500, seed)?;
        let related = chain()?.sample(1, 500, seed + 10)?;
        let tasks = StochasticWa::params().fit_tasks(&[recording.clone(), related])?;
        let refined = StochasticWa::params().rank(2).refine(true);
        let excesses = [
            excess(&tasks.task(0)?)?,
            excess(&refined.fit(&recording)?.model)?,
            excess(&Rnn::params().fit(&recording)?.model)?,
            excess(&Em::params(8).fit(&recording)?.model)?,
        ];
        assert!(excesses.iter().all(|&excess| excess < 1.15), "{excesses:?}");
    }
    Ok(())
}

#[test]
fn few_words_are_modelled_as_well_as_by_the_best_ngram() -> Result<()> {
    let test = words(500, 99)?;
    for (seed, count) in [(0, 20), (1, 40), (2, 150)] {
        let train = words(count, seed)?;
        let model = StochasticWa::params().fit(&train)?.model;
        let found = model.score(&test)?.perplexity;
        for order in 1..5 {
            let baseline = Ngram::fit(order, &train)?.score(&test)?.perplexity;
            assert!(found < 1.05 * baseline, "{found} against {baseline}");
        }
    }
    Ok(())
}

#[test]
fn copies_of_a_sample_change_nothing() -> Result<()> {
    let fit = |strings: &Strings| StochasticWa::params().fit(strings).map(|fit| fit.model);
    for sample in [chain()?.sample(1, 300, 0)?, words(30, 1)?] {
        let once = fit(&sample)?;
        assert_eq!(fit(&repeated(&sample, |_| 10)?)?, once);
        assert_eq!(fit(&repeated(&sample, |index| 2 + index % 3)?)?, once);
    }
    Ok(())
}

#[test]
fn copies_of_some_recordings_do_not_raise_the_rank() -> Result<()> {
    for seed in 0..2 {
        let recordings = repeated(&chain()?.sample(12, 60, seed)?, |index| 1 + index % 4)?;
        let fit = StochasticWa::params().fit(&recordings)?;
        let excess = excess(&fit.model)?;
        assert!(fit.rank <= 4 && excess < 1.1, "{}, {excess}", fit.rank);
    }
    Ok(())
}

#[test]
fn a_language_of_a_few_frequent_strings_is_learnt_by_heart() -> Result<()> {
    let language = words(16, 0)?;
    let strings = repeated(&language, |index| 30 + index)?;
    let model = StochasticWa::params().fit(&strings)?.model;
    let mass: f64 = model.predict(&language)?.iter().map(|log| log.exp()).sum();
    assert!(mass > 0.95, "{mass}");
    Ok(())
}

#[test]
fn an_automaton_that_is_right_keeps_no_ngram() -> Result<()> {
    // Only the parity of all the 1s so far tells whether a 2 may follow.
    let matrix = |entries: [f64; 4]| Matrix::from_vec(2, 2, entries.to_vec());
    let transitions = vec![
        matrix([0.4, 0.0, 0.0, 0.5])?,
        matrix([0.0, 0.3, 0.4, 0.0])?,
        matrix([0.2, 0.0, 0.0, 0.0])?,
    ];
    let target = Wa::new(vec![1.0, 0.0], transitions, vec![0.1; 2])?;
    for seed in 0..2 {
        let strings = draw(&target, 3000, seed);
        let fit = StochasticWa::params().contexts(200).fit(&strings)?;
        assert_eq!(fit.model.backoff(), None);
    }
    Ok(())
}
