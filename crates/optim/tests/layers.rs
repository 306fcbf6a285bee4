//! Layers, losses and Adam, against finite differences and known answers.

use polyad_optim::{
    Activation, Adam, Layer, Mlp, Weights, gradient_error, softmax_cross_entropy, squared_error,
};
use polyad_tensor_core::{Error, Matrix, Random};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Central differences with a step of 1e-5 are good to about 1e-9 on these losses.
const TOLERANCE: f64 = 1e-7;

fn row(values: &[f64]) -> Matrix {
    Matrix::from_vec(1, values.len(), values.to_vec()).unwrap()
}

fn check_gradients(mlp: &Mlp, inputs: &Matrix, groups: &[u32], loss: impl Fn(&mut Matrix) -> f64) {
    let value = |mlp: &Mlp, inputs: &Matrix| {
        loss(
            &mut mlp
                .forward(inputs.clone(), groups)
                .unwrap()
                .outputs()
                .clone(),
        )
    };
    let trace = mlp.forward(inputs.clone(), groups).unwrap();
    let mut slopes = trace.outputs().clone();
    let mut gradient = mlp.zeroed();
    loss(&mut slopes);
    let in_inputs = mlp.backward(&trace, slopes, &mut gradient).unwrap();
    assert!(gradient_error(mlp, &gradient, |mlp| value(mlp, inputs)) < TOLERANCE);
    assert!(gradient_error(inputs, &in_inputs, |inputs| value(mlp, inputs)) < TOLERANCE);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]


    #[test]
    fn a_batch_has_the_outputs_and_gradients_of_its_rows(
        sizes in prop::collection::vec(1..5usize, 2..5),
        groups in prop::collection::vec(0..3u32, 1..6),
        last in prop::sample::select(vec![Activation::Linear, Activation::Tanh]),
        seed: u64,
    ) {
        let random = &mut Random::new(seed);
        let mut mlp = Mlp::random(&sizes, 3, last, random).unwrap();
        for matrix in mlp.matrices_mut() {
            matrix.as_mut_slice().fill_with(|| 0.5 * random.normal());
        }
        let inputs = random.normal_matrix(groups.len(), mlp.inputs()).unwrap();
        let trace = mlp.forward(inputs.clone(), &groups).unwrap();
        for (i, &group) in groups.iter().enumerate() {
            let alone = mlp.apply(inputs.row(i), group);
            prop_assert!(
                alone
                    .iter()
                    .zip(trace.outputs().row(i))
                    .all(|(a, b)| (a - b).abs() < 1e-13)
            );
        }

        let targets = random.normal_matrix(groups.len(), mlp.outputs()).unwrap();
        let classes: Vec<_> = (0..groups.len())
            .map(|i| (i % mlp.outputs()) as u32)
            .collect();
        check_gradients(&mlp, &inputs, &groups, |outputs| {
            squared_error(outputs, &targets)
        });
        check_gradients(&mlp, &inputs, &groups, |outputs| {
            softmax_cross_entropy(outputs, &classes)
        });
    }
}

#[test]
fn the_activation_is_tanh_at_any_scale() {
    let layer = Layer::new(row(&[1.0]), row(&[0.0]), Activation::Tanh).unwrap();
    for x in [-1e300, -800.0, -2.0, 0.0, 1e-9, 0.3, 800.0, 1e300] {
        assert!((layer.apply(&[x], 0)[0] - f64::tanh(x)).abs() < 1e-15);
    }
}

#[test]
fn cross_entropy_survives_a_probability_that_underflows() {
    assert_eq!(
        softmax_cross_entropy(&mut row(&[2000.0, 0.0]), &[1]),
        2000.0
    );
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let random = &mut Random::new(0);
    let mut layer = |sizes, groups| Layer::random(sizes, groups, Activation::Tanh, random);
    assert!(layer([0, 2], 1).is_err() && layer([2, 2], 0).is_err());
    let first = layer([2, 3], 1).unwrap();
    assert!(Mlp::new(vec![first.clone(), layer([2, 3], 1).unwrap()]).is_err());
    assert!(Mlp::new(vec![first.clone(), layer([3, 3], 2).unwrap()]).is_err());
    assert!(matches!(
        Mlp::new(Vec::new()),
        Err(Error::NoOperands { .. })
    ));

    let mlp = Mlp::new(vec![first]).unwrap();
    assert!(mlp.forward(row(&[1.0]), &[]).is_err());
    assert!(mlp.forward(row(&[1.0, 2.0]), &[0, 0]).is_err());
    assert!(mlp.forward(row(&[1.0, 2.0]), &[1]).is_err());
}

#[test]
fn the_first_step_of_adam_is_the_rate_whatever_the_slope() {
    let mut x = row(&[0.0; 3]);
    let mut gradient = row(&[1e4, -0.1, 0.0]);
    Adam::new(0.5).step(&mut x, &mut gradient);
    x.add_scaled(-1.0, &row(&[-0.5, 0.5, 0.0]));
    assert!(x.as_slice().iter().all(|gap| gap.abs() < 1e-6));
    assert_eq!(gradient, row(&[0.0; 3]));
}

#[test]
fn adam_shortens_long_gradients_and_skips_those_that_are_not_finite() {
    let end = |mut adam: Adam, gradients: &[[f64; 2]]| {
        let mut x = row(&[0.0; 2]);
        gradients
            .iter()
            .for_each(|gradient| adam.step(&mut x, &mut row(gradient)));
        x
    };
    let plain = end(Adam::new(0.1), &[[1.0, -1.0], [3.0, 4.0]]);
    assert_eq!(
        end(Adam::new(0.1).clip(5.0), &[[1.0, -1.0], [24.0, 32.0]]),
        plain
    );
    assert_eq!(
        end(Adam::new(0.1), &[[1.0, -1.0], [f64::NAN, 1.0], [3.0, 4.0]]),
        plain
    );
}
