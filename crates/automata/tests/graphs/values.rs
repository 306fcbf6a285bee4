use polyad_automata::tensor_core::{Matrix, Random, Tensor};
use polyad_automata::{Graph, Gwm, Result, Tree, Wa, Wta};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{assert_close, assert_refused, config};

fn draw(random: &mut Random, n: usize, order: usize) -> Tensor {
    random
        .normal_tensor(&vec![n; order])
        .unwrap()
        .rescale((n as f64).powf(-0.5 * (order as f64 - 1.0)))
        .unwrap()
}

fn automaton(random: &mut Random, n: usize) -> Wa {
    Wa::new(
        draw(random, n, 1).into_vec(),
        (0..3).map(|_| draw(random, n, 2).into_matrix()).collect(),
        draw(random, n, 1).into_vec(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn a_path_has_the_value_of_its_string(
        seed: u64,
        n in 1..6usize,
        string in vec(0..3u32, 0..12),
    ) {
        let wa = automaton(&mut Random::new(seed), n);
        assert_close(
            Gwm::from_wa(&wa)?.value(&Graph::path(3, &string)?)?,
            wa.value(&string)?,
            1e-12,
        );
    }

    #[test]
    fn a_cycle_has_the_trace_of_its_matrices(
        seed: u64,
        n in 1..6usize,
        string in vec(0..3u32, 1..12),
    ) {
        let wa = automaton(&mut Random::new(seed), n);
        let product = string
            .iter()
            .try_fold(Matrix::identity(n)?, |product, &symbol| {
                product
                    .view()
                    .matmul(wa.transitions()[symbol as usize].view())
            })?;
        assert_close(
            Gwm::from_wa(&wa)?.value(&Graph::cycle(&string)?)?,
            product.diagonal().iter().sum(),
            1e-12,
        );
    }

    #[test]
    fn a_tree_has_the_value_of_its_tree_automaton(
        seed: u64,
        n in 1..5usize,
        leaves in vec(0..3u32, 1..12),
    ) {
        let mut random = Random::new(seed);
        let wta = Wta::new(
            draw(&mut random, n, 1).into_vec(),
            draw(&mut random, n, 3),
            random.normal_matrix(3, n)?,
        )?;
        let mut forest = Vec::from_iter(leaves.into_iter().map(Tree::leaf));
        while forest.len() > 1 {
            let at = random.below(forest.len() - 1);
            let right = forest.remove(at + 1);
            forest[at] = forest[at].clone().join(&right);
        }
        assert_close(
            Gwm::from_wta(&wta)?.value(&Graph::tree(3, &forest[0])?)?,
            wta.value(&forest[0])?,
            1e-12,
        );
    }

    #[test]
    fn gradients_equal_central_differences(seed: u64, edges in vec([0..4usize, 0..4usize], 1..5)) {
        let graph = Graph::by_degree(4, &edges)?;
let mut random = Random::new(seed);
        let model = Gwm::new((0..9).map(|degree| draw(&mut random, 2, degree)).collect())?;
        let (value, gradient) = model.gradient(&graph)?;
let (log, log_gradient) = model.log_gradient(&graph)?;
        assert_close(log.exp(), value.abs(), 1e-12);
        for &label in graph.labels() {
            let entry = random.below(1 << label);
let label = label as usize;
            let moved = |step: f64| {
                let mut tensors = model.tensors().to_vec();
                tensors[label].as_mut_slice()[entry] += step;
                Gwm::new(tensors)?.value(&graph)
            };
            let slope = gradient[label].as_slice()[entry];
            assert_close(slope, (moved(1e-5)? - moved(-1e-5)?) / 2e-5, 1e-7);
            assert_close(log_gradient[label].as_slice()[entry] * value, slope, 1e-10);
        }
    }
}

#[test]
fn a_long_path_has_a_log_value_and_its_gradient() -> Result<()> {
    let wa = Wa::new(
        vec![1.0, 0.0],
        vec![Matrix::from_vec(2, 2, vec![3.0, 1.0, 1.0, 3.0])?],
        vec![-1.0, -1.0],
    )?;
    let model = Gwm::from_wa(&wa)?;
    let path = Graph::path(1, &[0; 20_000])?;
    let (sign, log) = model.log_value(&path)?;
    assert_close(sign * log, -20_000.0 * 4f64.ln(), 1e-12);
    assert_close(
        model.log_gradient(&path)?.1[0].as_slice().iter().sum(),
        10_000.0,
        1e-10,
    );
    assert_refused(model.value(&path), "beyond the range");
    assert_eq!(
        Gwm::from_wa(&Wa::new(vec![], vec![Matrix::zeros(0, 0)?], vec![])?)?.value(&path)?,
        0.0
    );
    Ok(())
}

#[test]
fn a_grid_keeps_its_directions() -> Result<()> {
    // The first state passes east and the second south, each through its own matrix.
    let mut random = Random::new(0);
    let across = automaton(&mut random, 3);
    let down = automaton(&mut random, 3);
    let cell = |c: usize| {
        Tensor::from_fn(&[3; 4], |i| {
            down.transitions()[c][[i[0], i[2]]] * across.transitions()[c][[i[3], i[1]]]
        })
    };
    let borders = [
        down.initial(),
        across.terminal(),
        down.terminal(),
        across.initial(),
    ]
    .map(|border| Tensor::from_vec(&[3], border.to_vec()));
    let model = Gwm::new((0..3).map(cell).chain(borders).collect::<Result<_, _>>()?)?;
    let expected = across.value(&[0, 1, 2])?
        * across.value(&[2, 2, 0])?
        * down.value(&[0, 2])?
        * down.value(&[1, 2])?
        * down.value(&[2, 0])?;
    assert_close(
        model.value(&Graph::grid(3, 3, &[0, 1, 2, 2, 2, 0])?)? / expected,
        1.0,
        1e-10,
    );
    Ok(())
}

#[test]
fn the_chessboard_has_its_tilings_and_independent_sets() -> Result<()> {
    let edges = (0..64).flat_map(|v| {
        [
            (v % 8 < 7).then_some([v, v + 1]),
            (v < 56).then_some([v, v + 8]),
        ]
    });
    let board = Graph::by_degree(64, &Vec::from_iter(edges.flatten()))?;
    let model = |entry: fn(&[usize]) -> bool| {
        let vertices = (0..5)
            .map(|degree| Tensor::from_fn(&vec![2; degree], |states| f64::from(entry(states))));
        Gwm::new(
            vertices
                .chain([Tensor::from_vec(&[2, 2], vec![1.0, 1.0, 1.0, 0.0])])
                .collect::<Result<_, _>>()?,
        )
    };
    assert_eq!(
        model(|states| states.iter().sum::<usize>() == 1)?.value(&board)?,
        12_988_816.0
    );
    assert_eq!(
        model(|states| states.iter().all(|&state| state == states[0]))?
            .value(&board.subdivide(5))?,
        660_647_962_955.0
    );
    Ok(())
}

#[test]
fn bad_graphs_and_models_are_refused() -> Result<()> {
    let pair = |edges: &[_]| Graph::new(&[1, 2], vec![0, 1], edges);
    assert_refused(pair(&[[(0, 0), (1, 0)]]), "port 1 of vertex 1 is left open");
    assert_refused(
        pair(&[[(0, 0), (1, 0)], [(1, 1), (0, 0)]]),
        "port 0 of vertex 0 is used twice, by edges 0 and 1",
    );
    assert_refused(pair(&[[(0, 1), (1, 0)]]), "has arity 1");
    assert_refused(pair(&[[(2, 0), (1, 0)]]), "ends at vertex 2");
    assert_refused(Graph::new(&[usize::MAX], vec![0], &[]), "limit of 32");
    assert_refused(Graph::new(&[0], vec![1], &[]), "outside the alphabet");
    assert_refused(Graph::by_degree(1, &[[0, 1]]), "ends at vertex 1");
    assert_refused(Graph::cycle(&[]), "at least one vertex");
    assert_refused(Graph::grid(1, 0, &[0]), "width");
    assert_refused(Gwm::new(vec![Tensor::zeros(&[2, 3])?]), "every side");
    assert_refused(
        Gwm::new(vec![Tensor::zeros(&[2; 3])?])?.value(&Graph::cycle(&[0])?),
        "has 2 ports, but its label 0 has arity 3",
    );

    let clique = Graph::by_degree(
        17,
        &Vec::from_iter((0..17).flat_map(|a| (0..a).map(move |b| [a, b]))),
    )?;
    let model = Gwm::new(
        (0..17)
            .map(|degree| Tensor::zeros(&vec![2; degree]))
            .collect::<Result<_, _>>()?,
    )?;
    assert_refused(model.value(&clique), "too wide");
    Ok(())
}
