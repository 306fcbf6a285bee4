use polyad_automata::{SequenceModel, Strings, ndcg_at_5, pautomac_score};

use crate::cases::*;

#[test]
fn perplexity_and_word_error_rate_count_the_end_of_each_string() {
    let strings = Strings::from_iter(2, [&[0, 0, 1][..], &[]]).unwrap();
    let score = exact(&one_state(&[0.5, 0.2], 0.3)).score(&strings).unwrap();
    let likelihood: f64 = 0.5 * 0.5 * 0.2 * 0.3 * 0.3;
    assert_near(score.log_likelihood, likelihood.ln(), 1e-12);
    assert_near(score.perplexity, likelihood.powf(-0.2), 1e-12);
    assert_eq!(score.word_error_rate, 0.6);

    // Of two likeliest tokens, the first is the guess.
    let tied = exact(&one_state(&[0.4, 0.4], 0.2)).score(&strings).unwrap();
    assert_eq!(tied.word_error_rate, 0.6);
}

#[test]
fn the_pautomac_score_rescales_both_sides() {
    let target = [2.0, 1.0, 1.0];
    let logs = [0.5f64, 0.25, 0.25].map(f64::ln);
    let score = |logs: &[f64]| pautomac_score(&target, logs).unwrap();
    assert_near(score(&logs), 8f64.sqrt(), 1e-12);
    assert_near(score(&logs.map(|log| log - 5000.0)), 8f64.sqrt(), 1e-10);
    assert_near(score(&[0.0; 3]), 3.0, 1e-12);
    assert_eq!(score(&[0.0, 0.0, f64::NEG_INFINITY]), f64::INFINITY);
    assert_eq!(score(&[f64::NEG_INFINITY; 3]), f64::INFINITY);
    assert_eq!(
        pautomac_score(&[1.0, 0.0], &[-3.0, f64::NEG_INFINITY]),
        Ok(1.0)
    );

    assert_fails(
        pautomac_score(&target, &[0.0]),
        "3 target probabilities for 1 strings",
    );
    for bad in [[0.0, 0.0], [2.0, -1.0], [1.0, f64::NAN]] {
        assert_fails(pautomac_score(&bad, &[0.0; 2]), "target probabilities must");
    }
}

#[test]
fn ndcg_discounts_the_first_five_places() {
    // The ranking is 1, 3, 0, 2, 4, 5.
    let model = [0.15, 0.4, 0.1, 0.25, 0.06, 0.04];
    assert_eq!(ndcg_at_5(&model, &[(1, 1.0)]), 1.0);
    assert_eq!(ndcg_at_5(&model, &[(0, 1.0)]), 0.5);
    assert_near(ndcg_at_5(&model, &[(4, 1.0)]), 1.0 / 6f64.log2(), 1e-15);
    assert_eq!(ndcg_at_5(&model, &[(5, 1.0)]), 0.0);
    assert_near(
        ndcg_at_5(&model, &[(1, 0.25), (0, 0.75)]),
        (0.25 + 0.75 / 2.0) / (0.75 + 0.25 / 3f64.log2()),
        1e-15,
    );
    assert_eq!(ndcg_at_5(&model, &[]), 0.0);
}
