use polyad_tensor_core::*;

#[track_caller]
fn check<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn every_refusal_names_its_cause() {
    let mut x = Tensor::<f64>::zeros(&[2, 3, 4]).unwrap();
    let u = Matrix::zeros(5, 3).unwrap();
    check(
        Tensor::<f64>::zeros(&[2, 0, 4]),
        "mode 1 of shape 2x0x4 is empty",
    );
    check(Tensor::<f64>::zeros(&[1; 33]), "order 33");
    check(
        Tensor::<f64>::zeros(&[1 << 20, 1 << 20, 1 << 10]),
        "more than this machine can give",
    );
    check(
        Tensor::<f32>::zeros(&[usize::MAX, 2]),
        "more than this machine can give",
    );
    check(
        Tensor::from_vec(&[2, 2], vec![0.0; 3]),
        "needs 4 entries, but 3 were given",
    );
    check(
        TensorRef::with_strides(&[2, 2], &[usize::MAX, 1], &[0.0; 4]),
        "do not fit a buffer of 4",
    );
    check(
        mode_product(x.view(), u.view(), 2),
        "mode 2 has size 4, but the other operand expects 3",
    );
    check(
        mode_product(x.view(), u.view(), 3),
        "no mode 3 in a tensor of order 3",
    );
    check(
        mode_product(x.view(), Matrix::zeros(0, 3).unwrap().view(), 1),
        "is empty",
    );
    check(
        mode_product_into(&mut [0.0; 3], x.view(), u.view(), 1),
        "needs 40 entries",
    );
    check(
        mode_products(x.view(), &[(1, u.view()), (1, u.view())]),
        "mode 1 is named twice",
    );
    check(mode_gram(x.view(), 7), "no mode 7");
    check(contract(x.view(), x.view(), &[(0, 1)]), "mode 0 has size 2");
    check(
        inner(x.view(), u.view().as_tensor().unwrap()),
        "shapes 2x3x4 and 5x3",
    );
    check(khatri_rao(&[u.view(), u.t()]), "shapes 5x3 and 3x5");
    check(u.view().matmul(u.view()), "shapes 5x3 and 5x3");
    check(
        x.view().slice(1, 2..4),
        "2..4 is not a non-empty range within mode 1",
    );
    check(
        x.view().permute(&[0, 0, 1]),
        "does not list each of the 3 modes once",
    );
    check(
        x.view().slice(2, 0..2).unwrap().reshape(&[12]),
        "copy it first",
    );
    check(Tensor::fold(u.view(), 0, &[2, 3, 4]), "folding");
    x[[1, 0, 2]] = f64::INFINITY;
    check(x.view().check_finite(), "index [1, 0, 2] is inf");
}

#[test]
fn deserialising_checks_the_shape() {
    assert!(serde_json::from_str::<Tensor>(r#"{"shape":[2,2],"data":[1,2,3]}"#).is_err());
    assert!(serde_json::from_str::<Tensor>(r#"{"shape":[0],"data":[]}"#).is_err());
    assert!(serde_json::from_str::<Matrix>(r#"{"shape":[2,2],"data":[1]}"#).is_err());
}
