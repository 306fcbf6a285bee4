use polyad_decomp::TensorTrain;
use polyad_decomp::tensor_core::{Random, Real, Tensor, distance, inner, linalg};
use proptest::prelude::*;

use crate::cases::*;

fn random_train(shape: &[usize], rank: usize, seed: u64) -> TensorTrain {
    let mut random = Random::new(seed);
    let cut = |k: usize| {
        if k == 0 || k == shape.len() { 1 } else { rank }
    };
    TensorTrain::new(
        (0..shape.len())
            .map(|k| {
                random
                    .normal_tensor(&[cut(k), shape[k], cut(k + 1)])
                    .unwrap()
            })
            .collect(),
    )
    .unwrap()
}

fn check_bound<T: Real>(x: &Tensor<T>, bound: f64) {
    let fit = TensorTrain::params()
        .max_error(bound)
        .fit(x.view())
        .unwrap();
    let model = fit.model.reconstruct().unwrap();
    assert!(error(x, &model) <= bound);
    assert_reported(fit.error, x, &model);
}

proptest! {
    #![proptest_config(config(100))]


    #[test]
    fn planted_ranks_come_back(shape in shape(), rank in 1..4usize, seed: u64) {
        let x = random_train(&shape, rank, seed).reconstruct()?;
        let fit = TensorTrain::params().max_error(1e-10).fit(x.view())?;
        prop_assert!(fit.error < 1e-12 && fit.model.ranks().iter().all(|&found| found <= rank));
        prop_assert!(
            TensorTrain::params()
                .ranks(vec![rank; shape.len() - 1])
                .fit(x.view())?
                .error
                < 1e-11
        );
        for (cut, spectrum) in fit.model.spectra()?.iter().enumerate() {
            assert_close(
                spectrum,
                &linalg::svd(x.view().as_matrix(cut + 1)?)?.values[..spectrum.len()],
                1e-10,
            );
        }
        assert_round_trip(&fit.model);
    }

    #[test]
    fn max_error_is_never_exceeded(
        shape in shape(),
        seed: u64,
        noise in -13.0..0.0,
        bound in -13.0..0.0,
    ) {
        let x = noisy(
            &random_train(&shape, 2, seed).reconstruct()?,
            10f64.powf(noise),
            seed,
        );
        check_bound(&x, 10f64.powf(bound));
        check_bound(&x.cast::<f32>(), 10f64.powf(bound * 0.4));

        let train = random_train(&shape, 2, seed)
            .sum(&random_train(&shape, 3, !seed).scale(10f64.powf(noise))?)?;
        let fit = TensorTrain::params()
            .max_error(10f64.powf(bound))
            .round(&train)?;
        prop_assert!(
            error(&train.reconstruct()?, &fit.model.reconstruct()?) <= 10f64.powf(bound) + 1e-14
        );
        assert_reported(fit.error, &train.reconstruct()?, &fit.model.reconstruct()?);
    }

    #[test]
    fn arithmetic_matches_the_dense_tensors(shape in shape(), seed: u64) {
        let a = random_train(&shape, 2, seed);
let b = random_train(&shape, 3, !seed);
        let x = a.reconstruct()?;
let y = b.reconstruct()?;
        let size = x.view().norm() + y.view().norm();
        prop_assert!(
            error(
                &Tensor::from_fn(&shape, |i| x[i] + y[i])?,
                &a.sum(&b)?.reconstruct()?
            ) < 1e-12
        );
        prop_assert!((a.inner(&b)? - inner(x.view(), y.view())?).abs() < 1e-12 * size * size);
        prop_assert!((a.distance(&b)? - distance(x.view(), y.view())?).abs() < 1e-12 * size);
        let index = x.view().index_at(seed as usize % x.len());
        prop_assert!((a.get(&index).unwrap() - x[&index]).abs() < 1e-12 * size);
        prop_assert_eq!(a.get(&shape), None);
    }
}

#[test]
fn a_train_too_large_to_expand_still_has_a_norm_and_tiny_differences() {
    let ones = TensorTrain::new(vec![Tensor::from_fn(&[1, 4, 1], |_| 1.0).unwrap(); 600]).unwrap();
    assert_eq!(ones.norm().unwrap().log2().round(), 600.0);
    assert_fails(ones.inner(&ones), "beyond the range");
    assert_fails(ones.reconstruct(), "more than this machine can give");

    let a = random_train(&[3; 40], 3, 0);
    let gap = a.distance(&a.scale(1.0 + 1e-11).unwrap()).unwrap() / a.norm().unwrap();
    assert!((gap / 1e-11 - 1.0).abs() < 1e-2, "{gap}");
}

#[test]
fn ranks_may_include_the_ends_and_are_lowered_to_what_fits() {
    let x = planted_tucker(&[3, 4, 2], &[3, 4, 2], 0);
    assert_eq!(
        TensorTrain::params()
            .ranks([1, 9, 9, 1])
            .fit(x.view())
            .unwrap()
            .model
            .ranks(),
        [3, 2]
    );
    assert_fails(
        TensorTrain::params().ranks([2, 2, 2]).fit(x.view()),
        "3 ranks were given",
    );
    assert_fails(
        TensorTrain::new(vec![x.clone(), x]),
        "core 0 needs three modes, the first of size 1",
    );
    let x = noisy(
        &random_train(&[12, 10, 12], 3, 1).reconstruct().unwrap(),
        0.05,
        1,
    );
    assert_eq!(
        TensorTrain::params().fit(x.view()).unwrap().model.ranks(),
        [3, 3]
    );
}

#[test]
fn many_short_modes_do_not_pass_for_noise() {
    let x = Tensor::from_fn(&[4096], |i| (i[0] as f64 / 137.0).sin())
        .unwrap()
        .reshape(&[2; 12])
        .unwrap();
    assert_eq!(
        TensorTrain::params().fit(x.view()).unwrap().model.ranks(),
        [2; 11]
    );
}
