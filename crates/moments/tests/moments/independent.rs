//! The baseline of densities against its formulas, and against repeated rows.

use std::f64::consts::TAU;

use polyad_moments::tensor_core::{Matrix, Random};
use polyad_moments::{IndependentGaussian, Moments, Result};

#[test]
fn samples_and_their_sums_give_the_best_independent_density() -> Result<()> {
    for seed in 0..5 {
        let mut random = Random::new(seed);
        let x = Matrix::from_fn(50, 3, |_, j| 1e4 + (j + 1) as f64 * random.normal())?;
        let baseline = IndependentGaussian::of(x.view(), None)?;
        let summed = IndependentGaussian::from_moments(&Moments::of(2, x.view())?)?;
        let variances = || summed.variances().iter();
        let entropy: f64 = variances().map(|v| 0.5 * (1.0 + (TAU * v).ln())).sum();
        assert!((baseline.log_likelihood(x.view(), None)? + entropy).abs() < 1e-9);
        let loss: f64 = variances().map(|variance| -0.5 / variance).sum();
        assert!((baseline.matching_loss(x.view())? - loss).abs() < 1e-9);
    }
    Ok(())
}

#[test]
fn a_weight_repeats_its_row_and_a_constant_column_gets_a_floor() -> Result<()> {
    let x = Matrix::from_vec(3, 2, vec![1e300, 7.0, 1.0, 0.1, 4.0, 0.1])?;
    let repeated = Matrix::from_vec(3, 2, vec![1.0, 0.1, 1.0, 0.1, 4.0, 0.1])?;
    let weights = Some(&[0.0, 2.0, 1.0][..]);
    let baseline = IndependentGaussian::of(x.view(), weights)?;
    assert_eq!(baseline, IndependentGaussian::of(repeated.view(), None)?);
    assert_eq!(baseline.variances(), [2.0, 1e-6]);
    let expected = baseline.log_likelihood(repeated.view(), None)?;
    assert!((baseline.log_likelihood(x.view(), weights)? - expected).abs() < 1e-12);

    let saved = serde_json::to_string(&baseline).unwrap();
    assert_eq!(baseline, serde_json::from_str(&saved).unwrap());
    for bad in [&[1.0][..], &[0.0; 3], &[0.0, 1.0, -1.0], &[0.0, 1.0, 0.0]] {
        assert!(IndependentGaussian::of(x.view(), Some(bad)).is_err());
    }
    assert!(IndependentGaussian::new(vec![0.0], vec![-1.0]).is_err());
    Ok(())
}
