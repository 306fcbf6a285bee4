use polyad_tensor_core::linalg::{self, Cholesky};
use polyad_tensor_core::{Error, Matrix, MatrixRef, Random};
use proptest::prelude::*;

use crate::cases::{assert_close, config};

fn product(a: MatrixRef<'_>, b: MatrixRef<'_>) -> Matrix {
    a.matmul(b).unwrap()
}

fn of_rank(rows: usize, cols: usize, rank: usize) -> Matrix {
    let mut random = Random::new((rows * cols) as u64);
    product(
        random.normal_matrix(rows, rank).unwrap().view(),
        random.normal_matrix(rank, cols).unwrap().view(),
    )
}

#[track_caller]
fn assert_orthonormal(q: &Matrix) {
    assert_close(
        product(q.t(), q.view()).as_slice(),
        Matrix::identity(q.cols()).unwrap().as_slice(),
    );
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn factorizations_multiply_back_at_any_rank(
        rows in 1..70usize,
        cols in 1..70usize,
        rank in 0..70usize,
    ) {
        let a = of_rank(rows, cols, rank);
        let qr = linalg::qr(a.view())?;
        assert_orthonormal(&qr.q);
        // faer's QR drops what is left of a column once that is rounding error.
        let mut gap = product(qr.q.view(), qr.r.view());
        gap.add_scaled(-1.0, &a);
        prop_assert!(gap.as_slice().iter().all(|entry| entry.abs() < 1e-10));

        let mut svd = linalg::svd(a.view())?;
        assert_orthonormal(&svd.u);
        assert_orthonormal(&svd.v);
        prop_assert!(svd.values.is_sorted_by(|a, b| a >= b));
        svd.u.scale_columns(&svd.values);
        assert_close(product(svd.u.view(), svd.v.t()).as_slice(), a.as_slice());

        let gram = a.view().gram()?;
        let eigen = linalg::symmetric_eigen(gram.view())?;
        assert_orthonormal(&eigen.vectors);
        prop_assert!(eigen.values.is_sorted_by(|a, b| a >= b));
        let mut scaled = eigen.vectors.clone();
        scaled.scale_columns(&eigen.values);
        assert_close(
            product(scaled.view(), eigen.vectors.t()).as_slice(),
            gram.as_slice(),
        );
    }

    #[test]
    fn cholesky_solves(
        size in prop_oneof![9 => 1..40usize, 1 => 90..300usize],
        sides in 1..200usize,
    ) {
        let mut a = of_rank(size, size, 1).view().gram()?;
        a.add_diagonal((size * size) as f64);
        let x = of_rank(size, sides, 3);
        let factor = Cholesky::new(a.clone())?;
        assert_close(
            factor.solve(product(a.view(), x.view())).as_slice(),
            x.as_slice(),
        );
        assert_close(
            factor
                .solve_upper(factor.solve_lower(product(a.view(), x.view())))
                .as_slice(),
            x.as_slice(),
        );
    }
}

#[test]
fn the_pseudo_inverse_of_a_singular_matrix_is_a_reflexive_inverse() {
    let a = of_rank(7, 5, 2);
    let inverse = linalg::pseudo_inverse(a.view()).unwrap();
    assert_close(
        product(product(a.view(), inverse.view()).view(), a.view()).as_slice(),
        a.as_slice(),
    );
    assert_close(
        product(product(inverse.view(), a.view()).view(), inverse.view()).as_slice(),
        inverse.as_slice(),
    );
}

#[test]
fn real_eigenvectors_keep_their_direction() {
    let a = Matrix::from_vec(2, 2, vec![2.0, 1.0, 0.0, 5.0]).unwrap();
    let vectors = linalg::real_eigenvectors(a.view()).unwrap();
    let mut slopes = [0, 1].map(|j| vectors[[1, j]] / vectors[[0, j]]);
    slopes.sort_by(f64::total_cmp);
    assert_close(&slopes, &[0.0, 3.0]);
}

#[test]
fn bad_matrices_are_refused() {
    let matrix = |data: [f64; 4]| Matrix::from_vec(2, 2, data.to_vec()).unwrap();
    assert_eq!(
        Cholesky::new(matrix([1.0, 2.0, 2.0, 1.0])).unwrap_err(),
        Error::NotPositiveDefinite
    );
    assert!(matches!(
        linalg::svd(matrix([1.0, f64::NAN, 0.0, 1.0]).view()),
        Err(Error::NonFinite { .. })
    ));
    assert!(matches!(
        linalg::symmetric_eigen(of_rank(2, 3, 1).view()),
        Err(Error::ShapeMismatch { .. })
    ));
}
