//! Constraints and weights against their definitions, direct solutions and planted models.

use polyad_decomp::Constraint::{self, Nonnegative, Orthogonal, Simplex, Smooth, Unimodal};
use polyad_decomp::tensor_core::{Matrix, Random, SparseTensor, Tensor, distance, linalg};
use polyad_decomp::{Cp, CpParams, CpSolver, Error};
use proptest::prelude::*;

use crate::cases::{config, noisy, planted_cp};

const LASSO: Constraint = Constraint::Sparse(None);
const COMBINATIONS: [&[Constraint]; 12] = [
    &[],
    &[Nonnegative],
    &[Unimodal],
    &[Unimodal, Nonnegative],
    &[Unimodal, Smooth(None)],
    &[Unimodal, LASSO],
    &[Smooth(Some(3.0))],
    &[Smooth(None), Nonnegative, LASSO],
    &[Constraint::Sparse(Some(0.3))],
    &[Orthogonal],
    &[Orthogonal, Nonnegative],
    &[Simplex],
];

fn is_unimodal(column: &[f64]) -> bool {
    (0..column.len())
        .any(|top| column[..=top].is_sorted() && column[top..].iter().rev().is_sorted())
}

fn holds(constraint: Constraint, factor: &Matrix) -> bool {
    let mut columns = (0..factor.cols()).map(|r| factor.view().column(r));
    match constraint {
        Nonnegative => factor.as_slice().iter().all(|&entry| entry >= 0.0),
        Unimodal => columns.all(|column| is_unimodal(&column)),
        Orthogonal => {
            let mut gram = factor.view().gram().unwrap();
            gram.add_diagonal(-1.0);
            gram.as_slice().iter().all(|entry| entry.abs() < 1e-12)
        }
        Simplex => {
            let is_whole = |row: &[f64]| (row.iter().sum::<f64>() - 1.0).abs() < 1e-12;
            holds(Nonnegative, factor) && factor.iter_rows().all(is_whole)
        }
        // The penalties are held to their direct solutions below.
        _ => factor.is_finite(),
    }
}

fn under(params: CpParams, mode: usize, constraints: &[Constraint]) -> CpParams {
    constraints.iter().fold(params, |params, &constraint| {
        params.constrain(mode, constraint)
    })
}

/// The column that a fit of rank one gives to the single fibre `values`.
fn regress(params: CpParams, values: &[f64]) -> Vec<f64> {
    let x = Tensor::from_vec(&[values.len(), 1], values.to_vec()).unwrap();
    let one: Matrix = Matrix::identity(1).unwrap();
    let fit = params.fixed(1, one.view()).fit(x.view()).unwrap();
    fit.model.factors()[0].as_slice().to_vec()
}

fn assert_parallel(found: &[f64], expected: &[f64], tolerance: f64) {
    let length = expected
        .iter()
        .map(|value| value * value)
        .sum::<f64>()
        .sqrt();
    let is_near = |(found, expected): (&f64, &f64)| (found - expected / length).abs() < tolerance;
    assert!(
        found.iter().zip(expected).all(is_near),
        "{found:?} against {expected:?}"
    );
}

/// Three overlapping peaks in mode 1, with positive amounts and spectra.
fn peaks(seed: u64) -> Cp {
    let mut random = Random::new(seed);
    let mut positive = |rows| Matrix::from_fn(rows, 3, |_, _| random.uniform()).unwrap();
    let bell = |time, r| (-((time as f64 - 12.0 - 8.0 * r as f64) / 6.0).powi(2)).exp();
    let factors = vec![
        positive(9),
        Matrix::from_fn(40, 3, bell).unwrap(),
        positive(8),
    ];
    Cp::new(vec![1.0; 3], factors).unwrap()
}

fn apart(model: &Cp, truth: &Cp) -> f64 {
    let found = model.reconstruct().unwrap();
    let truth = truth.reconstruct().unwrap();
    distance(found.view(), truth.view()).unwrap() / truth.view().norm()
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn every_constraint_holds_exactly(
        modes in prop::collection::vec((3..8usize, 0..COMBINATIONS.len()), 2..5),
        rank in 1..4usize,
        kind in 0..6usize,
        sweeps in prop::sample::select(vec![0, 1, 25]),
        seed: u64,
    ) {
        prop_assume!(modes.iter().any(|&(_, choice)| COMBINATIONS[choice] != [Simplex]));
        let shape = Vec::from_iter(modes.iter().map(|&(size, _)| size));
        let mut params = Cp::params(rank).max_sweeps(sweeps).restarts(1);
        for (mode, &(_, choice)) in modes.iter().enumerate() {
            params = under(params, mode, COMBINATIONS[choice]);
        }
        let mut random = Random::new(seed);
        let x: Tensor = random.normal_tensor(&shape).unwrap();
        let weights: Tensor = random.uniform_tensor(&shape).unwrap();
        // The first slice is all gaps.
        let is_seen = |(at, &weight): (usize, &f64)| at >= x.len() / shape[0] && weight > 0.3;
        let observed = Vec::from_iter(weights.as_slice().iter().enumerate().map(is_seen));
        let fit = match kind {
            0 => params.fit(x.view()),
            1 => params.fit_masked(x.view(), &observed),
            2 => params.solver(CpSolver::Als).fit_masked(x.view(), &observed),
            3 => params.fit_weighted(x.view(), weights.view()),
            4 => {
                let sparse = SparseTensor::from_dense(x.view()).unwrap();
                params.fit_sparse(&sparse.filter(|entry| observed[entry.position]).unwrap())
            }
            _ => params.fit(Tensor::zeros(&shape).unwrap().view()),
        };
        let model = fit.unwrap().model;
        for (factor, &(_, choice)) in model.factors().iter().zip(&modes) {
            for &constraint in COMBINATIONS[choice] {
                prop_assert!(holds(constraint, factor), "not {constraint}: {factor:?}");
            }
        }
    }

    #[test]
    fn a_unimodal_column_is_the_best_of_all_poolings(len in 1..9usize, seed: u64) {
        let mut random = Random::new(seed);
        let values = Vec::from_iter((0..len).map(|_| random.uniform()));
        let pooled = |cuts: usize| {
            let indices = Vec::from_iter(0..len);
            let blocks = indices.chunk_by(|&i, _| cuts >> i & 1 == 0);
            let mean = |block: &[usize]| block.iter().map(|&i| values[i]).sum::<f64>() / block.len() as f64;
            Vec::from_iter(blocks.flat_map(|block| vec![mean(block); block.len()]))
        };
        let misfit = |column: &[f64]| column.iter().zip(&values).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let allowed = (0..1 << len).map(pooled).filter(|column| is_unimodal(column));
        let best = allowed.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap();
        assert_parallel(&regress(Cp::params(1).constrain(0, Unimodal), &values), &best, 1e-12);
    }

    #[test]
    fn a_smooth_column_solves_its_normal_equations(len in 3..12usize, weight in 0.1..100.0, seed: u64) {
        let mut random = Random::new(seed);
        let values = Vec::from_iter((0..len).map(|_| 1.0 + random.uniform()));
        let stencil = |i: usize, j: usize| *[1.0, -2.0, 1.0].get(j.wrapping_sub(i)).unwrap_or(&0.0);
        let differences: Matrix = Matrix::from_fn(len - 2, len, stencil).unwrap();
        let mut system = Matrix::identity(len).unwrap();
        system.add_scaled(weight, &differences.view().gram().unwrap());
        let expected = linalg::pseudo_inverse(system.view()).unwrap().view().matvec(&values).unwrap();
        let params = Cp::params(1).constrain(0, Smooth(Some(weight)));
        assert_parallel(&regress(params.clone(), &values), &expected, 1e-9);
        // The solution is positive, so asking for that changes nothing.
        assert_parallel(&regress(params.nonnegative(true), &values), &expected, 1e-6);
    }
}

#[test]
fn a_sparse_column_is_thresholded_softly() {
    let found = regress(
        Cp::params(1).constrain(0, Constraint::Sparse(Some(0.25))),
        &[4.0, -3.0, 0.9, -0.5, 2.0],
    );
    assert_parallel(&found, &[3.0, -2.0, 0.0, 0.0, 1.0], 1e-12);
    assert_eq!(found[2..4], [0.0; 2]);
}

#[test]
fn positions_give_the_order_and_the_spacing() {
    let positions = [7.0, 0.0, 1.0, 30.0, 2.5, 11.0];
    let line = positions.map(|position| 1.0 + position);
    for constraint in [Smooth(Some(1e12)), Unimodal] {
        let params = Cp::params(1)
            .constrain(0, constraint)
            .positions(0, positions);
        assert_parallel(&regress(params, &line), &line, 1e-6);
    }
}

#[test]
fn orthogonal_factors_of_a_matrix_are_its_singular_vectors() {
    let x: Matrix = Random::new(0).normal_matrix(9, 7).unwrap();
    let params = Cp::params(3)
        .constrain(0, Orthogonal)
        .constrain(1, Orthogonal);
    let fit = params.fit(x.view().as_tensor().unwrap()).unwrap();
    let values = linalg::svd(x.view()).unwrap().values;
    for (weight, value) in fit.model.weights().iter().zip(values) {
        assert!(
            (weight / value - 1.0).abs() < 1e-5,
            "{weight} against {value}"
        );
    }
}

#[test]
fn true_constraints_bring_the_fit_nearer_the_truth() {
    for seed in 0..3 {
        let truth = peaks(seed);
        let x = noisy(&truth.reconstruct().unwrap(), 0.4, seed);
        let mut random = Random::new(seed);
        for share in [1.0, 0.6] {
            let observed = Vec::from_iter((0..x.len()).map(|_| random.uniform() < share));
            let params = Cp::params(3).nonnegative(true).restarts(1);
            let error = |constraints: &[Constraint]| {
                let fit = under(params.clone(), 1, constraints).fit_masked(x.view(), &observed);
                apart(&fit.unwrap().model, &truth)
            };
            let free = error(&[]);
            for constraints in [&[Unimodal][..], &[Smooth(None)], &[Unimodal, Smooth(None)]] {
                let found = error(constraints);
                assert!(
                    found < free,
                    "{constraints:?}, {share}: {found} against {free}"
                );
            }
        }
    }
}

#[test]
fn the_lasso_finds_the_planted_zeros() {
    let mut factors = planted_cp(&[60, 10, 9], 3, 0).factors().to_vec();
    factors[0] = Matrix::from_fn(60, 3, |i, r| f64::from(i % 10 == r || i % 15 == r + 3)).unwrap();
    let truth = Cp::new(vec![3.0, 2.5, 2.0], factors).unwrap();
    let x = noisy(&truth.reconstruct().unwrap(), 0.3, 0);
    let model = Cp::params(3)
        .constrain(0, LASSO)
        .fit(x.view())
        .unwrap()
        .model;
    let pairs = model.factors()[0]
        .as_slice()
        .iter()
        .zip(truth.factors()[0].as_slice());
    let wrong = pairs.filter(|&(&found, &truth)| (found == 0.0) != (truth == 0.0));
    assert!(wrong.count() <= 3);
    assert!(
        model
            .weights()
            .iter()
            .zip(truth.weights())
            .all(|(a, b)| (a / b - 1.0).abs() < 0.05)
    );
}

#[test]
fn shares_of_a_mixture_come_back_for_old_and_new_samples() {
    let mut factors = peaks(1).factors().to_vec();
    for row in factors[0].iter_rows_mut() {
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|share| *share /= total);
    }
    let shares = factors[0].clone();
    let x = Cp::new(vec![300.0, 20.0, 10.0], factors)
        .unwrap()
        .reconstruct()
        .unwrap();
    let fit = Cp::params(3).constrain(0, Simplex).fit(x.view()).unwrap();
    assert!(fit.error < 1e-7);
    assert!((fit.model.norm() / x.view().norm() - 1.0).abs() < 1e-7);
    assert!(fit.model.core_consistency(x.view()).unwrap().unwrap() > 99.99);
    let observed = Vec::from_iter((0..x.len()).map(|at| at % 3 > 0));
    let scores = fit.model.transform_masked(x.view(), &observed, 0).unwrap();
    for found in [&fit.model.factors()[0], &scores] {
        assert!(holds(Simplex, found));
        let mut pairs = found.as_slice().iter().zip(shares.as_slice());
        assert!(pairs.all(|(found, truth)| (found - truth).abs() < 1e-4));
    }
}

#[test]
fn weights_make_the_weighted_gradient_vanish() {
    let x = noisy(&planted_cp(&[6, 5, 4], 2, 0).reconstruct().unwrap(), 0.2, 0);
    let weights: Tensor = Random::new(1).uniform_tensor(x.shape()).unwrap();
    let params = Cp::params(2)
        .solver(CpSolver::ExtrapolatedAls)
        .tolerance(1e-14);
    let fit = params.fit_weighted(x.view(), weights.view()).unwrap();
    let model = fit.model.reconstruct().unwrap();
    let factors = fit.model.factors();
    let mut gradient = [[0.0; 2]; 6];
    let mut misfit = 0.0;
    let mut squares = 0.0;
    for at in 0..x.len() {
        let index = x.view().index_at(at);
        let weight = weights.as_slice()[at];
        let residual = x.as_slice()[at] - model.as_slice()[at];
        for (r, slope) in gradient[index[0]].iter_mut().enumerate() {
            *slope += weight * residual * factors[1][[index[1], r]] * factors[2][[index[2], r]];
        }
        misfit += weight * residual * residual;
        squares += weight * x.as_slice()[at].powi(2);
    }
    assert!(
        gradient
            .as_flattened()
            .iter()
            .all(|slope| slope.abs() < 1e-6)
    );
    assert!((fit.error - (misfit / squares).sqrt()).abs() < 1e-6);
}

#[test]
fn right_weights_see_through_uneven_noise() {
    let truth = peaks(2);
    let mut x = truth.reconstruct().unwrap();
    let mut weights = x.clone();
    let mut random = Random::new(2);
    for (value, weight) in x.as_mut_slice().iter_mut().zip(weights.as_mut_slice()) {
        let deviation = if random.uniform() < 0.2 { 0.1 } else { 0.002 };
        *value += deviation * random.normal();
        *weight = 1.0 / (deviation * deviation);
    }
    let params = Cp::params(6).restarts(1).constrain(1, Unimodal);
    let report = params
        .choose_rank_weighted(x.view(), weights.view())
        .unwrap();
    assert_eq!(report.rank, 3);
    let plain = Cp::params(3).fit(x.view()).unwrap();
    assert!(apart(&report.fit().model, &truth) < 0.1 * apart(&plain.model, &truth));
}

#[test]
fn what_cannot_hold_is_refused_with_its_reason() {
    let x = planted_cp(&[2, 5, 4], 2, 0).reconstruct().unwrap();
    let refusal = |params: CpParams| params.fit(x.view()).unwrap_err().to_string();
    let on = |mode, constraints| under(Cp::params(3), mode, constraints);
    assert!(refusal(on(1, &[Simplex, Orthogonal])).contains("contradicts"));
    assert!(refusal(on(1, &[Simplex, LASSO])).contains("nothing to shrink"));
    assert!(refusal(on(1, &[Smooth(None), Smooth(Some(1.0))])).contains("one strength"));
    assert!(refusal(on(1, &[Constraint::Sparse(Some(2.0))])).contains("between 0 and 1"));
    assert!(refusal(on(0, &[Orthogonal])).contains("cannot hold 3 orthogonal"));
    assert!(refusal(on(3, &[Unimodal])).contains("mode 3"));
    assert!(
        refusal(
            on(0, &[Simplex])
                .constrain(1, Simplex)
                .constrain(2, Simplex)
        )
        .contains("no other mode")
    );
    assert!(refusal(on(0, &[Unimodal]).positions(0, [1.0, 1.0])).contains("different"));

    let negative = Tensor::from_fn(x.shape(), |i| 1.0 - i[1] as f64).unwrap();
    let refused = Cp::params(1).fit_weighted(x.view(), negative.view());
    assert!(matches!(refused, Err(Error::BadWeight { index, .. }) if index == [0, 2, 0]));
}
