//! CP models of counts against planted mixtures and the likelihood's own formula.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use polyad_decomp::tensor_core::{
    self, Matrix, Observer, Random, Repeats, SparseTensor, Stop, Tensor,
};
use polyad_decomp::{Cp, Error};

/// Equally likely components, each with most of its mass on a tenth of the indices.
fn planted(shape: &[usize], rank: usize, random: &mut Random) -> Cp {
    let mut factors = Vec::new();
    for &size in shape {
        let draw = |_, _| -random.uniform().ln() * random.uniform().powi(10);
        factors.push(Matrix::from_fn(size, rank, draw).unwrap());
    }
    Cp::new(vec![1.0; rank], factors).unwrap()
}

fn sample(truth: &Cp, events: usize, random: &mut Random) -> SparseTensor {
    let columns = Vec::from_iter(truth.factors().iter().map(|factor| factor.t().to_matrix()));
    let mut coordinates = Vec::new();
    for _ in 0..events {
        let component = random.below(truth.rank());
        coordinates.extend(
            columns
                .iter()
                .map(|mode| random.choose(mode.row(component))),
        );
    }
    SparseTensor::new(
        &truth.shape(),
        &coordinates,
        &vec![1.0; events],
        Repeats::Sum,
    )
    .unwrap()
}

fn small(seed: u64) -> SparseTensor {
    let mut random = Random::new(seed);
    sample(&planted(&[12, 10, 8], 3, &mut random), 300, &mut random)
}

#[test]
fn planted_components_are_found_and_predict_later_events() {
    let shapes: [&[usize]; 2] = [&[100, 80, 60], &[60, 50, 40, 30]];
    for seed in 0..6 {
        let mut random = Random::new(seed);
        let truth = planted(shapes[seed as usize % 2], 5, &mut random);
        let fit = Cp::poisson(5)
            .fit_sparse(&sample(&truth, 10_000, &mut random))
            .unwrap();
        assert!(
            fit.model.factor_match(&truth).unwrap() > 0.98,
            "seed {seed}"
        );
        assert_eq!(fit.stop, Stop::Converged);

        // Five separate components are worth up to ln 5 for each mode but one.
        let later = sample(&truth, 2000, &mut random);
        let gain = fit.model.log_likelihood(&later).unwrap()
            - fit.baseline.log_likelihood(&later).unwrap();
        assert!(gain > 1.0, "seed {seed}: {gain}");
    }
}

#[test]
fn the_likelihood_is_that_of_the_dense_model() {
    for seed in 0..5 {
        let x = small(seed);
        let fit = Cp::poisson(3).fit_sparse(&x).unwrap();
        let dense = x.to_dense().unwrap();
        assert_eq!(Cp::poisson(3).fit(dense.view()).unwrap().model, fit.model);
        for (model, reported) in [
            (&fit.model, fit.log_likelihood),
            (&fit.baseline, fit.baseline_log_likelihood),
        ] {
            let expected = model.reconstruct().unwrap();
            assert!((expected.as_slice().iter().sum::<f64>() - 300.0).abs() < 1e-9);
            let pairs = dense.as_slice().iter().zip(expected.as_slice());
            let naive: f64 = pairs
                .map(|(count, mean)| count / 300.0 * (mean / 300.0).ln())
                .sum();
            assert!((reported - naive).abs() < 1e-10);
            assert!((model.log_likelihood(&x).unwrap() - naive).abs() < 1e-10);
        }
        let single = Cp::poisson(3).fit(dense.cast::<f32>().view()).unwrap();
        assert!((single.model.log_likelihood(&x).unwrap() - fit.log_likelihood).abs() < 1e-5);
    }
}

#[test]
fn unused_indices_keep_a_likelihood_and_do_not_outweigh_the_events() {
    let shape = [100_000; 3];
    let events =
        |at: &[usize], counts: &[f64]| SparseTensor::new(&shape, at, counts, Repeats::Sum).unwrap();
    let fit = Cp::poisson(2)
        .fit_sparse(&events(&[1, 1, 1, 9, 9, 9], &[500.0; 2]))
        .unwrap();
    assert!((fit.log_likelihood - 0.5f64.ln()).abs() < 1e-3);
    assert!((fit.baseline_log_likelihood - 0.125f64.ln()).abs() < 1e-2);
    assert!(
        fit.model
            .log_likelihood(&events(&[5, 6, 7], &[1.0]))
            .unwrap()
            .is_finite()
    );
}

#[test]
fn the_loss_never_rises_and_the_observer_can_cancel() {
    let losses = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&losses);
    let observer = Observer::new(move |progress| {
        seen.lock().unwrap().push(progress.error.unwrap());
        ControlFlow::Continue(())
    });
    let params = Cp::poisson(4).restarts(0).tolerance(0.0).max_steps(200);
    let fit = params
        .clone()
        .observer(observer)
        .fit_sparse(&small(0))
        .unwrap();
    assert_eq!((fit.steps, fit.stop), (200, Stop::Limit));
    let losses = losses.lock().unwrap();
    assert!(losses.is_sorted_by(|a, b| a >= b) && (losses[199] + fit.log_likelihood).abs() < 0.1);

    let cancelled = params
        .observer(Observer::new(|_| ControlFlow::Break(())))
        .fit_sparse(&small(0));
    assert_eq!(cancelled.unwrap_err(), tensor_core::Error::Cancelled.into());
}

#[test]
fn held_out_events_choose_the_planted_rank() {
    for rank in [1, 3, 4] {
        let mut random = Random::new(rank as u64);
        let x = sample(
            &planted(&[60, 50, 40], rank, &mut random),
            5000,
            &mut random,
        );
        let report = Cp::poisson(12).choose_rank(&x).unwrap();
        assert_eq!([report.rank, report.fit.model.rank()], [rank; 2]);
    }
    let one = SparseTensor::new(&[2, 2], &[0, 1], &[1.0], Repeats::Sum).unwrap();
    assert_eq!(Cp::poisson(5).choose_rank(&one).unwrap().rank, 1);
}

#[test]
fn what_is_not_a_count_is_refused() {
    let model = Cp::poisson(1).fit_sparse(&small(0)).unwrap().model;
    for value in [-1.0, 0.5, 1e300] {
        let mut x = small(0).to_dense().unwrap();
        x[[1, 2, 3]] = value;
        let error = Cp::poisson(1).fit(x.view()).unwrap_err();
        assert!(error.to_string().contains("[1, 2, 3]") && error.to_string().contains("count"));
        assert_eq!(
            model.log_likelihood(&SparseTensor::from_dense(x.view()).unwrap()),
            Err(error)
        );
    }
    assert!(
        Cp::poisson(1)
            .fit(Tensor::<f64>::zeros(&[3, 3]).unwrap().view())
            .is_err()
    );
    assert_eq!(
        Cp::poisson(0).fit_sparse(&small(0)).unwrap_err(),
        Error::ZeroRank
    );
    assert!(Cp::poisson(1).prior(0.0).fit_sparse(&small(0)).is_err());

    let signed = [12, 10, 8].map(|size| Random::new(0).normal_matrix(size, 2).unwrap());
    assert!(
        Cp::new(vec![1.0; 2], signed.to_vec())
            .unwrap()
            .log_likelihood(&small(0))
            .is_err()
    );
}
