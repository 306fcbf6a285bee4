use std::ops::ControlFlow;

use polyad_automata::tensor_core::{Matrix, Observer};
use polyad_automata::{BinaryRule, Error, Result, TreeCounts, Wta};

use crate::{assert_near, random_wta, trees_up_to};

fn planted() -> Result<Wta> {
    let rule = |parent, left, right| BinaryRule {
        parent,
        left,
        right,
        weight: 0.3,
    };
    Wta::from_rules(
        vec![0.8, 0.2],
        vec![rule(0, 1, 0), rule(1, 1, 1)],
        Matrix::from_vec(2, 2, vec![0.6, 0.1, 0.1, 0.6])?,
    )
}

#[test]
fn exact_statistics_give_the_target_back() -> Result<()> {
    for target in [
        planted()?,
        random_wta(1, 0),
        random_wta(2, 1),
        random_wta(3, 2),
    ] {
        let model = Wta::params()
            .fit_counts(&TreeCounts::expected(&target)?)?
            .model;
        assert_eq!(model.states(), target.states());
        for tree in trees_up_to(5) {
            assert_near(model.value(&tree)?, target.value(&tree)?, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn a_sample_comes_close_and_its_parts_merge() -> Result<()> {
    let target = planted()?;
    let trees = target.sample(30_000, 1000, 0)?;
    let fit = Wta::params().fit(2, &trees)?;
    assert!(fit.model.distance(&target)? < 0.015 && fit.candidates.len() > 1);
    assert_eq!(fit.model, Wta::params().fit(2, &trees)?.model);
    let mut parts = [TreeCounts::new(2), TreeCounts::new(2)];
    trees
        .iter()
        .enumerate()
        .try_for_each(|(i, tree)| parts[i % 2].update(tree))?;
    let [mut whole, second] = parts;
    whole.merge(&second)?;
    let params = Wta::params().rank(2);
    assert_eq!(
        params.fit_counts(&whole)?.model,
        params.fit(2, &trees)?.model
    );
    assert!(fit.model.loss(&trees)? < whole.baseline()?.loss(&trees)?);
    Ok(())
}

#[test]
fn bad_fits_are_refused() {
    let trees = trees_up_to(2);
    assert_eq!(Wta::params().fit(2, &[]).err(), Some(Error::NoTrees));
    assert!(matches!(
        Wta::params().fit(1, &trees),
        Err(Error::UnknownSymbol { .. })
    ));
    assert!(matches!(
        Wta::params().rank(usize::MAX).fit(2, &trees),
        Err(Error::RankTooLarge { .. })
    ));
    assert!(Wta::params().rank(0).fit(2, &trees).is_err());
    assert!(
        Wta::params()
            .observer(Observer::new(|_| ControlFlow::Break(())))
            .fit(2, &trees)
            .is_err()
    );
}
