use polyad_decomp::tensor_core::{Matrix, Random, Stop};
use polyad_decomp::{Select, TruncatedEigen, TruncatedSvd, leading_eigen};
use proptest::prelude::*;

use crate::cases::*;

/// `u · diag(values) · vᵀ`.
fn product(u: &Matrix, values: &[f64], v: &Matrix) -> Matrix {
    let mut scaled = u.clone();
    scaled.scale_columns(values);
    scaled.view().matmul(v.t()).unwrap()
}

proptest! {
    #![proptest_config(config(60))]


    #[test]
    fn the_truncated_svd_finds_a_planted_spectrum(
        rows in 1..90usize,
        cols in 1..90usize,
        rank in 1..12usize,
        decay in 0.05..0.7f64,
        seed: u64,
    ) {
        let size = rows.min(cols);
let mut random = Random::new(seed);
        let values: Vec<f64> = (0..size).map(|i| decay.powi(i as i32)).collect();
        let a = product(
            &random.orthonormal(rows, size)?,
            &values,
            &random.orthonormal(cols, size)?,
        );
        let params = TruncatedSvd::params(rank.min(size));
        let svd = params.fit(&a.view())?;
        assert_close(&svd.values, &values[..rank.min(size)], 1e-11);
        assert_orthonormal(&svd.u);
        assert_orthonormal(&svd.v);
        assert_close(
            a.view().matmul(svd.v.view())?.as_slice(),
            product(&svd.u, &svd.values, &Matrix::identity(svd.values.len())?).as_slice(),
            1e-10,
        );
        assert_close(
            &params.fit(&a.cast::<f32>().view())?.values,
            &svd.values,
            1e-5,
        );
    }

    /// The spectra have no gap to speak of, or repeats, or mostly zeros.
    #[test]
    fn eigenpairs_are_found_in_hard_spectra(
        size in 1..150usize,
        rank in 1..12usize,
        kind in 0..3,
        by_magnitude: bool,
        seed: u64,
    ) {
        let rank = rank.min(size);
let mut random = Random::new(seed);
        let mut values: Vec<f64> = (0..size)
            .map(|i| match kind {
                0 => random.normal(),
                1 => (i / 3) as f64 - 10.1,
                _ => {
                    if i < 3 {
                        random.normal()
                    } else {
                        0.0
                    }
                }
            })
            .collect();
        let basis = random.orthonormal(size, size)?;
        let a = product(&basis, &values, &basis);
        let key = |value: &f64| if by_magnitude { value.abs() } else { *value };
        values.sort_by(|a, b| key(b).total_cmp(&key(a)));

        let params = TruncatedEigen::params(rank).select(if by_magnitude {
            Select::LargestMagnitude
        } else {
            Select::Largest
        });
        let fit = params.fit(&a.view())?;
        prop_assert_eq!(fit.stop, Stop::Converged);
        assert_close(&fit.eigen.values, &values[..rank], 1e-8);
        assert_orthonormal(&fit.eigen.vectors);
        let images = a.view().matmul(fit.eigen.vectors.view())?;
        assert_close(
            images.as_slice(),
            product(
                &fit.eigen.vectors,
                &fit.eigen.values,
                &Matrix::identity(rank)?,
            )
            .as_slice(),
            1e-8,
        );
        assert_close(
            &params.fit(&a.cast::<f32>().view())?.eigen.values,
            &values[..rank],
            1e-3,
        );
    }
}

#[test]
fn bad_operators_are_refused() {
    let mut a: Matrix = Random::new(0).normal_matrix(6, 6).unwrap();
    assert_fails(TruncatedEigen::params(2).fit(&a.view()), "symmetric");
    assert_fails(
        TruncatedEigen::params(2).fit(&a.view().columns(0..3)),
        "square",
    );
    assert_fails(
        TruncatedSvd::params(4).fit(&a.view().columns(0..3)),
        "rank 4 is too large",
    );
    a[[1, 1]] = f64::NAN;
    assert_fails(TruncatedSvd::params(2).fit(&a.view()), "not finite");
    assert_eq!(
        TruncatedEigen::params(2)
            .fit(&Matrix::<f64>::zeros(50, 50).unwrap().view())
            .unwrap()
            .eigen
            .values,
        [0.0; 2]
    );
}

/// One spectrum for each route: a gap, a large matrix with slow decay, and no decay at all.
#[test]
fn leading_pairs_of_a_gram_matrix_have_full_accuracy() {
    let spectra: [fn(i32) -> f64; 3] = [
        |i| {
            if i < 3 {
                2.0 - 0.5 * f64::from(i)
            } else {
                1e-3
            }
        },
        |i| 0.8f64.powi(i),
        |i| 1.0 - 1e-3 * f64::from(i),
    ];
    for (size, value) in [100, 420, 70].into_iter().zip(spectra) {
        let basis: Matrix = Random::new(0).orthonormal(size, size).unwrap();
        let values: Vec<f64> = (0..size as i32).map(value).collect();
        let eigen = leading_eigen(product(&basis, &values, &basis).view(), 3).unwrap();
        assert_close(&eigen.values, &values[..3], 1e-13);
        let expected = basis.view().columns(0..3).to_matrix();
        assert_close(
            product(&eigen.vectors, &eigen.values, &eigen.vectors).as_slice(),
            product(&expected, &values[..3], &expected).as_slice(),
            1e-11,
        );
    }
}
