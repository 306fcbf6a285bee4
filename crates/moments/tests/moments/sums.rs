//! Accumulators against naive loops.

use proptest::prelude::*;

use crate::cases::*;

fn naive(x: &Matrix, y: &Matrix, order: usize) -> Tensor {
    let center = mean(x);
    let term = |i: usize, index: &[usize]| {
        y[[i, index[0]]]
            * index[1..]
                .iter()
                .map(|&j| x[[i, j]] - center[j])
                .product::<f64>()
    };
    Tensor::from_fn(&[vec![y.cols()], vec![x.cols(); order]].concat(), |index| {
        (0..x.rows()).map(|i| term(i, index)).sum::<f64>() / x.rows() as f64
    })
    .unwrap()
}

proptest! {
    #![proptest_config(config(40))]


    #[test]
    fn whole_chunked_and_merged_sums_match_naive_loops(
        rows in 2..700usize,
        cols in 1..5usize,
        order in 1..5usize,
        far: bool,
        seed: u64,
    ) {
        let x = affine(&skewed(rows, cols, seed), 1.0, if far { 1e6 } else { 0.0 });
let y = normal(rows, 2, !seed);
        // The mean of entries near 1e6 is known to 1e-10.
        let cut = 1 + seed as usize % (rows - 1);
let tolerance = if far { 1e-8 } else { 1e-12 };
        let [mut whole, mut chunked, mut merged] =
            [(); 3].map(|()| CrossMoments::new(order).unwrap());
        whole.update(x.view(), y.view())?;
        for range in [0..cut, cut..rows] {
            let x = x.view().row_range(range.clone());
let y = y.view().row_range(range);
            let mut part = CrossMoments::new(order)?;
            merged.merge(&part)?;
            part.update(x, y)?;
            merged.merge(&part)?;
            chunked.update(x, y)?;
        }
        let plain = Moments::of(order, x.view())?;
        for m in 1..=order {
            let central = naive(&x, &matrix(rows, 1, |_, _| 1.0), m);
let cross = naive(&x, &y, m);
            assert_close(plain.central(m)?.as_slice(), central.as_slice(), tolerance);
            for sums in [&whole, &chunked, &merged] {
                assert_eq!((sums.count(), sums.outputs()), (rows as u64, 2));
                assert_close(&sums.mean()?, &mean(&x), 1e-13);
                assert_close(sums.cross(0)?.as_slice(), &mean(&y), 1e-13);
                assert_close(sums.central(m)?.as_slice(), central.as_slice(), tolerance);
                assert_close(sums.cross(m)?.as_slice(), cross.as_slice(), tolerance);
            }
        }
    }
}

#[test]
fn classes_are_rows_of_the_identity_and_may_come_late() -> Result<()> {
    for (cols, order) in [(3, 3), (8, 4), (40, 2)] {
        let x = skewed(90, cols, 0);
        let classes = Vec::from_iter((0..90).map(|i| [0u32, 1, 3][i / 30]));
        let mut sums = CrossMoments::new(order)?;
        for range in [0..40, 40..90] {
            sums.update(x.view().row_range(range.clone()), &classes[range])?;
        }
        let expected = naive(
            &x,
            &matrix(90, 4, |i, c| f64::from(classes[i] as usize == c)),
            order,
        );
        assert_close(sums.cross(order)?.as_slice(), expected.as_slice(), 1e-12);
    }
    Ok(())
}

#[test]
fn projected_sums_are_those_of_the_images() -> Result<()> {
    let x = skewed(300, 6, 0);
    let map = normal(6, 2, 1);
    let mut sums = Moments::projected(4, Projection::new(vec![0.5; 6], map.clone())?)?;
    sums.update(x.view())?;
    let z = product(affine(&x, 1.0, -0.5).view(), map.view());
    assert_close(&sums.mean()?, &mean(&z), 1e-12);
    assert_close(
        sums.central(4)?.as_slice(),
        naive(&z, &matrix(300, 1, |_, _| 1.0), 4).as_slice(),
        1e-12,
    );
    Ok(())
}

#[test]
fn a_refused_batch_leaves_the_sums_alone() -> Result<()> {
    let x = normal(20, 2, 0);
    let mut sums = Moments::of(4, x.view())?;
    let before = sums.clone();
    for bad in [
        affine(&x, 1e100, 0.0),
        affine(&x, f64::NAN, 0.0),
        normal(5, 3, 0),
        normal(0, 2, 0),
    ] {
        assert!(sums.update(bad.view()).is_err());
    }
    assert_fails(sums.merge(&Moments::of(3, x.view())?), "different orders");
    assert_eq!(sums, before);
    Ok(())
}
