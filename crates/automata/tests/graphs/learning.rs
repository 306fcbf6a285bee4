use std::ops::ControlFlow;

use polyad_automata::tensor_core::{Observer, Random};
use polyad_automata::{Graph, Gwm, Result};

use crate::{assert_close, assert_refused};

/// Random cubic graphs of two labels.
fn cubic(random: &mut Random, vertices: usize) -> Result<Graph> {
    let mut ports = Vec::from_iter((0..3 * vertices).map(|port| (port / 3, port % 3)));
    random.shuffle(&mut ports);
    Graph::new(
        &[3, 3],
        (0..vertices).map(|_| random.below(2) as u32).collect(),
        ports.as_chunks().0,
    )
}

#[test]
fn a_planted_model_is_recovered_from_small_graphs() -> Result<()> {
    let mut random = Random::new(0);
    let planted = Gwm::new(vec![
        random.uniform_tensor(&[2; 3])?,
        random.uniform_tensor(&[2; 3])?,
    ])?;
    let graphs = (0..60)
        .map(|i| cubic(&mut random, 2 + i % 2 * 2))
        .collect::<Result<Vec<_>>>()?;
    let values = planted.predict(&graphs)?;
    let fit = Gwm::params(2).fit(&[3, 3], &graphs, &values)?;
    assert!(fit.error < 1e-6, "{}", fit.error);
    let large = cubic(&mut random, 20)?;
    assert_close(fit.model.value(&large)? / planted.value(&large)?, 1.0, 1e-4);
    assert_eq!(
        Gwm::params(2).fit(&[3, 3], &graphs, &values)?.model,
        fit.model
    );
    assert_eq!(
        serde_json::from_str::<Gwm>(&serde_json::to_string(&planted).unwrap())
            .unwrap()
            .arities(),
        [3, 3]
    );
    Ok(())
}

#[test]
fn the_lucas_numbers_continue() -> Result<()> {
    let rings = (1..7)
        .map(|length| Graph::cycle(&vec![0; length]))
        .collect::<Result<Vec<_>>>()?;
    let fit = Gwm::params(2).fit(&[2], &rings, &[1.0, 3.0, 4.0, 7.0, 11.0, 18.0])?;
    assert_close(fit.model.value(&Graph::cycle(&[0; 10])?)?, 123.0, 1e-6);
    Ok(())
}

#[test]
fn bad_problems_are_refused() -> Result<()> {
    let ring = [Graph::cycle(&[0, 0])?];
    assert_refused(Gwm::params(0).fit(&[2], &ring, &[1.0]), "at least 1");
    assert_refused(Gwm::params(2).fit(&[2], &[], &[]), "no graphs");
    assert_refused(
        Gwm::params(2).fit(&[2], &ring, &[1.0, 2.0]),
        "2 values for 1 graphs",
    );
    assert_refused(Gwm::params(2).fit(&[2], &ring, &[f64::NAN]), "finite");
    assert_refused(Gwm::params(2).fit(&[3], &ring, &[1.0]), "arity 3");
    assert_refused(Gwm::params(usize::MAX).fit(&[2], &ring, &[1.0]), "too wide");
    assert_refused(
        Gwm::params(2)
            .observer(Observer::new(|_| ControlFlow::Break(())))
            .fit(&[2], &ring, &[1.0]),
        "cancelled",
    );
    assert!(Gwm::params(2).fit(&[2], &ring, &[0.0])?.error < 1e-6);
    Ok(())
}
