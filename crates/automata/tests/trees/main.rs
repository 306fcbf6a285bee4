//! Tree automata and grammars, against enumeration and planted answers.

mod grammar;
mod learning;
mod wta;

use polyad_automata::tensor_core::{Matrix, Random, Tensor};
use polyad_automata::{Tree, Wta};

/// An automaton on two symbols with weights of both signs, small enough to converge.
fn random_wta(states: usize, seed: u64) -> Wta {
    let mut random = Random::new(seed);
    let mut weight = |scale: f64| scale * (2.0 * random.uniform() - 1.0) / states as f64;
    let tensor = Tensor::from_fn(&[states; 3], |_| weight(0.3)).unwrap();
    let leaves = Matrix::from_fn(2, states, |_, _| weight(0.3)).unwrap();
    Wta::new((0..states).map(|_| weight(3.0)).collect(), tensor, leaves).unwrap()
}

fn one_state(branch: f64, leaf: f64) -> Wta {
    Wta::new(
        vec![1.0],
        Tensor::from_vec(&[1; 3], vec![branch]).unwrap(),
        Matrix::from_vec(1, 1, vec![leaf]).unwrap(),
    )
    .unwrap()
}

fn sparse(wta: &Wta) -> Wta {
    Wta::from_rules(
        wta.root().to_vec(),
        wta.rules().collect(),
        wta.leaves().clone(),
    )
    .unwrap()
}

/// Every tree with these leaves.
fn trees_of(symbols: &[u32]) -> Vec<Tree> {
    if let [symbol] = symbols {
        return vec![Tree::leaf(*symbol)];
    }
    let mut trees = Vec::new();
    for cut in 1..symbols.len() {
        for left in trees_of(&symbols[..cut]) {
            trees.extend(
                trees_of(&symbols[cut..])
                    .iter()
                    .map(|right| left.clone().join(right)),
            );
        }
    }
    trees
}

/// Every tree on two symbols with up to `leaves` leaves.
fn trees_up_to(leaves: u32) -> Vec<Tree> {
    (1..=leaves)
        .flat_map(|len| {
            (0..1u32 << len)
                .flat_map(move |bits| trees_of(&Vec::from_iter((0..len).map(|i| bits >> i & 1))))
        })
        .collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not {expected}"
    );
}
