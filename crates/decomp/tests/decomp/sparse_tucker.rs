//! Tucker of sparse tensors, against the dense fit and planted blocks.

use polyad_decomp::tensor_core::{Random, Repeats, SparseTensor, Tensor, distance, vector};
use polyad_decomp::{Error, Tucker, TuckerStart};
use proptest::prelude::*;

use crate::cases::{config, ranks_for};

/// Gaussian values at about `count` random cells.
fn scattered(shape: &[usize], count: usize, seed: u64) -> SparseTensor {
    let mut random = Random::new(seed);
    let sizes = shape.iter().cycle().take(count * shape.len());
    let at = Vec::from_iter(sizes.map(|&size| random.below(size)));
    let values = Vec::from_iter((0..count).map(|_| random.normal()));
    SparseTensor::new(shape, &at, &values, Repeats::Sum).unwrap()
}

/// A sum of `rank` outer products, whose vectors have `sides` entries at random indices.
fn blocks(shape: &[usize], sides: &[usize], rank: usize, seed: u64) -> SparseTensor {
    let mut random = Random::new(seed);
    let mut at = Vec::new();
    let mut values = Vec::new();
    for _ in 0..rank {
        let mut block = vec![(Vec::new(), 1.0)];
        for (&size, &side) in shape.iter().zip(sides) {
            let own =
                Vec::from_iter((0..side).map(|_| (random.below(size), 1.0 + random.uniform())));
            let longer = block.iter().flat_map(|(cell, value)| {
                own.iter()
                    .map(move |&(index, entry)| ([&cell[..], &[index]].concat(), value * entry))
            });
            block = longer.collect();
        }
        for (cell, value) in block {
            at.extend(cell);
            values.push(value);
        }
    }
    SparseTensor::new(shape, &at, &values, Repeats::Sum).unwrap()
}

fn sum(a: &SparseTensor, b: &SparseTensor) -> SparseTensor {
    let at = Vec::from_iter(
        a.entries()
            .chain(b.entries())
            .flat_map(|e| Vec::from_iter(e.indices())),
    );
    SparseTensor::new(
        a.shape(),
        &at,
        &[a.values(), b.values()].concat(),
        Repeats::Sum,
    )
    .unwrap()
}

fn gap(a: &Tensor, b: &Tensor) -> f64 {
    distance(a.view(), b.view()).unwrap()
}

/// The model is valid, and has the values and the norm of `x`, so it is zero elsewhere.
fn check_exact(model: &Tucker, x: &SparseTensor) {
    let (core, factors) = model.clone().into_parts();
    Tucker::new(core, factors).unwrap();
    let mut residuals = model.values_at(x).unwrap();
    vector::add_scaled(&mut residuals, -1.0, x.values());
    assert!(vector::norm(&residuals) < 1e-10 * x.norm());
    assert!((model.norm() / x.norm() - 1.0).abs() < 1e-12);
    let error = model.error_sparse(x).unwrap();
    assert!(error > 0.0 && error < 3e-7, "{error}");
}

fn shape() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..14usize, 2..7)
        .prop_filter("small", |shape| shape.iter().product::<usize>() < 20_000)
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn every_answer_is_that_of_the_dense_tensor(
        shape in shape(),
        count in 1..200usize,
        left_whole in 0..64usize,
        is_plain: bool,
        seed: u64,
    ) {
        let x = scattered(&shape, count, seed);
        let dense = x.to_dense()?;
        let ranks = ranks_for(&shape, seed);
        let whole = (0..shape.len()).filter(|mode| (left_whole & left_whole >> 1) >> mode & 1 == 1);
        let start = if is_plain { TuckerStart::Hosvd } else { TuckerStart::Auto };
        let params = Tucker::params().ranks(ranks).uncompressed(Vec::from_iter(whole)).start(start);
        let fit = params.fit_sparse(&x)?;
        let reference = params.fit(dense.view())?;
        prop_assert_eq!(fit.model.ranks(), reference.model.ranks());
        // The two may take the modes in another order, and so end at other local optima.
        prop_assert!(fit.error.powi(2) < reference.error.powi(2) + 0.05);
        let (core, factors) = fit.model.clone().into_parts();
        let model = Tucker::new(core, factors)?;

        let whole = model.reconstruct()?;
        let error = gap(&whole, &dense) / x.norm();
        prop_assert!((fit.error - error).abs() < 1e-9);
        prop_assert!((model.error_sparse(&x)? - error).abs() < 2e-7);
        let refined = gap(&model.refine(dense.view())?.reconstruct()?, &dense) / x.norm();
        prop_assert!(refined > error - 1e-4);
        for (entry, value) in x.entries().zip(model.values_at(&x)?) {
            let expected = whole.view().get(&Vec::from_iter(entry.indices())).unwrap();
            prop_assert!((value - expected).abs() < 1e-12);
        }
        let mode = seed as usize % shape.len();
        let mut longer = shape.clone();
        longer[mode] += 3;
        let new = scattered(&longer, count, !seed);
        let expected = model.transform(new.to_dense()?.view(), mode)?;
        prop_assert!(gap(&model.transform_sparse(&new, mode)?, &expected) < 1e-12);
    }

    #[test]
    fn a_bound_on_the_error_is_met_with_ranks_like_the_dense_ones(
        shape in shape(),
        max_error in prop_oneof![Just(1e-10), 0.05..0.9],
        seed: u64,
    ) {
        let x = scattered(&shape, 100, seed);
        let dense = x.to_dense()?;
        let params = Tucker::params().max_error(max_error).max_sweeps(3);
        let model = params.fit_sparse(&x)?.model;
        prop_assert!(gap(&model.reconstruct()?, &dense) <= max_error * x.norm());
        let total = |model: &Tucker| model.ranks().iter().sum::<usize>();
        prop_assert!(total(&model) <= total(&params.fit(dense.view())?.model) + 2);
    }
}

#[test]
fn blocks_among_more_cells_than_can_be_counted_are_found_at_every_order() {
    for order in 2..=6 {
        let mut shape = vec![20_000; order];
        shape[1] = 300_000;
        let x = blocks(
            &shape,
            &vec![[60, 12, 6, 4, 3][order - 2]; order],
            3,
            order as u64,
        );
        let ranks = vec![3; order];
        let all = Tucker::params();
        for params in [
            all.clone().ranks(ranks.clone()),
            all.clone().max_error(1e-5),
            all,
        ] {
            let fit = params.fit_sparse(&x).unwrap();
            assert_eq!(fit.model.ranks(), ranks);
            assert!(fit.error < 3e-7);
            check_exact(&fit.model, &x);
            let rows = fit.model.factors()[1].as_ref().unwrap().iter_rows();
            assert_eq!(rows.filter(|row| row != &[0.0; 3]).count(), x.used(1).len());
        }
    }
}

#[test]
fn an_error_that_cannot_be_resolved_is_not_reported_as_zero() {
    let x = blocks(&[5000; 6], &[2; 6], 5, 1);
    let x = sum(
        &x,
        &scattered(&[5000; 6], 40, 2)
            .with_values(vec![1e-9; 40])
            .unwrap(),
    );
    let fit = Tucker::params().ranks([5; 6]).fit_sparse(&x).unwrap();
    assert!(fit.error > 1e-8 && fit.error < 3e-7, "{}", fit.error);
}

/// The rows of the long mode fill several blocks.
#[test]
fn a_long_mode_beside_an_uncompressed_one() {
    let x = blocks(&[200_000, 1, 40, 40], &[3000, 1, 2, 2], 3, 1);
    let params = Tucker::params().ranks([3, 1, 6, 6]).uncompressed([1]);
    check_exact(&params.fit_sparse(&x).unwrap().model, &x);
    let x = blocks(&[200_000, 1, 300, 300], &[600, 1, 4, 4], 8, 1);
    let params = Tucker::params().ranks([8, 1, 24, 24]).uncompressed([1]);
    let noise = scattered(x.shape(), 50, 2);
    let noisy = sum(&x, &noise);
    let fit = params.max_sweeps(1).fit_sparse(&noisy).unwrap();
    assert!(fit.error <= 1.001 * noise.norm() / noisy.norm());
    assert!((fit.model.error_sparse(&noisy).unwrap() - fit.error).abs() < 1e-9);
}

#[test]
fn the_default_ranks_tell_blocks_from_scattered_entries_and_are_capped() {
    for seed in 0..3 {
        let shape = [3000, 2000, 1000];
        let x = sum(
            &blocks(&shape, &[8; 3], 4, seed),
            &scattered(&shape, 3000, seed),
        );
        assert_eq!(
            Tucker::params().fit_sparse(&x).unwrap().model.ranks(),
            [4; 3]
        );
    }
    let x = blocks(&[3000; 3], &[4; 3], 50, 0);
    let fit = Tucker::params().max_sweeps(0).fit_sparse(&x).unwrap();
    assert_eq!(fit.model.ranks(), [32; 3]);
}

#[test]
fn precision_and_scale_do_not_matter() {
    let x = blocks(&[500, 400, 300], &[9; 3], 4, 1);
    let params = Tucker::params().max_error(1e-5);
    let single = x.with_values::<f32>(vector::cast(x.values())).unwrap();
    let fit = params.fit_sparse(&single).unwrap();
    assert_eq!(fit.model.ranks(), [4; 3]);
    assert!(fit.error > 0.0 && fit.model.error_sparse(&single).unwrap() < 1e-6);
    for scale in [1e-200, 1e200] {
        let scaled = x.with_values(x.values().iter().map(|value| scale * value).collect());
        let scaled = scaled.unwrap();
        let model = params.fit_sparse(&scaled).unwrap().model;
        assert_eq!(model.ranks(), [4; 3]);
        assert!(model.error_sparse(&scaled).unwrap() < 3e-7);
    }
}

#[test]
fn a_tensor_without_entries_has_a_model_of_zeros() {
    let x = scattered(&[5, 4, 3], 0, 0);
    for params in [
        Tucker::params(),
        Tucker::params().ranks([2, 4, 1]).uncompressed([2]),
    ] {
        let fit = params.fit_sparse(&x).unwrap();
        assert_eq!(fit.model.error_sparse(&x).unwrap(), 0.0);
        let (core, factors) = fit.model.into_parts();
        assert_eq!(Tucker::new(core, factors).unwrap().shape(), [5, 4, 3]);
    }
}

#[test]
fn what_cannot_be_done_is_refused() {
    let x = scattered(&[50_000; 3], 5000, 0);
    let message =
        |params: polyad_decomp::TuckerParams| params.fit_sparse(&x).unwrap_err().to_string();
    assert!(message(Tucker::params().missing(true)).contains("CP"));
    assert!(message(Tucker::params().ranks([2, 2, 50_001])).contains("size 50000"));
    let ones = x.with_values(vec![1.0; x.entry_count()]).unwrap();
    let error = Tucker::params()
        .max_error(0.1)
        .fit_sparse(&ones)
        .unwrap_err();
    assert!(error.to_string().contains("rank above 1024"));
    let error = Tucker::params().fit_sparse(&scattered(&[9], 3, 0));
    assert!(matches!(error, Err(Error::OrderTooSmall { .. })));
}
