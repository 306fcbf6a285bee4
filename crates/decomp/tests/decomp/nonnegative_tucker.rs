//! Non-negative Tucker against planted answers and the conditions of an optimum.

use polyad_decomp::tensor_core::{
    Matrix, Random, Real, Repeats, SparseTensor, Tensor, distance, mode_products,
};
use polyad_decomp::{Tucker, TuckerParams};
use proptest::prelude::*;

use crate::cases::{config, ranks_for, shape};

fn params() -> TuckerParams {
    Tucker::params().nonnegative(true)
}

/// Half of the entries of the factors are zero, and with `has_pure_rows` each column has a row to
/// itself.
fn planted(shape: &[usize], ranks: &[usize], has_pure_rows: bool, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let core = Tensor::from_fn(ranks, |_| random.uniform().powi(2)).unwrap();
    let mut factor = |(&size, &rank): (&usize, &usize)| {
        let entry = |row, column| match has_pure_rows && row < rank {
            true => f64::from(row == column),
            false => random.normal().max(0.0),
        };
        Matrix::from_fn(size, rank, entry).ok()
    };
    let factors = shape.iter().zip(ranks).map(&mut factor).collect();
    let model = Tucker::new_nonnegative(core, factors).unwrap();
    model.reconstruct().unwrap()
}

fn error_of<T: Real>(model: &Tucker<T>, x: &Tensor) -> f64 {
    let dense = model.reconstruct().unwrap().into_cast::<f64>();
    distance(dense.view(), x.view()).unwrap() / x.view().norm()
}

fn check_form<T: Real>(model: &Tucker<T>) {
    assert!(model.is_nonnegative());
    assert!(model.core().view().iter().all(|it| it.to_f64() >= 0.0));
    for (factor, norms) in model.factors().iter().zip(model.spectra()) {
        let Some(factor) = factor else { continue };
        assert!(factor.as_slice().iter().all(|it| it.to_f64() >= 0.0));
        assert!(
            factor
                .column_norms()
                .iter()
                .all(|it| (it - 1.0).abs() < 1e-5)
        );
        assert!(norms.is_sorted_by(|a, b| *a >= b * (1.0 - 1e-6)));
    }
    let norm = model.reconstruct().unwrap().view().norm();
    assert!((model.norm() - norm).abs() <= 1e-5 * norm);
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn any_tensor_gets_a_nonnegative_model_whose_error_never_rises(shape in shape(), seed: u64) {
        let mut random = Random::new(seed);
        let x = Tensor::from_fn(&shape, |_| 0.5 + random.normal()).unwrap();
        let ranks = Vec::from_iter(ranks_for(&shape, seed).into_iter().map(|rank| rank.min(3)));
        let params = params().ranks(ranks).uncompressed(vec![0; (seed % 2) as usize]);
        let start = params.clone().max_sweeps(0).fit(x.view()).unwrap();
        let fit = params.max_sweeps(20).fit(x.view()).unwrap();
        let refined = fit.model.refine(x.view()).unwrap();
        check_form(&fit.model);
        prop_assert!((fit.error - error_of(&fit.model, &x)).abs() < 1e-9);
        prop_assert!(fit.error <= start.error && error_of(&refined, &x) <= fit.error + 1e-9);
        prop_assert!(refined.is_nonnegative());
        let text = serde_json::to_string(&fit.model).unwrap();
        prop_assert_eq!(serde_json::from_str::<Tucker>(&text).unwrap(), fit.model);
    }

    #[test]
    fn planted_models_are_recovered_with_their_ranks(seed: u64, has_pure_rows: bool) {
        let x = planted(&[14, 11, 12], &[3, 2, 4], has_pure_rows, seed);
        let fit = params().fit(x.view()).unwrap();
        prop_assert_eq!(fit.model.ranks(), [3, 2, 4]);
        let allowed = if has_pure_rows { 1e-7 } else { 1e-3 };
        prop_assert!(error_of(&fit.model, &x) < allowed);
    }

    #[test]
    fn coordinates_are_the_nonnegative_optimum(seed: u64, mode in 0..3usize) {
        let x = planted(&[8, 7, 9], &[3, 3, 3], true, seed);
        let model = params().ranks([3, 3, 3]).fit(x.view()).unwrap().model;
        let mut random = Random::new(seed);
        let new = Tensor::from_fn(x.shape(), |_| 0.3 + random.normal()).unwrap();
        let coordinates = model.transform(new.view(), mode).unwrap();
        let nearest = model.inverse_transform(coordinates.view(), mode).unwrap();
        let residual = Tensor::from_fn(x.shape(), |at| nearest[at] - new[at]).unwrap();
        let others = (0..3).filter(|&other| other != mode);
        let others = others.map(|other| (other, model.factors()[other].as_ref().unwrap().t()));
        let gradient = mode_products(residual.view(), &Vec::from_iter(others)).unwrap();
        for (&entry, &slope) in coordinates.as_slice().iter().zip(gradient.as_slice()) {
            prop_assert!(entry >= 0.0 && entry.min(slope).abs() < 1e-9);
        }
    }
}

#[test]
fn gaps_are_completed_in_the_fit_and_in_new_slices() {
    for seed in 0..3 {
        let x = planted(&[14, 11, 12], &[3, 2, 3], true, seed);
        let mut random = Random::new(seed);
        let observed = Vec::from_iter((0..x.len()).map(|_| random.uniform() > 0.3));
        let fit = params().ranks([3, 2, 3]).fit_masked(x.view(), &observed);
        let model = fit.unwrap().model;
        check_form(&model);
        assert!(error_of(&model, &x) < 1e-4);
        let coordinates = model.transform_masked(x.view(), &observed, 0).unwrap();
        let nearest = model.inverse_transform(coordinates.view(), 0).unwrap();
        assert!(distance(nearest.view(), x.view()).unwrap() < 1e-3 * x.view().norm());
    }
}

#[test]
fn precision_magnitude_and_sparsity_do_not_matter() {
    let x = planted(&[9, 8, 7], &[2, 3, 2], true, 5);
    let params = params().ranks([2, 3, 2]);
    let single = params.fit(x.cast::<f32>().view()).unwrap();
    check_form(&single.model);
    assert!(single.error < 1e-5 && error_of(&single.model, &x) < 1e-5);
    for scale in [1e-200, 1e200] {
        let scaled = x.clone().rescale(scale).unwrap();
        let model = params.fit(scaled.view()).unwrap().model;
        check_form(&model);
        assert!(error_of(&model, &scaled) < 1e-7);
    }
    let zeros = params.fit(Tensor::<f64>::zeros(x.shape()).unwrap().view());
    assert_eq!(zeros.unwrap().model.norm(), 0.0);

    let at = Vec::from_iter((0..x.len()).flat_map(|position| x.view().index_at(position)));
    let sparse = SparseTensor::new(&[20, 8, 7], &at, x.as_slice(), Repeats::Refuse).unwrap();
    let model = params.fit_sparse(&sparse).unwrap().model;
    check_form(&model);
    assert!(model.error_sparse(&sparse).unwrap() < 1e-6);
    let listed = model.transform_sparse(&sparse, 0).unwrap();
    let dense = model.transform(x.view(), 0).unwrap();
    assert!(distance(listed.view().slice(0, 0..9).unwrap(), dense.view()).unwrap() < 1e-8);
}

#[test]
fn a_bound_on_the_error_is_met_or_refused() {
    // Its rank is 3, but no three non-negative columns span it.
    let band = Tensor::from_fn(&[4, 4], |i| f64::from((i[0] + 4 - i[1]) % 4 < 2)).unwrap();
    let bounded = params().max_error(1e-3);
    let fit = bounded.fit(band.view()).unwrap();
    assert!(fit.error <= 1e-3 && fit.model.ranks() == [4, 4]);
    assert!(
        bounded
            .clone()
            .ranks([3, 3])
            .fit(band.view())
            .unwrap()
            .capped
    );
    let negative = band.rescale(-1.0).unwrap();
    assert!(bounded.fit(negative.view()).is_err());
    assert!(Tucker::new_nonnegative(negative, vec![None, None]).is_err());
}
