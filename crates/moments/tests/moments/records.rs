//! Models survive serde, and damaged records are refused or harmless.

use polyad_moments::tensor_core::passes::{Plan, Step};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::cases::*;

/// Each copy of `value` with one array cut or one number changed, and whether it is an array of
/// reals that was cut.
fn damaged(value: &Value) -> Vec<(Value, bool)> {
    let mut copies = Vec::new();
    let mut within = |key: &dyn Fn(&mut Value) -> &mut Value| {
        for (part, is_cut) in damaged(key(&mut value.clone())) {
            let mut copy = value.clone();
            *key(&mut copy) = part;
            copies.push((copy, is_cut));
        }
    };
    match value {
        Value::Object(fields) => fields.keys().for_each(|key| within(&|copy| &mut copy[key])),
        Value::Array(items) if !items.is_empty() => {
            (0..items.len().min(2)).for_each(|index| within(&|copy| &mut copy[index]));
            copies.push((json!(items[1..]), items[0].is_f64()));
        }
        Value::Number(_) => copies.extend(
            [json!(0), json!(-1), json!(7), json!(u64::MAX), json!(1e308)]
                .map(|number| (number, false)),
        ),
        _ => {}
    }
    copies
}

#[track_caller]
fn check<M: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug, T>(
    model: M,
    apply: impl Fn(M) -> Result<T>,
) {
    let text = serde_json::to_string(&model).unwrap();
    assert_eq!(serde_json::from_str::<M>(&text).unwrap(), model);
    assert!(apply(model).is_ok());
    for (copy, is_cut) in damaged(&serde_json::from_str(&text).unwrap()) {
        if let Ok(model) = serde_json::from_str::<M>(&copy.to_string()) {
            assert!(!is_cut, "{copy}");
            _ = apply(model);
        }
    }
}

#[test]
fn models_round_trip_and_damage_is_caught() -> Result<()> {
    let all = normal(2000, 2, 0);
    let y = labels(&all, |x| (2.0 * x[0]).tanh());
    let classes = labels(&all, |x| u32::from(x[0] * x[1] > 0.0));
    let x = all.view();
    let few = all.view().row_range(0..9);
    let other = skewed(2000, 2, 1);
    check(Moments::of(3, x)?, |mut sums| {
        sums.update(few).and_then(|()| sums.central(3))
    });
    let mut cross = CrossMoments::projected(2, Projection::new(vec![0.0; 2], normal(2, 2, 1))?)?;
    cross.update(x, &classes)?;
    check(cross.clone(), |mut sums| {
        sums.merge(&cross).and_then(|()| sums.cross(2))
    });
    check(Pca::params().whiten(true).fit(x)?, |model| {
        model.reconstruct(model.transform(few)?.view())
    });
    check(Cca::params().fit(x, other.view())?, |model| {
        model.score(few, few)
    });
    check(Gaussian::params().fit(x)?, |model| model.at(3, &[0.5, 1.0]));
    check(mixture(), |model| {
        model.sample(5, 0).and(model.at(3, &[0.5, 1.0]))
    });
    for units in [0, 2] {
        check(
            ScoreMatching::params()
                .degree(2 + units as u32)
                .units(units)
                .fit(x)?,
            |model| model.log_density(few).and(model.at(3, &[0.5, 1.0])),
        );
    }
    check(Network::params(1).fit(x, &y)?.model, |model| {
        model.score(few, &y[..9])
    });
    check(Subspace::params(1).fit(x, &y)?, |model| {
        model.transform(few)
    });
    check(
        GlmMixture::params(2)
            .start(Start::Random)
            .max_steps(2)
            .fit(x, &y)?
            .model,
        |model| model.posteriors(few, &y[..9]),
    );
    check(
        SteinClassifier::params(SteinFeatures::params(2))
            .posteriors(2)
            .fit(x, &classes)?,
        |model| model.score(few, &classes[..9]),
    );
    check(
        SteinFeatures::params(None)
            .shrinkage(0.5)
            .fit(x, &classes)?,
        |model| model.transform(few),
    );
    let signals = few.as_tensor()?;
    check(
        PatchClassifier::params(PatchFeatures::params().patch(1).grid(2))
            .fit(x.as_tensor()?, &classes)?,
        |model| model.score(signals, &classes[..9]),
    );
    Ok(())
}

#[test]
fn the_sums_of_every_pass_round_trip_and_damage_is_caught() -> Result<()> {
    let x = normal(40, 2, 0);
    let score = Gaussian::standard(2)?;
    let y = labels(&x, |x| x[0].sin());
    let mut plan = SteinMoment::params(3).plan()?;
    loop {
        let mut sums = plan.start();
        sums.update(&score, x.view(), &y)?;
        check(sums.clone(), |mut sums| {
            _ = plan.clone().step(sums.clone());
            sums.update(&score, x.view(), &y)
        });
        let Step::Again(next) = plan.step(sums.clone())? else {
            return Ok(());
        };
        assert_fails(next.start().merge(&sums), "different plans or passes");
        plan = next;
    }
}
