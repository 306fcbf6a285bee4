use polyad_decomp::tensor_core::Stop;
use polyad_decomp::tensor_core::{Random, Tensor, distance};
use polyad_decomp::{Cp, RobustPca};
use proptest::prelude::*;

use crate::cases::*;

/// A tensor of low rank, and a copy with this `share` of outliers up to `size` times its mean
/// magnitude.
fn corrupt(
    shape: &[usize],
    rank: usize,
    share: f64,
    size: f64,
    random: &mut Random,
) -> (Tensor, Tensor) {
    let factors = shape
        .iter()
        .map(|&size| random.normal_matrix(size, rank).unwrap())
        .collect();
    let low: Tensor = Cp::new(vec![1.0; rank], factors)
        .unwrap()
        .reconstruct()
        .unwrap();
    let reach =
        size * low.as_slice().iter().map(|entry| entry.abs()).sum::<f64>() / low.len() as f64;
    let x = Tensor::from_fn(shape, |index| {
        low[index]
            + if random.uniform() < share {
                reach * (2.0 * random.uniform() - 1.0)
            } else {
                0.0
            }
    })
    .unwrap();
    (low, x)
}

fn error(model: &Cp, low: &Tensor) -> f64 {
    distance(model.reconstruct().unwrap().view(), low.view()).unwrap() / low.view().norm()
}

proptest! {
    #![proptest_config(config(8))]


    #[test]
    fn the_low_rank_part_comes_back(
        kind in 0..3usize,
        rank in 1..4usize,
        share in 0.0..0.2f64,
        is_huge: bool,
        seed: u64,
    ) {
        let shape: &[usize] = [&[150, 80][..], &[20, 22, 18], &[12, 10, 11, 9]][kind];
        let (low, x) = corrupt(
            shape,
            rank,
            share,
            if is_huge { 1e6 } else { 10.0 },
            &mut Random::new(seed),
        );
        let fit = RobustPca::params(rank).fit(x.view())?;
        prop_assert!(
            error(&fit.model, &low) < 1e-7 && fit.stop == Stop::Converged,
            "{} after {}",
            error(&fit.model, &low),
            fit.steps
        );
        prop_assert_eq!(
            fit.outlier_count,
            x.as_slice()
                .iter()
                .zip(low.as_slice())
                .filter(|(a, b)| a != b)
                .count()
        );
    }
}

#[test]
fn noise_and_gaps_are_told_from_outliers() {
    let random = &mut Random::new(0);
    let (low, x) = corrupt(&[120, 100], 2, 0.1, 10.0, random);
    let x = Tensor::from_fn(x.shape(), |index| {
        if random.uniform() < 0.2 {
            f64::NAN
        } else {
            x[index] + 0.01 * random.normal()
        }
    })
    .unwrap();
    let fit = RobustPca::params(2).missing(true).fit(x.view()).unwrap();
    // Least squares on the clean entries would leave 0.01·√(2·220 / 8640) / √2 of the low-rank
    // part.
    assert!(
        error(&fit.model, &low) < 0.003 && (fit.noise / 0.01 - 1.0).abs() < 0.1,
        "{} {}",
        error(&fit.model, &low),
        fit.noise
    );
    assert!((fit.outlier_count as f64 / 960.0 - 1.0).abs() < 0.1);
    assert_orthonormal(&fit.model.factors()[0]);
    assert!(
        RobustPca::params(2)
            .fit(x.view())
            .unwrap_err()
            .to_string()
            .contains("NaN")
    );
    assert!(
        RobustPca::params(100)
            .missing(true)
            .fit(x.view())
            .unwrap_err()
            .to_string()
            .contains("fits its outliers")
    );
}

#[test]
fn any_scale_and_precision_serve() {
    let (low, x) = corrupt(&[60, 50], 2, 0.1, 10.0, &mut Random::new(1));
    for scale in [1e-200, 1e200] {
        let fit = RobustPca::params(2)
            .fit(x.clone().rescale(scale).unwrap().view())
            .unwrap();
        assert!(error(&fit.model, &low.clone().rescale(scale).unwrap()) < 1e-7);
    }
    let single = RobustPca::params(2)
        .fit(x.cast::<f32>().view())
        .unwrap()
        .model
        .reconstruct()
        .unwrap();
    assert!(distance(single.cast().view(), low.view()).unwrap() < 1e-4 * low.view().norm());
    assert_eq!(
        RobustPca::params(1)
            .fit(Tensor::<f64>::zeros(&[4, 4]).unwrap().view())
            .unwrap()
            .outlier_count,
        0
    );
}

#[test]
fn a_run_of_equal_outliers_is_no_part_of_its_row() {
    let (low, mut x) = corrupt(&[80, 90], 2, 0.1, 3.0, &mut Random::new(2));
    (20..42).for_each(|column| x[[7, column]] = 3.0);
    assert!(error(&RobustPca::params(2).fit(x.view()).unwrap().model, &low) < 1e-7);
}

/// Three components with these `weights`, and a copy with noise and this `share` of outliers that
/// are all positive.
fn graded(shape: &[usize], weights: [f64; 3], share: f64, seed: u64) -> (Tensor, Tensor) {
    let mut random = Random::new(seed);
    let factors = shape
        .iter()
        .map(|&size| random.normal_matrix(size, 3).unwrap());
    let model = Cp::new(weights.to_vec(), factors.collect()).unwrap();
    let low = model.reconstruct().unwrap();
    let x = Tensor::from_fn(shape, |index| {
        let outlier = f64::from(random.uniform() < share) * 50.0 * random.uniform();
        low[index] + 0.02 * random.normal() + outlier
    });
    (low, x.unwrap())
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn weak_components_survive_outliers_that_point_one_way(
        is_matrix: bool,
        strongest in 2.0..100.0,
        share in prop_oneof![Just(0.0), Just(0.05), Just(0.3)],
        seed: u64,
    ) {
        let shape: &[usize] = if is_matrix { &[120, 70] } else { &[22, 24, 20] };
        let (low, x) = graded(shape, [strongest, 1.0, 1.0], share, seed);
        let fit = RobustPca::params(3).fit(x.view())?;
        // A lost component would leave about `1 / strongest`.
        prop_assert!(error(&fit.model, &low) * strongest < 0.02);
        let report = RobustPca::params(8).choose_rank(x.view())?;
        prop_assert_eq!(report.fit.model, fit.model);
    }

    #[test]
    fn clean_data_of_unequal_scales_is_fitted_as_by_least_squares(seed: u64) {
        let mut random = Random::new(!seed);
        let (low, _) = graded(&[80, 40], [1.0; 3], 0.0, seed);
        let scales: Vec<f64> = (0..120).map(|_| random.normal().exp()).collect();
        let x = Tensor::from_fn(low.shape(), |i| {
            low[i] * scales[i[0]] * scales[80 + i[1]] + 0.02 * random.normal()
        })?;
        let fit = RobustPca::params(3).fit(x.view())?;
        let plain = Cp::params(3).fit(x.view())?.model.reconstruct()?;
        prop_assert!(fit.outlier_count == 0 && error(&fit.model, &plain) < 1e-4);
    }
}

#[test]
fn a_fill_value_near_the_largest_single_is_an_outlier() {
    let (low, x) = graded(&[40, 30], [1.0; 3], 0.0, 0);
    let mut x = x.cast::<f32>();
    x[[5, 6]] = -3e38;
    let fit = RobustPca::params(3).fit(x.view()).unwrap();
    assert!(fit.outlier_count == 1 && error(&fit.model.cast().unwrap(), &low) < 0.02);
}

/// Least squares would spend a component on the spike, and leave a residual that looks like noise.
#[test]
fn one_spike_does_not_displace_a_weak_component() {
    for seed in 0..4 {
        let (low, mut x) = graded(&[60, 50], [1.0, 1.0, 0.02], 0.0, seed);
        x[[5, 6]] = 1e4;
        let fit = RobustPca::params(3).fit(x.view()).unwrap();
        assert!(fit.outlier_count == 1 && error(&fit.model, &low) < 0.01);
    }
}
