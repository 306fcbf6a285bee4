use polyad_automata::tensor_core::passes::{Plan, Step};
use polyad_automata::{HankelCounts, Repair, StochasticWa};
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
