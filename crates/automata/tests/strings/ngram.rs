use std::collections::BTreeSet;

use polyad_automata::{Ngram, OpenAlphabet, Result, SequenceModel, StochasticWa, Strings};
use proptest::prelude::*;

use crate::cases::*;

/// The start of a string in the naive model.
const START: u32 = 9;

/// The textbook recursion, with each count found by a search of the `marked` strings.
fn naive_probability(model: &Ngram, marked: &[Vec<u32>], context: &[u32], token: u32) -> f64 {
    let below = match context {
        [] => 0.25,
        [_, shorter @ ..] => naive_probability(model, marked, shorter, token),
    };
    let count = |token: u32| {
        let run = [context, &[token]].concat();
        let windows = |length| marked.iter().flat_map(move |string| string.windows(length));
        if run.len() == model.order() || run[0] == START {
            windows(run.len()).filter(|&window| window == run).count()
        } else {
            let longer = windows(run.len() + 1).filter(|window| window[1..] == run);
            BTreeSet::from_iter(longer).len()
        }
    };
    let discount = |token: u32| match count(token) {
        0 => 0.0,
        count => model.discounts()[context.len()][count.min(3) - 1],
    };
    let spare: f64 = (0..4).map(discount).sum();
    match (0..4).map(count).sum::<usize>() {
        0 => below,
        total => (count(token) as f64 - discount(token) + spare * below) / total as f64,
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn an_ngram_is_the_kneser_ney_recursion(
        sample in prop::collection::vec(prop::collection::vec(0..3u32, 0..9), 1..12),
        order in 1..6usize,
        is_textbook: bool,
    ) {
        let mut model = Ngram::fit(order, &Strings::from_iter(3, &sample)?)?;
        if is_textbook {
            model = model.with_discount(0.75)?;
            prop_assert_eq!(model.discounts(), vec![[0.75; 3]; order]);
        }
        let marked = Vec::from_iter(sample.iter().map(|x| [&[START], &x[..], &[3]].concat()));
        for prefix in up_to(3, 4).iter() {
            let past = [&[START], prefix].concat();
            let context = &past[past.len().saturating_sub(order - 1)..];
            let next = model.distribution(prefix)?;
            assert_near(next.iter().sum(), 1.0, 1e-14);
            for (token, &found) in (0..).zip(&next) {
                assert_near(found, naive_probability(&model, &marked, context, token), 1e-14);
            }
        }
    }

    #[test]
    fn a_backoff_averages_the_two_predictions(seed: u64) {
        let strings = draw(&random_pfa(3, 3, seed), 20, seed);
        let model = StochasticWa::params().fit(&strings)?.model;
        let backoff = model.backoff().expect("so few strings keep their n-gram");
        let alone = StochasticWa::params().backoff(false).fit(&strings)?.model;
        prop_assert_eq!(&alone, &model.clone().without_backoff());
        prop_assert_eq!(&backoff.ngram, &Ngram::fit(backoff.ngram.order(), &strings)?);
        let prefixes = up_to(3, 4);
        prop_assert_eq!(model.transform(&prefixes)?, alone.transform(&prefixes)?);
        for prefix in prefixes.iter() {
            let own = alone.distribution(prefix)?;
            let other = backoff.ngram.distribution(prefix)?;
            for (token, found) in model.distribution(prefix)?.into_iter().enumerate() {
                let expected = own[token] + backoff.weight * (other[token] - own[token]);
                assert_near(found, expected, 1e-14);
            }
        }
    }
}

#[test]
fn a_symbol_beyond_the_alphabet_is_as_one_that_never_occurred() -> Result<()> {
    for seed in 0..3 {
        let strings = draw(&random_pfa(3, 3, seed), 100, seed);
        let narrow = StochasticWa::params().fit(&strings)?.model;
        let wide = StochasticWa::params().fit(&Strings::from_iter(4, strings.iter())?)?;
        let later = Strings::from_iter(4, [&[3][..], &[0, 3, 1], &[3, 3, 2, 0]])?;
        let open = OpenAlphabet(&narrow);
        // The wider model spreads a little more of its probability.
        for (found, expected) in open
            .predict(&later)?
            .iter()
            .zip(wide.model.predict(&later)?)
        {
            assert_near(*found, expected, 0.3);
        }
        assert_eq!(open.predict(&strings)?, narrow.predict(&strings)?);
    }
    Ok(())
}

#[test]
fn bad_orders_and_discounts_are_errors() -> Result<()> {
    assert_fails(Ngram::fit(0, &up_to(2, 2)), "from 1 to 32");
    assert_fails(Ngram::fit(2, &Strings::new(2)?), "no strings");
    assert_fails(Ngram::fit(2, &up_to(2, 2))?.with_discount(1.0), "discount");
    Ok(())
}
