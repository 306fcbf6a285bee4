use polyad_moments::tensor_core::{Matrix, Random, vector};
use polyad_moments::{Dictionary, Ica};
use proptest::prelude::*;

use crate::*;

/// Every combination of `values`, whose columns are exactly independent.
fn grid(values: &[f64], count: usize) -> Matrix {
    Matrix::from_fn(values.len().pow(count as u32), count, |i, j| {
        values[i / values.len().pow(j as u32) % values.len()]
    })
    .unwrap()
}

/// The largest distance from a row of `truth` to the nearest of `found` or its negative, at unit
/// length.
fn direction_error(truth: &Matrix, found: &Matrix) -> f64 {
    let units = |rows: &Matrix, copies: usize| {
        Matrix::from_fn(copies * rows.rows(), rows.cols(), |i, j| {
            [1.0, -1.0][i % copies] * rows[[i / copies, j]] / vector::norm(rows.row(i / copies))
        })
        .unwrap()
    };
    nearest(&units(truth, 1), &units(found, 2)).1
}

proptest! {
    #![proptest_config(config(10))]


    #[test]
    fn independent_sources_come_back_exactly(
        count in 2..5usize,
        spare in 0..2usize,
        is_spiky: bool,
        refine: bool,
        seed: u64,
    ) {
        let sources = grid(
            if is_spiky {
                &[-2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0]
            } else {
                &[-1.0, 1.0]
            },
            count,
        );
        let mixing: Matrix = Random::new(seed).normal_matrix(count, count + spare)?;
        let x = sources.view().matmul(mixing.view())?;
        let model = Ica::params()
            .refine(refine)
            .tolerance(1e-14)
            .fit(x.view())?
            .model;
        prop_assert!(
            direction_error(&mixing, model.mixing()) < 1e-9,
            "{}",
            direction_error(&mixing, model.mixing())
        );
        prop_assert!(
            model
                .score(x.view())?
                .iter()
                .all(|kurtosis| (kurtosis - [-2.0, 1.0][usize::from(is_spiky)]).abs() < 1e-9)
        );
        prop_assert!(
            model
                .reconstruct(model.transform(x.view())?.view())?
                .as_slice()
                .iter()
                .zip(x.as_slice())
                .all(|(a, b)| (a - b).abs() < 1e-9)
        );
    }

    #[test]
    fn an_exact_cumulant_gives_more_atoms_than_dimensions(seed: u64) {
        let atoms: Matrix = Random::new(seed).normal_matrix(7, 5)?;
        let fit = Dictionary::params(7).max_steps(0).fit(
            grid(&[-1.0, 0.0, 1.0], 7)
                .view()
                .matmul(atoms.view())?
                .view(),
        )?;
        prop_assert!(
            direction_error(&atoms, fit.model.atoms()) < 1e-9 && fit.spectrum[7] < 1e-9,
            "{}",
            direction_error(&atoms, fit.model.atoms())
        );
    }

    #[test]
    fn sparse_codes_come_back(seed: u64) {
        let mut random = Random::new(seed);
        let model = Dictionary::new(random.normal_matrix(60, 50)?, 5)?;
        let codes = Matrix::from_fn(
            20,
            60,
            |i, j| if j % 20 == i { random.normal() } else { 0.0 },
        )?;
        let found = model.transform(model.reconstruct(codes.view())?.view())?;
        prop_assert!(
            found
                .as_slice()
                .iter()
                .zip(codes.as_slice())
                .all(|(a, b)| (a - b).abs() < 1e-9)
        );
        prop_assert_eq!(through_json(&model), model);
    }
}

#[test]
fn errors_fall_as_samples_grow() {
    let mut random = Random::new(0);
    let atoms: Matrix = random.normal_matrix(8, 6).unwrap();
    let codes = Matrix::from_fn(40_000, 8, |_, _| {
        if random.uniform() < 0.15 {
            random.normal()
        } else {
            0.0
        }
    })
    .unwrap();
    let x = codes.view().matmul(atoms.view()).unwrap();
    let square = atoms.view().row_range(0..6).to_matrix();
    let error = |count, steps| {
        direction_error(
            &atoms,
            Dictionary::params(8)
                .max_steps(steps)
                .fit(x.view().row_range(0..count))
                .unwrap()
                .model
                .atoms(),
        )
    };
    assert!(
        error(40_000, 0) < error(1500, 0) / 2.0 && error(10_000, 20) < error(10_000, 0) / 2.0,
        "{:?}",
        [
            error(40_000, 0),
            error(1500, 0),
            error(10_000, 20),
            error(10_000, 0)
        ]
    );

    let x = codes.view().columns(0..6).matmul(square.view()).unwrap();
    let fit = |count| {
        Ica::params()
            .fit(x.view().row_range(0..count))
            .unwrap()
            .model
    };
    assert!(
        direction_error(&square, fit(40_000).mixing())
            < direction_error(&square, fit(1000).mixing()) / 2.0
    );
    let split = distributed(
        Ica::params().plan().unwrap(),
        &[0..300, 300..1000].map(|rows| x.view().row_range(rows)),
    )
    .model;
    assert!(nearest(fit(1000).mixing(), through_json(&split).mixing()).1 < 1e-8);

    assert_fails(Ica::params().rank(7).fit(x.view()), "at most 6");
    assert_fails(
        Ica::params().rank(3).fit(square.view().row_range(0..4)),
        "too few",
    );
    // The cumulant shows at most 15 atoms in six dimensions.
    assert!(
        Dictionary::params(16)
            .fit(x.view())
            .unwrap()
            .spectrum
            .is_empty()
    );
    assert_fails(Dictionary::params(8).sparsity(7).fit(x.view()), "sparsity");
}
