//! Fits to tensors in slabs, against the same fits in memory.

use polyad_decomp::slabs::{Request, Slab, Slabs, Sums};
use polyad_decomp::{Cp, Error, Result, Tucker};
use polyad_tensor_core::{Matrix, Random, Real, SparseTensor, Tensor, distance};
use proptest::prelude::*;

/// A tensor in memory, handed out in blocks of at most `sizes`.
struct Cut<'a, T: Real> {
    x: &'a Tensor<T>,
    sizes: Vec<usize>,
    is_sparse: bool,
}

fn cut<'a, T: Real>(x: &'a Tensor<T>, sizes: &[usize]) -> Cut<'a, T> {
    Cut {
        x,
        sizes: sizes.to_vec(),
        is_sparse: false,
    }
}

impl<T: Real> Slabs<T> for Cut<'_, T> {
    fn shape(&self) -> &[usize] {
        self.x.shape()
    }

    fn sum(&self, request: &Request<T>) -> Result<Sums> {
        let mut blocks = vec![(Vec::new(), self.x.view())];
        for (mode, (&size, &step)) in self.shape().iter().zip(&self.sizes).enumerate() {
            let mut finer = Vec::new();
            for (start, block) in blocks {
                for first in (0..size).step_by(step) {
                    let part = block.slice(mode, first..size.min(first + step))?;
                    finer.push(([&start[..], &[first]].concat(), part));
                }
            }
            blocks = finer;
        }
        let mut sums = Sums::default();
        for (start, block) in blocks {
            sums.merge(match self.is_sparse {
                true => request.answer(Slab::Sparse(&SparseTensor::from_dense(block)?), &start)?,
                false => request.answer(Slab::Dense(block), &start)?,
            })?;
        }
        Ok(sums)
    }
}

/// Non-negative components whose weights fall by `decay`, under this share of `noise`.
fn planted(shape: &[usize], rank: usize, decay: f64, noise: f64, seed: u64) -> Tensor {
    let mut random = Random::new(seed);
    let factor = |&size: &usize| Matrix::from_fn(size, rank, |_, _| random.normal().max(0.01));
    let factors = shape.iter().map(factor).collect::<Result<_, _>>().unwrap();
    let weights = (0..rank).map(|r| decay.powi(r as i32)).collect();
    let mut x = Cp::new(weights, factors).unwrap().reconstruct().unwrap();
    let deviation = noise * x.view().norm() / (x.len() as f64).sqrt();
    for entry in x.as_mut_slice() {
        *entry += deviation * random.normal();
    }
    x
}

fn error_of<T: Real>(model: Result<Tensor<T>>, x: &Tensor<T>) -> f64 {
    distance(model.unwrap().view(), x.view()).unwrap() / x.view().norm()
}

/// The error that was `reported` is the model's own, and within 1% of that `in_memory`.
#[track_caller]
fn check_error(reported: f64, actual: f64, in_memory: f64) {
    assert!(
        (reported - actual).abs() <= 1e-3 * actual,
        "{reported} for {actual}"
    );
    assert!(actual <= 1.01 * in_memory, "{actual} against {in_memory}");
}

fn check_both<T: Real>(slabs: &Cut<'_, T>, rank: usize, nonnegative: bool) {
    let x = slabs.x;
    let tucker = Tucker::params().ranks(vec![rank; x.order()]);
    let fit = tucker.fit_slabs(slabs).unwrap().result;
    let expected = tucker.fit(x.view()).unwrap().error;
    check_error(fit.error, error_of(fit.model.reconstruct(), x), expected);

    let cp = Cp::params(rank).nonnegative(nonnegative);
    let fit = cp.fit_slabs(slabs).unwrap().result;
    let expected = cp.fit(x.view()).unwrap().error;
    check_error(fit.error, error_of(fit.model.reconstruct(), x), expected);
    let mut entries = fit.model.factors().iter().flat_map(Matrix::as_slice);
    assert!(!nonnegative || entries.all(|&entry| entry >= T::ZERO));
}

proptest! {
    #![proptest_config(crate::cases::config(16))]

    #[test]
    fn any_cut_gives_the_error_in_memory(
        modes in prop::collection::vec((4..36usize, 3..40usize), 2..4),
        rank in 1..4usize,
        is_sparse: bool,
        nonnegative: bool,
        seed: u64,
    ) {
        let (shape, sizes): (Vec<_>, Vec<_>) = modes.into_iter().unzip();
        let x = planted(&shape, 5, 0.5, 0.1, seed);
        check_both(&Cut { x: &x, sizes, is_sparse }, rank, nonnegative);
    }

    #[test]
    fn later_slabs_get_the_coordinates_and_errors_of_memory(
        mode in 0..3usize,
        is_sparse: bool,
        seed: u64,
    ) {
        let x = planted(&[9, 8, 7], 3, 0.7, 0.1, seed);
        let slabs = Cut { x: &x, sizes: vec![4, 3, 7], is_sparse };
        let is_near = |a: f64, b: f64| (a - b).abs() < 1e-9 * (1.0 + b.abs());
        let agree = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(&a, &b)| is_near(a, b));

        let tucker = Tucker::params().ranks([2, 3, 2]).fit(x.view())?;
        let coordinates = tucker.model.transform(x.view(), mode)?;
        let found = tucker.model.transform_slabs(&slabs, mode)?;
        prop_assert!(agree(found.as_slice(), coordinates.as_slice()));
        let whole = tucker.model.compare_slabs(&slabs, None)?.result;
        prop_assert!(is_near(whole.distance / whole.norm, tucker.error));
        let nearest = error_of(tucker.model.inverse_transform(coordinates.view(), mode), &x);
        let new = tucker.model.compare_slabs(&slabs, Some(mode))?.result;
        prop_assert!(is_near(new.distance / new.norm, nearest));

        let cp = Cp::params(2).fit(x.view())?;
        let scores = cp.model.transform(x.view(), mode)?;
        let found = cp.model.transform_slabs(&slabs, mode)?;
        prop_assert!(agree(found.as_slice(), scores.as_slice()));
        let whole = cp.model.compare_slabs(&slabs, None)?.result;
        prop_assert!(is_near(whole.distance / whole.norm, cp.error));
        let consistency = cp.model.core_consistency_slabs(&slabs)?.result.unwrap();
        prop_assert!(is_near(consistency, cp.model.core_consistency(x.view())?.unwrap()));
    }
}

#[test]
fn slow_spectra_and_scattered_entries_are_fitted_as_in_memory() {
    check_both(
        &cut(&planted(&[50, 45, 40], 60, 0.95, 0.0, 1), &[7, 45, 40]),
        4,
        false,
    );
    let mut x = planted(&[40, 30, 30], 3, 0.8, 0.0, 2);
    let mut random = Random::new(3);
    for entry in x.as_mut_slice() {
        *entry *= f64::from(random.uniform() < 0.2);
    }
    let sizes = vec![15, 30, 16];
    check_both(
        &Cut {
            x: &x,
            sizes,
            is_sparse: true,
        },
        3,
        true,
    );
}

#[test]
fn a_long_mode_may_be_anywhere() {
    for (shape, sizes) in [
        ([11_000, 15, 14], [3000, 15, 14]),
        ([15, 11_000, 14], [1, 7000, 14]),
    ] {
        let x = planted(&shape, 4, 0.7, 0.1, 4);
        let params = Tucker::params().ranks([4, 4, 4]);
        let fit = params.fit_slabs(&cut(&x, &sizes)).unwrap().result;
        let expected = params.fit(x.view()).unwrap().error;
        check_error(fit.error, error_of(fit.model.reconstruct(), &x), expected);
    }
}

#[test]
fn scale_and_precision_do_not_matter() {
    let x = planted(&[25, 20, 18], 3, 0.7, 0.003, 5);
    for scale in [1e-250, 1e250] {
        check_both(
            &cut(&x.clone().rescale(scale).unwrap(), &[6, 20, 18]),
            3,
            scale > 1.0,
        );
    }
    for scale in [1e-25, 1.0, 1e25] {
        let single = x.clone().rescale(scale).unwrap().into_cast::<f32>();
        check_both(&cut(&single, &[6, 20, 18]), 3, scale > 1.0);
    }
}

#[test]
fn exact_and_zero_tensors_have_no_error() {
    for x in [
        planted(&[30, 25, 20], 3, 0.1, 0.0, 6),
        Tensor::zeros(&[40, 25, 20]).unwrap(),
    ] {
        let slabs = cut(&x, &[8, 25, 20]);
        assert!(Tucker::params().fit_slabs(&slabs).unwrap().result.error < 1e-13);
        for nonnegative in [false, true] {
            let fit = Cp::params(3).nonnegative(nonnegative).fit_slabs(&slabs);
            assert!(fit.unwrap().result.error < 1e-8);
        }
    }
}

#[test]
fn ranks_are_chosen_as_in_memory() {
    for (rank, decay) in [(4, 0.8), (40, 1.0)] {
        let x = planted(&[90, 80, 70], rank, decay, 0.05, 7);
        let fit = Tucker::params().fit_slabs(&cut(&x, &[20, 80, 70]));
        assert_eq!(fit.unwrap().result.model.ranks(), [rank; 3]);
    }
    let x = planted(&[70, 50, 40], 4, 0.8, 0.2, 8);
    let report = Cp::params(8).choose_rank_slabs(&cut(&x, &[20, 50, 40]));
    let report = report.unwrap().result;
    assert_eq!(report.rank, 4);
    let expected = Cp::params(4).fit(x.view()).unwrap().error;
    check_error(
        report.fit().error,
        error_of(report.fit().model.reconstruct(), &x),
        expected,
    );
}

#[test]
fn a_bound_on_the_error_is_met_by_about_the_ranks_of_memory() {
    let x = planted(&[80, 70, 60], 50, 0.85, 0.0, 9);
    let slabs = cut(&x, &[20, 70, 60]);
    for bound in [0.2, 1e-3, 1e-9] {
        let params = Tucker::params().max_error(bound);
        let model = params.fit_slabs(&slabs).unwrap().result.model;
        assert!(error_of(model.reconstruct(), &x) <= bound);
        let expected = params.fit(x.view()).unwrap().model.parameter_count();
        assert!(
            model.parameter_count() <= expected * 11 / 10,
            "{:?}",
            model.ranks()
        );
    }
    let capped = Tucker::params()
        .max_error(1e-3)
        .ranks([80, 3, 3])
        .uncompressed([0]);
    let fit = capped.fit_slabs(&slabs).unwrap().result;
    assert!(fit.capped && fit.model.factors()[0].is_none());
    let expected = capped.fit(x.view()).unwrap().error;
    check_error(fit.error, error_of(fit.model.reconstruct(), &x), expected);
}

#[test]
fn given_factors_and_a_ridge_hold() {
    let x = planted(&[40, 30, 25], 3, 0.8, 0.2, 10);
    let start = Cp::params(3).max_sweeps(3).fit(x.view()).unwrap().model;
    for params in [
        Cp::params(3).fixed(0, start.factors()[0].view()),
        Cp::params(3).warm_start(&start),
        Cp::params(3).ridge(1.0),
    ] {
        let fit = params.fit_slabs(&cut(&x, &[9, 30, 25])).unwrap().result;
        let expected = params.fit(x.view()).unwrap();
        check_error(
            fit.error,
            error_of(fit.model.reconstruct(), &x),
            expected.error,
        );
        assert!(fit.model.factor_match(&expected.model).unwrap() > 0.99);
    }
}

#[test]
fn nan_stops_a_fit_by_its_index_and_is_left_out_of_a_comparison() {
    let mut x = planted(&[20, 15, 14], 2, 0.8, 0.1, 11);
    let model = Cp::params(2).fit(x.view()).unwrap().model;
    x[[13, 9, 2]] = f64::NAN;
    let slabs = cut(&x, &[6, 4, 14]);
    let Err(Error::Tensor(error)) = Cp::params(2).fit_slabs(&slabs) else {
        panic!("NaN must be refused");
    };
    assert!(error.to_string().contains("13, 9, 2"), "{error}");

    let found = model.compare_slabs(&slabs, None).unwrap().result;
    let dense = model.reconstruct().unwrap();
    x[[13, 9, 2]] = dense[[13, 9, 2]];
    assert_eq!(found.observed, (x.len() - 1) as f64);
    assert!((found.distance - distance(x.view(), dense.view()).unwrap()).abs() < 1e-12);
}
