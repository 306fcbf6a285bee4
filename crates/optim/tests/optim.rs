//! The optimisers on problems whose minima are known.

use std::ops::ControlFlow;

use polyad_optim::{LeastSquares, LevenbergMarquardt, Linearization};
use polyad_tensor_core::{Error, Matrix, Observer, Random, Result, Stop, linalg, vector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A problem given by a function from the point to the residuals and a dense Jacobian.
struct Dense<F>(F);

struct Near {
    residuals: Vec<f64>,
    gradient: Vec<f64>,
    gram: Matrix,
}

impl<F: Fn(&[f64]) -> (Vec<f64>, Matrix)> LeastSquares for Dense<F> {
    type Local = Near;

    fn linearize(&self, point: &[f64]) -> Result<Near> {
        let (residuals, jacobian) = self.0(point);
        Ok(Near {
            gradient: jacobian.t().matvec(&residuals)?,
            gram: jacobian.view().gram()?,
            residuals,
        })
    }
}

impl Linearization for Near {
    fn objective(&self) -> f64 {
        vector::dot(&self.residuals, &self.residuals) / 2.0
    }
    fn gradient(&self) -> &[f64] {
        &self.gradient
    }
    fn largest_curvature(&self) -> f64 {
        self.gram.diagonal().into_iter().fold(0.0, f64::max)
    }
    fn curvature(&self, direction: &[f64]) -> Result<Vec<f64>> {
        self.gram.view().matvec(direction)
    }
}

fn rosenbrock(p: &[f64]) -> (Vec<f64>, Matrix) {
    (
        vec![10.0 * (p[1] - p[0] * p[0]), 1.0 - p[0]],
        Matrix::from_vec(2, 2, vec![-20.0 * p[0], 10.0, -1.0, 0.0]).unwrap(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]


    #[test]
    fn a_linear_problem_ends_at_the_least_squares_solution(size in 1..10usize, seed: u64) {
        let mut random = Random::new(seed);
        let a: Matrix = random.normal_matrix(3 * size, size)?;
let b: Matrix = random.normal_matrix(3 * size, 1)?;
        let problem = Dense(|p: &[f64]| {
            let mut residuals = a.view().matvec(p).unwrap();
            vector::add_scaled(&mut residuals, -1.0, b.as_slice());
            (residuals, a.clone())
        });
        let minimum = LevenbergMarquardt::default().minimize(&problem, vec![0.0; size])?;
        let expected = linalg::pseudo_inverse(a.view())?
            .view()
            .matvec(b.as_slice())?;
        prop_assert_eq!(minimum.stop, Stop::Converged);
        prop_assert!(
            minimum
                .point
                .iter()
                .zip(expected)
                .all(|(p, e)| (p - e).abs() < 1e-6)
        );
    }

    #[test]
    fn the_rosenbrock_valley_is_followed_without_a_rise(start in [-3.0..3.0, -3.0..3.0]) {
        let run = |steps| {
            LevenbergMarquardt::default()
                .max_steps(steps)
                .minimize(&Dense(rosenbrock), start.to_vec())
                .unwrap()
        };
        prop_assert!(
            (0..12)
                .map(|steps| run(steps).objective)
                .is_sorted_by(|a, b| a >= b)
        );
        prop_assert_eq!(run(1).stop, Stop::Limit);
        prop_assert!(run(200).point.iter().all(|p| (p - 1.0).abs() < 1e-9));
    }
}

#[test]
fn a_flat_problem_stops_at_once() {
    let flat = Dense(|_: &[f64]| (vec![1.0], Matrix::zeros(1, 1).unwrap()));
    let minimum = LevenbergMarquardt::default()
        .minimize(&flat, vec![3.0])
        .unwrap();
    assert_eq!(
        (minimum.point, minimum.steps, minimum.stop),
        (vec![3.0], 0, Stop::Converged)
    );
}

#[test]
fn the_observer_cancels() {
    let solver = LevenbergMarquardt::default().observer(Observer::new(|_| ControlFlow::Break(())));
    assert_eq!(
        solver
            .minimize(&Dense(rosenbrock), vec![0.0, 0.0])
            .unwrap_err(),
        Error::Cancelled
    );
}
