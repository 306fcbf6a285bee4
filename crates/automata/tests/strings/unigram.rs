//! The unigram against counts made by eye.

use polyad_automata::{Result, SequenceModel, Strings, Unigram};

#[test]
fn a_unigram_scores_tokens_by_their_smoothed_counts() -> Result<()> {
    let unigram = Unigram::fit(&Strings::from_iter(3, [vec![0, 1, 0], vec![], vec![0]])?);
    assert_eq!(unigram.counts(), [3, 1, 0, 3]);
    // An unseen symbol, and the end: 1/11 and 4/11.
    let score = unigram.score(&Strings::from_iter(3, [vec![2]])?)?;
    assert!((score.perplexity - 5.5).abs() < 1e-12);

    let saved = serde_json::to_string(&unigram).unwrap();
    assert_eq!(serde_json::from_str::<Unigram>(&saved).unwrap(), unigram);
    assert!(Unigram::from_counts(Vec::new()).is_err());
    Ok(())
}
