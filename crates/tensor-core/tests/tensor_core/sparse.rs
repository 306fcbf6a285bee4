//! Sparse tensors against the dense ones that they stand for.

use polyad_tensor_core::{
    Error, Matrix, MatrixRef, Random, Real, Repeats, SparseMatrix, SparseTensor, Tensor,
    khatri_rao, mode_gram, mode_products, vector,
};
use proptest::prelude::*;

use crate::cases::{Case, assert_close, case, config};

/// A tensor with a random share of its entries, and often with empty slices.
fn thinned<T: Real>(case: &Case) -> Tensor<T> {
    let mut random = Random::new(case.seed);
    let density = random.uniform().powi(2);
    let entry = |_: &[usize]| f64::from(random.uniform() < density) * random.normal();
    Tensor::from_fn(&case.shape, entry).unwrap().cast()
}

fn factors<T: Real>(shape: &[usize], rank: impl Fn(usize) -> usize) -> Vec<Matrix<T>> {
    let mut random = Random::new(1);
    let mut factor = |mode| {
        Matrix::from_fn(shape[mode], rank(mode), |_, _| {
            T::from_f64(random.uniform())
        })
    };
    (0..shape.len()).map(|mode| factor(mode).unwrap()).collect()
}

fn views<T: Real>(factors: &[Matrix<T>]) -> Vec<MatrixRef<'_, T>> {
    factors.iter().map(Matrix::view).collect()
}

fn exact<T: Real>(values: &[T]) -> Vec<f64> {
    vector::cast(values)
}

fn unfolded<T: Real>(x: &Tensor<T>, mode: usize) -> Matrix<T> {
    let moved = x.view().move_mode(mode, 0).unwrap().to_tensor().unwrap();
    let rows = x.shape()[mode];
    Matrix::from_vec(rows, x.len() / rows, moved.into_vec()).unwrap()
}

fn at_entries<T: Real>(x: &SparseTensor<T>, dense: &Tensor<T>) -> Vec<f64> {
    let value = |index: Vec<usize>| dense[index].to_f64();
    x.entries()
        .map(|entry| value(entry.indices().collect()))
        .collect()
}

fn check_cp<T: Real>(dense: &Tensor<T>, rank: usize) {
    let x = SparseTensor::from_dense(dense.view()).unwrap();
    let owned = factors::<T>(x.shape(), |_| rank);
    let flipped = Vec::from_iter(owned.iter().map(|factor| factor.t().to_matrix()));
    let strided = Vec::from_iter(flipped.iter().map(Matrix::t));
    let factors = views(&owned);
    let ones = vec![T::ONE; rank];
    for mode in 0..x.order() {
        let mut others = factors.clone();
        others[mode] = MatrixRef::from_row(&ones);
        let expected = unfolded(dense, mode)
            .view()
            .matmul(khatri_rao(&others).unwrap().view());
        let found = x.mttkrp(&factors, mode).unwrap();
        assert_close(found.as_slice(), &exact(expected.unwrap().as_slice()));
        assert_eq!(x.mttkrp(&strided, mode).unwrap(), found);
    }
    let weights = owned[0].row(0);
    let model = khatri_rao(&factors)
        .unwrap()
        .view()
        .matvec(weights)
        .unwrap();
    let model = Tensor::from_vec(x.shape(), model).unwrap();
    assert_close(
        &x.cp_values(weights, &factors).unwrap(),
        &at_entries(&x, &model),
    );
}

fn check_tucker<T: Real>(dense: &Tensor<T>, rank: usize) {
    let x = SparseTensor::from_dense(dense.view()).unwrap();
    let owned = factors::<T>(x.shape(), |mode| 1 + (rank + mode) % 4);
    let factors = views(&owned);
    for mode in 0..x.order() {
        let others = (0..x.order()).filter(|&other| other != mode);
        let others = Vec::from_iter(others.map(|other| (other, factors[other].t())));
        let expected = unfolded(&mode_products(dense.view(), &others).unwrap(), mode);
        let found = x.project_others(&factors, mode).unwrap();
        assert_close(found.as_slice(), &exact(expected.as_slice()));
    }
    let ranks = Vec::from_iter(owned.iter().map(Matrix::cols));
    let core = Random::new(2).normal_tensor::<T>(&ranks).unwrap();
    let all = Vec::from_iter(factors.iter().copied().enumerate());
    let model = mode_products(core.view(), &all).unwrap();
    assert_close(
        &x.tucker_values(core.view(), &factors).unwrap(),
        &at_entries(&x, &model),
    );
}

/// The MTTKRP of each mode, with the model's values, by a loop over the entries.
fn check_allotment(x: &SparseTensor, rank: usize) {
    let owned = factors::<f64>(x.shape(), |_| rank);
    let weights = owned[0].row(0);
    let zeros = |factor: &Matrix| Matrix::zeros(factor.rows(), rank).unwrap();
    let mut expected: Vec<Matrix> = owned.iter().map(zeros).collect();
    let mut log_sum = 0.0;
    for entry in x.entries() {
        let term = |r: usize| {
            entry
                .indices()
                .zip(&owned)
                .fold(weights[r], |term, (i, a)| term * a[[i, r]])
        };
        let total: f64 = (0..rank).map(term).sum();
        log_sum += entry.value * total.ln();
        for (i, counts) in entry.indices().zip(&mut expected) {
            (0..rank).for_each(|r| counts[[i, r]] += entry.value * term(r) / total);
        }
    }
    let found = x.allot(weights, &views(&owned)).unwrap();
    assert!((found.log_sum - log_sum).abs() <= 1e-10 * (1.0 + log_sum.abs()));
    for (found, expected) in found.counts.iter().zip(&expected) {
        assert_close(found.as_slice(), expected.as_slice());
    }
}

fn rank() -> impl Strategy<Value = usize> {
    prop_oneof![1..40usize, Just(16), Just(64), Just(128)]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn cp_kernels_agree_with_the_dense_ones(case in case(), rank in rank()) {
        check_cp(&thinned::<f64>(&case), rank);
        check_cp(&thinned::<f32>(&case), rank);
    }

    #[test]
    fn tucker_kernels_agree_with_the_dense_ones(case in case(), rank in 0..4usize) {
        check_tucker(&thinned::<f64>(&case), rank);
        check_tucker(&thinned::<f32>(&case), rank);
    }

    #[test]
    fn counts_are_allotted_in_proportion(case in case(), rank in rank()) {
        let x = SparseTensor::from_dense(thinned::<f64>(&case).view()).unwrap();
        let counts = x.values().iter().map(|value| value.abs().round()).collect();
        check_allotment(&x.with_values(counts).unwrap(), rank);
    }

    #[test]
    fn an_unfolding_has_the_dense_gram_matrix(case in case()) {
        let dense = thinned::<f64>(&case);
        let x = SparseTensor::from_dense(dense.view()).unwrap();
        for mode in 0..case.shape.len() {
            let unfolding = x.unfold(mode).unwrap();
            let rows = unfolding.matmul(Matrix::identity(unfolding.shape()[1]).unwrap().view());
            let gram = unfolding.matmul(rows.unwrap().t()).unwrap();
            assert_close(gram.as_slice(), mode_gram(dense.view(), mode).unwrap().as_slice());
        }
    }

    #[test]
    fn shuffled_and_split_rows_give_the_same_tensor(case in case()) {
        let dense = thinned::<f64>(&case);
        let x = SparseTensor::from_dense(dense.view()).unwrap();
        assert_eq!(x.to_dense().unwrap(), dense);
        assert_close(&[x.norm()], &[dense.view().norm()]);

        let mut rows = Vec::from_iter(x.entries().chain(x.entries()));
        Random::new(case.seed).shuffle(&mut rows);
        let halves = Vec::from_iter(rows.iter().map(|entry| entry.value / 2.0));
        let index = |row: usize, mode| rows[row].index(mode);
        assert_eq!(SparseTensor::from_fn(&case.shape, &halves, Repeats::Sum, index).unwrap(), x);
    }

    #[test]
    fn groups_and_the_compact_tensor_have_the_same_entries(case in case()) {
        let x = SparseTensor::from_dense(thinned::<f32>(&case).view()).unwrap();
        let compact = x.compact();
        for (mode, &size) in case.shape.iter().enumerate() {
            let groups = x.groups(mode).unwrap();
            for index in 0..size {
                let expected = x.filter(|entry| entry.index(mode) == index).unwrap();
                let found = Vec::from_iter(groups.get(index).map(|entry| entry.value));
                assert_eq!(found, expected.values());
                assert_eq!(x.used(mode).contains(&index), !found.is_empty());
            }
            let restored = compact.entries().map(|entry| x.used(mode)[entry.index(mode)]);
            assert!(restored.eq(x.entries().map(|entry| entry.index(mode))));
        }
    }
}

/// Long modes are summed by groups and short ones in copies, and half of the entries lie in one
/// slice, which threads must share.
#[test]
fn threads_share_heavy_slices_and_repeat_their_bits() {
    let shape = [50, 40_000, 7];
    let rank = 64;
    let mut random = Random::new(0);
    let mut draw = |size: usize| {
        if random.uniform() < 0.5 {
            size / 2
        } else {
            random.below(size)
        }
    };
    let coordinates = Vec::from_iter((0..40_000).flat_map(|_| shape.map(&mut draw)));
    let x = SparseTensor::new(&shape, &coordinates, &[1.0; 40_000], Repeats::Sum).unwrap();
    let owned = factors::<f64>(&shape, |_| rank);
    let narrow = Vec::from_iter(owned.iter().map(|factor| factor.view().columns(0..8)));
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| check_allotment(&x, 5));
        for mode in 0..3 {
            let [a, b] = [[1, 2], [0, 2], [0, 1]][mode];
            let mut products = Matrix::zeros(shape[mode], rank).unwrap();
            let mut projections = products.clone();
            for entry in x.entries() {
                let term = |r, s| {
                    entry.value * owned[a][[entry.index(a), r]] * owned[b][[entry.index(b), s]]
                };
                for r in 0..rank {
                    products[[entry.index(mode), r]] += term(r, r);
                    projections[[entry.index(mode), r]] += term(r / 8, r % 8);
                }
            }
            let found = || pool.install(|| x.mttkrp(&views(&owned), mode).unwrap());
            assert_close(found().as_slice(), products.as_slice());
            assert_eq!(found(), found());
            let found = pool.install(|| x.project_others(&narrow, mode).unwrap());
            assert_close(found.as_slice(), projections.as_slice());
        }
    }
}

#[test]
fn sizes_may_multiply_past_the_range_of_an_integer() {
    let last = usize::MAX - 1;
    let coordinates = [last, 5, last, 0, 5, 7];
    let x =
        SparseTensor::new(&[usize::MAX; 3], &coordinates, &[3.0, 4.0], Repeats::Refuse).unwrap();
    assert_eq!(x.norm(), 5.0);
    assert_eq!(x.used(2), [7, last]);
    assert_eq!(
        x.compact().to_dense().unwrap().as_slice(),
        [4.0, 0.0, 0.0, 3.0]
    );
    assert!(matches!(x.to_dense(), Err(Error::TooLarge { .. })));
    assert!(matches!(x.unfold(0), Err(Error::TooLarge { .. })));
}

#[test]
fn bad_entries_and_factors_are_named() {
    let new =
        |at: &[usize], values: &[f32], repeats| SparseTensor::new(&[2, 3], at, values, repeats);
    let message = |result: Result<SparseTensor<f32>, Error>| result.unwrap_err().to_string();
    let repeated = message(new(&[1, 2, 0, 0, 1, 2], &[1.0; 3], Repeats::Refuse));
    assert!(repeated.contains("row 2 repeats the index [1, 2] of row 0"));
    assert!(
        message(new(&[0, 0, 0, 3], &[1.0; 2], Repeats::Sum)).contains("row 1 has the index [0, 3]")
    );
    assert!(message(new(&[1, 1], &[f32::NAN], Repeats::Sum)).contains("[1, 1] is NaN"));
    assert!(message(new(&[1, 1, 1, 1], &[f32::MAX; 2], Repeats::Sum)).contains("range of f32"));
    assert!(message(new(&[1, 1, 1], &[1.0], Repeats::Sum)).contains("3 were given"));
    assert!(SparseMatrix::from_entries(2, 2, [(0, 2, 1.0)].into_iter()).is_err());

    let x = new(&[1, 2], &[1.0], Repeats::Sum).unwrap();
    let product = |factors: Vec<Matrix<f32>>, mode| x.mttkrp(&views(&factors), mode).unwrap_err();
    assert!(matches!(
        product(factors(&[2, 3], |_| 2), 2),
        Error::NoSuchMode { .. }
    ));
    assert!(matches!(
        product(factors(&[2], |_| 2), 0),
        Error::FactorCount { .. }
    ));
    assert!(matches!(
        product(factors(&[2, 4], |_| 2), 0),
        Error::ModeMismatch { .. }
    ));
    assert!(matches!(
        product(factors(&[2, 3], |mode| mode + 1), 0),
        Error::ShapeMismatch { .. }
    ));
}
