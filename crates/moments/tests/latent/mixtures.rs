use polyad_moments::tensor_core::{Matrix, Random, Tensor};
use polyad_moments::{Components, MixtureStart, SphericalMixture};
use proptest::prelude::*;

use crate::*;

/// Component `c` has `c + 1` copies of the points `mean ± √(d·variance)·eᵢ`, which have its first
/// three moments.
fn sigma_points(means: &Matrix, variances: &[f64]) -> Matrix {
    let size = means.cols();
    let point = |c: usize, n: usize| {
        (0..size).map(move |j| {
            means[[c, j]]
                + if j == n / 2 % size {
                    [1.0, -1.0][n % 2] * (size as f64 * variances[c]).sqrt()
                } else {
                    0.0
                }
        })
    };
    let entries = Vec::from_iter(
        (0..means.rows()).flat_map(|c| (0..2 * size * (c + 1)).flat_map(move |n| point(c, n))),
    );
    Matrix::from_vec(entries.len() / size, size, entries).unwrap()
}

fn shares(count: usize) -> Vec<f64> {
    Vec::from_iter((1..=count).map(|c| 2.0 * c as f64 / (count * (count + 1)) as f64))
}

proptest! {
    #![proptest_config(config(16))]


    #[test]
    fn exact_moments_give_weights_of_either_sign(
        rank in 1..5usize,
        spare in 0..3usize,
        is_signed: bool,
        seed: u64,
    ) {
        let weights = &[
            0.9,
            0.6,
            if is_signed { -0.3 } else { 0.3 },
            if is_signed { -0.2 } else { 0.2 },
        ][4 - rank..];
        let vectors: Matrix = Random::new(seed).normal_matrix(rank, rank + spare)?;
        let moment = |index: &[usize]| {
            (0..rank)
                .map(|c| weights[c] * index.iter().map(|&i| vectors[[c, i]]).product::<f64>())
                .sum::<f64>()
        };
        let second = Tensor::from_fn(&[rank + spare; 2], moment)?.into_matrix();
let third = Tensor::from_fn(&[rank + spare; 3], moment)?;
        let found = Components::from_moments(second.view(), third.view(), rank)?;
        let (matches, worst) = nearest(&vectors, &found.vectors);
        prop_assert!(
            worst < 1e-9
                && (0..rank).all(|c| (found.weights[matches[c]] - weights[c]).abs() < 1e-9),
            "{worst}"
        );
        assert_fails(
            Components::from_moments(second.view(), third.view(), rank + 1),
            "support at most",
        );
    }

    #[test]
    fn exact_moments_give_a_spherical_mixture(
        count in 1..5usize,
        spare in 0..3usize,
        offset in 0.0..100.0f64,
        seed: u64,
    ) {
        let mut random = Random::new(seed);
        let means = Matrix::from_fn(count, count + spare, |_, _| offset + 3.0 * random.normal())?;
let variances = Vec::from_iter((0..count).map(|_| 0.5 + random.uniform()));
        let model = SphericalMixture::params(count)
            .max_steps(0)
            .fit(sigma_points(&means, &variances).view())?
            .model;
        let (matches, worst) = nearest(&means, model.means());
        prop_assert!(worst < 1e-9, "{worst}");
        prop_assert!(
            (0..count).all(
                |c| (model.weights()[matches[c]] - shares(count)[c]).abs() < 1e-9
                    && (model.variances()[[matches[c], 0]] - variances[c]).abs() < 1e-9
            )
        );
    }

    /// Each view has noise along one direction of its own, in every combination of signs.
    #[test]
    fn exact_moments_give_three_views(count in 2..5usize, seed: u64) {
        let mut random = Random::new(seed);
let widths = [3, 5, 4];
        let means: Matrix = random.normal_matrix(count, 12)?;
let noise: Matrix = random.normal_matrix(count, 12)?;
        let rows = Vec::from_iter((0..count).flat_map(|c| (0..8 * (c + 1)).map(move |n| (c, n))));
        let x = Matrix::from_fn(rows.len(), 12, |i, j| {
            means[[rows[i].0, j]]
                + [1.0, -1.0][(rows[i].1 >> (usize::from(j >= 3) + usize::from(j >= 8))) & 1]
                    * noise[[rows[i].0, j]]
        })?;
        let model = SphericalMixture::params(count)
            .views(widths)
            .max_steps(0)
            .fit(x.view())?
            .model;
        let (matches, worst) = nearest(&means, model.means());
        prop_assert!(
            worst < 1e-9
                && (0..count)
                    .all(|c| (model.weights()[matches[c]] - shares(count)[c]).abs() < 1e-9),
            "{worst}"
        );
    }
}

fn planted(seed: u64) -> SphericalMixture {
    let mut random = Random::new(seed);
    SphericalMixture::new(
        vec![0.5, 0.3, 0.2],
        Matrix::from_fn(3, 6, |_, _| 2.0 * random.normal()).unwrap(),
        vec![1.0, 0.5, 1.5],
    )
    .unwrap()
}

#[test]
fn the_density_is_the_sum_of_its_gaussians() {
    let model = planted(0);
    let x = model.sample(5, 0).unwrap();
    for (point, log) in x.iter_rows().zip(model.log_density(x.view()).unwrap()) {
        let term = |c: usize| {
            let variance = model.variances()[[c, 0]];
            let square = point
                .iter()
                .zip(model.means().row(c))
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f64>();
            model.weights()[c] * (-square / variance / 2.0).exp()
                / (std::f64::consts::TAU * variance).powi(3)
        };
        assert!((log - (0..3).map(term).sum::<f64>().ln()).abs() < 1e-10);
    }
    assert_eq!(through_json(&model), model);
}

#[test]
fn errors_fall_as_samples_grow_and_em_never_lowers_the_likelihood() {
    let truth = planted(1);
    for params in [
        SphericalMixture::params(3),
        SphericalMixture::params(3).views([2, 2, 2]),
    ] {
        let error = |count| {
            nearest(
                truth.means(),
                params
                    .clone()
                    .max_steps(0)
                    .fit(truth.sample(count, 1).unwrap().view())
                    .unwrap()
                    .model
                    .means(),
            )
            .1
        };
        assert!(
            error(100_000) < error(1000) / 3.0,
            "{} {}",
            error(100_000),
            error(1000)
        );
        let x = truth.sample(2000, 2).unwrap();
        let logs = [0, 1, 2, 9].map(|steps| {
            params
                .clone()
                .max_steps(steps)
                .tolerance(0.0)
                .fit(x.view())
                .unwrap()
                .model
                .score(x.view())
                .unwrap()
        });
        assert!(
            logs.is_sorted_by(|a, b| *a <= b + 1e-12) && logs[3] > truth.score(x.view()).unwrap(),
            "{logs:?}"
        );
        let split = distributed(
            params.plan().unwrap(),
            &[0..700, 700..2000].map(|rows| x.view().row_range(rows)),
        )
        .model;
        assert!(nearest(params.fit(x.view()).unwrap().model.means(), split.means()).1 < 1e-9);
    }
}

#[test]
fn a_negative_weight_is_learnt_from_samples() {
    // A wide Gaussian with a narrow one taken out of its flank.
    let truth = SphericalMixture::new(
        vec![1.15, -0.15],
        Matrix::from_fn(2, 3, |c, j| f64::from(c == 1 && j == 0)).unwrap(),
        vec![2.0, 0.8],
    )
    .unwrap();
    let model = SphericalMixture::params(2)
        .signed(true)
        .fit(truth.sample(600_000, 0).unwrap().view())
        .unwrap()
        .model;
    assert!(
        (model.weights()[1] + 0.15).abs() < 0.05 && nearest(truth.means(), model.means()).1 < 0.15,
        "{model:?}"
    );
    assert_fails(model.predict(truth.means().view()), "no posteriors");
}

#[test]
fn scales_are_followed_and_bad_input_names_its_cause() {
    let x = planted(2).sample(1000, 0).unwrap();
    let weights = |scale: f64| {
        SphericalMixture::params(3)
            .fit(
                Matrix::from_fn(1000, 6, |i, j| scale * x[[i, j]])
                    .unwrap()
                    .view(),
            )
            .unwrap()
            .model
            .weights()[0]
    };
    assert!(
        [1e-100, 1e100]
            .iter()
            .all(|&scale| (weights(scale) - weights(1.0)).abs() < 1e-9)
    );
    let by_moments = |count| SphericalMixture::params(count).start(MixtureStart::Moments);
    assert_fails(by_moments(7).fit(x.view()), "leave the start open");
    assert_eq!(
        SphericalMixture::params(7)
            .start(MixtureStart::KMeans)
            .fit(x.view())
            .unwrap()
            .model
            .weights()
            .len(),
        7
    );
    assert_fails(
        by_moments(4).fit(sigma_points(planted(2).means(), &[1.0; 3]).view()),
        "at most 3",
    );
    assert_fails(
        SphericalMixture::params(2).views([1, 2, 2]).fit(x.view()),
        "6 columns, but 5",
    );
    assert_fails(
        SphericalMixture::params(2).fit(Matrix::zeros(9, 3).unwrap().view()),
        "never vary",
    );
    assert_fails(SphericalMixture::params(0).fit(x.view()), "at least 1");
}
