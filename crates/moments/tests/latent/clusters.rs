//! The default fit of a mixture, on clusters as they come: in a plane, rounded, repeated, in other
//! units, and with strays.

use polyad_moments::tensor_core::{Matrix, Random, Stop};
use polyad_moments::{
    CovarianceKind, Diagonal, DiagonalMixture, Full, Mixture, Spherical, SphericalMixture,
};

use crate::*;

/// Calls a test that is generic in the kind of covariances with each.
macro_rules! for_each_kind {
    ($test:ident) => {
        $test::<Spherical>();
        $test::<Diagonal>();
        $test::<Full>();
    };
}

const ROWS: usize = 240;

/// Row `i` is of cluster `i % count`. The clusters lie 9 deviations apart on a grid in the first
/// two columns.
fn grid(rows: usize, cols: usize, count: usize, seed: u64) -> Matrix {
    let mut random = Random::new(seed);
    let side = count.isqrt();
    Matrix::from_fn(rows, cols, |i, j| {
        let place = [i % count / side, i % count % side, 0][j.min(2)];
        random.normal() + 9.0 * place as f64
    })
    .unwrap()
}

fn changed(
    x: &Matrix,
    rows: usize,
    cols: usize,
    entry: impl Fn(usize, usize, f64) -> f64,
) -> Matrix {
    Matrix::from_fn(rows, cols, |i, j| {
        entry(i, j, x[[i % x.rows(), j % x.cols()]])
    })
    .unwrap()
}

/// Checks that the first `rows` of `x` fall into the `count` clusters of a grid.
#[track_caller]
fn assert_found<Kind>(model: &Mixture<Kind>, x: &Matrix, rows: usize, count: usize, what: &str) {
    let labels = model.predict(x.view()).unwrap();
    let mut firsts = labels[..count].to_vec();
    firsts.sort_unstable();
    firsts.dedup();
    let wrong = (0..rows)
        .filter(|&i| labels[i] != labels[i % count])
        .count();
    assert!(
        firsts.len() == count && wrong <= rows / 100,
        "{what}: {wrong} wrong, {firsts:?}"
    );
}

#[test]
fn clusters_are_found_and_counted_whatever_was_done_to_them() {
    fn check<Kind: CovarianceKind>() {
        for seed in 0..2 {
            let x = grid(ROWS, 4, 4, seed);
            let mut inputs = vec![
                ("in a plane", x.clone()),
                (
                    "rounded",
                    changed(&x, ROWS, 4, |_, _, value| (value / 2.0).round()),
                ),
                (
                    "repeated whole",
                    changed(&x, 3 * ROWS, 4, |_, _, value| value),
                ),
                (
                    "with copies of a row",
                    changed(
                        &x,
                        ROWS + 25,
                        4,
                        |i, j, value| if i < ROWS { value } else { x[[0, j]] },
                    ),
                ),
                (
                    "with constant columns",
                    changed(&x, ROWS, 7, |_, j, value| if j < 4 { value } else { 0.1 }),
                ),
                (
                    "with a far row",
                    changed(&x, ROWS + 1, 4, |i, _, value| {
                        value + 60.0 * f64::from(i == ROWS)
                    }),
                ),
            ];
            if Kind::NAME != Spherical::NAME {
                let units = [1e-4, 1.0, 1e5, 30.0];
                inputs.push((
                    "in other units",
                    changed(&x, ROWS, 4, |_, j, value| units[j] * value),
                ));
                inputs.push((
                    "with a column of flags",
                    changed(&x, ROWS, 4, |_, j, value| {
                        if j < 3 { value } else { f64::from(value > 0.0) }
                    }),
                ));
            }
            for (what, x) in inputs {
                let count = [Some(4), None][seed as usize];
                let fit = Mixture::<Kind>::params(count)
                    .seed(seed)
                    .fit(x.view())
                    .unwrap();
                let what = format!("{}, {what}, {count:?}", Kind::NAME);
                assert_eq!(fit.model.weights().len(), 4, "{what}");
                assert_found(&fit.model, &x, ROWS, 4, &what);
            }
        }
    }
    for_each_kind!(check);
}

#[test]
fn many_clusters_in_two_dimensions_are_all_found() {
    for seed in 0..3 {
        let x = grid(640, 2, 16, seed);
        let model = SphericalMixture::params(16).fit(x.view()).unwrap().model;
        assert_found(&model, &x, 640, 16, "a grid");
    }
}

#[test]
fn the_criterion_is_reported_and_one_gaussian_is_one_component() {
    fn check<Kind: CovarianceKind>() {
        let x = grid(300, 3, 1, 5);
        let fit = Mixture::<Kind>::params(None).fit(x.view()).unwrap();
        let parameters = fit.model.free_parameters() as f64;
        let bic = parameters * 300f64.ln() - 600.0 * fit.model.score(x.view()).unwrap();
        assert_eq!(fit.model.weights().len(), 1);
        assert!((fit.counts[0].bic - bic).abs() < 1e-6 && fit.counts.len() > 3);
        assert!(fit.counts[1..].iter().all(|trial| trial.bic > bic));
    }
    for_each_kind!(check);
}

#[test]
fn strays_change_nothing_but_a_rare_far_cluster_is_found() {
    fn check<Kind: CovarianceKind>() {
        for (rows, distance) in [(ROWS, 100.0), (ROWS, 1e200), (4000, 1e3)] {
            let x = grid(rows, 3, 4, 1);
            let spoilt = changed(&x, rows + 2, 3, |i, j, value| {
                value + distance * f64::from(i == rows + j)
            });
            let params = Mixture::<Kind>::params(4);
            let fit = params.fit(spoilt.view()).unwrap();
            let clean = params.fit(x.view()).unwrap();
            assert_eq!([fit.strays, clean.strays], [2.0, 0.0]);
            assert!(nearest(clean.model.means(), fit.model.means()).1 < 1e-4);
        }
    }
    for_each_kind!(check);
    let x = changed(&grid(60_000, 2, 1, 0), 60_000, 2, |i, _, value| {
        value + 50.0 * f64::from(i < 12)
    });
    let fit = SphericalMixture::params(2).fit(x.view()).unwrap();
    assert!((fit.model.weights()[1] * 60_000.0 - 12.0).abs() < 1e-6);
}

#[test]
fn a_cluster_of_equal_rows_is_a_cluster() {
    fn check<Kind: CovarianceKind>() {
        let x = changed(&grid(ROWS, 5, 4, 3), ROWS, 5, |i, _, value| {
            value * f64::from(i % 4 > 0)
        });
        let model = Mixture::<Kind>::params(4).fit(x.view()).unwrap().model;
        assert_found(&model, &x, ROWS, 4, Kind::NAME);
    }
    for_each_kind!(check);
}

#[test]
fn overlapping_clusters_converge_to_the_likeliest_mixture() {
    let means = Matrix::from_vec(2, 2, vec![2.0, 2.0, 0.0, 0.0]).unwrap();
    let truth = SphericalMixture::new(vec![0.8, 0.2], means, vec![2.25, 1.44]).unwrap();
    for seed in 0..3 {
        let x = truth.sample(10_000, seed).unwrap();
        let fit = SphericalMixture::params(2).fit(x.view()).unwrap();
        let further = SphericalMixture::params(2)
            .tolerance(1e-11)
            .fit(x.view())
            .unwrap();
        assert_eq!(fit.stop, Stop::Converged);
        assert!(fit.log_likelihood > truth.score(x.view()).unwrap());
        assert!((fit.model.weights()[1] - further.model.weights()[1]).abs() < 0.005);
    }
}

#[test]
fn a_weight_counts_as_copies() {
    fn check<Kind: CovarianceKind>() {
        for rows in [ROWS, 4000] {
            let x = grid(rows, 4, 4, 2);
            let weights = Vec::from_iter((0..rows).map(|i| (i % 3 * (1 + i % 4)) as f64));
            let copies = Vec::from_iter((0..rows).flat_map(|i| vec![i; weights[i] as usize]));
            let repeated = Matrix::from_fn(copies.len(), 4, |i, j| x[[copies[i], j]]).unwrap();
            let params = Mixture::<Kind>::params(4);
            let weighted = params.fit_weighted(x.view(), &weights).unwrap();
            let plain = params.fit(repeated.view()).unwrap();
            assert!(nearest(plain.model.means(), weighted.model.means()).1 < 1e-6);
            assert!((plain.log_likelihood - weighted.log_likelihood).abs() < 1e-8);
        }
    }
    for_each_kind!(check);
    let x = grid(9, 2, 1, 0);
    let params = SphericalMixture::params(1);
    assert_fails(params.fit_weighted(x.view(), &[1.0; 8]), "8 weights for 9");
    assert_fails(params.fit_weighted(x.view(), &[-1.0; 9]), "not negative");
    assert_fails(params.fit_weighted(x.view(), &[0.0; 9]), "zero");
}

#[test]
fn uneven_weights_add_no_components() {
    for seed in 0..3 {
        let x = grid(ROWS, 4, 4, seed);
        let mut random = Random::new(seed);
        let weights = Vec::from_iter((0..ROWS).map(|_| 100.0 * (0.7 * random.normal()).exp()));
        let fit = SphericalMixture::params(None)
            .fit_weighted(x.view(), &weights)
            .unwrap();
        assert_eq!(fit.model.weights().len(), 4);
    }
}

#[test]
fn passes_over_batches_give_the_fit_in_memory() {
    fn check<Kind: CovarianceKind>() {
        for rows in [ROWS, 3500] {
            let x = grid(rows, 4, 4, 4);
            let params = Mixture::<Kind>::params(4);
            let batches = [0..70, 70..rows].map(|rows| x.view().row_range(rows));
            let split = distributed(params.plan().unwrap(), &batches).model;
            let whole = params.fit(x.view()).unwrap().model;
            assert!(nearest(whole.means(), split.means()).1 < 1e-9);
        }
    }
    for_each_kind!(check);
}

#[test]
fn a_diagonal_density_is_that_of_its_full_covariances() {
    let means = Matrix::from_vec(2, 2, vec![0.0, 1.0, 3.0, -1.0]).unwrap();
    let variances = Matrix::from_vec(2, 2, vec![0.5, 2.0, 1.5, 0.1]).unwrap();
    let model = DiagonalMixture::new(vec![0.3, 0.7], means, variances).unwrap();
    let x = model.sample(20, 0).unwrap();
    let full = model.to_full().unwrap();
    let parts = Vec::from_iter(
        full.components()
            .iter()
            .map(|part| part.log_density(x.view()).unwrap()),
    );
    for (i, log) in model.log_density(x.view()).unwrap().iter().enumerate() {
        assert!((log.exp() - 0.3 * parts[0][i].exp() - 0.7 * parts[1][i].exp()).abs() < 1e-12);
    }
    assert_eq!(through_json(&model), model);
}
