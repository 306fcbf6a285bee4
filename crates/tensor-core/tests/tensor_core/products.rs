use polyad_tensor_core::*;
use proptest::prelude::*;

use crate::cases::{Case, assert_close, case, config, with};

fn naive_mode_product<T: Real>(x: TensorRef<'_, T>, u: MatrixRef<'_, T>, mode: usize) -> Tensor {
    Tensor::from_fn(&with(x.shape(), mode, u.rows()), |index| {
        let mut source = index.to_vec();
        let term = |i| {
            source[mode] = i;
            u[[index[mode], i]].to_f64() * x[&source].to_f64()
        };
        (0..u.cols()).map(term).sum()
    })
    .unwrap()
}

fn naive_cross<T: Real>(x: TensorRef<'_, T>, y: TensorRef<'_, T>, mode: usize) -> Matrix {
    let entries = |x: TensorRef<'_, T>| -> Vec<Vec<f64>> {
        (0..x.shape()[mode])
            .map(|i| x.select(mode, i).unwrap().iter().map(T::to_f64).collect())
            .collect()
    };
    let x = entries(x);
    let y = entries(y);
    Matrix::from_fn(x.len(), y.len(), |i, j| {
        x[i].iter().zip(&y[j]).map(|(a, b)| a * b).sum()
    })
    .unwrap()
}

fn check_mode_kernels<T: Real>(case: &Case, rows: usize) {
    let storage = case.storage::<T>();
    let x = case.view(&storage);
    for (mode, &size) in case.shape.iter().enumerate() {
        let u = Random::new(case.seed).normal_matrix(rows, size).unwrap();
        let transposed = Random::new(1).normal_matrix(size, rows).unwrap();
        let u = if case.seed.is_multiple_of(2) {
            u.view()
        } else {
            transposed.t()
        };
        let y = mode_product(x, u, mode).unwrap();
        assert_eq!(y.shape(), with(&case.shape, mode, rows));
        assert_close(y.as_slice(), naive_mode_product(x, u, mode).as_slice());
        assert_close(
            mode_gram(x, mode).unwrap().as_slice(),
            naive_cross(x, x, mode).as_slice(),
        );
        assert_close(
            mode_cross(x, y.view(), mode).unwrap().as_slice(),
            naive_cross(x, y.view(), mode).as_slice(),
        );
    }
}

fn check_matmul<T: Real>([m, k, n]: [usize; 3], transposed: [bool; 2]) {
    let stored = |rows, cols, transposed| {
        let (rows, cols) = if transposed {
            (cols, rows)
        } else {
            (rows, cols)
        };
        Random::new(rows as u64)
            .normal_matrix::<T>(rows, cols)
            .unwrap()
    };
    let a = stored(m, k, transposed[0]);
    let b = stored(k, n, transposed[1]);
    let a = if transposed[0] { a.t() } else { a.view() };
    let b = if transposed[1] { b.t() } else { b.view() };
    let expected: Matrix = Matrix::from_fn(m, n, |i, j| {
        (0..k)
            .map(|p| a[[i, p]].to_f64() * b[[p, j]].to_f64())
            .sum()
    })
    .unwrap();
    let mut c = Matrix::from_fn(m, n, |_, _| T::from_f64(f64::NAN)).unwrap();
    c.view_mut().assign_product(a, b);
    assert_close(c.as_slice(), expected.as_slice());
    c.view_mut().add_product(T::from_f64(-2.0), a, b);
    assert_close(
        c.as_slice(),
        &expected
            .as_slice()
            .iter()
            .map(|value| -value)
            .collect::<Vec<_>>(),
    );
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn mode_kernels_match_naive_loops(case in case(), rows in 1..20usize) {
        check_mode_kernels::<f64>(&case, rows);
        check_mode_kernels::<f32>(&case, rows);
    }

    #[test]
    fn matrix_products_match_naive_loops(
        shape in [0..60usize, 0..60, 0..60],
        transposed: [bool; 2],
    ) {
        check_matmul::<f64>(shape, transposed);
        check_matmul::<f32>(shape, transposed);
    }

    #[test]
    fn a_chain_equals_its_products_in_turn(
        case in case(),
        rows in prop::collection::vec(0..5usize, 5),
    ) {
        let storage = case.storage::<f64>();
        let x = case.view(&storage);
        let modes = (0..x.order()).filter(|&mode| rows[mode] > 0);
        let factors: Vec<_> = modes
            .map(|mode| {
                (
                    mode,
                    Random::new(3)
                        .normal_matrix(rows[mode], case.shape[mode])
                        .unwrap(),
                )
            })
            .collect();
        let chain: Vec<_> = factors.iter().map(|(mode, u)| (*mode, u.view())).collect();
        let expected = chain.iter().fold(x.to_tensor()?, |y, &(mode, u)| {
            naive_mode_product(y.view(), u, mode)
        });
        assert_close(mode_products(x, &chain)?.as_slice(), expected.as_slice());
    }

    #[test]
    fn contracting_every_mode_is_an_inner_product_with_the_outer_product(case in case()) {
        let storage = case.storage::<f64>();
        let x = case.view(&storage);
        let vectors: Vec<Tensor> = case
            .shape
            .iter()
            .map(|&size| Random::new(size as u64).normal_tensor(&[size]).unwrap())
            .collect();
        let rank_one = outer(&vectors.iter().map(Tensor::view).collect::<Vec<_>>())?;
        let naive = Tensor::from_fn(&case.shape, |index| {
            vectors.iter().zip(index).map(|(v, &i)| v[[i]]).product()
        })?;
        assert_close(rank_one.as_slice(), naive.as_slice());

        let expected: f64 = x.iter().zip(naive.as_slice()).map(|(a, b)| a * b).sum();
        let all = mode_vector_products(
            x,
            &vectors
                .iter()
                .map(Tensor::as_slice)
                .enumerate()
                .collect::<Vec<_>>(),
        )?;
        prop_assert_eq!(all.order(), 0);
        prop_assert!(
            (all.as_slice()[0] - expected).abs() < 1e-11
                && (inner(x, naive.view())? - expected).abs() < 1e-11
        );
        prop_assert_eq!(
            mode_vector_product(x, vectors[0].as_slice(), 0)?
                .shape()
                .to_vec(),
            &case.shape[1..]
        );
    }

    #[test]
    fn contraction_matches_a_naive_loop(case in case(), summed in 0..4usize, free in 1..4usize) {
        let storage = case.storage::<f64>();
        let a = case.view(&storage);
        let mut modes: Vec<usize> = (0..a.order()).collect();
        Random::new(case.seed).shuffle(&mut modes);
        modes.truncate(summed);
        let b_shape: Vec<usize> = modes
            .iter()
            .map(|&mode| case.shape[mode])
            .chain([free])
            .collect();
        let b: Tensor = Random::new(5).normal_tensor(&b_shape)?;
        let kept: Vec<usize> = (0..a.order())
            .filter(|mode| !modes.contains(mode))
            .collect();

        let mut expected = Tensor::zeros(
            &kept
                .iter()
                .map(|&mode| case.shape[mode])
                .chain([free])
                .collect::<Vec<_>>(),
        )?;
        for (index, j) in
            (0..a.len()).flat_map(|position| (0..free).map(move |j| (a.index_at(position), j)))
        {
            let pick = |modes: &[usize]| -> Vec<usize> {
                modes.iter().map(|&mode| index[mode]).chain([j]).collect()
            };
            expected[pick(&kept)] += a[&index] * b[pick(&modes)];
        }
        let found = contract(
            a,
            b.view(),
            &modes.iter().copied().zip(0..).collect::<Vec<_>>(),
        )?;
        prop_assert_eq!(found.shape(), expected.shape());
        assert_close(found.as_slice(), expected.as_slice());
    }

    /// The order of the operands must match the order of an unfolding's columns.
    #[test]
    fn kronecker_and_khatri_rao_follow_the_unfolding(
        shape in [1..5usize, 1..5, 1..5],
        rank in 1..4usize,
    ) {
        let mut random = Random::new(2);
        let [a, b, c] = shape.map(|size| random.normal_matrix::<f64>(size, rank).unwrap());
        let cp = Tensor::from_fn(&shape, |i| {
            (0..rank)
                .map(|r| a[[i[0], r]] * b[[i[1], r]] * c[[i[2], r]])
                .sum()
        })?;
        assert_close(
            b.view()
                .matmul(khatri_rao(&[a.view(), c.view()])?.t())?
                .as_slice(),
            cp.view().unfold(1)?.as_slice(),
        );

        let core: Tensor = random.normal_tensor(&[rank; 3])?;
        let tucker = mode_products(core.view(), &[(1, b.view()), (2, c.view())])?;
        assert_close(
            core.view()
                .unfold(0)?
                .view()
                .matmul(kronecker(&[b.view(), c.view()])?.t())?
                .as_slice(),
            tucker.as_slice(),
        );
    }
}

/// Large enough for several blocks in every direction, and for each way of sharing work.
#[test]
fn blocked_and_threaded_paths_match_naive_loops() {
    rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap()
        .install(|| {
            for shape in [
                [700, 210, 30],
                [17, 400, 1100],
                [9, 40_000, 20],
                [130, 800, 250],
                [1, 3000, 900],
                [900, 3000, 1],
            ] {
                check_matmul::<f64>(shape, [false, false]);
                check_matmul::<f32>(shape, [true, true]);
            }
            for (layout, shape) in [
                (0, &[40, 50, 60][..]),
                (3, &[30, 41, 9, 7]),
                (0, &[900, 40, 3]),
                (0, &[330, 400]),
                (2, &[2, 210, 300]),
            ] {
                check_mode_kernels::<f64>(&Case::new(shape, layout, 4), 16);
                check_mode_kernels::<f32>(&Case::new(shape, layout, 5), 7);
            }
        });
}

#[test]
fn threads_give_the_same_bits_every_time() {
    let x: Tensor = Random::new(0).normal_tensor(&[60, 70, 80]).unwrap();
    let first = mode_gram(x.view(), 1).unwrap();
    assert!((0..10).all(|_| mode_gram(x.view(), 1).unwrap() == first));
}

#[test]
fn long_sums_keep_their_digits_in_single_precision() {
    let count = 1_000_000;
    let tenth = 0.1f32;
    let a = Matrix::from_fn(count, 3, |_, _| tenth).unwrap();
    let expected = count as f64 * f64::from(tenth).powi(2);
    for columns in [1, 3] {
        let product = a.view().columns(0..columns).t().matmul(a.view()).unwrap();
        assert!((f64::from(product[[0, 2]]) / expected - 1.0).abs() < 5e-6);
    }
}
