#[cfg(feature = "faer-0_24")]
#[test]
fn faer_borrows_the_same_entries() {
    use polyad_tensor_core::Matrix;

    let a = Matrix::from_fn(3, 4, |i, j| (10 * i + j) as f64).unwrap();
    let part = a.view().columns(1..3).t();
    let borrowed = faer::MatRef::try_from(part).unwrap();
    assert!(std::ptr::eq(&borrowed[(1, 2)], &a[[2, 2]]));
    assert_eq!(Matrix::try_from(borrowed).unwrap(), part.to_matrix());
    assert_eq!(faer::Mat::from(a.view()), faer::MatRef::from(&a));
}

#[cfg(feature = "ndarray-0_17")]
#[test]
fn ndarray_borrows_the_same_entries() {
    use ndarray::{Array, ArrayD, ArrayViewD, s};
    use polyad_tensor_core::{Tensor, TensorRef};

    let array = Array::from_shape_fn((2, 3, 4), |(i, j, k)| (100 * i + 10 * j + k) as f32);
    let view = TensorRef::try_from(array.t()).unwrap();
    assert!(std::ptr::eq(&view[[3, 2, 1]], &array[(1, 2, 3)]));
    assert_eq!(
        ArrayViewD::from(view.slice(1, 1..3).unwrap()),
        array.t().slice(s![.., 1..3, ..]).into_dyn()
    );
    assert!(TensorRef::try_from(array.slice(s![.., ..;-1, ..])).is_err());
    let second = array.slice_move(s![1.., .., ..]);
    assert_eq!(
        ArrayD::from(Tensor::try_from(second.clone()).unwrap()),
        second.into_dyn()
    );
}
