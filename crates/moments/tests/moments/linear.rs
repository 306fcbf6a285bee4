//! PCA, whitening and CCA against their definitions.

use proptest::prelude::*;

use crate::cases::*;

proptest! {
    #![proptest_config(config(30))]


    #[test]
    fn components_diagonalise_the_covariance_of_tall_and_wide_data(
        rows in 2..25usize,
        cols in 1..16usize,
        whiten: bool,
        seed: u64,
    ) {
        let x = affine(&skewed(rows, cols, seed), 1.0, 100.0);
        let pca = Pca::params().whiten(whiten).fit(x.view())?;
        let u = pca.components();
let variances = pca.variances();
        let unbiased = |x: &Matrix| affine(&covariance(x, x), rows as f64 / (rows - 1) as f64, 0.0);
        let ones = vec![1.0; cols.min(rows - 1)];
        assert_close(
            product(u.t(), u.view()).as_slice(),
            diagonal(&ones).as_slice(),
            1e-10,
        );
        assert_close(
            product(product(u.view(), diagonal(variances).view()).view(), u.t()).as_slice(),
            unbiased(&x).as_slice(),
            1e-10,
        );
        assert_close(&[pca.total_variance()], &[variances.iter().sum()], 1e-10);
        assert!(variances.is_sorted_by(|a, b| a >= b));
        let z = pca.transform(x.view())?;
        assert_close(
            unbiased(&z).as_slice(),
            diagonal(if whiten { &ones } else { variances }).as_slice(),
            1e-7,
        );
        assert_close(pca.reconstruct(z.view())?.as_slice(), x.as_slice(), 1e-10);
        let first = Pca::params()
            .rank(1)
            .fit_moments(&Moments::of(2, x.view())?)?;
        assert_close(first.components().as_slice(), &u.view().column(0), 1e-7);
        assert_close(
            &[first.score(x.view())?],
            &[variances[0] / pca.total_variance()],
            1e-10,
        );
    }

    #[test]
    fn canonical_variates_are_white_and_correlate_in_pairs(
        left in 1..5usize,
        right in 1..5usize,
        seed: u64,
    ) {
        let both = skewed(200, left + right, seed);
        let x = distorted(&both.view().columns(0..left).to_matrix());
let y = padded(&both.view().columns(left..left + right).to_matrix());
        let cca = Cca::params().fit(x.view(), y.view())?;
        let a = cca.x().transform(x.view())?;
let b = cca.y().transform(y.view())?;
        for variates in [&a, &b] {
            assert_close(
                covariance(variates, variates).as_slice(),
                diagonal(&vec![1.0; left.min(right)]).as_slice(),
                1e-9,
            );
        }
        assert_close(
            covariance(&a, &b).as_slice(),
            diagonal(cca.correlations()).as_slice(),
            1e-9,
        );
        assert_close(&cca.score(x.view(), y.view())?, cca.correlations(), 1e-9);
    }
}

#[test]
fn cca_finds_planted_correlations_and_a_ridge_shrinks_them() -> Result<()> {
    let x = normal(20_000, 3, 0);
    let noise = normal(20_000, 3, 1);
    let y = matrix(20_000, 3, |i, j| {
        [0.8, 0.0, 0.6][j] * x[[i, j]] + [0.6, 1.0, 0.8][j] * noise[[i, j]]
    });
    assert_close(
        Cca::params()
            .fit(distorted(&x).view(), distorted(&y).view())?
            .correlations(),
        &[0.8, 0.6, 0.0],
        0.02,
    );
    assert_close(
        Cca::params()
            .rank(2)
            .ridge(1.0)
            .fit(x.view(), y.view())?
            .correlations(),
        &[0.4, 0.3],
        0.02,
    );
    Ok(())
}

#[test]
fn whitening_ignores_scales_and_redundant_columns() -> Result<()> {
    for scale in [1.0, 1e100, 1e-100] {
        let x = affine(&padded(&distorted(&skewed(700, 3, 0))), scale, 0.0);
        let z = Projection::whitening(&Moments::of(2, x.view())?)?.transform(x.view())?;
        assert_close(
            covariance(&z, &z).as_slice(),
            diagonal(&[1.0; 3]).as_slice(),
            1e-10,
        );
        assert_close(&mean(&z), &[0.0; 3], 1e-10);
    }
    Ok(())
}

#[test]
fn extreme_scales_rescale_the_answer() -> Result<()> {
    for (rows, scale) in [(4, 1e100), (4, 1e-100), (50, 1e100), (50, 1e-100)] {
        let x = skewed(rows, 6, 0);
        let y = skewed(rows, 2, 1);
        let scaled = affine(&x, scale, 0.0);
        let fit = |x: &Matrix| {
            Pca::params()
                .rank(2)
                .whiten(true)
                .fit(x.view())?
                .transform(x.view())
        };
        assert_close(fit(&scaled)?.as_slice(), fit(&x)?.as_slice(), 1e-9);
        if rows > 8 {
            assert_close(
                Cca::params().fit(scaled.view(), y.view())?.correlations(),
                Cca::params().fit(x.view(), y.view())?.correlations(),
                1e-9,
            );
        }
    }
    Ok(())
}

#[test]
fn small_components_are_kept_beside_huge_ones() {
    for (seed, huge) in [(0, 1e5), (1, 1e7), (2, 1e12), (3, 1e16)] {
        let z: Matrix = Random::new(seed).normal_matrix(400, 4).unwrap();
        // The last two columns are a multiple of another, and a constant.
        let x = Matrix::from_fn(400, 6, |i, j| match j {
            0..4 => z[[i, j]] * [2.0, huge, 1.0, 1e-3][j],
            4 => 2.0 * z[[i, 2]],
            _ => 5.0,
        })
        .unwrap();
        let moments = Moments::of(2, x.view()).unwrap();
        let params = Pca::params().whiten(true);
        for pca in [params.fit(x.view()), params.fit_moments(&moments)] {
            let pca = pca.unwrap();
            assert_eq!(pca.rank(), 4, "beside {huge}");
            assert!((pca.variances()[3] / 1e-6 - 1.0).abs() < 0.25);
            let white = pca.transform(x.view()).unwrap();
            let identity = diagonal(&[399.0 / 400.0; 4]);
            assert_close(
                covariance(&white, &white).as_slice(),
                identity.as_slice(),
                1e-5,
            );
        }
        assert_eq!(Projection::whitening(&moments).unwrap().outputs(), 4);
        let small = z.view().columns(3..4);
        assert!(Cca::params().fit(x.view(), small).unwrap().correlations()[0] > 1.0 - 1e-9);
    }
}

#[test]
fn a_huge_component_may_be_spread_over_all_columns() {
    for (seed, rows, cols) in [(0, 300, 3), (1, 300, 20), (2, 60, 100)] {
        let mut random = Random::new(seed);
        let mut scores: Matrix = random.normal_matrix(rows, 3).unwrap();
        scores.scale_columns(&[1e9, 3.0, 1.0]);
        let axes: Matrix = random.orthonormal(cols, 3).unwrap();
        let pca = Pca::params()
            .fit(product(scores.view(), axes.t()).view())
            .unwrap();
        assert_eq!(pca.rank(), 3);
        let unturned = Pca::params().fit(scores.view()).unwrap();
        for (found, expected) in pca.variances().iter().zip(unturned.variances()) {
            assert!((found / expected - 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn a_share_of_variance_keeps_the_fewest_components_that_exceed_it() {
    // Tall and wide samples, whose variances are 16, 4 and 1 parts in 21.
    for columns in [3, 9] {
        let entry = |i: usize, j| f64::from(i / 2 == j) * [4.0, -4.0, 2.0, -2.0, 1.0, -1.0][i];
        let x = Matrix::from_fn(6, columns, entry).unwrap();
        let rank = |share| {
            Pca::params()
                .variance_share(share)
                .fit(x.view())
                .ok()
                .map(|pca| pca.rank())
        };
        assert_eq!(
            [0.1, 0.76, 0.77, 0.95, 0.96, 1.0].map(rank),
            [1, 1, 2, 2, 3, 3].map(Some)
        );
        assert_eq!([0.0, 1.5, f64::NAN].map(rank), [None; 3]);
    }
}
