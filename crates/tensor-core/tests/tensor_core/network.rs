//! Networks against the sum over all values of all indices.

use polyad_tensor_core::network::{Search, Strategy, TensorNetwork};
use polyad_tensor_core::{Error, Random, Tensor, TensorRef, contract, distance};
use proptest::prelude::*;

/// The result, and the gradients of the sum of its entries.
fn naive(network: &TensorNetwork, operands: &[Tensor]) -> (Tensor, Vec<Tensor>) {
    let pick = |indices: &[usize], from: &[usize]| {
        Vec::from_iter(indices.iter().map(|&index| from[index]))
    };
    let mut value = Tensor::zeros(&pick(network.output(), network.sizes())).unwrap();
    let mut gradients = Vec::from_iter(
        operands
            .iter()
            .map(|operand| Tensor::zeros(operand.shape()).unwrap()),
    );
    let carried = |index: usize| {
        network
            .operands()
            .iter()
            .any(|indices| indices.contains(&index))
    };
    let ranges = Vec::from_iter(
        network
            .sizes()
            .iter()
            .enumerate()
            .map(|(index, &size)| if carried(index) { size } else { 1 }),
    );
    Tensor::from_fn(&ranges, |at| {
        let places = Vec::from_iter(network.operands().iter().map(|indices| pick(indices, at)));
        let without = |skipped: usize| {
            (0..operands.len())
                .filter(|&k| k != skipped)
                .map(|k| operands[k][&places[k]])
                .product::<f64>()
        };
        value[pick(network.output(), at)] += without(usize::MAX);
        (0..operands.len()).for_each(|k| gradients[k][&places[k]] += without(k));
        0.0
    })
    .unwrap();
    (value, gradients)
}

fn draw(network: &TensorNetwork, random: &mut Random) -> Vec<Tensor> {
    let shape =
        |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| network.sizes()[index]));
    network
        .operands()
        .iter()
        .map(|indices| random.normal_tensor(&shape(indices)).unwrap())
        .collect()
}

fn views(tensors: &[Tensor]) -> Vec<TensorRef<'_>> {
    tensors.iter().map(Tensor::view).collect()
}

#[track_caller]
fn assert_close(found: &Tensor, expected: &Tensor) {
    assert!(
        distance(found.view(), expected.view()).unwrap() <= 1e-10 * (1.0 + expected.view().norm())
    );
}

fn check(network: &TensorNetwork, random: &mut Random) {
    let operands = draw(network, random);
    let (value, gradients) = naive(network, &operands);
    for strategy in [Strategy::Auto, Strategy::Greedy, Strategy::Rows] {
        let plan = Search::default()
            .strategy(strategy)
            .uses(10_000)
            .plan(network);
        assert_close(
            &plan
                .contract(&views(&operands))
                .unwrap()
                .into_tensor()
                .unwrap(),
            &value,
        );
        let found = plan.gradients(&views(&operands)).unwrap();
        assert_close(&found.value.into_tensor().unwrap(), &value);
        for (found, expected) in found.operands.into_iter().zip(&gradients) {
            assert_close(&found.into_tensor().unwrap(), expected);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]


    /// Diagonals, indices on one or many operands, scalars and separate parts all arise.
    #[test]
    fn any_network_and_its_gradients_equal_the_naive_sum(seed: u64, count in 1..8usize) {
        let mut random = Random::new(seed);
        let sizes = Vec::from_iter((0..6).map(|_| 1 + random.below(4)));
        let operands = Vec::from_iter(
            (0..count).map(|_| Vec::from_iter((0..random.below(5)).map(|_| random.below(6)))),
        );
        let mut output = Vec::from_iter((0..6).filter(|index| {
            operands.iter().flatten().any(|other| other == index) && random.below(3) == 0
        }));
        random.shuffle(&mut output);
        check(
            &TensorNetwork::new(sizes, operands, output).unwrap(),
            &mut random,
        );
    }
}

#[test]
fn tiled_steps_equal_the_naive_sum() {
    let check = |sizes: &[usize], a: &[usize], b: &[usize], output: &[usize]| {
        check(
            &TensorNetwork::new(
                sizes.to_vec(),
                vec![a.to_vec(), b.to_vec()],
                output.to_vec(),
            )
            .unwrap(),
            &mut Random::new(0),
        );
    };
    check(&[3, 17, 19, 5, 4], &[1, 0, 3, 2], &[2, 4, 0, 1], &[4, 0, 3]);
    check(&[3, 21, 23, 5, 4], &[3, 1, 0, 2], &[4, 0, 3], &[2, 4, 0, 1]);
    check(&[70_000], &[0], &[0], &[]);
}

#[test]
fn a_threaded_step_on_strided_operands_equals_the_pairwise_contraction() {
    let network = TensorNetwork::new(
        vec![40, 30, 50, 20, 9],
        vec![vec![0, 1, 2, 3], vec![3, 4, 1]],
        vec![0, 2, 4],
    )
    .unwrap();
    let mut random = Random::new(0);
    let a: Tensor = random.normal_tensor(&[20, 50, 30, 40]).unwrap();
    let b: Tensor = random.normal_tensor(&[20, 9, 30]).unwrap();
    let a = a.view().permute(&[3, 2, 1, 0]).unwrap();
    assert_close(
        &network
            .plan()
            .contract(&[a, b.view()])
            .unwrap()
            .into_tensor()
            .unwrap(),
        &contract(a, b.view(), &[(1, 2), (3, 0)]).unwrap(),
    );
}

#[test]
fn long_products_stay_in_range_in_both_precisions() {
    let count = 20_000;
    let plan = TensorNetwork::new(vec![2], vec![vec![0]; count], vec![])
        .unwrap()
        .plan();
    for entry in [1e30, 1e-30] {
        let x = Tensor::from_vec(&[2], vec![entry; 2]).unwrap();
        let single = x.cast::<f32>();
        let expected = 2f64.ln() + count as f64 * f64::ln(entry);
        assert!(
            (plan.contract(&vec![x.view(); count]).unwrap().log_value().1 / expected - 1.0).abs()
                < 1e-12
        );
        assert!(
            (plan
                .contract(&vec![single.view(); count])
                .unwrap()
                .log_value()
                .1
                / expected
                - 1.0)
                .abs()
                < 1e-6
        );
    }
    let x = Tensor::from_vec(&[2], vec![2.0; 2]).unwrap();
    assert!(matches!(
        plan.contract(&vec![x.view(); count]).unwrap().into_tensor(),
        Err(Error::Overflow { .. })
    ));
}

#[test]
fn a_network_too_wide_is_refused_with_its_width() {
    // A matrix on each pair of 120 indices.
    let pairs = Vec::from_iter((0..120).flat_map(|i| (0..i).map(move |j| vec![i, j])));
    let x = Tensor::<f64>::zeros(&[2, 2]).unwrap();
    let operands = vec![x.view(); pairs.len()];
    let error = TensorNetwork::new(vec![2; 120], pairs, vec![])
        .unwrap()
        .plan()
        .contract(&operands)
        .unwrap_err();
    assert!(
        matches!(
            error,
            Error::TooWide {
                log2_width: 80.0..,
                ..
            }
        ),
        "{error}"
    );
    assert!(error.to_string().contains("2^"));
}

#[test]
fn bad_networks_and_operands_are_refused() {
    let new = |operand: &[usize], output: &[usize]| {
        TensorNetwork::new(vec![2, 3, 0], vec![operand.to_vec()], output.to_vec())
    };
    for refused in [
        new(&[3], &[]),
        new(&[2], &[]),
        new(&[0], &[0, 0]),
        new(&[0], &[1]),
    ] {
        assert!(matches!(refused, Err(Error::BadIndex { .. })));
    }
    assert!(matches!(
        TensorNetwork::new(vec![], vec![], vec![]),
        Err(Error::NoOperands { .. })
    ));
    let plan = new(&[0], &[]).unwrap().plan();
    let x = Tensor::from_vec(&[3], vec![0.0, 1.0, f64::NAN]).unwrap();
    assert!(matches!(
        plan.contract::<f64>(&[]),
        Err(Error::OperandCount { .. })
    ));
    assert!(matches!(
        plan.contract(&[x.view()]),
        Err(Error::OperandShape { .. })
    ));
    assert!(matches!(
        plan.contract(&[x.view().slice(0, 1..3).unwrap()]),
        Err(Error::NonFinite { .. })
    ));
}

#[test]
fn wide_matrices_contract_in_every_layout() {
    let mut random = Random::new(0);
    for (left, right) in [
        ([0, 1], [1, 2]),
        ([1, 0], [1, 2]),
        ([0, 1], [2, 1]),
        ([1, 0], [2, 1]),
    ] {
        let sizes = vec![40, 17, 23];
        let [a, b]: [Tensor; 2] = [left, right].map(|layout| {
            random
                .normal_tensor(&layout.map(|index| sizes[index]))
                .unwrap()
        });
        let plan = TensorNetwork::new(sizes, vec![left.to_vec(), right.to_vec()], vec![0, 2])
            .unwrap()
            .plan();
        let found = plan
            .contract(&[a.view(), b.view()])
            .unwrap()
            .into_tensor()
            .unwrap();
        for (i, k) in (0..40).flat_map(|i| (0..23).map(move |k| (i, k))) {
            let expected: f64 = (0..17)
                .map(|j| {
                    a[left.map(|index| [i, j, k][index])] * b[right.map(|index| [i, j, k][index])]
                })
                .sum();
            assert!((found[[i, k]] - expected).abs() < 1e-12);
        }
    }
}
