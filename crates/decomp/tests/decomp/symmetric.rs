use polyad_decomp::tensor_core::{
    self, Matrix, MatrixRef, Random, Stop, Tensor, mode_vector_products,
};
use polyad_decomp::{Eigenpair, SymmetricCp, SymmetricMethod, SymmetricOperator, symmetrize};
use proptest::prelude::*;

use crate::cases::*;

fn planted(order: usize, vectors: Matrix) -> SymmetricCp {
    let weights =
        (0..vectors.cols()).map(|r| (1.0 + 0.3 * r as f64) * if r % 3 == 1 { -1.0 } else { 1.0 });
    SymmetricCp::new(order, weights.collect(), vectors).unwrap()
}

#[track_caller]
fn assert_same(found: &SymmetricCp, expected: &SymmetricCp, tolerance: f64) {
    assert_close(
        found.weights(),
        expected.weights(),
        tolerance * expected.weights()[0].abs(),
    );
    assert_close(
        found.vectors().as_slice(),
        expected.vectors().as_slice(),
        tolerance,
    );
}

/// A sum of powers that is never expanded.
struct Powers<'a>(&'a SymmetricCp);

impl SymmetricOperator for Powers<'_> {
    fn size(&self) -> usize {
        self.0.vectors().rows()
    }
    fn order(&self) -> usize {
        self.0.order()
    }
    fn apply(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let dots = self.0.vectors().t().matmul(z)?;
        let shares = Matrix::from_fn(dots.rows(), dots.cols(), |r, j| {
            self.0.weights()[r] * dots[[r, j]].powi(self.order() as i32 - 1)
        })?;
        self.0.vectors().view().matmul(shares.view())
    }
}

proptest! {
    #![proptest_config(config(30))]


    #[test]
    fn the_power_method_finds_orthogonal_components(
        order in 3..6usize,
        size in 1..7usize,
        rank in 1..7usize,
        seed: u64,
    ) {
        let expected = planted(order, Random::new(seed).orthonormal(size, rank)?);
        let params = SymmetricCp::params(expected.rank()).method(SymmetricMethod::Power);
let x = expected.reconstruct()?;
        let fit = params.fit(x.view())?;
        prop_assert!(fit.error.unwrap() < 1e-10 && fit.stop == Stop::Converged);
        assert_same(&fit.model, &expected, 1e-9);
        assert_same(
            &params.fit_operator(&Powers(&expected))?.model,
            &expected,
            1e-9,
        );
        prop_assert!(params.fit(x.cast::<f32>().view())?.error.unwrap() < 1e-4);
        assert_round_trip(&fit.model);
    }

    #[test]
    fn least_squares_finds_components_that_are_not_orthogonal(
        order in 3..5usize,
        size in 4..7usize,
        rank in 1..5usize,
        seed: u64,
    ) {
        let expected = planted(order, Random::new(seed).normal_matrix(size, rank)?);
        assert_same(
            &SymmetricCp::params(rank)
                .fit(expected.reconstruct()?.view())?
                .model,
            &expected,
            1e-7,
        );
    }

    #[test]
    fn shifted_power_iteration_ends_at_an_eigenpair(
        order in 3..6usize,
        size in 1..5usize,
        smallest: bool,
        seed: u64,
    ) {
        let x = symmetrize(
            Random::new(seed)
                .normal_tensor::<f64>(&vec![size; order])?
                .view(),
        )?;
        let pair = Eigenpair::params().smallest(smallest).fit(x.view())?;
        let contract = |v: &[f64], from| {
            mode_vector_products(
                x.view(),
                &(from..order).map(|mode| (mode, v)).collect::<Vec<_>>(),
            )
            .unwrap()
        };
        prop_assert_eq!(pair.stop, Stop::Converged);
        assert_close(
            contract(&pair.vector, 1).as_slice(),
            &pair
                .vector
                .iter()
                .map(|v| pair.value * v)
                .collect::<Vec<_>>(),
            1e-9,
        );
        let mut random = Random::new(0);
        for _ in 0..200 {
            let gap =
                pair.value - contract(random.orthonormal(size, 1)?.as_slice(), 0).as_slice()[0];
            let beats_probe = if smallest {
                gap <= 1e-12
            } else {
                gap >= -1e-12
            };
            prop_assert!(beats_probe);
        }
    }
}

#[test]
fn the_subspace_method_finds_more_components_than_dimensions() {
    for (size, rank) in [(5, 8), (8, 20)] {
        let mut vectors: Matrix = Random::new(1).normal_matrix(size, rank).unwrap();
        vectors.scale_columns(
            &vectors
                .column_norms()
                .iter()
                .map(|norm| norm.recip())
                .collect::<Vec<_>>(),
        );
        let expected = planted(4, vectors);
        let x = expected.reconstruct().unwrap();
        assert_same(
            &SymmetricCp::params(rank)
                .method(SymmetricMethod::Subspace)
                .fit(x.view())
                .unwrap()
                .model,
            &expected,
            1e-6,
        );

        let blurred = symmetrize(noisy(&x, 1e-3, 0).view()).unwrap();
        let fit = SymmetricCp::params(rank).fit(blurred.view()).unwrap();
        assert!(fit.error.unwrap() < error(&blurred, &x));
        assert_reported(
            fit.error.unwrap(),
            &blurred,
            &fit.model.reconstruct().unwrap(),
        );
    }
}

#[test]
fn symmetrizing_averages_over_all_permutations() {
    let x: Tensor = Random::new(0).normal_tensor(&[3; 3]).unwrap();
    let permutations = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    let expected = Tensor::from_fn(&[3; 3], |i| {
        permutations
            .iter()
            .map(|p| x[p.map(|mode| i[mode])])
            .sum::<f64>()
            / 6.0
    })
    .unwrap();
    assert!(error(&expected, &symmetrize(x.view()).unwrap()) < 1e-15);

    assert_fails(SymmetricCp::params(2).fit(x.view()), "not symmetric");
    assert_fails(
        Eigenpair::params().fit(x.view().slice(1, 0..2).unwrap()),
        "shape 3x2x3",
    );
    assert_fails(
        SymmetricCp::params(4)
            .method(SymmetricMethod::Power)
            .fit(expected.view()),
        "rank 4 is too large",
    );
    assert_fails(
        SymmetricCp::params(2)
            .method(SymmetricMethod::Subspace)
            .fit(expected.view()),
        "needs order 4",
    );
}

#[test]
fn surplus_components_and_zero_tensors_get_zero_weights() {
    let x = planted(4, Random::new(0).orthonormal(5, 2).unwrap())
        .reconstruct()
        .unwrap();
    for method in [
        SymmetricMethod::Power,
        SymmetricMethod::Subspace,
        SymmetricMethod::LeastSquares,
    ] {
        let params = SymmetricCp::params(3).method(method);
        let fit = params
            .fit(x.clone().rescale(1e200).unwrap().view())
            .unwrap();
        assert!(
            fit.error.unwrap() < 1e-9 && fit.model.weights()[2].abs() < 1e191,
            "{method:?}"
        );
        assert_eq!(
            params
                .fit(Tensor::<f64>::zeros(&[4; 4]).unwrap().view())
                .unwrap()
                .model
                .weights(),
            [0.0; 3]
        );
    }
}
