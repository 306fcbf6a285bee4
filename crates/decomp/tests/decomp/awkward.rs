//! Input that breaks naive implementations. The memory limits are in `tests/memory.rs`.

use std::ops::ControlFlow;

use polyad_decomp::tensor_core::linalg::Cholesky;
use polyad_decomp::tensor_core::{Matrix, Observer, Real, Stop, Tensor, TensorRef, mode_product};
use polyad_decomp::{Cp, CpSolver, CpStart, Result, TensorTrain, Tucker};

use crate::cases::*;

const STARTS: [CpStart; 4] = [CpStart::Auto, CpStart::Random, CpStart::Svd, CpStart::Gevd];

/// The reported error and the reconstruction of each decomposition at rank 2.
fn each_method<T: Real>(x: TensorRef<'_, T>, observer: &Observer) -> [Result<(f64, Tensor<T>)>; 4] {
    let cp = |params: polyad_decomp::CpParams| {
        params
            .observer(observer.clone())
            .fit(x)
            .and_then(|fit| Ok((fit.error, fit.model.reconstruct()?)))
    };
    let tucker = Tucker::params()
        .ranks(
            x.shape()
                .iter()
                .map(|&size| size.min(2))
                .collect::<Vec<_>>(),
        )
        .observer(observer.clone());
    let train = TensorTrain::params()
        .ranks(vec![2; x.order().max(1) - 1])
        .observer(observer.clone());
    [
        cp(Cp::params(2)),
        cp(Cp::params(2).nonnegative_modes([0])),
        tucker
            .fit(x)
            .and_then(|fit| Ok((fit.error, fit.model.reconstruct()?))),
        train
            .fit(x)
            .and_then(|fit| Ok((fit.error, fit.model.reconstruct()?))),
    ]
}

#[track_caller]
fn check_exact<T: Real>(x: TensorRef<'_, T>, tolerance: f64) {
    for (method, result) in each_method(x, &Observer::default()).into_iter().enumerate() {
        let (reported, model) = result.unwrap();
        let gap = polyad_decomp::tensor_core::distance(x, model.view()).unwrap();
        assert!(
            reported <= tolerance && gap <= tolerance * x.norm(),
            "method {method} on {x:?}: {reported:e}, {gap:e}"
        );
    }
}

fn positive_rank_two(shape: &[usize]) -> Tensor {
    let term = |i: &[usize], rate: f64| i.iter().map(|&j| (rate * j as f64).exp()).product::<f64>();
    Tensor::from_fn(shape, |i| term(i, 0.3) + 5.0 * term(i, -0.9)).unwrap()
}

#[test]
fn degenerate_tensors_need_no_failed_solve() {
    for shape in [&[2, 3, 4][..], &[1, 1, 1], &[1, 5], &[3, 1, 1, 4], &[2; 9]] {
        let entries: [fn(&[usize]) -> f64; 3] =
            [|_| 1.0, |_| 0.0, |i| f64::from(i.iter().all(|&j| j == 0))];
        for entry in entries {
            let x = Tensor::from_fn(shape, entry).unwrap();
            check_exact(x.view(), 1e-10);
            check_exact(x.cast::<f32>().view(), 1e-6);
            for start in STARTS {
                assert!(Cp::params(2).start(start).fit(x.view()).unwrap().error < 1e-10);
            }
        }
    }
}

#[test]
fn scale_and_memory_layout_do_not_matter() {
    let x = positive_rank_two(&[5, 4, 6]);
    for scale in [1e-300, 1e-160, 1e-40, 1e40, 1e160, 1e300] {
        check_exact(x.clone().rescale(scale).unwrap().view(), 1e-9);
    }
    for scale in [1e-35, 1e-20, 1e20, 1e35] {
        check_exact(x.cast::<f32>().rescale(scale).unwrap().view(), 1e-5);
    }
    check_exact(
        x.view()
            .permute(&[2, 0, 1])
            .unwrap()
            .slice(1, 1..4)
            .unwrap(),
        1e-9,
    );
    for result in each_method(
        Tensor::from_fn(&[4; 3], |_| f32::MAX).unwrap().view(),
        &Observer::default(),
    ) {
        assert_fails(result, "beyond the range of f32");
    }
}

#[test]
fn bad_tensors_and_cancellation_are_errors() {
    let mut x = positive_rank_two(&[3, 4, 2]);
    let all_fail = |x: TensorRef<'_>, observer, cause| {
        each_method(x, &observer)
            .into_iter()
            .for_each(|result| assert_fails(result, cause))
    };
    all_fail(
        x.view(),
        Observer::new(|_| ControlFlow::Break(())),
        "cancelled",
    );
    all_fail(
        x.view().reshape(&[24]).unwrap(),
        Observer::default(),
        "needs at least 2 modes",
    );
    assert_fails(
        Tucker::params().fit_masked(x.view(), &[true; 5]),
        "the mask has 5 entries",
    );
    assert_fails(
        Cp::params(1).fit_masked(x.view(), &[false; 24]),
        "nothing is observed",
    );
    assert_fails(
        Tucker::params().max_error(1e-9).fit(x.cast::<f32>().view()),
        "work in f64",
    );
    assert_fails(
        TensorTrain::params().max_error(-1.0).fit(x.view()),
        "must be positive",
    );
    x[[1, 2, 0]] = f64::NAN;
    all_fail(x.view(), Observer::default(), "index [1, 2, 0] is NaN");
    x[[2, 2, 1]] = f64::INFINITY;
    assert_fails(
        Cp::params(1).missing(true).fit(x.view()),
        "index [2, 2, 1] is inf",
    );
}

#[test]
fn ranks_beyond_a_mode_are_an_error_for_tucker_and_legal_for_cp() {
    let x = planted_tucker(&[6, 6, 2], &[6, 6, 2], 0);
    assert_fails(
        Tucker::params().ranks([3, 3, 3]).fit(x.view()),
        "rank 3 is too large for mode 2, which has size 2",
    );
    assert_fails(Tucker::params().ranks([3, 0, 1]).fit(x.view()), "rank of 0");
    // More than the product of the other ranks: the surplus columns must still be orthonormal.
    Tucker::params()
        .ranks([5, 2, 1])
        .fit(x.view())
        .unwrap()
        .model
        .factors()
        .iter()
        .flatten()
        .for_each(assert_orthonormal);

    let x = planted_tucker(&[6, 2, 2], &[4, 2, 2], 0);
    for start in STARTS {
        let fit = Cp::params(5).start(start).fit(x.view()).unwrap();
        assert!(
            fit.model.rank() == 5 && fit.error < 1e-10,
            "{start:?}: {}",
            fit.error
        );
    }
}

#[test]
fn what_a_masked_entry_holds_does_not_matter() {
    let x = Tensor::from_fn(&[3, 4, 2], |i| {
        [1.0, 2.0, 3.0][i[0]] * [1.0, -1.0, 2.0, 0.5][i[1]] * [2.0, 1.0][i[2]]
    })
    .unwrap();
    let observed: Vec<bool> = (0..24)
        .map(|position| position != 0 && position != 23)
        .collect();
    let fits = [0.0, 1e6, f64::NAN].map(|filler| {
        let holed = with_gaps(&x, &observed, filler);
        let cp = Cp::params(1).fit_masked(holed.view(), &observed).unwrap();
        let tucker = Tucker::params()
            .ranks([1; 3])
            .fit_masked(holed.view(), &observed)
            .unwrap();
        assert!(cp.error < 1e-12 && error(&x, &cp.model.reconstruct().unwrap()) < 1e-11);
        assert!(tucker.error < 1e-12 && error(&x, &tucker.model.reconstruct().unwrap()) < 1e-11);
        (cp.model, tucker.model)
    });
    assert!(fits[0] == fits[1] && fits[1] == fits[2]);
}

#[test]
fn seeds_agree_on_the_answer_and_each_on_its_bits() {
    let planted = Cp::new(
        vec![3.0, 1.0],
        planted_cp(&[5, 4, 6], 2, 0).factors().to_vec(),
    )
    .unwrap()
    .canonical();
    let x = planted.reconstruct().unwrap();
    for (seed, start) in (0..8).zip(STARTS.into_iter().cycle()) {
        let fit = || {
            Cp::params(2)
                .start(start)
                .seed(seed)
                .fit(x.view())
                .unwrap()
                .model
        };
        assert_eq!(fit(), fit());
        assert_close(fit().weights(), &[3.0, 1.0], 1e-9);
        fit()
            .factors()
            .iter()
            .zip(planted.factors())
            .for_each(|(found, expected)| {
                assert_close(found.as_slice(), expected.as_slice(), 1e-9)
            });
    }
}

#[test]
fn training_slices_transform_to_their_own_rows() {
    let x = noisy(
        &planted_cp(&[6, 5, 7], 2, 1).reconstruct().unwrap(),
        0.05,
        1,
    );
    let exact = planted_tucker(&[6, 5, 7], &[3, 2, 3], 1);
    let cp = Cp::params(2).fit(x.view()).unwrap().model;
    let tucker = Tucker::params()
        .ranks([3, 2, 3])
        .fit(exact.view())
        .unwrap()
        .model;
    for mode in 0..3 {
        let rows = cp.factors()[mode].view().row_range(1..3).to_matrix();
        assert_close(
            cp.transform(x.view().slice(mode, 1..3).unwrap(), mode)
                .unwrap()
                .as_slice(),
            rows.as_slice(),
            1e-6,
        );
        let slices = cp
            .reconstruct()
            .unwrap()
            .view()
            .take(mode, &[1, 2])
            .unwrap();
        let observed = mask(slices.len(), 0.4, 0);
        assert_close(
            cp.transform_masked(with_gaps(&slices, &observed, 1e9).view(), &observed, mode)
                .unwrap()
                .as_slice(),
            rows.as_slice(),
            1e-10,
        );

        let expected = mode_product(
            tucker.core().view(),
            tucker.factors()[mode]
                .as_ref()
                .unwrap()
                .view()
                .row_range(1..3),
            mode,
        )
        .unwrap();
        assert!(
            error(
                &expected,
                &tucker
                    .transform(exact.view().slice(mode, 1..3).unwrap(), mode)
                    .unwrap()
            ) < 1e-12
        );
        let wrong = x.view().slice((mode + 1) % 3, 0..2).unwrap();
        assert_fails(cp.transform(wrong, mode), "must agree outside mode");
        assert_fails(tucker.transform(wrong, mode), "must agree outside mode");
    }
    assert_fails(cp.transform(x.view(), 3), "no mode 3");
}

#[test]
fn a_swamp_stalls_als_but_not_the_default() {
    let gram = Matrix::from_fn(3, 3, |i, j| if i == j { 1.0 } else { 0.95 }).unwrap();
    let b = Cholesky::new(gram.clone()).unwrap().solve_lower(gram);
    let x = Cp::new(vec![1.0; 3], vec![b; 3])
        .unwrap()
        .reconstruct()
        .unwrap();
    assert!(Cp::params(3).fit(x.view()).unwrap().error < 1e-8);
    assert!(
        Cp::params(3)
            .start(CpStart::Gevd)
            .max_sweeps(0)
            .fit(x.view())
            .unwrap()
            .error
            < 1e-8
    );
    for seed in 0..5 {
        let from_random = |solver| {
            Cp::params(3)
                .start(CpStart::Random)
                .seed(seed)
                .solver(solver)
                .max_sweeps(100)
                .fit(x.view())
                .unwrap()
        };
        assert!(
            from_random(CpSolver::Als).error > 1e-4
                && from_random(CpSolver::Als).stop == Stop::Limit
        );
        assert!(from_random(CpSolver::LevenbergMarquardt).error < 1e-8);
    }
}

#[test]
fn the_diagnostics_point_to_the_planted_rank() {
    for seed in 0..4 {
        let x = noisy(
            &planted_cp(&[6, 5, 4], 3, seed).reconstruct().unwrap(),
            0.01,
            seed,
        );
        let report = Cp::params(5).choose_rank(x.view()).unwrap();
        let [_, two, three, four, five] = &report.candidates[..] else {
            panic!("five ranks")
        };
        assert_eq!(report.rank, 3);
        assert!(three.core_consistency.unwrap() > 95.0 && five.core_consistency.is_none());
        assert!(three.fit.error < 0.2 * two.fit.error && four.fit.error > 0.7 * three.fit.error);
        assert!(
            three.hidden_error < 0.05 && three.fit.agreement.unwrap() > four.fit.agreement.unwrap()
        );
    }
}

#[test]
fn rounding_finds_the_numerical_ranks() {
    let x = Tensor::from_fn(&[16, 16], |i| (-((i[0] * i[1]) as f64) / 225.0).exp()).unwrap();
    let full = TensorTrain::new(vec![
        Matrix::identity(16)
            .unwrap()
            .into_tensor(&[1, 16, 16])
            .unwrap(),
        x.reshape(&[16, 16, 1]).unwrap(),
    ])
    .unwrap();
    for (bound, rank) in [(1e-3, 3), (1e-6, 5), (1e-10, 7)] {
        let fit = TensorTrain::params().max_error(bound).round(&full).unwrap();
        assert!(fit.model.ranks() == [rank] && fit.error <= bound && !fit.capped);
        assert_eq!(
            TensorTrain::params()
                .max_error(bound)
                .ranks([4])
                .round(&full)
                .unwrap()
                .capped,
            rank > 4
        );
    }
}

#[test]
fn accuracy_beyond_the_gram_matrix_is_reached_and_truly_reported() {
    let x = Tensor::from_fn(&[20; 3], |i| 1.0 / (1 + i[0] + i[1] + i[2]) as f64).unwrap();
    for params in [
        Tucker::params().max_error(1e-12),
        Tucker::params().ranks([12; 3]),
    ] {
        let fit = params.fit(x.view()).unwrap();
        let actual = error(&x, &fit.model.reconstruct().unwrap());
        assert!(
            actual <= 1e-12 && (fit.error / actual - 1.0).abs() < 0.01,
            "{actual:e}, {:e}",
            fit.error
        );
        assert!(
            fit.model
                .ranks()
                .iter()
                .all(|rank| (11..=13).contains(rank))
        );
    }
}
