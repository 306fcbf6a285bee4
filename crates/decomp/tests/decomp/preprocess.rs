//! Centring and scaling against plain loops.

use polyad_decomp::Preprocessing;
use polyad_decomp::tensor_core::{Random, Tensor};
use proptest::prelude::*;

use crate::cases::config;

const SHAPE: [usize; 3] = [7, 5, 6];

/// Readings whose level and unit depend on mode 1, with this share of gaps.
fn readings(gaps: f64, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let reading = |i: &[usize]| match random.uniform() < gaps {
        true => f64::NAN,
        false => (3.0 + random.normal()) * (1 + i[1] * i[1]) as f64,
    };
    Tensor::from_fn(&SHAPE, reading).unwrap()
}

/// The mean of `term` over the readings that share the indices of `at` in these `modes`.
fn mean_with(x: &Tensor, at: &[usize], modes: &[usize], term: fn(f64) -> f64) -> f64 {
    let mut terms = Vec::new();
    for (position, &value) in x.as_slice().iter().enumerate() {
        let index = x.view().index_at(position);
        if !value.is_nan() && modes.iter().all(|&mode| index[mode] == at[mode]) {
            terms.push(term(value));
        }
    }
    terms.iter().sum::<f64>() / terms.len() as f64
}

fn check_close(found: &Tensor, expected: &Tensor) {
    assert_eq!(found.shape(), expected.shape());
    for (a, b) in found.as_slice().iter().zip(expected.as_slice()) {
        assert!(
            (a - b).abs() < 1e-8 || (a.is_nan() && b.is_nan()),
            "{a} {b}"
        );
    }
}

fn subset() -> impl Strategy<Value = Vec<usize>> {
    prop::sample::subsequence(vec![0, 1, 2], 0..=3)
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn means_are_zero_and_root_mean_squares_one(center in subset(), scale in subset(), seed: u64) {
        let x = readings(0.1 * (seed % 2) as f64, seed);
        let preprocessing = Preprocessing::fit(x.view(), &center, &scale).unwrap();
        let y = preprocessing.apply(x.view()).unwrap();
        let are_apart = center.iter().all(|mode| !scale.contains(mode));
        for position in (0..y.len()).filter(|&position| !y.as_slice()[position].is_nan()) {
            let at = y.view().index_at(position);
            for &mode in &center {
                let others = [(mode + 1) % 3, (mode + 2) % 3];
                prop_assert!(mean_with(&y, &at, &others, |value| value).abs() < 1e-9);
            }
            for &mode in scale.iter().filter(|_| are_apart) {
                prop_assert!((mean_with(&y, &at, &[mode], |value| value * value) - 1.0).abs() < 1e-9);
            }
            prop_assert!((preprocessing.undo_at(&at, y[&at]).unwrap() - x[&at]).abs() < 1e-9);
        }
        check_close(&preprocessing.undo(y.view()).unwrap(), &x);
        let text = serde_json::to_string(&preprocessing).unwrap();
        prop_assert_eq!(serde_json::from_str::<Preprocessing>(&text).unwrap(), preprocessing);
    }

    #[test]
    fn training_slices_come_out_the_same_as_new_ones(
        center in subset(), scale in subset(), mode in 0..3usize, seed: u64,
    ) {
        let x = readings(0.1 * (seed % 2) as f64, seed);
        let preprocessing = Preprocessing::fit(x.view(), &center, &scale).unwrap();
        let all = preprocessing.apply(x.view()).unwrap();
        let two = x.view().take(mode, &[3, 1]).unwrap();
        let for_two = preprocessing.for_new_slices(two.view(), mode).unwrap();
        check_close(&for_two.apply(two.view()).unwrap(), &all.view().take(mode, &[3, 1]).unwrap());
    }
}

#[test]
fn new_samples_get_the_training_means_and_scales() {
    let x = readings(0.2, 1);
    let new = readings(0.2, 2);
    let mean = |at: &[usize]| mean_with(&x, at, &[1, 2], |value| value);
    let centred = Tensor::from_fn(&SHAPE, |at| x[at] - mean(at)).unwrap();
    let scale = |at: &[usize]| mean_with(&centred, at, &[1], |value| value * value).sqrt();

    let preprocessing = Preprocessing::fit(x.view(), &[0], &[1]).unwrap();
    let for_new = preprocessing.for_new_slices(new.view(), 0).unwrap();
    let expected = Tensor::from_fn(&SHAPE, |at| (new[at] - mean(at)) / scale(at)).unwrap();
    check_close(&for_new.apply(new.view()).unwrap(), &expected);
    let offsets = Tensor::from_fn(&SHAPE[1..], |at| mean(&[0, at[0], at[1]])).unwrap();
    check_close(&preprocessing.offsets(0).unwrap().unwrap(), &offsets);
    assert!(!preprocessing.is_slicewise(0) && preprocessing.is_slicewise(2));
}

#[test]
fn constant_and_empty_slices_give_no_nan_at_any_magnitude() {
    for unit in [1e-200, 1.0, 1e200] {
        let plain = readings(0.0, 3);
        let entry = |at: &[usize]| match at[1] {
            0 => 0.1 * unit,
            1 => 0.0,
            2 => f64::NAN,
            _ => plain[at] * unit,
        };
        let x = Tensor::from_fn(&SHAPE, entry).unwrap();
        for scale in [&[1][..], &[1, 2]] {
            let preprocessing = Preprocessing::fit(x.view(), &[0], scale).unwrap();
            let y = preprocessing.apply(x.view()).unwrap();
            assert!(y.view().slice(1, 0..2).unwrap().norm() < 1e-12);
            let means = preprocessing.undo(Tensor::<f64>::zeros(&SHAPE).unwrap().view());
            assert!(means.unwrap().view().iter().all(|it| it.abs() < 1e3 * unit));
        }
    }
}

#[test]
fn bad_input_is_an_error() {
    let mut x = readings(0.0, 4);
    assert!(Preprocessing::fit(x.view(), &[3], &[]).is_err());
    let preprocessing = Preprocessing::fit(x.view(), &[0], &[1]).unwrap();
    let narrower = x.view().slice(1, 0..4).unwrap();
    assert!(preprocessing.for_new_slices(narrower, 0).is_err());
    assert_eq!(preprocessing.undo_at(&[7, 0, 0], 0.0), None);
    x[[1, 2, 3]] = f64::INFINITY;
    let error = Preprocessing::fit(x.view(), &[0], &[]).unwrap_err();
    assert!(error.to_string().contains("[1, 2, 3]"));
    let zero_scale = r#"{"V1": {"shape": [1], "means": [null], "scales": [[0.0]]}}"#;
    assert!(serde_json::from_str::<Preprocessing>(zero_scale).is_err());
}
