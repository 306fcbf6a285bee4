//! L-BFGS and k-means on problems whose answers are known.

use std::ops::ControlFlow;

use polyad_optim::{Lbfgs, k_means, nearest};
use polyad_tensor_core::{Matrix, Observer, Random, Result, Stop, vector};

fn rosenbrock(p: &[f64]) -> Result<(f64, Vec<f64>)> {
    let along = p[0] - 1.0;
    let across = p[1] - p[0] * p[0];
    Ok((
        along * along + 100.0 * across * across,
        vec![2.0 * along - 400.0 * across * p[0], 200.0 * across],
    ))
}

#[test]
fn lbfgs_descends_a_curved_valley_at_any_scale() -> Result<()> {
    for scale in [1.0, 1e100, 1e-100] {
        let scaled = |p: &[f64]| {
            rosenbrock(p).map(|(value, slopes)| {
                (
                    scale * value,
                    slopes.iter().map(|slope| scale * slope).collect(),
                )
            })
        };
        let found = Lbfgs::default().minimize(scaled, vec![-1.2, 1.0])?;
        assert!(
            found.stop == Stop::Converged && found.point.iter().all(|p| (p - 1.0).abs() < 1e-6),
            "{:?}",
            found.point
        );
    }
    let mut before = f64::INFINITY;
    for steps in 0..15 {
        let found = Lbfgs::default()
            .max_steps(steps)
            .minimize(rosenbrock, vec![-1.2, 1.0])?;
        assert!(found.objective < before && found.objective == rosenbrock(&found.point)?.0);
        assert_eq!((found.steps, found.stop), (steps, Stop::Limit));
        before = found.objective;
    }
    Ok(())
}

#[test]
fn the_exact_inverse_hessian_solves_a_quadratic_in_one_step() -> Result<()> {
    let times = |p: &[f64], power: i32| {
        Vec::from_iter(p.iter().zip(0..).map(|(p, i)| p * 10f64.powi(power * i)))
    };
    let bowl = |p: &[f64]| Ok((vector::dot(p, &times(p, 1)) / 2.0, times(p, 1)));
    let found = Lbfgs::default().max_steps(1).minimize_preconditioned(
        bowl,
        |g| Ok(times(g, -1)),
        vec![1.0; 8],
    )?;
    assert!(vector::norm(&found.point) < 1e-14);
    Ok(())
}

#[test]
fn lbfgs_backs_away_from_nan_but_refuses_to_start_there() -> Result<()> {
    let barrier = |p: &[f64]| Ok((100.0 * p[0] - p[0].ln(), vec![100.0 - 1.0 / p[0]]));
    assert!((Lbfgs::default().minimize(barrier, vec![0.5])?.point[0] - 0.01).abs() < 1e-7);
    assert!(Lbfgs::default().minimize(barrier, vec![-1.0]).is_err());
    assert_eq!(
        Lbfgs::default().minimize(rosenbrock, vec![1.0; 2])?.steps,
        0
    );
    assert!(
        Lbfgs::default()
            .observer(Observer::new(|_| ControlFlow::Break(())))
            .minimize(barrier, vec![0.5])
            .is_err()
    );
    Ok(())
}

#[test]
fn k_means_finds_the_means_of_separate_clusters() -> Result<()> {
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let points = Matrix::from_fn(200, 4, |i, j| {
            random.normal() + 300.0 * f64::from(i % 4 == j)
        })?;
        let centers = k_means(&points, 4, 20, &mut random)?;
        for (i, label) in nearest(points.view(), &centers)?.into_iter().enumerate() {
            let mean = |j| {
                (i % 4..200)
                    .step_by(4)
                    .map(|row| points[[row, j]])
                    .sum::<f64>()
                    / 50.0
            };
            assert!((0..4).all(|j| (centers[[label, j]] - mean(j)).abs() < 1e-10));
        }
    }
    Ok(())
}

#[test]
fn k_means_takes_too_few_points_or_centres() -> Result<()> {
    let points = Matrix::from_vec(2, 1, vec![3.0; 2])?;
    let random = &mut Random::new(0);
    assert_eq!(k_means(&points, 3, 5, random)?.as_slice(), [3.0; 3]);
    assert_eq!(k_means(&points, 0, 5, random)?.shape(), [0, 1]);
    assert_eq!(
        k_means(&Matrix::zeros(0, 1)?, 2, 5, random)?.as_slice(),
        [0.0; 2]
    );
    Ok(())
}
