use polyad_automata::tensor_core::{Matrix, Tensor};
use polyad_automata::{BinaryRule, Error, Result, Tree, TreeNode, Wta};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_near, one_state, random_wta, sparse, trees_of, trees_up_to};

fn naive(wta: &Wta, tree: &Tree, node: usize, state: usize) -> f64 {
    match tree.nodes()[node] {
        TreeNode::Leaf(symbol) => wta.leaves()[[symbol as usize, state]],
        TreeNode::Inner(left, right) => wta
            .rules()
            .filter(|rule| rule.parent == state)
            .map(|rule| {
                rule.weight
                    * naive(wta, tree, left, rule.left)
                    * naive(wta, tree, right, rule.right)
            })
            .sum(),
    }
}

fn spans(tree: &Tree) -> Vec<(usize, usize)> {
    let mut spans: Vec<(usize, usize)> = Vec::new();
    for &node in tree.nodes() {
        let end = spans.last().map_or(0, |span| span.1);
        spans.push(match node {
            TreeNode::Leaf(_) => (end, end + 1),
            TreeNode::Inner(left, _) => (spans[left].0, end),
        });
    }
    spans
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]


    #[test]
    fn values_follow_the_definition(states in 1..4usize, seed: u64) {
        let wta = random_wta(states, seed);
        for tree in trees_up_to(3) {
            let expected = (0..states)
                .map(|state| wta.root()[state] * naive(&wta, &tree, tree.nodes().len() - 1, state))
                .sum();
            assert_near(wta.value(&tree)?, expected, 1e-14);
            assert_near(sparse(&wta).value(&tree)?, expected, 1e-14);
        }
    }

    #[test]
    fn the_chart_sums_over_parses(
        states in 1..4usize,
        seed: u64,
        symbols in prop::collection::vec(0..2u32, 1..8),
    ) {
        let dense = random_wta(states, seed);
        let trees = Vec::from_iter(
            trees_of(&symbols)
                .iter()
                .map(|tree| (spans(tree), dense.value(tree).unwrap())),
        );
        let total: f64 = trees.iter().map(|tree| tree.1).sum();
        for wta in [sparse(&dense), dense] {
            let (sign, log) = wta.inside(&symbols)?;
let chart = wta.chart(&symbols)?;
            assert_near(sign * log.exp() / total, 1.0, 1e-9);
            for (start, end) in (0..9).flat_map(|start| (0..9).map(move |end| (start, end))) {
                let within: f64 = trees
                    .iter()
                    .filter(|tree| tree.0.contains(&(start, end)))
                    .map(|tree| tree.1)
                    .sum();
                assert_near(chart.marginal(start..end), within / total, 1e-8);
            }
        }
    }

    #[test]
    fn sums_over_all_trees_match_enumeration(states in 1..4usize, seed: u64) {
        let f = random_wta(states, seed);
let g = random_wta(2, !seed);
        let values = Vec::from_iter(
            trees_up_to(6)
                .iter()
                .map(|tree| [&f, &g].map(|wta| wta.value(tree).unwrap())),
        );
        assert_near(f.total()?, values.iter().map(|[f, _]| f).sum(), 1e-2);
        for (f, g) in [
            (&f, &g),
            (&sparse(&f), &g),
            (&f, &sparse(&g)),
            (&sparse(&f), &sparse(&g)),
        ] {
            assert_near(f.inner(g)?, values.iter().map(|[f, g]| f * g).sum(), 1e-8);
        }
    }

    #[test]
    fn two_halves_minimize_to_one(states in 1..4usize, seed: u64) {
        let wta = random_wta(states, seed);
        let shifted = |rule: BinaryRule| BinaryRule {
            parent: rule.parent + states,
            left: rule.left + states,
            right: rule.right + states,
            ..rule
        };
        let leaves = Matrix::from_fn(2, 2 * states, |symbol, state| {
            wta.leaves()[[symbol, state % states]]
        })?;
        let twice = Wta::from_rules(
            wta.root()
                .repeat(2)
                .iter()
                .map(|weight| weight / 2.0)
                .collect(),
            wta.rules().chain(wta.rules().map(shifted)).collect(),
            leaves,
        )?;
        let (form, values) = twice.singular_value_form()?;
let (_, expected) = wta.singular_value_form()?;
        assert_eq!(form.states(), states);
        for tree in trees_up_to(4) {
            assert_near(form.value(&tree)?, wta.value(&tree)?, 1e-10);
        }
        for (state, &value) in values.iter().enumerate() {
            assert_near(value, expected[state], 1e-9);
            let alone = Wta::new(
                (0..states).map(|i| f64::from(i == state)).collect(),
                form.tensor()?,
                form.leaves().clone(),
            )?;
            assert_near(alone.inner(&alone)?, value, 1e-9);
        }
        assert_near(twice.truncate(1)?.distance(&form.leading(1)?)?, 0.0, 1e-6);
    }
}

#[test]
fn one_state_has_known_sums() -> Result<()> {
    assert_near(one_state(1.0, 1.0).inside(&[0; 11])?.1.exp(), 16796.0, 1e-8);
    let wta = one_state(0.4, 0.6);
    assert_near(wta.inner(&wta)?, 0.3835359751, 1e-10);
    assert_near(wta.singular_value_form()?.1[0], 0.6612060039, 1e-10);
    // Beyond the critical point some trees never end, and at it the sum is slow.
    assert_near(one_state(0.6, 0.4).total()?, 2.0 / 3.0, 1e-10);
    assert_near(one_state(0.5, 0.5).total()?, 1.0, 1e-5);
    assert!(one_state(0.4, 0.0).singular_value_form()?.1.is_empty());
    Ok(())
}

#[test]
fn large_inputs_neither_underflow_nor_overflow_the_stack() -> Result<()> {
    let comb = (0..200_000).fold(Tree::leaf(0), |tree, _| tree.join(&Tree::leaf(0)));
    assert_near(
        one_state(0.5, 0.5).log_value(&comb)?.1,
        400_001.0 * 0.5f64.ln(),
        1e-4,
    );
    let tiny = one_state(1e-9, 1e-9).chart(&[0; 90])?;
    let plain = one_state(1.0, 1.0).chart(&[0; 90])?;
    assert_near(
        tiny.log_total().1,
        plain.log_total().1 + 179.0 * 1e-9f64.ln(),
        1e-8,
    );
    assert_near(tiny.marginal(3..40), plain.marginal(3..40), 1e-12);
    Ok(())
}

#[test]
fn samples_follow_the_values_in_any_basis() -> Result<()> {
    let signed = random_wta(2, 5);
    let rules = signed.rules().map(|rule| BinaryRule {
        weight: 4.0 * rule.weight.abs(),
        ..rule
    });
    let wta = Wta::from_rules(
        vec![0.5, 2.0],
        rules.collect(),
        Matrix::from_vec(2, 2, vec![0.2, 0.0, 0.02, 0.15])?,
    )?;
    let sample = wta.minimize()?.sample(40_000, 1000, 1)?;
    for tree in trees_up_to(3) {
        let share = sample.iter().filter(|drawn| **drawn == tree).count() as f64 / 4e4;
        let expected = wta.value(&tree)? / wta.total()?;
        assert_near(share, expected, 4.0 * (expected / 4e4).sqrt() + 1e-4);
    }
    assert!(
        wta.sample(100, 2, 0)?
            .iter()
            .all(|tree| tree.leaves().count() <= 2)
    );
    Ok(())
}

#[test]
fn bad_input_is_refused() -> Result<()> {
    for wta in [one_state(1.0, 1.0), one_state(0.72, 0.72)] {
        let errors = [
            wta.total().err(),
            wta.distance(&wta).err(),
            wta.minimize().err(),
            wta.sample(1, 9, 0).err(),
        ];
        assert!(
            errors
                .iter()
                .all(|error| matches!(error, Some(Error::DivergentTrees { .. })))
        );
    }
    let wta = one_state(0.4, 0.6);
    assert!(matches!(
        wta.value(&Tree::leaf(1)),
        Err(Error::UnknownSymbol { .. })
    ));
    assert!(
        wta.inside(&[]).is_err()
            && wta.chart(&[1]).is_err()
            && wta.truncate(0).is_err()
            && wta.inner(&random_wta(1, 0)).is_err()
    );
    assert!(one_state(0.4, 0.0).sample(1, 9, 0).is_err());
    assert!(Wta::new(vec![1.0], Tensor::zeros(&[1, 1])?, Matrix::zeros(1, 1)?).is_err());
    assert!(
        Tree::from_postfix([Some(0), None]).is_err()
            && Tree::from_postfix([Some(0), Some(0)]).is_err()
            && Tree::from_postfix([]).is_err()
    );
    let json = serde_json::to_string(&sparse(&wta)).unwrap();
    assert_eq!(serde_json::from_str::<Wta>(&json).unwrap(), sparse(&wta));
    assert!(serde_json::from_str::<Wta>(&json.replace("\"left\":0", "\"left\":1")).is_err());
    Ok(())
}
