//! CP of sparse tensors against the dense fit, planted models and plain loops.

use polyad_decomp::tensor_core::{Matrix, Random, Repeats, SparseTensor, Tensor, distance, vector};
use polyad_decomp::{Cp, CpSolver, CpStart, Error};
use proptest::prelude::*;

use crate::cases::{config, noisy, planted_cp, shape};

/// A random `share` of the entries of `x`, and where they lie.
fn sampled(x: &Tensor, share: f64, seed: u64) -> (SparseTensor, Vec<bool>) {
    let mut random = Random::new(seed);
    let is_kept = Vec::from_iter((0..x.len()).map(|at| at == 0 || random.uniform() < share));
    let kept = || (0..x.len()).filter(|&at| is_kept[at]);
    let coordinates = Vec::from_iter(kept().flat_map(|at| x.view().index_at(at)));
    let values = Vec::from_iter(kept().map(|at| x.as_slice()[at]));
    let sparse = SparseTensor::new(x.shape(), &coordinates, &values, Repeats::Refuse).unwrap();
    (sparse, is_kept)
}

/// Components that are positive on about a fifth of the indices of each mode, and zero elsewhere.
fn patches(shape: &[usize], rank: usize, seed: u64) -> Cp {
    let mut random = Random::new(seed);
    let mut draw = |i, r| f64::from(i == r || random.uniform() < 0.2) * (1.0 + random.uniform());
    let factors = shape
        .iter()
        .map(|&size| Matrix::from_fn(size, rank, &mut draw).unwrap());
    Cp::new(vec![1.0; rank], factors.collect()).unwrap()
}

/// The values of `truth` at `count` random places, with noise of `deviation` times their size.
fn readings(truth: &Cp, count: usize, deviation: f64, seed: u64) -> SparseTensor {
    let mut random = Random::new(seed);
    let shape = truth.shape();
    let sizes = shape.iter().cycle().take(count * shape.len());
    let coordinates = Vec::from_iter(sizes.map(|&size| random.below(size)));
    let places = SparseTensor::new(&shape, &coordinates, &vec![0.0; count], Repeats::Sum).unwrap();
    let mut values = truth.values_at(&places).unwrap();
    let size = vector::norm(&values) / (values.len() as f64).sqrt();
    values
        .iter_mut()
        .for_each(|value| *value += deviation * size * random.normal());
    places.with_values(values).unwrap()
}

fn apart(a: &Cp, b: &Cp) -> f64 {
    let a = a.reconstruct().unwrap();
    let b = b.reconstruct().unwrap();
    distance(a.view(), b.view()).unwrap() / b.view().norm()
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn sweeps_are_those_of_the_dense_tensor(shape in shape(), nonnegative: bool, seed: u64) {
        let full = Random::new(seed).uniform_tensor(&shape).unwrap();
        let (x, _) = sampled(&full, 0.4, seed);
        let start = patches(&shape, 1, seed).reconstruct().unwrap();
        let start = Cp::params(1).fit(noisy(&start, 0.5, seed).view()).unwrap().model;
        let params = Cp::params(1).solver(CpSolver::Als).nonnegative(nonnegative);
        let params = params.warm_start(&start).max_sweeps(200).tolerance(0.0);
        let sparse = params.fit_sparse(&x).unwrap();
        let dense = params.fit(x.to_dense().unwrap().view()).unwrap();
        prop_assert!((sparse.error - dense.error).abs() < 1e-6);
    }

    #[test]
    fn errors_and_scores_are_those_of_the_dense_tensor(shape in shape(), rank in 1..4usize, seed: u64) {
        let model = planted_cp(&shape, rank, seed);
        let whole = model.reconstruct().unwrap();
        let (x, is_kept) = sampled(&noisy(&whole, 0.3, seed), 0.6, seed);
        let dense = x.to_dense().unwrap();
        let expected = distance(dense.view(), whole.view()).unwrap() / x.norm();
        prop_assert!((model.error_sparse(&x).unwrap() / expected - 1.0).abs() < 1e-9);
        let misfits = x.entries().map(|entry| entry.value - whole[Vec::from_iter(entry.indices())]);
        let expected = vector::norm(&Vec::from_iter(misfits)) / x.norm();
        prop_assert!((model.error_at(&x).unwrap() / expected - 1.0).abs() < 1e-9);

        let mode = seed as usize % shape.len();
        let slices = |scores: Matrix| model.inverse_transform(scores.view(), mode).unwrap();
        for (found, expected) in [
            (model.transform_sparse(&x, mode), model.transform(dense.view(), mode)),
            (model.transform_readings(&x, mode), model.transform_masked(dense.view(), &is_kept, mode)),
        ] {
            let found = slices(found.unwrap());
            let expected = slices(expected.unwrap());
            prop_assert!(distance(found.view(), expected.view()).unwrap() < 1e-3 * whole.view().norm());
        }
    }
}

#[test]
fn planted_patches_are_found_to_rounding() {
    for (seed, shape) in (0..).zip([&[30, 25, 20][..], &[15, 14, 13, 12], &[40, 30]]) {
        let truth = patches(shape, 3, seed);
        let x = SparseTensor::from_dense(truth.reconstruct().unwrap().view()).unwrap();
        for nonnegative in [false, true] {
            let fit = Cp::params(3)
                .nonnegative(nonnegative)
                .fit_sparse(&x)
                .unwrap();
            let error = apart(&fit.model, &truth);
            assert!(error < 1e-10, "{shape:?}: {error}");
            assert!((fit.error - error).abs() < 1e-14);
        }
    }
}

#[test]
fn an_error_far_below_the_root_of_epsilon_is_still_right() {
    let truth = patches(&[20, 20, 20], 2, 0);
    let x = SparseTensor::from_dense(truth.reconstruct().unwrap().view()).unwrap();
    let mut factors = truth.factors().to_vec();
    factors[1]
        .as_mut_slice()
        .iter_mut()
        .for_each(|loading| *loading += 1e-11);
    let model = Cp::new(truth.weights().to_vec(), factors).unwrap();
    assert!((model.error_sparse(&x).unwrap() / apart(&model, &truth) - 1.0).abs() < 1e-3);
}

#[test]
fn many_equal_blocks_among_more_entries_than_an_integer_counts() {
    let size = 70_000;
    let blocks = 9;
    let mut coordinates = Vec::new();
    for block in 0..blocks {
        for corner in 0..16 {
            let index = |mode: usize| size - 1 - 1000 * block - 7 * (corner >> mode & 1);
            coordinates.extend((0..4).map(index));
        }
    }
    for value in [1e-30f32, 1.0, 1e30] {
        let values = vec![value; 16 * blocks];
        let x = SparseTensor::new(&[size; 4], &coordinates, &values, Repeats::Refuse).unwrap();
        let fit = Cp::params(blocks).fit_sparse(&x).unwrap();
        assert!(fit.error < 1e-5, "{}", fit.error);
        assert_eq!(fit.model.factors()[2].row(0), vec![0.0; blocks]);
        let found = fit.model.values_at(&x).unwrap();
        assert!(found.iter().all(|found| (found / value - 1.0).abs() < 1e-4));
    }
}

#[test]
fn a_fixed_factor_counts_on_empty_slices_too() {
    let truth = patches(&[12, 30, 10], 2, 3);
    let dense = truth.reconstruct().unwrap();
    let x = SparseTensor::from_dense(dense.view()).unwrap();
    let fixed: Matrix = Random::new(0)
        .uniform_tensor(&[30, 2])
        .unwrap()
        .into_matrix();
    let params = Cp::params(2).fixed(1, fixed.view());
    let expected = params.fit(dense.view()).unwrap().error;
    assert!((params.fit_sparse(&x).unwrap().error - expected).abs() < 1e-7);
}

#[test]
fn listed_readings_are_fitted_as_a_mask_is() {
    let x = noisy(
        &planted_cp(&[14, 12, 10], 3, 1).reconstruct().unwrap(),
        0.1,
        1,
    );
    let (listed, is_kept) = sampled(&x, 0.4, 1);
    for solver in [CpSolver::Auto, CpSolver::Als] {
        let params = Cp::params(3)
            .start(CpStart::Random)
            .solver(solver)
            .missing(true);
        let sparse = params.fit_sparse(&listed).unwrap();
        let dense = params.fit_masked(x.view(), &is_kept).unwrap();
        assert!(apart(&sparse.model, &dense.model) < 1e-5);
    }
}

#[test]
fn a_few_readings_give_the_others() {
    for (seed, shape) in (0..).zip([&[300, 200][..], &[80, 60, 50]]) {
        let truth = planted_cp(shape, 2, seed);
        let known = readings(&truth, 5000, 0.1, seed);
        let fit = Cp::params(2).missing(true).fit_sparse(&known).unwrap();
        let error = fit
            .model
            .error_at(&readings(&truth, 2000, 0.0, 99))
            .unwrap();
        assert!(error < 0.1, "{shape:?}: {error}");
    }
}

#[test]
fn one_reading_in_a_thousand_finds_components_beside_a_level() {
    let mut factors = planted_cp(&[300; 3], 3, 7).factors().to_vec();
    for row in factors.iter_mut().flat_map(Matrix::iter_rows_mut) {
        row[0] = 0.08;
    }
    let truth = Cp::new(vec![1.0; 3], factors).unwrap();
    let known = readings(&truth, 27_000, 0.05, 0);
    let params = Cp::params(3).missing(true).restarts(0).max_sweeps(40);
    let model = params.fit_sparse(&known).unwrap().model;
    assert!(model.factor_match(&truth).unwrap() > 0.99);
}

#[test]
fn a_slice_without_readings_gets_the_mean_row() {
    let coordinates = [0, 0, 0, 1, 2, 0, 2, 1];
    let x = SparseTensor::new(
        &[3, 2],
        &coordinates,
        &[1.0, 2.0, 3.0, 6.0],
        Repeats::Refuse,
    )
    .unwrap();
    let fit = Cp::params(1).missing(true).fit_sparse(&x).unwrap();
    assert_eq!(fit.empty_slices.len(), 1);
    let filled: Tensor = fit.model.reconstruct().unwrap();
    assert!((filled[[1, 1]] - 4.0).abs() < 1e-9);
}

#[test]
fn the_rank_is_found_with_zeros_and_with_gaps() {
    let dense = patches(&[30, 25, 20], 4, 5).reconstruct().unwrap();
    let x = SparseTensor::from_dense(dense.view()).unwrap();
    let mut random = Random::new(0);
    let shaken = x
        .values()
        .iter()
        .map(|value| value * (1.0 + 0.1 * random.normal()));
    let x = x.with_values(shaken.collect()).unwrap();
    let report = Cp::params(8).choose_rank_sparse(&x).unwrap();
    assert_eq!(report.rank, 4);
    let expected = report
        .fit()
        .model
        .core_consistency(x.to_dense().unwrap().view());
    let found = report.candidates[3].core_consistency;
    assert!((found.unwrap() - expected.unwrap().unwrap()).abs() < 1e-6);

    let known = readings(&planted_cp(&[30, 25, 20], 3, 2), 3000, 0.1, 2);
    let params = Cp::params(8).missing(true);
    assert_eq!(params.choose_rank_sparse(&known).unwrap().rank, 3);
}

#[test]
fn a_tensor_without_entries_is_zero_or_unknown() {
    let x = SparseTensor::<f64>::new(&[4, 3, 2], &[], &[], Repeats::Sum).unwrap();
    let fit = Cp::params(2).fit_sparse(&x).unwrap();
    assert_eq!(fit.model.weights(), [0.0; 2]);
    assert_eq!(fit.model.shape(), x.shape());
    let refused = Cp::params(2).missing(true).fit_sparse(&x);
    assert!(matches!(refused, Err(Error::EmptySlice { .. })));
}
