use polyad_automata::tensor_core::passes::{Plan, Step};
use polyad_automata::{HankelCounts, Ngram, Repair, StochasticWa};
use serde_json::{Value, json};

use crate::cases::*;

/// `value` comes back from JSON, but not once the part at `pointer` is replaced.
#[track_caller]
fn check_damage<M>(value: &M, pointer: &str, replacement: Value, cause: &str)
where
    M: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug,
{
    assert_eq!(&through_json(value), value);
    let mut record = serde_json::to_value(value).unwrap();
    *record.pointer_mut(pointer).unwrap() = replacement;
    let message = serde_json::from_value::<M>(record).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn damaged_automata_are_refused() {
    let wa = random_pfa(3, 2, 0);
    check_damage(
        &wa,
        "/V1/initial",
        json!([1.0]),
        "the same number of states",
    );
    check_damage(&wa, "/V1/transitions", json!([]), "at least one symbol");
    for repair in [Repair::Exact, Repair::Absolute, Repair::Clip] {
        let model = StochasticWa::new(wa.clone(), repair).unwrap();
        check_damage(&model, "/V1/components", json!([]), "no automaton");
        check_damage(
            &model,
            "/V1/components/0/1",
            json!([1.0]),
            "sizes do not agree",
        );
        check_damage(&model, "/V1/repair", json!("Other"), "unknown variant");
    }
}

#[test]
fn damaged_ngrams_are_refused() -> polyad_automata::Result<()> {
    let strings = draw(&random_pfa(3, 2, 0), 20, 0);
    let ngram = Ngram::fit(3, &strings)?;
    for (pointer, replacement, cause) in [
        ("/V1/alphabet_size", json!(0), "alphabet is 0"),
        ("/V1/discounts", json!([]), "sizes do not agree"),
        ("/V1/counts", json!([1]), "sizes do not agree"),
        ("/V1/counts/0", json!(0), "out of range"),
        ("/V1/tokens/2", json!(3), "out of range"),
        ("/V1/discounts/1/0", json!(1.0), "out of range"),
        ("/V1/tokens/1", json!(2), "out of order"),
    ] {
        check_damage(&ngram, pointer, replacement, cause);
    }
    let model = StochasticWa::params().fit(&strings)?.model;
    let wider = json!(Ngram::fit(2, &up_to(3, 1))?);
    check_damage(&model, "/V2/ngram", wider, "another alphabet");
    check_damage(&model, "/V2/weight", json!(1.5), "outside 0 to 1");
    Ok(())
}

#[test]
fn damaged_or_foreign_counts_are_refused() -> polyad_automata::Result<()> {
    let strings = draw(&random_pfa(3, 2, 0), 50, 0);
    let params = StochasticWa::params().rank(2);
    let count = |mut counts: HankelCounts| counts.update(&strings).map(|()| counts);
    let first = params.plan(2)?;
    let mut contexts = count(first.start())?;
    let Step::Again(second) = first.step(contexts.clone())? else {
        panic!("a fit takes two passes")
    };
    let pairs = count(second.start())?;

    check_damage(&contexts, "/ContextsV1/ngrams", json!([]), "does not exist");
    check_damage(
        &contexts,
        "/ContextsV1/ngrams/1/0",
        json!(1),
        "does not exist",
    );
    for part in 0..3 {
        check_damage(
            &pairs,
            &format!("/PairsV1/pairs/0/0/{part}"),
            json!(9999),
            "does not exist",
        );
    }

    assert_fails(contexts.merge(&pairs), "different passes");
    assert_fails(
        contexts.merge(&params.clone().context_length(2).plan(2)?.start()),
        "different passes",
    );
    assert_fails(contexts.update(&up_to(3, 1)), "alphabets differ");
    assert_fails(second.clone().step(second.start()), "no strings");
    assert_fails(second.step(contexts), "different passes");
    assert_fails(StochasticWa::params().plan(2), "needs a rank");
    assert_fails(params.refine(true).plan(2), "cannot refine");
    Ok(())
}
