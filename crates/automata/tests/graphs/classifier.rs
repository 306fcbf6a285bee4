use polyad_automata::tensor_core::{Random, Tensor};
use polyad_automata::{GraphClassifier, LabeledGraph, Result};
use serde_json::json;

use crate::{assert_close, assert_refused};

/// Rings with four vertices of each of two labels, in runs of 1, 2 or 4, which is their class.
fn rings(count: usize) -> Result<(Vec<LabeledGraph>, Vec<i64>)> {
    let classes = Vec::from_iter((0..count).map(|i| 1 << (i % 3)));
    let ring = |(shift, &run): (i64, &i64)| {
        LabeledGraph::new(
            (0..8).map(|v| (v + shift) / run % 2).collect(),
            (0..8).map(|v| ([v, (v + 1) % 8], 0)),
        )
    };
    Ok((
        (0..).zip(&classes).map(ring).collect::<Result<_>>()?,
        classes,
    ))
}

#[test]
fn states_see_the_structure_that_counts_miss() -> Result<()> {
    let (graphs, classes) = rings(30)?;
    let fit = GraphClassifier::params().fit(&graphs, &classes)?;
    assert!(
        fit.model.states() > 1 && fit.candidates[0].1.accuracy < 0.34,
        "{:?}",
        fit.candidates
    );
    assert_eq!(fit.model.predict(&graphs)?, classes);
    assert_close(
        fit.model.score(&graphs, &classes)?.log_loss,
        fit.train.log_loss,
        1e-12,
    );
    Ok(())
}

#[test]
fn probabilities_equal_the_mean_over_all_maps_to_states() -> Result<()> {
    let mut random = Random::new(0);
    let mut draw = |labels: usize| {
        let vertices = (0..5).map(|_| random.below(labels) as i64).collect();
        LabeledGraph::new(
            vertices,
            (0..7).map(|_| {
                (
                    [random.below(5), random.below(5)],
                    random.below(labels) as i64,
                )
            }),
        )
    };
    let graphs = (0..6).map(|_| draw(2)).collect::<Result<Vec<_>>>()?;
    let params = GraphClassifier::params().states(3).max_epochs(10);
    let model = params.fit(&graphs, &[0, 1, 0, 1, 1, 0])?.model;
    assert_eq!(params.fit(&graphs, &[0, 1, 0, 1, 1, 0])?.model, model);
    let u = model.vertex_weights()?;
    let b = model.edge_weights()?.unwrap();
    for _ in 0..10 {
        // Label 2 is new.
        let graph = draw(3)?;
        let terms = Tensor::from_fn(&[3; 5], |s| {
            let vertices = graph
                .vertex_labels()
                .iter()
                .zip(s)
                .filter_map(|(&label, &state)| u.view().get(&[0, label as usize, state]));
            let edges = graph
                .edge_labels()
                .iter()
                .zip(graph.edges())
                .filter_map(|(&label, &[v, w])| b.view().get(&[0, label as usize, s[w], s[v]]));
            (model.biases()[0] + vertices.chain(edges).sum::<f64>()).exp()
        })?;
        let chances = model.probabilities(&[graph])?;
        assert_close(
            chances[[0, 1]] / chances[[0, 0]],
            terms.as_slice().iter().sum::<f64>() / 243.0,
            1e-12,
        );
    }
    Ok(())
}

#[test]
fn graphs_without_edges_are_classified_by_their_counts() -> Result<()> {
    let graphs = [
        LabeledGraph::new(vec![4, 4], [])?,
        LabeledGraph::new(vec![9], [])?,
    ];
    let model = GraphClassifier::params().fit(&graphs, &[-1, 1])?.model;
    assert_eq!(
        (model.predict(&graphs)?, model.edge_weights()?),
        (vec![-1, 1], None)
    );
    assert_eq!(model.score(&graphs, &[-1, 7])?.log_loss, f64::INFINITY);
    Ok(())
}

#[test]
fn bad_samples_and_records_are_refused() -> Result<()> {
    let (graphs, classes) = rings(3)?;
    let params = GraphClassifier::params().states(2).max_epochs(1);
    assert_refused(params.fit(&graphs, &[1; 3]), "two classes");
    assert_refused(params.fit(&graphs, &[1, 2]), "2 classes for 3 graphs");
    assert_refused(
        params
            .clone()
            .learning_rate(f64::NAN)
            .fit(&graphs, &classes),
        "rate",
    );
    assert_refused(
        LabeledGraph::new(vec![0], [([0, 1], 0)]),
        "ends at vertex 1",
    );
    let record = serde_json::to_value(params.fit(&graphs, &classes)?.model).unwrap();
    assert!(serde_json::from_value::<GraphClassifier>(record.clone()).is_ok());
    for (field, value) in [
        ("/V1/states", json!(u64::MAX)),
        ("/V1/classes", json!([2, 1, 4])),
        ("/V1/weights/data/6", json!(9.0)),
    ] {
        let mut damaged = record.clone();
        *damaged.pointer_mut(field).unwrap() = value;
        assert!(
            serde_json::from_value::<GraphClassifier>(damaged).is_err(),
            "{field}"
        );
    }
    Ok(())
}
